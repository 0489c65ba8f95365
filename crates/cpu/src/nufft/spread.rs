//! Spreads values onto the fine grid. Each subproblem sums its points in a buffer of its own
//! thread, and then adds that to the grid.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::Result;
use num_complex::Complex;

use super::block::{Block, BlockWeights, block_weights};
use super::reach::{NARROW, with_narrow_width, with_vector_count};
use super::sequencer::Sequencer;
use super::slabs::Slabs;
use super::stencil::{Stencil, blocks};
use super::subproblems::{self, Subproblem, Task};
use super::tiling::Bounds;
use super::weights::{BLOCK, PerPoint};
use crate::device::Cpu;
use crate::memory::{Scratch, prefetch_run};
use crate::simd::{Lanes, Real, WithLanes, enabled};
use crate::threads;

/// The most points in a task of threads that take turns. One that waits for another's task does so
/// at most for this long, or for one subproblem.
const ORDERED_TASK_POINTS: usize = 1 << 11;

/// Spreads each item of `values` onto the same item of `grids`, whose contents it replaces. Both
/// are given as their reals.
pub(super) struct Spread<'a, T> {
    pub cpu: &'a Cpu,
    pub stencil: &'a Stencil<T>,
    pub threads: usize,
    /// The set of points of each item.
    pub sets: &'a [usize],
    pub values: &'a [T],
    pub grids: &'a mut [T],
}

impl<T: Real> WithLanes<T> for Spread<'_, T> {
    type Output = Result<()>;

    fn run<L: Lanes<T>>(self, lanes: L) -> Result<()> {
        let Self { cpu, stencil, threads, sets, values, grids } = self;
        let (points, cells) = (&stencil.points, stencil.tiling.grid_len());
        let parts = stencil.tiling.parts;
        let all_subproblems = || sets.iter().flat_map(|&set| &points.subproblems[set]);
        let is_crowded = all_subproblems().any(|subproblem| !subproblem.pieces.is_empty());
        let mut limit = subproblems::task_points(values.len() / parts, threads);
        let sequencer = (stencil.tiling.is_ordered && threads > 1).then(|| {
            limit = limit.min(ORDERED_TASK_POINTS);
            Sequencer::new(all_subproblems().count())
        });

        let (slabs, tasks) =
            (Slabs::new(grids), subproblems::share(&points.subproblems, sets, limit));
        let new_spreader = || Spreader::new(cpu, lanes, stencil, is_crowded);
        let spread = |spreader: &mut Spreader<T, L>, task| {
            let Task { item, subproblems, numbers, preceding } = task;
            for (subproblem, number) in
                subproblems[numbers.clone()].iter().zip(preceding + numbers.start..)
            {
                spreader
                    .sum(subproblem, &values[item * points.len * parts..][..points.len * parts]);
                let mut flush = || spreader.flush(subproblem, &slabs, item * cells);
                let earlier = if subproblem.earlier > 0 {
                    preceding + subproblem.earlier as usize
                } else {
                    0
                };
                match &sequencer {
                    Some(sequencer) => sequencer.in_turn(number, earlier, flush),
                    None => flush(),
                }
            }
        };
        match sequencer.is_some() || points.is_segmented {
            true => threads::for_each(threads, tasks, new_spreader, spread),
            false => threads::for_each_apart(threads, tasks, new_spreader, spread),
        }?;
        slabs.finish(threads)
    }
}

/// One thread's buffers. Both tiles hold zeros between subproblems.
struct Spreader<'a, T, L: Lanes<T>> {
    lanes: L,
    stencil: &'a Stencil<T>,
    weights: BlockWeights<T>,
    tile: Scratch<L::Vector>,
    /// The sum of a crowded subproblem's finished pieces. Empty if there is no such subproblem.
    total: Scratch<L::Vector>,
}

impl<'a, T: Real, L: Lanes<T>> Spreader<'a, T, L> {
    fn new(cpu: &Cpu, lanes: L, stencil: &'a Stencil<T>, is_crowded: bool) -> Result<Self> {
        let vectors = stencil.tiling.vectors(stencil.tiling.padded_len());
        let mut tile = cpu.heap.scratch(vectors)?;
        let mut total = cpu.heap.scratch(if is_crowded { vectors } else { 0 })?;
        bytemuck::fill_zeroes(&mut tile);
        bytemuck::fill_zeroes(&mut total);
        Ok(Self { lanes, stencil, weights: block_weights(), tile, total })
    }

    /// Leaves the sum of the subproblem's points in the tile.
    fn sum(&mut self, subproblem: &Subproblem, values: &[T]) {
        if subproblem.pieces.is_empty() {
            return self.add_run(subproblem.points.clone(), values);
        }
        for piece in &subproblem.pieces {
            self.add_run(piece.points.clone(), values);
            self.combine(
                piece.bounds,
                #[inline(always)]
                |lanes, rest, total| carry(lanes, rest, total),
            );
        }
        self.combine(
            subproblem.bounds,
            #[inline(always)]
            |lanes, tile, total| (lanes.add(total, tile), Zeroable::zeroed()),
        );
    }

    fn add_run(&mut self, points: Range<usize>, values: &[T]) {
        for (points, vectors) in self.stencil.by_reach(points) {
            match self.stencil.tiling.parts {
                1 => {
                    with_vector_count!(vectors, L::REALS, N => self.add_points::<N, 1>(points, values))
                }
                _ => {
                    with_vector_count!(vectors, L::CELLS, N => self.add_points::<N, 2>(points, values))
                }
            }
        }
    }

    /// Adds points that reach into `N` vectors of each row.
    fn add_points<const N: usize, const PARTS: usize>(
        &mut self,
        points: Range<usize>,
        values: &[T],
    ) {
        let (lanes, stencil, values) = (self.lanes, self.stencil, values.as_chunks().0);
        let (weights, tile) = (&mut self.weights, &mut self.tile[..]);
        enabled!(lanes, {
            let PerPoint(along) = &mut PerPoint([[L::Vector::zeroed(); N]; BLOCK]);
            for range in blocks(points) {
                let block = Block::<T, L, N, PARTS>::new(lanes, stencil, range, weights);
                add_block(lanes, &block, along, values, tile);
            }
        });
    }

    /// Replaces the vectors of the tile and of the total that points within `bounds` reach.
    fn combine(
        &mut self,
        bounds: Bounds,
        rule: impl Fn(L, L::Vector, L::Vector) -> (L::Vector, L::Vector),
    ) {
        let (lanes, tile, total) = (self.lanes, &mut self.tile[..], &mut self.total[..]);
        let tiling = &self.stencil.tiling;
        enabled!(lanes, {
            tiling.for_each_row(
                bounds,
                #[inline(always)]
                |run, _| {
                    for (tile, total) in tile[run.clone()].iter_mut().zip(&mut total[run]) {
                        (*tile, *total) = rule(lanes, *tile, *total);
                    }
                },
            );
        });
    }

    /// Moves the subproblem's sum from the tile into the grid that starts at the cell `grid_start`.
    fn flush(&mut self, subproblem: &Subproblem, slabs: &Slabs<T>, grid_start: usize) {
        let (lanes, tiling) = (self.lanes, &self.stencil.tiling);
        let tile: &mut [T] = cast_slice_mut(&mut self.tile);
        enabled!(lanes, {
            let mut adder = slabs.adder();
            tiling.for_each_run(
                subproblem.tile,
                subproblem.bounds,
                #[inline(always)]
                |run, start| {
                    let start = grid_start * tiling.parts + start;
                    prefetch_run(slabs.address(start + tiling.lookahead), run.len());
                    adder.drain(lanes, &mut tile[run], start)
                },
            );
        });
    }
}

/// A step of Kahan's summation: gives what the `total` cannot hold of the `rest`, and their sum.
#[inline(always)]
pub(super) fn carry<T, L: Lanes<T>>(
    lanes: L,
    rest: L::Vector,
    total: L::Vector,
) -> (L::Vector, L::Vector) {
    let sum = lanes.add(total, rest);
    (lanes.sub(rest, lanes.sub(sum, total)), sum)
}

/// Adds the block's points to `tile`, in one, two or three dimensions. `along` is room for their weights.
#[inline(always)]
fn add_block<T: Real, L: Lanes<T>, const N: usize, const PARTS: usize>(
    lanes: L,
    block: &Block<T, L, N, PARTS>,
    along: &mut [[L::Vector; N]; BLOCK],
    values: &[[T; PARTS]],
    tile: &mut [L::Vector],
) {
    if block.rows.is_empty() {
        for point in block.points() {
            let strength =
                scaled(lanes, block.along_row(point), value(lanes, block, values, point));
            for (cells, &strength) in tile[block.first_row(point)].iter_mut().zip(&strength) {
                *cells = lanes.add(*cells, strength);
            }
        }
        return;
    } else if NARROW.contains(&block.rows.len()) {
        block.fill_along_rows(along);
        return with_narrow_width!(block.rows.len(), N, L::REALS.div_ceil(PARTS), W => for point in block.points() {
            let rows = block.rows_of::<W>(point);
            let strength = scaled(lanes, along[point], value(lanes, block, values, point));
            if block.planes.is_empty() {
                rows.add(tile, 0, &strength);
            }
            for (plane, weights) in block.planes.iter().enumerate() {
                rows.add(tile, plane, &scaled(lanes, strength, lanes.splat(weights.0[point])));
            }
        });
    } else if block.planes.is_empty() {
        for point in block.points() {
            let strength =
                scaled(lanes, block.along_row(point), value(lanes, block, values, point));
            block.rows_of::<0>(point).add(tile, 0, &strength);
        }
        return;
    }
    for point in block.points() {
        along[point] = scaled(lanes, block.along_row(point), value(lanes, block, values, point));
    }
    // Going plane by plane keeps the rows that the points share in the first-level cache.
    for (plane, weights) in block.planes.iter().enumerate() {
        for point in block.points() {
            let strength = scaled(lanes, along[point], lanes.splat(weights.0[point]));
            block.rows_of::<0>(point).add(tile, plane, &strength);
        }
    }
}

/// The value of `point`, in each cell of a vector.
#[inline(always)]
fn value<T: Real, L: Lanes<T>, const N: usize, const PARTS: usize>(
    lanes: L,
    block: &Block<T, L, N, PARTS>,
    values: &[[T; PARTS]],
    point: usize,
) -> L::Vector {
    let parts = values[block.index(point, values.as_ptr())];
    if PARTS == 1 {
        lanes.splat(parts[0])
    } else {
        lanes.splat_complex(Complex::new(parts[0], parts[PARTS - 1]))
    }
}

#[inline(always)]
fn scaled<T, L: Lanes<T>, const N: usize>(
    lanes: L,
    mut vectors: [L::Vector; N],
    factor: L::Vector,
) -> [L::Vector; N] {
    for vector in &mut vectors {
        *vector = lanes.mul(*vector, factor);
    }
    vectors
}
