//! The weights of some points in shared memory, as the threads of a window read them.

use gridwave_hal::Precision;

use super::Pencils;
use super::sweep::{Corner, Fetched, STAGED, Sweep};
use crate::Capabilities;
use crate::builder::warp::WARP;
use crate::builder::{
    Bool, Int, Memory, Packets, Real, Type, Var, capabilities, for_each, pick, repeat_while,
    select, thread, when,
};
use crate::hooks::Coordinates;
use crate::nufft::points::Points;

/// The bits of a point's move that are one for each layer.
const LAYER_BITS: usize = 16;
const LAYERS: usize = (1 << LAYER_BITS) - 1;
/// Where shared memory is short, a larger stage takes half as many points, which leaves room for more workgroups.
const LEAN_BYTES: usize = 3 << 10;
/// The same for each warp that spreads to several planes, as it needs no other shared memory.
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

/// How a loop takes the staged points.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Pace {
    /// Each is loaded after the window has moved.
    Late,
    /// Each is on its way meanwhile, at the cost of registers.
    Early,
    /// Those between two moves have a loop of their own. Shader compilers copy much of the window in each turn
    /// of a loop that may move it.
    Runs,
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
    let most = if values > 0 && pencils.depth > 1 {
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

    /// As [`Sweep::each_turn`]. `body` must take [each point](Self::each_point) in its order.
    pub fn walk(&self, values: impl Fn(Int) -> Vec<Real>, body: impl FnOnce(Int, Int)) {
        let stage = |point: &Fetched<'_>| self.stage(point);
        self.sweep.each_turn(self.len, values, stage, |count, index| {
            self.next_move.set(self.moves.load(0));
            body(count, index);
        });
    }

    /// Gives `body` each point from the slot `start` up to `end`. If the window moves before one, it first calls `turn`,
    /// with a bit for each layer that changes and the new corner.
    pub fn each_point(
        &self,
        [start, end]: [Int; 2],
        pace: Pace,
        turn: impl FnOnce(Int, Corner),
        body: impl FnOnce(Int, Staged),
    ) {
        let turn = |slot: Int, own: Int| when(moves(own), || turn(own & LAYERS, self.corner(slot)));
        let advance = |slot: Int| {
            let own = self.next_move.get();
            self.next_move.set(self.move_at(slot + 1));
            own
        };
        if pace != Pace::Runs {
            return for_each(start, end, 1, |slot| {
                let own = advance(slot);
                let early = (pace == Pace::Early).then(|| self.load(slot, own));
                turn(slot, own);
                body(slot, early.unwrap_or_else(|| self.load(slot, own)));
            });
        }
        let next = Var::new(start);
        let remains = || next.get().lt(end);
        repeat_while(remains, || {
            let first = self.next_move.get();
            turn(next.get(), first);
            self.next_move.set(first - (first & LAYERS));
            repeat_while(
                || remains() & !moves(self.next_move.get()),
                || {
                    let slot = next.get();
                    body(slot, self.load(slot, advance(slot)));
                    next.set(slot + 1);
                },
            );
        });
    }

    fn move_at(&self, slot: Int) -> Int {
        self.moves.load(slot & (self.len - 1))
    }

    fn corner(&self, slot: Int) -> Corner {
        std::array::from_fn(|axis| match axis < self.sweep.points.lengths.len() {
            true => self.corners.load(slot + axis * self.len),
            false => 0.into(),
        })
    }

    /// The point in `slot`, which has this move.
    fn load(&self, slot: Int, own_move: Int) -> Staged {
        let (sweep, first_cell) = (self.sweep, own_move >> LAYER_BITS);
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

    /// Where there are threads to spare, each takes only some of a point's axes.
    fn stage(&self, fetched: &Fetched<'_>) {
        let teams = (self.sweep.pencils.threads() / self.len).min(fetched.offsets.len());
        let team = thread() / self.len;
        when(team.lt(teams), || {
            for (round, offsets) in fetched.offsets.chunks(teams).enumerate() {
                let offset = pick(team, offsets, offsets[0]);
                when(team.lt(offsets.len()), || {
                    let weights = self.sweep.points.kernel.at(offset);
                    for own in 0..offsets.len() {
                        when(team.eq(own), || {
                            self.store(fetched, round * teams + own, weights.clone())
                        });
                    }
                });
            }
        });
    }

    /// Stores the `weights` of a point on an `axis`, and with those of the last its move.
    fn store(&self, fetched: &Fetched<'_>, axis: usize, weights: Vec<Real>) {
        let (sweep, slot) = (self.sweep, thread() % self.len);
        let &Fetched { point, cells, cells_before, values, .. } = fetched;
        let (rows, corner, last) = (sweep.pencils.rows(), sweep.corner_of(cells), cells.len() - 1);
        let (first, zero) = (slot * self.across_pitch, weights[0].like(0.0));
        let store = |first: Int, weights: &[Real]| {
            (0..)
                .zip(weights)
                .for_each(|(step, &own): (usize, _)| self.across.store(first + step, own))
        };
        if axis == 0 {
            let layers = (last > 0).then(|| rotated(weights.clone(), corner[0] % weights.len()));
            self.common
                .store(slot * self.common_pitch, &[&layers.unwrap_or_default(), values].concat());
        }
        if axis == last {
            let layers =
                sweep.layers_passed(sweep.corner_of(cells_before), corner, sweep.is_fresh(point));
            self.moves.store(slot, layers | (cells[last] - corner[last]) << LAYER_BITS);
            (0..=last).for_each(|axis| self.corners.store(slot + axis * self.len, corner[axis]));
            store(first + rows, &[weights, vec![zero]].concat());
        } else if axis > 0 {
            store(first, &vec![zero; rows]);
            store(first + cells[1] - corner[1], &weights);
        }
    }
}

/// Whether the window moves before a point.
fn moves(own_move: Int) -> Bool {
    !(own_move & LAYERS).eq(0)
}

/// The `values`, each moved on by so many `places`, which are fewer than they, and around the end.
fn rotated(mut values: Vec<Real>, places: Int) -> Vec<Real> {
    for bit in (0..values.len().next_power_of_two().ilog2()).map(|bit| 1usize << bit) {
        let mut moved = values.clone();
        moved.rotate_right(bit);
        let stays = (places & bit).eq(0);
        values.iter_mut().zip(moved).for_each(|(own, moved)| *own = select(stays, *own, moved));
    }
    values
}
