//! Interpolates: each thread weighs its cells of the window, and the shares are then added up.

use gridwave_hal::nufft::MAX_WIDTH;
use gridwave_hal::{Result, Sink, View};

use super::Pencils;
use super::sweep::{STAGED, Sweep, Workload};
use crate::builder::{Complex, Kernel, Memory, Real, barrier, for_each, thread, when};
use crate::hooks::{StoreHook, layouts};
use crate::nufft::batch::Batch;
use crate::nufft::points::Points;
use crate::{Capabilities, Gpu};

/// The points whose shares wait in shared memory together. Each thread then adds up this many.
const ROUND: usize = 8;

#[derive(Hash)]
struct Interpolate {
    sweep: Sweep,
    grid: Memory<Complex>,
    values: StoreHook,
}

impl Kernel for Interpolate {
    const NAME: &str = "interpolate_pencils";

    fn threads(&self) -> usize {
        self.sweep.pencils.threads()
    }

    fn build(&self) {
        let (sweep, threads) = (&self.sweep, self.threads());
        let (cells, precision) = (sweep.window(), sweep.points.precision);
        let ((item, _), first_cell) = (sweep.member(0), sweep.first_cell(0));
        // A point has a share from each thread, and then a subtotal from each of a segment of them.
        let segment = threads / ROUND;
        let shares = Memory::<Complex>::shared(precision, ROUND * (threads + segment));
        let subtotals = Memory::<Complex>::shared(precision, STAGED * (segment + 1));
        let sum = |terms: &mut dyn Iterator<Item = Complex>| {
            terms.fold(Complex::zero(precision), |sum, term| sum + term)
        };
        sweep.walk(
            0,
            |_| Vec::new(),
            |stage, first, count| {
                for_each(0, count, ROUND, |round| {
                    for_each(0, (count - round).min(ROUND), 1, |turn| {
                        let point = sweep.visit(stage, round + turn, |layers, corner| {
                            sweep.each_layer(layers, corner, |layer, indices| {
                                for (cell, index) in cells[layer].iter().zip(indices) {
                                    cell.set(self.grid.load(first_cell + index));
                                }
                            });
                        });
                        let column = |(column, &across): (usize, &Real)| {
                            let layers = cells.iter().zip(&point.layers);
                            sum(&mut layers.map(|(cells, &down)| cells[column].get() * down))
                                * across
                        };
                        let share = sum(&mut point.columns.iter().enumerate().map(column));
                        shares.store(turn * (threads + segment) + thread(), share * point.shared);
                    });
                    barrier();
                    let (turn, member) = (thread() / segment, thread() % segment);
                    let share =
                        |i: usize| shares.load(turn * (threads + segment) + member + i * segment);
                    subtotals.store(
                        (round + turn) * (segment + 1) + member,
                        sum(&mut (0..ROUND).map(share)),
                    );
                    barrier();
                });
                when(thread().lt(count), || {
                    let subtotal =
                        |member: usize| subtotals.load(thread() * (segment + 1) + member);
                    let value = sum(&mut (0..segment).map(subtotal));
                    self.values.write(&sweep.value_at(item, sweep.index(first + thread())), value);
                });
            },
        );
    }
}

/// Whether the window pays: its planes must serve a point each, and shared memory must
/// hold several workgroups.
pub fn suits_interpolation(device: &Capabilities, points: &Points, pencils: &Pencils) -> bool {
    let grid = &points.grid;
    let (_, planes) = pencils.bins(grid).strides(grid);
    // Upper bounds on the shares with their subtotals, and on the stage.
    let shares = 2 * ROUND * pencils.threads() * points.precision.complex().size();
    let stage = STAGED * (4 * MAX_WIDTH) * points.precision.real().size();
    pencils.interpolates && points.count >= planes && 2 * (shares + stage) <= device.shared_bytes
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
        grid: arguments.read(&grid.buffer, points.precision),
        values: StoreHook::bind(&mut arguments, values, &axes),
    };
    gpu.launch(kernel, arguments, groups)
}
