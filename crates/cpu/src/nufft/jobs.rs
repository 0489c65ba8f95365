//! Divides the sorted points into work for threads, and into sums short enough to stay accurate.

use std::ops::Range;

use gridwave_hal::{Error, Result};

use super::tiling::{Bounds, TileCell, Tiling};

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
    pub tile: u32,
    /// In a fixed order, so many of the set's first jobs join the grid before this one.
    pub earlier: u32,
    /// In the lists of all sets.
    pub points: Range<usize>,
    /// Holds the points' first cells.
    pub bounds: Bounds,
    /// If the job is crowded, the same points in runs that may each be summed plainly.
    pub pieces: Box<[Piece]>,
}

pub(super) struct Piece {
    pub points: Range<usize>,
    pub bounds: Bounds,
}

/// The uncut jobs of the set that starts at the point `first`, given where its tiles' points end.
pub(super) fn divide(first: usize, tile_ends: &[u32]) -> Result<Vec<Job>> {
    let points = tile_ends[tile_ends.len() - 1] as usize;
    let most = tile_ends.len().min(points) + points / JOB_POINTS;
    let mut jobs = Vec::new();
    jobs.try_reserve_exact(most).map_err(|_| Error::out_of_memory(most * size_of::<Job>()))?;
    let mut start = first;
    for (end, tile) in tile_ends.iter().map(|&end| first + end as usize).zip(0..) {
        for left in (1..=(end - start).div_ceil(JOB_POINTS).min(MAX_JOBS_PER_TILE)).rev() {
            let points = start..start + (end - start) / left;
            start = points.end;
            jobs.push(Job { tile, earlier: 0, points, bounds: Bounds::EMPTY, pieces: [].into() });
        }
    }
    Ok(jobs)
}

/// If the order of the sums is to be fixed, sorts the jobs by colour. A job then follows those of
/// earlier colours and of its own tile, which are all that it can overlap.
pub(super) fn arrange(tiling: &Tiling, jobs: &mut [Job]) {
    if !tiling.is_ordered {
        return;
    }
    jobs.sort_by_cached_key(|job| tiling.colour(job.tile));
    let mut first_of_colour = 0;
    for number in 1..jobs.len() {
        let [before, tile] = [jobs[number - 1].tile, jobs[number].tile];
        if tiling.colour(before) != tiling.colour(tile) {
            first_of_colour = number;
        }
        jobs[number].earlier = if before == tile { number } else { first_of_colour } as u32;
    }
}

impl Job {
    /// Finds the pieces and the bounds, from the first `cells` of the job's sorted points.
    pub fn cut(&mut self, tiling: &Tiling, mut cells: &[TileCell]) {
        let (mut pieces, mut start) = (Vec::new(), self.points.start);
        while !cells.is_empty() {
            let run;
            (run, cells) = cells.split_at(uncrowded_run(tiling, cells));
            let piece = Piece { points: start..start + run.len(), bounds: tiling.bounds(run) };
            (start, self.bounds) = (piece.points.end, self.bounds.union(piece.bounds));
            pieces.extend((piece.points != self.points).then_some(piece));
        }
        self.pieces = pieces.into();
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

/// Some neighbouring jobs of one batch item, which a thread takes together.
pub(super) struct Task<'a> {
    pub item: usize,
    /// The jobs of the item's set, and which of them are the task's.
    pub jobs: &'a [Job],
    pub numbers: Range<usize>,
    /// The jobs of all earlier items.
    pub preceding: usize,
}

/// A job's tile costs about as much to move as this many points.
const TILE_POINTS: usize = 200;

/// The work of a task, in points, if `threads` threads share so many `points`.
pub(super) fn task_points(points: usize, threads: usize) -> usize {
    /// More tasks even out the threads' loads, at the cost of more meetings in the grid.
    const TASKS_PER_THREAD: usize = 32;
    if threads > 1 { points / (threads * TASKS_PER_THREAD) } else { usize::MAX }
}

/// Cuts the jobs of batch items with these `sets` into tasks of about `limit` points.
pub(super) fn share<'a>(
    jobs: &'a [Vec<Job>],
    sets: &'a [usize],
    limit: usize,
) -> impl Iterator<Item = Task<'a>> {
    let mut total = 0;
    sets.iter().enumerate().flat_map(move |(item, &set)| {
        let (jobs, preceding, mut start) = (&jobs[set][..], total, 0);
        total += jobs.len();
        std::iter::from_fn(move || {
            let (mut numbers, mut work) = (start..start, 0);
            while numbers.end < jobs.len() && work <= limit {
                work += jobs[numbers.end].points.len() + TILE_POINTS;
                numbers.end += 1;
            }
            start = numbers.end;
            (!numbers.is_empty()).then_some(Task { item, jobs, numbers, preceding })
        })
    })
}
