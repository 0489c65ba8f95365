//! A device's primary context, through which every call to the driver goes.

use std::fmt::Display;
use std::ptr;

use gridwave_hal::Result;

use crate::api::{Api, Status};
use crate::sys::{CU_STREAM_CAPTURE_MODE_RELAXED, CUdevice, Object};

/// One of the driver's handles, or an address that the driver gave.
pub(crate) struct Raw(pub Object);

// SAFETY: The driver's handles are not tied to a thread, and each use binds the context first.
unsafe impl Send for Raw {}
// SAFETY: The driver's functions are thread-safe.
unsafe impl Sync for Raw {}

/// Every object of the device shares ownership of this, so it is the last to go.
pub(crate) struct Context {
    api: &'static Api,
    device: CUdevice,
    raw: Raw,
}

impl Context {
    pub(crate) fn open(api: &'static Api, device: CUdevice) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: The pointer is valid, and the drop below releases the context.
        api.check("opening the device", unsafe { (api.retain_context)(&mut raw, device) })?;
        Ok(Self { api, device, raw: Raw(raw) })
    }

    /// Fails in a child of `fork`.
    pub(crate) fn check_process(&self) -> Result<()> {
        self.api.process.check()
    }

    /// Makes one call to the driver with this context current, then restores the caller's.
    ///
    /// The call may come at any moment, while some thread captures a graph. Unless the capture mode
    /// were relaxed, the driver would refuse to allocate, free or wait then, and spoil the capture.
    pub(crate) fn call(
        &self,
        doing: impl Display,
        call: impl FnOnce(&Api) -> Status,
    ) -> Result<()> {
        let api = self.api;
        self.check_process()?;
        let (mut mode, mut ours) = (CU_STREAM_CAPTURE_MODE_RELAXED, ptr::null_mut());
        // SAFETY: The context is retained, and the pointers are valid. The last two calls undo the
        // first two.
        let (status, restored) = unsafe {
            api.check("binding the device's context", (api.push_context)(self.raw.0))?;
            let _ = (api.exchange_capture_mode)(&mut mode);
            let status = call(api);
            let _ = (api.exchange_capture_mode)(&mut mode);
            (status, (api.pop_context)(&mut ours))
        };
        api.check(doing, status)?;
        api.check("restoring the caller's context", restored)
    }

    /// The same for a call that only queues work or asks about a stream, which no capture minds. It is
    /// quicker if the context is current already, as under another library.
    #[inline]
    pub(crate) fn queue(
        &self,
        doing: impl Display,
        call: impl FnOnce(&Api) -> Status,
    ) -> Result<()> {
        self.check_process()?;
        let mut current = ptr::null_mut();
        // SAFETY: The pointer is valid. A failure leaves no context.
        let _ = unsafe { (self.api.current_context)(&mut current) };
        if current == self.raw.0 {
            self.api.check(doing, call(self.api))
        } else {
            self.call(doing, call)
        }
    }

    /// Makes a call that asks whether some queued work is done.
    pub(crate) fn ask(&self, query: impl FnOnce(&Api) -> Status) -> Result<bool> {
        let mut is_done = true;
        self.call("running queued work", |api| {
            let status = query(api);
            is_done = status != Status::NOT_READY;
            if is_done { status } else { Status::SUCCESS }
        })?;
        Ok(is_done)
    }

    /// The bytes of the device that no process is using.
    pub(crate) fn free_bytes(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: The pointers are valid.
        self.call("asking about memory", |api| unsafe {
            (api.memory_info)(&mut free, &mut total)
        })?;
        Ok(free)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.check_process().is_ok() {
            // SAFETY: This undoes the retain in `open`.
            let _ = unsafe { (self.api.release_context)(self.device) };
        }
    }
}
