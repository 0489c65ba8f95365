//! Divides the sorted points into work for threads, and into sums short enough to stay accurate.

use std::ops::Range;

use gridwave_hal::{Error, Result};

use super::tiling::{Bounds, TileCell, Tiling};

/// A tile with more than one part in `SHARES` of the points is shared among subproblems, so that
/// threads can share a cluster. Within these bounds, as each moves its tile.
const SUBPROBLEM_POINTS: [usize; 2] = [1 << 11, 1 << 14];
const SHARES: usize = 48;
/// Each subproblem's sum is rounded when it joins the grid, so one tile has no more subproblems
/// than this.
pub(super) const MAX_SUBPROBLEMS_PER_TILE: usize = 64;
/// A neighbourhood is a cube of this many cells a side, about a kernel's width.
const NEIGHBOURHOOD: usize = 8;
/// No tile has more neighbourhoods.
const NEIGHBOURHOODS: usize = 1024;

/// Some points of one tile, which one thread spreads or interpolates.
pub(super) struct Subproblem {
    pub tile: u32,
    /// In a fixed order, so many of the set's first subproblems join the grid before this one.
    pub earlier: u32,
    /// In the lists of all sets.
    pub points: Range<usize>,
    /// Holds the points' first cells.
    pub bounds: Bounds,
    /// If the subproblem is crowded, the same points in runs that may each be summed plainly.
    pub pieces: Box<[Piece]>,
}

#[derive(Clone)]
pub(super) struct Piece {
    pub points: Range<usize>,
    pub bounds: Bounds,
}

/// Adds the uncut `subproblems` of one of so many `segments`, which starts at the point `first`,
/// given where its tiles' points end.
pub(super) fn divide(
    first: usize,
    tile_ends: &[u32],
    segments: usize,
    subproblems: &mut Vec<Subproblem>,
) -> Result<()> {
    let points = tile_ends[tile_ends.len() - 1] as usize;
    let longest = (points / SHARES).clamp(SUBPROBLEM_POINTS[0], SUBPROBLEM_POINTS[1]);
    let most = tile_ends.len().min(points) + points / longest;
    subproblems
        .try_reserve(most)
        .map_err(|_| Error::out_of_memory(most * size_of::<Subproblem>()))?;
    let mut start = first;
    for (end, tile) in tile_ends.iter().map(|&end| first + end as usize).zip(0..) {
        for left in
            (1..=(end - start).div_ceil(longest).min(MAX_SUBPROBLEMS_PER_TILE / segments)).rev()
        {
            let points = start..start + uneven((end - start) / left, left);
            start = points.end;
            subproblems.push(Subproblem {
                tile,
                earlier: 0,
                points,
                bounds: Bounds::EMPTY,
                pieces: [].into(),
            });
        }
    }
    Ok(())
}

/// Up to 3% less than an `even` share of the points, unless only one subproblem is `left`. Equal
/// subproblems of equal values would all be rounded the same way as they join the grid.
fn uneven(even: usize, left: usize) -> usize {
    even - even * ((left * left - 1) % 251) / 8192
}

/// If the order of the sums is to be fixed, sorts the subproblems from `first` on by colour. A
/// subproblem then follows those before `first`, of earlier colours and of its own tile: all that
/// it can overlap.
pub(super) fn arrange(tiling: &Tiling, subproblems: &mut [Subproblem], first: usize) {
    if !tiling.is_ordered {
        return;
    }
    subproblems[first..].sort_by_cached_key(|subproblem| tiling.colour(subproblem.tile));
    let mut earlier = first;
    for subproblems in
        subproblems[first..].chunk_by_mut(|a, b| tiling.colour(a.tile) == tiling.colour(b.tile))
    {
        for number in 0..subproblems.len() {
            let shares_tile =
                number > 0 && subproblems[number - 1].tile == subproblems[number].tile;
            subproblems[number].earlier = (earlier + if shares_tile { number } else { 0 }) as u32;
        }
        earlier += subproblems.len();
    }
}

impl Subproblem {
    /// Finds the pieces and the bounds, from the first `cells` of the subproblem's sorted points.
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

    /// The runs that may each be summed plainly.
    pub fn runs(&self) -> impl Iterator<Item = Piece> {
        let whole = Piece { points: self.points.clone(), bounds: self.bounds };
        self.pieces.iter().cloned().chain(self.pieces.is_empty().then_some(whole))
    }
}

/// How many of the leading `cells` make no crowd.
fn uncrowded_run(tiling: &Tiling, cells: &[TileCell]) -> usize {
    if cells.len() <= tiling.crowd.into() {
        return cells.len();
    }
    let mut counts = [0u16; NEIGHBOURHOODS];
    let mut numbers = [0; 64];
    let mut len = 0;
    for cells in cells.chunks(numbers.len()) {
        tiling.find_cubes(NEIGHBOURHOOD, cells, &mut numbers);
        for &number in &numbers[..cells.len()] {
            let count = &mut counts[usize::from(number)];
            if *count == tiling.crowd {
                return len;
            }
            (*count, len) = (*count + 1, len + 1);
        }
    }
    len
}

/// Some neighbouring subproblems of one batch item, which a thread takes together.
pub(super) struct Task<'a> {
    pub item: usize,
    /// The subproblems of the item's set, and which of them are the task's.
    pub subproblems: &'a [Subproblem],
    pub numbers: Range<usize>,
    /// The subproblems of all earlier items.
    pub preceding: usize,
}

/// A subproblem's tile costs about as much to move as this many points.
const TILE_POINTS: usize = 200;

/// The work of a task, in points, if `threads` threads share so many `points`.
pub(super) fn task_points(points: usize, threads: usize) -> usize {
    /// More tasks even out the threads' loads, at the cost of more meetings in the grid.
    const TASKS_PER_THREAD: usize = 32;
    /// A call can be stopped only between its tasks.
    const MOST_POINTS: usize = 1 << 22;
    MOST_POINTS.min(if threads > 1 { points / (threads * TASKS_PER_THREAD) } else { usize::MAX })
}

/// Cuts the subproblems of batch items with these `sets` into tasks of about `limit` points.
pub(super) fn share<'a>(
    subproblems: &'a [Vec<Subproblem>],
    sets: &'a [usize],
    limit: usize,
) -> impl Iterator<Item = Task<'a>> {
    let mut total = 0;
    sets.iter().enumerate().flat_map(move |(item, &set)| {
        let (subproblems, preceding, mut start) = (&subproblems[set][..], total, 0);
        total += subproblems.len();
        std::iter::from_fn(move || {
            let (mut numbers, mut work) = (start..start, 0);
            while numbers.end < subproblems.len() && work <= limit {
                work += subproblems[numbers.end].points.len() + TILE_POINTS;
                numbers.end += 1;
            }
            start = numbers.end;
            (!numbers.is_empty()).then_some(Task { item, subproblems, numbers, preceding })
        })
    })
}
