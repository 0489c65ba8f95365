//! The shape of the window, and the bins that the points are sorted into for it.

use gridwave_hal::nufft::FineGrid;
use gridwave_hal::{DType, Shape};
use smallvec::{SmallVec, smallvec};

use crate::Capabilities;
use crate::nufft::batch::Batch;
use crate::nufft::points::Points;
use crate::nufft::sort::Bins;

/// The bytes of cells that a thread holds at most, unless one column has more. More columns
/// spread the cost of reading a point over more sums, until they spill.
const THREAD_BYTES: usize = 704;

/// The same in `f32` and fixed point, whose additions need more threads to hide behind.
const FIXED_THREAD_BYTES: usize = 448;

/// With so many cells to a point, the time goes to the planes that leave the window. Fewer columns
/// then give that work to more threads.
const SPARSE_CELLS: usize = 16;
const SPARSE_COLUMNS: usize = 4;

/// [`THREAD_BYTES`] for the windows of a sub-batch together. Fewer workgroups then fit a multiprocessor.
const SUB_BATCH_BYTES: usize = 400;
/// Their cells where shared memory is short, as the stage grows with them.
const LEAN_SUB_BATCH_CELLS: usize = 25;
const LARGEST_SUB_BATCH: usize = 8;
/// Items share a workgroup only while that leaves each multiprocessor this many points to spread.
const BUSY_POINTS: usize = 2048;

/// With a narrower kernel, or in fewer dimensions, a thread for each point interpolates with less
/// work in all.
const LEAST_WIDTH: usize = 6;

/// A part of a bin has about so many cells and points, or more.
const PART_CELLS: usize = 4;
const PART_POINTS: usize = 4;
/// The parts of all bins, whose counters must stay in the cache.
const MOST_PARTS: usize = 4 << 20;

/// The shape of the window.
#[derive(Clone, Debug, Hash)]
pub struct Pencils {
    /// The cells across, on each axis but the one along the pencils.
    pub(super) window: Shape,
    /// The distance between pencils on those axes.
    pub(super) pitches: Shape,
    /// The planes.
    pub(super) depth: usize,
    /// The columns of each thread.
    pub(super) columns: usize,
    /// If it is a product of [matrices](super::matrices), the warps that share its planes.
    pub(super) warps: Option<usize>,
    /// Whether it serves interpolation too, if the points are dense.
    pub interpolates: bool,
}

impl Pencils {
    /// As far apart as a kernel of this `width` allows.
    pub(super) fn new(window: Shape, width: usize, depth: usize, columns: usize) -> Self {
        let pitches = window.iter().map(|cells| cells + 1 - width).collect();
        let interpolates = window.len() == 2 && depth >= LEAST_WIDTH;
        Self { window, pitches, depth, columns, warps: None, interpolates }
    }

    /// The windows that suit so many points on `grid`. If the sums are in fixed point or real, their atomic
    /// additions may be worth a wider window, whose pencils overlap less.
    pub fn candidates(
        dtype: DType,
        grid: &FineGrid,
        count: usize,
        is_fixed: bool,
    ) -> SmallVec<[Self; 2]> {
        let width = grid.kernel.width();
        if let rank @ ..3 = grid.cells.len() {
            let depth = if rank == 1 { 1 } else { width };
            return smallvec![Self::new(smallvec![32], width, depth, 1)];
        }
        let room = THREAD_BYTES / (width * dtype.size());
        let with = |rows, columns| Self::new(smallvec![rows, 16], width, width, columns);
        let rows = if width <= 7 { 8 } else { 16 };
        let is_sparse = count < grid.cells.iter().product::<usize>() / SPARSE_CELLS;
        let most = if is_sparse { SPARSE_COLUMNS } else { rows / 2 };
        let usual = with(rows, 1 << room.clamp(1, most).ilog2());
        let gains =
            if is_fixed { width >= LEAST_WIDTH } else { !dtype.is_complex() && 2 * width > rows };
        let is_wider = gains && width <= room.min(7);
        [usual].into_iter().chain(is_wider.then(|| with(2 * width, width))).collect()
    }

    /// The same window, as it spreads values of this type in fixed point.
    pub(super) fn for_fixed_point(&self, dtype: DType) -> Self {
        let is_heavy = self.columns * self.depth * dtype.size() > FIXED_THREAD_BYTES;
        let halves = is_heavy
            && dtype == DType::ComplexF32
            && !self.has_matrices()
            && self.columns.is_multiple_of(2);
        Self { columns: self.columns >> usize::from(halves), ..self.clone() }
    }

    pub fn bins(&self, grid: &FineGrid) -> Bins {
        let (rank, along) = (grid.cells.len(), grid.cells.len() - self.window.len());
        Bins {
            widths: std::iter::repeat_n(1, along).chain(self.pitches.clone()).collect(),
            nesting: (along..rank).chain(0..along).collect(),
            parts: 1,
            cut_axis: if self.has_matrices() { 0 } else { rank - 1 },
        }
    }

    /// The bins for `sets` of `count` points. Where each point has a thread to interpolate it, full
    /// bins are parted, so that neighbouring threads load cells in different banks of the cache.
    pub fn bins_for(&self, grid: &FineGrid, count: usize, sets: usize) -> Bins {
        let bins = self.bins(grid);
        if self.interpolates {
            return bins;
        }
        let (_, number) = bins.strides(grid);
        let parts = (count / PART_POINTS).min(MOST_PARTS / sets) / number;
        let cells = if bins.cut_axis + 1 == grid.cells.len() { PART_CELLS } else { 1 };
        let most = bins.widths[bins.cut_axis].div_ceil(cells);
        Bins { parts: parts.clamp(1, most), ..bins }
    }

    /// The cells of the window, all of which are weighed for each point.
    pub fn volume(&self) -> usize {
        self.window.iter().product::<usize>() * self.depth
    }

    /// The number of pencils whose windows cover a cell, on average.
    pub fn overlap(&self) -> f64 {
        self.window
            .iter()
            .zip(&self.pitches)
            .map(|(&cells, &pitch)| cells as f64 / pitch as f64)
            .product()
    }

    /// The rows of a plane of the window, or 0 if it has only one axis.
    pub(super) fn rows(&self) -> usize {
        if let [rows, _] = self.window[..] { rows } else { 0 }
    }

    pub fn has_matrices(&self) -> bool {
        self.warps.is_some()
    }

    /// The items of `batch` that a workgroup spreads together, so that they share each weight.
    pub(super) fn sub_batch_len(
        &self,
        device: &Capabilities,
        points: &Points,
        batch: Batch<'_>,
    ) -> usize {
        let lean = if device.lacks_shared_memory() { LEAN_SUB_BATCH_CELLS } else { usize::MAX };
        let room = (SUB_BATCH_BYTES / points.dtype.size()).min(lean) / (self.depth * self.columns);
        let spare = points.count * batch.len() / (device.processors * BUSY_POINTS);
        let most = room.min(spare).clamp(1, LARGEST_SUB_BATCH);
        batch.run().div_ceil(batch.run().div_ceil(most))
    }

    pub(super) fn threads(&self) -> usize {
        self.window.iter().product::<usize>() / self.columns
    }
}
