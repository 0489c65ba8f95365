//! One pass over entries, in which a workgroup keeps its busiest bins in shared memory.
//!
//! Atomic operations on one address queue up. So a workgroup first samples its tile of the entries,
//! and each sampled bin bids for a slot. A busy bin has many samples, and nearly always wins. Entries
//! of the winners meet in their slots, and only the others go to device memory one by one.

use gridwave_hal::{DType, Result};

use super::rules::{Rule, Store};
use crate::Gpu;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, Real, THREADS, Type, Var, barrier, for_each, group,
    select, thread, when,
};
use crate::exact::word;
use crate::hooks::Datum;
use crate::scatter::entries::{Entries, Entry, Reader, no_key};

/// The shared memory for slots. More of them leave room for fewer workgroups.
const SLOT_BYTES: usize = 24 << 10;
const MOST_SLOTS: usize = 2048;
/// The samples of each thread. A bin that they miss may still be busy enough to queue.
const SAMPLES: usize = 4;
/// The entries that a thread has in flight.
const UNROLL: usize = 4;
/// The longest tile. Each tile samples, clears and empties the slots once.
const LONGEST_TILE: usize = 32768;
/// The same for partitioned entries, where the tiles that run together must share a bucket.
const PARTITIONED_TILE: usize = 2048;
/// The most slots that copies of a few bins fill, which every device has.
const MOST_COPIED: usize = 256;
/// The tiles for each multiprocessor, below which they get shorter to keep the device busy.
const TILES_PER_PROCESSOR: usize = 16;

/// What a pass tallies into.
pub struct Pass<'a> {
    /// Binds the rule and its bins.
    pub bind: &'a dyn Fn(&mut Arguments<'_>) -> (Rule, Store),
    pub bins: usize,
    /// Tallies buckets instead: those of `2^this` keys, and a last one for entries with no key.
    pub bucket_bits: Option<usize>,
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
    /// A bin then has `2^this` slots, among which the threads are dealt out.
    copy_bits: Int,
    /// Otherwise each thread takes so many samples, which lie so far apart.
    samples: usize,
    spacing: Int,
    /// [`Pass::bucket_bits`], and the last bucket.
    buckets: Option<(usize, Int)>,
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

        let deliver = |key: Int, share: &[Int]| {
            when(!key.lt(0), || {
                let slot = self.slot(key);
                let is_cached = owners.map_or(Bool::TRUE, |owners| owners.load(slot).eq(key));
                when(is_cached, || cache.merge(slot, share));
                when(!is_cached, || self.bins.merge(key, share));
            });
        };
        let run = matches!(self.rule, Rule::Floating).then(Run::new);
        for_each(start + thread(), end, UNROLL * THREADS, |first| {
            for (key, share) in self.read(first, end) {
                let (key, share) =
                    run.as_ref().map_or_else(|| (key, share.clone()), |run| run.push(key, &share));
                deliver(key, &share);
            }
        });
        if let Some((key, share)) = run.map(|run| run.push(no_key(), &[word(0); 2])) {
            deliver(key, &share);
        }
        barrier();
        self.each_slot(|slot| {
            let (key, held) = (
                owners.map_or(slot >> self.copy_bits, |owners| owners.load(slot)),
                cache.load(slot),
            );
            let is_empty = held.iter().fold(word(0), |any, &held| any | held).eq(0);
            when(!is_empty, || self.bins.merge(key, &held));
        });
    }
}

impl Tally {
    /// The keys and the shares of the thread's next entries, from `first` on.
    fn read(&self, first: Int, end: Int) -> Vec<(Int, Vec<Int>)> {
        let positions = (0..UNROLL).map(|step| first + step * THREADS);
        let entries = Vec::from_iter(positions.map(|at| (at.lt(end), self.entries.read(at, end))));
        let keyed = |(exists, entry): &(Bool, Entry)| {
            let bucketed = |(bits, last)| select(*exists, bucket(entry.key, bits, last), no_key());
            (self.buckets.map_or(entry.key, bucketed), self.rule.share(entry, self.entries.dtype))
        };
        let shares = entries.iter().map(keyed).collect();
        self.entries.report(entries.iter().map(|(_, entry)| entry));
        shares
    }

    fn each_slot(&self, body: impl FnOnce(Int)) {
        for_each(thread(), self.slots, THREADS, body);
    }

    /// Neighbouring bins never compete, and nor do those a power of two apart.
    fn slot(&self, key: Int) -> Int {
        if self.has_room {
            return key << self.copy_bits | thread() & ((Int::from(1) << self.copy_bits) - 1);
        }
        let bits = self.slots.ilog2() as usize;
        (key + (key >> bits) + (key >> (2 * bits))) % self.slots
    }

    /// The key that owns each slot, or -1, once the workgroup has passed a barrier.
    fn elect(&self, start: Int, end: Int) -> Memory<Int> {
        let owners = Memory::<Int>::shared(Type::I32, self.slots);
        self.each_slot(|slot| owners.store(slot, no_key()));
        barrier();
        let numbers = (0..self.samples).map(|sample| thread() + sample * THREADS);
        let bids = Vec::from_iter(
            numbers
                .map(|number| (number, self.entries.read(start + number * self.spacing, end).key)),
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

/// The `f64` sum of a thread's latest entries with one key. In shared memory such an addition is a
/// loop of compare-and-swap, which a bin with most of the entries would stall.
struct Run {
    key: Var<Int>,
    sum: Var<Real>,
}

impl Run {
    fn new() -> Self {
        Self { key: Var::new(no_key()), sum: Var::new(Real::constant(Type::F64, 0.0)) }
    }

    /// Gives the key and the share of the run that this entry ends, if it ends one.
    fn push(&self, key: Int, share: &[Int]) -> (Int, Vec<Int>) {
        let (before, sum, amount) =
            (self.key.get(), self.sum.get(), Datum::from_words(share, DType::F64).real());
        self.key.set(key);
        self.sum.set(select(key.eq(before), sum + amount, amount));
        (select(key.eq(before), no_key(), before), Datum::Real(sum).words())
    }
}

/// The bucket of `2^bits` keys that `key` lies in, or the `last` if it is none.
pub fn bucket(key: Int, bits: usize, last: Int) -> Int {
    select(key.lt(0), last, key >> bits)
}

pub fn tally(gpu: &Gpu, entries: &Entries, pass: &Pass<'_>) -> Result<()> {
    let device = gpu.capabilities();
    let is_partitioned = matches!(entries, Entries::Records { .. });
    let (longest, samples) =
        if is_partitioned { (PARTITIONED_TILE, 1) } else { (LONGEST_TILE, SAMPLES) };
    let busy = entries.len() / (device.processors * TILES_PER_PROCESSOR);
    let tile_len = busy.clamp(1, longest).next_multiple_of(UNROLL * THREADS);
    let mut arguments = gpu.arguments();
    let (rule, bins) = (pass.bind)(&mut arguments);
    let room = SLOT_BYTES.min(device.shared_bytes / 3);
    let slots = MOST_SLOTS
        .min(2 * samples * THREADS)
        .min(1 << (room / (4 + rule.bytes(entries.dtype()))).ilog2());
    // Copies end in device memory one by one, so there are only enough to part a warp.
    let copies = (MOST_COPIED / pass.bins).clamp(1, 32);
    let kernel = Tally {
        entries: entries.bind(&mut arguments),
        tile_len: arguments.index(tile_len),
        rule,
        bins,
        slots,
        has_room: pass.bins <= slots,
        copy_bits: arguments.index(copies.ilog2() as usize),
        samples,
        // An odd spacing does not keep step with rows.
        spacing: arguments.index((tile_len / (samples * THREADS)).saturating_sub(1) | 1),
        buckets: pass.bucket_bits.map(|bits| (bits, arguments.index(pass.bins - 1))),
    };
    gpu.launch(kernel, arguments, entries.len().div_ceil(tile_len))
}
