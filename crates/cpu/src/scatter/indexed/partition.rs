//! Scatters into many bins: the values are sorted into buckets of neighbouring bins, and one thread
//! combines each bucket in its cache. Each bin meets its values in their order.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use gridwave_hal::Result;

use super::job::Job;
use super::panels::Panel;
use crate::eval::BLOCK;
use crate::memory::{CACHE_LINE, Scratch, prefetch};
use crate::scatter::Shared;
use crate::scatter::buckets::Buckets;
use crate::threads;

/// The states of a bucket, in bytes: a part of the second-level cache.
const BUCKET_BYTES: usize = 256 << 10;
/// Buckets grow rather than pass this number, since the sort keeps the end of each in the cache.
const MAX_BUCKETS: usize = 1 << 10;
/// The values that are sorted at a time, unless there are more bins. This bounds the scratch.
const ROUND: usize = 1 << 25;
/// With more states than this for each value, only those that the values touch are visited.
pub(super) const SPARSE: usize = 16;

/// Keys within their buckets, and their runs of values.
struct Sorted<V> {
    buckets: Buckets,
    keys: Scratch<u32>,
    values: Scratch<V>,
}

impl<V: Pod + Send + Sync> Job<'_, V> {
    pub fn by_buckets(&self, panel: &Panel) -> Result<()> {
        let (length, run, states) = (self.panels.length, self.run(panel), self.states(panel));
        let (keys, key_bytes) = (states / run, run * self.fold.state_bytes());
        let fresh = if self.spec.is_fresh { states } else { 0 };
        let threads = threads::count_for((length * panel.width).saturating_mul(3).max(fresh));
        let per_bucket = (BUCKET_BYTES / key_bytes).min(keys / (4 * threads)).max(1);
        let shift = per_bucket.max(keys / MAX_BUCKETS).ilog2().min(u32::BITS - 1);
        let (buckets, bucket_bytes) = (keys.div_ceil(1 << shift), key_bytes << shift);

        let round = ROUND.max(states).min(1 << 31) / panel.width;
        // From one round to the next, every bin must keep its state.
        let lasts = length > round;
        let mut kept = self.cpu.heap.scratch::<u8>(if lasts { keys * key_bytes } else { 0 })?;
        self.fold.clear(&mut kept);
        for start in (0..length).step_by(round) {
            let sorted = self.sort(threads, panel, start..length.min(start + round), shift)?;
            let mut parts = kept.chunks_mut(bucket_bytes);
            threads::for_each(
                threads,
                (0..buckets).map(|bucket| (bucket, parts.next())),
                || self.cpu.heap.scratch::<u8>(if lasts { 0 } else { bucket_bytes }),
                |own, (bucket, kept)| {
                    let (first, range) = (bucket << shift, sorted.buckets.range(bucket));
                    let count = (keys - first).min(1 << shift);
                    let states = kept.unwrap_or_else(|| &mut own[..count * key_bytes]);
                    let keys = &sorted.keys[range.clone()];
                    let values = &sorted.values[range.start * run..range.end * run];
                    if !lasts && !self.spec.is_fresh && keys.len() * SPARSE < count {
                        // SAFETY: the bucket belongs to this task.
                        return unsafe { self.add_few(panel, first, keys, values, states) };
                    }
                    if !lasts {
                        self.fold.clear(states);
                    }
                    self.add_sorted(keys, values, run, states);
                    if start + round >= length {
                        // SAFETY: as above.
                        unsafe { self.finish(panel, first * run, states) };
                    }
                },
            )?;
        }
        Ok(())
    }

    /// Sorts some `entries` of each line into buckets of `1 << shift` keys, and drops the strays.
    fn sort(
        &self,
        threads: usize,
        panel: &Panel,
        entries: Range<usize>,
        shift: u32,
    ) -> Result<Sorted<V>> {
        let run = self.run(panel);
        let limit = self.states(panel) / run;
        let count = |entries, counts: &mut [u32]| {
            self.for_each_block(&mut self.reader()?, panel, entries, |keys, _, _| {
                if !tally(keys, limit as u64, shift, counts) {
                    self.note_stray();
                }
            });
            Ok(())
        };
        let buckets = limit.div_ceil(1 << shift);
        let mut buckets = Buckets::count(self.cpu, threads, entries, buckets, &count)?;
        let mut keys = self.cpu.heap.scratch::<u32>(buckets.total())?;
        let mut values = self.cpu.heap.scratch::<V>(buckets.total() * run)?;
        let lists = (Shared(keys.as_mut_ptr()), Shared(values.as_mut_ptr()));
        buckets.place(&|entries, cursors| {
            self.for_each_block(&mut self.reader()?, panel, entries, |keys, block, registers| {
                let (values, limit) = (self.values.block(registers, block), limit as u64);
                // SAFETY: these keys were counted, and the lists have room for all that were.
                unsafe {
                    match run {
                        1 => distribute(keys, values, 1, (limit, shift), cursors, lists),
                        _ => distribute(keys, values, run, (limit, shift), cursors, lists),
                    }
                }
            });
            Ok(())
        })?;
        Ok(Sorted { buckets, keys, values })
    }

    fn add_sorted(&self, keys: &[u32], values: &[V], run: usize, states: &mut [u8]) {
        let mut wide = [0; BLOCK / 4];
        for (keys, values) in keys.chunks(wide.len()).zip(values.chunks(wide.len() * run)) {
            wide.iter_mut().zip(keys).for_each(|(wide, &key)| *wide = key.into());
            self.fold.add(states, &wide[..keys.len()], cast_slice(values), run);
        }
    }

    /// Combines values into the old bins of the bucket that starts at the key `first`, in a time
    /// that does not grow with the number of `states`.
    ///
    /// # Safety
    ///
    /// No other thread uses the bucket's bins during the call.
    unsafe fn add_few(
        &self,
        panel: &Panel,
        first: usize,
        keys: &[u32],
        values: &[V],
        states: &mut [u8],
    ) {
        let run = self.run(panel);
        let bytes = run * self.fold.state_bytes();
        let of = |key: u32| key as usize * bytes..(key as usize + 1) * bytes;
        keys.iter().for_each(|&key| self.fold.clear(&mut states[of(key)]));
        self.add_sorted(keys, values, run, states);
        for &key in keys {
            // SAFETY: the caller's promise.
            unsafe { self.finish(panel, (first + key as usize) * run, &states[of(key)]) };
            // If the key comes again, its empty state changes nothing.
            self.fold.clear(&mut states[of(key)]);
        }
    }
}

/// Counts the keys under `limit` by their buckets. Gives false if there was another.
fn tally(keys: &[u64], limit: u64, shift: u32, counts: &mut [u32]) -> bool {
    let mut is_whole = true;
    for &key in keys {
        if key < limit {
            counts[(key >> shift) as usize] += 1;
        } else {
            is_whole = false;
        }
    }
    is_whole
}

/// Puts each key under `limit`, and its run of values, at its bucket's cursor in the lists.
///
/// # Safety
///
/// The places that the cursors reach are in the lists, and no other thread uses them.
#[inline(always)]
unsafe fn distribute<V: Copy>(
    keys: &[u64],
    values: &[V],
    run: usize,
    (limit, shift): (u64, u32),
    cursors: &mut [u32],
    lists: (Shared<u32>, Shared<V>),
) {
    for (&key, values) in keys.iter().zip(values.chunks_exact(run)) {
        if key < limit {
            let cursor = &mut cursors[(key >> shift) as usize];
            let place = *cursor as isize;
            *cursor += 1;
            let (key_place, value_place) = (lists.0.at(place), lists.1.at(place * run as isize));
            // There are more buckets than the processor can follow by itself.
            prefetch(key_place.wrapping_byte_add(CACHE_LINE));
            prefetch(value_place.wrapping_byte_add(CACHE_LINE));
            // SAFETY: the caller's promise.
            unsafe {
                *key_place = key as u32 & ((1 << shift) - 1);
                value_place.copy_from_nonoverlapping(values.as_ptr(), run);
            }
        }
    }
}
