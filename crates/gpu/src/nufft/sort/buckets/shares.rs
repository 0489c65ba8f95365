//! Each workgroup's share of a bucket, and where its points lie on the shelves.

use super::sizes::{COUNTERS, Workgroup};
use super::table::{LEN_BITS, Table};
use crate::builder::{
    Arguments, Bool, Int, Memory, Type, barrier, for_each, group, guarded, select, thread,
};

#[derive(Hash)]
pub struct Shares {
    pub workgroup: Workgroup,
    shelves: Int,
    buckets: Int,
    bucket_len: Int,
    starts: Memory<Int>,
    runs: Memory<[Int; 2]>,
}

pub struct Share {
    bucket: Int,
    /// The bucket's points before it.
    skipped: Int,
    /// It may be 0 or less.
    pub len: Int,
    /// Whether it is the whole bucket, and where that starts among the sorted points.
    pub is_whole: Bool,
    pub start: Int,
    pub first_bin: Int,
}

impl Shares {
    /// Also gives the workgroups.
    pub fn bind(arguments: &mut Arguments<'_>, table: &Table) -> (Self, usize) {
        let sizes = table.sizes;
        let [shelves, buckets, bucket_len] =
            [sizes.shelves, sizes.buckets, sizes.bucket_len].map(|own| arguments.index(own));
        let (starts, runs) = (
            arguments.read(&table.starts.buffer, Type::I32),
            arguments.read(&table.runs, Type::I32),
        );
        (
            Self { workgroup: sizes.workgroup, shelves, buckets, bucket_len, starts, runs },
            sizes.buckets + sizes.shelves,
        )
    }

    /// The first share of each bucket comes first. Then, for each shelf's length of the sorted points, comes any
    /// other share that starts there.
    pub fn own(&self) -> Share {
        let (most, is_further) = (self.workgroup.len(), self.buckets.le(group()));
        let from = (group() - self.buckets).max(0) * most;
        let bucket = guarded(is_further, group(), || {
            (0..=COUNTERS.ilog2()).rev().fold(Int::from(0), |bucket, bit| {
                let later = (bucket + (1_usize << bit)).min(self.buckets);
                select(self.starts.load(later).le(from), later, bucket)
            })
        });
        let [start, end] = [0, 1].map(|step| self.starts.load(bucket + step));
        let skipped = select(is_further, (from - start + (most - 1)) / most * most, 0.into());
        let len = select(is_further & skipped.eq(0), 0.into(), (end - start - skipped).min(most));
        Share {
            bucket,
            skipped,
            len,
            is_whole: (end - start).le(most),
            start,
            first_bin: bucket * self.bucket_len,
        }
    }

    /// Lists the place on the shelves of each point of a `share`. A whole workgroup of so many `threads` calls this together.
    pub fn list_sources(&self, share: &Share, threads: usize, sources: Memory<Int>) {
        for_each(thread(), self.shelves, threads, |shelf| {
            let [earlier, run] = self.runs.load(shelf * self.buckets + share.bucket);
            let first = earlier - share.skipped;
            let shift = shelf * self.workgroup.len() + (run >> LEN_BITS) - first;
            for_each(first.max(0), (first + run % (1 << LEN_BITS)).min(share.len), 1, |at| {
                sources.store(at, (at + shift).cast(Type::U32))
            });
        });
        barrier();
    }
}
