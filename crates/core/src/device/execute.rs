//! Describes each operation, finds or makes what is prepared for it, and runs that.

use std::cell::Cell;
use std::sync::Arc;

use gridwave_hal::fft::FftSpec;
use gridwave_hal::{
    self as hal, Arguments, Buffer, Cache, DType, Description, Handle, Operation, Slot, View,
};

use super::handle::Device;
use super::hardware::Planned;
use crate::Result;
use crate::shape::checked_bytes;

/// Every device can move data in units of so many bytes.
pub(super) const WORD_BYTES: usize = 4;
/// What a cached FFT is taken to hold beside its tables, mostly in kernels.
const PLAN_BYTES: usize = 64 << 10;
/// The same for a prepared operation and its description.
const PREPARED_BYTES: usize = 4 << 10;

thread_local! {
    /// While there is one, this thread's operations are prepared but not run.
    static RECORDER: Cell<Option<Box<Recorder>>> = const { Cell::new(None) };
}

/// The operations that a call would run, and the slots that stand for the arrays it would make.
#[derive(Default)]
pub(super) struct Recorder {
    pub steps: Vec<(Handle, Arguments<'static>)>,
    pub slots: Vec<Slot>,
}

impl Recorder {
    /// Adds what `work` asks of any device.
    pub fn record<R>(self, work: impl FnOnce() -> R) -> (Self, R) {
        let _outer = Suspended::new();
        RECORDER.set(Some(Box::new(self)));
        let outcome = work();
        (*RECORDER.take().expect("each step puts the recorder back"), outcome)
    }

    pub fn slot(&mut self, bytes: usize) -> Buffer {
        self.slots.push(Slot { number: self.slots.len(), bytes });
        Buffer::Slot(self.slots[self.slots.len() - 1])
    }
}

/// This thread's recorder, until the drop. A backend that waits for its threads may meanwhile run
/// other tasks of the caller's on this one, whose operations must really run.
struct Suspended(Option<Box<Recorder>>);

impl Suspended {
    fn new() -> Self {
        Self(RECORDER.try_with(Cell::take).ok().flatten())
    }
}

impl Drop for Suspended {
    fn drop(&mut self) {
        RECORDER.try_with(|slot| slot.set(self.0.take())).ok();
    }
}

impl Device {
    /// A C-ordered array with arbitrary contents, in a whole number of words.
    pub(crate) fn allocate(&self, shape: &[usize], dtype: DType) -> Result<View> {
        self.allocate_like(None, shape, dtype)
    }

    /// The same for a result that is computed from `source`, in its kind of memory.
    pub(crate) fn allocate_like(
        &self,
        source: Option<&Buffer>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<View> {
        let bytes = checked_bytes(shape, dtype)?.next_multiple_of(WORD_BYTES);
        let buffer = match (&mut Suspended::new().0, source) {
            (Some(recorder), _) => recorder.slot(bytes),
            (None, None) => self.on_queue(|backend, queue| backend.allocate(queue, bytes))?,
            (None, Some(source)) => {
                self.on_queue(|backend, queue| backend.allocate_like(queue, bytes, dtype, source))?
            }
        };
        Ok(View::contiguous(buffer, dtype, shape))
    }

    /// Queues an operation that has no plan.
    pub(crate) fn execute(&self, operation: Operation) -> hal::Result<()> {
        self.execute_in(&self.hardware.prepared, operation)
    }

    /// Queues an operation of `plan`.
    pub(crate) fn execute_planned(&self, plan: &Planned, operation: Operation) -> hal::Result<()> {
        self.execute_in(&plan.prepared, operation)
    }

    /// The plan for `spec`, if an earlier call has left one.
    pub(crate) fn planned_fft(&self, spec: &FftSpec) -> Option<Arc<Planned>> {
        self.hardware.ffts.get(spec)
    }

    /// The plan for `spec`, which later calls share.
    pub(crate) fn plan_fft(&self, spec: &FftSpec) -> Result<Arc<Planned>> {
        Ok(self.hardware.ffts.get_or_make(spec, || {
            let (kind, shape) = (spec.kind, &spec.shape);
            let _span = tracing::info_span!("plan", device = %self, fft = ?kind, ?shape).entered();
            let _recorder = Suspended::new();
            let plan = self.call(|backend, _| backend.plan_fft(spec))?;
            Ok((Arc::new(Planned::new(plan.handle)), plan.bytes.saturating_add(PLAN_BYTES)))
        })?)
    }

    /// Runs `work`, whose kernels compile side by side. Nothing that it computes may reach another
    /// thread or library before it ends.
    #[doc(hidden)]
    pub fn compiling_together<T, E: From<crate::Error>>(
        &self,
        work: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let (mut work, mut outcome) = (Some(work), None);
        let queued =
            self.backend().compile_together(&mut || outcome = work.take().map(|work| work()));
        queued.map_err(crate::Error::from)?;
        outcome.expect("the work has run")
    }

    fn execute_in(
        &self,
        cache: &Cache<Description, Handle>,
        operation: Operation,
    ) -> hal::Result<()> {
        let name = operation.name();
        let (description, arguments) = operation.describe(self.properties().alignment);
        let mut recorder = Suspended::new();
        self.call(|backend, queue| {
            let prepared = cache.get_or_make(&description, || {
                let _span =
                    tracing::debug_span!("prepare", device = %self, operation = name).entered();
                let prepared = backend.prepare(&description)?;
                // A plan's tables stay in any case, however large they are.
                let is_planned = !std::ptr::eq(cache, &self.hardware.prepared);
                Ok((prepared.handle, PREPARED_BYTES + if is_planned { 0 } else { prepared.bytes }))
            })?;
            if let Some(recorder) = &mut recorder.0 {
                recorder.steps.push((prepared, arguments));
                return Ok(());
            }
            let _span = tracing::trace_span!("run", device = %self, operation = name).entered();
            backend.run(queue, &prepared, &arguments)
        })
    }
}
