//! A stream that Gridwave queues on: one of its own, or another library's.

use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gridwave_gpu::{Binding, Mailbox, Mark, Source};
use gridwave_hal::{Error, ForeignStream, Handle, Result};

use crate::context::Context;
use crate::event::{Event, StreamRef};
use crate::graph;
use crate::kernel::Kernel;
use crate::mailbox::Mailboxes;
use crate::memory::Memory;
use crate::order::Progress;

/// Up to this size, copying an upload on the host costs less than waiting for the device.
const SMALL_UPLOAD_BYTES: usize = 64 << 10;
/// The handle that stands for the null stream wherever zero would mean none.
const LEGACY_STREAM: usize = 1;

pub(crate) struct Stream {
    pub(crate) progress: Arc<Progress>,
    stream: StreamRef,
    /// Held from recording it until a stream has been told to wait for it.
    handover: Mutex<Event>,
    /// Places for reports, which all come through this stream and so in order.
    mailboxes: Mailboxes,
    /// Keeps another library's stream alive.
    foreign: Option<ForeignStream>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stream {
    pub(crate) fn open(context: &Arc<Context>, foreign: Option<ForeignStream>) -> Result<Self> {
        let progress = match foreign {
            Some(_) => Progress::of_foreign(context),
            None => Progress::of_new_stream(context),
        }?;
        let given =
            ptr::with_exposed_provenance_mut(foreign.as_ref().map_or(0, ForeignStream::raw));
        // SAFETY: Either `progress` or `foreign` keeps the stream alive, and both stay beside it.
        let stream = unsafe { StreamRef::new(progress.own_stream().map_or(given, StreamRef::raw)) };
        let (handover, mailboxes) = (Mutex::new(Event::new(context)?), Mailboxes::default());
        Ok(Self { progress: Arc::new(progress), stream, handover, mailboxes, foreign })
    }

    /// The stream's handle, which is not zero.
    pub(crate) fn raw(&self) -> usize {
        self.stream.raw().expose_provenance().max(LEGACY_STREAM)
    }

    /// Orders this stream's later work after what `other` holds now, or else if it `leads`, the other
    /// way round.
    pub(crate) fn order_with(&self, other: &ForeignStream, leads: bool) -> Result<()> {
        // A graph depends on nothing outside it: its replays are ordered by whoever launches them.
        if other.raw().max(LEGACY_STREAM) == self.raw() || gridwave_gpu::Stream::is_capturing(self)?
        {
            return Ok(());
        }
        StreamRef::with(other, |other| {
            if other.is_capturing(self.context())? {
                return Err(Error::unsupported(
                    "the array's stream is capturing a CUDA graph, but this call runs on another; \
                     pass only arrays of the library that captures",
                ));
            }
            let (first, second) = if leads { (&self.stream, other) } else { (other, &self.stream) };
            let handover = lock(&self.handover);
            handover.record(first)?;
            handover.precede(second)
        })
    }

    fn context(&self) -> &Arc<Context> {
        self.progress.context()
    }

    /// The address of `length` bytes at `offset`, for this stream's next work to read or write.
    fn reach(&self, memory: &Handle, offset: usize, length: usize, writes: bool) -> Result<u64> {
        self.context().check_process()?;
        let memory = memory.get::<Memory>();
        memory.uses.enter(&self.progress, &self.stream, writes)?;
        memory.address(offset, length)
    }
}

impl gridwave_gpu::Stream for Stream {
    fn upload(&self, memory: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        let target = self.reach(memory, offset, bytes.len(), true)?;
        let copy = |bytes: &[u8]| {
            // SAFETY: The target is in bounds, and the driver is done with `bytes` in time (below).
            self.context().call("uploading", |api| unsafe {
                (api.upload)(target, bytes.as_ptr().cast(), bytes.len(), self.stream.raw())
            })
        };
        // The driver reads pageable memory before it returns, but pinned memory later, and another
        // library may have pinned the caller's.
        match bytes.len() {
            0 => Ok(()),
            1..=SMALL_UPLOAD_BYTES => copy(&Box::<[u8]>::from(bytes)).and_then(|()| self.finish()),
            _ => copy(bytes).and_then(|()| self.synchronize()),
        }
    }

    fn download(&self, memory: &Handle, offset: usize, bytes: &mut [u8]) -> Result<()> {
        if !bytes.is_empty() {
            let source = self.reach(memory, offset, bytes.len(), false)?;
            // SAFETY: The source is in bounds, and the wait below outlasts the copy.
            self.context().call("downloading", |api| unsafe {
                (api.download)(bytes.as_mut_ptr().cast(), source, bytes.len(), self.stream.raw())
            })?;
        }
        self.synchronize()
    }

    fn mailbox(&self) -> Result<Box<dyn Mailbox + '_>> {
        Ok(Box::new(self.mailboxes.take(self.context(), &self.stream)?))
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: The stream is this context's.
        self.context()
            .call("running queued work", |api| unsafe { (api.synchronize)(self.stream.raw()) })
    }

    fn mark(&self) -> Result<Mark<'_>> {
        let event = Event::new(self.context())?;
        event.record(&self.stream)?;
        Ok(Box::new(move || event.is_reached()))
    }

    unsafe fn launch(
        &self,
        kernel: &Handle,
        groups: usize,
        bindings: &[Binding<'_>],
        parameters: &[u8],
    ) -> Result<()> {
        let (kernel, groups) = (kernel.get::<Kernel>(), Source::check_groups(groups)?);
        self.context().check_process()?;
        kernel.uses.enter(&self.progress, &self.stream, false)?;
        let address = |Binding { memory, bytes }: &Binding<'_>, writes| {
            let memory = memory.get::<Memory>();
            memory.uses.enter(&self.progress, &self.stream, writes)?;
            memory.address(bytes.start, bytes.len())
        };
        // SAFETY: The caller vouches for the kernel. Buffers and modules wait for their uses.
        unsafe { kernel.launch(&self.stream, groups, bindings, address, parameters) }
    }

    fn finish(&self) -> Result<()> {
        graph::collect();
        self.progress.advance(&self.stream)
    }

    fn is_ready_for(&self, memory: &Handle) -> bool {
        memory.get::<Memory>().uses.are_over_but_for(&self.progress)
    }

    fn acquire(&self, memory: &Handle) -> Result<()> {
        self.reach(memory, 0, 0, true).map(drop)
    }

    fn is_capturing(&self) -> Result<bool> {
        if self.foreign.is_some() { self.stream.is_capturing(self.context()) } else { Ok(false) }
    }

    fn keep_with_graph(&self, objects: Box<dyn Send>) -> Result<()> {
        graph::keep(self.context(), &self.stream, objects)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.progress.close();
    }
}
