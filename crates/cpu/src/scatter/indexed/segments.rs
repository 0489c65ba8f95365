//! A planned scatter, which takes one bin after another and writes each once.

use std::ops::Range;

use gridwave_hal::scatter::{Bins, Combine, ScatterSpec};
use gridwave_hal::{Formula, Result, View};

use super::fold::Spots;
use super::plan::{Plan, Segments};
use super::rows::CACHED_BYTES;
use super::rules::fold_for;
use super::walk::Walk;
use crate::device::Cpu;
use crate::memory::{Reader, Scratch, Shared};
use crate::{map, threads};

/// The least values of a task, and the tasks that more are cut into. A segment longer than a task is
/// cut too, so the threads have no say in the order of any sum.
const TASK_VALUES: usize = 1 << 13;
const TASKS: usize = 512;
/// Rows of so many bytes are fetched from anywhere nearly as fast as in their order.
const FETCHED_BYTES: usize = 32;
/// So many bytes of values, or of states, stay in the last cache.
const SHARED_BYTES: usize = 8 << 20;
/// With more bins than this for each segment, a fresh target is cleared as a whole.
const SPARSE: usize = 4;

/// C-ordered values with the axes `[panels, entries, width]`, and their bins.
pub(super) struct Planned<'a> {
    plan: &'a Plan,
    spec: ScatterSpec,
    values: View,
    target: &'a View,
    panels: usize,
    entries: usize,
    size: usize,
    width: usize,
}

enum Task<'s> {
    /// Whole segments.
    Finish(Range<usize>),
    /// Some places of a long one, and their states.
    Part(Range<usize>, &'s mut [u8]),
}

impl<'a> Planned<'a> {
    /// There is none if another method is the faster.
    pub fn new(
        plan: &'a Plan,
        spec: &ScatterSpec,
        bins: &Bins,
        values: &Formula,
        target: &'a View,
    ) -> Option<Self> {
        let (values, axis) = (values.as_array()?, bins.axis);
        let (shape, size) = (&values.layout.shape, target.layout.shape[axis]);
        let (entries, width) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let is_plain = values.layout.is_contiguous() && target.layout.is_contiguous();
        let row = width * values.dtype.size();
        let states =
            size.saturating_mul(width * fold_for(spec.combine, target.dtype).state_bytes());
        let pays = plan.is_sorted
            || entries * row <= CACHED_BYTES
            || states > CACHED_BYTES && (row >= FETCHED_BYTES || entries * row <= SHARED_BYTES)
            || states > SHARED_BYTES;
        let panels = shape[..axis].iter().product();
        (is_plain && pays && bins.picks_rows() && plan.is_of(entries, size)).then_some(Self {
            plan,
            spec: *spec,
            values,
            target,
            panels,
            entries,
            size,
            width,
        })
    }

    pub fn scatter(&self, cpu: &Cpu) -> Result<()> {
        let segments = self.plan.segments(cpu)?;
        let fills = self.spec.is_fresh && self.size <= SPARSE * segments.bins.len();
        if self.spec.is_fresh && !fills {
            map::clear(cpu, self.target)?;
        }
        let values = self.values.layout.len();
        let threads = threads::count_for(values / 2 + 4 * self.panels * self.entries);
        let threads = if self.panels >= 4 * threads { threads } else { 1 };
        let cuts =
            Cuts::new(segments, self.entries.div_ceil(TASKS).max(TASK_VALUES.div_ceil(self.width)));
        threads::try_for_each(threads, 0..self.panels, |panel| self.panel(cpu, &cuts, panel, fills))
    }

    fn panel(&self, cpu: &Cpu, cuts: &Cuts, panel: usize, fills: bool) -> Result<()> {
        let &Cuts { segments, length, ref whole, ref long } = cuts;
        let Self { spec: ScatterSpec { combine, is_fresh, .. }, entries, size, width, .. } = *self;
        let (fold, bytes) = (fold_for(combine, self.target.dtype), self.target.dtype.size());
        let first = |view: &View, rows: usize| {
            (view.layout.offset + (panel * rows * width) as isize) * bytes as isize
        };
        let (values, target) = (Reader::<u8>::new(&self.values), Shared::bytes_of(self.target));
        let row = |bin: u32| {
            target.at(first(self.target, size) + (bin as usize * width * bytes) as isize)
        };
        let values = values.run(first(&self.values, entries), entries * width * bytes);
        let walk = Walk { segments, values, width, takes_last: combine == Combine::Assign };

        let pieces = |segment: usize| {
            let places = segments.places(segment);
            places.clone().step_by(length).map(move |start| start..places.end.min(start + length))
        };
        let (parts, state_bytes) =
            (long.iter().flat_map(|&own| pieces(own)), width * fold.state_bytes());
        let mut partial = cpu.heap.scratch::<u8>(parts.clone().count() * state_bytes)?;
        let tasks = parts.zip(partial.chunks_exact_mut(state_bytes));
        let tasks = tasks.map(|(places, states)| Task::Part(places, states));
        let tasks = Vec::from_iter(tasks.chain(whole.iter().cloned().map(Task::Finish)));
        // The bins without entries that come before some segments, or after the last.
        let fill = |own: Range<usize>| {
            let start = own.start.checked_sub(1).map_or(0, |before| segments.bins[before] + 1);
            let end = if own.end == segments.bins.len() {
                size as u32
            } else {
                segments.bins[own.end - 1] + 1
            };
            if fills && (end - start) as usize > own.len() {
                // SAFETY: These rows of the target go with the segments of one task.
                unsafe { row(start).write_bytes(0, (end - start) as usize * width * bytes) };
            }
        };
        let work = |states: &mut Scratch<u8>, task| match task {
            Task::Part(places, states) => fold.fold_places(&walk, places, states),
            Task::Finish(own) => {
                fill(own.clone());
                // SAFETY: Each segment has a bin of the target to itself.
                unsafe { fold.finish_segments(&walk, own, states, row(0), is_fresh) }
            }
        };
        let threads = threads::count_for(entries * (4 + width / 2));
        threads::for_each_apart(
            threads,
            tasks.into_iter(),
            || cpu.heap.scratch(state_bytes),
            work,
        )?;

        let mut states = partial.chunks_exact_mut(state_bytes);
        for &segment in long {
            let own = states.next().expect("each piece has states");
            states
                .by_ref()
                .take(pieces(segment).count() - 1)
                .for_each(|later| fold.merge(own, later));
            fill(segment..segment + 1);
            let spots = Spots { starts: &[row(segments.bins[segment])], run: width, stride: 1 };
            // SAFETY: It is a row of the target, and the other threads are done.
            unsafe { fold.finish(own, spots, is_fresh) };
        }
        Ok(())
    }
}

/// The tasks of each panel.
struct Cuts<'a> {
    segments: &'a Segments,
    length: usize,
    /// Runs of segments with up to that many entries, and the segments that have more by themselves.
    whole: Vec<Range<usize>>,
    long: Vec<usize>,
}

impl<'a> Cuts<'a> {
    fn new(segments: &'a Segments, length: usize) -> Self {
        let (mut whole, mut long, mut first) = (Vec::new(), Vec::new(), 0);
        while first < segments.bins.len() {
            let limit = segments.starts[first] as usize + length;
            let count = segments.starts[first + 1..].partition_point(|&end| end as usize <= limit);
            match count {
                0 => long.push(first),
                _ => whole.push(first..first + count),
            }
            first += count.max(1);
        }
        Self { segments, length, whole, long }
    }
}
