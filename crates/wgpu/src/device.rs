//! A wgpu device whose failures are errors. Left alone, wgpu panics on them.

use std::sync::{Arc, OnceLock, mpsc};

use gridwave_hal::{Error, ErrorKind, Result};
use wgpu::{BufferUsages, ErrorFilter};

/// A device, and the failure that ended its use, if there was one.
#[derive(Clone)]
pub(crate) struct Device {
    pub(crate) raw: wgpu::Device,
    failure: Arc<OnceLock<String>>,
    /// Whether it is the caller's, with the caller's handlers of errors.
    is_shared: bool,
}

impl Device {
    pub(crate) fn new(raw: wgpu::Device) -> Self {
        let failure = Arc::new(OnceLock::new());
        let (uncaptured, lost) = (Arc::clone(&failure), Arc::clone(&failure));
        raw.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            uncaptured.get_or_init(|| error.to_string());
        }));
        raw.set_device_lost_callback(move |reason, message| {
            lost.get_or_init(|| format!("it was lost: {reason:?} {message}").trim().to_owned());
        });
        Self { raw, failure, is_shared: false }
    }

    /// The caller's device.
    pub(crate) fn shared(raw: wgpu::Device) -> Self {
        Self { raw, failure: Arc::default(), is_shared: true }
    }

    /// Hands the queue some work, whose failure ends the use of the device.
    pub(crate) fn queueing<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        if self.is_shared {
            return self.create(|_| work()).map_err(|error| self.fail(error));
        }
        let result = work();
        self.check().map(|()| result)
    }

    /// Fails once the device is lost or any queued work has failed. That lasts, because no later
    /// result could be trusted, and the thread that queued the work must learn of it too.
    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(unusable(cause)))
    }

    /// Ends the use of the device.
    pub(crate) fn fail(&self, cause: impl ToString) -> Error {
        unusable(self.failure.get_or_init(|| cause.to_string()))
    }

    /// Makes an object. If that fails, the device stays usable.
    pub(crate) fn create<T>(&self, make: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        let filters = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.raw.push_error_scope(filter));
        let object = make(&self.raw);
        let errors = scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop()));
        let first = errors.fold(None, Option::or);
        self.check()?;
        match first {
            None => Ok(object),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::new(
                ErrorKind::OutOfMemory,
                "the wgpu device is out of memory; drop some arrays or stop other programs on it",
            )),
            Some(error) => Err(Error::new(ErrorKind::Device, format!("wgpu reports: {error}"))),
        }
    }

    pub(crate) fn buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let size = bytes as u64;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.create(|device| device.create_buffer(&descriptor))
    }

    /// Whether all submitted work is done. Also frees what finished work kept alive.
    pub(crate) fn is_idle(&self) -> Result<bool> {
        self.poll(wgpu::wgt::PollType::Poll)
    }

    /// Sleeps until all submitted work is done.
    pub(crate) fn wait(&self) -> Result<()> {
        self.poll(wgpu::wgt::PollType::wait_indefinitely()).map(drop)
    }

    /// Shows `read` the first `length` bytes of a `buffer` that the host can map, once all work is done.
    pub(crate) fn read<T>(
        &self,
        buffer: &wgpu::Buffer,
        length: u64,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        let (sender, mapping) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, ..length, move |result| _ = sender.send(result));
        self.wait()?;
        // On the caller's device, another thread's poll may be the one that delivers it.
        mapping.recv().map_err(|e| self.fail(e))?.map_err(|e| self.fail(e))?;
        let result = read(&buffer.get_mapped_range(..length).map_err(|e| self.fail(e))?);
        buffer.unmap();
        Ok(result)
    }

    fn poll(&self, how: wgpu::wgt::PollType<u64>) -> Result<bool> {
        // `wgpu::Device::poll` panics on a lost device, where the layer under it gives an error.
        let core = self.raw.as_core().ok_or_else(|| self.fail("it is not a native device"))?;
        let status = core.poll(how).map_err(|error| self.fail(error))?;
        self.check()?;
        Ok(status.is_queue_empty())
    }
}

fn unusable(cause: &str) -> Error {
    let remedy = "drop its arrays and plans, then open it again";
    Error::new(ErrorKind::Device, format!("the wgpu device has failed ({cause}); {remedy}"))
}
