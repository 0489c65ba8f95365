//! The cost model, which chooses the method, the fine grid and the kernel.
//!
//! Costs are picoseconds on an H100, and those of memory are for each byte of a cell.
//! Only their ratios matter.

use gridwave_hal::Precision;
use gridwave_hal::fft::next_smooth;
use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose, fine_grids, standard_grid};

use super::fixed::FixedPoint;
use super::pencils::{Pencils, matrices};
use super::strips::{self, Strips};
use crate::Capabilities;
use crate::sort::MAX_COUNT;

/// The multiprocessors of the device that the costs were measured on.
const PROCESSORS: f64 = 132.0;
/// A kernel that has little to do.
const LAUNCH: f64 = 5e6;
/// Finding a point, and moving its value to or from the caller's order.
const POINT: f64 = 35.0;
/// Clearing a cell for a type 1, or reading it for a type 2.
const CELL: f64 = 0.33;
/// What the passes over sums in fixed point add to that.
const FIXED_CELL: f64 = 0.4;
/// The same in three dimensions, where the sums also miss the cache, and for a whole cell.
const FIXED_VOXEL: f64 = 29.0;
/// A cell's share of the pruned FFT.
const FFT_CELL: f64 = 1.1;
/// A cell of a window that is added to the grid, or loaded from it.
const WINDOW_TRAFFIC: f64 = 0.36;
/// How much dearer adding is without atomics for a whole complex number, and in fixed point.
const SCALAR_ATOMICS: f64 = 1.5;
const FIXED_POINT: f64 = 4.2;
/// Weighing one point for one cell of a window, and for one that a thread loads for itself.
const WINDOW_WEIGHT: f64 = 0.018;
const LOADED_WEIGHT: f64 = 0.06;
/// Such a thread's polynomial for one cell on one axis.
const POLYNOMIAL: f64 = 0.12;
/// A point's turn in a sweep, whatever the window.
const SWEPT_POINT: f64 = 3.5;
/// A warp's pass over the points of a step, and each cell of its products.
const SINGLE_PRODUCT: [f64; 2] = [45.0, 0.08];
const DOUBLE_PRODUCT: [f64; 2] = [14.0, 0.035];
/// Products and their traffic run side by side, so only this part of the shorter one counts.
const EXPOSED: f64 = 0.5;
/// In strips, a cell never reaches device memory but a weight is not shared.
const STRIP_CELL: f64 = 0.6;
const STRIP_WEIGHT: f64 = 0.12;
/// Stages of unlike radices leave threads idle, which shows where memory is not the limit.
const MIXED_RADICES: f64 = 1.2;
/// Sorting a point, and clearing and scanning a bin.
const SORTED_POINT: f64 = 70.0;
const BIN: f64 = 6.0;
/// One term of a direct sum, on one axis.
const TERM: f64 = 5.0;
/// With more points to a cell than this, the threads of a strip wait too long for each other.
const STRIP_DENSITY: f64 = 0.25;
/// Up to this much work, the best grid would save less than a tenth of a call.
const BRIEF: f64 = 120e6;

/// A multiple of so many cells keeps rows aligned to sectors.
const ALIGNED_CELLS: usize = 4;

/// Cells are numbered in 32 bits, with room to wrap.
pub const MAX_AXIS: usize = 1 << 30;

/// A grid, and the time in nanoseconds of one transform on it.
pub struct Choice {
    pub grid: FineGrid,
    pub nanoseconds: f64,
}

/// A plan to be made.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub device: &'a Capabilities,
    pub spec: &'a NufftSpec,
    /// The points in each set.
    pub count: usize,
    pub sets: usize,
    /// Whether it may use matrix units, whose kernels take longer to compile.
    pub takes_matrices: bool,
}

impl Problem<'_> {
    /// The best grid for strips, if they suit the points and the device.
    pub fn by_strips(&self) -> Option<Choice> {
        let Self { device, spec, count, sets, .. } = *self;
        if spec.modes.len() != 2 || matches!(spec.purpose, Purpose::Gridding(_)) {
            return None;
        }
        let suits = |grid: &FineGrid| {
            Strips::fit(device, spec, grid)
                && self.sections(grid) == 1.0
                && count as f64 <= STRIP_DENSITY * cells(grid)
                && Strips::tables_fit(device, spec.precision, grid, count, sets)
        };
        self.cheapest(self.grids(strips::RING).filter(suits), |grid| {
            let weights = count * grid.kernel.width() * Strips::rows(grid);
            let unevenness = if grid.cells[1].is_power_of_two() { 1.0 } else { MIXED_RADICES };
            let work = STRIP_CELL * unevenness * cells(grid)
                + STRIP_WEIGHT * weights as f64
                + SWEPT_POINT / spec.parts() as f64 * count as f64;
            (work, Strips::bins(grid).strides(grid).1)
        })
    }

    /// The best grid for going through device memory.
    pub fn by_grid(&self) -> Option<Choice> {
        self.through_memory(self.grids(ALIGNED_CELLS))
    }

    /// The standard grid, if all the work that the plan will serve is mostly launches.
    pub fn briefly(&self) -> Option<Choice> {
        let grid = standard_grid(self.spec, &|least| lengthen(least, ALIGNED_CELLS));
        let choice = self.through_memory(grid.filter(|grid| self.holds(grid)).into_iter())?;
        let transforms = (self.spec.batch? * self.sets) as f64;
        let busy = 1e3 * choice.nanoseconds - self.launches();
        (busy * transforms <= BRIEF * slowness(self.device)).then_some(choice)
    }

    fn is_fixed(&self) -> bool {
        FixedPoint::is_used(self.device, self.spec.precision, self.spec.deterministic)
    }

    fn launches(&self) -> f64 {
        LAUNCH * self.spec.amortised(4.0, 20.0)
    }

    fn through_memory(&self, grids: impl Iterator<Item = FineGrid>) -> Option<Choice> {
        let fft = if matches!(self.spec.purpose, Purpose::Gridding(_)) { 0.0 } else { FFT_CELL };
        let fixed = match self.spec.modes.len() {
            _ if !self.is_fixed() => 0.0,
            3 => FIXED_VOXEL / self.spec.dtype().size() as f64,
            _ => FIXED_CELL,
        };
        self.cheapest(grids, |grid| {
            let (pencils, gridding) = self.pencils(grid);
            (
                (CELL + fixed + fft) * cells(grid) + gridding * self.sections(grid),
                pencils.bins(grid).strides(grid).1,
            )
        })
    }

    /// The best window on `grid`, and its work for each byte.
    pub fn pencils(&self, grid: &FineGrid) -> (Pencils, f64) {
        let Self { device, spec, count, .. } = *self;
        let width = grid.kernel.width();
        let is_fixed = self.is_fixed();
        let atomics = match is_fixed {
            true => FIXED_POINT,
            false if device.vector_atomics || spec.is_real => 1.0,
            false => SCALAR_ATOMICS,
        };
        let touches = count as f64 * width.pow(spec.modes.len() as u32) as f64;
        // What is done once for a point weighs more on each byte of a real value.
        let once = if spec.is_real { 2.0 } else { 1.0 };
        let work = |pencils: &Pencils, atomics: f64| {
            let (covered, volume) = (cells(grid) * pencils.overlap(), pencils.volume() as f64);
            if !pencils.has_matrices() {
                let weights = count as f64 * (once * SWEPT_POINT + WINDOW_WEIGHT * volume);
                return weights + atomics * WINDOW_TRAFFIC * touches.min(covered);
            }
            let passes = matrices::passes(pencils, spec.precision, grid, count);
            let (computed, warps) = pencils.products();
            let [pass, cell] =
                if spec.precision == Precision::Single { SINGLE_PRODUCT } else { DOUBLE_PRODUCT };
            let products = passes * (once * pass * warps as f64 + cell * computed as f64);
            let traffic = atomics * WINDOW_TRAFFIC * covered.min(passes * volume);
            products.max(traffic) + EXPOSED * products.min(traffic)
        };
        let by_threads =
            LOADED_WEIGHT * touches + once * POLYNOMIAL * (count * width * spec.modes.len()) as f64;
        let price = |pencils: Pencils| {
            let interpolation = match pencils.has_matrices() {
                _ if !pencils.interpolates => by_threads,
                true => matrices::for_interpolation(device, spec.dtype(), grid, &pencils)
                    .map_or(f64::INFINITY, |own| work(&own, 1.0)),
                false => work(&pencils, 1.0),
            };
            // A plan serves both types.
            let both = work(&pencils, atomics).midpoint(interpolation);
            (pencils, both)
        };
        let swept = Pencils::candidates(spec.dtype(), grid, count, is_fixed);
        // In three dimensions, their additions in fixed point take twice as long as those of threads.
        let takes_matrices = self.takes_matrices
            && self.sections(grid) == 1.0
            && !(spec.deterministic && spec.modes.len() == 3);
        let multiplied = takes_matrices.then(|| matrices::candidates(device, spec, grid));
        let priced = swept.into_iter().chain(multiplied.into_iter().flatten()).map(price);
        priced.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is always a window")
    }

    /// Whether the device can hold one item's `grid`, the FFT's arrays beside it, and the points.
    pub fn holds(&self, grid: &FineGrid) -> bool {
        let bytes = cells(grid) * self.spec.dtype().size() as f64;
        bytes * 1.125 <= self.device.max_buffer_bytes as f64
            && bytes * 3.0 <= self.device.memory_bytes as f64
            && self.count <= MAX_COUNT
    }

    /// Those in which `grid` can be bound.
    fn sections(&self, grid: &FineGrid) -> f64 {
        (cells(grid) * self.spec.dtype().size() as f64 / self.device.bindable_bytes() as f64).ceil()
    }

    /// The grids whose lengths are smooth multiples of `multiple`.
    fn grids(&self, multiple: usize) -> impl Iterator<Item = FineGrid> + use<> {
        let grids = fine_grids(self.spec, &|least| lengthen(least, multiple)).into_iter();
        grids.filter(|grid| grid.cells.iter().all(|&cells| cells <= MAX_AXIS))
    }

    /// The fastest of the `grids` that fit, or else the smallest. `cost` gives a grid's work for
    /// each byte, and its bins.
    fn cheapest(
        &self,
        grids: impl Iterator<Item = FineGrid>,
        cost: impl Fn(&FineGrid) -> (f64, usize),
    ) -> Option<Choice> {
        let (count, bytes) = (self.count as f64, self.spec.dtype().size() as f64);
        let price = |grid: FineGrid| {
            let (work, bins) = cost(&grid);
            let planning = SORTED_POINT * count + BIN * bins as f64;
            let busy = self.spec.amortised(work * bytes + POINT * count, planning);

            Choice { grid, nanoseconds: 1e-3 * (busy * slowness(self.device) + self.launches()) }
        };
        let rank = |choice: &Choice| match self.holds(&choice.grid) {
            true => (false, choice.nanoseconds),
            false => (true, cells(&choice.grid)),
        };
        grids.map(price).min_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("costs are numbers"))
    }
}

/// [`gridwave_hal::Description::term_nanoseconds`] on `device`.
pub fn term_nanoseconds(device: &Capabilities) -> f64 {
    1e-3 * TERM * slowness(device)
}

fn lengthen(least: usize, multiple: usize) -> Option<usize> {
    next_smooth(least.div_ceil(multiple).max(2), &[2, 3, 5])?.checked_mul(multiple)
}

fn slowness(device: &Capabilities) -> f64 {
    PROCESSORS / device.processors as f64
}

fn cells(grid: &FineGrid) -> f64 {
    grid.cells.iter().map(|&cells| cells as f64).product()
}
