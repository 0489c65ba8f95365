//! Sorts items into numbered bins.
//!
//! A kernel of the caller's finds each item's bin and enters it in the [`Counter`]. The [`Sorter`]
//! then lists the items bin by bin: by their tickets, in whatever order threads took those, or by a
//! [`radix`] sort if the order within a bin must be the items' own.

mod radix;
mod scan;

use gridwave_hal::{Buffer, DType, Error, Formula, Layout, Result, View};

use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, THREADS, Type, barrier, global_thread, guarded, select,
    thread, when,
};
use crate::exact::word;
use crate::{Gpu, map};

/// Items and bins are numbered in 32 bits.
pub const MAX_COUNT: usize = (1 << 31) - (1 << 21);
/// The bins that a workgroup can count for itself, as a power of two.
const SLOT_BITS: usize = 9;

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
    /// Enters `item` in `bin`, if it `exists`. The whole workgroup calls this together. Gives a
    /// lower bound on the bin's count, which for one item of each bin is the count itself.
    ///
    /// The workgroup takes the tickets of one bin in a block, or a cluster of items would queue at
    /// one counter. Bins share its slots by a hash, and one that loses its slot goes alone.
    pub fn enter(&self, exists: Bool, item: Int, bin: Int) -> Int {
        let (zero, slots) = (Int::from(0), 1 << SLOT_BITS);
        let [owners, tallies] = [(); 2].map(|()| Memory::<Int>::shared(Type::I32, slots));
        for slot in (0..slots).step_by(THREADS).map(|first| thread() + first) {
            owners.store(slot, zero);
            tallies.store(slot, zero);
        }
        barrier();
        let slot = ((bin.cast(Type::U32) * word(0x9e37_79b1)) >> (32 - SLOT_BITS)).cast(Type::I32);
        owners.fetch_max(slot, bin);
        barrier();
        let owns = exists & owners.load(slot).eq(bin);
        let rank = guarded(owns, zero, || tallies.fetch_add(slot, 1));
        barrier();
        let (is_first, amount) = (exists & rank.eq(0), select(owns, tallies.load(slot), 1.into()));
        let first = guarded(is_first, zero, || self.counts.fetch_add(bin, amount));
        let mut second = item;
        if !self.is_stable {
            when(is_first & owns, || owners.store(slot, first));
            barrier();
            second = select(owns, owners.load(slot) + rank, first);
        }
        when(exists, || self.entries.store(item, [bin, second]));
        select(is_first, first + amount, zero)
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
