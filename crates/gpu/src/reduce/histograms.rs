//! Medians of long series. Each pass finds one more byte of the keys of the two middle values, from
//! a histogram of the keys that share the bytes found so far.

use gridwave_hal::{DType, Formula, Result, Scalar};

use super::middle::Middle;
use super::space::{Operands, Space};
use crate::builder::{
    Int, Kernel, Memory, THREADS, Type, Var, barrier, for_each, global_thread, group, select,
    thread, when,
};
use crate::exact::{flag, joined, word, words_of};
use crate::hooks::{StoreHook, in_pieces};
use crate::order::Order;
use crate::{Gpu, clear};

/// One for each value of a byte, and for each thread of a workgroup.
const BINS: usize = THREADS;
/// Loads that a thread has in flight.
const UNROLL: usize = 4;
/// The terms for one workgroup: many for each of its additions to device memory.
const CHUNK: usize = 64 * THREADS;
/// The outputs in one round of passes, which bounds the scratch memory to 33 MiB.
const MAX_OUTPUTS: usize = 1 << 14;

/// An output's record starts with a histogram for each middle value. These words follow: the count
/// of NaNs, then for each value the count of keys under its prefix, and the prefix.
const NANS: usize = 2 * BINS;
const SKIPPED: usize = NANS + 1;
const PREFIXES: usize = SKIPPED + 2;
const RECORD: usize = PREFIXES + 4;

#[derive(Hash)]
struct Pass {
    order: Order,
    space: Space,
    records: Memory<Int>,
    /// The bits of a key below the byte that is being found.
    shift: Int,
}

impl Pass {
    /// The bytes found so far of each middle key, with zeros after them.
    fn prefixes(&self, record: Int) -> [Int; 2] {
        [0, 1].map(|side| {
            let words = [0, 1].map(|part| self.records.load(record + PREFIXES + 2 * side + part));
            joined(&words[..self.order.key_type().size() / 4])
        })
    }
}

/// A workgroup adds one chunk of an output's terms to its histograms.
#[derive(Hash)]
struct Count {
    pass: Pass,
    chunks: Int,
}

impl Kernel for Count {
    const NAME: &str = "median_count_bytes";

    fn build(&self) {
        let Pass { order, space, records, shift } = &self.pass;
        let (output, count) = (group() / self.chunks, space.terms.count);
        let (at, record) = (space.outputs.coordinates(output), output * RECORD);
        let prefixes = self.pass.prefixes(record);
        // While the prefixes agree, the first histogram serves both.
        let is_needed = [true.into(), !prefixes[0].eq(prefixes[1])];
        let (bins, nans) = (Memory::shared(Type::U32, 2 * BINS), Var::new(word(0)));
        (0..2).for_each(|side| bins.store(thread() + side * BINS, word(0)));
        barrier();

        let start = (group() % self.chunks).cast(count.ty()) * CHUNK;
        let end = (start + CHUNK).min(count);
        for_each(start + thread(), end, THREADS * UNROLL, |first| {
            let indices = (0..UNROLL).map(|step| first + step * THREADS);
            let keys = indices.map(|index| (index.lt(end), order.key(space.read(&at, index))));
            for (exists, key) in keys.collect::<Vec<_>>() {
                nans.add(flag(exists & key.eq(order.nan())));
                for side in 0..2 {
                    let byte = (key >> *shift) - (prefixes[side] >> *shift);
                    when(exists & is_needed[side] & byte.lt(BINS), || {
                        bins.fetch_add(byte.cast(Type::I32) + side * BINS, 1);
                    });
                }
            }
        });
        barrier();

        let add = |place, amount: Int| {
            when(!amount.eq(0), || _ = records.fetch_add(record + place, amount));
        };
        [thread(), thread() + BINS].into_iter().for_each(|bin| add(bin, bins.load(bin)));
        add(NANS.into(), nans.get());
    }
}

/// A thread extends an output's prefixes by a byte, and clears its counts for the next pass.
#[derive(Hash)]
struct Narrow {
    pass: Pass,
    skips_nan: bool,
    sink: StoreHook,
}

impl Kernel for Narrow {
    const NAME: &str = "median_choose_byte";

    fn build(&self) {
        let Pass { order, space, records, shift } = &self.pass;
        let output = global_thread(space.outputs.count);
        when(output.lt(space.outputs.count), || {
            let (record, terms) = (output * RECORD, space.terms.count.cast(Type::U32));
            let middle = Middle::new(terms, terms - records.load(record + NANS), self.skips_nan);
            let prefixes = self.pass.prefixes(record);
            let second = select(prefixes[0].eq(prefixes[1]), record, record + BINS);
            let keys = [0, 1].map(|side| {
                let skipped = records.load(record + SKIPPED + side);
                let (byte, skipped) =
                    self.find([record, second][side], skipped, middle.ranks[side]);
                let key = prefixes[side] | byte.cast(order.key_type()) << *shift;
                records.store(record + SKIPPED + side, skipped);
                for (part, word) in words_of(key).into_iter().enumerate() {
                    records.store(record + PREFIXES + 2 * side + part, word);
                }
                key
            });
            for_each(0, SKIPPED, 1, |count| records.store(record + count, word(0)));
            when(shift.eq(0), || {
                self.sink.write(&space.outputs.coordinates(output), middle.median(*order, keys));
            });
        });
    }
}

impl Narrow {
    /// The bin of a `histogram` that holds the key of `rank`, and the keys before that bin, given
    /// those that were `skipped` before the first.
    fn find(&self, histogram: Int, skipped: Int, rank: Int) -> (Int, Int) {
        let (passed, found) = (Var::new(skipped), Var::new([word(0), skipped]));
        for_each(0, BINS, 1, |bin| {
            let before = passed.get();
            found.set(select(before.le(rank), [bin.cast(Type::U32), before], found.get()));
            passed.add(self.pass.records.load(histogram + bin));
        });
        found.get().into()
    }
}

pub fn median(gpu: &Gpu, operands: Operands<'_>, skips_nan: bool) -> Result<()> {
    operands.in_parts(MAX_OUTPUTS, |part| passes(gpu, part, skips_nan))
}

fn passes(gpu: &Gpu, operands: Operands<'_>, skips_nan: bool) -> Result<()> {
    let order = Order { dtype: operands.source.dtype(), is_reversed: false };
    let records = clear::zeros(gpu, DType::U32, &[operands.outputs(), RECORD])?.buffer;
    // Choosing a byte reads no term, so it need not bind them.
    let unread = Formula::constant(&operands.source.shape, Scalar::Int(0), order.dtype);
    let is_reduced = |axis| !operands.is_kept(axis);
    for byte in (0..order.dtype.size()).rev() {
        let bind = |source: &Formula| {
            let mut arguments = gpu.arguments();
            let (space, axes) = Space::bind(&mut arguments, Operands { source, ..operands }, &[]);
            let records = arguments.write(&records, Type::U32);
            let shift = arguments.integer(order.key_type(), 8 * byte as i64);
            (Pass { order, space, records, shift }, arguments, axes)
        };
        in_pieces(gpu.capabilities(), &[operands.source], None, is_reduced, |cuts| {
            let source = &*cuts.formula(operands.source);
            let (pass, mut arguments, _) = bind(source);
            let chunks = Operands { source, ..operands }.terms().div_ceil(CHUNK);
            let count = Count { pass, chunks: arguments.index(chunks) };
            gpu.launch(count, arguments, operands.outputs() * chunks)
        })?;
        let (pass, mut arguments, axes) = bind(&unread);
        let narrow =
            Narrow { pass, skips_nan, sink: StoreHook::bind(&mut arguments, operands.sink, &axes) };
        gpu.launch_threads(narrow, arguments, operands.outputs())?;
    }
    Ok(())
}
