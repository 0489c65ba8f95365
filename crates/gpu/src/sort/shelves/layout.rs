//! The sizes of shelves, and their memory in a kernel.

use gridwave_hal::Buffer;

use crate::Capabilities;
use crate::builder::{Arguments, Int, Memory, Type};

pub const MOST_RUNS: usize = 2048;
pub const MOST_REGIONS: usize = 256;
/// The most numbers whose greatest the ledger keeps.
pub const PEAKS: usize = 4;
/// A run is listed as its length in so many bits, below its start.
pub const LEN_BITS: usize = 16;
/// The shared memory for a block's records. More makes the runs longer, and leaves room for fewer workgroups.
const BLOCK_BYTES: usize = 64 << 10;
/// The most items of a thread, which keeps those of a workgroup's shelves under 2^22.
const MOST_DEPTH: usize = 12;
/// The same where there are few.
const SHORT_DEPTH: usize = 4;
/// The most counters of one run.
const MOST_COPIES: usize = 8;

/// Those of a workgroup that fills or collects.
pub fn threads(device: &Capabilities) -> usize {
    if device.max_threads >= 512 { 512 } else { 256 }
}

/// The items that each thread brings to a shelf.
pub fn depth(device: &Capabilities, words: usize) -> usize {
    let room = device.shared_bytes.saturating_sub(4 * (2 * MOST_RUNS + MOST_REGIONS + 16));
    (room.min(BLOCK_BYTES) / (4 * words * threads(device))).min(MOST_DEPTH)
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub count: usize,
    pub bins: usize,
    pub shelves: usize,
    words: usize,
    depth: usize,
}

impl Shape {
    pub fn new(device: &Capabilities, count: usize, words: usize, bins: usize) -> Self {
        // Short shelves keep the device busy.
        let is_few = count < SHORT_DEPTH * threads(device) * device.processors;
        let depth = depth(device, words).min(if is_few { SHORT_DEPTH } else { usize::MAX });
        Self { count, bins, shelves: count.div_ceil(depth * threads(device)), words, depth }
    }

    pub fn runs(self) -> usize {
        self.bins.min(MOST_RUNS)
    }

    pub fn ledger_len(self) -> usize {
        self.bins + PEAKS + if self.bins > MOST_RUNS { 2 * MOST_REGIONS + self.shelves } else { 0 }
    }

    /// The `buffers` hold the records, the runs and the ledger.
    pub fn bind(self, arguments: &mut Arguments<'_>, buffers: [&Buffer; 3], write: bool) -> Bound {
        let records = match self.words {
            2 => Records::Pairs(arguments.bind(buffers[0], Type::U32, write, None).0),
            words => {
                Records::Quads(arguments.bind(buffers[0], Type::U32, write, None).0, words / 4)
            }
        };
        let [runs, ledger] =
            [1, 2].map(|own| arguments.bind(buffers[own], Type::I32, write, None).0);
        // Threads that meet at one counter take turns, so each run has a few where there is room.
        let copy_bits = (MOST_RUNS / self.runs()).min(MOST_COPIES).ilog2() as usize;
        let [count, bins, shelves, copy_bits] =
            [self.count, self.bins, self.shelves, copy_bits].map(|own| arguments.index(own));
        let (threads, has_regions) = (threads(arguments.capabilities()), self.bins > MOST_RUNS);
        Bound {
            records,
            runs,
            ledger,
            count,
            bins,
            shelves,
            copy_bits,
            threads,
            depth: self.depth,
            has_regions,
        }
    }
}

#[derive(Clone, Copy, Hash)]
pub struct Bound {
    pub records: Records,
    /// By shelf.
    pub runs: Memory<Int>,
    /// About the items of each bin, and then the peaks. With regions, then come the [spans](Self::span) and the
    /// [marks](Self::marks).
    pub ledger: Memory<Int>,
    pub count: Int,
    pub bins: Int,
    pub shelves: Int,
    pub copy_bits: Int,
    pub threads: usize,
    pub depth: usize,
    pub has_regions: bool,
}

impl Bound {
    pub fn shelf_len(&self) -> usize {
        self.depth * self.threads
    }

    pub fn runs_of_a_shelf(&self) -> Int {
        self.bins.min(MOST_RUNS)
    }

    /// The places of the number of shelves from a region's first on, and up to its last.
    pub fn span(&self, region: Int) -> [Int; 2] {
        [0, 1].map(|end| self.bins + region * 2 + (PEAKS + end))
    }

    /// The place of a word that has the bit `region % 31` for each region on the `shelf`.
    pub fn marks(&self, shelf: Int) -> Int {
        self.bins + shelf + (PEAKS + 2 * MOST_REGIONS)
    }
}

pub fn mark_of(region: Int) -> Int {
    Int::from(1) << (region % 31)
}

#[derive(Clone, Copy, Hash)]
pub enum Records {
    Pairs(Memory<[Int; 2]>),
    /// With the number of them in a record.
    Quads(Memory<[Int; 4]>, usize),
}

impl Records {
    /// The same kind, with `len` records in shared memory.
    pub fn shared(self, len: usize) -> Self {
        match self {
            Self::Pairs(_) => Self::Pairs(Memory::shared(Type::U32, len)),
            Self::Quads(_, quads) => Self::Quads(Memory::shared(Type::U32, len * quads), quads),
        }
    }

    pub fn load(self, place: Int) -> Vec<Int> {
        match self {
            Self::Pairs(pairs) => pairs.load(place).to_vec(),
            Self::Quads(all, quads) => {
                (0..quads).flat_map(|own| all.load(place * quads + own)).collect()
            }
        }
    }

    /// Missing `words` are zero.
    pub fn store(self, place: Int, words: &[Int]) {
        let word =
            |number: usize| words.get(number).copied().unwrap_or(Int::constant(Type::U32, 0));
        match self {
            Self::Pairs(pairs) => pairs.store(place, [0, 1].map(word)),
            Self::Quads(all, quads) => (0..quads).for_each(|own| {
                all.store(place * quads + own, std::array::from_fn(|lane| word(4 * own + lane)));
            }),
        }
    }
}
