//! Sorts items into numbered bins.
//!
//! A kernel of the caller's finds each item's bin and enters it in the [`Counter`]. The [`Sorter`]
//! then lists the items bin by bin: by their tickets, in whatever order threads took those, or by a
//! [`radix`] sort if the order within a bin must be the items' own.

pub mod radix;
pub mod runs;
pub mod scan;
pub mod shelves;
mod tickets;

use gridwave_hal::{Buffer, DType, Error, Formula, Layout, Result, View};

pub use self::tickets::{hashed, take_ticket};
use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, THREADS, Type, global_thread, thread, when,
};
use crate::{Gpu, map};

/// Items and bins are numbered in 32 bits.
pub const MAX_COUNT: usize = (1 << 31) - (1 << 21);

/// Refuses more items or bins than that.
pub fn check_limits(count: usize, bins: usize) -> Result<()> {
    if count.max(bins) <= MAX_COUNT {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "{count} points in {bins} bins exceed a GPU's limit of {MAX_COUNT} for each; split the points or \
         use a smaller grid"
    )))
}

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
        check_limits(count, bins)?;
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

    /// The result, once every item has been entered.
    pub fn finish(self, gpu: &Gpu) -> Result<Bucketed> {
        let count = self.count;
        if self.is_stable {
            scan::exclusive(gpu, &self.counts)?;
            let buffer = radix::sort(gpu, self.entries, count, self.bins)?;
            let layout = Layout { offset: 1, ..Layout::contiguous(&[count, 2]).select(&[0]) };
            let numbers = Formula::array(View { buffer, dtype: DType::I32, layout });
            let order = map::evaluate(gpu, &numbers)?.buffer;
            return Ok(Bucketed { order, starts: self.counts.buffer });
        }
        let (places, order) = (self.places(gpu)?, gpu.scratch(DType::I32, &[count])?.buffer);
        let mut arguments = gpu.arguments();
        let kernel = Order {
            count: arguments.index(count),
            places: places.bind(&mut arguments),
            order: arguments.write(&order, Type::I32),
        };
        gpu.launch_threads(kernel, arguments, count)?;
        Ok(Bucketed { order, starts: places.starts })
    }

    /// The other form of the result, for a sort that is not stable.
    pub fn places(self, gpu: &Gpu) -> Result<Places> {
        assert!(!self.is_stable, "a stable sort keeps no tickets");
        scan::exclusive(gpu, &self.counts)?;
        Ok(Places { starts: self.counts.buffer, entries: self.entries })
    }
}

/// Where each item belongs in the order of the bins.
pub struct Places {
    /// As in [`Bucketed`].
    pub starts: Buffer,
    entries: Buffer,
}

impl Places {
    pub fn bind(&self, arguments: &mut Arguments<'_>) -> PlaceReader {
        PlaceReader {
            starts: arguments.read(&self.starts, Type::I32),
            entries: arguments.read(&self.entries, Type::I32),
        }
    }
}

/// The same in a kernel.
#[derive(Hash)]
pub struct PlaceReader {
    starts: Memory<Int>,
    entries: Memory<[Int; 2]>,
}

impl PlaceReader {
    pub fn of(&self, item: Int) -> Int {
        let [bin, ticket] = self.entries.load(item);
        self.starts.load(bin) + ticket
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

/// The thread's pair of neighbours, in one workgroup's sample of so many items.
pub fn sampled_neighbours(count: Int) -> [Int; 2] {
    // An odd spacing does not keep step with the rows of a lattice, or a trajectory's lines.
    let first = thread() * ((count / THREADS - 1).max(0) | 1);
    [0, 1].map(|step| (first + step).min(count - 1))
}

/// Lists the items by their tickets.
#[derive(Hash)]
struct Order {
    count: Int,
    places: PlaceReader,
    order: Memory<Int>,
}

impl Kernel for Order {
    const NAME: &str = "order_items";

    fn build(&self) {
        let item = global_thread(self.count);
        when(item.lt(self.count), || self.order.store(self.places.of(item), item));
    }
}
