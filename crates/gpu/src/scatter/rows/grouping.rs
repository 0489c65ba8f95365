//! Orders a workgroup's rows in shared memory, so that those of each bin lie together.

use crate::builder::{
    Bool, Int, Memory, THREADS, Type, Var, barrier, guarded, repeat_while, select, thread, when,
};
use crate::scatter::entries::no_key;
use crate::sort::hashed;

/// A slot of the hash table holds the first row that came to it, plus one, in so many bits, and above
/// them the number of rows with that row's bin.
const ROW_BITS: usize = 13;
/// The shared memory for each row: its bin, and two slots.
pub const ROW_BYTES: usize = 12;

pub struct Grouping {
    /// By row.
    keys: Memory<Int>,
    /// The row at each place.
    order: Memory<Int>,
    /// The rows that have a bin, which take the first places.
    len: Int,
}

impl Grouping {
    /// A whole workgroup calls this together, each thread with the bins of its rows or -1. Their
    /// number is a power of two, and they are [`THREADS`] rows apart.
    pub fn new(own: &[Int]) -> Self {
        let (rows, zero) = (own.len() * THREADS, Int::from(0));
        let [keys, slots, taken] =
            [rows, 2 * rows, 1].map(|len| Memory::<Int>::shared(Type::I32, len));
        let row_of = |step: usize| thread() + step * THREADS;
        own.iter().enumerate().for_each(|(step, &key)| keys.store(row_of(step), key));
        (0..2 * own.len()).for_each(|step| slots.store(row_of(step), zero));
        when(thread().eq(0), || taken.store(0, zero));
        barrier();

        // Gives the slot of the row's bin, and the rows that reached it before.
        let enter = |(step, &key): (usize, &Int)| {
            guarded(!key.lt(0), [zero, no_key()], || {
                // Mesa loses a value that leaves a loop from its condition, so the body sets them all.
                let home = hashed(key, (rows.ilog2() as usize + 1).into());
                let (state, is_another_s) = (Var::new([home, zero]), Var::new(Bool::TRUE));
                repeat_while(
                    || is_another_s.get(),
                    || {
                        let [slot, _] = state.get();
                        let found = slots.swap_if(slot, zero, row_of(step) + (1 + (1 << ROW_BITS)));
                        let owner = keys.load((found % (1 << ROW_BITS) - 1).max(0));
                        is_another_s.set(!found.eq(0) & !owner.eq(key));
                        state.set([
                            select(is_another_s.get(), (slot + 1) % (2 * rows), slot),
                            found,
                        ]);
                    },
                );
                let [slot, found] = state.get();
                [
                    slot,
                    guarded(!found.eq(0), zero, || {
                        slots.fetch_add(slot, 1 << ROW_BITS) >> ROW_BITS
                    }),
                ]
            })
        };
        let tickets = Vec::from_iter(own.iter().enumerate().map(enter));
        barrier();

        // The first row of each bin finds room for all of them.
        let count =
            |&[slot, rank]: &[Int; 2]| select(rank.eq(0), slots.load(slot) >> ROW_BITS, zero);
        let counts = Vec::from_iter(tickets.iter().map(count));
        let total = counts.iter().fold(zero, |sum, &count| sum + count);
        let mut start = guarded(!total.eq(0), zero, || taken.fetch_add(0, total));
        for (&[slot, rank], count) in tickets.iter().zip(counts) {
            when(rank.eq(0), || slots.store(slot, start));
            start = start + count;
        }
        barrier();
        let places =
            Vec::from_iter(tickets.iter().map(|&[slot, rank]| (slots.load(slot) + rank, rank)));
        barrier();
        for (step, (place, rank)) in places.into_iter().enumerate() {
            when(!rank.lt(0), || slots.store(padded(place), row_of(step)));
        }
        barrier();
        Self { keys, order: slots, len: taken.load(0) }
    }

    /// The row at `place` and its bin, or else the first row and -1.
    pub fn at(&self, place: Int) -> (Int, Int) {
        let exists = place.is_below(self.len);
        let row = self.order.load(padded(select(exists, place, 0.into())));
        let row = select(exists, row, 0.into());
        (row, select(exists, self.keys.load(row), no_key()))
    }
}

/// Threads that walk runs of places then meet different banks.
fn padded(place: Int) -> Int {
    place + (place >> 5)
}
