//! Folds the points, and sorts them into bins. Each set has bins of its own, so its points keep
//! their range of positions.

use std::sync::Arc;

use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Buffer, DType, Result, Shape, View};

use super::fold::{Coordinates, Fold};
use super::points::Points;
use super::relay::Relay;
use super::summary::{Report, Summary};
use super::weights::Weights;
use crate::Gpu;
use crate::builder::{Arguments, Int, Kernel, Memory, Real, THREADS, Type, global_thread, when};
use crate::exact::{Decoded, magnitude_value};
use crate::sort::{Bucketed, Counter, Sorter};

/// Boxes of first cells, and their order.
pub struct Bins {
    /// A bin's length on each axis, in cells.
    pub widths: Shape,
    /// The axes, from the one whose bins are farthest apart in the order.
    pub nesting: Shape,
}

impl Bins {
    /// The distance between neighbouring bins on each axis, and the number of bins.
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
const JUMPS: usize = 2;

#[derive(Hash)]
struct Count {
    coordinates: Coordinates,
    folds: Vec<Fold>,
    widths: Shape,
    strides: Vec<Int>,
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
        let mut magnitude = Int::from(0);
        for (axis, words) in self.coordinates.read(point).enumerate() {
            let coordinate = Decoded::new(&words);
            self.report.check(coordinate, point, count);
            bin =
                bin + self.folds[axis].fold(coordinate).0 / self.widths[axis] * self.strides[axis];
            magnitude = magnitude.max(coordinate.magnitude);
        }
        self.report.0.raise(FULLEST_BIN, self.counter.enter(point.lt(count), point, bin));
        self.report.0.raise(LARGEST_MAGNITUDE, magnitude);
    }
}

/// Folds the points again in their sorted order, as scattered reads cost less than scattered writes.
#[derive(Hash)]
struct Gather {
    count: Int,
    coordinates: Coordinates,
    folds: Vec<Fold>,
    order: Memory<Int>,
    cells: Memory<Int>,
    offsets: Memory<Real>,
}

impl Kernel for Gather {
    const NAME: &str = "gather_points";

    fn build(&self) {
        let sorted = global_thread(self.count);
        when(sorted.lt(self.count), || {
            let coordinates = Vec::from_iter(self.coordinates.read(self.order.load(sorted)));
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

    let sorter = Sorter::new(gpu, total, bin_count.saturating_mul(sets), spec.deterministic)?;
    let summary = Summary::new(gpu)?;
    let mut arguments = gpu.arguments();
    let kernel = Count {
        coordinates: Coordinates::bind(&mut arguments, axes),
        folds: folds(&mut arguments),
        widths: bins.widths.clone(),
        strides: strides.iter().map(|&stride| arguments.index(stride)).collect(),
        sets: (sets > 1).then(|| [count, bin_count].map(|number| arguments.index(number))),
        counter: sorter.counter(&mut arguments),
        report: summary.bind(&mut arguments),
    };
    gpu.launch_threads(&kernel, arguments, total)?;
    if sets == 1 && Relay::suits(precision, rank, count) {
        sorter.sample_jumps(gpu, &summary.0, JUMPS)?;
    }
    let Bucketed { order, starts } = sorter.finish(gpu)?;

    let cells = gpu.scratch(DType::I32, &[rank, total])?.buffer;
    let offsets = gpu.scratch(precision.real(), &[rank, total])?.buffer;
    let mut arguments = gpu.arguments();
    let kernel = Gather {
        count: arguments.integer(Arguments::index_type(rank * total), total as i64),
        coordinates: Coordinates::bind(&mut arguments, axes),
        folds: folds(&mut arguments),
        order: arguments.read(&order, Type::I32),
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
        wants_relay: words[JUMPS] as usize > THREADS / 2,
        fullest_bin: words[FULLEST_BIN] as usize,
        largest_coordinate: magnitude_value(words[LARGEST_MAGNITUDE], axes[0].dtype),
    };
    Ok((points, starts))
}
