//! Brings the report of some kernels to the host, while later ones run.

use std::sync::{Arc, OnceLock};

use gridwave_gpu::Report;
use gridwave_hal::{Handle, Result};
use wgpu::{BufferAsyncError, BufferUsages};

use crate::device::Device;
use crate::gate::{Owned, Pass, object};
use crate::queue::Queue;

/// What a driver's memory is at least.
const BYTES: usize = 256;
const REPORT_BYTES: u64 = size_of::<Report>() as u64;

/// The words that kernels write, and their copy that the host can map.
pub(crate) struct Place {
    pub(crate) words: Handle,
    copy: Owned<wgpu::Buffer>,
    state: State,
}

enum State {
    /// Queued kernels may write the words.
    Open,
    /// The copy is on its way. Its mapping ends in this outcome.
    Sealed(Arc<OnceLock<std::result::Result<(), BufferAsyncError>>>),
    Read(Report),
}

impl Place {
    pub(crate) fn new(device: &Device, pass: &Pass) -> Result<Self> {
        let buffer = |usage| device.buffer(BYTES, usage | BufferUsages::COPY_DST);
        let words = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        Ok(Self {
            words: Handle::new(Owned::new(words, pass)),
            copy: Owned::new(buffer(BufferUsages::MAP_READ)?, pass),
            state: State::Read(Report::default()),
        })
    }

    /// Makes the words zero for the next kernels, which wait for one submission with the copy.
    pub(crate) fn open(&mut self, queue: &mut Queue, pass: &Pass) -> Result<()> {
        if self.reopen(pass)? != Some(Report::default()) {
            queue.upload(&*object(&self.words, pass)?, 0, &[0; REPORT_BYTES as usize])?;
        }
        queue.hold_batch();
        Ok(())
    }

    pub(crate) fn seal(&mut self, queue: &mut Queue, pass: &Pass) -> Result<()> {
        self.reopen(pass)?;
        let (words, copy) = (object(&self.words, pass)?, self.copy.get(pass)?);
        queue.submit(|encoder| encoder.copy_buffer_to_buffer(&words, 0, &copy, 0, REPORT_BYTES))?;
        let outcome = Arc::new(OnceLock::new());
        self.state = State::Sealed(Arc::clone(&outcome));
        copy.map_async(wgpu::MapMode::Read, ..REPORT_BYTES, move |own| _ = outcome.set(own));
        Ok(())
    }

    pub(crate) fn poll(
        &mut self,
        device: &Device,
        queue: &mut Queue,
        pass: &Pass,
    ) -> Result<Option<Report>> {
        if let State::Sealed(outcome) = &self.state {
            queue.flush()?;
            // This delivers the outcome.
            device.is_idle()?;
            let Some(outcome) = outcome.get() else { return Ok(None) };
            outcome.clone().map_err(|error| device.fail(error))?;
            let copy = self.copy.get(pass)?;
            let bytes =
                copy.get_mapped_range(..REPORT_BYTES).map_err(|error| device.fail(error))?;
            self.state = State::Read(bytemuck::pod_read_unaligned(&bytes));
            drop(bytes);
            copy.unmap();
        }
        Ok(if let State::Read(report) = self.state { Some(report) } else { None })
    }

    /// Gives up any mapping. Gives the words, if the host has read them since their last kernel.
    fn reopen(&mut self, pass: &Pass) -> Result<Option<Report>> {
        match std::mem::replace(&mut self.state, State::Open) {
            State::Read(report) => return Ok(Some(report)),
            State::Sealed(_) => self.copy.get(pass)?.unmap(),
            State::Open => {}
        }
        Ok(None)
    }
}
