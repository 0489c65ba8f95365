//! Groups entries into buckets of neighbouring bins.
//!
//! An atomic operation that misses the cache costs a read and a write of a whole sector. Copying the
//! entries once, into buckets whose bins fit the cache, costs a fraction of that.

use gridwave_hal::{Buffer, Result};

use super::entries::{Entries, Reader, Records};
use super::rule::{Rule, Store};
use super::tally::{Pass, bucket, tally};
use crate::Gpu;
use crate::builder::{
    Arguments, Int, Kernel, Memory, THREADS, Type, barrier, group, guarded, thread, when,
};
use crate::sort::scan;
use crate::wide::Wide;

/// A bucket has `2^this` bins. Smaller ones make the runs that are written shorter.
pub const BUCKET_BITS: usize = 20;
/// The entries of each thread.
const UNROLL: usize = 8;

#[derive(Hash)]
struct Partition {
    entries: Reader,
    last_bucket: Int,
    /// The next free record of each bucket, in every other word.
    next: Memory<Int>,
    records: Records,
}

impl Kernel for Partition {
    const NAME: &str = "partition_entries";

    fn build(&self) {
        let (count, zero) = (self.entries.count, Int::from(0));
        let places = Memory::<Int>::shared(Type::I32, THREADS);
        places.store(thread(), zero);
        barrier();
        let positions =
            (0..UNROLL).map(|step| group() * (UNROLL * THREADS) + step * THREADS + thread());
        let entries: Vec<_> =
            positions.map(|at| (at.lt(count), self.entries.read(at, count))).collect();
        let buckets =
            entries.iter().map(|(_, entry)| bucket(entry.key, BUCKET_BITS, self.last_bucket));
        let take_rank = |((exists, _), bucket): (&(_, _), Int)| {
            (bucket, guarded(*exists, zero, || places.fetch_add(bucket, 1)))
        };
        let ranks: Vec<_> = entries.iter().zip(buckets).map(take_rank).collect();
        barrier();
        let own = places.load(thread());
        when(zero.lt(own), || places.store(thread(), self.next.fetch_add(thread() * 2, own)));
        barrier();
        for ((exists, entry), (bucket, rank)) in entries.iter().zip(ranks) {
            when(*exists, || self.records.store(places.load(bucket) + rank, entry));
        }
    }
}

/// The same `entries`, for `bins` bins, in the order of their buckets. There are under [`THREADS`].
pub fn partition(
    gpu: &Gpu,
    entries: &Entries,
    bins: usize,
    strays: Option<&Buffer>,
) -> Result<Entries> {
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
    tally(
        gpu,
        entries,
        &Pass { bind: &bind, bins: buckets, bucket_bits: Some(BUCKET_BITS), strays },
    )?;
    scan::exclusive(gpu, &counts)?;

    let buffer = gpu.buffer(count * Records::size(dtype))?;
    let mut arguments = gpu.arguments();
    let kernel = Partition {
        entries: entries.bind(&mut arguments),
        last_bucket: arguments.index(buckets - 1),
        next: arguments.write(&counts.buffer, Type::I32),
        records: Records::bind(&mut arguments, &buffer, dtype, true),
    };
    gpu.launch(&kernel, arguments, count.div_ceil(UNROLL * THREADS))?;
    Ok(Entries::Records { buffer, count, dtype })
}
