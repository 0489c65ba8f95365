//! Numbers anew the few bins that receive an entry, so that the passes never visit the others.

use gridwave_hal::{Buffer, DType, Result};

use crate::builder::{Int, Kernel, Memory, Type, Var, global_thread, guarded, repeat_while, when};
use crate::scatter::entries::{Entries, Entry, Reader, Records, no_key};
use crate::sort::hashed;
use crate::{Gpu, clear};

/// The slots of a hash table, which are the new bins.
pub struct Slots {
    /// The old key of each, plus one, or zero.
    pub owners: Buffer,
    pub len: usize,
}

#[derive(Hash)]
struct Renumber {
    entries: Reader,
    owners: Memory<Int>,
    /// There are `2^this` slots.
    bits: Int,
    records: Records,
}

impl Kernel for Renumber {
    const NAME: &str = "renumber_bins";

    fn build(&self) {
        let (count, position) = (self.entries.count, global_thread(self.entries.count));
        when(position.lt(count), || {
            let entry = self.entries.read(position, count);
            self.entries.report([&entry]);
            let key = guarded(!entry.key.lt(0), no_key(), || self.slot_of(entry.key));
            self.records.store(position, &Entry { key, ..entry });
        });
    }
}

impl Renumber {
    fn slot_of(&self, key: Int) -> Int {
        let slot = Var::new(hashed(key, self.bits));
        let is_another_s = || {
            let (at, free) = (slot.get(), Int::from(0));
            let seen = self.owners.load(at);
            let owner = guarded(seen.eq(free), seen, || self.owners.swap_if(at, free, key + 1));
            !owner.eq(free) & !owner.eq(key + 1)
        };
        repeat_while(is_another_s, || {
            slot.set((slot.get() + 1) & ((Int::from(1) << self.bits) - 1))
        });
        slot.get()
    }
}

/// The same `entries`, with slots for their keys.
pub fn renumber(gpu: &Gpu, entries: &Entries) -> Result<(Entries, Slots)> {
    let (count, dtype) = (entries.len(), entries.dtype());
    let len = (2 * count).next_power_of_two();
    let owners = clear::zeros(gpu, DType::I32, &[len])?.buffer;
    let (buffer, mut arguments) = (gpu.buffer(count * Records::size(dtype))?, gpu.arguments());
    let kernel = Renumber {
        entries: entries.bind(&mut arguments),
        owners: arguments.write(&owners, Type::I32),
        bits: arguments.index(len.ilog2() as usize),
        records: Records::bind(&mut arguments, &buffer, dtype, true),
    };
    gpu.launch_threads(kernel, arguments, count)?;
    entries.finish_check(gpu);
    Ok((Entries::Records { buffer, count, bins: len, dtype }, Slots { owners, len }))
}
