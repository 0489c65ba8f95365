//! Sorts a block of items onto its shelf.

use super::layout::{Bound, LEN_BITS, MOST_REGIONS, MOST_RUNS, PEAKS, mark_of};
use crate::builder::{
    Bool, Int, Memory, Type, Var, barrier, for_each, group, guarded, thread, when,
};

/// One of the items that a thread brings.
pub struct Item {
    /// Whether it has a bin at all.
    pub exists: Bool,
    pub bin: Int,
    pub words: Vec<Int>,
}

#[derive(Hash)]
pub struct Filler(Bound);

impl Filler {
    pub(super) fn new(shelves: Bound) -> Self {
        Self(shelves)
    }

    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// The numbers of the thread's items. Any past the last one is the last again.
    pub fn numbers(&self) -> Vec<Int> {
        self.places().map(|place| (self.first() + place).min(self.0.count - 1)).collect()
    }

    /// Shelves an item for each of those numbers, and raises the ledger's `peaks` to the thread's. A whole workgroup calls this together.
    pub fn fill(&self, items: &[Item], peaks: &[Int]) {
        let (Bound { threads, copy_bits, has_regions, .. }, zero) = (self.0, Int::from(0));
        // After the counters come the number of records so far, and the peaks.
        let counters = Memory::<Int>::shared(Type::I32, MOST_RUNS + 1 + PEAKS);
        (0..MOST_RUNS / threads).for_each(|step| counters.store(thread() + step * threads, zero));
        when(thread().le(PEAKS), || counters.store(thread() + MOST_RUNS, zero));
        let visitors = has_regions.then(Visitors::new);
        barrier();

        let copy = thread() & ((Int::from(1) << copy_bits) - 1);
        let take_ticket = |(item, place): (&Item, Int)| {
            let (exists, counter) = (
                item.exists & (self.first() + place).lt(self.0.count),
                (item.bin % MOST_RUNS) << copy_bits | copy,
            );
            let rank = guarded(exists, zero, || {
                visitors.iter().for_each(|visitors| visitors.note(item.bin));
                counters.fetch_add(counter, 1)
            });
            (exists, counter, rank)
        };
        let tickets = Vec::from_iter(items.iter().zip(self.places()).map(take_ticket));
        peaks.iter().zip(MOST_RUNS + 1..).for_each(|(&peak, place)| counters.raise(place, peak));
        barrier();
        self.list_runs(counters, visitors.as_ref());
        when(thread().lt(peaks.len()), || {
            self.0.ledger.raise(self.0.bins + thread(), counters.load(thread() + (MOST_RUNS + 1)));
        });
        barrier();

        let block = self.0.records.shared(self.0.shelf_len());
        for (item, (exists, counter, rank)) in items.iter().zip(tickets) {
            when(exists, || block.store(counters.load(counter) + rank, &item.words));
        }
        barrier();
        let len = counters.load(MOST_RUNS);
        for place in self.places() {
            when(place.lt(len), || self.0.records.store(self.first() + place, &block.load(place)));
        }
    }

    fn first(&self) -> Int {
        group() * self.0.shelf_len()
    }

    fn places(&self) -> impl Iterator<Item = Int> + use<> {
        let Bound { threads, depth, .. } = self.0;
        (0..depth).map(move |step| thread() + step * threads)
    }

    /// Finds room for each run, in any order, and turns the `counters` into starts.
    fn list_runs(&self, counters: Memory<Int>, visitors: Option<&Visitors>) {
        let (Bound { runs, ledger, copy_bits, threads, .. }, count) =
            (self.0, self.0.runs_of_a_shelf());
        let each_copy = |run: Int, body: &dyn Fn(Int)| {
            for_each(run << copy_bits, (run + 1) << copy_bits, 1, body)
        };
        let total = Var::new(Int::from(0));
        for_each(thread(), count, threads, |run| {
            each_copy(run, &|own| total.add(counters.load(own)))
        });
        let total = total.get();
        let next = Var::new(guarded(!total.eq(0), total, || counters.fetch_add(MOST_RUNS, total)));
        for_each(thread(), count, threads, |run| {
            let start = next.get();
            each_copy(run, &|own| {
                let len = counters.load(own);
                counters.store(own, next.get());
                next.add(len);
            });
            let len = next.get() - start;
            runs.store(group() * count + run, start << LEN_BITS | len);
            when(!len.eq(0), || {
                _ = ledger.fetch_add(visitors.map_or(run, |own| own.bins.load(run)), len)
            });
        });
        if let Some(visitors) = visitors {
            when(thread().lt(MOST_REGIONS), || {
                when(visitors.regions.load(thread()).eq(1), || {
                    let [from_first, to_last] = self.0.span(thread());
                    ledger.raise(from_first, self.0.shelves - group());
                    ledger.raise(to_last, group() + 1);
                    ledger.fetch_or(self.0.marks(group()), mark_of(thread()));
                })
            });
        }
    }
}

/// Which bins a shelf has, where they share its runs.
struct Visitors {
    /// One of those of each run, to which the ledger ascribes all of it.
    bins: Memory<Int>,
    /// 1 for each region that has any.
    regions: Memory<Int>,
}

impl Visitors {
    fn new() -> Self {
        let [bins, regions] = [MOST_RUNS, MOST_REGIONS].map(|len| Memory::shared(Type::I32, len));
        when(thread().lt(MOST_REGIONS), || regions.store(thread(), 0.into()));
        Self { bins, regions }
    }

    fn note(&self, bin: Int) {
        // Any of the threads that race here may win.
        self.bins.store(bin % MOST_RUNS, bin);
        self.regions.store(bin / MOST_RUNS, 1.into());
    }
}
