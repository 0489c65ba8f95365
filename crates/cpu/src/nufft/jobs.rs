//! Divides the sorted points into work for threads, and into sums short enough to stay accurate.

use std::ops::Range;

use gridwave_hal::{Error, Result};
use smallvec::SmallVec;

use super::tiling::{Bounds, TileCell, Tiling};
use crate::threads;

/// A tile with more points than this is shared among jobs, so that threads can share a cluster.
const JOB_POINTS: usize = 1 << 14;
/// Each job's sum is rounded when it joins the grid, so one tile has no more jobs than this.
const MAX_JOBS_PER_TILE: usize = 64;
/// A neighbourhood is a cube of this many cells a side, about a kernel's width.
const NEIGHBOURHOOD: usize = 8;
/// The most points that a piece has in one neighbourhood. A running sum of n random terms is off by
/// about `sqrt(n) / 7` epsilons, and the choice of the kernel allows for two.
const CROWD: u8 = 100;
/// The neighbourhoods on each axis of the largest tiles.
const NEIGHBOURHOODS: [usize; 3] = [2, 4, 256];

/// Some points of one tile, which one thread spreads or interpolates.
pub(super) struct Job {
    /// The first cell of the tile.
    pub corner: [usize; 3],
    pub points: Range<usize>,
    /// Holds the points' first cells.
    pub bounds: Bounds,
    /// The same points in runs that may each be summed plainly. Only a crowded job has several.
    pub pieces: SmallVec<[Piece; 1]>,
}

pub(super) struct Piece {
    pub points: Range<usize>,
    pub bounds: Bounds,
}

/// The jobs for sorted points with these first `cells`, given where each tile's points end.
pub(super) fn divide(
    tiling: &Tiling,
    tile_ends: impl Iterator<Item = u32>,
    cells: &[TileCell],
) -> Result<Vec<Job>> {
    let most = tiling.tile_count().min(cells.len()) + cells.len() / JOB_POINTS;
    let mut jobs = Vec::new();
    jobs.try_reserve_exact(most).map_err(|_| Error::out_of_memory(most * size_of::<Job>()))?;
    let mut start = 0;
    for (tile, end) in tile_ends.map(|end| end as usize).enumerate() {
        let count = (end - start).div_ceil(JOB_POINTS).min(MAX_JOBS_PER_TILE);
        let mut left = count;
        while left > 0 {
            let points = start..start + (end - start) / left;
            (start, left) = (points.end, left - 1);
            let (corner, pieces) = (tiling.corner(tile), SmallVec::new());
            jobs.push(Job { corner, points, bounds: Bounds::EMPTY, pieces });
        }
    }
    let cut =
        |(): &mut (), jobs: &mut [Job]| jobs.iter_mut().for_each(|job| job.cut(tiling, cells));
    threads::for_each(threads::count_for(cells.len()), jobs.chunks_mut(16), || Ok(()), cut)?;
    Ok(jobs)
}

impl Job {
    /// Finds the pieces and the bounds.
    fn cut(&mut self, tiling: &Tiling, cells: &[TileCell]) {
        let mut start = self.points.start;
        while start < self.points.end {
            let points = start..start + uncrowded_run(tiling, &cells[start..self.points.end]);
            let bounds = tiling.bounds(&cells[points.clone()]);
            start = points.end;
            self.bounds = self.bounds.union(bounds);
            self.pieces.push(Piece { points, bounds });
        }
    }
}

/// How many of the leading `cells` make no crowd.
fn uncrowded_run(tiling: &Tiling, cells: &[TileCell]) -> usize {
    if cells.len() <= CROWD.into() {
        return cells.len();
    }
    let mut counts = [[[0u8; NEIGHBOURHOODS[2]]; NEIGHBOURHOODS[1]]; NEIGHBOURHOODS[0]];
    let has_room = |cell: &&TileCell| {
        let [plane, row, column] =
            tiling.unpack(**cell).map(|index| usize::from(index) / NEIGHBOURHOOD);
        counts[plane][row][column] += 1;
        counts[plane][row][column] <= CROWD
    };
    cells.iter().take_while(has_room).count()
}

/// The jobs of each of `items` batch items, in runs of about equal work for `threads` threads.
/// Neighbouring tiles stay together, so that threads seldom meet in the grid.
pub(super) fn share(
    jobs: &[Job],
    items: usize,
    threads: usize,
) -> impl Iterator<Item = (usize, &[Job])> {
    /// A job's tile costs about as much to move as this many points.
    const TILE_POINTS: usize = 200;
    /// More tasks even out the threads' loads, at the cost of more meetings.
    const TASKS_PER_THREAD: usize = 32;
    let points = jobs.last().map_or(0, |job| job.points.end);
    let total = (points + jobs.len() * TILE_POINTS).saturating_mul(items);
    let limit = if threads > 1 { total / (threads * TASKS_PER_THREAD) } else { total };
    (0..items).flat_map(move |item| {
        let mut work = 0;
        let runs = jobs.split_inclusive(move |job| {
            work += job.points.len() + TILE_POINTS;
            let is_full = work >= limit;
            work = if is_full { 0 } else { work };
            is_full
        });
        runs.map(move |jobs| (item, jobs))
    })
}
