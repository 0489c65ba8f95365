//! The weights of some points in shared memory, as the threads of a window read them.

use gridwave_hal::Precision;

use super::Pencils;
use super::sweep::{Corner, Fetched, STAGED, Sweep};
use crate::Capabilities;
use crate::builder::warp::WARP;
use crate::builder::{Int, Memory, Packets, Real, Type, Var, capabilities, pick, thread, when};
use crate::hooks::Coordinates;
use crate::nufft::points::Points;

/// The bits of a point's move that are one for each layer.
const LAYER_BITS: usize = 16;
/// Where shared memory is short, a larger stage takes half as many points, which leaves room for more workgroups.
const LEAN_BYTES: usize = 3 << 10;
/// The same for each warp that spreads, as it needs no other shared memory.
const LEAN_SPREADING_BYTES: usize = 6 << 10;

pub struct Stage<'a> {
    sweep: &'a Sweep,
    /// The points of a turn: a power of two.
    pub len: usize,
    /// A bit for each layer that takes a new plane before the point, and above them the point's first cell in
    /// the window's rows.
    moves: Memory<Int>,
    /// That of the next point, which is loaded a point ahead.
    next_move: Var<Int>,
    /// The window's corner, by axis and point.
    corners: Memory<Int>,
    /// What all threads read: the weight of each layer, then so many reals of the point's values.
    common: Packets,
    common_pitch: usize,
    values: usize,
    /// The weight of each of the window's rows, and of the point's cells along them, and then a zero.
    across: Memory<Real>,
    across_pitch: usize,
}

/// A staged point, as one thread sees it. A cell's weight is the product of the three kinds.
pub struct Staged {
    pub layers: Vec<Real>,
    pub columns: Vec<Real>,
    /// That of the last axis, on which all of a thread's columns have one place.
    pub shared: Real,
    pub values: Vec<Real>,
}

/// The points of a turn, and the reals that each has in common and across.
fn sizes(
    device: &Capabilities,
    pencils: &Pencils,
    width: usize,
    precision: Precision,
    values: usize,
) -> [usize; 3] {
    let layers = if pencils.depth > 1 { pencils.depth } else { 0 };
    // An odd pitch keeps the staging threads in different banks.
    let (common, across) = (
        (layers + values).next_multiple_of(Packets::lanes(precision)),
        (pencils.rows() + width + 1) | 1,
    );
    let most = if values > 0 {
        LEAN_SPREADING_BYTES * pencils.threads().div_ceil(WARP)
    } else {
        LEAN_BYTES
    };
    let is_large = STAGED * (common + across) * precision.real().size() > most;
    [if is_large && device.lacks_shared_memory() { STAGED / 2 } else { STAGED }, common, across]
}

/// The shared memory of a stage with no values.
pub fn bytes(device: &Capabilities, pencils: &Pencils, points: &Points) -> usize {
    let [len, common, across] = sizes(device, pencils, points.weights.width, points.precision, 0);
    len * ((common + across) * points.precision.real().size() + size_of::<[i32; 4]>())
}

impl<'a> Stage<'a> {
    /// For points with so many reals of `values`.
    pub fn new(sweep: &'a Sweep, values: usize) -> Self {
        let (precision, points) = (sweep.points.precision, &sweep.points);
        let [len, common_pitch, across_pitch] =
            sizes(&capabilities(), &sweep.pencils, points.width(), precision, values);
        Self {
            sweep,
            len,
            moves: Memory::shared(Type::I32, len),
            next_move: Var::new(0.into()),
            corners: Memory::shared(Type::I32, len * sweep.points.lengths.len()),
            common: Packets::shared(precision, len * common_pitch),
            common_pitch,
            values,
            across: Memory::shared(precision, len * across_pitch),
            across_pitch,
        }
    }

    /// As [`Sweep::each_turn`]. `body` must [visit](Self::visit) the points in their order.
    pub fn walk(&self, values: impl Fn(Int) -> Vec<Real>, body: impl FnOnce(Int, Int)) {
        let stage = |point: &Fetched<'_>| when(thread().lt(self.len), || self.stage(point));
        self.sweep.each_turn(self.len, values, stage, |count, index| {
            self.next_move.set(self.moves.load(0));
            body(count, index);
        });
    }

    /// Calls `turn` if the window moves before the point in `slot`, with a bit for each layer that changes and the
    /// new corner. Then gives the point. If that `is_early`, it is on its way meanwhile, at the cost of registers.
    pub fn visit(&self, slot: Int, is_early: bool, turn: impl FnOnce(Int, Corner)) -> Staged {
        let own_move = self.next_move.get();
        self.next_move.set(self.moves.load((slot + 1) & (self.len - 1)));
        let (first_cell, layers) = (own_move >> LAYER_BITS, own_move & ((1 << LAYER_BITS) - 1));
        let early = is_early.then(|| self.load(slot, first_cell));
        when(!layers.eq(0), || {
            let is_axis = |axis: usize| axis < self.sweep.points.lengths.len();
            let side = |axis: usize| {
                if is_axis(axis) { self.corners.load(slot + axis * self.len) } else { 0.into() }
            };
            turn(layers, std::array::from_fn(side))
        });
        early.unwrap_or_else(|| self.load(slot, first_cell))
    }

    /// The point in `slot`, which starts at this cell of the window's rows.
    fn load(&self, slot: Int, first_cell: Int) -> Staged {
        let sweep = self.sweep;
        let weights = sweep.along() * sweep.pencils.depth;
        let mut layers = self.common.load(slot * self.common_pitch, weights + self.values);
        let values = layers.split_off(weights);
        let one = Real::constant(sweep.points.precision, 1.0);
        layers.resize(sweep.pencils.depth, one);

        let (places, rows) = (sweep.places(), sweep.pencils.rows());
        let weight = |index: Int| self.across.load(slot * self.across_pitch + index);
        let column = |place: &Coordinates| if rows > 0 { weight(place[0]) } else { one };
        let columns = places.iter().map(column).collect();
        let step = (places[0][places[0].len() - 1] - first_cell).cast(Type::U32);
        let shared = weight(step.min(sweep.points.width()).cast(Type::I32) + rows);
        Staged { layers, columns, shared, values }
    }

    fn stage(&self, &Fetched { point, cells, cells_before, offsets, values }: &Fetched<'_>) {
        let (sweep, last) = (self.sweep, cells.len() - 1);
        let (depth, rows, corner) =
            (sweep.pencils.depth, sweep.pencils.rows(), sweep.corner_of(cells));
        let layers =
            sweep.layers_passed(sweep.corner_of(cells_before), corner, sweep.is_fresh(point));
        self.moves.store(thread(), layers | (cells[last] - corner[last]) << LAYER_BITS);
        (0..=last).for_each(|axis| self.corners.store(thread() + axis * self.len, corner[axis]));

        let weights = |axis: usize| sweep.points.kernel.at(offsets[axis]);
        let mut common = Vec::new();
        for weights in (0..sweep.along()).map(weights) {
            common.extend((0..depth).map(|layer| {
                let turned = (0..depth).map(|first| weights[(layer + depth - first) % depth]);
                pick(corner[0] % depth, &turned.collect::<Vec<_>>(), weights[layer])
            }));
        }
        common.extend(values);
        self.common.store(thread() * self.common_pitch, &common);

        let (first, zero) = (thread() * self.across_pitch, offsets[0].like(0.0));
        let store = |first: Int, weights: Vec<Real>| {
            weights
                .into_iter()
                .enumerate()
                .for_each(|(step, weight)| self.across.store(first + step, weight))
        };
        if rows > 0 {
            store(first, vec![zero; rows]);
            store(first + cells[1] - corner[1], weights(1));
        }
        store(first + rows, [weights(last), vec![zero]].concat());
    }
}
