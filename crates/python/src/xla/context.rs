//! What XLA lends to one call of the handler: its stream, and its memory.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use gridwave::dynamic::hal::{self, Foreign, Reuse};
use gridwave::{Device, Error, ErrorKind, Queue, Result};

use super::abi::{Allocation, Api, Function, Headed, Opaque, Query, Release};
use crate::queue::live_stream;

/// What Gridwave needs, and the most that XLA can be asked for.
const ALIGNMENT: usize = 256;
const XLA_ALIGNMENT: usize = 16;

thread_local! {
    /// That of the call that this thread is in.
    static CURRENT: Cell<Option<Context>> = const { Cell::new(None) };
}

/// It is valid during one call of the handler, on that call's thread.
#[derive(Clone, Copy)]
pub struct Context {
    pub api: &'static Api,
    pub raw: Opaque,
}

impl Context {
    /// Calls one of XLA's functions, and gives back its arguments, among which are the answers.
    ///
    /// # Safety
    ///
    /// The context must be valid, and the `arguments` what the function needs.
    pub unsafe fn call<T>(self, function: Function<T>, arguments: T) -> Result<T> {
        let mut arguments = Headed::new(arguments);
        // SAFETY: The caller's promise. An error is ours to destroy.
        unsafe {
            let error = function(&mut arguments);
            if !error.is_null() {
                (self.api.destroy_error)(&mut Headed::new(error));
                let message =
                    "XLA refused a request of Gridwave's handler; use a JAX that the docs name";
                return Err(Error::new(ErrorKind::Device, message));
            }
        }
        Ok(arguments.fields)
    }

    /// Runs `work` for the call's CUDA device, on its stream and with its memory.
    ///
    /// # Safety
    ///
    /// The context must be valid.
    pub unsafe fn on_cuda<T>(self, work: impl FnOnce(&Device) -> Result<T>) -> Result<T> {
        struct Entered(Option<Context>);
        impl Drop for Entered {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        // SAFETY: The caller's promise.
        let (ordinal, stream) = unsafe {
            let ordinal = self.call(self.api.ordinal, Query { context: self.raw, answer: 0 })?;
            let stream =
                self.call(self.api.stream, Query { context: self.raw, answer: null_mut() })?;
            (ordinal.answer, stream.answer.expose_provenance())
        };
        let (queue, _entered) = (queue_on(ordinal, stream)?, Entered(CURRENT.replace(Some(self))));
        queue.scope(|| work(queue.device()))
    }
}

/// XLA has a few streams on each device, which it keeps.
fn queue_on(ordinal: i32, stream: usize) -> Result<Queue> {
    static KEPT: Mutex<Vec<(i32, usize, Queue)>> = Mutex::new(Vec::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., queue)) = kept.iter().find(|known| (known.0, known.1) == (ordinal, stream)) {
        return Ok(queue.clone());
    }
    let device = Device::open(&format!("cuda:{ordinal}"))?;
    let queue = Queue::foreign(&device, live_stream(stream), Some(Arc::new(Allocator)))?;
    kept.push((ordinal, stream, queue.clone()));
    Ok(queue)
}

struct Allocator;

impl hal::Allocator for Allocator {
    fn allocate(&self, bytes: usize) -> hal::Result<Foreign> {
        let full = || hal::Error::out_of_memory(bytes);
        let context = CURRENT.get().ok_or_else(full)?;
        let padded = bytes.checked_add(ALIGNMENT).ok_or_else(full)?;
        let request = Allocation {
            context: context.raw,
            bytes: padded,
            alignment: XLA_ALIGNMENT,
            data: null_mut(),
        };
        // SAFETY: The current context is valid. XLA reuses the memory only after the stream's work.
        unsafe {
            let given = context.call(context.api.allocate, request).map_err(|_| full())?.data;
            let block = Block { start: given.expose_provenance(), bytes: padded };
            let start = block.start.next_multiple_of(ALIGNMENT);
            Ok(Foreign::new(start..start + bytes, Arc::new(block), Reuse::Unordered))
        }
    }

    fn serves_graphs(&self) -> bool {
        false
    }
}

/// Memory from XLA. A routine keeps none beyond its run.
struct Block {
    start: usize,
    bytes: usize,
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(context) = CURRENT.get() {
            let data = std::ptr::with_exposed_provenance_mut(self.start);
            let release = Release { context: context.raw, bytes: self.bytes, data };
            // SAFETY: The current context is valid, and gave this memory.
            unsafe { context.call(context.api.free, release) }.ok();
        }
    }
}
