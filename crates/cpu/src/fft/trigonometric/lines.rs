//! The lines of a call's source and sink along one axis.

use std::ops::Range;

use gridwave_hal::{Layout, Result, Shape};
use smallvec::SmallVec;

use crate::device::Cpu;
use crate::eval::{Evaluator, Extent, Patch, Registers, Strided, unravel};
use crate::fft::call::Call;
use crate::fft::pass::arrange;
use crate::fft::plane::Plane;
use crate::fft::port::runs_across;

pub(super) struct Lines<'a> {
    pub source: Evaluator<'a>,
    pub sink: Evaluator<'a>,
    /// It counts the lines. Those along its last axis are neighbours.
    pub batch: Shape,
    /// Whether memory runs from line to line, in the source and in the sink.
    pub are_across: [bool; 2],
    /// Whether each is an array, with no formula.
    are_plain: [bool; 2],
}

impl<'a> Lines<'a> {
    /// Neighbours are enough to fill so many `lanes`, if any axis has that many.
    pub(super) fn new(call: Call<'a>, axis: usize, lanes: usize) -> Self {
        let (mut source, mut sink) = (Evaluator::new(call.source), Evaluator::sink(call.sink));
        let mut layouts: SmallVec<[&mut Layout; 4]> = sink.layouts().collect();
        let written = layouts.len();
        layouts.extend(source.layouts());
        let (mut batch, inner) = arrange(&mut layouts, axis, lanes);
        batch.extend(inner);
        let are_across = [runs_across(&layouts[written..]), runs_across(&layouts[..written])];
        drop(layouts);
        let are_plain = [call.source.as_array().is_some(), call.sink.callback.is_identity()];
        Self { source, sink, batch, are_across, are_plain }
    }

    /// The lines of a `patch` of the source (0) or the sink (1) as pairs, if that `end` is an array of contiguous lines.
    pub(super) fn pairs<T>(&self, end: usize, patch: &Patch) -> Option<Plane<T>> {
        let Strided { start, row, column, .. } = [&self.source, &self.sink][end].locate(patch)?;
        (self.are_plain[end] && column == 1).then_some(Plane {
            start: start.cast(),
            line: row,
            entry: 2,
        })
    }

    pub(super) fn registers(&self, cpu: &Cpu) -> Result<Registers> {
        Registers::new(cpu, self.source.register_size().max(self.sink.register_size()))
    }

    /// Some `entries` of some neighbouring `lines`. Its rows are the lines, unless it `is_across`.
    pub(super) fn patch(
        &self,
        lines: Range<usize>,
        entries: Range<usize>,
        is_across: bool,
    ) -> Patch {
        let axis = self.batch.len();
        let mut corner = Shape::from_elem(entries.start, axis + 1);
        unravel(lines.start, &self.batch, &mut corner);
        let (lines, entries) =
            (Extent { axis: axis - 1, count: lines.len() }, Extent { axis, count: entries.len() });
        let (rows, columns) = if is_across { (entries, lines) } else { (lines, entries) };
        Patch { corner, rows, columns }
    }
}
