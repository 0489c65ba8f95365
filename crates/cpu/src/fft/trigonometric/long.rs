//! Transforms lines that outgrow the cache, through arrays of their slots.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use gridwave_hal::fft::{FftAxis, FftSpec, Weave};
use gridwave_hal::{Formula, Result, Sink, View};
use num_complex::Complex;

use super::Sweep;
use super::lines::Lines;
use super::weave::{self, Entries};
use crate::eval::Registers;
use crate::fft::call::Call;
use crate::memory::{Scratch, Shared};
use crate::simd::Real;
use crate::threads;

/// The entries or the slots of a task.
const PIECE: usize = 8192;

pub(super) fn run<T: Real>(call: Call, sweep: &Sweep) -> Result<()> {
    let (Call { cpu, precision, .. }, embedding) = (call, &sweep.embedding);
    let lines = Lines::new(call, embedding.along.axis, 1);
    let count = lines.batch.iter().product();
    let spec = FftSpec {
        kind: embedding.kind,
        precision,
        shape: [count, embedding.along.input.len][..].into(),
        axes: [FftAxis { axis: 1, ..embedding.along }][..].into(),
        scale: 1.0,
        is_planned: false,
    };
    let threads = threads::count_for(count * embedding.along.length);
    let slots = |end: usize, dtype| {
        let array = cpu.heap.array(dtype, &[count, embedding.weaves[end].slots])?;
        Result::Ok(Slots::<T> {
            weave: &embedding.weaves[end],
            reals: Shared(Shared::bytes_of(&array).0.cast()),
            array,
            threads,
        })
    };
    let workspace = || Ok((lines.registers(cpu)?, cpu.heap.scratch::<T>(PIECE)?));
    let patch =
        |line: usize, range: &Range<usize>| lines.patch(line..line + 1, range.clone(), false);
    type Workspace<T> = (Registers, Scratch<T>);

    let input = slots(0, spec.input_dtype())?;
    input.change(|_, piece| piece.fill(T::zero()))?;
    threads::for_each(
        threads,
        pieces(count, input.weave.entries),
        workspace,
        |(registers, stage): &mut Workspace<T>, (line, range)| {
            lines.source.read(registers, &patch(line, &range), stage, PIECE);
            weave::each(
                input.weave,
                &Entries { range, start: 0, stride: 1 },
                1.0,
                |slot, part, place, factor: T| {
                    // SAFETY: each part of a slot has one entry, and so one task.
                    unsafe { *input.at(line, slot, part) = stage[place] * factor };
                },
            );
        },
    )?;
    input.weigh()?;

    let output = slots(1, spec.output_dtype())?;
    let (source, sink) = (Formula::array(input.array), Sink::array(output.array.clone()));
    (sweep.shorter.0)(Call { source: &source, sink: &sink, scale: 1.0, ..call }, &spec)?;
    drop(source);

    output.weigh()?;
    threads::for_each(
        threads,
        pieces(count, output.weave.entries),
        workspace,
        |(registers, stage): &mut Workspace<T>, (line, range)| {
            let patch = patch(line, &range);
            weave::each(
                output.weave,
                &Entries { range, start: 0, stride: 1 },
                call.scale,
                |slot, part, place, factor: T| {
                    // SAFETY: the slots are only read now.
                    stage[place] = unsafe { *output.at(line, slot, part) } * factor;
                },
            );
            // SAFETY: tasks have disjoint entries.
            unsafe { lines.sink.write(registers, &patch, stage, PIECE) };
        },
    )
}

/// Each of so many `lines` of this `len`, a piece at a time.
fn pieces(lines: usize, len: usize) -> impl Iterator<Item = (usize, Range<usize>)> + Send {
    (0..lines).flat_map(move |line| {
        (0..len).step_by(PIECE).map(move |start| (line, start..len.min(start + PIECE)))
    })
}

/// One end of the FFT.
struct Slots<'a, T> {
    weave: &'a Weave,
    /// It is in C order, with a row for each line, and nothing else has it.
    array: View,
    reals: Shared<T>,
    threads: usize,
}

impl<T: Real> Slots<'_, T> {
    fn parts(&self) -> usize {
        self.array.dtype.size() / size_of::<T>()
    }

    fn at(&self, line: usize, slot: usize, part: usize) -> *mut T {
        self.reals.at(((line * self.weave.slots + slot) * self.parts() + part) as isize)
    }

    /// Hands each piece to `change`, with its first slot.
    fn change(&self, change: impl Fn(usize, &mut [T]) + Sync) -> Result<()> {
        threads::for_each(
            self.threads,
            pieces(self.array.layout.shape[0], self.weave.slots),
            || Ok(()),
            |(), (line, slots)| {
                // SAFETY: the piece lies in the array, and is this task's alone.
                change(slots.start, unsafe {
                    std::slice::from_raw_parts_mut(
                        self.at(line, slots.start, 0),
                        slots.len() * self.parts(),
                    )
                });
            },
        )
    }

    fn weigh(&self) -> Result<()> {
        let Some(factor) = weave::factors::<T>(self.weave) else { return Ok(()) };
        self.change(|first, piece| match self.parts() {
            1 => (first..).zip(piece).for_each(|(slot, real)| *real = *real * factor(slot).re),
            _ => (first..)
                .zip(cast_slice_mut::<_, Complex<T>>(piece))
                .for_each(|(slot, value)| *value = *value * factor(slot)),
        })
    }
}
