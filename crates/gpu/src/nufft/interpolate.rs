//! Interpolates the fine grid at the points, with a thread for each.
//!
//! Neighbouring threads have neighbouring points, so nearly every load hits the cache. In three dimensions a point
//! has too many cells for that, and a subgroup gives it a thread for every cell of a row.

use gridwave_hal::{Result, Sink, View};

use super::batch::{Batch, Items, SubBatches};
use super::grid::{Cells, Grids};
use super::points::{Points, Sorted};
use crate::builder::{
    Bool, Complex, Int, Kernel, Memory, Real, THREADS, Type, for_each, group, guarded, pick,
    subgroup, sum_of, thread, when,
};
use crate::hooks::{StoreHook, layouts};
use crate::{Capabilities, Gpu};

/// The most items for which a thread uses its weights. Their grids must share the cache.
const LARGEST_SUB_BATCH: usize = 4;
/// Items share a thread only while that leaves each multiprocessor this many threads.
const BUSY_THREADS: usize = 4096;
/// An axis is a run-time loop if unrolling it would make more loads than this in a row.
const UNROLLED_LOADS: usize = 100;

/// With a narrower kernel, a point has several threads only if there are so many cells to each.
const LEAST_SHARED_WIDTH: usize = 6;
const SPARSE_CELLS: usize = 32;

#[derive(Hash)]
struct Interpolate {
    points: Sorted,
    order: Memory<Int>,
    /// The threads of a point.
    threads: usize,
    /// The workgroups that cover the points.
    blocks: Int,
    items: Items,
    sub_batches: SubBatches,
    grids: Grids,
    grid: Cells,
    values: StoreHook,
}

/// The cells that a point touches on one axis.
struct Footprint {
    first: Int,
    length: Int,
    /// The distance between cells in the grid.
    stride: Int,
    weights: Vec<Real>,
}

impl Kernel for Interpolate {
    const NAME: &str = "interpolate_grid";

    /// The compiler would otherwise keep the addresses of both forms of a row in registers.
    fn residents(&self) -> usize {
        if self.has_two_forms() { 2 } else { 1 }
    }

    fn build(&self) {
        let (first_item, members) = self.sub_batches.locate(group() / self.blocks);
        let first_point = self.items.set(first_item) * self.points.count;
        let within = group() % self.blocks * (THREADS / self.threads) + thread() / self.threads;
        let (exists, column) = (within.lt(self.points.count), thread() % self.threads);
        // Threads that exchange values stay together.
        when(exists | Bool::from(self.threads > 1), || {
            let (point, lengths) =
                (first_point + within.min(self.points.count - 1), &self.points.lengths);
            let one = Int::constant(self.grids.len.ty(), 1);
            let footprint = |axis: usize| Footprint {
                first: self.points.cell(point, axis),
                length: lengths[axis],
                stride: lengths[axis + 1..].iter().fold(one, |stride, &length| stride * length),
                weights: self.points.weights(point, axis),
            };
            let mut footprints: Vec<_> = (0..lengths.len()).map(footprint).collect();
            if let Some(Footprint { first, weights, .. }) =
                footprints.last_mut().filter(|_| self.threads > 1)
            {
                *first = *first + column.min(weights.len() - 1);
                *weights = vec![pick(column, weights, weights[0].like(0.0))];
            }
            let index = self.order.load(point) - first_point;
            for_each(first_item, first_item + members, 1, |item| {
                let sum = subgroup::sum(
                    self.value(&footprints, self.grids.first_cell(item)),
                    self.threads,
                );
                let (at, value) = (self.items.at(item, index), self.points.value(sum));
                self.values.commit([self.values.prepare(exists & column.eq(0), &at, value)]);
            });
        });
    }
}

impl Interpolate {
    /// A plane's loop over rows has a second form for those that do not wrap, whose loads share an
    /// address. A second copy of an unrolled plane costs more than it saves.
    fn has_two_forms(&self) -> bool {
        self.points.lengths.len() == 2 && !self.is_unrolled(2)
    }

    /// Whether the first of the last so many `axes` is unrolled.
    fn is_unrolled(&self, axes: usize) -> bool {
        self.points.width().pow(axes as u32).div_ceil(self.threads.min(self.points.width()))
            <= UNROLLED_LOADS
    }

    /// The weighted sum in the grid that starts at `base`.
    fn value(&self, footprints: &[Footprint], base: Int) -> Complex {
        if !self.has_two_forms() {
            return self.sum(footprints, base, true);
        }
        let row = &footprints[1];
        let wraps = row.length.lt(row.first + row.weights.len());
        let zero = Complex::zero(self.points.precision);
        let plain = guarded(!wraps, zero, || self.sum(footprints, base, false));
        guarded(wraps, plain, || self.sum(footprints, base, true))
    }

    /// The same over the remaining axes, of which the last is taken to wrap only if it `may_wrap`.
    fn sum(&self, footprints: &[Footprint], base: Int, may_wrap: bool) -> Complex {
        let Some((Footprint { first, length, stride, weights }, inner)) = footprints.split_first()
        else {
            return self.grids.load(self.grid, base);
        };
        let term = |step: Int| {
            let next = match may_wrap || !inner.is_empty() {
                true => base + (*first + step).wrap(*length) * *stride,
                false => base + *first + step,
            };
            self.sum(inner, next, may_wrap) * pick(step, weights, weights[0])
        };
        let is_unrolled = self.is_unrolled(footprints.len());
        sum_of(weights.len(), is_unrolled, Complex::zero(self.points.precision), term)
    }
}

/// The threads that share each point.
pub fn threads_of_a_point(device: &Capabilities, points: &Points) -> usize {
    let (cells, width) = (&points.grid.cells, points.weights.width);
    let is_sparse = points.count < cells.iter().product::<usize>() / SPARSE_CELLS;
    let suits = cells.len() == 3 && (width >= LEAST_SHARED_WIDTH || is_sparse);
    Some(width.next_power_of_two())
        .filter(|&row| suits && row <= device.subgroup_threads)
        .unwrap_or(1)
}

/// Writes the values of the C-ordered `grid` at the points.
pub fn interpolate(
    gpu: &Gpu,
    points: &Points,
    grid: &View,
    batch: Batch<'_>,
    values: &Sink,
) -> Result<()> {
    let spare = points.count * batch.len() / (gpu.capabilities().processors * BUSY_THREADS);
    let sub_batch_len = spare.clamp(1, LARGEST_SUB_BATCH).min(batch.run());
    let threads = threads_of_a_point(gpu.capabilities(), points);
    let blocks = points.count.div_ceil(THREADS / threads);
    let mut arguments = gpu.arguments();
    arguments
        .expect_turns(sub_batch_len * points.weights.width.pow(points.grid.cells.len() as u32 - 1));
    let (items, axes) = Items::bind(&mut arguments, batch, &layouts([], Some(values)));
    let kernel = Interpolate {
        points: Sorted::bind(&mut arguments, points),
        order: arguments.read(&points.order, Type::I32),
        threads,
        blocks: arguments.index(blocks),
        items,
        sub_batches: SubBatches::bind(&mut arguments, batch, sub_batch_len),
        grids: Grids::bind(&mut arguments, grid, batch),
        grid: Cells::bind(&mut arguments, grid),
        values: StoreHook::bind(&mut arguments, values, &axes),
    };
    gpu.launch(kernel, arguments, blocks * batch.sub_batches(sub_batch_len))
}
