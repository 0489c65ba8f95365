//! Chooses the fine grid. A larger one has a narrower kernel, and so trades time in the FFT for
//! time at the points. The constants are nanoseconds on one Zen 3 core, with 32-byte vectors.
//!
//! Every time here is that of one thread. All methods share their work alike, so the ratios hold
//! for any number of threads, and no choice, and so no bit of a result, depends on that number.

use std::iter::successors;

use gridwave_hal::fft::next_smooth;
use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose, fine_grids};
use gridwave_hal::{Error, Result, Shape};

use super::tiling::Tiling;
use crate::memory;

/// For each term and axis of a direct sum.
pub(crate) const TERM_NANOSECONDS: f64 = 3.0;

/// The lengths of a grid that is transformed are multiples of this, which fills the FFT's vectors.
const CELL_MULTIPLE: usize = 8;

const VECTOR_BYTES: usize = 32;
/// For a point: finding it, and reading or writing its value.
const POINT: f64 = 5.0;
/// For each vector of a point: a term of its weights' polynomial.
const TERM: f64 = 0.1;
/// For each row of a point, and for each vector in it.
const ROW: f64 = 0.35;
const ROW_VECTOR: f64 = 0.42;
/// For each vector of the grid, by the number of dimensions: moving it to or from the tiles.
const GRID_VECTOR: [f64; 3] = [1.5, 2.0, 8.0];
/// For each vector of a pass of the FFT: moving it, and each stage of butterflies.
const PASS_VECTOR: f64 = 2.0;
const STAGE_VECTOR: f64 = 0.8;
/// How much dearer a pass is that has only one line.
const SINGLE_LINE: f64 = 2.5;
/// To start a transform, and to start a plan.
const CALL: f64 = 2_000.0;
const PLAN: f64 = 20_000.0;
/// For a point, and for each of its coordinates: sorting it.
const SORT_POINT: f64 = 6.0;
const SORT_COORDINATE: f64 = 4.0;
/// For each mode on an axis: its deconvolution factor.
const FACTOR: f64 = 4.0;
/// For each cell on an axis that fits a tile of the FFT: its twiddle factors.
const TWIDDLE: f64 = 40.0;
const MOST_TWIDDLES: usize = 1 << 16;

/// The time that one thread takes for one transform, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// Spreading or interpolating.
    pub gridding: f64,
    pub fft: f64,
    /// Not a part of the transform.
    planning: f64,
}

impl Cost {
    fn new(spec: &NufftSpec, grid: &FineGrid, points: usize) -> Self {
        let vector_cells = VECTOR_BYTES / spec.precision.complex().size();
        let (width, terms) = (grid.kernel.width(), grid.kernel.polynomials()[0].len());
        let vectors = (width + vector_cells - 1) as f64 / vector_cells as f64;
        let rows = width.pow(grid.cells.len() as u32 - 1) as f64;
        let point = POINT + vectors * terms as f64 * TERM + rows * (ROW + vectors * ROW_VECTOR);

        let mut grid_vectors = grid.cells.iter().product::<usize>() as f64 / vector_cells as f64;
        let gridding = points as f64 * point + grid_vectors * GRID_VECTOR[grid.cells.len() - 1];
        let (mut fft, mut planning) = (0.0, PLAN + sorting(grid.cells.len(), points));
        if matches!(spec.purpose, Purpose::Gridding(_)) {
            return Self { gridding, fft, planning };
        }
        for (&modes, &cells) in spec.modes.iter().zip(&grid.cells) {
            fft += grid_vectors * (PASS_VECTOR + STAGE_VECTOR * f64::from(stages(cells)));
            planning += modes as f64 * FACTOR + cells.min(MOST_TWIDDLES) as f64 * TWIDDLE;
            // Each pass of a type 1 leaves only the modes of its axis for the next.
            grid_vectors *= modes as f64 / cells as f64;
        }
        let fft = if grid.cells.len() == 1 { fft * SINGLE_LINE } else { fft };
        Self { gridding, fft, planning }
    }

    pub fn total(&self) -> f64 {
        CALL + self.gridding + self.fft
    }

    fn amortised(&self, spec: &NufftSpec) -> f64 {
        spec.amortised(self.total(), self.planning)
    }
}

/// The time to sort so many `points` with `rank` coordinates.
pub(super) fn sorting(rank: usize, points: usize) -> f64 {
    points as f64 * (SORT_POINT + rank as f64 * SORT_COORDINATE)
}

/// The stages of an FFT of this length: one for up to three twos, and one for each other prime.
fn stages(length: usize) -> u32 {
    let multiplicity = |prime: usize| {
        let quotients = successors(Some(length), |n| n.is_multiple_of(prime).then(|| n / prime));
        quotients.count() as u32 - 1
    };
    multiplicity(2).div_ceil(3) + multiplicity(3) + multiplicity(5)
}

/// The fastest of the grids that keep the tolerance and that the host can hold.
pub(super) struct Choice {
    /// The axes of the modes that the grid has. One with a single mode needs none: its exponentials
    /// are all 1.
    pub axes: Shape,
    /// The spec without the other axes.
    pub on_axes: NufftSpec,
    pub grid: FineGrid,
    pub cost: Cost,
}

impl Choice {
    /// For sets of so many `points`.
    pub fn new(spec: &NufftSpec, points: usize) -> Result<Self> {
        let mut axes: Shape = (0..spec.modes.len()).filter(|&axis| spec.modes[axis] > 1).collect();
        if axes.is_empty() {
            axes.push(0);
        }
        let spec = NufftSpec {
            modes: axes.iter().map(|&axis| spec.modes[axis]).collect(),
            periods: axes.iter().map(|&axis| spec.periods[axis]).collect(),
            ..spec.clone()
        };
        let lengthen = |least: usize| {
            next_smooth(least.div_ceil(CELL_MULTIPLE), &[2, 3, 5])?.checked_mul(CELL_MULTIPLE)
        };
        let mut grids = fine_grids(&spec, &lengthen);
        check_limits(
            &spec,
            grids.first().ok_or_else(|| Error::out_of_memory(usize::MAX))?,
            points,
        )?;
        grids.retain(|grid| check_limits(&spec, grid, points).is_ok());
        let priced = grids.into_iter().map(|grid| (Cost::new(&spec, &grid, points), grid));
        let cheapest = priced.min_by(|a, b| a.0.amortised(&spec).total_cmp(&b.0.amortised(&spec)));
        let (cost, grid) = cheapest.expect("the smallest grid is within the limits");
        Ok(Self { axes, on_axes: spec, grid, cost })
    }
}

/// Fails unless the host can hold the grid, with the FFT's scratch, and index it.
fn check_limits(spec: &NufftSpec, grid: &FineGrid, points: usize) -> Result<()> {
    let tiling = Tiling::new(spec, grid, 1);
    let copies = if matches!(spec.purpose, Purpose::Gridding(_)) { 1 } else { 2 };
    memory::check_fits(spec.precision.complex(), tiling.grid_len().saturating_mul(copies))?;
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
    Choice::new(spec, points).ok().map(|choice| choice.cost.amortised(spec))
}
