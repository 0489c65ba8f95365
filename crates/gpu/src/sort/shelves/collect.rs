//! Collects a bin's runs from the shelves.

use super::layout::{Bound, LEN_BITS, MOST_RUNS, mark_of};
use crate::builder::{
    Bool, Int, Memory, Type, Var, barrier, for_each, guarded, select, thread, when,
};
use crate::sort::scan::sum_before;

/// A ticket counts the runs before it in so many bits, and their records in the others.
const RUN_BITS: usize = 10;

#[derive(Hash)]
pub struct Collector {
    shelves: Bound,
    piece_len: Int,
    /// So many workgroups come first, and take the further pieces of long bins.
    helpers: Int,
}

/// A workgroup's share of a bin: every `step`-th shelf from the `first` on.
pub struct Piece {
    pub bin: Int,
    /// False only if it has no items.
    pub may_have_items: Bool,
    first: Int,
    step: Int,
}

impl Collector {
    pub(super) fn new(shelves: Bound, piece_len: Int, helpers: Int) -> Self {
        Self { shelves, piece_len, helpers }
    }

    pub fn threads(&self) -> usize {
        self.shelves.threads
    }

    /// The greatest of the peaks with this `number`, or 0.
    pub fn peak(&self, number: Int) -> Int {
        self.shelves.ledger.load(self.shelves.bins + number)
    }

    /// That of the workgroup with this `number`, all of which calls this together.
    pub fn piece(&self, number: Int) -> Piece {
        let Bound { ledger, bins, threads, has_regions, .. } = self.shelves;
        let further = |bin: Int| (ledger.load(bin) - 1).max(0) / self.piece_len;
        let [bin, first] =
            guarded(number.lt(self.helpers), [number - self.helpers, 0.into()], || {
                let (found, own) = (Memory::<Int>::shared(Type::I32, 2), Var::new(Int::from(0)));
                when(thread().eq(0), || (0..2).for_each(|word| found.store(word, 0.into())));
                for_each(thread(), bins, threads, |bin| own.add(further(bin)));
                let own = own.get();
                let rest = Var::new(number - sum_before(own, threads));
                when(rest.get().is_below(own), || {
                    for_each(thread(), bins, threads, |bin| {
                        when(rest.get().is_below(further(bin)), || {
                            found.store(0, bin);
                            found.store(1, rest.get() + 1);
                        });
                        rest.set(rest.get() - further(bin));
                    })
                });
                barrier();
                [0, 1].map(|word| found.load(word))
            });
        let is_spare = number.lt(self.helpers) & first.eq(0);
        let may_have_items = !is_spare & (Bool::from(has_regions) | !ledger.load(bin).eq(0));
        Piece { bin, may_have_items, first, step: further(bin) + 1 }
    }

    /// Calls `round` on the whole workgroup until the `piece` is done, with `each` records for every
    /// thread. Each comes with whether it exists, and is otherwise some other record of the piece.
    ///
    /// After each batch of under 2^22 records, `pause` gets their number and whether they were the last.
    pub fn each_round(
        &self,
        piece: &Piece,
        each: usize,
        round: impl FnOnce(Vec<(Bool, Vec<Int>)>),
        pause: impl FnOnce(Int, Bool),
    ) {
        let Bound { records, runs, ledger, shelves, threads, has_regions, .. } = self.shelves;
        let (region, run) = (piece.bin / MOST_RUNS, piece.bin % MOST_RUNS);
        let [start, end] = match has_regions {
            true => {
                let [from_first, to_last] =
                    self.shelves.span(region).map(|place| ledger.load(place));
                [shelves - from_first, to_last]
            }
            false => [0.into(), shelves],
        };
        // For each run in hand, the records before it, and what turns their numbers into places.
        let [befores, moves] = [(); 2].map(|()| Memory::<Int>::shared(Type::I32, threads));
        let tickets = Memory::<Int>::shared(Type::U32, 1);
        for_each(start + piece.first, end, piece.step * threads, |first| {
            let shelf = (first + piece.step * thread()).min(end);
            let is_marked =
                || !(ledger.load(self.shelves.marks(shelf.min(end - 1))) & mark_of(region)).eq(0);
            let is_wanted = shelf.lt(end) & if has_regions { is_marked() } else { Bool::TRUE };
            let listed = guarded(is_wanted, 0.into(), || {
                runs.load(shelf * self.shelves.runs_of_a_shelf() + run)
            });
            barrier();
            befores.store(thread(), (i32::MAX as usize).into());
            when(thread().eq(0), || tickets.store(0, Int::constant(Type::U32, 0)));
            barrier();
            let len = listed % (1 << LEN_BITS);
            when(!len.eq(0), || {
                let ticket = tickets.fetch_add(0, len << RUN_BITS | 1);
                let [slot, before] =
                    [ticket % (1 << RUN_BITS), ticket >> RUN_BITS].map(|own| own.cast(Type::I32));
                befores.store(slot, before);
                moves.store(slot, shelf * self.shelves.shelf_len() + (listed >> LEN_BITS) - before);
            });
            barrier();
            let total = (tickets.load(0) >> RUN_BITS).cast(Type::I32);
            for_each(0, total, each * threads, |done| {
                let record = |step: usize| {
                    let number = done + thread() + step * threads;
                    let own = number.min(total - 1);
                    let halves = (0..threads.ilog2()).rev().map(|bit| 1_usize << bit);
                    let slot = halves.fold(Int::from(0), |slot, half| {
                        select(befores.load(slot + half).le(own), slot + half, slot)
                    });
                    (number.lt(total), records.load(moves.load(slot) + own))
                };
                round((0..each).map(record).collect());
            });
            pause(total, end.le(first + piece.step * threads));
        });
    }
}
