//! Points in a stream, which the host or another stream can wait for.

use std::ptr;
use std::sync::Arc;

use gridwave_hal::{ForeignStream, Result};

use crate::context::{Context, Raw};
use crate::sys::{CU_EVENT_DISABLE_TIMING, CU_STREAM_CAPTURE_STATUS_NONE, Object};

/// The handle of a stream in an event's context, which lives as long as this is borrowed.
pub(crate) struct StreamRef(Raw);

impl StreamRef {
    /// # Safety
    ///
    /// The stream must outlive the result, and belong to the context of every event that meets it.
    pub(crate) unsafe fn new(raw: Object) -> Self {
        Self(Raw(raw))
    }

    /// Gives `using` the handle of another library's `stream`.
    pub(crate) fn with<R>(stream: &ForeignStream, using: impl FnOnce(&Self) -> R) -> R {
        using(&Self(Raw(ptr::with_exposed_provenance_mut(stream.raw()))))
    }

    pub(crate) fn raw(&self) -> Object {
        self.0.0
    }

    /// Whether its work goes into a graph, also if that capture has failed.
    pub(crate) fn is_capturing(&self, context: &Context) -> Result<bool> {
        let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: The stream is live.
        context.queue("asking about the caller's stream", |api| unsafe {
            (api.is_capturing)(self.raw(), &mut status)
        })?;
        Ok(status != CU_STREAM_CAPTURE_STATUS_NONE)
    }
}

/// A point in a stream. Until it is first recorded, it counts as reached.
pub(crate) struct Event {
    pub(crate) context: Arc<Context>,
    raw: Raw,
}

impl Event {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let (mut raw, flags) = (ptr::null_mut(), CU_EVENT_DISABLE_TIMING);
        // SAFETY: The pointer is valid.
        context.call("making an event", |api| unsafe { (api.create_event)(&mut raw, flags) })?;
        Ok(Self { context: Arc::clone(context), raw: Raw(raw) })
    }

    /// Moves the event to the end of `stream`, which is capturing no graph.
    pub(crate) fn record(&self, stream: &StreamRef) -> Result<()> {
        // SAFETY: The event and the stream are this context's.
        self.context
            .queue("marking queued work", |api| unsafe { (api.record)(self.raw.0, stream.raw()) })
    }

    /// Makes the later work of `stream` wait for the event where it now is.
    pub(crate) fn precede(&self, stream: &StreamRef) -> Result<()> {
        // SAFETY: The event and the stream are this context's.
        self.context.call("ordering two streams", |api| unsafe {
            (api.wait_for_event)(stream.raw(), self.raw.0, 0)
        })
    }

    /// Whether the work before the event is done.
    pub(crate) fn is_reached(&self) -> Result<bool> {
        // SAFETY: The event is this context's.
        self.context.ask(|api| unsafe { (api.query_event)(self.raw.0) })
    }

    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: The event is this context's.
        self.context.call("running queued work", |api| unsafe { (api.await_event)(self.raw.0) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: This owns the event. The driver keeps one that is still awaited.
        self.context.call("freeing", |api| unsafe { (api.destroy_event)(self.raw.0) }).ok();
    }
}
