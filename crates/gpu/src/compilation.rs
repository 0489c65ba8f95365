//! Kernels on their way to machine code, and the threads that take them there.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::JoinHandle;

use gridwave_hal::{Handle, Result, job};

use crate::work::Work;
use crate::{Capabilities, Driver, Source};

/// Builds a kernel and renders it.
type Write = Box<dyn Fn(&Capabilities) -> Result<(Source, Work)> + Send>;

/// A kernel that is known by its recipe. Whoever needs it first writes and compiles it.
pub struct Compilation {
    driver: Arc<dyn Driver>,
    pub name: &'static str,
    /// It is locked while it compiles, and stays after a failure, which may pass.
    write: Mutex<Option<(Write, tracing::Span)>>,
    compiled: OnceLock<Compiled>,
}

pub struct Compiled {
    /// The driver's kernel.
    pub handle: Handle,
    pub work: Work,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Compilation {
    /// What `write` gives is the renderer's.
    pub fn new(driver: &Arc<dyn Driver>, name: &'static str, write: Write) -> Self {
        let write = Mutex::new(Some((write, tracing::Span::current())));
        Self { driver: Arc::clone(driver), name, write, compiled: OnceLock::new() }
    }

    pub fn is_done(&self) -> bool {
        self.compiled.get().is_some()
    }

    pub fn capabilities(&self) -> &Capabilities {
        self.driver.capabilities()
    }

    #[inline]
    pub fn finish(&self) -> Result<&Compiled> {
        self.compiled.get().map_or_else(|| self.compile(), Ok)
    }

    fn compile(&self) -> Result<&Compiled> {
        job::proceed()?;
        let mut slot = lock(&self.write);
        if let Some((write, parent)) = &*slot {
            let _span =
                tracing::info_span!(parent: parent, "compile", kernel = self.name).entered();
            let (source, work) = write(self.driver.capabilities())?;
            // SAFETY: The renderer wrote the text and the declarations from one module, whose loops
            // the builder bounds.
            let handle = unsafe { self.driver.compile(&source) }?;
            self.compiled.get_or_init(|| Compiled { handle, work });
        }
        *slot = None;
        Ok(self.compiled.get().expect("the recipe goes once it is compiled"))
    }
}

/// Threads that compile ahead of the one that owns this. The drop waits for them.
#[derive(Default)]
pub struct Compilers {
    begun: Vec<Arc<Compilation>>,
    shared: Arc<Mutex<Shared>>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    waiting: VecDeque<Arc<Compilation>>,
    working: usize,
}

impl Compilers {
    pub fn begin(&mut self, kernel: &Arc<Compilation>) {
        if self.begun.iter().any(|begun| Arc::ptr_eq(begun, kernel)) {
            return;
        }
        self.begun.push(Arc::clone(kernel));
        let mut shared = lock(&self.shared);
        shared.waiting.push_back(Arc::clone(kernel));
        if shared.working + 1 < job::usable_threads() {
            let (own, helpers) = (Arc::clone(&self.shared), job::Helpers::of_this_thread());
            let builder = std::thread::Builder::new().name("gridwave-compile".into());
            // A thread that cannot start leaves its share to the others.
            let work = move || helpers.run(|| work(&own, 1));
            if let Ok(thread) = builder.stack_size(8 << 20).spawn(work) {
                shared.working += 1;
                self.threads.push(thread);
            }
        }
    }

    /// Joins in, until all that was begun is compiled.
    pub fn finish(&mut self) -> Result<()> {
        work(&self.shared, 0);
        self.begun.drain(..).try_for_each(|kernel| kernel.finish().map(drop))
    }
}

/// Compiles what is waiting, on a thread that `counts` as so many working ones. A failure shows when
/// the kernel is needed.
fn work(shared: &Mutex<Shared>, counts: usize) {
    let next = || {
        let mut shared = lock(shared);
        let next = shared.waiting.pop_front();
        shared.working -= if next.is_none() { counts } else { 0 };
        next
    };
    std::iter::from_fn(next).for_each(|kernel| drop(kernel.finish()));
}

impl Drop for Compilers {
    fn drop(&mut self) {
        if !self.threads.is_empty() {
            lock(&self.shared).waiting.clear();
            self.threads.drain(..).for_each(|thread| drop(thread.join()));
        }
    }
}
