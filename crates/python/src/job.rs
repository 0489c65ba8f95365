//! Runs work without the GIL, stops it at Ctrl-C, and keeps it apart from `fork`.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use gridwave::dynamic::hal::{idle, job};
use pyo3::prelude::*;

use crate::error::Result;

/// A child of `fork` would inherit the locks of a running job, with no thread to release them. So
/// a fork waits for the jobs, and new jobs for the fork.
static THREADS_IN_JOBS: AtomicUsize = AtomicUsize::new(0);
static THREADS_FORKING: AtomicUsize = AtomicUsize::new(0);
const PAUSE: Duration = Duration::from_micros(200);

thread_local! {
    /// The jobs that this thread is in. They nest through signal handlers and operators.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
    /// Only the main thread gets signals.
    static IS_MAIN: Cell<Option<bool>> = const { Cell::new(None) };
    /// What a signal handler or an allocator raised during this thread's job.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Does `work`, while other Python threads run.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (mut work, mut outcome) = (Some(work), None);
    run_erased(py, &mut || outcome = work.take().map(|work| work()))?;
    outcome.expect("the work has run")
}

fn run_erased(py: Python<'_>, work: &mut (dyn FnMut() + Send)) -> PyResult<()> {
    let is_main = is_main_thread(py)?;
    py.detach(|| {
        let _entered = Entered::wait_for_forks();
        if is_main { job::watched(is_signalled, work) } else { work() }
    });
    RAISED.take().map_or(Ok(()), Err)
}

/// Does `work` on a thread that is not Python's.
pub fn run_outside<T>(work: impl FnOnce() -> T) -> T {
    let _entered = Entered::wait_for_forks();
    work()
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    if let Some(known) = IS_MAIN.get() {
        return Ok(known);
    }
    let threading = py.import("threading")?;
    let main = threading.call_method0("main_thread")?.getattr("ident")?;
    let is_main = main.eq(threading.call_method0("get_ident")?)?;
    IS_MAIN.set(Some(is_main));
    Ok(is_main)
}

fn is_signalled() -> bool {
    let raised = Python::attach(|py| py.check_signals()).err();
    raised.map(raise).is_some()
}

/// Has the job that this thread is in end with `exception`.
pub fn raise(exception: PyErr) {
    RAISED.set(Some(exception));
}

struct Entered;

impl Entered {
    fn wait_for_forks() -> Self {
        if DEPTH.replace(DEPTH.get() + 1) == 0 {
            THREADS_IN_JOBS.fetch_add(1, SeqCst);
            while THREADS_FORKING.load(SeqCst) > 0 && !IS_FORKING.get() {
                THREADS_IN_JOBS.fetch_sub(1, SeqCst);
                std::thread::sleep(PAUSE);
                THREADS_IN_JOBS.fetch_add(1, SeqCst);
            }
        }
        Self
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            THREADS_IN_JOBS.fetch_sub(1, SeqCst);
        }
    }
}

/// Runs Python code inside a job. That code may wait for a thread that forks, so forks go ahead.
pub fn call_back<T>(code: impl FnOnce(Python<'_>) -> T) -> T {
    let depth = DEPTH.replace(0);
    THREADS_IN_JOBS.fetch_sub(depth.min(1), SeqCst);
    let result = Python::attach(code);
    if depth > 0 {
        std::mem::forget(Entered::wait_for_forks());
        DEPTH.set(depth);
    }
    result
}

/// Waits until no other thread is in a job.
#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    IS_FORKING.set(true);
    THREADS_FORKING.fetch_add(1, SeqCst);
    let own = DEPTH.get().min(1);
    py.detach(|| {
        while THREADS_IN_JOBS.load(SeqCst) > own {
            std::thread::sleep(PAUSE);
        }
    });
}

/// Lets jobs start again. A child does not keep its parent's spare memory.
#[pyfunction]
pub fn after_fork(is_child: bool) {
    IS_FORKING.set(false);
    if is_child {
        IS_MAIN.set(Some(true));
        THREADS_FORKING.store(0, SeqCst);
        THREADS_IN_JOBS.store(DEPTH.get().min(1), SeqCst);
        idle::give_back_inherited();
    } else {
        THREADS_FORKING.fetch_sub(1, SeqCst);
    }
}

/// Sets the most CPU threads for this thread's calls, and gives the earlier limit.
#[pyfunction]
pub fn replace_thread_limit(threads: usize) -> usize {
    job::replace_thread_limit(threads)
}
