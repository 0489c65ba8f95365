//! Memory and CUDA streams that other libraries own.

use std::any::Any;
use std::ops::Range;

use crate::Result;

/// Memory that another library lends to a device.
pub struct Foreign {
    addresses: Range<usize>,
    /// Keeps the memory alive.
    _owner: Box<dyn Any + Send + Sync>,
    /// Whether its owner waits for the device's queue before it reuses the memory. Otherwise the
    /// device must wait before it lets go.
    pub owner_waits: bool,
}

impl Foreign {
    /// # Safety
    ///
    /// While `owner` lives, every element that a view of it names must be initialised memory of the
    /// device that adopts it, and writable if an operation writes there.
    pub unsafe fn new(
        addresses: Range<usize>,
        owner: Box<dyn Any + Send + Sync>,
        owner_waits: bool,
    ) -> Self {
        Self { addresses, _owner: owner, owner_waits }
    }

    /// Where it lies, in bytes.
    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }
}

/// Orders a device's queue with the other CUDA streams of its context. Streams are raw handles.
pub trait Streams {
    /// The stream of the device's queue.
    fn own(&self) -> usize;

    /// Makes later work on the queue wait for what `stream` holds now.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn follow(&self, stream: usize) -> Result<()>;

    /// Makes later work on `stream` wait for what the queue holds now.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn lead(&self, stream: usize) -> Result<()>;

    /// As [`follow`](Self::follow), for every stream of the context.
    fn follow_all(&self) -> Result<()>;
}
