//! Cuts, pads and crops formulas along one axis, and lays tables along it.

use std::ops::Range;

use gridwave_hal::fft::Window;
use gridwave_hal::{Formula, Layout, Precision, Region, Result, Shape, Sink, View};
use num_complex::Complex;

use crate::device::Cpu;
use crate::fft::window;
use crate::map::{clear, map};
use crate::simd::Real;
use crate::threads;

#[derive(Clone, Copy)]
pub(super) struct Axis(pub usize);

impl Axis {
    /// The region of `shape` that has only `range` on this axis.
    pub(super) fn region(self, shape: &[usize], range: Range<usize>) -> Region {
        shape[..self.0].iter().map(|&length| 0..length).chain([range]).collect()
    }

    /// `shape`, with `length` entries on this axis.
    pub(super) fn resized(self, shape: &[usize], length: usize) -> Shape {
        let mut shape = Shape::from_slice(shape);
        shape[self.0] = length;
        shape
    }

    /// Keeps `count` entries: `first`, `first + step` and so on.
    pub(super) fn sliced(
        self,
        formula: &Formula,
        first: usize,
        count: usize,
        step: isize,
    ) -> Formula {
        rearranged(formula, |layout| layout.slice(self.0, first, count, step))
    }

    /// Replaces the axis with several of these `lengths`, in C order.
    pub(super) fn split(self, layout: &mut Layout, lengths: &[usize]) {
        layout.shape.remove(self.0);
        let mut stride = layout.strides.remove(self.0);
        for &length in lengths.iter().rev() {
            layout.insert_axis(self.0, length, stride);
            stride *= length as isize;
        }
    }

    /// The leading entries of `table`, repeated over `shape`, whose axes from this one on it has.
    pub(super) fn spread(self, table: &View, shape: &[usize]) -> View {
        let mut layout = Layout::along(shape, self.0);
        layout.strides[self.0..][..table.layout.rank()].copy_from_slice(&table.layout.strides);
        View { layout, ..table.clone() }
    }

    /// `source`, with its entries placed among `slots` slots by `window`.
    pub(super) fn padded(
        self,
        cpu: &Cpu,
        source: &Formula,
        window: Window,
        slots: usize,
    ) -> Result<Formula> {
        if window::is_whole(window, slots) {
            return Ok(source.clone());
        }
        let padded = cpu.heap.array(source.dtype(), &self.resized(&source.shape, slots))?;
        let part = |range| self.region(&source.shape, range);
        let segments = window::segments(window, slots);
        for segment in &segments {
            let entries = source.restricted(&part(segment.entries()));
            map(cpu, &entries, &padded.restricted(&part(segment.slots.clone())))?;
        }
        for gap in window::gaps(&segments, slots) {
            clear(cpu, &padded.restricted(&part(gap)))?;
        }
        Ok(Formula::array(padded))
    }

    /// Passes the slots of `results` that `window` keeps to `sink`.
    pub(super) fn crop(
        self,
        cpu: &Cpu,
        results: &Formula,
        window: Window,
        sink: &Sink,
    ) -> Result<()> {
        let part = |range| self.region(&results.shape, range);
        window::segments(window, results.shape[self.0]).into_iter().try_for_each(|segment| {
            let Sink { callback, target } = sink.restricted(&part(segment.entries()));
            map(cpu, &results.restricted(&part(segment.slots)).then(&callback), &target)
        })
    }
}

/// The formula whose index space and operands have all undergone `change`.
pub(super) fn rearranged(formula: &Formula, change: impl Fn(&mut Layout)) -> Formula {
    let mut formula = formula.clone();
    let mut space = Layout::contiguous(&formula.shape);
    change(&mut space);
    formula.shape = space.shape;
    formula.operands.iter_mut().for_each(|operand| change(&mut operand.layout));
    formula
}

/// A C-ordered complex array that holds the `value` of each position.
pub(super) fn table(
    cpu: &Cpu,
    precision: Precision,
    shape: &[usize],
    value: impl Fn(usize) -> Complex<f64> + Sync,
) -> Result<View> {
    match precision {
        Precision::Single => table_of::<f32>(cpu, precision, shape, &value),
        Precision::Double => table_of::<f64>(cpu, precision, shape, &value),
    }
}

fn table_of<T: Real>(
    cpu: &Cpu,
    precision: Precision,
    shape: &[usize],
    value: &(dyn Fn(usize) -> Complex<f64> + Sync),
) -> Result<View> {
    const TASK: usize = 4096;
    const NANOSECONDS_EACH: usize = 10;
    let mut values = cpu.heap.scratch::<Complex<T>>(shape.iter().product())?;
    let threads = threads::count_for(values.len().saturating_mul(NANOSECONDS_EACH));
    threads::for_each(
        threads,
        values.chunks_mut(TASK).enumerate(),
        || Ok(()),
        |(), (task, values)| {
            for (entry, Complex { re, im }) in values.iter_mut().zip((task * TASK..).map(value)) {
                *entry = Complex::new(T::of(re), T::of(im));
            }
        },
    )?;
    Ok(View::contiguous(values.into_buffer(), precision.complex(), shape))
}
