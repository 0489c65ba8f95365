//! Runs reading, computing and writing side by side.

use std::panic::resume_unwind;
use std::sync::mpsc::sync_channel;
use std::thread::{Builder, ScopedJoinHandle, scope};

use gridwave::{Error, ErrorKind};

/// Passes each of `inputs` through `compute` on this thread, and on to `write`. The inputs are made
/// on a second thread and the outputs are written on a third, with at most one item waiting between
/// two stages. An error in any stage ends them all.
pub(super) fn overlap<A: Send, B: Send, E: From<Error> + Send>(
    inputs: impl Iterator<Item = Result<A, E>> + Send,
    mut compute: impl FnMut(A) -> gridwave::Result<B>,
    write: impl FnMut(B) -> Result<(), E> + Send,
) -> Result<(), E> {
    let ((to_compute, read), (to_write, computed)) = (sync_channel(1), sync_channel(1));
    // A stage whose channel closes stops in silence, as its neighbour has the error.
    let reading = move || {
        for input in inputs {
            if to_compute.send(input?).is_err() {
                break;
            }
        }
        Ok(())
    };
    let writing = move || computed.into_iter().try_for_each(write);
    let computing = move || {
        for input in read {
            if to_write.send(compute(input)?).is_err() {
                break;
            }
        }
        Ok(())
    };
    scope(|scope| {
        let named = |name: &str| Builder::new().name(format!("gridwave-{name}"));
        let reader = named("read").spawn_scoped(scope, reading);
        let writer = named("write").spawn_scoped(scope, writing);
        let computed = computing();
        [finish(reader), computed, finish(writer)].into_iter().collect()
    })
}

/// Waits until the thread is gone, with whatever a driver keeps for it.
fn finish<E: From<Error>>(
    thread: std::io::Result<ScopedJoinHandle<'_, Result<(), E>>>,
) -> Result<(), E> {
    let thread = thread.map_err(|error| {
        let message = format!("cannot start a thread ({error}); raise the limit on threads");
        Error::new(ErrorKind::Unavailable, message)
    })?;
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
