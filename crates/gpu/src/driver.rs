//! What the shared kernels need from CUDA or wgpu: allocate, copy, compile and launch.

use std::any::Any;
use std::ops::Range;

use gridwave_hal::{Error, Foreign, Handle, Queue, Result, Streams, job};

use crate::{Capabilities, Source};

/// The words of a [`Report`].
pub const REPORT_WORDS: usize = 4;

/// A range of device memory, as a kernel sees it. Unless the device
/// [binds ranges apart](Capabilities::binds_ranges_apart), one buffer is never both writable and
/// read-only in a launch.
#[derive(Clone, Debug)]
pub struct Binding<'a> {
    /// From [`Driver::allocate`].
    pub memory: &'a Handle,
    /// Not empty, with a length that is a multiple of 16.
    pub bytes: Range<usize>,
}

/// Tells, without waiting, whether the work that was queued before it is done.
pub type Mark<'a> = Box<dyn Fn() -> Result<bool> + 'a>;

/// The words that a check of some data leaves.
pub type Report = [u32; REPORT_WORDS];

/// Memory for a report, which starts as zeros, and which the host can read while later kernels run.
pub trait Mailbox {
    /// As from [`Driver::allocate`].
    fn memory(&self) -> &Handle;

    /// Marks the end of the work that writes the report.
    fn seal(&mut self) -> Result<()>;

    /// The words, once the work before the last mark is done. It never waits.
    fn poll(&mut self) -> Result<Option<Report>>;
}

/// One GPU. Any thread may call any method, and drop any handle at any time, also while queued work
/// uses it or after the driver is gone. No method panics on a driver's error.
pub trait Driver: Any + Send + Sync {
    /// The device's limits and features.
    fn capabilities(&self) -> &Capabilities;

    /// The stream of `queue`. The driver orders the uses of each buffer on different streams.
    fn stream<'a>(&'a self, queue: &'a Queue) -> &'a dyn Stream;

    /// The means to use other streams, on a device that has them.
    fn streams(&self) -> Option<&dyn Streams> {
        None
    }

    /// New memory, of a positive multiple of 256 bytes. The caller pools it.
    fn allocate(&self, bytes: usize) -> Result<Handle>;

    /// Another library's `memory`, as a buffer that spans the addresses `widened`.
    fn adopt(&self, _memory: Foreign, _widened: Range<usize>) -> Result<Handle> {
        Err(Error::unsupported("this device cannot use another library's memory; copy the data"))
    }

    /// The address of `memory`, on a device that can share it.
    fn address(&self, _memory: &Handle) -> Option<usize> {
        None
    }

    /// Whether the work on the device's own stream is done, without waiting. This also lets go of
    /// what finished work kept alive. A thread of Gridwave's own asks, at any time.
    fn is_drained(&self) -> bool;

    /// Whether the device is nearly out of memory, for whatever reason.
    fn is_short_of_memory(&self) -> bool {
        false
    }

    /// Sixteen bytes of the host that kernels can write, on a device that captures graphs.
    fn alarm(&self) -> Result<Handle> {
        Err(Error::unsupported("this device captures no graphs"))
    }

    /// The first word of the [alarm](Self::alarm), which this sets to zero again.
    fn take_alarm(&self) -> u32 {
        0
    }

    /// Compiles a kernel, or loads it from disk. The caller keeps it in memory.
    ///
    /// # Safety
    ///
    /// The text must declare what the source's other fields say. It is compiled without bounds
    /// checks, and its loops must end.
    unsafe fn compile(&self, source: &Source) -> Result<Handle>;
}

/// An ordered queue of work.
pub trait Stream {
    /// Queues a copy to the device, on the terms of [`gridwave_hal::Backend::upload`].
    fn upload(&self, memory: &Handle, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Waits for queued work, then copies from any byte `offset`.
    fn download(&self, memory: &Handle, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// A place for the report of this stream's next kernels.
    fn mailbox(&self) -> Result<Box<dyn Mailbox + '_>>;

    /// Waits for queued work.
    fn synchronize(&self) -> Result<()>;

    /// Marks the end of the queue, and lets the work before it start.
    fn mark(&self) -> Result<Mark<'_>>;

    /// A driver's own waits cannot be stopped, so a job that can be waits here before them.
    fn wait_if_watched(&self) -> Result<()> {
        if !job::is_watched() {
            return Ok(());
        }
        let is_done = self.mark()?;
        job::wait_for(|| Ok(is_done()?.then_some(())))
    }

    /// Queues `groups` workgroups of `kernel`, from 1 to `i32::MAX`.
    ///
    /// # Safety
    ///
    /// With these `parameters`, and whatever its buffers hold, the kernel must stay inside its
    /// `bindings`, and write only those that its source declares writable.
    unsafe fn launch(
        &self,
        kernel: &Handle,
        groups: usize,
        bindings: &[Binding<'_>],
        parameters: &[u8],
    ) -> Result<()>;

    /// Ends the open submission unless it has room for this `share` of [a submission's work](Capabilities::submission_work).
    fn make_room(&self, _share: f64) -> Result<()> {
        Ok(())
    }

    /// Ends a series of launches, so that others can order their work after it.
    fn finish(&self) -> Result<()>;

    /// Whether later work on this stream can use `memory` without waiting for another.
    fn is_ready_for(&self, _memory: &Handle) -> bool {
        true
    }

    /// Puts this stream's later work after every use of `memory`, as a write to it would.
    fn acquire(&self, _memory: &Handle) -> Result<()> {
        Ok(())
    }

    /// Whether launches go into a graph. Nothing else can then be queued, and nothing can wait.
    fn is_capturing(&self) -> Result<bool> {
        Ok(false)
    }

    /// Keeps `objects` alive as long as the graph that is being captured.
    fn keep_with_graph(&self, _objects: Box<dyn Send>) -> Result<()> {
        Ok(())
    }
}
