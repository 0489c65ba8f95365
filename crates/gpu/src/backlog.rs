//! Launches that wait on the host for their kernels, so that a thread can go on to find more to
//! compile. They keep their order, and are queued before anything could see that they were not.

use std::cell::RefCell;
use std::sync::Arc;

use gridwave_hal::{Block, Error, Handle, Result, job};

use crate::compilation::{Compilation, Compilers};

thread_local! {
    /// That of the innermost [`gather`], once it has anything to compile.
    static BACKLOG: RefCell<Option<Backlog>> = const { RefCell::new(None) };
}

/// Beyond so many launches, a job is repeating itself.
const MOST_LAUNCHES: usize = 2048;

/// A launch, and the memory that it keeps alive.
pub struct Waiting {
    pub memory: Vec<Arc<Block<Handle>>>,
    pub submit: Box<dyn FnOnce() -> Result<()>>,
}

#[derive(Default)]
struct Backlog {
    compilers: Compilers,
    launches: Vec<Waiting>,
    /// The bytes that were allocated since the first of them, none of which can have been reused.
    bytes: usize,
    /// Once a launch is lost, all later results are void.
    failure: Option<Error>,
}

/// Runs `work`, in which kernels compile on other threads. Unless it is part of a larger gathering,
/// they are all compiled and their launches queued when it returns.
pub fn gather<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Outer(Option<Backlog>);
    impl Drop for Outer {
        fn drop(&mut self) {
            BACKLOG.set(self.0.take());
        }
    }
    if job::defers() || BACKLOG.try_with(|_| ()).is_err() {
        return work();
    }
    let _outer = Outer(BACKLOG.take());
    job::deferring(true, || {
        let outcome = work();
        flush().and(outcome)
    })
}

/// Has `kernel` compiled by the end of the gathering, or else at once.
pub fn compile(kernel: &Arc<Compilation>) -> Result<()> {
    if kernel.is_done() || !job::defers() {
        return kernel.finish().map(drop);
    }
    BACKLOG.with_borrow_mut(|backlog| backlog.get_or_insert_default().compilers.begin(kernel));
    Ok(())
}

/// Whether a launch of `kernel` should be [deferred](defer).
#[inline]
pub fn is_blocked(kernel: &Compilation) -> bool {
    job::defers() && (!kernel.is_done() || look(|backlog| !backlog.launches.is_empty()))
}

pub fn defer(kernel: &Arc<Compilation>, launch: Waiting) -> Result<()> {
    compile(kernel)?;
    BACKLOG.with_borrow_mut(|backlog| backlog.get_or_insert_default().launches.push(launch));
    flush_if(|backlog| backlog.launches.len() >= MOST_LAUNCHES)
}

/// Queues the launches if they use `memory`.
pub fn flush_users_of(memory: &Arc<Block<Handle>>) -> Result<()> {
    let uses = |launch: &Waiting| launch.memory.iter().any(|used| Arc::ptr_eq(used, memory));
    flush_if(|backlog| backlog.launches.iter().any(uses))
}

/// Queues the launches if so many further `bytes` would have them hold more than the `most`.
pub fn make_room(bytes: usize, most: usize) -> Result<()> {
    flush_if(|backlog| {
        if !backlog.launches.is_empty() {
            backlog.bytes = backlog.bytes.saturating_add(bytes);
        }
        backlog.bytes > most
    })
}

/// Waits for the kernels, and queues the launches.
pub fn flush() -> Result<()> {
    flush_if(|_| true)
}

fn look(question: impl FnOnce(&mut Backlog) -> bool) -> bool {
    job::defers() && BACKLOG.with_borrow_mut(|backlog| backlog.as_mut().is_some_and(question))
}

fn flush_if(is_due: impl FnOnce(&mut Backlog) -> bool) -> Result<()> {
    if !look(is_due) {
        return Ok(());
    }
    // The host may run jobs of its own while this waits.
    let Backlog { mut compilers, launches, failure, .. } = BACKLOG.take().unwrap_or_default();
    let outcome = job::deferring(false, || {
        failure.map_or_else(|| compilers.finish(), Err)?;
        launches.into_iter().try_for_each(|launch| (launch.submit)())
    });
    BACKLOG.set(
        outcome.clone().err().map(|error| Backlog { failure: Some(error), ..Backlog::default() }),
    );
    outcome
}
