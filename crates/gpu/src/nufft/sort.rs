//! Folds the points, and sorts them into bins. Each set has bins of its own, so its points keep
//! their range of positions.
//!
//! The coordinates are read twice, to count and to gather them. If a point has left its bin in
//! between, the sort fails, so a plan's kernels can rely on the order of the cells.

use std::sync::Arc;

use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Buffer, DType, Error, Result, Shape, View};

use super::chunks::{Chunks, Records};
use super::fold::{Coordinates, Fold};
use super::points::Points;
use super::summary::{Report, Summary};
use super::weights::Weights;
use crate::Gpu;
use crate::builder::{Arguments, Int, Kernel, Memory, Real, Type, global_thread, when};
use crate::exact::{Decoded, magnitude_value, word};
use crate::sort::{Bucketed, Counter, Sorter};

/// Boxes of first cells, and their order.
pub struct Bins {
    /// A bin's length on each axis, in cells.
    pub widths: Shape,
    /// The axes, from the one whose bins are farthest apart in the order.
    pub nesting: Shape,
    /// Each bin is cut into so many parts along an axis, which are sorted as bins of their own.
    pub parts: usize,
    pub cut_axis: usize,
}

impl Bins {
    /// The distance between neighbouring bins on each axis, and the number of bins, all uncut.
    pub fn strides(&self, grid: &FineGrid) -> (Shape, usize) {
        let (mut strides, mut count) = (self.widths.clone(), 1usize);
        for &axis in self.nesting.iter().rev() {
            strides[axis] = count;
            count = count.saturating_mul(grid.cells[axis].div_ceil(self.widths[axis]));
        }
        (strides, count)
    }
}

/// The words of the summary.
const LARGEST_MAGNITUDE: usize = 0;
const FULLEST_BIN: usize = 1;
const HAS_MOVED: usize = 2;

/// Up to this size of their values, the cache hides the order of the points.
const CACHED_BYTES: usize = 24 << 20;

/// [`Bins`] in a kernel.
#[derive(Hash)]
struct Binning {
    widths: Shape,
    strides: Vec<Int>,
    parts: Int,
    cut_axis: usize,
    /// The points and the bins of each set, if there are several.
    sets: Option<[Int; 2]>,
}

impl Binning {
    /// The bin of a point with these first `cells`, which lies at `position` before or after the
    /// sort.
    fn bin(&self, position: Int, cells: &[Int]) -> Int {
        let mut bin = self.sets.map_or(0.into(), |[points, bins]| position / points * bins);
        for ((&cell, &width), &stride) in cells.iter().zip(&self.widths).zip(&self.strides) {
            bin = bin + cell / width * stride;
        }
        let width = self.widths[self.cut_axis];
        bin * self.parts + cells[self.cut_axis] % width * self.parts / width
    }
}

#[derive(Hash)]
struct Count {
    coordinates: Coordinates,
    folds: Vec<Fold>,
    binning: Binning,
    counter: Counter,
    report: Report,
}

impl Kernel for Count {
    const NAME: &str = "count_points";

    fn build(&self) {
        let count = self.coordinates.points.count;
        let point = global_thread(count);
        let (mut magnitude, mut cells) = (Int::from(0), Vec::new());
        for (axis, words) in self.coordinates.read(point).enumerate() {
            let coordinate = Decoded::new(&words);
            self.report.check(coordinate, point, count);
            cells.push(self.folds[axis].fold(coordinate).0);
            magnitude = magnitude.max(coordinate.magnitude);
        }
        let bin = self.binning.bin(point.min(count - 1), &cells);
        self.report.0.raise(FULLEST_BIN, self.counter.enter(point.lt(count), point, bin));
        self.report.0.raise(LARGEST_MAGNITUDE, magnitude);
    }
}

/// Folds the points again in their sorted order, as scattered reads cost less than scattered writes.
#[derive(Hash)]
struct Gather {
    count: Int,
    source: Source,
    folds: Vec<Fold>,
    order: Memory<Int>,
    cells: Memory<Int>,
    offsets: Memory<Real>,
    binning: Binning,
    starts: Memory<Int>,
    report: Report,
}

/// What the order numbers.
#[derive(Hash)]
#[allow(clippy::large_enum_variant, reason = "there is one to a launch")]
enum Source {
    Caller(Coordinates),
    /// The caller's indices then replace the numbers.
    Records(Records),
}

impl Kernel for Gather {
    const NAME: &str = "gather_points";

    fn build(&self) {
        let sorted = global_thread(self.count);
        when(sorted.lt(self.count), || {
            let coordinates = match &self.source {
                Source::Caller(axes) => axes.read(self.order.load(sorted)).collect(),
                Source::Records(records) => {
                    let (point, coordinates) = records.load(self.order.load(sorted));
                    self.order.store(sorted, point);
                    coordinates
                }
            };
            let mut cells = Vec::new();
            for (axis, (fold, words)) in self.folds.iter().zip(coordinates).enumerate() {
                let ((cell, offset), index) =
                    (fold.fold(Decoded::new(&words)), self.count * axis + sorted);
                self.cells.store(index, cell);
                self.offsets.store(index, offset);
                cells.push(cell);
            }
            let position = sorted.cast(Type::I32);
            let bin = self.binning.bin(position, &cells);
            let has_moved =
                position.lt(self.starts.load(bin)) | self.starts.load(bin + 1).le(position);
            when(has_moved, || self.report.0.raise(HAS_MOVED, word(1)));
        });
    }
}

/// The points of a plan on `grid`, sorted into `bins`, and where each bin starts among them.
pub fn sort(
    gpu: &Gpu,
    spec: &NufftSpec,
    axes: &[View],
    bins: &Bins,
    grid: FineGrid,
) -> Result<(Points, Buffer)> {
    let (layout, rank, precision) = (&axes[0].layout, axes.len(), spec.precision);
    let (total, count) = (layout.len(), layout.shape[layout.rank() - 1]);
    let (sets, (strides, bin_count)) = (total / count, bins.strides(&grid));
    let folds = |arguments: &mut Arguments<'_>| {
        (0..rank).map(|axis| Fold::bind(arguments, spec, &grid, axis)).collect()
    };
    let binning = |arguments: &mut Arguments<'_>| Binning {
        widths: bins.widths.clone(),
        strides: strides.iter().map(|&stride| arguments.index(stride)).collect(),
        parts: arguments.index(bins.parts),
        cut_axis: bins.cut_axis,
        sets: (sets > 1).then(|| [count, bin_count].map(|number| arguments.index(number))),
    };

    let parts = bin_count.saturating_mul(sets * bins.parts);
    let sorter = Sorter::new(gpu, total, parts, spec.deterministic)?;
    let summary = Summary::new(gpu)?;
    let mut arguments = gpu.arguments();
    let kernel = Count {
        coordinates: Coordinates::bind(&mut arguments, axes),
        folds: folds(&mut arguments),
        binning: binning(&mut arguments),
        counter: sorter.counter(&mut arguments),
        report: summary.bind(&mut arguments),
    };
    gpu.launch_threads(kernel, arguments, total)?;
    let is_large = sets == 1 && count * precision.complex().size() > CACHED_BYTES;
    let is_shuffled = is_large && sorter.is_shuffled(gpu)?;
    let has_chunks =
        is_shuffled && !spec.deterministic && Chunks::fit(gpu.capabilities(), precision, axes);
    let (Bucketed { order, starts }, chunks) = if has_chunks {
        let places = sorter.places(gpu)?;
        let starts = places.starts.clone();
        let (chunks, order) = Chunks::new(gpu, axes, places)?;
        (Bucketed { order, starts }, Some(chunks))
    } else {
        (sorter.finish(gpu)?, None)
    };

    let cells = gpu.scratch(DType::I32, &[rank, total])?.buffer;
    let offsets = gpu.scratch(precision.real(), &[rank, total])?.buffer;
    let mut arguments = gpu.arguments();
    let kernel = Gather {
        count: arguments.integer(Arguments::index_type(rank * total), total as i64),
        source: match &chunks {
            Some(chunks) => Source::Records(chunks.bind(&mut arguments, false)),
            None => Source::Caller(Coordinates::bind(&mut arguments, axes)),
        },
        folds: folds(&mut arguments),
        order: arguments.bind(&order, Type::I32, has_chunks, None).0,
        cells: arguments.write(&cells, Type::I32),
        offsets: arguments.write(&offsets, precision),
        binning: binning(&mut arguments),
        starts: arguments.read(&starts, Type::I32),
        report: summary.bind(&mut arguments),
    };
    gpu.launch_threads(kernel, arguments, total)?;

    let words = summary.read(gpu, &axes[0])?;
    if words[HAS_MOVED] != 0 {
        return Err(Error::input_changed());
    }
    let points = Points {
        weights: Arc::new(Weights::new(&grid.kernel)),
        grid,
        precision,
        count,
        sets,
        cells,
        offsets,
        order,
        is_shuffled,
        fullest_bin: words[FULLEST_BIN] as usize,
        largest_coordinate: magnitude_value(words[LARGEST_MAGNITUDE], axes[0].dtype),
    };
    Ok((points, starts))
}
