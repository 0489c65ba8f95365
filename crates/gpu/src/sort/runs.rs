//! Groups a workgroup's items by bucket in shared memory, so that they leave it in runs.
//!
//! Threads that write to scattered addresses take turns in the cache, even if others fill the gaps.

use super::scan::sum_before;
use crate::Capabilities;
use crate::builder::{Bool, Int, Memory, THREADS, Type, barrier, guarded, select, thread};

/// The shared memory of a workgroup. More leaves room for fewer of them.
const TILE_BYTES: usize = 48 << 10;
/// The most items of each thread. More make the runs longer.
const MOST_UNROLL: usize = 16;

/// The items that each of [`THREADS`] threads takes, if one has so many `bytes` in the tile.
pub fn unroll(device: &Capabilities, bytes: usize) -> usize {
    let room = device.shared_bytes.min(TILE_BYTES) / THREADS - 3 * size_of::<i32>();
    (room / bytes).min(MOST_UNROLL)
}

/// One of the items that a thread brings.
pub struct Item {
    pub exists: Bool,
    pub bucket: Int,
}

/// How far each bucket's items move from the tile to device memory.
pub struct Runs(Memory<Int>);

impl Runs {
    /// Also gives a slot in the tile for each of the thread's `items`, which come `threads` apart. Those that
    /// exist must come first, and have the first slots. The `buckets` are a multiple of the threads. `reserve`
    /// gets each bucket with the first slot and the length of its run, and gives where that goes. A whole workgroup calls this together, and must
    /// pass a barrier before it asks for a destination.
    pub fn arrange(
        [threads, buckets]: [usize; 2],
        items: &[Item],
        reserve: impl Fn(Int, Int, Int) -> Int,
    ) -> (Self, Vec<Int>) {
        let (zero, each) = (Int::from(0), buckets / threads);
        let counters = Memory::<Int>::shared(Type::I32, buckets);
        let own = Vec::from_iter((0..each).map(|step| thread() * each + step));
        own.iter().for_each(|&bucket| counters.store(bucket, zero));
        barrier();
        let take_rank = |&Item { exists, bucket }: &Item| {
            guarded(exists, zero, || counters.fetch_add(bucket, 1))
        };
        let ranks = Vec::from_iter(items.iter().map(take_rank));
        barrier();
        let lens = Vec::from_iter(own.iter().map(|&bucket| counters.load(bucket)));
        let mut next = sum_before(lens.iter().fold(zero, |sum, &len| sum + len), threads);
        let starts = Vec::from_iter(lens.iter().map(|&len| {
            next = next + len;
            next - len
        }));
        let runs =
            Vec::from_iter((0..each).map(|step| reserve(own[step], starts[step], lens[step])));
        own.iter().zip(&starts).for_each(|(&bucket, &start)| counters.store(bucket, start));
        barrier();
        let slot = |(step, (item, rank)): (usize, (&Item, Int))| {
            select(item.exists, counters.load(item.bucket) + rank, thread() + step * threads)
        };
        let slots = items.iter().zip(ranks).enumerate().map(slot).collect();
        barrier();
        for ((bucket, run), start) in own.into_iter().zip(runs).zip(starts) {
            counters.store(bucket, run - start);
        }
        (Self(counters), slots)
    }

    /// Where the item of `bucket` that lies `at` a place in the tile goes.
    pub fn destination(&self, bucket: Int, at: Int) -> Int {
        self.0.load(bucket) + at
    }
}
