//! Prefix sums of counts.

use gridwave_hal::{DType, Formula, Reduction, Result, Sink, View};

use crate::builder::{
    Int, Kernel, Memory, THREADS, Type, barrier, group, select, subgroup, thread, when,
};
use crate::{Gpu, clear, reduce};

/// Each thread takes this many vectors of four counts.
const VECTORS: usize = 2;
const BLOCK: usize = THREADS * VECTORS * 4;

#[derive(Hash)]
struct ScanBlocks {
    counts: Memory<[Int; 4]>,
    /// The sum of all earlier blocks, unless there is only one.
    before: Option<Memory<Int>>,
}

impl Kernel for ScanBlocks {
    const NAME: &str = "scan_blocks";

    fn build(&self) {
        let first = (group() * THREADS + thread()) * VECTORS;
        let counts: Vec<_> = (0..VECTORS).map(|vector| self.counts.load(first + vector)).collect();
        let own = counts.iter().flatten().fold(Int::from(0), |sum, &count| sum + count);

        let mut start =
            sum_before(own, THREADS) + self.before.map_or(Int::from(0), |sums| sums.load(group()));
        for (vector, counts) in counts.into_iter().enumerate() {
            let starts = counts.map(|count| {
                let after = start + count;
                std::mem::replace(&mut start, after)
            });
            self.counts.store(first + vector, starts);
        }
    }
}

/// The sum of what the earlier of a workgroup's `threads` `own`. All of them call this together,
/// and not in a loop.
pub fn sum_before(own: Int, threads: usize) -> Int {
    let (zero, width) = (Int::from(0), subgroup::threads());
    // Within a subgroup, each exchange doubles the threads that the total covers.
    let scan = |own: Int| {
        (0..width.ilog2()).map(|bit| 1_usize << bit).fold([zero, own], |[before, total], bit| {
            let other = subgroup::exchange(total, bit);
            [before + select((thread() & bit).eq(0), zero, other), total + other]
        })
    };
    let ([before, total], subgroups) = (scan(own), threads / width);
    let (totals, number) = (Memory::<Int>::shared(Type::I32, subgroups), thread() / width);
    if width == 1 {
        let through =
            (0..threads.ilog2()).map(|round| 1 << round).fold(own, |through, distance| {
                totals.store(number, through);
                barrier();
                let earlier = totals.load((number - distance).max(0));
                barrier();
                through + select(number.lt(distance), zero, earlier)
            });
        return through - own;
    }
    when((thread() % width).eq(0), || totals.store(number, total));
    barrier();
    let earlier = (0..subgroups).step_by(width).map(|first| {
        let other = thread() % width + first;
        select(other.lt(number), totals.load(other.min(subgroups - 1)), zero)
    });
    before + scan(earlier.fold(zero, |sum, total| sum + total))[1]
}

/// At least `len` counts of zero, in the shape that [`exclusive`] takes.
pub fn zeroed_counts(gpu: &Gpu, len: usize) -> Result<View> {
    clear::zeros(gpu, DType::I32, &[len.div_ceil(BLOCK), BLOCK])
}

/// Replaces each count by the sum of those before it.
pub fn exclusive(gpu: &Gpu, counts: &View) -> Result<()> {
    let blocks = counts.layout.shape[0];
    let mut arguments = gpu.arguments();
    let mut before = None;
    if blocks > 1 {
        let totals = zeroed_counts(gpu, blocks)?;
        let column = View::contiguous(totals.buffer.clone(), DType::I32, &[blocks, 1]);
        reduce::reduce(gpu, Reduction::Sum, &Formula::array(counts.clone()), &Sink::array(column))?;
        exclusive(gpu, &totals)?;
        before = Some(arguments.read(&totals.buffer, Type::I32));
    }
    let kernel = ScanBlocks { counts: arguments.write(&counts.buffer, Type::I32), before };
    gpu.launch(kernel, arguments, blocks)
}
