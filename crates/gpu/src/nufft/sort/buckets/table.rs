//! The run that each shelf has in each bucket.

use gridwave_hal::{Buffer, DType, Result, View};

use super::sizes::Sizes;
use crate::Gpu;
use crate::builder::{
    Int, Kernel, Memory, THREADS, Type, Var, barrier, for_each, group, select, thread, when,
};
use crate::sort::scan;

/// The buckets whose runs a workgroup adds up, and those that a thread asks for together.
const COLUMNS: usize = 4;
const IN_FLIGHT: usize = 8;
/// A run is listed as its length in so many bits, below its start on the shelf.
pub const LEN_BITS: usize = 16;

pub struct Table {
    pub sizes: Sizes,
    /// By shelf and bucket: the points that the bucket has on earlier shelves, and the run.
    pub runs: Buffer,
    /// Where each bucket starts among the sorted points, and then their number.
    pub starts: View,
}

impl Table {
    pub fn new(gpu: &Gpu, sizes @ Sizes { shelves, buckets, .. }: Sizes) -> Result<Self> {
        Ok(Self {
            sizes,
            runs: gpu.scratch(DType::I32, &[shelves, buckets, 2])?.buffer,
            starts: scan::zeroed_counts(gpu, buckets + 1)?,
        })
    }

    /// Finds the rest from the runs.
    pub fn add_up(&self, gpu: &Gpu) -> Result<()> {
        let mut arguments = gpu.arguments();
        let kernel = AddRuns {
            shelves: arguments.index(self.sizes.shelves),
            buckets: arguments.index(self.sizes.buckets),
            runs: arguments.write(&self.runs, Type::I32),
            totals: arguments.write(&self.starts.buffer, Type::I32),
        };
        gpu.launch(kernel, arguments, self.sizes.buckets.div_ceil(COLUMNS))?;
        scan::exclusive(gpu, &self.starts)
    }
}

/// A thread takes some shelves of one bucket.
#[derive(Hash)]
struct AddRuns {
    shelves: Int,
    buckets: Int,
    runs: Memory<[Int; 2]>,
    totals: Memory<Int>,
}

impl Kernel for AddRuns {
    const NAME: &str = "add_runs";

    fn build(&self) {
        let (part, bucket) = (thread() / COLUMNS, group() * COLUMNS + thread() % COLUMNS);
        let (parts, sum) = (THREADS / COLUMNS, Var::new(Int::from(0)));
        let len = (self.shelves + (parts - 1)) / parts;
        let end = select(bucket.lt(self.buckets), (part * len + len).min(self.shelves), 0.into());
        let walk = |visit: &dyn Fn(Int, Int)| {
            for_each(part * len, end, IN_FLIGHT, |first| {
                let run = |shelf: Int| {
                    (shelf, self.runs.load(shelf.min(end - 1) * self.buckets + bucket)[1])
                };
                for (shelf, run) in Vec::from_iter((0..IN_FLIGHT).map(|step| run(first + step))) {
                    when(shelf.lt(end), || {
                        visit(shelf, run);
                        sum.add(run % (1 << LEN_BITS));
                    });
                }
            })
        };
        walk(&|_, _| {});
        let sums = Memory::<Int>::shared(Type::I32, THREADS);
        sums.store(thread(), sum.get());
        barrier();
        sum.set(0.into());
        for_each(thread() % COLUMNS, thread(), COLUMNS, |above| sum.add(sums.load(above)));
        walk(&|shelf, run| self.runs.store(shelf * self.buckets + bucket, [sum.get(), run]));
        when(part.eq(parts - 1) & bucket.lt(self.buckets), || self.totals.store(bucket, sum.get()));
    }
}
