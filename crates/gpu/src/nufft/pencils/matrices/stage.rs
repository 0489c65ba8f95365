//! The weights of some points in shared memory, and the steps that take them from there.

use super::scale::Headroom;
use super::window::step_len;
use crate::builder::matrix::member;
use crate::builder::warp::{self, WARP, lane};
use crate::builder::{
    Bool, Int, Memory, Packets, Real, Type, Var, for_each, repeat_while, thread, when,
};
use crate::exact::word;
use crate::nufft::pencils::sweep::{Corner, Fetched, Sweep, is_same};

/// Each thread stages one point. For each step a table has some rows, with a column for each point.
pub struct Stage<'a> {
    sweep: &'a Sweep,
    headroom: Headroom,
    corners: Memory<[Int; 4]>,
    /// The weight of each of the window's rows, of each cell along them, and of each layer.
    weights: Table,
    /// A turn's threads.
    len: usize,
}

#[derive(Clone, Copy)]
pub struct Table {
    reals: Memory<Real>,
    rows: usize,
    step_len: usize,
}

/// Some of a step's points, which fit the window.
pub struct Pass {
    /// The step's first point in the stage.
    pub first: Int,
    /// A bit for each.
    points: Int,
}

impl Table {
    pub fn new(sweep: &Sweep, rows: usize) -> Self {
        let (precision, len) = (sweep.points.precision, sweep.pencils.warp_threads());
        Self { reals: Memory::shared(precision, rows * len), rows, step_len: step_len(precision) }
    }

    /// For the point that comes so far `within` the step that starts at `first`.
    fn place(self, row: Int, first: Int, within: Int) -> Int {
        first * self.rows + row * self.step_len + within
    }

    pub fn load(self, row: Int, first: Int, within: Int) -> Real {
        self.reals.load(self.place(row, first, within))
    }

    pub fn store(self, row: Int, first: Int, within: Int, value: Real) {
        self.reals.store(self.place(row, first, within), value);
    }

    /// The step of the thread's own point, and its place in that.
    pub fn own(self) -> (Int, Int) {
        (thread() / self.step_len * self.step_len, thread() % self.step_len)
    }

    /// The thread's share of the points, as a member of its quad.
    pub fn packet(self, row: Int, first: Int) -> Vec<Real> {
        self.reals.load_packet(self.place(row, first, member() * (self.step_len / 4)))
    }
}

impl Pass {
    /// Whether it takes the point that comes so far `within` the step.
    pub fn takes(&self, within: Int) -> Bool {
        !(self.points >> within.cast(Type::U32) & word(1)).eq(0)
    }
}

impl<'a> Stage<'a> {
    pub fn new(sweep: &'a Sweep, headroom: Headroom) -> Self {
        let (pencils, len) = (&sweep.pencils, sweep.pencils.warp_threads());
        let rows = pencils.window.iter().sum::<usize>() + sweep.along() * pencils.depth;
        let weights =
            Table::new(sweep, rows.next_multiple_of(Packets::lanes(sweep.points.precision)));
        Self { sweep, headroom, corners: Memory::shared(Type::I32, len), weights, len }
    }

    /// The thread's packet of the weights of a `row` of the window.
    pub fn down(&self, row: Int, pass: &Pass) -> Vec<Real> {
        self.weights.packet(row, pass.first)
    }

    /// The same for a `cell` along the rows. They are scaled.
    pub fn along(&self, cell: Int, pass: &Pass) -> Vec<Real> {
        self.weights.packet(cell + self.sweep.pencils.rows(), pass.first)
    }

    /// One of those, for the point that comes so far `within` the step.
    pub fn along_at(&self, cell: Int, pass: &Pass, within: Int) -> Real {
        self.weights.load(cell + self.sweep.pencils.rows(), pass.first, within)
    }

    /// The packet for one of the warp's `own` layers. In two dimensions it is ones.
    pub fn deep(&self, own: usize, pass: &Pass) -> Vec<Real> {
        let precision = self.sweep.points.precision;
        match self.sweep.along() {
            0 => vec![Real::constant(precision, 1.0); Packets::lanes(precision)],
            _ => self.weights.packet(
                self.layer(own) + self.sweep.pencils.window.iter().sum::<usize>(),
                pass.first,
            ),
        }
    }

    /// The layers of each warp, for a sub-batch of so many `items`.
    pub fn own_layers(&self, items: usize) -> usize {
        items * self.sweep.pencils.depth * WARP / self.len
    }

    /// The window's layer that is the warp's `own`.
    pub fn layer(&self, own: usize) -> Int {
        if self.sweep.along() == 0 { 0.into() } else { warp::number() + own * (self.len / WARP) }
    }

    /// The member of the sub-batch that it belongs to.
    pub fn item(&self, own: usize) -> usize {
        if self.sweep.along() == 0 { own } else { 0 }
    }

    /// As [`Sweep::each_turn`], with the weights staged.
    pub fn walk(
        &self,
        values: impl Fn(Int) -> Vec<Real>,
        stage: impl FnOnce(&[Real]),
        body: impl FnOnce(Int, Int),
    ) {
        let stage = |point: &Fetched<'_>| {
            self.stage_weights(point.cells, point.offsets);
            stage(point.values);
        };
        self.sweep.each_turn(self.len, values, stage, body);
    }

    fn stage_weights(&self, cells: &[Int], offsets: &[Real]) {
        let (Self { sweep, weights: table, .. }, ty) = (self, offsets[0].ty());
        let (corner, packet) = (sweep.corner_of(cells), Packets::lanes(sweep.points.precision));
        self.corners.store(thread(), [corner[0], corner[1], corner[2], 0.into()]);
        for number in 0..table.rows / packet {
            table.reals.clear_packet(
                warp::number() * (WARP * table.rows) + (lane() + number * WARP) * packet,
            );
        }
        warp::wait();
        let ((first, within), depth, window) =
            (table.own(), sweep.pencils.depth, &sweep.pencils.window);
        for (axis, (&cell, &offset)) in cells.iter().zip(offsets).enumerate() {
            for (step, weight) in sweep.points.kernel.at(offset).into_iter().enumerate() {
                let (row, weight) = match axis {
                    _ if axis < sweep.along() => {
                        ((cell % depth + step).wrap(depth) + window.iter().sum::<usize>(), weight)
                    }
                    _ if axis + 1 < cells.len() => (cell - corner[axis] + step, weight),
                    _ => (
                        cell - corner[axis] + self.sweep.pencils.rows() + step,
                        weight * self.headroom.weight_factor(ty),
                    ),
                };
                table.store(row, first, within, weight);
            }
        }
    }

    /// Takes a turn's `count` points in passes. If the window must first leave its `corner`, `moves` gets
    /// the new one.
    pub fn each_pass(
        &self,
        count: Int,
        corner: &Var<Corner>,
        moves: impl FnOnce(Corner),
        body: impl FnOnce(&Pass),
    ) {
        let (sweep, step_len) = (self.sweep, self.weights.step_len);
        let corner_at = |slot: Int| {
            let [corner @ .., _] = self.corners.load(slot);
            corner
        };
        for_each(0, count, step_len, |first| {
            let (len, done) = ((count - first).min(step_len), Var::new(Int::from(0)));
            let own = corner_at(first + lane() % step_len);
            repeat_while(
                || done.get().lt(len),
                || {
                    let lead = corner_at(first + done.get());
                    let mut fits =
                        done.get().le(lane()) & lane().lt(len) & sweep.is_same_pencil(own, lead);
                    if sweep.along() > 0 {
                        fits = fits
                            & own[0].le(lead[0] + (sweep.pencils.depth - sweep.points.width()));
                    }
                    let points = warp::votes(fits);
                    when(!is_same(lead, corner.get()), || {
                        moves(lead);
                        corner.set(lead);
                    });
                    body(&Pass { first, points });
                    done.add(points.count_ones());
                },
            );
        });
    }
}
