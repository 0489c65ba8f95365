//! Interpolates values from the fine grid. Each subproblem copies its tile into a buffer of its own
//! thread, where the rows are close together and nothing wraps.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::Result;

use super::arrays::Scattered;
use super::block::{Block, BlockWeights, accumulate, block_weights};
use super::reach::{NARROW, with_narrow_width, with_vector_count};
use super::stencil::{Stencil, blocks};
use super::subproblems::{self, Subproblem, Task};
use super::weights::{BLOCK, PerPoint};
use crate::device::Cpu;
use crate::memory::{Scratch, prefetch_run};
use crate::simd::{Lanes, Real, WithLanes, enabled};
use crate::threads;

/// Fills each item of `values` from the same item of `grids`. Both are given as their reals.
pub(super) struct Interpolate<'a, T> {
    pub cpu: &'a Cpu,
    pub stencil: &'a Stencil<T>,
    pub threads: usize,
    /// The set of points of each item.
    pub sets: &'a [usize],
    pub grids: &'a [T],
    pub values: &'a mut [T],
}

impl<T: Real> WithLanes<T> for Interpolate<'_, T> {
    type Output = Result<()>;

    fn run<L: Lanes<T>>(self, lanes: L) -> Result<()> {
        let Self { cpu, stencil, threads, sets, grids, values } = self;
        let parts = stencil.tiling.parts;
        let (points, cells) = (stencil.points.len * parts, stencil.tiling.grid_len() * parts);
        let limit = subproblems::task_points(values.len() / parts, threads);
        let tasks = subproblems::share(&stencil.points.subproblems, sets, limit);
        let values = Scattered::new(values);
        let new_interpolator = || {
            let tile = cpu.heap.scratch(stencil.tiling.vectors(stencil.tiling.padded_len()))?;
            Ok(Interpolator { lanes, stencil, weights: block_weights(), tile })
        };
        let interpolate = |worker: &mut Interpolator<T, L>, task| {
            let Task { item, subproblems, numbers, .. } = task;
            for subproblem in &subproblems[numbers] {
                worker.fetch(subproblem, &grids[item * cells..][..cells]);
                let values = &values.skip(item * points);
                for (range, vectors) in stencil.by_reach(subproblem.points.clone()) {
                    match parts {
                        1 => {
                            with_vector_count!(vectors, L::REALS, N => worker.sample::<N, 1>(range, values))
                        }
                        _ => {
                            with_vector_count!(vectors, L::CELLS, N => worker.sample::<N, 2>(range, values))
                        }
                    }
                }
            }
        };
        match stencil.points.is_segmented {
            true => threads::for_each(threads, tasks, new_interpolator, interpolate),
            false => threads::for_each_apart(threads, tasks, new_interpolator, interpolate),
        }
    }
}

/// One thread's buffers.
struct Interpolator<'a, T, L: Lanes<T>> {
    lanes: L,
    stencil: &'a Stencil<T>,
    weights: BlockWeights<T>,
    tile: Scratch<L::Vector>,
}

impl<T: Real, L: Lanes<T>> Interpolator<'_, T, L> {
    /// Copies every vector that the subproblem's points reach, cells of zero weight included.
    fn fetch(&mut self, subproblem: &Subproblem, grid: &[T]) {
        let tile: &mut [T] = cast_slice_mut(&mut self.tile);
        let tiling = &self.stencil.tiling;
        tiling.for_each_run(subproblem.tile, subproblem.bounds, |run, start| {
            prefetch_run(grid.as_ptr().wrapping_add(start + tiling.lookahead), run.len());
            tile[run.clone()].copy_from_slice(&grid[start..][..run.len()]);
        });
    }

    /// Writes the values of points that reach into `N` vectors of each row.
    fn sample<const N: usize, const PARTS: usize>(
        &mut self,
        points: Range<usize>,
        values: &Scattered<T>,
    ) {
        let (lanes, stencil, values) = (self.lanes, self.stencil, values.chunks());
        let (weights, tile) = (&mut self.weights, &self.tile[..]);
        enabled!(lanes, {
            for range in blocks(points) {
                let block = Block::<T, L, N, PARTS>::new(lanes, stencil, range, weights);
                sample_block(lanes, &block, tile, &values);
            }
        });
    }
}

/// Writes the values of the block's points, in one, two or three dimensions.
#[inline(always)]
fn sample_block<T: Real, L: Lanes<T>, const N: usize, const PARTS: usize>(
    lanes: L,
    block: &Block<T, L, N, PARTS>,
    tile: &[L::Vector],
    values: &Scattered<[T; PARTS]>,
) {
    if block.rows.is_empty() {
        for point in block.points() {
            finish(
                lanes,
                block,
                point,
                &tile[block.first_row(point)],
                &block.along_row(point),
                values,
            );
        }
        return;
    } else if block.planes.is_empty() && NARROW.contains(&block.rows.len()) {
        return with_narrow_width!(block.rows.len(), N, L::REALS.div_ceil(PARTS), W => for point in block.points() {
            let row = block.rows_of::<W>(point).sum::<N>(tile, 0);
            finish(lanes, block, point, &row, &block.along_row(point), values);
        });
    } else if block.planes.is_empty() {
        for point in block.points() {
            let row = block.rows_of::<0>(point).sum::<N>(tile, 0);
            finish(lanes, block, point, &row, &block.along_row(point), values);
        }
        return;
    }
    let PerPoint(along) = &mut PerPoint([[L::Vector::zeroed(); N]; BLOCK]);
    if NARROW.contains(&block.rows.len()) {
        block.fill_along_rows(along);
        return with_narrow_width!(block.rows.len(), N, L::REALS.div_ceil(PARTS), W => for point in block.points() {
            let (rows, mut row) = (block.rows_of::<W>(point), [L::Vector::zeroed(); N]);
            for (plane, weights) in block.planes.iter().enumerate() {
                accumulate(lanes, &mut row, &rows.sum(tile, plane), lanes.splat(weights.0[point]));
            }
            finish(lanes, block, point, &row, &along[point], values);
        });
    }
    // Going plane by plane keeps the rows that the points share in the first-level cache.
    for (plane, weights) in block.planes.iter().enumerate() {
        for point in block.points() {
            let row = block.rows_of::<0>(point).sum(tile, plane);
            accumulate(lanes, &mut along[point], &row, lanes.splat(weights.0[point]));
        }
    }
    for point in block.points() {
        finish(lanes, block, point, &along[point], &block.along_row(point), values);
    }
}

/// Writes the value of `point`, from the one `row` that its planes and rows were summed into, and
/// its `weights` along that.
#[inline(always)]
fn finish<T: Real, L: Lanes<T>, const N: usize, const PARTS: usize>(
    lanes: L,
    block: &Block<T, L, N, PARTS>,
    point: usize,
    row: &[L::Vector],
    weights: &[L::Vector; N],
    values: &Scattered<[T; PARTS]>,
) {
    let mut sum = lanes.mul(row[0], weights[0]);
    for (&cells, &weight) in row[1..N].iter().zip(&weights[1..]) {
        sum = lanes.mul_add(cells, weight, sum);
    }
    let (sum, mut value) = (lanes.sum_complex(sum), [T::zero(); PARTS]);
    value[PARTS - 1] = sum.im;
    value[0] = if PARTS == 1 { sum.re + sum.im } else { sum.re };
    // SAFETY: an index appears once in the order, so in one subproblem of one thread.
    unsafe { values.write(block.index(point, values.as_ptr()), value) };
}
