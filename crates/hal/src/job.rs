//! What a host, such as an interpreter, may impose on the calls that one thread makes.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// A user notices a longer wait for Ctrl-C, and a host may have to wait for a lock to answer.
const ASKING_INTERVAL: Duration = Duration::from_millis(100);
/// A wait that can be stopped spins for this long, and later sleeps up to this long at a time.
const WAITING_STEP: Duration = Duration::from_millis(1);

thread_local! {
    static THREAD_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static DEFERS: Cell<bool> = const { Cell::new(false) };
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

#[derive(Clone)]
struct Watch {
    is_stopped: Arc<AtomicBool>,
    /// The host's question and when to ask it next. Only the thread that began the job has them.
    host: Option<(fn() -> bool, Instant)>,
}

/// Runs `job`, which fails soon after `wants_to_stop` says so. That is called on this thread only,
/// with no lock held, and never in a short job.
pub fn watched<R>(wants_to_stop: fn() -> bool, job: impl FnOnce() -> R) -> R {
    let host = Some((wants_to_stop, Instant::now() + ASKING_INTERVAL));
    under(Some(Watch { is_stopped: Arc::default(), host }), job)
}

/// Whether [`proceed`] could fail on this thread.
pub fn is_watched() -> bool {
    WATCH.with_borrow(Option::is_some)
}

/// Fails if this thread's job has been stopped. Long loops call it between their steps.
pub fn proceed() -> Result<()> {
    let due = |watch: &mut Option<Watch>| {
        let (ask, time) = watch.as_mut()?.host.as_mut()?;
        let now = Instant::now();
        (now >= *time).then(|| {
            *time = now + ASKING_INTERVAL;
            *ask
        })
    };
    // The host may run jobs of its own while it answers, so nothing stays borrowed.
    let is_refused = WATCH.with_borrow_mut(due).is_some_and(|wants_to_stop| wants_to_stop());
    let is_stopped = WATCH.with_borrow_mut(|watch| {
        let Some(Watch { is_stopped, host }) = watch else { return false };
        if is_refused {
            *host = None;
            is_stopped.store(true, Ordering::Relaxed);
        }
        is_stopped.load(Ordering::Relaxed)
    });
    match is_stopped {
        true => Err(Error::new(ErrorKind::Interrupted, "interrupted; any output is incomplete")),
        false => Ok(()),
    }
}

/// Asks `poll` until it has an answer, or the job is stopped.
pub fn wait_for<T>(mut poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = poll()? {
            return Ok(answer);
        }
        proceed()?;
        match start.elapsed() {
            waited if waited < WAITING_STEP => std::thread::yield_now(),
            waited => std::thread::sleep(WAITING_STEP.min(waited / 32)),
        }
    }
}

/// Lets other threads take part in this thread's job, and stop with it.
pub struct Helpers(Option<Watch>);

impl Helpers {
    /// For the job that this thread is in.
    pub fn of_this_thread() -> Self {
        Self(WATCH.with_borrow(Option::clone).map(|watch| Watch { host: None, ..watch }))
    }

    /// Runs a part of the job on the calling thread.
    pub fn run<R>(&self, part: impl FnOnce() -> R) -> R {
        under(self.0.clone(), part)
    }
}

fn under<R>(watch: Option<Watch>, job: impl FnOnce() -> R) -> R {
    struct Restore(Option<Watch>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }

    let _earlier = Restore(WATCH.replace(watch));
    job()
}

/// Whether this thread is inside [`crate::Backend::compile_together`].
#[inline]
pub fn defers() -> bool {
    DEFERS.get()
}

/// Runs `work` with [`defers`] set. A thread that may take up others' tasks while it waits clears it.
pub fn deferring<R>(defers: bool, work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            DEFERS.set(self.0);
        }
    }
    let _earlier = Restore(DEFERS.replace(defers));
    work()
}

/// The most CPU threads that a call from this thread may use.
pub fn thread_limit() -> usize {
    THREAD_LIMIT.get()
}

/// Sets [`thread_limit`], and gives the earlier one.
pub fn replace_thread_limit(threads: usize) -> usize {
    THREAD_LIMIT.replace(threads.max(1))
}

/// The most CPU threads that the environment allows the process, if it says.
pub fn process_thread_limit() -> Option<usize> {
    let cores = || std::thread::available_parallelism().map_or(usize::MAX, usize::from);
    thread_limit_in(|name| std::env::var(name).ok(), cores)
}

/// The most CPU threads that a call from this thread may use on this machine.
pub fn usable_threads() -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    process_thread_limit().unwrap_or_else(cores).min(thread_limit())
}

/// As with other libraries, a variable of our own pool overrides OpenMP's. That one lists a number
/// for each level of nesting, and only ever lowers the count.
fn thread_limit_in(
    variable: impl Fn(&str) -> Option<String>,
    cores: impl FnOnce() -> usize,
) -> Option<usize> {
    let number = |name| variable(name)?.split(',').next()?.trim().parse().ok().filter(|&n| n > 0);
    number("RAYON_NUM_THREADS").or_else(|| Some(cores().min(number("OMP_NUM_THREADS")?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_bounds_the_threads() {
        let limit = |rayon: Option<&str>, openmp: Option<&str>| {
            let variable = |name: &str| if name.starts_with("OMP") { openmp } else { rayon };
            thread_limit_in(|name| variable(name).map(str::to_owned), || 8)
        };
        let values = ["3", " 4, 2", "64", "0", "", "-1", "all"];
        let expected = [Some(3), Some(4), Some(8), None, None, None, None];
        assert_eq!(values.map(|value| limit(None, Some(value))), expected);
        assert_eq!(limit(Some("12"), Some("1")), Some(12));
        assert_eq!(limit(Some("0"), Some("2")), Some(2));
        assert_eq!(limit(None, None), None);
    }

    #[test]
    fn a_stop_reaches_the_helpers_and_ends_with_its_job() {
        let until_stopped = || std::iter::repeat_with(proceed).find_map(Result::err);
        watched(
            || true,
            || {
                let helpers = Helpers::of_this_thread();
                std::thread::scope(|scope| {
                    let helper = scope.spawn(|| helpers.run(until_stopped));
                    assert_eq!(until_stopped().unwrap().kind, ErrorKind::Interrupted);
                    assert_eq!(helper.join().unwrap().unwrap().kind, ErrorKind::Interrupted);
                });
            },
        );
        assert!(!is_watched() && proceed().is_ok());
    }
}
