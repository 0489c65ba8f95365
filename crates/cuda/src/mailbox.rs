//! The places on the host where a stream's kernels leave their reports.

use std::cell::Cell;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use gridwave_gpu::{Mailbox, Report};
use gridwave_hal::{Handle, Result};

use crate::context::Context;
use crate::event::{Event, StreamRef};
use crate::memory::Memory;
use crate::pinned::Pinned;

/// Those of one stream that are not in use.
#[derive(Default)]
pub(crate) struct Mailboxes(Mutex<Vec<Place>>);

struct Place {
    words: Arc<Pinned>,
    memory: Handle,
    sealed: Event,
    /// Whether no queued kernel may still write it, as one may after a call that was cut short.
    is_quiet: Cell<bool>,
}

/// A place that goes back to its stream when dropped.
pub(crate) struct Taken<'a> {
    place: Option<Place>,
    home: &'a Mailboxes,
    stream: &'a StreamRef,
}

impl Mailboxes {
    pub(crate) fn take<'a>(
        &'a self,
        context: &Arc<Context>,
        stream: &'a StreamRef,
    ) -> Result<Taken<'a>> {
        let new = || {
            let (words, sealed) = (Arc::new(Pinned::zeros(context)?), Event::new(context)?);
            let memory = Handle::new(Memory::of_host(context, &words));
            Ok(Place { words, memory, sealed, is_quiet: Cell::new(true) })
        };
        let idle = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let taken = Taken { place: Some(idle.map_or_else(new, Result::Ok)?), home: self, stream };
        let Place { words, sealed, is_quiet, .. } = taken.place();
        if !is_quiet.replace(false) {
            sealed.record(stream)?;
            sealed.wait()?;
        }
        words.words()?.iter().for_each(|word| word.store(0, Ordering::Release));
        Ok(taken)
    }
}

impl Taken<'_> {
    fn place(&self) -> &Place {
        self.place.as_ref().expect("it is taken only at the drop")
    }
}

impl Mailbox for Taken<'_> {
    fn memory(&self) -> &Handle {
        &self.place().memory
    }

    fn seal(&mut self) -> Result<()> {
        self.place().is_quiet.set(false);
        self.place().sealed.record(self.stream)
    }

    fn poll(&mut self) -> Result<Option<Report>> {
        let Place { words, sealed, is_quiet, .. } = self.place();
        is_quiet.set(is_quiet.get() || sealed.is_reached()?);
        let words = words.words()?;
        Ok(is_quiet.get().then(|| words.each_ref().map(|word| word.load(Ordering::Acquire))))
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.home.0.lock().unwrap_or_else(PoisonError::into_inner).extend(self.place.take());
    }
}
