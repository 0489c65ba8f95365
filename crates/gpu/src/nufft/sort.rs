//! Folds the points, and sorts them into bins. Each set has bins of its own, so its points keep
//! their range of positions.

use std::sync::Arc;

use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Buffer, DType, Result, Shape, View};

use super::chunks::{Chunks, Records};
use super::fold::{Coordinates, Fold};
use super::points::Points;
use super::summary::{Report, Summary};
use super::weights::Weights;
use crate::Gpu;
use crate::builder::{Arguments, Int, Kernel, Memory, Real, Type, global_thread, when};
use crate::exact::{Decoded, magnitude_value};
use crate::sort::{Bucketed, Counter, Sorter};

/// Boxes of first cells, and their order.
pub struct Bins {
    /// A bin's length on each axis, in cells.
    pub widths: Shape,
    /// The axes, from the one whose bins are farthest apart in the order.
    pub nesting: Shape,
    /// Each bin is cut into so many parts along the last axis, which are sorted as bins of their own.
    pub parts: usize,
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

/// Up to this size of their values, the cache hides the order of the points.
const CACHED_BYTES: usize = 24 << 20;

#[derive(Hash)]
struct Count {
    coordinates: Coordinates,
    folds: Vec<Fold>,
    widths: Shape,
    strides: Vec<Int>,
    parts: Int,
    /// The points and the bins of each set, if there are several.
    sets: Option<[Int; 2]>,
    counter: Counter,
    report: Report,
}

impl Kernel for Count {
    const NAME: &str = "count_points";

    fn build(&self) {
        let count = self.coordinates.points.count;
        let point = global_thread(count);
        let mut bin =
            self.sets.map_or(0.into(), |[points, bins]| point.min(count - 1) / points * bins);
        let (mut magnitude, mut part) = (Int::from(0), Int::from(0));
        for (axis, words) in self.coordinates.read(point).enumerate() {
            let coordinate = Decoded::new(&words);
            self.report.check(coordinate, point, count);
            let (cell, width) = (self.folds[axis].fold(coordinate).0, self.widths[axis]);
            bin = bin + cell / width * self.strides[axis];
            part = cell % width * self.parts / width;
            magnitude = magnitude.max(coordinate.magnitude);
        }
        let bin = bin * self.parts + part;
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
            for (axis, (fold, words)) in self.folds.iter().zip(coordinates).enumerate() {
                let ((cell, offset), index) =
                    (fold.fold(Decoded::new(&words)), self.count * axis + sorted);
                self.cells.store(index, cell);
                self.offsets.store(index, offset);
            }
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

    let parts = bin_count.saturating_mul(sets * bins.parts);
    let sorter = Sorter::new(gpu, total, parts, spec.deterministic)?;
    let summary = Summary::new(gpu)?;
    let mut arguments = gpu.arguments();
    let kernel = Count {
        coordinates: Coordinates::bind(&mut arguments, axes),
        folds: folds(&mut arguments),
        widths: bins.widths.clone(),
        strides: strides.iter().map(|&stride| arguments.index(stride)).collect(),
        parts: arguments.index(bins.parts),
        sets: (sets > 1).then(|| [count, bin_count].map(|number| arguments.index(number))),
        counter: sorter.counter(&mut arguments),
        report: summary.bind(&mut arguments),
    };
    gpu.launch_threads(&kernel, arguments, total)?;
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
    };
    gpu.launch_threads(&kernel, arguments, total)?;

    let words = summary.read(gpu, &axes[0])?;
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
