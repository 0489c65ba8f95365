//! The one place where work is spread over threads.

mod crew;

use std::cell::Cell;

use gridwave_hal::{Local, Result, job};
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use self::crew::Crew;

/// The least work that pays for one more of our own threads, in nanoseconds.
const WORK_PER_THREAD: usize = 12_000;
/// A rayon pool's are slower to wake, and a job waits for each that it has asked.
const WORK_PER_RAYON_THREAD: usize = 60_000;

thread_local! {
    /// Whether this thread is one of several that share a job.
    static IS_SHARING: Cell<bool> = const { Cell::new(false) };
}

/// The threads that help a caller.
#[derive(Clone, Copy)]
struct Workers {
    /// None for the rayon pool that the caller is a thread of.
    crew: Option<&'static Crew>,
    /// The most threads in one job, with the caller's.
    threads: usize,
}

impl Workers {
    /// None if the process may use only one thread.
    fn start() -> Option<Self> {
        let (threads, workers) = match job::process_thread_limit() {
            Some(limit) => (limit, limit - 1),
            // With a spare worker, a second caller's job need not wait for the first one's.
            None => std::thread::available_parallelism().map_or((1, 1), |n| (n.get(), n.get())),
        };
        (threads > 1).then(|| Self { crew: Some(Crew::start(workers)), threads })
    }
}

/// Those of the caller's rayon pool, if it is in one. Gridwave's own start on first use, and again in
/// a child of `fork`, which inherits no threads.
fn workers() -> Option<Workers> {
    static WORKERS: Mutex<Option<Local<Option<Workers>>>> = Mutex::new(None);
    if rayon::current_thread_index().is_some() {
        return Some(Workers { crew: None, threads: rayon::current_num_threads() });
    }
    let mut slot = WORKERS.lock();
    if let Some(Ok(workers)) = slot.as_ref().map(Local::get) {
        return *workers;
    }
    let workers = Workers::start();
    *slot = Some(Local::new(workers));
    workers
}

/// Whether some caller would give more than one thread to a job of so many `nanoseconds`.
pub(crate) fn could_share(nanoseconds: usize) -> bool {
    nanoseconds >= 2 * WORK_PER_THREAD
}

/// The number of threads for a job that would take one thread about `nanoseconds`. A job
/// that is started by a task of a shared one gets one thread.
pub(crate) fn count_for(nanoseconds: usize) -> usize {
    match (nanoseconds / WORK_PER_THREAD).min(job::thread_limit()) {
        0 | 1 => 1,
        _ if IS_SHARING.get() => 1,
        worthwhile => workers().map_or(1, |Workers { crew, threads }| {
            let most = if crew.is_some() { threads } else { nanoseconds / WORK_PER_RAYON_THREAD };
            threads.min(most).clamp(1, worthwhile)
        }),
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
    let next_task = || job::proceed().ok().and_then(|()| lock_briefly(&tasks).next());
    together(count, &|| {
        let Some(mut state) = lock_briefly(&states).pop() else { return };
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
    let Some(Workers { crew, .. }) = (threads > 1).then(workers).flatten() else { return share() };
    let helpers = job::Helpers::of_this_thread();
    let part = &|| helpers.run(|| alone(share));
    job::deferring(false, || match crew {
        Some(crew) => crew.share(threads - 1, part, || alone(share)),
        None => rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| part()));
            alone(share);
        }),
    });
}

/// Takes a lock that all threads of a job want at once. It is seldom held for as long as falling
/// asleep would take.
fn lock_briefly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let attempt = |_| {
        std::hint::spin_loop();
        mutex.try_lock()
    };
    (0..1000).find_map(attempt).unwrap_or_else(|| mutex.lock())
}

/// Runs `job`, and every job that it starts, on this thread.
pub(crate) fn alone<R>(job: impl FnOnce() -> R) -> R {
    let was_sharing = IS_SHARING.replace(true);
    let result = job();
    IS_SHARING.set(was_sharing);
    result
}
