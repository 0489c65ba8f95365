//! Spreads values: the window adds them up, and each plane that leaves it is added to the grid.

use gridwave_hal::{Formula, Precision, Result, View};

use super::spreading::{Spreading, Sums};
use super::subtotals::{Subtotals, drain};
use super::sweep::{Sweep, Workload};
use super::{Pencils, matrices};
use crate::builder::{Complex, Int, Kernel, Var, for_each};
use crate::hooks::{Hook, layouts};
use crate::nufft::batch::Batch;
use crate::nufft::fixed::FixedPoint;
use crate::nufft::points::Points;
use crate::{Capabilities, Gpu, clear};

/// The runs of one bin that the grid can take without subtotals, even if pieces cut them again.
const PLAIN_RUNS: usize = 4;

#[derive(Hash)]
struct Spread(Spreading);

impl Kernel for Spread {
    const NAME: &str = "spread_pencils";

    fn threads(&self) -> usize {
        self.0.sweep.pencils.threads()
    }

    fn build(&self) {
        let Self(spreading @ Spreading { sweep, sub_batch_len, blocks, .. }) = self;
        let windows: Vec<_> = (0..*sub_batch_len).map(|_| sweep.window()).collect();
        let first_cells: Vec<_> =
            (0..*sub_batch_len).map(|member| sweep.first_cell(member)).collect();
        let corner = Var::new([Int::from(0); 3]);
        let block = blocks.as_ref().map(|blocks| (blocks, blocks.corner(sweep)));
        let retire = |layers: Int| {
            sweep.each_layer(layers, corner.get(), |layer, cells| {
                for (window, &first) in windows.iter().zip(&first_cells) {
                    window[layer].iter().zip(&cells).for_each(|(sum, &cell)| {
                        drain(sum, |amount| spreading.add(first + cell, amount))
                    });
                }
            });
        };
        let values = |point| spreading.values(sweep.index(point));
        sweep.walk(2 * sub_batch_len, values, |stage, _, count| {
            for_each(0, count, 1, |slot| {
                let point = sweep.visit(stage, slot, |layers, moved| {
                    retire(layers);
                    corner.set(moved);
                });
                for (window, value) in windows.iter().zip(point.extras.chunks(2)) {
                    let value = Complex::new(value[0], value[1]) * point.shared;
                    for (sums, &down) in window.iter().zip(&point.layers) {
                        for (sum, &across) in sums.iter().zip(&point.columns) {
                            sum.add(value * across * down);
                        }
                    }
                }
            });
        });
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
}

/// Fills the C-ordered `grid` with `values`, spread.
pub fn spread(
    gpu: &Gpu,
    points: &Points,
    pencils: &Pencils,
    batch: Batch<'_>,
    values: &Formula,
    grid: &View,
    summation @ Summation { is_fixed, plain_terms }: Summation,
) -> Result<()> {
    clear::clear(gpu, &[grid])?;
    let fixed = is_fixed.then(|| FixedPoint::new(gpu, batch, values, grid)).transpose()?;
    let device = gpu.capabilities();
    let workload = match pencils.warps {
        Some(_) => matrices::workload(device, points, pencils, batch, plain_terms),
        None => workload(device, points, pencils, batch, summation),
    };
    let Workload { sub_batch_len, piece_len, .. } = workload;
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
            None => Sums::Floating(arguments.accumulate(&grid.buffer, points.precision)),
        },
        blocks: subtotals.as_ref().map(|subtotals| subtotals.bind(&mut arguments, points)),
    };
    if pencils.warps.is_some() {
        let keeps_apart = points.precision == Precision::Single
            || points.fullest_bin.min(piece_len) > plain_terms;
        gpu.launch(matrices::Spread { spreading, keeps_apart }, arguments, groups)?;
    } else {
        gpu.launch(Spread(spreading), arguments, groups)?;
    }
    if let Some(subtotals) = subtotals {
        subtotals.add_to(gpu, points, pencils, batch, grid)?;
    }
    fixed.map_or(Ok(()), |fixed| fixed.finish(gpu, grid, batch.len()))
}

fn workload(
    device: &Capabilities,
    points: &Points,
    pencils: &Pencils,
    batch: Batch<'_>,
    Summation { is_fixed, plain_terms }: Summation,
) -> Workload {
    let sub_batch_len = pencils.sub_batch_len(device, points, batch);
    let piece_up_to =
        |longest| Sweep::piece_len(device, points, batch.sub_batches(sub_batch_len), longest);
    let fastest = piece_up_to(usize::MAX);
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
