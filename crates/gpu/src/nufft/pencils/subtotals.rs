//! Adds up the pieces of a crowd as a tree, so that no cell gets more terms as the crowd grows.
//!
//! Each block of neighbouring pieces has a window in scratch memory, at the corner of its last
//! point. A piece that ends at that corner adds its own window there instead of to the grid. A
//! merge then walks along a group of those windows as a piece walks along points: where the corner
//! changes its sum goes to the grid, and its last sum is a window for the next merge.

use gridwave_hal::{Result, View};

use super::Pencils;
use super::sweep::{Corner, Sweep, Workload, is_same};
use crate::builder::{
    Accumulator, Arguments, Complex, Int, Kernel, Memory, Var, for_each, thread, when,
};
use crate::nufft::batch::Batch;
use crate::nufft::points::Points;
use crate::{Gpu, clear};

/// The pieces of a block. Fewer need more windows, and more make longer sums.
const BLOCK_PIECES: [usize; 2] = [8, 64];
/// A cell gets pieces from each of the bins that reach it, so a bin may add only one piece for so
/// many of the terms that a plain sum may have.
const TERMS_PER_PIECE: usize = 3;
/// The windows that a workgroup merges, one after another.
const GROUP: usize = 16;

/// For each item, a window for every so many sorted points.
pub struct Subtotals {
    windows: View,
    /// The points that a window stands for.
    span: usize,
    /// The most sums that may go to the grid from one corner.
    block_pieces: usize,
}

impl Subtotals {
    /// Zeros for pieces of this length, if some bin has more of them than a plain sum of so many
    /// `terms` may take.
    pub fn for_crowds(
        gpu: &Gpu,
        points: &Points,
        pencils: &Pencils,
        batch: Batch<'_>,
        piece_len: usize,
        terms: usize,
    ) -> Result<Option<Self>> {
        // The windows take no more memory than the values do, or the grid, and can be bound.
        let room = points.count.max(points.grid.cells.iter().product());
        let room =
            room.min(gpu.capabilities().bindable_bytes() / 2 / points.precision.complex().size());
        let least = (points.count.div_ceil(piece_len) * pencils.volume()).div_ceil(room);
        let plain_pieces = terms / TERMS_PER_PIECE;
        let block_pieces = plain_pieces.clamp(BLOCK_PIECES[0], BLOCK_PIECES[1]).max(least);
        if points.fullest_bin.div_ceil(piece_len) <= plain_pieces.max(block_pieces) {
            return Ok(None);
        }
        let span = block_pieces * piece_len;
        let shape = [batch.len(), points.count.div_ceil(span), pencils.volume()];
        let windows = clear::zeros(gpu, points.precision.complex(), &shape)?;
        Ok(Some(Self { windows, span, block_pieces }))
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>) -> Blocks {
        Blocks {
            places: self.places(arguments),
            pieces: arguments.index(self.block_pieces),
            sums: arguments.accumulate(&self.windows),
        }
    }

    /// Adds the windows to the C-ordered `grid`.
    pub fn add_to(
        self,
        gpu: &Gpu,
        points: &Points,
        pencils: &Pencils,
        batch: Batch<'_>,
        grid: &View,
    ) -> Result<()> {
        let (span, precision) = ((self.span * GROUP).min(points.count), points.precision);
        let shape = [batch.len(), points.count.div_ceil(span), pencils.volume()];
        let next = (shape[1] > self.block_pieces).then(|| gpu.scratch(self.windows.dtype, &shape));
        let next = next.transpose()?.map(|windows| Self { windows, span, ..self });
        let mut arguments = gpu.arguments();
        let workload = Workload { sub_batch_len: 1, piece_len: span, longest_run: None };
        let (sweep, _, groups) =
            Sweep::bind(&mut arguments, points, pencils, grid, batch, workload, &[]);
        let kernel = Merge {
            sweep,
            places: self.places(&mut arguments),
            windows: arguments.read(&self.windows.buffer, precision),
            next: next.as_ref().map(|next| {
                (next.places(&mut arguments), arguments.write(&next.windows.buffer, precision))
            }),
            grid: arguments.accumulate(grid),
        };
        gpu.launch(kernel, arguments, groups)?;
        next.map_or(Ok(()), |next| next.add_to(gpu, points, pencils, batch, grid))
    }

    fn places(&self, arguments: &mut Arguments<'_>) -> Places {
        let shape = &self.windows.layout.shape;
        let ty = Arguments::index_type(2 * self.windows.layout.len());
        Places {
            span: arguments.index(self.span),
            count: arguments.index(shape[1]),
            volume: arguments.integer(ty, shape[2] as i64),
        }
    }
}

/// Where the windows of [`Subtotals`] lie, in a kernel.
#[derive(Hash)]
struct Places {
    span: Int,
    /// The windows of each item.
    count: Int,
    /// The cells of each, in a type that can number the words of all.
    volume: Int,
}

impl Places {
    fn corner(&self, sweep: &Sweep, number: Int) -> Corner {
        sweep.last_corner(number * self.span, self.span)
    }

    /// Each of a thread's `cells`, with its index in the window of `item` that has this `number`.
    fn of<'a>(
        &self,
        sweep: &Sweep,
        item: Int,
        number: Int,
        cells: &'a [Vec<Var<Complex>>],
    ) -> impl Iterator<Item = (&'a Var<Complex>, Int)> {
        let (first, threads) = (self.start(item, number) + thread(), sweep.pencils.threads());
        cells.iter().flatten().enumerate().map(move |(step, cell)| (cell, first + step * threads))
    }

    /// A window's cells lie in C order from here on, with its layers as the first axis.
    fn start(&self, item: Int, number: Int) -> Int {
        self.volume * self.count * item + self.volume * number
    }
}

/// [`Subtotals`] in the kernel that fills them.
#[derive(Hash)]
pub struct Blocks {
    places: Places,
    /// In each block.
    pieces: Int,
    pub sums: Accumulator,
}

impl Blocks {
    /// Where the window of the piece's block starts, for a `member` of its sub-batch.
    pub fn start(&self, sweep: &Sweep, member: usize) -> Int {
        self.places.start(sweep.member(member).0, sweep.piece() / self.pieces)
    }

    /// The corner of the piece's block. Asking before the walk hides the time that it takes to load.
    pub fn corner(&self, sweep: &Sweep) -> Corner {
        self.places.corner(sweep, sweep.piece() / self.pieces)
    }

    /// Empties the last `windows` of a piece into its block's, if the two `corners` are the same.
    pub fn take(&self, sweep: &Sweep, corners: [Corner; 2], windows: &[Vec<Vec<Var<Complex>>>]) {
        let block = sweep.piece() / self.pieces;
        when(is_same(corners[0], corners[1]), || {
            for (member, window) in windows.iter().enumerate() {
                for (sum, index) in self.places.of(sweep, sweep.member(member).0, block, window) {
                    drain(sum, |amount| self.sums.add(index, amount));
                }
            }
        });
    }
}

/// Gives a `sum` to `add` unless it is zero, and leaves zero in its place.
pub fn drain(sum: &Var<Complex>, add: impl FnOnce(Complex)) {
    let amount = sum.get();
    when(!amount.is_zero(), || add(amount));
    sum.set(Complex::zero(amount.re.ty()));
}

#[derive(Hash)]
struct Merge {
    /// Its pieces are the groups.
    sweep: Sweep,
    places: Places,
    windows: Memory<Complex>,
    /// Without them, the last sum goes to the grid too.
    next: Option<(Places, Memory<Complex>)>,
    grid: Accumulator,
}

impl Kernel for Merge {
    const NAME: &str = "merge_windows";

    fn threads(&self) -> usize {
        self.sweep.pencils.threads()
    }

    fn build(&self) {
        let Self { sweep, places, .. } = self;
        let (sums, item, first) = (sweep.window(), sweep.member(0).0, sweep.piece() * GROUP);
        let corner = Var::new(places.corner(sweep, first));
        let retire = || {
            sweep.each_layer(sweep.all_layers(), corner.get(), |layer, cells| {
                for (sum, cell) in sums[layer].iter().zip(cells) {
                    let cell = sweep.first_cell(0) + cell;
                    drain(sum, |amount| {
                        when(sweep.grids.holds(cell), || self.grid.add(cell, amount))
                    });
                }
            });
        };
        for_each(first, (first + GROUP).min(places.count), 1, |number| {
            let moved = places.corner(sweep, number);
            when(!is_same(moved, corner.get()), || {
                retire();
                corner.set(moved);
            });
            for (sum, index) in places.of(sweep, item, number, &sums) {
                sum.add(self.windows.load(index));
            }
        });
        let Some((places, windows)) = &self.next else { return retire() };
        for (sum, index) in places.of(sweep, item, sweep.piece(), &sums) {
            windows.store(index, sum.get());
        }
    }
}
