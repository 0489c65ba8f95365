//! What a transform costs. The constants are nanoseconds on one Zen 3 core, with 32-byte vectors.
//!
//! Every time here is that of one thread. All methods share their work alike, so the ratios hold
//! for any number of threads, and no choice, and so no bit of a result, depends on that number.

use std::iter::successors;

use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose};

use super::subproblems::MAX_SUBPROBLEMS_PER_TILE;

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
/// The values of a segment, which stay in the last-level cache and within the reach of the TLB...
const SEGMENT_BYTES: usize = 4 << 20;
/// ...unless the passes over the grid would then cost more than this share of the points' time.
const SEGMENT_SHARE: f64 = 0.125;
/// For each vector of a pass of the FFT: moving it, and each stage of butterflies.
const PASS_VECTOR: f64 = 2.0;
const STAGE_VECTOR: f64 = 0.8;
/// How much dearer a pass is that has only one line.
const SINGLE_LINE: f64 = 2.5;
/// For each entry in the table of strips, for each of its columns, and to fill it.
const ENTRY: f64 = 2.0;
const ENTRY_COLUMN: f64 = 0.6;
pub(super) const FILL_ENTRY: f64 = 12.0;
/// For each vector of the grid: what strips save of their pass of the FFT.
const STRIP_SAVING: f64 = 1.0;
/// To start a transform, and to start a plan.
const CALL: f64 = 6_000.0;
const PLAN: f64 = 20_000.0;
/// For a point, and for each of its coordinates: sorting it.
const SORT_POINT: f64 = 12.0;
const SORT_COORDINATE: f64 = 6.0;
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
    /// The runs of the points that are sorted apart, and that each pass over the grid.
    pub segments: usize,
}

impl Cost {
    /// Of the method of tiles.
    pub fn new(spec: &NufftSpec, grid: &FineGrid, points: usize) -> Self {
        let vector_cells = VECTOR_BYTES / spec.dtype().size();
        let (width, terms) = (grid.kernel.width(), grid.kernel.polynomials()[0].len());
        let vectors = (width + vector_cells - 1) as f64 / vector_cells as f64;
        let rows = width.pow(grid.cells.len() as u32 - 1) as f64;
        let point = POINT
            + vectors * (2 / spec.parts() * terms) as f64 * TERM
            + rows * (ROW + vectors * ROW_VECTOR);

        let mut grid_vectors = self::vectors(spec, grid);
        let at_points = points as f64 * point;
        let over_grid = grid_vectors * GRID_VECTOR[grid.cells.len() - 1];
        let cached = points.div_ceil(SEGMENT_BYTES / spec.dtype().size());
        let affordable = (SEGMENT_SHARE * at_points / over_grid) as usize;
        let segments = cached.min(affordable).clamp(1, MAX_SUBPROBLEMS_PER_TILE);
        let gridding = at_points + over_grid * segments as f64;
        let (mut fft, mut planning) = (0.0, PLAN + sorting(grid.cells.len(), points));
        if matches!(spec.purpose, Purpose::Gridding(_)) {
            return Self { gridding, fft, planning, segments };
        }
        for (&modes, &cells) in spec.modes.iter().zip(&grid.cells) {
            fft += grid_vectors * pass(cells);
            planning += modes as f64 * FACTOR + cells.min(MOST_TWIDDLES) as f64 * TWIDDLE;
            // Each pass of a type 1 leaves only the modes of its axis for the next.
            grid_vectors *= modes as f64 / cells as f64;
        }
        let fft = if grid.cells.len() == 1 { fft * SINGLE_LINE } else { fft };
        Self { gridding, fft, planning, segments }
    }

    /// The same transform in strips of so many `lines`, whose FFT counts as gridding.
    pub fn in_strips(self, spec: &NufftSpec, grid: &FineGrid, points: usize, lines: usize) -> Self {
        let (entries, vectors) = (entries(grid, points, lines), vectors(spec, grid));
        let entry = ENTRY + grid.kernel.width() as f64 * ENTRY_COLUMN;
        let rows = vectors * pass(grid.cells[1]);
        Self {
            gridding: entries * entry + rows - vectors * STRIP_SAVING,
            fft: self.fft - rows,
            planning: self.planning + entries * FILL_ENTRY,
            segments: 1,
        }
    }

    pub fn total(&self) -> f64 {
        CALL + self.gridding + self.fft
    }

    pub fn amortised(&self, spec: &NufftSpec) -> f64 {
        spec.amortised(self.total(), self.planning)
    }
}

/// The time to sort so many `points` with `rank` coordinates.
pub(super) fn sorting(rank: usize, points: usize) -> f64 {
    points as f64 * (SORT_POINT + rank as f64 * SORT_COORDINATE)
}

/// The entries that so many `points` have in the table for strips of so many `lines`, on average.
pub(super) fn entries(grid: &FineGrid, points: usize, lines: usize) -> f64 {
    points as f64 * (grid.kernel.width() + lines - 1) as f64 / lines as f64
}

/// The vectors that the cells of `grid` fill.
fn vectors(spec: &NufftSpec, grid: &FineGrid) -> f64 {
    let cells: usize = grid.cells.iter().product();
    cells as f64 * spec.dtype().size() as f64 / VECTOR_BYTES as f64
}

/// The time for each vector in a pass of the FFT with this length.
fn pass(length: usize) -> f64 {
    PASS_VECTOR + STAGE_VECTOR * f64::from(stages(length))
}

/// The stages of an FFT of this length: one for up to three twos, and one for each other prime.
fn stages(length: usize) -> u32 {
    let multiplicity = |prime: usize| {
        let quotients = successors(Some(length), |n| n.is_multiple_of(prime).then(|| n / prime));
        quotients.count() as u32 - 1
    };
    multiplicity(2).div_ceil(3) + multiplicity(3) + multiplicity(5)
}
