//! Folds a block of the points, and sorts it by bucket onto its shelf.

use gridwave_hal::{Precision, Result};

use super::board::{Board, List};
use super::sizes::{COUNTERS, Workgroup};
use super::table::{LEN_BITS, Table};
use crate::builder::{
    Arguments, Int, Kernel, Memory, Real, Type, Var, for_each, group, guarded, thread, when,
};
use crate::exact::{joined, word, words_of};
use crate::nufft::sort::bins::Binning;
use crate::nufft::sort::job::{Job, LARGEST_MAGNITUDE, Lists, Reader};
use crate::sort::runs::{Item, Runs};

/// The points whose coordinates a thread asks for together.
const IN_FLIGHT: usize = 2;

#[derive(Hash)]
struct Fill {
    workgroup: Workgroup,
    reader: Reader,
    binning: Binning,
    rank: usize,
    precision: Precision,
    buckets: Int,
    bucket_len: Int,
    /// The distance between the lists of the axes.
    pitch: Int,
    keys: Memory<Int>,
    order: Memory<Int>,
    offsets: Memory<Real>,
    runs: Memory<[Int; 2]>,
}

impl Kernel for Fill {
    const NAME: &str = "shelve_points";

    fn threads(&self) -> usize {
        self.workgroup.threads
    }

    fn build(&self) {
        let (board, first) =
            (Board::new(self.workgroup, self.precision), group() * self.workgroup.len());
        let len = (self.reader.coordinates.points.count - first).min(self.workgroup.len());
        self.fold(&board, first, len);
        // A thread reads back only what it has stored itself.
        let keys = Vec::from_iter(
            board.places.iter().map(|&at| guarded(at.lt(len), word(0), || board.words.load(at))),
        );
        let item = |(at, &key): (&Int, &Int)| Item {
            exists: at.lt(len),
            bucket: self.binning.bin_of_key(key) / self.bucket_len,
        };
        let items = Vec::from_iter(board.places.iter().zip(&keys).map(item));
        let (_, slots) = Runs::arrange([self.threads(), COUNTERS], &items, |bucket, start, len| {
            when(bucket.lt(self.buckets), || {
                self.runs
                    .store(group() * self.buckets + bucket, [0.into(), start << LEN_BITS | len])
            });
            start
        });
        let point = |own: usize| (board.places[own].lt(len), first + board.places[own]);
        let load = |list: List, own: usize| match (list, point(own)) {
            (List::Offsets(axis), (exists, point)) => {
                let zero = Real::constant(self.precision, 0.0);
                words_of(
                    guarded(exists, zero, || self.offsets.load(self.pitch * axis + point)).bits(),
                )
            }
            (_, (_, point)) => words_of(point),
        };
        board.pass((&keys, self.rank), &slots, load, |list, own, words| {
            let (exists, point) = point(own);
            when(exists, || match list {
                List::Keys => self.keys.store(point, words[0]),
                List::Order => self.order.store(point, words[0]),
                List::Offsets(axis) => {
                    self.offsets.store(self.pitch * axis + point, Real::from_bits(joined(words)))
                }
            });
        });
    }
}

impl Fill {
    /// Leaves the keys of `len` points on the `board`. Their offsets wait on the shelf, and so in the cache.
    fn fold(&self, board: &Board, first: Int, len: Int) {
        let (threads, largest) = (self.threads(), Var::new(word(0)));
        for_each(thread(), len, IN_FLIGHT * threads, |start| {
            let places = (0..IN_FLIGHT).map(|step| start + step * threads);
            let read = |at: Int| (at, Vec::from_iter(self.reader.coordinates.read(first + at)));
            for (at, words) in Vec::from_iter(places.map(read)) {
                when(at.lt(len), || {
                    let folded = self.reader.fold(first + at, words);
                    board.words.store(at, self.binning.key(&folded.cells));
                    for (axis, offset) in folded.offsets.into_iter().enumerate() {
                        self.offsets.store(self.pitch * axis + first + at, offset);
                    }
                    largest.set(largest.get().max(folded.magnitude));
                });
            }
        });
        self.reader.report.0.raise(LARGEST_MAGNITUDE, largest.get());
    }
}

/// Fills the `shelves`, and the runs of the `table`.
pub fn fill(job: &Job<'_>, shelves: &Lists, table: &Table) -> Result<()> {
    let (mut arguments, rank, precision) =
        (job.gpu.arguments(), job.axes.len(), job.spec.precision);
    let kernel = Fill {
        workgroup: table.sizes.workgroup,
        reader: job.reader(&mut arguments),
        binning: job.binning(&mut arguments),
        rank,
        precision,
        buckets: arguments.index(table.sizes.buckets),
        bucket_len: arguments.index(table.sizes.bucket_len),
        pitch: arguments.integer(Arguments::index_type(rank * job.count), job.count as i64),
        keys: arguments.write(&shelves.cells, Type::U32),
        order: arguments.write(&shelves.order, Type::U32),
        offsets: arguments.write(&shelves.offsets, precision),
        runs: arguments.write(&table.runs, Type::I32),
    };
    job.gpu.launch(kernel, arguments, table.sizes.shelves)
}
