//! The lines of a call's source and sink along one axis.

use std::ops::Range;

use gridwave_hal::{Layout, Result, Shape};
use smallvec::SmallVec;

use crate::device::Cpu;
use crate::eval::{Evaluator, Extent, Patch, Registers, unravel};
use crate::fft::call::Call;
use crate::fft::pass::arrange;
use crate::fft::port::runs_across;

pub(super) struct Lines<'a> {
    pub source: Evaluator<'a>,
    pub sink: Evaluator<'a>,
    /// It counts the lines. Those along its last axis are neighbours.
    pub batch: Shape,
    /// Whether memory runs from line to line, in the source and in the sink.
    pub are_across: [bool; 2],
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
        Self { source, sink, batch, are_across }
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
