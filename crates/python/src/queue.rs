//! The queues of PyTorch and CuPy: their current stream, and their allocator.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use gridwave::dynamic::hal::{self, Error, ErrorKind, Foreign, ForeignStream, Reuse};
use pyo3::intern;
use pyo3::prelude::*;

use crate::error::Result;
use crate::job;

/// More than PyTorch has streams on a device. CuPy may make any number.
const KEPT_QUEUES: usize = 128;
/// The handle that means a different stream in each thread.
const PER_THREAD_STREAM: usize = 2;

#[derive(PartialEq)]
struct Key {
    /// The address of the package's object for the library, which lives for good.
    library: usize,
    stream: usize,
    thread: Option<ThreadId>,
}

/// The latest is last. The lock is taken only with the GIL, so no fork can inherit it.
fn kept() -> MutexGuard<'static, Vec<(Key, gridwave::Queue)>> {
    static KEPT: Mutex<Vec<(Key, gridwave::Queue)>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The CUDA stream with this `handle`, for the calls in which its library is using it.
pub fn live_stream(handle: usize) -> ForeignStream {
    // SAFETY: The package passes only a library's current stream, or a DLPack consumer's, and queues
    // work on it only while it is that.
    unsafe { ForeignStream::new(handle, Arc::new(())) }
}

/// Where a call's work goes, between `enter` and `leave` on one thread.
#[pyclass(frozen, module = "gridwave._core")]
pub struct Queue(pub gridwave::Queue);

#[pymethods]
impl Queue {
    fn enter(&self) {
        self.0.enter();
    }

    fn leave(&self) {
        self.0.leave();
    }
}

/// The queue on a `library`'s `stream` on `device`, which it knows by this `index`.
pub fn of_library(
    library: &Bound<'_, PyAny>,
    device: &gridwave::Device,
    stream: usize,
    index: usize,
) -> Result<Queue> {
    let thread = (stream == PER_THREAD_STREAM).then(|| thread::current().id());
    let key = Key { library: library.as_ptr().addr(), stream, thread };
    let is_wanted =
        |(known, queue): &&(Key, gridwave::Queue)| *known == key && queue.device() == device;
    if let Some((_, queue)) = kept().iter().rfind(is_wanted) {
        return Ok(Queue(queue.clone()));
    }
    let serves_graphs = library.getattr("serves_graphs")?.extract()?;
    let allocator = Arc::new(Allocator { library: library.clone().unbind(), index, serves_graphs });
    let queue = gridwave::Queue::foreign(device, live_stream(stream), Some(allocator))?;
    let _oldest = {
        let mut kept = kept();
        kept.push((key, queue.clone()));
        (kept.len() > KEPT_QUEUES).then(|| kept.remove(0))
    };
    Ok(Queue(queue))
}

/// Lets go of the queues on `device`.
pub fn forget(device: &gridwave::Device) {
    let _dropped = Vec::from_iter(kept().extract_if(.., |(_, queue)| queue.device() == device));
}

struct Allocator {
    library: Py<PyAny>,
    index: usize,
    serves_graphs: bool,
}

impl hal::Allocator for Allocator {
    fn allocate(&self, bytes: usize) -> hal::Result<Foreign> {
        let given = job::call_back(|py| {
            self.library.call_method1(py, intern!(py, "allocate"), (self.index, bytes))?.extract(py)
        });
        let given: Option<(Py<PyAny>, usize)> = given.map_err(|exception| {
            job::raise(exception);
            Error::new(ErrorKind::Interrupted, "the allocator failed")
        })?;
        let (owner, start) = given.ok_or_else(|| Error::out_of_memory(bytes))?;
        // SAFETY: The package's allocators give so much device memory, which their object keeps.
        Ok(unsafe { Foreign::new(start..start + bytes, Arc::new(owner), Reuse::Unordered) })
    }

    fn serves_graphs(&self) -> bool {
        self.serves_graphs
    }
}
