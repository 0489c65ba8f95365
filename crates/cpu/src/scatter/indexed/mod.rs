//! Scatters and gathers by an index along an axis.

mod accumulator;
mod fold;
mod gather;
mod panels;
mod partition;
mod plan;
mod private;
mod range;
mod rows;
mod rules;
mod segments;
mod sparse;
mod walk;

use bytemuck::Pod;
use gridwave_hal::scatter::{Bins, OutOfRange, ScatterSpec};
use gridwave_hal::{DType, Formula, Result, View};

use self::accumulator::Accumulator;
pub(crate) use self::gather::gather;
use self::panels::{ACROSS, Panels};
pub(crate) use self::plan::Plan;
use self::range::is_in_range;
use self::segments::Planned;
use self::sparse::is_sparse;
use crate::device::Cpu;
use crate::eval::Evaluator;
use crate::memory::{Reader, Shared};
use crate::{map, threads};

/// The largest private states, in bytes: a part of the last-level cache.
const PRIVATE_BYTES: usize = 16 << 20;
/// The same for rows that are sorted by their numbers, which costs little.
const PRIVATE_ROW_BYTES: usize = 1 << 20;
/// The most bytes that the private states of all segments or threads take together.
const ALL_PRIVATE_BYTES: usize = 64 << 20;
/// More segments than this would only wait for memory.
const MAX_SEGMENTS: usize = 64;
/// The least values in a segment: in all, and for each state that it must clear and merge.
const SEGMENT: usize = 1 << 15;
const VALUES_PER_STATE: usize = 4;
/// How many times more work it is to sort the values first.
const SORTING_COST: usize = 3;
/// Up to about so many nanoseconds, one thread is done before several have sorted the values.
const UNSORTED: usize = 100_000;
/// A panel with this many values is worth all threads.
const LARGE_PANEL: usize = 1 << 20;

pub(crate) fn scatter(
    cpu: &Cpu,
    spec: &ScatterSpec,
    bins: &Bins,
    plan: Option<&Plan>,
    values: &Formula,
    target: &View,
) -> Result<bool> {
    if target.dtype.is_half() {
        let shape = &target.layout.shape;
        let sums = View::contiguous(cpu.heap.buffer(4 * target.layout.len())?, DType::F32, shape);
        if !spec.is_fresh {
            map::map(cpu, &Formula::array(target.clone()).cast(DType::F32), &sums)?;
        }
        return match scatter(cpu, spec, bins, plan, values, &sums)? {
            true => map::map(cpu, &Formula::array(sums).cast(target.dtype), target).map(|()| true),
            false => Ok(false),
        };
    }
    if let Some(planned) = plan.and_then(|plan| Planned::new(plan, spec, bins, values, target)) {
        return planned.scatter(cpu).map(|()| true);
    }
    if bins.out_of_range == OutOfRange::Report && !spec.is_fresh {
        let checked = Bins { out_of_range: OutOfRange::Drop, ..bins.clone() };
        let size = target.layout.shape[bins.axis];
        return Ok(
            is_in_range(cpu, bins, size)? && scatter(cpu, spec, &checked, None, values, target)?
        );
    }
    match target.dtype.size() {
        4 => scatter_words::<u32>(cpu, spec, bins, values, target),
        // A complex number is only as aligned as its parts.
        8 => scatter_words::<[u32; 2]>(cpu, spec, bins, values, target),
        _ => scatter_words::<[u64; 2]>(cpu, spec, bins, values, target),
    }
}

fn scatter_words<V: Pod + Send + Sync>(
    cpu: &Cpu,
    spec: &ScatterSpec,
    bins: &Bins,
    values: &Formula,
    target: &View,
) -> Result<bool> {
    let index = bins.index.clone().cast(DType::I64);
    let array = values.as_array();
    let (mut values, mut layout) = (Evaluator::new(values), target.layout.clone());
    let mut rows = array.as_ref().map(|array| (Reader::new(array), array.layout.clone()));
    let others = values.layouts().chain(rows.as_mut().map(|(_, layout)| layout));
    let panels = Panels::new(bins, &index, &mut layout, others);
    let accumulator = Accumulator::<V> {
        cpu,
        spec: *spec,
        rows: rows.filter(|(_, layout)| panels.shares_index && layout.strides[ACROSS] == 1),
        panels,
        values,
        fold: rules::fold_for(spec.combine, target.dtype),
        target: Shared::buffer_of(target),
        layout,
        any_out_of_range: false.into(),
    };
    accumulator.scatter(target)?;
    Ok(bins.out_of_range != OutOfRange::Report || !accumulator.any_out_of_range.into_inner())
}

impl<V: Pod + Send + Sync> Accumulator<'_, V> {
    /// Picks a method. Only the number of segments affects the bits of the result.
    fn scatter(&self, target: &View) -> Result<()> {
        let Panels { length, size, width, .. } = self.panels;
        let (panels, values, states) = (self.panels.count(), length * width, size * width);
        let bytes = states.saturating_mul(self.fold.state_bytes());
        let fresh = if self.spec.is_fresh { states } else { 0 };
        let threads = threads::count_for(panels.saturating_mul(values.max(fresh)));
        let each_panel = (0..panels).map(|number| self.panels.panel(number));

        let widest = self.panels.panel(0);
        let (run, sorts_numbers) = (self.run(&widest), self.sorts_numbers(&widest));
        let is_sparse = is_sparse(values / run, states / run, run);
        if is_sparse && self.spec.is_fresh {
            map::clear(self.cpu, target)?;
        }
        let per_key = if self.needs_no_states() { 1 } else { 4 };
        let is_short = (values / run).saturating_mul(per_key + run / 4) <= UNSORTED;
        if is_short && (is_sparse || self.needs_no_states()) {
            return self.by_values();
        }
        if bytes <= if sorts_numbers { PRIVATE_ROW_BYTES } else { PRIVATE_BYTES } && !is_sparse {
            let room = ALL_PRIVATE_BYTES / bytes;
            let worthwhile = values / SEGMENT.max(VALUES_PER_STATE * states);
            let mut segments = worthwhile.min(room).min(MAX_SEGMENTS);
            if !self.spec.deterministic {
                segments = segments.min(if states > SEGMENT { threads } else { 3 * threads });
            }
            let sorting = if sorts_numbers && size > threads { 1 } else { SORTING_COST };
            let is_enough = |tasks: usize| {
                tasks * sorting >= threads || panels.saturating_mul(values) <= tasks * UNSORTED
            };
            if segments <= panels {
                if is_enough(panels.min(room)) {
                    return self.by_panels(threads.min(room));
                }
            } else if self.spec.deterministic || is_enough(segments) {
                return { each_panel }.try_for_each(|p| self.by_segments(threads, &p, segments));
            }
        }
        let threads = if values < LARGE_PANEL && panels >= threads { threads } else { 1 };
        threads::try_for_each(threads, each_panel, |panel| self.by_buckets(&panel, is_sparse))
    }
}
