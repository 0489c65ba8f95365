//! The sizes of the shelves and the buckets.

use crate::nufft::points::can_spare;
use crate::nufft::sort::job::Job;

/// The most buckets, and the most bins of each. An odd number for each thread keeps to different banks.
pub const COUNTERS: usize = 3 * MOST_THREADS;
const MOST_THREADS: usize = 1024;
/// The most points of a thread, whose places it keeps in registers.
const DEPTH: usize = 10;
/// A shorter shelf has runs too short to fill their sectors.
const SHORTEST_SHELF: usize = 4096;
/// The part of a shelf's length that a bucket of evenly spread points has.
const FILL: f64 = 0.92;
/// With more shares than this in every bucket, most runs would be empty.
const MOST_SHARES: usize = 3;
/// Those of the kernel that collects.
const BINDINGS: usize = 10;

#[derive(Clone, Copy)]
pub struct Sizes {
    pub workgroup: Workgroup,
    pub shelves: usize,
    pub buckets: usize,
    /// The bins of a bucket.
    pub bucket_len: usize,
}

#[derive(Clone, Copy, Hash)]
pub struct Workgroup {
    pub threads: usize,
    /// The points of each thread.
    pub depth: usize,
}

impl Workgroup {
    /// Its points: those of a shelf, or of a share of a bucket.
    pub fn len(self) -> usize {
        self.threads * self.depth
    }
}

impl Sizes {
    /// Those for the `job`, if buckets suit it and the device.
    pub fn suiting(job: &Job<'_>) -> Option<Self> {
        let (device, real) = (job.gpu.capabilities(), job.spec.precision.real().size());
        let (threads, bins) =
            (MOST_THREADS.min(1 << device.max_threads.ilog2()), job.bins.count(job.grid));
        let room = device.shared_bytes.saturating_sub(4 * (COUNTERS + threads));
        let workgroup = Workgroup { threads, depth: (room / (threads * real)).min(DEPTH) };
        let suits = !job.spec.deterministic
            && workgroup.len() >= SHORTEST_SHELF
            && job.count <= MOST_SHARES * COUNTERS * workgroup.len()
            && device.max_bindings >= BINDINGS
            && bins <= COUNTERS * COUNTERS
            && bins << job.bins.place_bits() <= u32::MAX as usize
            && can_spare(job.count, 12 + job.axes.len() * (4 + 2 * real));
        suits.then(|| {
            let wanted = job.count as f64 / (FILL * workgroup.len() as f64);
            let bucket_len =
                ((bins as f64 / wanted) as usize).clamp(bins.div_ceil(COUNTERS), COUNTERS);
            let (shelves, buckets) =
                (job.count.div_ceil(workgroup.len()), bins.div_ceil(bucket_len));
            Self { workgroup, shelves, buckets, bucket_len }
        })
    }
}
