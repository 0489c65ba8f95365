//! Spreads values: the window adds them up, and each plane that leaves it is added to the grid.

use gridwave_hal::nufft::MAX_WIDTH;
use gridwave_hal::{Formula, Precision, Result, View};

use super::spreading::{Spreading, Sums};
use super::stage::{Pace, Stage};
use super::subtotals::{Subtotals, drain};
use super::sweep::{Sweep, Workload};
use super::{Pencils, matrices};
use crate::builder::{Complex, Int, Kernel, Var, when};
use crate::hooks::{Hook, layouts};
use crate::nufft::batch::Batch;
use crate::nufft::fixed::{FixedPoint, Load};
use crate::nufft::points::Points;
use crate::{Capabilities, Gpu, clear};

/// The runs of one bin that the grid can take without subtotals, even if pieces cut them again.
const PLAIN_RUNS: usize = 4;

/// In `f64` and fixed point, the additions at the end of a piece cost more than misses in the cache.
const LONGEST_FIXED_PIECE: usize = 1024;
/// Those that each multiprocessor is left with.
const FIXED_PIECES: usize = 24;

#[derive(Hash)]
struct Spread(Spreading, Pace);

impl Kernel for Spread {
    const NAME: &str = "spread_pencils";

    fn threads(&self) -> usize {
        self.0.sweep.pencils.threads()
    }

    fn build(&self) {
        let Self(spreading @ Spreading { sweep, sub_batch_len, blocks, .. }, pace) = self;
        let windows: Vec<_> = (0..*sub_batch_len).map(|_| sweep.window()).collect();
        let first_cells: Vec<_> =
            (0..*sub_batch_len).map(|member| sweep.first_cell(member)).collect();
        let corner = Var::new([Int::from(0); 3]);
        let block = blocks.as_ref().map(|blocks| (blocks, blocks.corner(sweep)));
        let retire = |layers: Int| {
            sweep.each_layer(layers, corner.get(), |layer, cells| {
                for (window, &first) in windows.iter().zip(&first_cells) {
                    window[layer].iter().zip(&cells).for_each(|(sum, &cell)| {
                        let cell = first + cell;
                        drain(sum, |amount| {
                            when(sweep.grids.holds(cell), || spreading.add(cell, amount))
                        })
                    });
                }
            });
        };
        let parts = sweep.points.parts();
        let stage = Stage::new(sweep, parts * sub_batch_len);
        stage.walk(
            |index| spreading.values(index),
            |count, _| {
                let turn = |layers, moved| {
                    retire(layers);
                    corner.set(moved);
                };
                stage.each_point([0.into(), count], *pace, turn, |_, point| {
                    for (window, value) in windows.iter().zip(point.values.chunks(parts)) {
                        let value =
                            value.get(1).map_or(value[0].into(), |&im| Complex::new(value[0], im))
                                * point.shared;
                        for (sums, &down) in window.iter().zip(&point.layers) {
                            for (sum, &across) in sums.iter().zip(&point.columns) {
                                sum.add(value * across * down);
                            }
                        }
                    }
                });
            },
        );
        if let Some((blocks, goal)) = block {
            blocks.take(sweep, [corner.get(), goal], &windows);
        }
        retire(sweep.all_layers());
    }
}

/// How the cells of a grid are added up.
#[derive(Clone, Copy)]
pub struct Summation {
    /// Whether in fixed point, for which the grid must start its buffer.
    pub is_fixed: bool,
    /// No sum in floating point takes more points of one bin in a row.
    pub plain_terms: usize,
    /// [`gridwave_hal::nufft::FineGrid::room_for_noise`]
    pub noise: f64,
}

/// Fills the C-ordered `grid` with `values`, spread.
pub fn spread(
    gpu: &Gpu,
    points: &Points,
    pencils: &Pencils,
    batch: Batch<'_>,
    values: &Formula,
    grid: &View,
    summation @ Summation { is_fixed, plain_terms, noise }: Summation,
) -> Result<()> {
    clear::clear(gpu, &[grid])?;
    let pencils = &if is_fixed { pencils.for_fixed_point(points.dtype) } else { pencils.clone() };
    let device = gpu.capabilities();
    let workload = match pencils.warps {
        Some(_) => matrices::workload(device, points, pencils, batch, plain_terms),
        None => workload(device, points, pencils, batch, summation),
    };
    let Workload { sub_batch_len, piece_len, .. } = workload;
    let load = || load(points, pencils, workload, noise);
    let fixed = is_fixed.then(|| FixedPoint::new(gpu, batch, values, grid, load())).transpose()?;
    let subtotals = match is_fixed {
        true => None,
        false => Subtotals::for_crowds(gpu, points, pencils, batch, piece_len, plain_terms)?,
    };
    let mut arguments = gpu.arguments();
    let layouts = layouts([values], None);
    let (sweep, axes, groups) =
        Sweep::bind(&mut arguments, points, pencils, grid, batch, workload, &layouts);
    let spreading = Spreading {
        sweep,
        sub_batch_len,
        values: Hook::bind(&mut arguments, values, &axes),
        grid: match &fixed {
            Some(fixed) => Sums::Fixed(fixed.bind(&mut arguments, grid)),
            None if pencils.warps.is_some() => matrices::sums(&mut arguments, grid),
            None => Sums::Floating(arguments.accumulate(grid)),
        },
        blocks: subtotals.as_ref().map(|subtotals| subtotals.bind(&mut arguments)),
    };
    if pencils.warps.is_some() {
        let keeps_apart = points.precision == Precision::Single
            || points.fullest_bin.min(piece_len) > plain_terms;
        gpu.launch(matrices::Spread { spreading, keeps_apart }, arguments, groups)?;
    } else {
        let is_copied = is_fixed && pencils.rows() > 0 && !device.is_ptx();
        let pace = if is_copied { Pace::Runs } else { Pace::Early };
        gpu.launch(Spread(spreading, pace), arguments, groups)?;
    }
    if let Some(subtotals) = subtotals {
        subtotals.add_to(gpu, points, pencils, batch, grid)?;
    }
    fixed.map_or(Ok(()), |fixed| fixed.finish(gpu, grid, batch.len()))
}

/// What a `workload` adds to a grid with this room for `noise`.
fn load(points: &Points, pencils: &Pencils, workload: Workload, noise: f64) -> Load {
    let (Points { grid, count, .. }, width) = (points, points.weights.width);
    let bins = pencils.bins_for(grid, *count, points.sets).reaching(width);
    // A run may end at regular places, and once more in each bin.
    let starts = count.div_ceil(workload.piece_len)
        + workload.longest_run.map_or(0, |len| 2 * count.div_ceil(len));
    let swept = grid.cells.iter().map(|&cells| (cells + 2 * MAX_WIDTH) as f64).product::<f64>()
        * pencils.overlap();
    let touched = *count as f64 * width.pow(grid.cells.len() as u32) as f64;
    Load {
        terms: bins.saturating_mul(points.fullest_bin).clamp(1, *count),
        additions: touched.min(swept + (starts * pencils.volume()) as f64),
        noise,
    }
}

fn workload(
    device: &Capabilities,
    points: &Points,
    pencils: &Pencils,
    batch: Batch<'_>,
    Summation { is_fixed, plain_terms, .. }: Summation,
) -> Workload {
    let sub_batch_len = pencils.sub_batch_len(device, points, batch);
    let piece_up_to =
        |longest| Sweep::piece_len(device, points, batch.sub_batches(sub_batch_len), longest);
    let fastest = match is_fixed && points.precision == Precision::Double {
        true => Sweep::busy_len(
            device,
            points.count * batch.sub_batches(sub_batch_len),
            FIXED_PIECES,
            LONGEST_FIXED_PIECE,
        ),
        false => piece_up_to(usize::MAX),
    };
    // Short pieces cost every point, and cutting the runs only those of full bins. But a crowd in
    // floating point needs subtotals, which are sums of whole pieces.
    let (piece_len, longest_run) = if points.fullest_bin.min(fastest) <= plain_terms {
        (fastest, None)
    } else if is_fixed || points.fullest_bin <= PLAIN_RUNS * plain_terms {
        (fastest, Some(plain_terms))
    } else {
        (piece_up_to(plain_terms), None)
    };
    Workload { sub_batch_len, piece_len, longest_run }
}
