//! Numbers the items of each bin, through a counter in device memory.

use crate::builder::{Bool, Int, Memory, THREADS, Type, barrier, guarded, select, thread, when};
use crate::exact::word;

/// The bins that a workgroup can count for itself, as a power of two.
const SLOT_BITS: usize = 9;

pub struct Ticket {
    /// The items that the bin had before this one.
    pub number: Int,
    /// A lower bound on the bin's count, which for one of its items is the count itself.
    pub seen: Int,
}

/// The place of `key` among `2^bits`, from 2 up. Keys in any regular pattern spread evenly.
pub fn hashed(key: Int, bits: Int) -> Int {
    let mixed = key.cast(Type::U32) * word(0x9e37_79b1);
    (mixed >> (Int::from(32) - bits).cast(Type::U32)).cast(Type::I32)
}

/// Counts an item in `bin`, if it `exists`. A whole workgroup of [`THREADS`] calls this together.
///
/// It takes the tickets of one bin in a block, or a cluster of items would queue at one counter.
/// Bins share the workgroup's slots by a hash, and the items of one that loses its slot go alone.
pub fn take_ticket(counts: Memory<Int>, bin: Int, exists: Bool) -> Ticket {
    let (zero, slots) = (Int::from(0), 1 << SLOT_BITS);
    let [owners, tallies] = [(); 2].map(|()| Memory::<Int>::shared(Type::I32, slots));
    for slot in (0..slots).step_by(THREADS).map(|first| thread() + first) {
        owners.store(slot, zero);
        tallies.store(slot, zero);
    }
    barrier();
    let slot = hashed(bin, SLOT_BITS.into());
    owners.fetch_max(slot, bin);
    barrier();
    let owns = exists & owners.load(slot).eq(bin);
    let rank = guarded(owns, zero, || tallies.fetch_add(slot, 1));
    barrier();
    let (is_first, amount) = (exists & rank.eq(0), select(owns, tallies.load(slot), 1.into()));
    let first = guarded(is_first, zero, || counts.fetch_add(bin, amount));
    when(is_first & owns, || owners.store(slot, first));
    barrier();
    let number = select(owns, owners.load(slot) + rank, first);
    Ticket { number, seen: select(is_first, first + amount, zero) }
}
