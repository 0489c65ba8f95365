//! A pass over entries that are [shelved](crate::sort::shelves) by buckets of bins, so that all the
//! atomic operations of an entry are in shared memory.
//!
//! There an addition of real numbers is a loop of compare-and-swap, several times as slow as one of
//! integers. So `f32` values are added in a fixed point that the largest of all decides. The few that
//! it would round go to device memory.

use gridwave_hal::{DType, Result};

use super::rules::{Rule, Store};
use super::tally::Pass;
use crate::builder::{
    Bool, Int, Kernel, Real, THREADS, Type, barrier, for_each, group, select, thread, when,
};
use crate::check::{Finding, Flag, Subject, is_outvoted};
use crate::exact::{biased_exponent, joined, power_of_two, word};
use crate::hooks::Datum;
use crate::scatter::entries::{Entries, Entry, Reader};
use crate::sort::sampled_neighbours;
use crate::sort::shelves::{Collector, Filler, Item, MOST_RUNS, Shelves};
use crate::wide::Wide;
use crate::{Capabilities, Gpu, clear};

/// The shared memory for a bucket's bins.
const BUCKET_BYTES: usize = 64 << 10;
/// Fewer entries than this, or than so many for each bin, are tallied sooner as they come.
const LEAST_ENTRIES: usize = 1 << 21;
const DENSE: usize = 2;
/// The bins that a plain tally keeps in shared memory anyway.
const FEW_BINS: usize = 2048;
/// The most workgroups beside one for each bucket. Each adds a whole bucket to the bins.
const MOST_HELPERS: usize = 2048;
/// From so many entries on, it pays to wait for a look at their order.
const PROBED: usize = 1 << 23;
/// The entries that a thread has in flight.
const UNROLL: usize = 4;

pub struct Shelved {
    shelves: Shelves,
    /// A bucket has `2^this` bins.
    bits: usize,
    count: usize,
    dtype: DType,
}

/// The bits of a bucket whose bins have so many `bytes` each, if it pays to shelve these `entries`.
pub fn bucket_bits(
    device: &Capabilities,
    entries: &Entries,
    bins: usize,
    bytes: usize,
) -> Option<usize> {
    let bits = (BUCKET_BYTES.min(device.shared_bytes * 3 / 4) / bytes).ilog2() as usize;
    let pays = bins > FEW_BINS && entries.len() >= LEAST_ENTRIES.max(DENSE * bins);
    let fits = bins <= MOST_RUNS << bits && Shelves::fit(device, entries.dtype().size() / 2);
    (pays && fits).then_some(bits)
}

/// Whether the steps may take the `entries` to have none, which a [`Probe`] then makes sure of.
pub fn has_no_order(gpu: &Gpu, entries: &Entries) -> Result<bool> {
    if entries.len() < PROBED || gpu.is_careful() {
        return Ok(entries.len() < PROBED);
    }
    let mut arguments = gpu.arguments();
    let unsuited = Flag::bind(&mut arguments, Finding::Unsuited, true);
    gpu.launch(Probe { entries: entries.bind(&mut arguments), unsuited }, arguments, 1)?;
    gpu.check(Subject::Index);
    gpu.await_check();
    Ok(true)
}

impl Shelved {
    pub fn new(gpu: &Gpu, entries: &Entries, bins: usize, bits: usize) -> Result<Self> {
        let (count, dtype, mut arguments) = (entries.len(), entries.dtype(), gpu.arguments());
        let shelves = Shelves::new(gpu, count, dtype.size() / 2, bins.div_ceil(1 << bits))?;
        clear::clear(gpu, &[&shelves.ledger])?;
        let (filler, groups) = shelves.filler(&mut arguments);
        gpu.launch(
            Shelve { entries: entries.bind(&mut arguments), bits, filler },
            arguments,
            groups,
        )?;
        entries.finish_check(gpu);
        Ok(Self { shelves, bits, count, dtype })
    }

    pub fn tally(&self, gpu: &Gpu, pass: &Pass<'_>) -> Result<()> {
        let (mut arguments, piece_len) =
            (gpu.arguments(), (self.count / MOST_HELPERS).max(2 << self.bits));
        let ((rule, bins), (collector, groups)) =
            ((pass.bind)(&mut arguments), self.shelves.collector(&mut arguments, piece_len));
        let is_fixed = matches!(rule, Rule::Floating) && self.dtype == DType::F32;
        let room =
            is_fixed.then(|| arguments.index(62 - self.count.next_power_of_two().ilog2() as usize));
        let kernel =
            TallyBucket { collector, bits: self.bits, dtype: self.dtype, rule, bins, room };
        gpu.launch(kernel, arguments, groups)
    }
}

#[derive(Hash)]
struct Shelve {
    entries: Reader,
    bits: usize,
    filler: Filler,
}

impl Kernel for Shelve {
    const NAME: &str = "shelve_entries";

    fn threads(&self) -> usize {
        self.filler.threads()
    }

    fn residents(&self) -> usize {
        2
    }

    fn build(&self) {
        let read = |number: Int| self.entries.read(number, self.entries.count);
        let entries = Vec::from_iter(self.filler.numbers().into_iter().map(read));
        self.entries.report(&entries);
        let exponent = |Entry { value, .. }: &Entry| {
            let own = biased_exponent(value[0]);
            select(own.eq(0xff), 0.into(), own)
        };
        let peak = (self.entries.dtype == DType::F32)
            .then(|| entries.iter().map(exponent).fold(0.into(), Int::max));
        let item = |Entry { key, value, .. }: Entry| Item {
            exists: !key.lt(0),
            bin: key.max(0) >> self.bits,
            words: [key.cast(Type::U32)].into_iter().chain(value).collect(),
        };
        self.filler.fill(&Vec::from_iter(entries.into_iter().map(item)), peak.as_slice());
    }
}

#[derive(Hash)]
struct TallyBucket {
    collector: Collector,
    bits: usize,
    dtype: DType,
    rule: Rule,
    bins: Store,
    /// For sums in fixed point, the bits below the largest value's leading one.
    room: Option<Int>,
}

impl Kernel for TallyBucket {
    const NAME: &str = "tally_buckets";

    fn threads(&self) -> usize {
        self.collector.threads()
    }

    fn build(&self) {
        let (piece, len) = (self.collector.piece(group()), 1 << self.bits);
        when(piece.may_have_items, || {
            let first = piece.bin << self.bits;
            // A value is so many units.
            let scale = self
                .room
                .map(|room| power_of_two(room + 127 - self.collector.peak(0.into()), Type::F64));
            let own = match scale {
                Some(_) => Store::Limbs { sums: Wide::shared(len), limbs: 1, plane: len.into() },
                None => self.bins.shared(len),
            };
            for_each(thread(), len, self.threads(), |bin| own.clear(bin));
            let below = self.room.map(|room| room - 23 - self.collector.peak(0.into()));
            let add = |words: &[Int]| {
                let (key, value) = (words[0].cast(Type::I32), &words[1..=self.dtype.size() / 4]);
                let entry = Entry { key, value: value.to_vec(), is_out_of_range: Bool::FALSE };
                let share = || self.rule.share(&entry, self.dtype);
                let (Some(below), Store::Limbs { sums, .. }) = (below, own) else {
                    return own.merge(key & (len - 1), &share());
                };
                let (fits, amount) = fixed(value[0], below);
                when(fits, || sums.add(key & (len - 1), amount));
                when(!fits & !(value[0] << 1).eq(0), || self.bins.merge(key, &share()));
            };
            let round = |records: Vec<(Bool, Vec<Int>)>| {
                records.iter().for_each(|(exists, words)| when(*exists, || add(words)))
            };
            self.collector.each_round(&piece, UNROLL, round, |_, _| ());
            barrier();
            for_each(thread(), len, self.threads(), |bin| {
                let held = own.load(bin);
                let is_empty = held.iter().fold(word(0), |any, &held| any | held).eq(0);
                when(!is_empty, || {
                    let real = |scale: Real| {
                        Datum::Real(
                            Real::from_int(Type::F64, joined(&held).cast(Type::I64)) / scale,
                        )
                        .words()
                    };
                    self.bins.merge(first | bin, &scale.map_or(held.clone(), real));
                });
            });
        });
    }
}

/// The `bits` of an `f32` as two words of a fixed-point sum, whose last place lies `below` the
/// exponent 0 by so many bits. Also gives whether they hold it exactly.
fn fixed(bits: Int, below: Int) -> (Bool, [Int; 2]) {
    let exponent = biased_exponent(bits);
    let (shift, size) =
        (exponent + below, (bits & word(0x7f_ffff) | word(1 << 23)).cast(Type::I32));
    let (own, places) = (select(bits.lt(word(1 << 31)), size, Int::from(0) - size), shift & 31);
    let words = [own << places, own >> ((Int::from(32) - places) & 31)];
    (!shift.lt(1) & (exponent - 1).is_below(0xfe.into()), words.map(|own| own.cast(Type::U32)))
}

/// Finds the entries [unsuited](Finding::Unsuited) if most in a sample have a key next to their
/// successor's. A plain tally merges those before they reach memory.
#[derive(Hash)]
struct Probe {
    entries: Reader,
    unsuited: Flag,
}

impl Kernel for Probe {
    const NAME: &str = "probe_order";

    fn build(&self) {
        let count = self.entries.count;
        let [own, next] = sampled_neighbours(count).map(|at| self.entries.read(at, count).key);
        self.unsuited.raise_if(is_outvoted((next - own + 1).is_below(3.into()), THREADS * 3 / 4));
    }
}
