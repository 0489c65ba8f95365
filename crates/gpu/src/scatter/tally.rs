//! One pass over entries, in which a workgroup keeps its busiest bins in shared memory.
//!
//! Atomic operations on one address queue up. So a workgroup first samples its tile of the entries,
//! and each sampled bin bids for a slot. A busy bin has many samples, and nearly always wins. Entries
//! of the winners meet in their slots, and only the others go to device memory one by one.

use gridwave_hal::{Buffer, Result};

use super::entries::{Entries, Reader, no_key};
use super::rule::{Rule, Store};
use crate::Gpu;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, THREADS, Type, barrier, for_each, group, select, thread,
    when,
};
use crate::exact::word;

/// The shared memory for slots. More of them leave room for fewer workgroups.
const SLOT_BYTES: usize = 12 << 10;
const MOST_SLOTS: usize = 1024;
/// The samples of each thread. A bin that they miss may still be busy enough to queue.
const SAMPLES: usize = 2;
/// The entries that a thread has in flight.
const UNROLL: usize = 4;
/// The longest tile. Each tile samples, clears and empties the slots once.
const LONGEST_TILE: usize = 32768;
/// The tiles for each multiprocessor, below which they get shorter to keep the device busy.
const TILES_PER_PROCESSOR: usize = 16;

/// What a pass tallies into.
pub struct Pass<'a> {
    /// Binds the rule and its bins.
    pub bind: &'a dyn Fn(&mut Arguments<'_>) -> (Rule, Store),
    pub bins: usize,
    /// Tallies buckets instead: those of `2^this` keys, and a last one for entries with no key.
    pub bucket_bits: Option<usize>,
    /// A word that becomes 1 if an index is out of range.
    pub strays: Option<&'a Buffer>,
}

#[derive(Hash)]
struct Tally {
    entries: Reader,
    tile_len: Int,
    rule: Rule,
    bins: Store,
    /// A power of two.
    slots: usize,
    /// Whether every bin has a slot, so that none need bid.
    has_room: bool,
    /// [`Pass::bucket_bits`], and the last bucket.
    buckets: Option<(usize, Int)>,
    strays: Option<Memory<Int>>,
}

impl Kernel for Tally {
    const NAME: &str = "tally_entries";

    fn build(&self) {
        let start = group().cast(self.entries.count.ty()) * self.tile_len;
        let end = (start + self.tile_len).min(self.entries.count);
        let cache = self.bins.shared(self.slots);
        self.each_slot(|slot| cache.clear(slot));
        let owners = (!self.has_room).then(|| self.elect(start, end));
        barrier();

        for_each(start + thread(), end, UNROLL * THREADS, |first| {
            let positions = (0..UNROLL).map(|step| first + step * THREADS);
            let entries: Vec<_> = positions.clone().map(|at| self.entries.read(at, end)).collect();
            let shares: Vec<_> =
                entries.iter().map(|entry| self.rule.share(entry, self.entries.dtype)).collect();
            if let Some(strays) = self.strays {
                let any = entries.iter().fold(Bool::FALSE, |any, entry| any | entry.is_stray);
                when(any, || strays.raise(0, word(1)));
            }
            for ((entry, share), position) in entries.iter().zip(&shares).zip(positions) {
                let (key, exists) = match self.buckets {
                    Some((bits, last)) => (bucket(entry.key, bits, last), position.lt(end)),
                    None => (entry.key, !entry.key.lt(0)),
                };
                when(exists, || {
                    let slot = self.slot(key);
                    let is_cached = owners.map_or(Bool::TRUE, |owners| owners.load(slot).eq(key));
                    when(is_cached, || cache.merge(slot, share));
                    when(!is_cached, || self.bins.merge(key, share));
                });
            }
        });
        barrier();
        self.each_slot(|slot| {
            let (key, held) = (owners.map_or(slot, |owners| owners.load(slot)), cache.load(slot));
            let is_empty = held.iter().fold(word(0), |any, &held| any | held).eq(0);
            when(!is_empty, || self.bins.merge(key, &held));
        });
    }
}

impl Tally {
    fn each_slot(&self, body: impl FnOnce(Int)) {
        for_each(thread(), self.slots, THREADS, body);
    }

    /// Neighbouring bins never compete, and nor do those a power of two apart.
    fn slot(&self, key: Int) -> Int {
        let bits = self.slots.ilog2() as usize;
        if self.has_room { key } else { (key + (key >> bits) + (key >> (2 * bits))) % self.slots }
    }

    /// The key that owns each slot, or -1, once the workgroup has passed a barrier.
    fn elect(&self, start: Int, end: Int) -> Memory<Int> {
        let owners = Memory::<Int>::shared(Type::I32, self.slots);
        self.each_slot(|slot| owners.store(slot, no_key()));
        barrier();
        // An odd spacing does not keep step with rows.
        let spacing = (self.tile_len / (SAMPLES * THREADS) - 1).max(0) | 1;
        let numbers = (0..SAMPLES).map(|sample| thread() + sample * THREADS);
        let bids = Vec::from_iter(
            numbers.map(|number| (number, self.entries.read(start + number * spacing, end).key)),
        );
        let slot = |key: Int| self.slot(key.max(0));
        for &(number, key) in &bids {
            when(!key.lt(0), || _ = owners.fetch_max(slot(key), number));
        }
        barrier();
        let wins =
            Vec::from_iter(bids.iter().map(|&(number, key)| owners.load(slot(key)).eq(number)));
        barrier();
        for (&(_, key), wins) in bids.iter().zip(wins) {
            when(wins, || owners.store(slot(key), key));
        }
        owners
    }
}

/// The bucket of `2^bits` keys that `key` lies in, or the `last` if it is none.
pub fn bucket(key: Int, bits: usize, last: Int) -> Int {
    select(key.lt(0), last, key >> bits)
}

pub fn tally(gpu: &Gpu, entries: &Entries, pass: &Pass<'_>) -> Result<()> {
    let busy = entries.len() / (gpu.capabilities().processors * TILES_PER_PROCESSOR);
    let tile_len = busy.clamp(1, LONGEST_TILE).next_multiple_of(UNROLL * THREADS);
    let mut arguments = gpu.arguments();
    let (rule, bins) = (pass.bind)(&mut arguments);
    let slots = MOST_SLOTS.min(1 << (SLOT_BYTES / (4 + rule.bytes(entries.dtype()))).ilog2());
    let kernel = Tally {
        entries: entries.bind(&mut arguments),
        tile_len: arguments.index(tile_len),
        rule,
        bins,
        slots,
        has_room: pass.bins <= slots,
        buckets: pass.bucket_bits.map(|bits| (bits, arguments.index(pass.bins - 1))),
        strays: pass.strays.map(|flag| arguments.write(flag, Type::U32)),
    };
    gpu.launch(&kernel, arguments, entries.len().div_ceil(tile_len))
}
