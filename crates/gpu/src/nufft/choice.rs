//! Chooses the method, the fine grid and the kernel.
//!
//! Costs are picoseconds for each byte of a complex element on an H100. Only their ratios matter.

use gridwave_hal::fft::next_smooth;
use gridwave_hal::nufft::{FineGrid, NufftSpec, fine_grids_with};
use gridwave_hal::{Error, Result};

use super::strips::{self, Strips};
use crate::Capabilities;
use crate::fft::Limits;

/// Clearing a cell, adding to it, and its share of the pruned FFT.
const GRID_CELL: f64 = 2.0;
/// One point's contribution to one cell, by the number of dimensions. In three, a point pays for
/// most of the window whatever its width.
const GRID_WEIGHT: [f64; 3] = [0.1, 0.1, 0.03];
/// The same in strips, where a cell never reaches device memory but a weight is not shared.
const STRIP_CELL: f64 = 0.7;
const STRIP_WEIGHT: f64 = 0.15;
/// Stages of unlike radices leave threads idle, which shows where memory is not the limit.
const MIXED_RADICES: f64 = 1.2;
/// With more points to a cell than this, spreading through the grid is faster.
const STRIP_DENSITY: f64 = 0.25;
/// Cells are numbered in 32 bits, with room to wrap.
const MAX_AXIS: usize = 1 << 30;

/// The grids whose lengths are smooth multiples of `multiple`.
fn grids(spec: &NufftSpec, multiple: usize) -> impl Iterator<Item = FineGrid> {
    let lengthen = |least: usize| {
        next_smooth(least.div_ceil(multiple).max(2), &[2, 3, 5])?.checked_mul(multiple)
    };
    let grids = fine_grids_with(spec, &lengthen).into_iter();
    grids.filter(|grid| grid.cells.iter().all(|&cells| cells <= MAX_AXIS))
}

fn cells(grid: &FineGrid) -> f64 {
    grid.cells.iter().map(|&cells| cells as f64).product()
}

fn cheapest(
    grids: impl Iterator<Item = FineGrid>,
    cost: impl Fn(&FineGrid) -> f64,
) -> Option<FineGrid> {
    grids.min_by(|a, b| cost(a).total_cmp(&cost(b)))
}

/// The grid for strips, if they suit `count` points and the device.
pub fn for_strips(device: &Capabilities, spec: &NufftSpec, count: usize) -> Option<FineGrid> {
    if spec.modes.len() != 2 {
        return None;
    }
    let limits = Limits::new(device, spec.precision);
    let suits = |grid: &FineGrid| {
        limits.can_assemble(Strips::rows(grid) * grid.cells[1])
            && count as f64 <= STRIP_DENSITY * cells(grid)
            && Strips::tables_fit(device, spec.precision, grid, count)
    };
    cheapest(grids(spec, strips::RING).filter(suits), |grid| {
        let weights = count * grid.kernel.width() * Strips::rows(grid);
        let unevenness = if grid.cells[1].is_power_of_two() { 1.0 } else { MIXED_RADICES };
        STRIP_CELL * unevenness * cells(grid) + STRIP_WEIGHT * weights as f64
    })
}

/// The grid for spreading `count` points through device memory.
pub fn for_grid(spec: &NufftSpec, count: usize) -> Result<FineGrid> {
    let cost = |grid: &FineGrid| {
        let weights = count as f64 * grid.kernel.width().pow(spec.modes.len() as u32) as f64;
        GRID_CELL * cells(grid) + GRID_WEIGHT[spec.modes.len() - 1] * weights
    };
    // A factor of 4 keeps rows aligned to sectors.
    cheapest(grids(spec, 4), cost).ok_or_else(|| {
        Error::unsupported(format!(
            "{:?} modes need a fine grid with more than {MAX_AXIS} cells on an axis; use fewer",
            spec.modes
        ))
    })
}
