//! A block of points with their weights, and the loops over the rows that each touches.

use std::ops::Range;

use bytemuck::Zeroable;
use gridwave_hal::nufft::MAX_WIDTH;

use super::points::PADDING;
use super::stencil::{Stencil, window};
use super::tiling::TileCell;
use super::weights::{AlongRows, BLOCK, PerPoint};
use crate::memory::prefetch;
use crate::simd::{Lanes, Real};

/// How many points ahead a value is prefetched: enough to cover a miss to main memory.
const LOOKAHEAD: usize = PADDING - BLOCK;

/// The points whose weights along a row may be found together.
const TOGETHER: usize = 4;

/// Room for the weights of a block's planes and rows.
pub(super) type BlockWeights<T> = [[PerPoint<T>; MAX_WIDTH]; 2];

pub(super) fn block_weights<T: Real>() -> BlockWeights<T> {
    [[PerPoint([T::zero(); BLOCK]); MAX_WIDTH]; 2]
}

/// Consecutive points of one tile that reach into `N` vectors of each row, numbered from zero. A cell has
/// so many `PARTS`.
pub(super) struct Block<'a, T, L: Lanes<T>, const N: usize, const PARTS: usize> {
    lanes: L,
    len: usize,
    order: &'a [u32; PADDING],
    /// The vector of the tile's buffer that holds each point's first cell.
    starts: [u32; BLOCK],
    pitches: [usize; 2],
    /// The vectors from there to the point's last.
    span: usize,
    along_rows: AlongRows<'a, T, L, N, PARTS>,
    cells: &'a [TileCell; BLOCK],
    /// Along the rows.
    offsets: &'a [T; BLOCK],
    /// The weights of each plane and row that the points touch: none on an axis that the grid
    /// lacks.
    pub planes: &'a [PerPoint<T>],
    pub rows: &'a [PerPoint<T>],
}

impl<'a, T: Real, L: Lanes<T>, const N: usize, const PARTS: usize> Block<'a, T, L, N, PARTS> {
    /// The cells in a vector.
    const CELLS: usize = L::REALS.div_ceil(PARTS);

    /// The sorted points in `range`.
    #[inline(always)]
    pub fn new(
        lanes: L,
        stencil: &'a Stencil<T>,
        range: Range<usize>,
        across: &'a mut BlockWeights<T>,
    ) -> Self {
        let Stencil { tiling, polynomials, points } = stencil;
        let (width, first_axis) = (tiling.widths[2], tiling.first_axis);
        for (weights, offsets) in across[first_axis..].iter_mut().zip(&points.offsets) {
            polynomials.across_points(lanes, window(offsets, range.start), &mut weights[..width]);
        }
        let (cells, pitches): (&[_; BLOCK], _) =
            (window(&points.cells, range.start), tiling.pitches());
        let mut starts = [0; BLOCK];
        for (start, &cell) in starts.iter_mut().zip(cells) {
            let [plane, row, column] = tiling.unpack(cell);
            *start = u32::from(plane) * pitches[0] as u32
                + u32::from(row) * pitches[1] as u32
                + u32::from(column) / Self::CELLS as u32;
        }
        Self {
            lanes,
            len: range.len(),
            order: window(&points.order, range.start),
            starts,
            pitches,
            span: (tiling.widths[0] - 1) * pitches[0] + (tiling.widths[1] - 1) * pitches[1] + N,
            along_rows: polynomials.along_rows(lanes),
            cells,
            offsets: window(&points.offsets[2 - first_axis], range.start),
            planes: &across[0][..if first_axis == 0 { width } else { 0 }],
            rows: &across[1][..if first_axis <= 1 { width } else { 0 }],
        }
    }

    #[inline(always)]
    pub fn points(&self) -> Range<usize> {
        0..self.len.min(BLOCK)
    }

    /// The caller's index of `point`. It prefetches a later point's entry among the `values`: one
    /// request for each point overlaps with the arithmetic, where a burst of them would stall.
    #[inline(always)]
    pub fn index(&self, point: usize, values: *const [T; PARTS]) -> usize {
        prefetch(values.wrapping_add(self.order[point + LOOKAHEAD] as usize));
        self.order[point] as usize
    }

    /// The weights of `point` along a row.
    #[inline(always)]
    pub fn along_row(&self, point: usize) -> [L::Vector; N] {
        self.along_rows_from::<1>(point)[0]
    }

    /// The same for all points. A narrow kernel's polynomials are short, so several points share a loop.
    #[inline(always)]
    pub fn fill_along_rows(&self, weights: &mut [[L::Vector; N]; BLOCK]) {
        let groups = weights.as_chunks_mut::<TOGETHER>().0.iter_mut();
        for (weights, first) in groups.zip(self.points().step_by(TOGETHER)) {
            *weights = self.along_rows_from(first);
        }
    }

    #[inline(always)]
    fn along_rows_from<const G: usize>(&self, first: usize) -> [[L::Vector; N]; G] {
        let (cells, offsets) = (&self.cells[first..][..G], &self.offsets[first..][..G]);
        self.along_rows.at(
            #[inline(always)]
            |point| (offsets[point], usize::from(cells[point]) % Self::CELLS),
        )
    }

    /// The vectors of the first row that `point` touches in the tile's buffer.
    #[inline(always)]
    pub fn first_row(&self, point: usize) -> Range<usize> {
        self.starts[point] as usize..self.starts[point] as usize + N
    }

    /// The rows of `point`, with their weights at hand if they are `W`, which may be 0.
    #[inline(always)]
    pub fn rows_of<const W: usize>(&self, point: usize) -> Rows<'_, T, L, W> {
        let mut held = [L::Vector::zeroed(); W];
        for (weight, all) in held.iter_mut().zip(&self.rows[..W]) {
            *weight = self.lanes.splat(all.0[point]);
        }
        let (others, planes) = (if W == 0 { self.rows } else { &[] }, self.planes.len().max(1));
        let span = self.starts[point] as usize..self.starts[point] as usize + self.span;
        Rows {
            lanes: self.lanes,
            point,
            span,
            vectors: N,
            pitches: self.pitches,
            planes,
            held,
            others,
        }
    }
}

/// The rows of one point.
pub(super) struct Rows<'a, T, L: Lanes<T>, const W: usize> {
    lanes: L,
    point: usize,
    span: Range<usize>,
    /// In each row.
    vectors: usize,
    pitches: [usize; 2],
    planes: usize,
    /// Their weights are in one of these.
    held: [L::Vector; W],
    others: &'a [PerPoint<T>],
}

impl<T: Real, L: Lanes<T>, const W: usize> Rows<'_, T, L, W> {
    /// Calls `visit` with the weight of each row of a `plane`, and where in the span its `vectors` start.
    #[inline(always)]
    fn each(&self, plane: usize, vectors: usize, mut visit: impl FnMut(L::Vector, usize)) {
        assert!(plane < self.planes && vectors == self.vectors);
        let mut row = plane * self.pitches[0];
        for &weight in &self.held {
            visit(weight, row);
            row += self.pitches[1];
        }
        for weights in self.others {
            visit(self.lanes.splat(weights.0[self.point]), row);
            row += self.pitches[1];
        }
    }

    /// Adds `strength`, times each row's weight, to the rows of one `plane`.
    #[inline(always)]
    pub fn add<const N: usize>(
        &self,
        tile: &mut [L::Vector],
        plane: usize,
        strength: &[L::Vector; N],
    ) {
        let first = tile[self.span.clone()].as_mut_ptr();
        self.each(
            plane,
            N,
            #[inline(always)]
            |weight, row| {
                // SAFETY: the span holds every row.
                accumulate(self.lanes, unsafe { &mut *first.add(row).cast() }, strength, weight)
            },
        );
    }

    /// The weighted sum of the rows of one `plane`.
    #[inline(always)]
    pub fn sum<const N: usize>(&self, tile: &[L::Vector], plane: usize) -> [L::Vector; N] {
        let (first, mut sum) = (tile[self.span.clone()].as_ptr(), [L::Vector::zeroed(); N]);
        self.each(
            plane,
            N,
            #[inline(always)]
            |weight, row| {
                // SAFETY: the span holds every row.
                accumulate(self.lanes, &mut sum, unsafe { &*first.add(row).cast() }, weight)
            },
        );
        sum
    }
}

/// Adds `weight` times `terms` to `sums`.
#[inline(always)]
pub(super) fn accumulate<T, L: Lanes<T>, const N: usize>(
    lanes: L,
    sums: &mut [L::Vector; N],
    terms: &[L::Vector; N],
    weight: L::Vector,
) {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum = lanes.mul_add(term, weight, *sum);
    }
}
