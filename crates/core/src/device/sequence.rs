//! Records the operations of a plan once, so that later runs build no formula and look nothing up.

use std::borrow::Cow;

use gridwave_hal::{Argument, Arguments, Buffer, DType, Direct, Layout, Slot, View};

use super::execute::{Recorder, WORD_BYTES};
use super::handle::Device;
use super::hardware::Sequence;
use crate::shape::checked_bytes;
use crate::{Result, Summary};

/// The number of the input's slot.
const INPUT: usize = 0;
/// A C-ordered array that starts where a slot may.
#[derive(Clone, Copy)]
pub(crate) struct Plain<'a> {
    pub buffer: &'a Buffer,
    offset: usize,
}

impl<'a> Plain<'a> {
    #[inline]
    pub fn new(buffer: &'a Buffer, dtype: DType, layout: &Layout, device: &Device) -> Option<Self> {
        let offset = layout.offset as usize * dtype.size();
        let is_aligned = offset == 0 || offset.is_multiple_of(device.properties().alignment);
        (is_aligned && layout.is_contiguous()).then_some(Self { buffer, offset })
    }

    #[inline]
    fn address(self, device: &Device) -> Option<*mut u8> {
        let start = match self.buffer {
            Buffer::Borrowed(memory) => memory.addresses().start,
            buffer => device.backend().address(buffer)?,
        };
        Some(std::ptr::with_exposed_provenance_mut(start + self.offset))
    }
}

impl Sequence {
    /// What `work` does with a C-ordered input. It gives its result, in C order and with no offset.
    pub fn record(
        device: &Device,
        shape: &[usize],
        dtype: DType,
        work: impl FnOnce(View) -> Result<View>,
    ) -> Result<Self> {
        let mut recorder = Recorder::default();
        let input = View::contiguous(recorder.slot(checked_bytes(shape, dtype)?), dtype, shape);
        let (Recorder { steps, mut slots }, output) = recorder.record(|| work(input));
        let output = output?;
        let ends = [Buffer::Slot(slots[INPUT]), output.buffer.clone()];
        let direct = match &steps[..] {
            [(prepared, Arguments { buffers, .. })]
                if buffers
                    .iter()
                    .map(|one| (&*one.buffer, one.offset))
                    .eq(ends.iter().map(|end| (end, 0))) =>
            {
                device.backend().direct(prepared)
            }
            _ => None,
        };
        slots.retain(|&slot| slot.number != INPUT && Buffer::Slot(slot) != output.buffer);
        Ok(Self { steps, output, temporaries: slots, direct })
    }

    /// Whether it can be run. One with arrays between its steps could not free them in time.
    #[inline]
    pub fn is_runnable(&self) -> bool {
        self.temporaries.is_empty()
    }

    #[inline]
    pub fn direct(&self) -> Option<&dyn Direct> {
        self.direct.as_deref()
    }

    /// Whether its result has this type and shape.
    pub fn gives(&self, dtype: DType, shape: &[usize]) -> bool {
        self.output.dtype == dtype && self.output.layout.shape[..] == *shape
    }

    /// Queues the steps, into a new array.
    #[inline]
    pub fn run(&self, device: &Device, input: Plain<'_>) -> Result<View> {
        let View { buffer: Buffer::Slot(Slot { bytes, .. }), dtype, ref layout } = self.output
        else {
            unreachable!("a recorder makes only slots");
        };
        debug_assert!(bytes.is_multiple_of(WORD_BYTES));
        let buffer = device
            .on_queue(|backend, queue| backend.allocate_like(queue, bytes, dtype, input.buffer))?;
        self.run_into(device, input, Plain { buffer: &buffer, offset: 0 })?;
        Ok(View { buffer, dtype, layout: layout.clone() })
    }

    /// Queues the steps. The `output` is apart from all that they read, unless they were recorded
    /// in place.
    #[inline]
    pub fn run_into(&self, device: &Device, input: Plain<'_>, output: Plain<'_>) -> Result<()> {
        let _span = tracing::trace_span!("run", device = %device, operation = "plan").entered();
        if let Some(direct) = &self.direct
            && let (Some(source), Some(target)) = (input.address(device), output.address(device))
        {
            // SAFETY: Both are whole arrays of the recorded shapes, and the output may be written.
            unsafe { direct.run(source, target) };
            return Ok(());
        }
        self.queue_steps(device, input, output)
    }

    fn queue_steps(&self, device: &Device, input: Plain<'_>, output: Plain<'_>) -> Result<()> {
        Ok(device.call(|backend, queue| {
            self.steps.iter().try_for_each(|(prepared, recorded)| {
                let mut arguments = Arguments::default();
                arguments.scalars.extend_from_slice(&recorded.scalars);
                for Argument { buffer, offset } in &recorded.buffers {
                    let (buffer, start) = match &**buffer {
                        Buffer::Slot(Slot { number: INPUT, .. }) => (input.buffer, input.offset),
                        Buffer::Slot(_) => (output.buffer, output.offset),
                        fixed => (fixed, 0),
                    };
                    let (buffer, offset) = (Cow::Borrowed(buffer), start + offset);
                    arguments.buffers.push(Argument { buffer, offset });
                }
                backend.run(queue, prepared, &arguments)
            })
        })?)
    }

    /// How the steps run, under a `title`.
    pub fn summary(&self, device: &Device, title: &str) -> Result<Summary> {
        let (mut methods, mut passes, mut scratch_bytes) = (Vec::new(), 0, 0);
        for (prepared, arguments) in &self.steps {
            let step = device.call(|backend, _| backend.summary(prepared, arguments))?;
            let is_used = |slot: &&Slot| {
                arguments.buffers.iter().any(|argument| *argument.buffer == Buffer::Slot(**slot))
            };
            let between: usize =
                self.temporaries.iter().filter(is_used).map(|slot| slot.bytes).sum();
            (passes, scratch_bytes) =
                (passes + step.passes, scratch_bytes.max(step.scratch_bytes + between));
            if !methods.contains(&step.method) {
                methods.push(step.method);
            }
        }
        Ok(Summary {
            method: format!("{title}: {}", methods.join("; then ")),
            passes,
            scratch_bytes,
        })
    }
}
