//! The windows that matrix units can hold, and their workloads.

use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose};
use gridwave_hal::{DType, Precision, Shape};
use smallvec::smallvec;

use crate::Capabilities;
use crate::builder::Packets;
use crate::builder::matrix::{MEMBERS, QUADS};
use crate::builder::warp::WARP;
use crate::nufft::batch::Batch;
use crate::nufft::pencils::Pencils;
use crate::nufft::pencils::sweep::{Sweep, Workload};
use crate::nufft::points::{Points, parts};

const LONGEST_SIDE: usize = 32;
/// Only the lowest windows are worth pricing, and a second tile along the rows only for kernels above this width.
const HEIGHTS: usize = 3;
const ONE_TILE_WIDTH: usize = 12;
/// With a narrower kernel in two dimensions, a thread for each point interpolates sooner.
const LEAST_WIDTH: usize = 8;
/// The bytes of cells that a thread holds if it can, and at most.
const THREAD_BYTES: [usize; 2] = [384, 512];
/// The registers that a thread needs beside those, and the warps that a multiprocessor then has room for.
const OTHER_REGISTERS: usize = 64;
const RESIDENT_WARPS: [(usize, usize); 4] = [(96, 20), (128, 16), (168, 12), (usize::MAX, 8)];
/// The layers have a bit each, and as many again for those that wrap.
const MOST_LAYERS: usize = 16;
const MOST_WARPS: usize = 4;
/// A piece that is longer leaves its neighbours too far behind to meet them in the cache.
const LONGEST_PIECE: usize = 384;
/// The pieces for each multiprocessor, below which they get shorter to keep the device busy.
const PIECES_PER_PROCESSOR: usize = 48;
/// Items share a workgroup only while that leaves each multiprocessor this many points.
const BUSY_POINTS: usize = 4096;
const SUB_BATCH_BYTES: usize = 256;

/// The rows of the window that a product spreads to, and the cells along them.
pub fn tile(dtype: DType) -> [usize; 2] {
    [QUADS / parts(dtype), 2 * QUADS]
}

/// The rows that a product interpolates.
pub fn band(dtype: DType) -> usize {
    2 * QUADS / parts(dtype)
}

/// The points of a step.
pub fn step_len(precision: Precision) -> usize {
    MEMBERS * Packets::lanes(precision)
}

/// The bytes that each thread has of one layer of a `window`.
fn layer_bytes(window: &[usize], dtype: DType) -> usize {
    window[0] * window[1] * dtype.size() / WARP
}

/// The windows that `device` can hold for `grid`.
pub fn candidates(device: &Capabilities, spec: &NufftSpec, grid: &FineGrid) -> Vec<Pencils> {
    let (precision, rank, width) = (spec.precision, grid.cells.len(), grid.kernel.width());
    // Values that are scaled together keep only their norm accurate, which is all that an FFT does.
    let is_gridding = matches!(spec.purpose, Purpose::Gridding(_));
    let suits = if precision == Precision::Single { !is_gridding } else { device.fast_f64 };
    // In one dimension only a row of each product would count, and threads are as quick.
    if !(device.matrix_units && suits && rank > 1) {
        return Vec::new();
    }
    // In a grid of the user's, a NaN would reach every point of its window.
    let interpolates = rank == 3 || !is_gridding && width >= LEAST_WIDTH;
    let tile = tile(spec.dtype());
    let sides = |axis: usize| {
        (tile[axis]..=LONGEST_SIDE).step_by(tile[axis]).filter(move |&side| side > width)
    };
    let lengths = || sides(1).take(if width <= ONE_TILE_WIDTH { 1 } else { 2 });
    let windows =
        sides(0).take(HEIGHTS).flat_map(|rows| lengths().map(move |cells| smallvec![rows, cells]));
    let fitted = |window: Shape| {
        let mut shape = Pencils { interpolates, ..Pencils::new(window, width, 1, 1) };
        // Rows then start on pairs of cells, and in `f64` on sectors.
        *shape.pitches.last_mut()? &= !1;
        with_warps(device, spec.dtype(), grid, shape)
    };
    windows.filter_map(fitted).collect()
}

/// The window that interpolates on the same `pencils`.
pub fn for_interpolation(
    device: &Capabilities,
    dtype: DType,
    grid: &FineGrid,
    pencils: &Pencils,
) -> Option<Pencils> {
    let window = smallvec![pencils.window[0].next_multiple_of(band(dtype)), pencils.window[1]];
    with_warps(device, dtype, grid, Pencils { window, ..pencils.clone() })
}

fn with_warps(
    device: &Capabilities,
    dtype: DType,
    grid: &FineGrid,
    shape: Pencils,
) -> Option<Pencils> {
    let window = &shape.window;
    let least = if grid.cells.len() == 3 { grid.kernel.width() + 1 } else { 1 };
    let bytes = |warps: usize| least.div_ceil(warps) * layer_bytes(window, dtype);
    let fewest = |most| (1..=MOST_WARPS).find(|&warps| bytes(warps) <= most);
    let warps = THREAD_BYTES.into_iter().find_map(fewest)?;
    let depth = least.next_multiple_of(warps);
    // The stage, with as much again for the other tables.
    let shared =
        2 * warps * WARP * (window.iter().sum::<usize>() + depth) * dtype.size() / parts(dtype);
    let (columns, warps) = (window.len(), Some(warps));
    (depth <= MOST_LAYERS && shared <= device.shared_bytes).then_some(Pencils {
        depth,
        columns,
        warps,
        ..shape
    })
}

/// About how many products so many evenly spread points take. A step takes one more whenever its
/// points do not fit one window.
pub fn passes(pencils: &Pencils, precision: Precision, grid: &FineGrid, count: usize) -> f64 {
    let steps = count as f64 / step_len(precision) as f64;
    let planes = pencils.depth.saturating_sub(grid.kernel.width()) + 1;
    let windows = pencils.bins(grid).strides(grid).1 as f64 / planes as f64;
    let moves = windows * -(-(count as f64) / windows).exp_m1();
    // A window that slides starts at its step's first point.
    if pencils.depth > 1 { steps + moves * (moves / steps).min(1.0) } else { steps + moves }
}

/// With pieces of up to so many `steps`.
pub fn workload(
    device: &Capabilities,
    points: &Points,
    pencils: &Pencils,
    batch: Batch<'_>,
    steps: usize,
) -> Workload {
    let room = SUB_BATCH_BYTES / layer_bytes(&pencils.window, points.dtype);
    let spare = points.count * batch.len() / (device.processors * BUSY_POINTS);
    let most = if pencils.depth > 1 { 1 } else { room.min(spare).clamp(1, 8) };
    let (sub_batch_len, turn) =
        (batch.run().div_ceil(batch.run().div_ceil(most)), pencils.warp_threads());
    let total = points.count * batch.sub_batches(sub_batch_len);
    let busy = total * (turn / WARP) / (device.processors * PIECES_PER_PROCESSOR);
    let longest = steps.saturating_mul(step_len(points.precision)).min(LONGEST_PIECE);
    Workload {
        sub_batch_len,
        piece_len: (busy.min(longest) / turn).max(1) * turn,
        longest_run: None,
    }
}

/// [`Kernel::residents`](crate::builder::Kernel::residents), for threads that hold the layers of so many
/// `items` and so many `more`.
pub fn residents(sweep: &Sweep, items: usize, more: usize) -> usize {
    let (pencils, warps) = (&sweep.pencils, sweep.pencils.warp_threads() / WARP);
    let bytes =
        (items * pencils.depth / warps + more) * layer_bytes(&pencils.window, sweep.points.dtype);
    let fitting = RESIDENT_WARPS.into_iter().find(|&(most, _)| bytes / 4 + OTHER_REGISTERS <= most);
    fitting.map_or(1, |(_, all)| all) / warps
}

impl Pencils {
    /// The cells that a pass computes, and the warps that take part.
    pub fn products(&self) -> (usize, usize) {
        (self.volume(), self.warp_threads() / WARP)
    }

    /// The threads of all its warps.
    pub(super) fn warp_threads(&self) -> usize {
        WARP * self.warps.expect("it is a window for matrix units")
    }
}
