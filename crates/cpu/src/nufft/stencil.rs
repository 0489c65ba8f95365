//! Which cells each point touches, and with what weights: what spreading and interpolation share.

use std::ops::Range;
use std::sync::Arc;

use gridwave_hal::Result;
use gridwave_hal::nufft::{FineGrid, NufftSpec};

use super::arrays::Input;
use super::fold::Fold;
use super::points::Points;
use super::sort::Coordinates;
use super::tiling::Tiling;
use super::weights::{BLOCK, Polynomials};
use crate::device::Cpu;
use crate::memory::{CACHE_LINE, prefetch};
use crate::simd::Real;

/// A kernel and some points on a fine grid.
pub(super) struct Stencil<T> {
    pub tiling: Tiling,
    pub polynomials: Arc<Polynomials<T>>,
    pub points: Points<T>,
}

impl<T: Real> Stencil<T> {
    /// The stencil of finite `coordinates` on the axes of `spec`, sorted in so many `segments`.
    pub fn new(
        cpu: &Cpu,
        spec: &NufftSpec,
        grid: &FineGrid,
        tiling: Tiling,
        polynomials: Arc<Polynomials<T>>,
        coordinates: &[&Input],
        segments: usize,
    ) -> Result<Self> {
        let fold = |axis: usize| {
            let (cells, origin_cell) = (grid.cells[axis], spec.origin_cell(axis));
            (
                coordinates[axis],
                Fold::new(spec.periods[axis], cells, origin_cell, grid.kernel.width()),
            )
        };
        let (axes, len) = ((0..coordinates.len()).map(fold).collect(), coordinates[0].row_len());
        let sets = coordinates[0].len() / len;
        let points = Points::new(cpu, &Coordinates { axes, sets, len, segments, tiling: &tiling })?;
        Ok(Self { tiling, polynomials, points })
    }

    /// Splits sorted points of one tile by the number of vectors that they reach into on each row.
    pub fn by_reach(
        &self,
        points: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, usize)> + use<T> {
        let is_narrow = |&cell: &_| !self.tiling.is_wide(cell);
        let middle = points.start + self.points.cells[points.clone()].partition_point(is_narrow);
        let most = self.tiling.most_vectors();
        let parts = [(points.start..middle, most - 1), (middle..points.end, most)];
        parts.into_iter().filter(|(points, _)| !points.is_empty())
    }
}

/// Cuts `points` into blocks.
#[inline(always)]
pub(super) fn blocks(points: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    points.clone().step_by(BLOCK).map(move |start| start..points.end.min(start + BLOCK))
}

/// The entries of a padded list of the points from `start`. It also prefetches a later block, since
/// the processor loses track of these streams among the scattered values.
#[inline(always)]
pub(super) fn window<E, const LEN: usize>(list: &[E], start: usize) -> &[E; LEN] {
    for line in 0..(BLOCK * size_of::<E>()).div_ceil(CACHE_LINE) {
        prefetch(
            list.as_ptr()
                .wrapping_add(start + LEN + 3 * BLOCK)
                .wrapping_byte_add(line * CACHE_LINE),
        );
    }
    list[start..].first_chunk().expect("the lists of the points are padded")
}
