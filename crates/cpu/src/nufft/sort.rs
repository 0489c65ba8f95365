//! Sorts one set of points: by tile into jobs, and then each job by bin while it is in cache.
//!
//! Both sorts are stable, so the order does not depend on how threads share them.

use std::mem::replace;
use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use gridwave_hal::{DType, Result};
use smallvec::SmallVec;

use super::arrays::{Input, Scattered};
use super::cost;
use super::fold::Fold;
use super::jobs::{self, Job};
use super::lanes::{Real, vectorised};
use super::points::Lists;
use super::tiling::{MAX_BINS, TileCell, Tiling};
use crate::memory::{CACHE_LINE, prefetch};
use crate::{Cpu, threads};

/// The points that are folded together, in the first-level cache.
const RUN: usize = 256;
/// The points whose jobs a thread takes at a time.
const TASK: usize = 1 << 13;

/// The caller's finite coordinates on the axes of a tiling.
pub(super) struct Coordinates<'a> {
    pub axes: SmallVec<[(&'a Input, Fold); 3]>,
    pub sets: usize,
    /// The points in each set. Like the tiles, they are fewer than 2^32.
    pub len: usize,
    pub tiling: &'a Tiling,
}

/// A run of folded points.
struct Folded {
    tiles: [u32; RUN],
    cells: [TileCell; RUN],
    offsets: [[f64; RUN]; 3],
    first_cells: [usize; RUN],
}

impl Folded {
    fn new() -> Result<Self> {
        let (offsets, first_cells) = ([[0.0; RUN]; 3], [0; RUN]);
        Ok(Self { tiles: [0; RUN], cells: [0; RUN], offsets, first_cells })
    }
}

impl Coordinates<'_> {
    /// About the time that one thread takes to sort a set.
    pub fn nanoseconds(&self) -> usize {
        cost::sorting(self.axes.len(), self.len) as usize
    }

    /// Fills the `lists` of this `set`, and gives its jobs.
    pub fn sort<T: Real>(&self, cpu: &Cpu, set: usize, mut lists: Lists<T>) -> Result<Vec<Job>> {
        let (threads, tiles) = (threads::count_for(self.nanoseconds()), self.tiling.tile_count());
        // Each part of the points has a counter for every tile, in cache lines of its own.
        let parts = threads.min(self.len.div_ceil(tiles));
        let pitch = tiles.next_multiple_of(CACHE_LINE / size_of::<u32>());
        let mut places = cpu.heap.scratch::<u32>(parts * pitch)?;
        let (first, part_len) = (set * self.len, self.len.div_ceil(parts));
        let runs = |part: usize| {
            let end = self.len.min((part + 1) * part_len);
            (part * part_len..end).step_by(RUN).map(move |start| start..end.min(start + RUN))
        };

        let tasks = places.chunks_mut(pitch).enumerate();
        threads::for_each(threads, tasks, Folded::new, |folded, (part, counts)| {
            counts.fill(0);
            for run in runs(part) {
                self.fold(first, run.clone(), folded);
                folded.tiles[..run.len()].iter().for_each(|&tile| counts[tile as usize] += 1);
            }
        })?;
        let counts = (0..tiles).flat_map(|tile| (0..parts).map(move |part| part * pitch + tile));
        counts.fold(0, |start, at| start + replace(&mut places[at], start));

        let (order, cells) = (Scattered::new(lists.order), Scattered::new(lists.cells));
        let offsets: SmallVec<[_; 3]> =
            lists.offsets.iter_mut().map(|axis| Scattered::new(axis)).collect();
        let tasks = places.chunks_mut(pitch).enumerate();
        threads::for_each(threads, tasks, Folded::new, |folded, (part, next)| {
            for run in runs(part) {
                self.fold(first, run.clone(), folded);
                let places = &mut folded.tiles[..run.len()];
                for place in places.iter_mut() {
                    let next = &mut next[*place as usize];
                    *place = replace(next, *next + 1);
                }
                // SAFETY: the counters give each place to one point.
                unsafe {
                    append(&order, places, run.map(|index| index as u32));
                    append(&cells, places, folded.cells.iter().copied());
                    for (list, exact) in offsets.iter().zip(&folded.offsets) {
                        append(list, places, exact.iter().map(|&offset| T::round_from(offset)));
                    }
                }
            }
        })?;
        drop(offsets);

        let mut jobs = jobs::divide(first, &places[(parts - 1) * pitch..][..tiles])?;
        self.sort_jobs(cpu, threads, &mut jobs, lists)?;
        jobs::arrange(self.tiling, &mut jobs);
        Ok(jobs)
    }

    /// Sorts the points of each job by bin, and cuts it into pieces.
    fn sort_jobs<T: Real>(
        &self,
        cpu: &Cpu,
        threads: usize,
        jobs: &mut [Job],
        mut lists: Lists<T>,
    ) -> Result<()> {
        let longest = jobs.iter().fold(1, |longest, job| job.points.len().max(longest));
        let room = longest.next_power_of_two();
        let new_room = || Ok((cpu.heap.scratch::<u32>(room)?, cpu.heap.scratch::<u64>(room)?));
        let tasks = jobs.split_inclusive_mut(|job| job.points.start / TASK < job.points.end / TASK);
        let tasks = tasks.map(move |jobs| {
            (lists.take(jobs[jobs.len() - 1].points.end - jobs[0].points.start), jobs)
        });
        threads::for_each(threads, tasks, new_room, |(places, spare), (mut lists, jobs)| {
            for job in jobs {
                let Lists { order, cells, offsets } = lists.take(job.points.len());
                let places = &mut places[..cells.len()];
                self.place_by_bin(cells, places);
                permute(order, places, spare);
                permute(cells, places, spare);
                offsets.into_iter().for_each(|axis| permute(axis, places, spare));
                job.cut(self.tiling, cells);
            }
        })
    }

    /// Finds where each of a job's points goes, from their first `cells`.
    fn place_by_bin(&self, cells: &[TileCell], places: &mut [u32]) {
        let (tiling, bins) = (*self.tiling, &mut *places);
        vectorised(
            #[inline(always)]
            move || bins.iter_mut().zip(cells).for_each(|(bin, &cell)| *bin = tiling.bin_of(cell)),
        );
        let mut next = [0; MAX_BINS];
        places.iter().for_each(|&bin| next[bin as usize] += 1);
        next.iter_mut().fold(0, |start, count| start + replace(count, start));
        for place in places {
            let next = &mut next[*place as usize];
            *place = replace(next, *next + 1);
        }
    }

    /// Folds a `run` of the set that starts at the point `first`. Folding twice is cheaper than
    /// keeping the results in memory.
    fn fold(&self, first: usize, run: Range<usize>, folded: &mut Folded) {
        let (len, run, tiling) = (run.len(), first + run.start..first + run.end, *self.tiling);
        let Folded { tiles, cells, offsets, first_cells } = folded;
        (*tiles, *cells) = ([0; RUN], [0; RUN]);
        for ((&(input, fold), offsets), axis) in
            self.axes.iter().zip(offsets).zip(tiling.first_axis..)
        {
            vectorised(
                #[inline(always)]
                || {
                    let offsets = &mut offsets[..len];
                    if input.dtype() == DType::F32 {
                        let coordinates = &input.elements::<f32>()[run.clone()];
                        offsets.iter_mut().zip(coordinates).for_each(|(x, &y)| *x = y.into());
                    } else {
                        offsets.copy_from_slice(&input.elements()[run.clone()]);
                    }
                    fold.apply(offsets, first_cells);
                    tiling.locate(axis, &first_cells[..len], tiles, cells);
                },
            );
        }
    }
}

/// Writes each of the `entries` at its place in `list`. Each tile's places follow each other, but
/// there are too many tiles for the processor to notice, so the line after each is prefetched.
///
/// # Safety
///
/// No other thread writes to these places.
#[inline(always)]
unsafe fn append<E: Copy>(list: &Scattered<E>, places: &[u32], entries: impl Iterator<Item = E>) {
    for (&place, entry) in places.iter().zip(entries) {
        prefetch(list.as_ptr().wrapping_add(place as usize).wrapping_byte_add(CACHE_LINE));
        // SAFETY: the caller's promise.
        unsafe { list.write(place as usize, entry) };
    }
}

/// Moves each entry of `list` to its place.
fn permute<E: Pod>(list: &mut [E], places: &[u32], spare: &mut [u64]) {
    let entries = &mut cast_slice_mut(spare)[..list.len()];
    entries.copy_from_slice(list);
    places.iter().zip(entries).for_each(|(&place, entry)| list[place as usize] = *entry);
}
