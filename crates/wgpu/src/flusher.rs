//! Submits a batch that no later call would, so that the device works while the host is elsewhere.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gridwave_hal::{Error, ErrorKind, Result};
use parking_lot::Mutex;

use crate::queue::Queue;

/// The longest that a batch stays open: time for the rest of one operation's launches.
const DELAY: Duration = Duration::from_micros(500);

/// A thread that sleeps until it is told of a batch. It ends when this is dropped.
pub(crate) struct Flusher(Option<(SyncSender<()>, JoinHandle<()>)>);

impl Flusher {
    pub(crate) fn start(queue: Arc<Mutex<Queue>>) -> Result<Self> {
        let (sender, requests) = mpsc::sync_channel(1);
        let serve = move || {
            for () in requests {
                thread::sleep(DELAY);
                // The device remembers a failure, and the next call reports it.
                queue.lock().flush().ok();
            }
        };
        let thread = thread::Builder::new().name("gridwave-wgpu".into()).spawn(serve);
        let thread = thread.map_err(|error| {
            Error::new(ErrorKind::Unavailable, format!("cannot start the device's thread: {error}"))
        })?;
        Ok(Self(Some((sender, thread))))
    }

    /// Has the open batch submitted shortly.
    pub(crate) fn request(&self) {
        if let Some((sender, _)) = &self.0 {
            // A full channel already holds a request.
            sender.try_send(()).ok();
        }
    }
}

impl Drop for Flusher {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            thread.join().ok();
        }
    }
}
