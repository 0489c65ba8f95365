//! Gridwave's CPU backend. Programs use the `gridwave` crate: nothing here is stable.
//!
//! Decisions, with their reasons:
//!
//! - **Formulas are interpreted a block at a time.** Each step is a vectorised loop over values in
//!   the first-level cache, so the cost of interpreting is small and nothing is compiled.
//! - **The instruction set is chosen at run time**, so one binary serves every processor.
//! - **Work is cut into tasks by its shape alone**, so results do not depend on the thread count.
//! - **Small jobs stay on the caller's thread**, and no thread starts until a job needs it.
//! - **Work is done when a call returns.** The device's queue is always empty.

mod element;
mod eval;
mod map;
mod memory;
mod reduce;
mod threads;

use gridwave_hal::fft::{FftSpec, Sign};
use gridwave_hal::nufft::{NufftKind, NufftPlan, NufftSpec};
use gridwave_hal::{
    Backend, Buffer, Description, Error, Formula, Handle, MemoryUsage, Reduction, Result, Sink,
    View,
};

use crate::memory::Heap;

/// The host's processors and memory, as a device.
pub struct Cpu {
    description: Description,
    heap: Heap,
}

impl Cpu {
    /// A device with a memory pool and caches of its own. All such devices share their threads.
    pub fn new() -> Self {
        let product = format!("{} CPU", std::env::consts::ARCH);
        let description = Description { product, max_arrays: usize::MAX, f64: true, i64: true };
        Self { description, heap: Heap::new() }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.heap.buffer(bytes)
    }

    fn upload(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        memory::upload(buffer, offset, bytes);
        Ok(())
    }

    fn download(&self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        memory::download(buffer, offset, bytes);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn memory_usage(&self) -> MemoryUsage {
        self.heap.usage()
    }

    fn clear_caches(&self) {
        self.heap.clear();
    }

    fn map(&self, source: &Formula, target: &View) -> Result<()> {
        map::map(self, source, target)
    }

    fn reduce(&self, reduction: Reduction, source: &Formula, sink: &Sink) -> Result<()> {
        match reduction {
            Reduction::Sum => reduce::sum(self, source, sink),
        }
    }

    fn plan_fft(&self, _spec: &FftSpec) -> Result<Handle> {
        Err(Error::unsupported("the CPU has no FFT"))
    }

    fn fft(
        &self,
        _plan: &Handle,
        _source: &Formula,
        _response: Option<&Formula>,
        _sink: &Sink,
    ) -> Result<()> {
        Err(Error::unsupported("the CPU has no FFT"))
    }

    fn plan_nufft(&self, _spec: &NufftSpec, _points: &[View]) -> Result<NufftPlan> {
        Err(Error::unsupported("the CPU has no NUFFT"))
    }

    fn nufft(
        &self,
        _plan: &Handle,
        _kind: NufftKind,
        _sign: Sign,
        _source: &Formula,
        _sink: &Sink,
    ) -> Result<()> {
        Err(Error::unsupported("the CPU has no NUFFT"))
    }
}
