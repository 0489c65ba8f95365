//! Groups entries into buckets of neighbouring bins.
//!
//! An atomic operation that misses the cache costs a read and a write of a whole sector. Copying the
//! entries once, into buckets whose bins fit the cache, costs a fraction of that.
//!
//! The entries are read twice, to count and to copy them. If they change in between, runs overlap
//! or pass the end, where they are cut off, and some records are never written.

use gridwave_hal::Result;

use super::rules::{Rule, Store};
use super::tally::{Pass, bucket, tally};
use crate::Gpu;
use crate::builder::{
    Arguments, Int, Kernel, Memory, THREADS, Type, barrier, group, guarded, thread, when,
};
use crate::scatter::entries::{Entries, Entry, Reader, Records};
use crate::sort::runs::{self, Item, Runs};
use crate::sort::scan;
use crate::wide::Wide;

/// A bucket has `2^this` bins. Smaller ones make the runs that are written shorter.
const BUCKET_BITS: usize = 20;

/// A workgroup sorts its tile in shared memory, and reserves a run in each bucket to copy it to.
#[derive(Hash)]
struct Partition {
    entries: Reader,
    unroll: usize,
    last_bucket: Int,
    /// The next free record of each bucket, in every other word.
    next: Memory<Int>,
    records: Records,
}

impl Kernel for Partition {
    const NAME: &str = "partition_entries";

    fn build(&self) {
        let (count, first) = (self.entries.count, group() * (self.unroll * THREADS));
        let bucket = |entry: &Entry| bucket(entry.key, BUCKET_BITS, self.last_bucket);
        let tile = self.records.shared(self.unroll * THREADS);
        let places = || {
            (0..self.unroll)
                .map(|step| thread() + step * THREADS)
                .map(|at| (at, (first + at).lt(count)))
        };
        let entries = Vec::from_iter(places().map(|(at, _)| self.entries.read(first + at, count)));
        let items = places()
            .zip(&entries)
            .map(|((_, exists), entry)| Item { exists, bucket: bucket(entry) });
        let reserve = |bucket: Int, _, len: Int| {
            guarded(!len.eq(0), len, || self.next.fetch_add(bucket * 2, len))
        };
        let (runs, slots) = Runs::arrange([THREADS; 2], &Vec::from_iter(items), reserve);
        slots.into_iter().zip(&entries).for_each(|(slot, entry)| tile.store(slot, entry));
        barrier();
        for (at, exists) in places() {
            when(exists, || {
                let entry = tile.load(at);
                let destination = runs.destination(bucket(&entry), at);
                self.records.store(destination.min(count - 1), &entry);
            });
        }
    }
}

/// The same `entries`, for `bins` bins, in the order of their buckets. There are under [`THREADS`].
pub fn partition(gpu: &Gpu, entries: &Entries, bins: usize) -> Result<Entries> {
    let (count, dtype, buckets) =
        (entries.len(), entries.dtype(), bins.div_ceil(1 << BUCKET_BITS) + 1);
    // The higher word of each count stays zero, so the words can be scanned as they are.
    let counts = scan::zeroed_counts(gpu, 2 * buckets)?;
    let bind = |arguments: &mut Arguments<'_>| {
        (
            Rule::Count,
            Store::Limbs { sums: Wide::bind(arguments, &counts.buffer), limbs: 1, plane: 0.into() },
        )
    };
    tally(gpu, entries, &Pass { bind: &bind, bins: buckets, bucket_bits: Some(BUCKET_BITS) })?;
    entries.finish_check(gpu);
    scan::exclusive(gpu, &counts)?;

    let buffer = gpu.buffer(count * Records::size(dtype))?;
    let mut arguments = gpu.arguments();
    let unroll = runs::unroll(gpu.capabilities(), Records::size(dtype));
    let kernel = Partition {
        unroll,
        entries: entries.bind(&mut arguments),
        last_bucket: arguments.index(buckets - 1),
        next: arguments.write(&counts.buffer, Type::I32),
        records: Records::bind(&mut arguments, &buffer, dtype, true),
    };
    gpu.launch(kernel, arguments, count.div_ceil(unroll * THREADS))?;
    Ok(Entries::Records { buffer, count, bins, dtype })
}
