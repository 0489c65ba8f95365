//! Chooses the fine grid and the method. A larger grid has a narrower kernel, and so trades time in
//! the FFT for time at the points.

use gridwave_hal::fft::next_smooth;
use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose, fine_grids, standard_grid};
use gridwave_hal::{Error, Result, Shape};

use super::cost::{Cost, entries};
use super::strips;
use super::tiling::Tiling;
use crate::fft::strip_lines;
use crate::memory;

/// The lengths of a grid that is transformed are multiples of this, which fills the FFT's vectors.
const CELL_MULTIPLE: usize = 8;
/// Threads cannot share a cluster in one strip, so the points must be a small part of the work.
const STRIP_CELLS_PER_POINT: usize = 4;
/// A larger table would come from main memory, which is slower than finding the weights again.
const TABLE_BYTES: f64 = (16 << 20) as f64;

/// Up to this much work, choosing a grid takes longer than the best one saves. More points than
/// these are always more work.
const BRIEF_NANOSECONDS: f64 = 300_000.0;
const BRIEF_POINTS: usize = 10_000;

/// The fastest of the grids that keep the tolerance and that the host can hold.
pub(super) struct Choice {
    /// The axes of the modes that the grid has. One with a single mode needs none: its exponentials
    /// are all 1.
    pub axes: Shape,
    /// The spec without the other axes.
    pub on_axes: NufftSpec,
    pub grid: FineGrid,
    /// The rows in a strip, if that is the method.
    pub strip_lines: Option<usize>,
    pub cost: Cost,
}

impl Choice {
    /// For so many `sets` of so many `points`.
    pub fn new(spec: &NufftSpec, sets: usize, points: usize) -> Result<Self> {
        let mut axes: Shape = (0..spec.modes.len()).filter(|&axis| spec.modes[axis] > 1).collect();
        if axes.is_empty() {
            axes.push(0);
        }
        let spec = NufftSpec {
            modes: axes.iter().map(|&axis| spec.modes[axis]).collect(),
            orders: axes.iter().map(|&axis| spec.orders[axis]).collect(),
            periods: axes.iter().map(|&axis| spec.periods[axis]).collect(),
            ..spec.clone()
        };
        let lengthen = |least: usize| {
            next_smooth(least.div_ceil(CELL_MULTIPLE), &[2, 3, 5])?.checked_mul(CELL_MULTIPLE)
        };
        let is_brief = |grid: &FineGrid| {
            let transforms = spec.batch.unwrap_or(1).saturating_mul(sets) as f64;
            Cost::new(&spec, grid, points).amortised(&spec) * transforms <= BRIEF_NANOSECONDS
        };
        let standard = (points < BRIEF_POINTS).then(|| standard_grid(&spec, &lengthen)).flatten();
        let mut grids = standard
            .filter(is_brief)
            .map_or_else(|| fine_grids(&spec, &lengthen), |grid| vec![grid]);
        check_limits(
            &spec,
            grids.first().ok_or_else(|| Error::out_of_memory(usize::MAX))?,
            points,
        )?;
        grids.retain(|grid| check_limits(&spec, grid, points).is_ok());
        let priced = grids.iter().flat_map(|grid| {
            let tiles = (Cost::new(&spec, grid, points), None);
            let strips = suitable_strips(&spec, grid, sets, points)
                .map(|lines| (tiles.0.in_strips(&spec, grid, points, lines), Some(lines)));
            [tiles].into_iter().chain(strips).map(move |(cost, lines)| (cost, lines, grid))
        });
        let cheapest = priced.min_by(|a, b| a.0.amortised(&spec).total_cmp(&b.0.amortised(&spec)));
        let (cost, strip_lines, grid) = cheapest.expect("the smallest grid is within the limits");
        Ok(Self { axes, on_axes: spec, grid: grid.clone(), strip_lines, cost })
    }
}

/// The rows in a strip, if the points and the grid allow strips.
fn suitable_strips(spec: &NufftSpec, grid: &FineGrid, sets: usize, points: usize) -> Option<usize> {
    let (&[rows, length], lines) = (&grid.cells[..], strip_lines(spec.precision)) else {
        return None;
    };
    let suits_grid = lines > 1 && rows.is_multiple_of(lines) && length <= strips::MAX_LENGTH;
    let entry_bytes = (lines + grid.kernel.width()) * spec.precision.real().size() + 8;
    // The rows stand for what each strip needs, however few its points.
    let table_bytes =
        sets as f64 * (entries(grid, points, lines) + rows as f64) * entry_bytes as f64;
    let is_sparse = points <= rows * length / STRIP_CELLS_PER_POINT && table_bytes <= TABLE_BYTES;
    (suits_grid && is_sparse && !spec.is_real && !matches!(spec.purpose, Purpose::Gridding(_)))
        .then_some(lines)
}

/// Fails unless the host can hold the grid, with the FFT's scratch, and index it.
fn check_limits(spec: &NufftSpec, grid: &FineGrid, points: usize) -> Result<()> {
    let tiling = Tiling::new(spec, grid, spec.parts());
    let copies = if matches!(spec.purpose, Purpose::Gridding(_)) { 1 } else { 2 };
    memory::check_fits(spec.dtype(), tiling.grid_len().saturating_mul(copies))?;
    if u32::try_from(points.max(tiling.tile_count())).is_err() {
        return Err(Error::unsupported(format!(
            "{points} points on a fine grid of {:?} cells are past the CPU's 32-bit indices; \
             split the points or use fewer modes",
            grid.cells
        )));
    }
    Ok(())
}

/// The time of one transform with its share of the planning, if the host can hold it.
pub(crate) fn estimate(spec: &NufftSpec, points: usize) -> Option<f64> {
    // The grid would lack the axis that is halved.
    if spec.is_real && spec.modes[spec.modes.len() - 1] == 1 {
        return None;
    }
    Choice::new(spec, 1, points).ok().map(|choice| choice.cost.amortised(spec))
}
