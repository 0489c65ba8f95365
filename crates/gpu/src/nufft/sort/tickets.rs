//! Sorts through a counter in device memory for each bin. It takes few launches, and any number of bins.
//!
//! Each set has bins of its own, so its points keep their range of positions. The coordinates are read
//! twice, to count and to gather them. If a point has left its bin in between, the sort fails, so a
//! plan's kernels can rely on the order of the cells.

use gridwave_hal::{Buffer, DType, Result};

use super::bins::Binning;
use super::job::{FULLEST_BIN, HAS_MOVED, Job, LARGEST_MAGNITUDE, Lists, Reader};
use crate::builder::{Arguments, Int, Kernel, Memory, Real, Type, global_thread, when};
use crate::exact::{Decoded, word};
use crate::nufft::fold::{Coordinates, Fold};
use crate::nufft::summary::Report;
use crate::sort::{Bucketed, Counter, Sorter};

/// The bins of all sets.
#[derive(Hash)]
struct AllBins {
    binning: Binning,
    /// The points and the bins of each set, if there are several.
    sets: Option<[Int; 2]>,
}

impl AllBins {
    fn bind(arguments: &mut Arguments<'_>, job: &Job<'_>) -> Self {
        let sizes = [job.count, job.bins.count(job.grid)];
        let sets = (job.sets > 1).then(|| sizes.map(|number| arguments.index(number)));
        Self { binning: job.binning(arguments), sets }
    }

    /// That of a point with these first `cells`, which lies at `position` before or after the sort.
    fn bin(&self, position: Int, cells: &[Int]) -> Int {
        self.sets.map_or(0.into(), |[points, bins]| position / points * bins)
            + self.binning.bin(cells)
    }
}

#[derive(Hash)]
struct Count {
    reader: Reader,
    bins: AllBins,
    counter: Counter,
}

impl Kernel for Count {
    const NAME: &str = "count_points";

    fn build(&self) {
        let Reader { coordinates, report: Report(summary), .. } = &self.reader;
        let count = coordinates.points.count;
        let point = global_thread(count);
        let folded = self.reader.fold(point, coordinates.read(point));
        let bin = self.bins.bin(point.min(count - 1), &folded.cells);
        summary.raise(FULLEST_BIN, self.counter.enter(point.lt(count), point, bin));
        summary.raise(LARGEST_MAGNITUDE, folded.magnitude);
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
    bins: AllBins,
    starts: Memory<Int>,
    report: Report,
}

impl Kernel for Gather {
    const NAME: &str = "gather_points";

    fn build(&self) {
        let sorted = global_thread(self.count);
        when(sorted.lt(self.count), || {
            let coordinates = Vec::from_iter(self.coordinates.read(self.order.load(sorted)));
            let mut cells = Vec::new();
            for (axis, (fold, words)) in self.folds.iter().zip(coordinates).enumerate() {
                let ((cell, offset), index) =
                    (fold.fold(Decoded::new(&words)), self.count * axis + sorted);
                self.cells.store(index, cell);
                self.offsets.store(index, offset);
                cells.push(cell);
            }
            let position = sorted.cast(Type::I32);
            let bin = self.bins.bin(position, &cells);
            let has_moved =
                position.lt(self.starts.load(bin)) | self.starts.load(bin + 1).le(position);
            when(has_moved, || self.report.0.raise(HAS_MOVED, word(1)));
        });
    }
}

/// Also gives where each bin starts.
pub fn sort(job: &Job<'_>) -> Result<(Lists, Buffer)> {
    let Job { gpu, spec, axes, sets, .. } = *job;
    let (total, rank) = (job.count * sets, axes.len());
    let sorter =
        Sorter::new(gpu, total, job.bins.count(job.grid).saturating_mul(sets), spec.deterministic)?;
    let mut arguments = gpu.arguments();
    let kernel = Count {
        reader: job.reader(&mut arguments),
        bins: AllBins::bind(&mut arguments, job),
        counter: sorter.counter(&mut arguments),
    };
    gpu.launch_threads(kernel, arguments, total)?;
    let Bucketed { order, starts } = sorter.finish(gpu)?;

    let cells = gpu.scratch(DType::I32, &[rank, total])?.buffer;
    let offsets = gpu.scratch(spec.precision.real(), &[rank, total])?.buffer;
    let mut arguments = gpu.arguments();
    let kernel = Gather {
        count: arguments.integer(Arguments::index_type(rank * total), total as i64),
        coordinates: Coordinates::bind(&mut arguments, axes),
        folds: job.folds(&mut arguments),
        order: arguments.read(&order, Type::I32),
        cells: arguments.write(&cells, Type::I32),
        offsets: arguments.write(&offsets, spec.precision),
        bins: AllBins::bind(&mut arguments, job),
        starts: arguments.read(&starts, Type::I32),
        report: job.summary.bind(&mut arguments),
    };
    gpu.launch_threads(kernel, arguments, total).map(|()| (Lists { order, cells, offsets }, starts))
}
