//! Sorts one set of points: by tile into subproblems, and then each subproblem by bin while it is
//! in cache.
//!
//! Both sorts are stable, so the order does not depend on how threads share them. Many points are
//! first cut into segments of the caller's order, each sorted alone: a transform then reaches for
//! values within one segment at a time, which stays in cache.

use std::mem::replace;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use gridwave_hal::{DType, Error, Result};
use smallvec::SmallVec;

use super::arrays::{Input, Scattered};
use super::cost;
use super::fold::Fold;
use super::subproblems::{self, Subproblem};
use super::tiling::{MAX_BINS, TileCell, Tiling};
use crate::device::Cpu;
use crate::memory::{CACHE_LINE, prefetch};
use crate::simd::{Real, vectorise};
use crate::threads;

/// The points that are folded together, in the first-level cache.
const RUN: usize = 256;
/// The points whose subproblems a thread takes at a time.
const TASK: usize = 1 << 13;
/// The parts of a subproblem that count its bins apart. Neighbouring points often share a bin, and
/// would wait for each other at one counter.
const STREAMS: usize = 4;

/// Counting, placing and sorting by bin, each of which starts the threads anew.
const PASSES: usize = 3;

/// The caller's coordinates on the axes of a tiling.
pub(super) struct Coordinates<'a> {
    pub axes: SmallVec<[(&'a Input, Fold); 3]>,
    pub sets: usize,
    /// The points in each set. Like the tiles, they are fewer than 2^32.
    pub len: usize,
    /// In each set.
    pub segments: usize,
    pub tiling: &'a Tiling,
}

/// A part of each list of the sorted points.
pub(super) struct Lists<'a, T> {
    pub order: &'a mut [u32],
    pub cells: &'a mut [TileCell],
    pub offsets: SmallVec<[&'a mut [T]; 3]>,
}

impl<T> Lists<'_, T> {
    /// Splits off the first `len` points.
    pub fn take(&mut self, len: usize) -> Self {
        fn take<'a, E>(list: &mut &'a mut [E], len: usize) -> &'a mut [E] {
            list.split_off_mut(..len).expect("the lists hold every point")
        }
        Self {
            order: take(&mut self.order, len),
            cells: take(&mut self.cells, len),
            offsets: self.offsets.iter_mut().map(|axis| take(axis, len)).collect(),
        }
    }
}

/// A run of folded points.
#[derive(Zeroable)]
struct Folded {
    tiles: [u32; RUN],
    cells: [TileCell; RUN],
    offsets: [[f64; RUN]; 3],
    first_cells: [usize; RUN],
}

impl Folded {
    fn new() -> Result<Box<Self>> {
        Ok(bytemuck::zeroed_box())
    }
}

impl Coordinates<'_> {
    /// About the time that one thread takes to sort a set.
    pub fn nanoseconds(&self) -> usize {
        cost::sorting(self.axes.len(), self.len) as usize
    }

    /// Fills the `lists` of this `set`, and gives its subproblems.
    pub fn sort<T: Real>(
        &self,
        cpu: &Cpu,
        set: usize,
        mut lists: Lists<T>,
    ) -> Result<Vec<Subproblem>> {
        let (mut subproblems, len) = (Vec::new(), self.len.div_ceil(self.segments));
        for segment in (0..self.len).step_by(len).map(|start| start..self.len.min(start + len)) {
            let (lists, earlier) = (lists.take(segment.len()), subproblems.len());
            self.sort_segment(cpu, set * self.len, segment, lists, &mut subproblems)?;
            subproblems::arrange(self.tiling, &mut subproblems, earlier);
        }
        Ok(subproblems)
    }

    /// Fills the `lists` of a `segment` of the set that starts at the point `first`, and adds its
    /// `subproblems`.
    fn sort_segment<T: Real>(
        &self,
        cpu: &Cpu,
        first: usize,
        segment: Range<usize>,
        mut lists: Lists<T>,
        subproblems: &mut Vec<Subproblem>,
    ) -> Result<()> {
        let threads = threads::count_for(self.nanoseconds() / self.segments / PASSES);
        let tiles = self.tiling.tile_count();
        // Each part of the points has a counter for every tile, in cache lines of its own.
        let parts = threads.min(segment.len().div_ceil(tiles));
        let pitch = tiles.next_multiple_of(CACHE_LINE / size_of::<u32>());
        let mut counters = cpu.heap.scratch::<u32>(2 * parts * pitch)?;
        let (places, ends) = counters.split_at_mut(parts * pitch);
        let part_len = segment.len().div_ceil(parts);
        let runs = |part: usize| {
            let start = segment.start + part * part_len;
            let end = segment.end.min(start + part_len);
            (start..end).step_by(RUN).map(move |start| start..end.min(start + RUN))
        };

        let tasks = places.chunks_mut(pitch).enumerate();
        threads::for_each_apart(threads, tasks, Folded::new, |folded, (part, counts)| {
            counts.fill(0);
            for run in runs(part) {
                self.fold(first, run.clone(), folded);
                folded.tiles[..run.len()].iter().for_each(|&tile| counts[tile as usize] += 1);
            }
        })?;
        let counts = (0..tiles).flat_map(|tile| (0..parts).map(move |part| part * pitch + tile));
        ends.fill(0);
        counts.fold(0, |start, at| {
            ends[at] = start + replace(&mut places[at], start);
            ends[at]
        });

        let last = segment.len() as u32 - 1;
        let (order, cells) = (Scattered::new(lists.order), Scattered::new(lists.cells));
        let offsets: SmallVec<[_; 3]> =
            lists.offsets.iter_mut().map(|axis| Scattered::new(axis)).collect();
        let tasks = places.chunks_mut(pitch).enumerate();
        threads::for_each_apart(threads, tasks, Folded::new, |folded, (part, next)| {
            for run in runs(part) {
                self.fold(first, run.clone(), folded);
                let places = &mut folded.tiles[..run.len()];
                for place in places.iter_mut() {
                    let next = &mut next[*place as usize];
                    *place = replace(next, next.wrapping_add(1)).min(last);
                }
                // SAFETY: the counters give each place to one point, unless the coordinates have
                // changed since they were counted, and then the lists are never read.
                unsafe {
                    append(&order, places, run.map(|index| index as u32));
                    append(&cells, places, folded.cells.iter().copied());
                    for (list, exact) in offsets.iter().zip(&folded.offsets) {
                        append(list, places, exact.iter().map(|&offset| T::of(offset)));
                    }
                }
            }
        })?;
        drop(offsets);
        if places != ends {
            return Err(Error::input_changed());
        }

        let (earlier, tile_ends) = (subproblems.len(), &places[(parts - 1) * pitch..][..tiles]);
        subproblems::divide(first + segment.start, tile_ends, self.segments, subproblems)?;
        self.sort_subproblems(cpu, threads, &mut subproblems[earlier..], lists)
    }

    /// Sorts the points of each subproblem by bin, and cuts it into pieces.
    fn sort_subproblems<T: Real>(
        &self,
        cpu: &Cpu,
        threads: usize,
        subproblems: &mut [Subproblem],
        mut lists: Lists<T>,
    ) -> Result<()> {
        let longest =
            subproblems.iter().fold(1, |longest, subproblem| subproblem.points.len().max(longest));
        let room = longest.next_power_of_two();
        let new_room = || Ok((cpu.heap.scratch::<u32>(room)?, cpu.heap.scratch::<u64>(room)?));
        let tasks = subproblems.split_inclusive_mut(|subproblem| {
            subproblem.points.start / TASK < subproblem.points.end / TASK
        });
        let tasks = tasks.map(move |subproblems| {
            (
                lists.take(
                    subproblems[subproblems.len() - 1].points.end - subproblems[0].points.start,
                ),
                subproblems,
            )
        });
        threads::for_each_apart(
            threads,
            tasks,
            new_room,
            |(places, spare), (mut lists, subproblems)| {
                for subproblem in subproblems {
                    let Lists { order, cells, offsets } = lists.take(subproblem.points.len());
                    let places = &mut places[..cells.len()];
                    self.place_by_bin(cells, places);
                    permute(order, places, spare);
                    permute(cells, places, spare);
                    offsets.into_iter().for_each(|axis| permute(axis, places, spare));
                    subproblem.cut(self.tiling, cells);
                }
            },
        )
    }

    /// Finds where each of a subproblem's points goes, from their first `cells`.
    fn place_by_bin(&self, cells: &[TileCell], places: &mut [u32]) {
        let (tiling, bins) = (*self.tiling, &mut *places);
        vectorise(
            #[inline(always)]
            move || bins.iter_mut().zip(cells).for_each(|(bin, &cell)| *bin = tiling.bin_of(cell)),
        );
        let mut next = [[0; STREAMS]; MAX_BINS];
        interleave(places, |stream, bin| next[*bin as usize % MAX_BINS][stream] += 1);
        next[..tiling.bin_count()]
            .iter_mut()
            .flatten()
            .fold(0, |start, count| start + replace(count, start));
        interleave(places, |stream, place| {
            let next = &mut next[*place as usize % MAX_BINS][stream];
            *place = replace(next, *next + 1);
        });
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
            vectorise(
                #[inline(always)]
                || {
                    let offsets = &mut offsets[..len];
                    if input.dtype() == DType::F32 {
                        widen::<f32>(&input.elements()[run.clone()], offsets);
                    } else {
                        widen::<f64>(&input.elements()[run.clone()], offsets);
                    }
                    fold.apply(offsets, first_cells);
                    tiling.locate(axis, &first_cells[..len], tiles, cells);
                },
            );
        }
    }
}

/// Visits the entries of [`STREAMS`] consecutive parts in turns, each with the number of its part.
#[inline(always)]
fn interleave(entries: &mut [u32], mut visit: impl FnMut(usize, &mut u32)) {
    let len = entries.len() / STREAMS;
    for at in 0..len {
        (0..STREAMS).for_each(|stream| visit(stream, &mut entries[stream * len + at]));
    }
    entries[STREAMS * len..].iter_mut().for_each(|entry| visit(STREAMS - 1, entry));
}

/// Copies a run of `coordinates`, and prefetches the next.
#[inline(always)]
fn widen<P: Copy + Into<f64>>(coordinates: &[P], wide: &mut [f64]) {
    wide.iter_mut().zip(coordinates).for_each(|(wide, &x)| *wide = x.into());
    for at in (RUN..2 * RUN).step_by(CACHE_LINE / size_of::<P>()) {
        prefetch(coordinates.as_ptr().wrapping_add(at));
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
