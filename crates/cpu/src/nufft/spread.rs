//! Spreads values onto the fine grid. Each job sums its points in a buffer of its own thread, and
//! then adds that to the grid.

use std::mem::replace;
use std::ops::Range;

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::Result;
use num_complex::Complex;
use parking_lot::{Mutex, MutexGuard};

use super::jobs::{self, Job};
use super::lanes::{Lanes, Real, WithLanes, enabled, with_vector_count};
use super::stencil::{Block, BlockWeights, Stencil, block_weights, blocks};
use super::tiling::Bounds;
use super::weights::{BLOCK, PerPoint};
use crate::memory::Scratch;
use crate::{Cpu, threads};

/// The part of the grid behind one lock: small enough that threads seldom wait, and that it is
/// still in cache after it has been cleared.
const SLAB_BYTES: usize = 32 << 10;

/// Spreads each item of `values` onto the same item of `grids`, whose contents it replaces.
pub(super) struct Spread<'a, T> {
    pub cpu: &'a Cpu,
    pub stencil: &'a Stencil<T>,
    pub threads: usize,
    pub values: &'a [Complex<T>],
    pub grids: &'a mut [Complex<T>],
}

impl<T: Real> WithLanes<T> for Spread<'_, T> {
    type Output = Result<()>;

    fn run<L: Lanes<T>>(self, lanes: L) -> Result<()> {
        let Self { cpu, stencil, threads, values, grids } = self;
        let (points, grid_vectors) = (stencil.points.len, stencil.tiling.grid_len() / L::CELLS);
        let slabs = Slabs::new(cast_slice_mut(grids));
        let tasks = jobs::share(&stencil.points.jobs, values.len() / points, threads);
        let new_spreader = || Spreader::new(cpu, lanes, stencil);
        threads::for_each(threads, tasks, new_spreader, |spreader, (item, jobs)| {
            for job in jobs {
                spreader.sum(job, &values[item * points..][..points]);
                spreader.flush(job, &slabs, item * grid_vectors);
            }
        })?;
        threads::for_each(threads, 0..slabs.0.len(), || Ok(()), |(), slab| drop(slabs.lock(slab)))
    }
}

/// Grids that several threads add to. Each slab is cleared when it is first locked, which saves a
/// pass over memory.
struct Slabs<'a, V>(Vec<Mutex<Slab<'a, V>>>);

struct Slab<'a, V> {
    vectors: &'a mut [V],
    is_stale: bool,
}

impl<'a, V: Zeroable> Slabs<'a, V> {
    const LEN: usize = SLAB_BYTES / size_of::<V>();

    fn new(grids: &'a mut [V]) -> Self {
        let slab = |vectors| Mutex::new(Slab { vectors, is_stale: true });
        Self(grids.chunks_mut(Self::LEN).map(slab).collect())
    }

    fn lock(&self, number: usize) -> MutexGuard<'_, Slab<'a, V>> {
        let mut slab = self.0[number].lock();
        if replace(&mut slab.is_stale, false) {
            bytemuck::fill_zeroes(slab.vectors);
        }
        slab
    }
}

/// One thread's buffers. Both tiles hold zeros between jobs.
struct Spreader<'a, T, L: Lanes<T>> {
    lanes: L,
    stencil: &'a Stencil<T>,
    weights: BlockWeights<T>,
    tile: Scratch<L::Vector>,
    /// The sum of a crowded job's finished pieces. Empty if there is no such job.
    total: Scratch<L::Vector>,
}

impl<'a, T: Real, L: Lanes<T>> Spreader<'a, T, L> {
    fn new(cpu: &Cpu, lanes: L, stencil: &'a Stencil<T>) -> Result<Self> {
        let vectors = stencil.tiling.padded_len() / L::CELLS;
        let is_crowded = stencil.points.jobs.iter().any(|job| job.pieces.len() > 1);
        let mut tile = cpu.heap.scratch(vectors)?;
        let mut total = cpu.heap.scratch(if is_crowded { vectors } else { 0 })?;
        bytemuck::fill_zeroes(&mut tile);
        bytemuck::fill_zeroes(&mut total);
        Ok(Self { lanes, stencil, weights: block_weights(), tile, total })
    }

    /// Leaves the sum of the job's points in the tile.
    fn sum(&mut self, job: &Job, values: &[Complex<T>]) {
        let is_crowded = job.pieces.len() > 1;
        for piece in &job.pieces {
            for (points, vectors) in self.stencil.by_reach(piece.points.clone()) {
                with_vector_count!(vectors, L::CELLS, N => self.add_points::<N>(points, values));
            }
            if is_crowded {
                // Kahan's summation: what the total cannot hold stays behind in the tile.
                self.combine(
                    piece.bounds,
                    #[inline(always)]
                    |lanes, tile, total| {
                        let sum = lanes.add(total, tile);
                        (lanes.sub(tile, lanes.sub(sum, total)), sum)
                    },
                );
            }
        }
        if is_crowded {
            self.combine(
                job.bounds,
                #[inline(always)]
                |lanes, tile, total| (lanes.add(total, tile), Zeroable::zeroed()),
            );
        }
    }

    /// Adds points that reach into `N` vectors of each row.
    fn add_points<const N: usize>(&mut self, points: Range<usize>, values: &[Complex<T>]) {
        let (lanes, stencil) = (self.lanes, self.stencil);
        let (weights, tile) = (&mut self.weights, &mut self.tile[..]);
        enabled!(lanes, {
            for range in blocks(points) {
                let block = Block::<T, L, N>::new(lanes, stencil, range, weights);
                add_block(lanes, &block, values, tile);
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
            tiling.for_each_run(
                [0; 3],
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

    /// Moves the job's sum from the tile into the grid that starts at the vector `grid_start`.
    fn flush(&mut self, job: &Job, slabs: &Slabs<L::Vector>, grid_start: usize) {
        let (lanes, tile, tiling) = (self.lanes, &mut self.tile[..], &self.stencil.tiling);
        let slab_len = Slabs::<L::Vector>::LEN;
        enabled!(lanes, {
            let mut held = None;
            tiling.for_each_run(
                job.corner,
                job.bounds,
                #[inline(always)]
                |mut run, start| {
                    let mut at = grid_start + start;
                    while !run.is_empty() {
                        // Holding one lock at a time rules out a deadlock.
                        held.take_if(|(number, _)| *number != at / slab_len);
                        let (_, slab) =
                            held.get_or_insert_with(|| (at / slab_len, slabs.lock(at / slab_len)));
                        let cells = &mut slab.vectors[at % slab_len..];
                        let count = cells.len().min(run.len());
                        for (cells, sum) in cells.iter_mut().zip(&mut tile[run.clone()]) {
                            *cells = lanes.add(*cells, replace(sum, Zeroable::zeroed()));
                        }
                        (at, run.start) = (at + count, run.start + count);
                    }
                },
            );
        });
    }
}

/// Adds the block's points to `tile`, in one, two or three dimensions.
#[inline(always)]
fn add_block<T: Real, L: Lanes<T>, const N: usize>(
    lanes: L,
    block: &Block<T, L, N>,
    values: &[Complex<T>],
    tile: &mut [L::Vector],
) {
    if block.rows.is_empty() {
        for point in block.points() {
            let strength = strength(lanes, block, values, point);
            for (cells, &strength) in tile[block.first_row(point)].iter_mut().zip(&strength) {
                *cells = lanes.add(*cells, strength);
            }
        }
    } else if block.planes.is_empty() {
        for point in block.points() {
            block.add_rows(tile, point, 0, &strength(lanes, block, values, point));
        }
    } else {
        // Going plane by plane keeps the rows that the points share in the first-level cache.
        let PerPoint(strengths) = &mut PerPoint([[L::Vector::zeroed(); N]; BLOCK]);
        for point in block.points() {
            strengths[point] = strength(lanes, block, values, point);
        }
        for (plane, weights) in block.planes.iter().enumerate() {
            for point in block.points() {
                let strength = scaled(lanes, strengths[point], lanes.splat(weights.0[point]));
                block.add_rows(tile, point, plane, &strength);
            }
        }
    }
}

/// The value of `point`, spread along one row.
#[inline(always)]
fn strength<T: Real, L: Lanes<T>, const N: usize>(
    lanes: L,
    block: &Block<T, L, N>,
    values: &[Complex<T>],
    point: usize,
) -> [L::Vector; N] {
    let value = values[block.index(point, values.as_ptr())];
    scaled(lanes, block.along_row(point), lanes.splat_complex(value))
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
