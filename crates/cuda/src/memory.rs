//! Device memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gridwave_hal::{Error, ErrorKind, Foreign, Result, Reuse};

use crate::context::Context;
use crate::order::{Progress, Uses};
use crate::pinned::Pinned;
use crate::sys::CUdeviceptr;

pub(crate) struct Memory {
    context: Arc<Context>,
    address: CUdeviceptr,
    bytes: usize,
    pub(crate) uses: Uses,
    /// None if the allocation is Gridwave's own.
    pub(crate) lender: Option<Foreign>,
    /// The stream on which the lender reuses the memory, if it does so on one.
    home: Option<Arc<Progress>>,
    is_disowned: AtomicBool,
}

impl Memory {
    pub(crate) fn allocate(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: The pointer is valid.
        match context.call("allocating", |api| unsafe { (api.allocate)(&mut address, bytes) }) {
            Ok(()) => Ok(Self::at(context, address, bytes)),
            Err(error) if error.kind == ErrorKind::OutOfMemory => Err(Error::out_of_memory(bytes)),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn adopt(
        context: &Arc<Context>,
        memory: Foreign,
        addresses: Range<usize>,
        home: Option<Arc<Progress>>,
    ) -> Self {
        let mut adopted = Self::at(context, addresses.start as CUdeviceptr, addresses.len());
        (adopted.lender, adopted.home) = (Some(memory), home);
        adopted
    }

    /// Words of the host, whose holders wait for the work that writes them.
    pub(crate) fn of_host(context: &Arc<Context>, words: &Arc<Pinned>) -> Self {
        let start = words.start().expose_provenance();
        let addresses = start..start + Pinned::BYTES;
        // SAFETY: The device can write the words while they live.
        let memory = unsafe { Foreign::new(addresses.clone(), words.clone(), Reuse::AfterCall) };
        Self::adopt(context, memory, addresses, None)
    }

    fn at(context: &Arc<Context>, address: CUdeviceptr, bytes: usize) -> Self {
        let (uses, lender, home, is_disowned) = Default::default();
        Self { context: Arc::clone(context), address, bytes, uses, lender, home, is_disowned }
    }

    /// The address of `length` bytes at `offset`.
    pub(crate) fn address(&self, offset: usize, length: usize) -> Result<CUdeviceptr> {
        check_range(offset, length, self.bytes)?;
        Ok(self.address + offset as CUdeviceptr)
    }

    /// Leaves the memory, and the wait for its queued work, to the caller.
    pub(crate) fn disown(&self) -> CUdeviceptr {
        self.is_disowned.store(true, Ordering::Relaxed);
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let reuse = self.lender.as_ref().map(|memory| &memory.reuse);
        if *self.is_disowned.get_mut() || matches!(reuse, Some(Reuse::AfterCall)) {
            return;
        }
        if self.context.check_process().is_ok() {
            self.uses.wait_except(self.home.as_ref());
        }
        if reuse.is_none() {
            // SAFETY: This owns the allocation.
            self.context.call("freeing", |api| unsafe { (api.free)(self.address) }).ok();
        }
    }
}

/// Refuses `length` bytes at `offset` that do not lie in a buffer of `size` bytes.
pub(crate) fn check_range(offset: usize, length: usize, size: usize) -> Result<()> {
    if offset.checked_add(length).is_some_and(|end| end <= size) {
        return Ok(());
    }
    let message = format!("{length} bytes at offset {offset} overrun a buffer of {size} bytes");
    Err(Error::new(ErrorKind::Device, message))
}
