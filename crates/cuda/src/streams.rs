//! Events, and the order of Gridwave's stream among those of other libraries.

use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream};
use gridwave_hal::{Error, Result, Streams};

use crate::api::{Api, Status};
use crate::context::Context;

/// A point in a stream.
pub(crate) struct Event {
    context: Arc<Context>,
    raw: CUevent,
}

// SAFETY: The driver's handles are not tied to a thread, and each use binds the context first.
unsafe impl Send for Event {}

impl Event {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let (mut raw, flags) = (ptr::null_mut(), CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: The pointer is valid.
        context.call("making an event", |api, _| unsafe { (api.create_event)(&mut raw, flags) })?;
        Ok(Self { context: Arc::clone(context), raw })
    }

    /// Moves the event to the end of Gridwave's stream.
    pub(crate) fn record(&self) -> Result<()> {
        // SAFETY: The event and the stream are this context's.
        self.context.call("marking queued work", |api, own| unsafe { (api.record)(self.raw, own) })
    }

    /// Whether the work before the event is done.
    pub(crate) fn is_reached(&self) -> Result<bool> {
        let mut is_reached = true;
        self.context.call("running queued work", |api, _| {
            // SAFETY: The event is this context's.
            let status = unsafe { (api.query_event)(self.raw) };
            is_reached = status != Status::NOT_READY;
            if is_reached { status } else { Status::SUCCESS }
        })?;
        Ok(is_reached)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: This owns the event. The driver keeps one that is still awaited.
        self.context.call("freeing", |api, _| unsafe { (api.destroy_event)(self.raw) }).ok();
    }
}

/// Passes the turn between streams, without making the host wait.
pub(crate) struct Relay {
    context: Arc<Context>,
    /// Held from recording it until a stream has been told to wait for it.
    baton: Mutex<Event>,
}

impl Relay {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self { context: Arc::clone(context), baton: Mutex::new(Event::new(context)?) })
    }

    fn pass(&self, record: impl FnOnce(&Api, CUevent) -> Status, to: CUstream) -> Result<()> {
        self.context.check_process()?;
        let baton = self.baton.lock().unwrap_or_else(PoisonError::into_inner);
        self.context.call("ordering two streams", |api, _| match record(api, baton.raw) {
            // SAFETY: The callers vouch for the stream.
            Status::SUCCESS => unsafe { (api.wait_for_event)(to, baton.raw, 0) },
            failure => failure,
        })
    }
}

impl Streams for Relay {
    fn own(&self) -> usize {
        self.context.stream().expose_provenance()
    }

    unsafe fn follow(&self, stream: usize) -> Result<()> {
        let (stream, mut capture) = (ptr::with_exposed_provenance_mut(stream), 0_u32);
        // SAFETY: The stream is live, and a status is a 32-bit number.
        self.context.call("asking about the caller's stream", |api, _| unsafe {
            (api.is_capturing)(stream, ptr::from_mut(&mut capture).cast())
        })?;
        // A replay would write to scratch memory that has long served other calls.
        if capture != 0 {
            return Err(Error::unsupported(
                "the caller's stream is capturing a CUDA graph; make this call outside the graph",
            ));
        }
        // SAFETY: The stream is live.
        self.pass(|api, baton| unsafe { (api.record)(baton, stream) }, self.context.stream())
    }

    unsafe fn lead(&self, stream: usize) -> Result<()> {
        let (own, stream) = (self.context.stream(), ptr::with_exposed_provenance_mut(stream));
        // SAFETY: The event and the stream are this context's.
        self.pass(|api, baton| unsafe { (api.record)(baton, own) }, stream)
    }

    fn follow_all(&self) -> Result<()> {
        let context = &self.context;
        match context.api().record_context {
            Some(record) => {
                // SAFETY: The context is retained, and the event is its own.
                self.pass(|_, baton| unsafe { record(context.raw(), baton) }, context.stream())
            }
            // SAFETY: The call takes no arguments.
            None => context
                .call("waiting for the device", |api, _| unsafe { (api.synchronize_context)() }),
        }
    }
}
