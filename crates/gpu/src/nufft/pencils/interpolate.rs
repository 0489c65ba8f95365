//! Interpolates: each thread weighs its cells of the window, and the shares are then added up.

use gridwave_hal::{Result, Sink, View};

use super::Pencils;
use super::shares::{self, Shares};
use super::stage::{self, Pace, Stage, Staged};
use super::sweep::{Sweep, Workload};
use crate::builder::{Complex, Kernel, Real, capabilities, for_each, thread, when};
use crate::hooks::{StoreHook, layouts};
use crate::nufft::batch::Batch;
use crate::nufft::grid::Cells;
use crate::nufft::interpolate::threads_of_a_point;
use crate::nufft::points::Points;
use crate::{Capabilities, Gpu};

/// Up to so many threads for each point are quicker, until a plane has so many points.
const RIVAL_THREADS: usize = 8;
const RIVAL_POINTS: usize = 3;

#[derive(Hash)]
struct Interpolate {
    sweep: Sweep,
    grid: Cells,
    values: StoreHook,
}

impl Kernel for Interpolate {
    const NAME: &str = "interpolate_pencils";

    fn threads(&self) -> usize {
        self.sweep.pencils.threads()
    }

    fn build(&self) {
        let (sweep, stage) = (&self.sweep, Stage::new(&self.sweep, 0));
        let (shares, cells, zero) =
            (Shares::new(sweep, stage.len), sweep.window(), Complex::zero(sweep.points.precision));
        let sum =
            |terms: &mut dyn Iterator<Item = Complex>| terms.fold(zero, |sum, term| sum + term);
        let first_cell = sweep.first_cell(0);
        let pace = if capabilities().is_ptx() { Pace::Late } else { Pace::Runs };
        let turn = |layers, corner| {
            sweep.each_layer(layers, corner, |layer, indices| {
                for (cell, index) in cells[layer].iter().zip(indices) {
                    cell.set(sweep.grids.load(self.grid, first_cell + index));
                }
            });
        };
        let weigh = |point: Staged| {
            let column = |(column, &across): (usize, &Real)| {
                let layers = cells.iter().zip(&point.layers);
                sum(&mut layers.map(|(cells, &down)| cells[column].get() * down)) * across
            };
            sum(&mut point.columns.iter().enumerate().map(column)) * point.shared
        };
        stage.walk(
            |_| Vec::new(),
            |count, index| {
                for_each(0, count, shares.round, |round| {
                    let slots = [round, count.min(round + shares.round)];
                    stage.each_point(slots, pace, turn, |slot, point| {
                        shares.leave(slot - round, weigh(point))
                    });
                    shares.add_up(round);
                });
                when(thread().lt(count), || {
                    let at = sweep.value_at(sweep.member(0).0, index);
                    self.values.write(&at, sweep.points.value(shares.total()));
                });
            },
        );
    }
}

/// Whether the window pays: its planes must serve enough points, and shared memory must hold several workgroups.
pub fn suits_interpolation(device: &Capabilities, points: &Points, pencils: &Pencils) -> bool {
    let (_, planes) = pencils.bins(&points.grid).strides(&points.grid);
    let is_rivalled = (2..=RIVAL_THREADS).contains(&threads_of_a_point(device, points));
    let bytes = shares::bytes(device, pencils.threads(), points.precision)
        + stage::bytes(device, pencils, points);
    pencils.interpolates
        && points.count >= planes * if is_rivalled { RIVAL_POINTS } else { 1 }
        && 2 * bytes <= device.shared_bytes
}

/// Writes the values of the C-ordered `grid` at the points.
pub fn interpolate(
    gpu: &Gpu,
    points: &Points,
    pencils: &Pencils,
    grid: &View,
    batch: Batch<'_>,
    values: &Sink,
) -> Result<()> {
    let mut arguments = gpu.arguments();
    let layouts = layouts([], Some(values));
    let piece_len = Sweep::piece_len(gpu.capabilities(), points, batch.len(), usize::MAX);
    let workload = Workload { sub_batch_len: 1, piece_len, longest_run: None };
    let (sweep, axes, groups) =
        Sweep::bind(&mut arguments, points, pencils, grid, batch, workload, &layouts);
    let kernel = Interpolate {
        sweep,
        grid: Cells::bind(&mut arguments, grid),
        values: StoreHook::bind(&mut arguments, values, &axes),
    };
    gpu.launch(kernel, arguments, groups)
}
