//! Two-dimensional transforms of sparse points, a strip of rows at a time.
//!
//! A workgroup holds one strip of one item's fine grid. For type 1 it gathers the strip from the
//! points that touch it, transforms its rows and stores only the modes; type 2 is the reverse. A
//! strip is at least as high as the kernel, so a point touches its own strip and at most the next.
//! Nothing is added atomically. Real cells are packed in pairs, and transformed at half the length.

mod sample;
mod spread;
mod strip;
mod table;

use gridwave_hal::fft::{FftAxis, FftKind};
use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Buffer, DType, Formula, Precision, Result, Sink, View};
use smallvec::smallvec;

use self::sample::Sample;
use self::spread::Spread;
pub use self::strip::RING;
use self::strip::Strip;
use self::table::Tabulate;
use super::batch::{Batch, Items};
use super::grid::Cells;
use super::points::{Points, Sorted};
use super::reorder::reorder;
use super::sort::Bins;
use crate::builder::{Arguments, Real, Type};
use crate::{Capabilities, Gpu, fft};

/// The bytes of sums that a thread holds while it gathers. More columns share more loads, but make
/// the wait for a crowded column longer.
const THREAD_BYTES: usize = 256;
/// A set's weights are read again for every item, so they should stay in the cache.
const TABLE_BYTES: usize = 64 << 20;
/// Those of all sets leave room for a batch's scratch memory within a gibibyte.
const ALL_TABLE_BYTES: usize = 160 << 20;
/// Where shared memory is short, threads hold a strip above this size in their registers.
const HELD_BYTES: usize = 4 << 10;
/// From this size on, one strip fills a multiprocessor there, so its points need more threads than its transform does.
const LONE_BYTES: usize = 32 << 10;
/// One thread adds up all the points near its column, so crowds are left to the other method.
const FULLEST_BIN: usize = 128;

/// What strips need beside the sorted points.
pub struct Strips {
    rows: usize,
    /// For each point, the weight of column `c` at `c % RING`.
    across: Buffer,
    /// For each point, the weight of every row of its strip and of the next.
    down: Buffer,
    /// The sorted index of each of the user's points.
    places: Buffer,
    /// Where each bin starts among the sorted points, and then their number.
    starts: Buffer,
}

/// The FFT along the rows, which the strips do themselves.
#[derive(Clone, Copy)]
pub struct RowTransform {
    pub axis: FftAxis,
    pub kind: FftKind,
}

impl Strips {
    /// The height of a strip: a power of two that holds the kernel.
    pub fn rows(grid: &FineGrid) -> usize {
        grid.kernel.width().next_power_of_two().max(8)
    }

    /// Whether a strip fits a workgroup, and a pair of real cells the table of weights across.
    pub fn fit(device: &Capabilities, spec: &NufftSpec, grid: &FineGrid) -> bool {
        let elements = Self::rows(grid) * grid.cells[1] * spec.parts() / 2;
        fft::Limits::new(device, spec.precision).can_assemble(elements)
            && grid.kernel.width() + usize::from(spec.is_real) <= RING
    }

    pub fn tables_fit(
        device: &Capabilities,
        precision: Precision,
        grid: &FineGrid,
        count: usize,
        sets: usize,
    ) -> bool {
        let bytes = count.saturating_mul((RING + 2 * Self::rows(grid)) * precision.real().size());
        // A thread may find every bin near its columns full, in both strips.
        let iterations = 2 * FULLEST_BIN * RING * grid.cells[1].div_ceil(128);
        bytes <= TABLE_BYTES
            && bytes * sets <= ALL_TABLE_BYTES.min(device.max_binding_bytes)
            && iterations <= device.max_iterations
    }

    /// By strip, then by column.
    pub fn bins(grid: &FineGrid) -> Bins {
        Bins {
            widths: smallvec![Self::rows(grid), 1],
            nesting: smallvec![0, 1],
            parts: 1,
            cut_axis: 1,
        }
    }

    /// The tables for `points`, unless they are too crowded.
    pub fn new(
        gpu: &Gpu,
        spec: &NufftSpec,
        points: &Points,
        starts: Buffer,
    ) -> Result<Option<Self>> {
        // A column's one sum runs through several bins.
        if points.fullest_bin > FULLEST_BIN.min(points.grid.plain_terms(spec) / 2) {
            return Ok(None);
        }
        let (rows, precision) = (Self::rows(&points.grid), points.precision);
        let count = points.count * points.sets;
        let strips = Self {
            rows,
            across: gpu.scratch(precision.real(), &[count, RING])?.buffer,
            down: gpu.scratch(precision.real(), &[count, 2, rows])?.buffer,
            places: gpu.scratch(DType::I32, &[count])?.buffer,
            starts,
        };
        let mut arguments = gpu.arguments();
        let kernel = Tabulate {
            rows,
            points: Sorted::bind(&mut arguments, points),
            order: arguments.read(&points.order, Type::I32),
            across: arguments.packets(&strips.across, precision, true),
            down: arguments.packets(&strips.down, precision, true),
            places: arguments.write(&strips.places, Type::I32),
        };
        gpu.launch_threads(kernel, arguments, count)?;
        Ok(Some(strips))
    }

    /// Spreads `values` and transforms the rows, into the C-ordered `partial`.
    pub fn spread(
        &self,
        gpu: &Gpu,
        points: &Points,
        transform: RowTransform,
        batch: Batch<'_>,
        values: &Formula,
        partial: &View,
    ) -> Result<()> {
        let precision = points.precision;
        let sorted = gpu.scratch(points.dtype, &values.shape)?;
        reorder(gpu, batch, values, &points.order, &Sink::array(sorted.clone()))?;

        let mut arguments = gpu.arguments();
        let (mut strip, groups) =
            self.bind(gpu, &mut arguments, points, batch, transform, partial)?;
        let (width, threads) = (points.weights.width, strip.schedule.geometry.threads);
        let room = (THREAD_BYTES / (self.rows * points.dtype.size())).max(strip.packed());
        let most = 1 << room.min(RING + 1 - width).ilog2();
        let held = strip.columns().div_ceil(threads).next_power_of_two();
        let holds = gpu.capabilities().lacks_shared_memory()
            && strip.schedule.geometry.tile_bytes() > HELD_BYTES
            && strip.halved.is_none()
            && held <= most;
        strip.schedule.geometry.exchanges_parts = holds;
        let even = (strip.columns() / threads).max(strip.packed()).min(most);
        let kernel = Spread {
            columns: if holds { held } else { 1 << even.ilog2() },
            strip,
            width,
            across: arguments.packets(&self.across, precision, false),
            down: arguments.packets(&self.down, precision, false),
            values: Cells::bind(&mut arguments, &sorted),
            partial: arguments.write(&partial.buffer, precision),
        };
        gpu.launch(kernel, arguments, groups)
    }

    /// Transforms the rows of the C-ordered `partial`, and interpolates them into `values`.
    pub fn interpolate(
        &self,
        gpu: &Gpu,
        points: &Points,
        transform: RowTransform,
        partial: &View,
        batch: Batch<'_>,
        values: &Sink,
    ) -> Result<()> {
        let (precision, shape) = (points.precision, &values.callback.shape);
        let part = || gpu.scratch(points.dtype, shape);
        let parts = [part()?, part()?];
        let mut arguments = gpu.arguments();
        let (strip, groups) = self.bind(gpu, &mut arguments, points, batch, transform, partial)?;
        let kernel = Sample {
            strip,
            points: Sorted::bind(&mut arguments, points),
            partial: arguments.read(&partial.buffer, precision),
            parts: parts.each_ref().map(|part| Cells::bind_target(&mut arguments, part)),
        };
        gpu.launch(kernel, arguments, groups)?;

        let [own, next] = parts;
        let sum = Formula::array(own).plus(next);
        reorder(gpu, batch, &sum, &self.places, values)
    }

    /// Also gives the number of workgroups.
    fn bind(
        &self,
        gpu: &Gpu,
        arguments: &mut Arguments<'_>,
        points: &Points,
        batch: Batch<'_>,
        RowTransform { axis, kind }: RowTransform,
        partial: &View,
    ) -> Result<(Strip, usize)> {
        let plan = fft::plan_strip(gpu, kind, points.precision, axis, self.rows)?;
        let strips = points.grid.cells[0] / self.rows;
        let pass = &plan.passes[0];
        let sides = [pass.input.sides[0], pass.output.sides[0]];
        let modes = if sides[0].window.len < sides[0].slots { sides[0] } else { sides[1] };
        let mut numbers = fft::Numbers { arguments, are_constants: true };
        let sign = Real::constant(points.precision, pass.signs.input.value());
        let modes = numbers.side(modes);
        let halved = pass.halved.map(|halved| (numbers.halved(halved), sign));
        let mut schedule = fft::Schedule::bind(arguments, pass);
        let (device, geometry) = (gpu.capabilities(), &mut schedule.geometry);
        // In `f64` they would run short of registers.
        if device.lacks_shared_memory()
            && geometry.tile_bytes() >= LONE_BYTES
            && points.precision == Precision::Single
        {
            geometry.threads = (2 * geometry.threads).min(device.max_threads);
        }
        let strip = Strip {
            modes,
            halved,
            schedule,
            tables: arguments.read(&plan.tables, points.precision),
            items: Items::bind(arguments, batch, &[]).0,
            count: arguments.index(points.count),
            strips: arguments.integer(Arguments::index_type(partial.layout.len()), strips as i64),
            starts: arguments.read(&self.starts, Type::I32),
        };
        Ok((strip, batch.len() * strips))
    }
}
