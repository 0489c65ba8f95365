//! Chooses the fine grid. A larger one has a narrower kernel, and so trades time in the FFT for
//! time at the points. The constants are nanoseconds on one Zen 3 core, with 32-byte vectors.

use std::iter::successors;

use gridwave_hal::fft::next_smooth;
use gridwave_hal::nufft::{FineGrid, NufftSpec, fine_grids_with};
use gridwave_hal::{Error, Result};

use super::tiling::CELL_MULTIPLE;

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

/// The time that one thread takes for one transform, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// Spreading or interpolating.
    pub gridding: f64,
    pub fft: f64,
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
        let mut fft = 0.0;
        for (&modes, &cells) in spec.modes.iter().zip(&grid.cells) {
            fft += grid_vectors * (PASS_VECTOR + STAGE_VECTOR * f64::from(stages(cells)));
            // Each pass of a type 1 leaves only the modes of its axis for the next.
            grid_vectors *= modes as f64 / cells as f64;
        }
        Self { gridding, fft: if grid.cells.len() == 1 { fft * SINGLE_LINE } else { fft } }
    }

    pub fn total(&self) -> f64 {
        self.gridding + self.fft
    }
}

/// The stages of an FFT of this length: one for up to three twos, and one for each other prime.
fn stages(length: usize) -> u32 {
    let multiplicity = |prime: usize| {
        let quotients = successors(Some(length), |n| n.is_multiple_of(prime).then(|| n / prime));
        quotients.count() as u32 - 1
    };
    multiplicity(2).div_ceil(3) + multiplicity(3) + multiplicity(5)
}

/// The fastest of the grids that keep the tolerance.
pub(super) fn cheapest_grid(spec: &NufftSpec, points: usize) -> Result<(FineGrid, Cost)> {
    let lengthen = |least: usize| {
        next_smooth(least.div_ceil(CELL_MULTIPLE), &[2, 3, 5])?.checked_mul(CELL_MULTIPLE)
    };
    let priced = fine_grids_with(spec, &lengthen).into_iter().map(|grid| {
        let cost = Cost::new(spec, &grid, points);
        (grid, cost)
    });
    let cheapest = priced.min_by(|(_, a), (_, b)| a.total().total_cmp(&b.total()));
    cheapest.ok_or_else(|| Error::out_of_memory(usize::MAX))
}
