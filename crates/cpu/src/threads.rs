//! The one place where work is spread over threads.

use std::cell::Cell;
use std::sync::Arc;

use gridwave_hal::{Local, Result, job};
use parking_lot::Mutex;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;

/// The least work that pays for waking a thread, in nanoseconds.
pub(crate) const WORK_PER_THREAD: usize = 60_000;

thread_local! {
    /// Whether this thread is one of several that share a job.
    static IS_SHARING: Cell<bool> = const { Cell::new(false) };
}

/// The threads that help a caller.
#[derive(Clone)]
struct Workers {
    /// None for the rayon pool that the caller is a thread of.
    pool: Option<Arc<ThreadPool>>,
    /// The most threads in one job, with the caller's.
    threads: usize,
}

impl Workers {
    /// None if the process may use only one thread, or cannot start more.
    fn start() -> Option<Self> {
        let (threads, workers) = match job::process_thread_limit() {
            Some(limit) => (limit, limit - 1),
            // With a spare worker, a second caller's job need not wait for the first one's.
            None => std::thread::available_parallelism().map_or((1, 1), |n| (n.get(), n.get())),
        };
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("gridwave-{index}"));
        let pool = (threads > 1).then(|| builder.num_threads(workers).build())?.ok()?;
        Some(Self { pool: Some(Arc::new(pool)), threads })
    }
}

/// Those of the caller's rayon pool, if it is in one. Gridwave's own start on first use, and again in
/// a child of `fork`, which inherits no threads.
fn workers() -> Option<Workers> {
    static WORKERS: Mutex<Option<Local<Option<Workers>>>> = Mutex::new(None);
    if rayon::current_thread_index().is_some() {
        return Some(Workers { pool: None, threads: rayon::current_num_threads() });
    }
    let mut slot = WORKERS.lock();
    if let Some(Ok(workers)) = slot.as_ref().map(Local::get) {
        return workers.clone();
    }
    let workers = Workers::start();
    *slot = Some(Local::new(workers.clone()));
    workers
}

/// The number of threads for a job that would take one thread about `nanoseconds`. A job
/// that is started by a task of a shared one gets one thread.
pub(crate) fn count_for(nanoseconds: usize) -> usize {
    match (nanoseconds / WORK_PER_THREAD).min(job::thread_limit()) {
        0 | 1 => 1,
        _ if IS_SHARING.get() => 1,
        worthwhile => workers().map_or(1, |workers| workers.threads.min(worthwhile)),
    }
}

/// Does `work` on each of `tasks`, which up to `threads` threads take in order.
///
/// Each thread has a state of its own. All states are made before any work starts, so a job takes
/// the same memory however it is scheduled, and one that lacks memory has written nothing.
/// If the host stops the job, the tasks that have started are finished.
pub(crate) fn for_each<S: Send, T>(
    threads: usize,
    tasks: impl Iterator<Item = T> + Send,
    new_state: impl FnMut() -> Result<S>,
    work: impl Fn(&mut S, T) + Sync,
) -> Result<()> {
    let threads = threads.min(job::thread_limit()).min(tasks.size_hint().1.unwrap_or(usize::MAX));
    let states = std::iter::repeat_with(new_state).take(threads.max(1));
    let states: SmallVec<[S; 1]> = states.collect::<Result<_>>()?;
    let count = states.len();
    let (states, tasks) = (Mutex::new(states), Mutex::new(tasks));
    let next_task = || job::proceed().ok().and_then(|()| tasks.lock().next());
    together(count, &|| {
        let Some(mut state) = states.lock().pop() else { return };
        while let Some(task) = next_task() {
            work(&mut state, task);
        }
    });
    job::proceed()
}

/// Does `work` on each of `tasks`, which are long enough to pay for every thread.
pub fn share<T>(tasks: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) -> Result<()> {
    let is_single = tasks.size_hint().1.is_some_and(|count| count < 2);
    let threads = if is_single { 1 } else { count_for(usize::MAX) };
    for_each(threads, tasks, || Ok(()), |(), task| work(task))
}

/// As [`for_each`], for tasks that need no state and may fail. None starts after a failure.
pub(crate) fn try_for_each<T>(
    threads: usize,
    mut tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    if threads == 1 {
        return tasks.try_for_each(|task| job::proceed().and_then(|()| work(task)));
    }
    let outcome = Mutex::new(Ok(()));
    let attempt = |(): &mut (), task| {
        if let Err(error) = work(task) {
            *outcome.lock() = Err(error);
        }
    };
    for_each(threads, tasks.take_while(|_| outcome.lock().is_ok()), || Ok(()), attempt)?;
    outcome.into_inner()
}

/// Runs `share` on `threads` threads, of which the caller's is one.
fn together(threads: usize, share: &(dyn Fn() + Sync)) {
    let Some(Workers { pool, .. }) = (threads > 1).then(workers).flatten() else { return share() };
    let helpers = job::Helpers::of_this_thread();
    let part = &|| helpers.run(|| alone(share));
    job::deferring(false, || match pool {
        Some(pool) => pool.in_place_scope(|scope| fan_out(scope, threads, part, share)),
        None => rayon::in_place_scope(|scope| fan_out(scope, threads, part, share)),
    });
}

/// Has the other `threads` do their `part`, and this one its `own`.
fn fan_out<'a>(scope: &Scope<'a>, threads: usize, part: &'a (dyn Fn() + Sync), own: &dyn Fn()) {
    (1..threads).for_each(|_| scope.spawn(|_| part()));
    alone(own);
}

/// Runs `job`, and every job that it starts, on this thread.
pub(crate) fn alone<R>(job: impl FnOnce() -> R) -> R {
    let was_sharing = IS_SHARING.replace(true);
    let result = job();
    IS_SHARING.set(was_sharing);
    result
}
