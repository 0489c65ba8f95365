//! The sweep of a window along a piece of the sorted points, which both directions share.
//!
//! The window's planes form a ring: plane `p` of the grid lives in layer `p % depth`. Registers then
//! never move, and each point's weights are rotated to match.

use gridwave_hal::{Layout, Shape, View};

use super::Pencils;
use crate::Capabilities;
use crate::builder::{
    Arguments, Bool, Complex, Int, Memory, Real, Traced, Type, Var, barrier, for_each, group,
    select, thread, when,
};
use crate::hooks::Coordinates;
use crate::nufft::batch::{Batch, Items, SubBatches};
use crate::nufft::grid::Grids;
use crate::nufft::points::{Points, Sorted};

/// The most points whose weights are in shared memory at once, each computed by one thread.
pub const STAGED: usize = 32;
/// The longest piece. Each piece starts or ends with a whole window's traffic, but neighbouring
/// pencils meet in the cache only if the pieces that run together are short.
const LONGEST_PIECE: usize = 192;
/// For the same reason, a piece in three dimensions stands for no more cells than this.
const PIECE_CELLS: usize = 650;
/// The pieces for each multiprocessor, below which they get shorter to keep the device busy.
const PIECES_PER_PROCESSOR: usize = 64;

/// Most of a sweep's loop is staging and moving, so it counts as one turn for so many points.
const STAGED_SHARE: usize = 4;

/// A grid cell, padded to three axes at the end.
pub type Corner = [Int; 3];

/// What one workgroup takes: so many items, at so many of the sorted points.
#[derive(Clone, Copy)]
pub struct Workload {
    pub sub_batch_len: usize,
    pub piece_len: usize,
    /// After so many points of one bin in a row, the window starts afresh.
    pub longest_run: Option<usize>,
}

#[derive(Hash)]
pub struct Sweep {
    pub pencils: Pencils,
    pub points: Sorted,
    order: Memory<Int>,
    piece_len: Int,
    pieces: Int,
    longest_run: Option<Int>,
    items: Items,
    sub_batches: SubBatches,
    pub grids: Grids,
}

/// What a thread has loaded of the point that it stages.
pub struct Fetched<'a> {
    pub point: Int,
    pub cells: &'a [Int],
    /// Those of the point before.
    pub cells_before: &'a [Int],
    pub offsets: &'a [Real],
    pub values: &'a [Real],
}

/// Whether two windows lie in one place.
pub fn is_same(one: Corner, other: Corner) -> Bool {
    (0..3).fold(Bool::TRUE, |all, axis| all & one[axis].eq(other[axis]))
}

impl Sweep {
    /// The fastest length of a piece, up to the `longest`, for so many `sub_batches`.
    pub fn piece_len(
        device: &Capabilities,
        points: &Points,
        sub_batches: usize,
        longest: usize,
    ) -> usize {
        let cells: usize = points.grid.cells.iter().product();
        let cached = (PIECE_CELLS * points.count / cells).max(2 * STAGED);
        let longest = if points.grid.cells.len() == 3 { longest.min(cached) } else { longest };
        Self::busy_len(
            device,
            points.count * sub_batches,
            PIECES_PER_PROCESSOR,
            longest.min(LONGEST_PIECE),
        )
    }

    /// The length up to the `longest` that leaves each multiprocessor so many `pieces` of all the `work`.
    pub fn busy_len(device: &Capabilities, work: usize, pieces: usize, longest: usize) -> usize {
        (work / (device.processors * pieces)).min(longest).max(STAGED) / STAGED * STAGED
    }

    /// A sweep of `grid`, for values that `layouts` index. Also gives the axes to bind those along,
    /// and the number of workgroups.
    pub fn bind(
        arguments: &mut Arguments<'_>,
        points: &Points,
        pencils: &Pencils,
        grid: &View,
        batch: Batch<'_>,
        Workload { sub_batch_len, piece_len, longest_run }: Workload,
        layouts: &[&Layout],
    ) -> (Self, Shape, usize) {
        let (items, axes) = Items::bind(arguments, batch, layouts);
        let pieces = points.count.div_ceil(piece_len);
        arguments.expect_turns(piece_len / STAGED_SHARE);
        let sweep = Self {
            pencils: pencils.clone(),
            points: Sorted::bind(arguments, points),
            order: arguments.read(&points.order, Type::I32),
            piece_len: arguments.index(piece_len),
            pieces: arguments.index(pieces),
            longest_run: longest_run.map(|len| arguments.index(len)),
            items,
            sub_batches: SubBatches::bind(arguments, batch, sub_batch_len),
            grids: Grids::bind(arguments, grid, batch),
        };
        (sweep, axes, pieces * batch.sub_batches(sub_batch_len))
    }

    /// The number of the workgroup's piece in its set.
    pub fn piece(&self) -> Int {
        group() % self.pieces
    }

    /// The corner at the last of `len` points of the set from `first` on, or at the set's last.
    pub fn last_corner(&self, first: Int, len: Int) -> Corner {
        self.corner(self.first_point() + first + len.min(self.points.count - first) - 1)
    }

    /// [`SubBatches::member`] of the workgroup's sub-batch.
    pub fn member(&self, member: usize) -> (Int, Bool) {
        self.sub_batches.member(group() / self.pieces, member)
    }

    /// Where a member's grid starts.
    pub fn first_cell(&self, member: usize) -> Int {
        self.grids.first_cell(self.member(member).0)
    }

    /// The thread's cells of the window, by layer and column, as zeros.
    pub fn window(&self) -> Vec<Vec<Var<Complex>>> {
        let zero = |_| Var::new(Complex::zero(self.points.precision));
        (0..self.pencils.depth).map(|_| (0..self.pencils.columns).map(zero).collect()).collect()
    }

    /// The caller's number of the sorted `point`, in its set.
    pub fn index(&self, point: Int) -> Int {
        self.order.load(point) - self.first_point()
    }

    /// The coordinates of the value of `item` at the point with this `index`.
    pub fn value_at(&self, item: Int, index: Int) -> Coordinates {
        self.items.at(item, index)
    }

    /// The first sorted point of the workgroup's piece, and its end.
    pub fn range(&self) -> (Int, Int) {
        let start = self.first_point() + self.piece() * self.piece_len;
        (start, (start + self.piece_len).min(self.first_point() + self.points.count))
    }

    /// Where the sub-batch's set starts among the points.
    fn first_point(&self) -> Int {
        self.items.set(self.member(0).0) * self.points.count
    }

    /// Takes the workgroup's points in turns of `len`, one for each of the first threads. Whatever they need is
    /// fetched a turn ahead, and with it the `values` at the point's index. After `stage`, `body` gets the number
    /// of points, and the index of the thread's own.
    pub fn each_turn(
        &self,
        len: usize,
        values: impl Fn(Int) -> Vec<Real>,
        stage: impl FnOnce(&Fetched<'_>),
        body: impl FnOnce(Int, Int),
    ) {
        let ((start, end), rank) = (self.range(), self.points.lengths.len());
        let point = |first: Int| (first + thread() % len).min(end - 1);
        let fetch = |first: Int, index: Int| {
            let cells = |point: Int| (0..rank).map(move |axis| self.points.cell(point, axis));
            let cells = cells(point(first)).chain(cells((point(first) - 1).max(0)));
            let offsets = (0..rank).map(|axis| self.points.offset(point(first), axis));
            let later = self.index(point(first + len));
            (
                Vec::from_iter(cells.chain([index, later])),
                Vec::from_iter(offsets.chain(values(index))),
            )
        };
        let (ints, reals) = fetch(start, self.index(point(start)));
        let (ints, reals) = (variables(ints), variables(reals));
        for_each(start, end, len, |first| {
            let (own_ints, own_reals) = (present(&ints), present(&reals));
            let ((cells, indices), (offsets, values)) =
                (own_ints.split_at(2 * rank), own_reals.split_at(rank));
            let (cells, cells_before) = cells.split_at(rank);
            stage(&Fetched { point: point(first), cells, cells_before, offsets, values });
            let (next_ints, next_reals) = fetch(first + len, indices[1]);
            ints.iter().zip(next_ints).for_each(|(variable, next)| variable.set(next));
            reals.iter().zip(next_reals).for_each(|(variable, next)| variable.set(next));
            barrier();
            body((end - first).min(len), indices[0]);
            barrier();
        });
    }

    /// Calls `body` with each of `layers`, and the index in an item's grid of its cell in each column.
    pub fn each_layer(&self, layers: Int, corner: Corner, body: impl Fn(usize, Vec<Int>)) {
        let in_plane = |place: &Coordinates| self.in_plane(corner, place);
        let columns: Vec<_> = self.places().iter().map(in_plane).collect();
        for layer in 0..self.pencils.depth {
            when(!(layers & (1 << layer)).eq(0), || {
                let plane = self.plane_start(corner, layer.into());
                body(layer, columns.iter().map(|&column| plane + column).collect());
            });
        }
    }

    /// The index within its plane of the cell at this `place` across the window.
    pub fn in_plane(&self, corner: Corner, place: &[Int]) -> Int {
        let zero = Int::constant(self.grids.len.ty(), 0);
        (self.along()..).zip(place).fold(zero, |outer, (axis, &step)| {
            outer * self.points.lengths[axis] + self.wrapped(axis, corner[axis] + step)
        })
    }

    /// Where the plane in a `layer` starts in an item's grid.
    pub fn plane_start(&self, corner: Corner, layer: Int) -> Int {
        let depth = self.pencils.depth;
        match self.along() {
            0 => 0.into(),
            _ => self.start_of_plane(corner[0] + (layer + depth - corner[0] % depth).wrap(depth)),
        }
    }

    /// The same by its number, which may lie past the last.
    pub fn start_of_plane(&self, plane: Int) -> Int {
        let one = Int::constant(self.grids.len.ty(), 1);
        self.points.lengths[1..].iter().fold(one, |len, &length| len * length)
            * self.wrapped(0, plane)
    }

    /// A window may be wider than the grid. Its far cells get only zero weights.
    fn wrapped(&self, axis: usize, cell: Int) -> Int {
        let length = self.points.lengths[axis];
        cell.wrap(length).min(length - 1)
    }

    /// A bit for each layer that takes a new plane when the window moves from where it was `before`.
    pub fn layers_passed(&self, before: Corner, corner: Corner, is_fresh: Bool) -> Int {
        let depth = self.pencils.depth;
        let stays = !is_fresh & self.is_same_pencil(before, corner);
        let planes = select(stays, (corner[0] - before[0]).min(depth), depth.into());
        let passed = ((Int::constant(Type::U32, 1) << planes.cast(Type::U32)) - 1)
            << (before[0] % depth).cast(Type::U32);
        (passed | passed >> depth).cast(Type::I32) & self.all_layers()
    }

    pub fn is_same_pencil(&self, one: Corner, other: Corner) -> Bool {
        let across = self.along()..self.points.lengths.len();
        across.fold(Bool::TRUE, |all, axis| all & one[axis].eq(other[axis]))
    }

    /// The bits of every layer.
    pub fn all_layers(&self) -> Int {
        Int::from((1 << self.pencils.depth) - 1)
    }

    /// The number of axes along the pencils: 1, or 0 in one dimension.
    pub fn along(&self) -> usize {
        self.points.lengths.len() - self.pencils.window.len()
    }

    /// The place of each of the thread's columns in the window, on each axis across.
    pub fn places(&self) -> Vec<Coordinates> {
        let Pencils { ref window, columns, .. } = self.pencils;
        let row = window[window.len() - 1];
        let place = |column: usize| {
            let place = [thread() / row + column * (self.pencils.threads() / row), thread() % row];
            place[2 - window.len()..].into()
        };
        (0..columns).map(place).collect()
    }

    /// The corner of the window that holds `point`'s cells.
    pub fn corner(&self, point: Int) -> Corner {
        let axes = 0..self.points.lengths.len();
        self.corner_of(&Vec::from_iter(axes.map(|axis| self.points.cell(point, axis))))
    }

    /// The same for a point with these first `cells`.
    pub fn corner_of(&self, cells: &[Int]) -> Corner {
        std::array::from_fn(|axis| match (axis.checked_sub(self.along()), cells.get(axis)) {
            (_, None) => Int::from(0),
            (None, Some(&cell)) => cell,
            (Some(across), Some(&cell)) => {
                cell / self.pencils.pitches[across] * self.pencils.pitches[across]
            }
        })
    }

    /// Whether the window starts afresh at `point`: with its piece, or where the run before has reached its
    /// longest, once in a bin and then at regular places.
    pub fn is_fresh(&self, point: Int) -> Bool {
        let is_first = point.eq(self.range().0);
        let Some(len) = self.longest_run else { return is_first };
        let is_in_bin = |back: Int| is_same(self.corner((point - back).max(0)), self.corner(point));
        is_first | is_in_bin(len) & (!is_in_bin(len + 1) | (point % len).eq(0))
    }
}

fn variables<T: Traced>(values: Vec<T>) -> Vec<Var<T>> {
    values.into_iter().map(Var::new).collect()
}

fn present<T: Traced>(variables: &[Var<T>]) -> Vec<T> {
    variables.iter().map(Var::get).collect()
}
