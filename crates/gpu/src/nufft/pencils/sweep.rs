//! The sweep of a window along a piece of the sorted points, which both directions share.
//!
//! The window's planes form a ring: plane `p` of the grid lives in layer `p % depth`. Registers then
//! never move, and each point's weights are rotated to match.

use gridwave_hal::{Layout, Shape, View};

use super::Pencils;
use crate::Capabilities;
use crate::builder::{
    Arguments, Bool, Complex, Int, Memory, Packets, Real, Type, Var, barrier, for_each, group,
    pick, select, thread, when,
};
use crate::hooks::Coordinates;
use crate::nufft::batch::{Batch, Items, SubBatches};
use crate::nufft::grid::Grids;
use crate::nufft::points::{Points, Sorted};

/// The points whose weights are in shared memory at once, each computed by one thread.
pub const STAGED: usize = 32;
/// The longest piece. Each piece starts or ends with a whole window's traffic, but neighbouring
/// pencils meet in the cache only if the pieces that run together are short.
const LONGEST_PIECE: usize = 192;
/// For the same reason, a piece in three dimensions stands for no more cells than this.
const PIECE_CELLS: usize = 650;
/// The pieces for each multiprocessor, below which they get shorter to keep the device busy.
const PIECES_PER_PROCESSOR: usize = 64;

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
    grids: Grids,
}

/// Shared memory for the staged points.
pub struct Stage {
    /// A bit for each layer that takes a new plane before the point, and the window's new corner.
    moves: Memory<[Int; 4]>,
    /// What all threads read: the weight of each layer, then `extras` reals of the kernel's own.
    common: Packets,
    common_pitch: usize,
    extras: usize,
    /// The weights of every cell across the window, on each axis in turn.
    across: Memory<Real>,
    across_pitch: usize,
}

/// A staged point, as one thread sees it. A cell's weight is the product of the three kinds.
pub struct Staged {
    pub layers: Vec<Real>,
    pub columns: Vec<Real>,
    /// That of the last axis, on which all of a thread's columns have one place.
    pub shared: Real,
    pub extras: Vec<Real>,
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
        let busy = points.count * sub_batches / (device.processors * PIECES_PER_PROCESSOR);
        let cells: usize = points.grid.cells.iter().product();
        let cached = (PIECE_CELLS * points.count / cells).max(2 * STAGED);
        let busy = if points.grid.cells.len() == 3 { busy.min(cached) } else { busy };
        busy.min(longest).clamp(STAGED, LONGEST_PIECE) / STAGED * STAGED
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
        let sweep = Self {
            pencils: pencils.clone(),
            points: Sorted::bind(arguments, points),
            order: arguments.read(&points.order, Type::I32),
            piece_len: arguments.index(piece_len),
            pieces: arguments.index(pieces),
            longest_run: longest_run.map(|len| arguments.index(len)),
            items,
            sub_batches: SubBatches::bind(arguments, batch, sub_batch_len),
            grids: Grids::bind(arguments, grid, batch.len()),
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

    /// Stages the workgroup's points in turns, each with so many `reals` from `extras`. `body` gets
    /// the first sorted point of each turn, and their number.
    pub fn walk(
        &self,
        reals: usize,
        extras: impl FnOnce(Int) -> Vec<Real>,
        body: impl FnOnce(&Stage, Int, Int),
    ) {
        let ((start, end), stage) = (self.range(), self.declare_stage(reals));
        for_each(start, end, STAGED, |first| {
            let count = (end - first).min(STAGED);
            when(thread().lt(count), || {
                let point = first + thread();
                let is_fresh = point.eq(start) | self.ends_run(point);
                self.stage_point(&stage, point, is_fresh, &extras(point));
            });
            barrier();
            body(&stage, first, count);
            barrier();
        });
    }

    /// Calls `turn` if the window moves before the point in `slot`, with a bit for each layer that
    /// changes and the new corner. Then gives the point.
    pub fn visit(&self, stage: &Stage, slot: Int, turn: impl FnOnce(Int, Corner)) -> Staged {
        let [layers, corner @ ..] = stage.moves.load(slot);
        when(!layers.eq(0), || turn(layers, corner));

        let weights = self.along() * self.pencils.depth;
        let mut layers = stage.common.load(slot * stage.common_pitch, weights + stage.extras);
        let extras = layers.split_off(weights);
        let one = Real::constant(self.points.precision, 1.0);
        layers.resize(self.pencils.depth, one);
        let weight = |axis: usize, place: &[Int]| {
            let row: usize = self.pencils.window[..axis].iter().sum();
            stage.across.load(slot * stage.across_pitch + row + place[axis])
        };
        let (places, last) = (self.places(), self.pencils.window.len() - 1);
        let column = |place: &Coordinates| if last > 0 { weight(0, place) } else { one };
        let columns = places.iter().map(column).collect();
        Staged { layers, columns, shared: weight(last, &places[0]), extras }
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
    fn places(&self) -> Vec<Coordinates> {
        let Pencils { ref window, columns, .. } = self.pencils;
        let row = window[window.len() - 1];
        let place = |column: usize| {
            let place = [thread() / row + column * (self.pencils.threads() / row), thread() % row];
            place[2 - window.len()..].into()
        };
        (0..columns).map(place).collect()
    }

    fn declare_stage(&self, extras: usize) -> Stage {
        let (precision, lanes) = (self.points.precision, Packets::lanes(self.points.precision));
        // Odd pitches keep the staging threads in different banks.
        let common_pitch = ((self.pencils.depth + extras).div_ceil(lanes) | 1) * lanes;
        let across_pitch = self.pencils.window.iter().sum::<usize>() | 1;
        Stage {
            moves: Memory::shared(Type::I32, STAGED),
            common: Packets::shared(precision, STAGED * common_pitch),
            common_pitch,
            extras,
            across: Memory::shared(precision, STAGED * across_pitch),
            across_pitch,
        }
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

    /// Whether the run before `point` has reached its longest: once in a bin, and then at regular places.
    fn ends_run(&self, point: Int) -> Bool {
        let Some(len) = self.longest_run else { return Bool::FALSE };
        let is_in_bin = |back: Int| is_same(self.corner((point - back).max(0)), self.corner(point));
        is_in_bin(len) & (!is_in_bin(len + 1) | (point % len).eq(0))
    }

    fn stage_point(&self, stage: &Stage, point: Int, is_fresh: Bool, extras: &[Real]) {
        let (along, depth) = (self.along(), self.pencils.depth);
        let (corner, before) = (self.corner(point), self.corner((point - 1).max(0)));
        let layers = self.layers_passed(before, corner, is_fresh);
        stage.moves.store(thread(), [layers, corner[0], corner[1], corner[2]]);

        let mut common = Vec::new();
        for weights in (0..along).map(|axis| self.points.weights(point, axis)) {
            common.extend((0..depth).map(|layer| {
                let turned = (0..depth).map(|first| weights[(layer + depth - first) % depth]);
                pick(corner[0] % depth, &turned.collect::<Vec<_>>(), weights[layer])
            }));
        }
        common.extend(extras);
        stage.common.store(thread() * stage.common_pitch, &common);

        let mut row = thread() * stage.across_pitch;
        for (axis, &cells) in (along..).zip(&self.pencils.window) {
            for cell in 0..cells {
                stage.across.store(row + cell, Real::constant(self.points.precision, 0.0));
            }
            let first = row + self.points.cell(point, axis) - corner[axis];
            for (cell, weight) in self.points.weights(point, axis).into_iter().enumerate() {
                stage.across.store(first + cell, weight);
            }
            row = row + cells;
        }
    }
}
