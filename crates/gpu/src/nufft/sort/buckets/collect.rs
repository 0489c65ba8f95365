//! Collects each share of a bucket from the shelves, and sorts it by bin.

use gridwave_hal::{Buffer, Precision, Result};

use super::board::{Board, List};
use super::shares::{Share, Shares};
use super::sizes::COUNTERS;
use super::table::Table;
use crate::builder::{
    Arguments, Int, Kernel, Memory, Real, Type, Var, barrier, for_each, guarded, thread, when,
};
use crate::exact::{joined, words_of};
use crate::nufft::sort::bins::Binning;
use crate::nufft::sort::job::{FULLEST_BIN, Job, Lists};
use crate::nufft::summary::Report;
use crate::sort::runs::{Item, Runs};
use crate::sort::scan;

/// What both kernels read.
#[derive(Hash)]
struct Keys {
    shares: Shares,
    binning: Binning,
    keys: Memory<Int>,
    report: Report,
}

impl Keys {
    /// Also gives the workgroups.
    fn bind(
        arguments: &mut Arguments<'_>,
        job: &Job<'_>,
        shelves: &Lists,
        table: &Table,
    ) -> (Self, usize) {
        let ((shares, groups), binning) = (Shares::bind(arguments, table), job.binning(arguments));
        let (keys, report) =
            (arguments.read(&shelves.cells, Type::U32), job.summary.bind(arguments));
        (Self { shares, binning, keys, report }, groups)
    }

    /// The place on the shelves of each of the thread's points. Any past the end of the `share` is its last.
    fn sources(&self, share: &Share, board: &Board) -> Vec<Int> {
        self.shares.list_sources(share, self.shares.workgroup.threads, board.words);
        board
            .places
            .iter()
            .map(|at| board.words.load(at.min(share.len - 1)).cast(Type::I32))
            .collect()
    }

    /// The number of a point's bin in its bucket.
    fn bin(&self, share: &Share, key: Int) -> Int {
        self.binning.bin_of_key(key) - share.first_bin
    }
}

#[derive(Hash)]
struct CountBins {
    keys: Keys,
    counts: Memory<Int>,
}

impl Kernel for CountBins {
    const NAME: &str = "count_bins";

    fn threads(&self) -> usize {
        self.keys.shares.workgroup.threads
    }

    fn build(&self) {
        let (share, threads) = (self.keys.shares.own(), self.threads());
        when(Int::from(0).lt(share.len) & share.is_whole & thread().eq(0), || {
            _ = self.counts.fetch_add(share.first_bin, share.len)
        });
        when(Int::from(0).lt(share.len) & !share.is_whole, || {
            let counters = Memory::<Int>::shared(Type::I32, COUNTERS);
            for_each(thread(), COUNTERS, threads, |bin| counters.store(bin, 0.into()));
            let board = Board::new(self.keys.shares.workgroup, Precision::Single);
            let keys = Vec::from_iter(
                self.keys.sources(&share, &board).into_iter().map(|own| self.keys.keys.load(own)),
            );
            for (at, key) in board.places.iter().zip(keys) {
                when(at.lt(share.len), || _ = counters.fetch_add(self.keys.bin(&share, key), 1));
            }
            barrier();
            let fullest = Var::new(Int::from(0));
            for_each(thread(), COUNTERS, threads, |bin| {
                let count = counters.load(bin);
                let total = guarded(!count.eq(0), count, || {
                    self.counts.fetch_add(share.first_bin + bin, count) + count
                });
                fullest.set(fullest.get().max(total));
            });
            self.keys.report.0.raise(FULLEST_BIN, fullest.get());
        });
    }
}

/// Gives where each bin starts, in the buckets that workgroups share.
pub fn count_bins(job: &Job<'_>, shelves: &Lists, table: &Table) -> Result<Buffer> {
    let (counts, mut arguments) =
        (scan::zeroed_counts(job.gpu, job.bins.count(job.grid))?, job.gpu.arguments());
    let (keys, groups) = Keys::bind(&mut arguments, job, shelves, table);
    job.gpu.launch(
        CountBins { keys, counts: arguments.write(&counts.buffer, Type::I32) },
        arguments,
        groups,
    )?;
    scan::exclusive(job.gpu, &counts).map(|()| counts.buffer)
}

#[derive(Hash)]
struct Collect {
    keys: Keys,
    rank: usize,
    precision: Precision,
    /// The distance between the lists of the axes.
    pitch: Int,
    next: Memory<Int>,
    order: Memory<Int>,
    offsets: Memory<Real>,
    sorted_cells: Memory<Int>,
    sorted_order: Memory<Int>,
    sorted_offsets: Memory<Real>,
}

impl Kernel for Collect {
    const NAME: &str = "collect_points";

    fn threads(&self) -> usize {
        self.keys.shares.workgroup.threads
    }

    fn build(&self) {
        let share = self.keys.shares.own();
        when(Int::from(0).lt(share.len), || self.sort(&share));
    }
}

impl Collect {
    fn sort(&self, share: &Share) {
        let (board, fullest) =
            (Board::new(self.keys.shares.workgroup, self.precision), Var::new(Int::from(0)));
        let sources = self.keys.sources(share, &board);
        let keys = Vec::from_iter(sources.iter().map(|&source| self.keys.keys.load(source)));
        let item = |(at, &key): (&Int, &Int)| Item {
            exists: at.lt(share.len),
            bucket: self.keys.bin(share, key),
        };
        let items = Vec::from_iter(board.places.iter().zip(&keys).map(item));
        let (runs, slots) = Runs::arrange([self.threads(), COUNTERS], &items, |bin, start, len| {
            fullest.set(fullest.get().max(len));
            guarded(!share.is_whole & !len.eq(0), share.start + start, || {
                self.next.fetch_add(share.first_bin + bin, len)
            })
        });
        self.keys.report.0.raise(FULLEST_BIN, fullest.get());

        let load = |list: List, own: usize| match list {
            List::Offsets(axis) => {
                words_of(self.offsets.load(self.pitch * axis + sources[own]).bits())
            }
            _ => words_of(self.order.load(sources[own])),
        };
        let mut destinations = Vec::new();
        board.pass((&keys, self.rank), &slots, load, |list, own, words| {
            let at = board.places[own];
            destinations.extend(
                matches!(list, List::Keys)
                    .then(|| runs.destination(self.keys.bin(share, words[0]), at)),
            );
            when(at.lt(share.len), || self.store(list, destinations[own], words));
        });
    }

    fn store(&self, list: List, point: Int, words: &[Int]) {
        match list {
            List::Keys => {
                for (axis, cell) in self.keys.binning.cells_of_key(words[0]).into_iter().enumerate()
                {
                    self.sorted_cells.store(self.pitch * axis + point, cell);
                }
            }
            List::Order => self.sorted_order.store(point, words[0].cast(Type::I32)),
            List::Offsets(axis) => {
                self.sorted_offsets.store(self.pitch * axis + point, Real::from_bits(joined(words)))
            }
        }
    }
}

/// Fills the `sorted` lists. Shares of a bucket take their places from the `next` free ones of its bins.
pub fn collect(
    job: &Job<'_>,
    shelves: &Lists,
    table: &Table,
    next: &Buffer,
    sorted: &Lists,
) -> Result<()> {
    let (mut arguments, rank, precision) =
        (job.gpu.arguments(), job.axes.len(), job.spec.precision);
    let (keys, groups) = Keys::bind(&mut arguments, job, shelves, table);
    let kernel = Collect {
        keys,
        rank,
        precision,
        pitch: arguments.integer(Arguments::index_type(rank * job.count), job.count as i64),
        next: arguments.write(next, Type::I32),
        order: arguments.read(&shelves.order, Type::I32),
        offsets: arguments.read(&shelves.offsets, precision),
        sorted_cells: arguments.write(&sorted.cells, Type::I32),
        sorted_order: arguments.write(&sorted.order, Type::I32),
        sorted_offsets: arguments.write(&sorted.offsets, precision),
    };
    job.gpu.launch(kernel, arguments, groups)
}
