//! Sorts items into numbered bins.
//!
//! A kernel of the caller's finds each item's bin and enters it in the [`Counter`]. The [`Sorter`]
//! then lists the items bin by bin: by their tickets, in whatever order threads took those, or by a
//! [`radix`] sort if the order within a bin must be the items' own.

mod radix;
pub mod scan;
mod tickets;

use gridwave_hal::{Buffer, DType, Error, Formula, Layout, Result, View};

pub use self::tickets::take_ticket;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, THREADS, Type, global_thread, thread, when,
};
use crate::{Gpu, map};

/// Items and bins are numbered in 32 bits.
pub const MAX_COUNT: usize = (1 << 31) - (1 << 21);

/// A sort in progress.
pub struct Sorter {
    count: usize,
    bins: usize,
    is_stable: bool,
    counts: View,
    /// For each item, its bin and then its ticket, or its own number if the sort is stable.
    entries: Buffer,
}

/// Items in the order of their bins.
pub struct Bucketed {
    /// The number of each item.
    pub order: Buffer,
    /// Where each bin starts among them, and then their count.
    pub starts: Buffer,
}

impl Sorter {
    pub fn new(gpu: &Gpu, count: usize, bins: usize, is_stable: bool) -> Result<Self> {
        if count.max(bins) > MAX_COUNT {
            return Err(Error::unsupported(format!(
                "{count} points in {bins} bins exceed a GPU's limit of {MAX_COUNT} for each; split \
                 the points or use a smaller grid"
            )));
        }
        let entries = gpu.scratch(DType::I32, &[count, 2])?.buffer;
        Ok(Self { count, bins, is_stable, counts: scan::zeroed_counts(gpu, bins + 1)?, entries })
    }

    pub fn counter(&self, arguments: &mut Arguments<'_>) -> Counter {
        Counter {
            is_stable: self.is_stable,
            counts: arguments.write(&self.counts.buffer, Type::I32),
            entries: arguments.write(&self.entries, Type::I32),
        }
    }

    /// Once every item has been entered, adds to a `counter` how many of [`THREADS`] samples are
    /// followed by an item that lies far away in the order. There must be more items than that.
    pub fn sample_jumps(&self, gpu: &Gpu, counters: &Buffer, counter: usize) -> Result<()> {
        let mut arguments = gpu.arguments();
        let kernel = SampleJumps {
            // An odd spacing does not keep step with the ends of a trajectory's lines.
            spacing: arguments.index((self.count / THREADS - 1) | 1),
            far: arguments.index(self.bins / 32),
            entries: arguments.read(&self.entries, Type::I32),
            counters: arguments.write(counters, Type::U32),
            counter,
        };
        gpu.launch(&kernel, arguments, 1)
    }

    /// The result, once every item has been entered.
    pub fn finish(self, gpu: &Gpu) -> Result<Bucketed> {
        let Self { count, bins, is_stable, counts, entries } = self;
        scan::exclusive(gpu, &counts)?;
        let entries = if is_stable { radix::sort(gpu, entries, count, bins)? } else { entries };
        let order = gpu.scratch(DType::I32, &[count])?;
        if is_stable {
            let layout = Layout { offset: 1, ..Layout::contiguous(&[count, 2]).select(&[0]) };
            let numbers = View { buffer: entries, dtype: DType::I32, layout };
            map::map(gpu, &Formula::array(numbers), &order)?;
        } else {
            let mut arguments = gpu.arguments();
            let kernel = Order {
                count: arguments.index(count),
                starts: arguments.read(&counts.buffer, Type::I32),
                entries: arguments.read(&entries, Type::I32),
                order: arguments.write(&order.buffer, Type::I32),
            };
            gpu.launch_threads(&kernel, arguments, count)?;
        }
        Ok(Bucketed { order: order.buffer, starts: counts.buffer })
    }
}

/// A sorter's bins in a kernel of [`THREADS`] threads.
#[derive(Hash)]
pub struct Counter {
    is_stable: bool,
    counts: Memory<Int>,
    entries: Memory<[Int; 2]>,
}

impl Counter {
    /// Enters `item` in `bin`, on the terms of [`take_ticket`], and gives the count that it saw.
    pub fn enter(&self, exists: Bool, item: Int, bin: Int) -> Int {
        let ticket = take_ticket(self.counts, bin, exists);
        let second = if self.is_stable { item } else { ticket.number };
        when(exists, || self.entries.store(item, [bin, second]));
        ticket.seen
    }
}

/// Counts the sampled items whose successor lies in a distant bin.
#[derive(Hash)]
struct SampleJumps {
    spacing: Int,
    far: Int,
    entries: Memory<[Int; 2]>,
    counters: Memory<Int>,
    counter: usize,
}

impl Kernel for SampleJumps {
    const NAME: &str = "sample_jumps";

    fn build(&self) {
        let [bin, next] = [0, 1].map(|step| self.entries.load(thread() * self.spacing + step)[0]);
        let is_far = self.far.lt((bin - next).max(next - bin));
        when(is_far, || _ = self.counters.fetch_add(self.counter, 1));
    }
}

/// Lists the items by their tickets.
#[derive(Hash)]
struct Order {
    count: Int,
    starts: Memory<Int>,
    entries: Memory<[Int; 2]>,
    order: Memory<Int>,
}

impl Kernel for Order {
    const NAME: &str = "order_items";

    fn build(&self) {
        let item = global_thread(self.count);
        when(item.lt(self.count), || {
            let [bin, ticket] = self.entries.load(item);
            self.order.store(self.starts.load(bin) + ticket, item);
        });
    }
}
