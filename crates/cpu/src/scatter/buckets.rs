//! The bookkeeping of a stable counting sort that threads share.

use std::ops::Range;

use gridwave_hal::Result;

use super::Shared;
use crate::eval::BLOCK;
use crate::memory::{CACHE_LINE, Scratch, prefetch};
use crate::{Cpu, threads};

/// The most counters of all parts together. Past it, fewer threads sort.
const MAX_COUNTERS: usize = 1 << 24;

/// Work on some items, with a counter for each bucket.
type Pass<'a> = dyn Fn(Range<usize>, &mut [u32]) -> Result<()> + Sync + 'a;

/// Under 2^32 items, cut into a part for each thread. The sorted order does not depend on the cut.
pub(super) struct Buckets {
    /// For each part and bucket, the place of its next item.
    cursors: Scratch<u32>,
    buckets: usize,
    /// From one part's cursors to the next's.
    pitch: usize,
    items: Range<usize>,
    /// The items that go to a bucket.
    total: usize,
}

impl Buckets {
    /// `count` adds one to a bucket's counter for each of some items that goes there.
    pub fn count(
        cpu: &Cpu,
        threads: usize,
        items: Range<usize>,
        buckets: usize,
        count: &Pass<'_>,
    ) -> Result<Self> {
        assert!(u32::try_from(items.len()).is_ok());
        let pitch = buckets.next_multiple_of(CACHE_LINE);
        let parts = threads.min(MAX_COUNTERS / pitch).max(1);
        let cursors = cpu.heap.scratch(parts * pitch)?;
        let mut this = Self { cursors, buckets, pitch, items, total: 0 };
        this.cursors.fill(0);
        this.place(count)?;
        let cursors = &mut this.cursors[..];
        for bucket in 0..buckets {
            for cursor in cursors[bucket..].iter_mut().step_by(pitch) {
                this.total += std::mem::replace(cursor, this.total as u32) as usize;
            }
        }
        Ok(this)
    }

    pub fn total(&self) -> usize {
        self.total
    }

    /// `place` puts each of some items at its bucket's cursor, and adds one to that. If it picks
    /// the buckets that were counted, no two items get one place.
    pub fn place(&mut self, place: &Pass<'_>) -> Result<()> {
        let (parts, items) = (self.cursors.len() / self.pitch, &self.items);
        let cut = |part: usize| items.end.min(items.start + part * items.len().div_ceil(parts));
        let tasks = self.cursors.chunks_exact_mut(self.pitch).enumerate();
        threads::try_for_each(parts, tasks, |(part, cursors)| {
            place(cut(part)..cut(part + 1), &mut cursors[..self.buckets])
        })
    }

    /// The places of a bucket's items, once they are placed.
    pub fn range(&self, bucket: usize) -> Range<usize> {
        let ends = &self.cursors[self.cursors.len() - self.pitch..];
        bucket.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[bucket] as usize
    }
}

/// Gives each of up to [`BLOCK`] items the place at its bucket's cursor, and calls `put` with its
/// number and the address of its `words` in `list`. An item whose bucket has no cursor is left out.
#[inline(always)]
pub(super) fn distribute<T>(
    buckets: impl ExactSizeIterator<Item = usize>,
    cursors: &mut [u32],
    (list, words): (Shared<T>, usize),
    mut put: impl FnMut(usize, *mut T),
) {
    // In a loop of their own, the cursors do not wait for stores that miss the cache.
    let mut places = [u32::MAX; BLOCK];
    let places = &mut places[..buckets.len()];
    let address = |place: u32| list.at(place as isize * words as isize);
    for (place, bucket) in places.iter_mut().zip(buckets) {
        if let Some(cursor) = cursors.get_mut(bucket) {
            *place = std::mem::replace(cursor, *cursor + 1);
            // There are more buckets than the processor can follow by itself.
            prefetch(address(*place).wrapping_byte_add(CACHE_LINE));
        }
    }
    for (number, &place) in places.iter().enumerate() {
        if place != u32::MAX {
            put(number, address(place));
        }
    }
}
