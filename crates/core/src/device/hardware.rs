//! An open backend, and what is kept of the work that it has planned and prepared.

use std::sync::{Arc, OnceLock};

use gridwave_hal::fft::FftSpec;
use gridwave_hal::idle::IdleClock;
use gridwave_hal::{
    Arguments, Backend, Cache, Description, Direct, Handle, Process, Queue, Slot, View,
};

use super::address::DeviceKind;

/// Bounds the prepared operations that a device keeps, and apart from them those of each plan.
const PREPARED_BYTES: usize = 4 << 20;
/// Bounds the FFT plans, with their tables, that a device keeps for plain functions.
const FFT_BYTES: usize = 128 << 20;

/// What all handles of one device share.
pub(super) struct Hardware {
    /// The operations that belong to no plan.
    pub prepared: Cache<Description, Handle>,
    pub ffts: Cache<FftSpec, Arc<Planned>>,
    pub backend: Box<dyn Backend>,
    pub clock: Arc<IdleClock>,
    pub own_queue: Queue,
    pub name: String,
    pub kind: DeviceKind,
    pub process: Process,
}

impl Hardware {
    pub fn new(name: String, kind: DeviceKind, backend: Box<dyn Backend>) -> Self {
        let clock = Arc::clone(backend.pool().clock());
        let (prepared, ffts) = (
            Cache::new(PREPARED_BYTES),
            Cache::ageing(FFT_BYTES, &clock).mostly_within(FFT_BYTES / 4),
        );
        let (own_queue, process) = (Queue::default(), Process::current());
        Self { prepared, ffts, backend, clock, own_queue, name, kind, process }
    }
}

/// A backend's plan, and the operations that were prepared with it. They go when it does.
pub(crate) struct Planned {
    pub handle: Handle,
    pub(super) prepared: Cache<Description, Handle>,
    /// For an FFT with no callback.
    pub shortcuts: Arc<Shortcuts>,
}

impl Planned {
    pub fn new(handle: Handle) -> Self {
        Self { handle, prepared: Cache::new(PREPARED_BYTES), shortcuts: Arc::default() }
    }
}

/// What a transform does with a C-ordered array, each found at its first use.
#[derive(Default)]
pub(crate) struct Shortcuts {
    pub apart: OnceLock<Sequence>,
    pub in_place: OnceLock<Sequence>,
}

/// Prepared operations in their order, on slots in place of the arrays that each call is given.
pub(crate) struct Sequence {
    pub(super) steps: Vec<(Handle, Arguments<'static>)>,
    /// The result, in a slot.
    pub(super) output: View,
    /// The slots that are neither the input nor the result.
    pub(super) temporaries: Vec<Slot>,
    /// The only step, if the backend has such a form of it.
    pub(super) direct: Option<Arc<dyn Direct>>,
}
