//! Folds the points, and sorts them into bins by counting. The order within a bin is arbitrary.

use std::sync::Arc;

use gridwave_hal::nufft::{FineGrid, NufftSpec, non_finite_point};
use gridwave_hal::{Backend, DType, Error, Result, Shape, View};

use super::fold::{Fold, from_magnitude};
use super::points::Points;
use super::weights::Weights;
use crate::builder::{Arguments, Int, Kernel, Memory, Real, Type, global_thread, when};
use crate::hooks::Coordinates;
use crate::{Gpu, map, scan};

/// Points and bins are numbered in 32 bits.
const MAX_COUNT: usize = (1 << 31) - (1 << 21);

/// Boxes of first cells, and their order.
pub struct Bins {
    /// A bin's length on each axis, in cells.
    pub widths: Shape,
    /// The axes, from the one whose bins are farthest apart in the order.
    pub nesting: Shape,
}

/// The words of what the count learns. Each is a maximum, so all start at zero.
const FROM_FIRST_BAD_POINT: usize = 0;
const LARGEST_MAGNITUDE: usize = 1;
const FULLEST_BIN: usize = 2;

/// Finds each point's bin, and its rank in that bin.
#[derive(Hash)]
struct Count {
    count: Int,
    folds: Vec<Fold>,
    widths: Shape,
    /// The distance between neighbouring bins on each axis.
    strides: Coordinates,
    counts: Memory<Int>,
    places: Memory<[Int; 2]>,
    summary: Memory<Int>,
}

impl Kernel for Count {
    const NAME: &str = "count_points";

    fn build(&self) {
        // Looking first spares nearly every atomic operation.
        let raise = |word: usize, value: Int| {
            let value = value.cast(Type::U32);
            when(self.summary.load(word).lt(value), || _ = self.summary.fetch_max(word, value));
        };
        let point = global_thread(self.count);
        when(point.lt(self.count), || {
            let (mut bin, mut magnitude) = (Int::from(0), Int::from(0));
            for ((fold, &width), &stride) in self.folds.iter().zip(&self.widths).zip(&self.strides)
            {
                let folded = fold.fold(point);
                when(!folded.is_finite, || raise(FROM_FIRST_BAD_POINT, self.count - point));
                bin = bin + folded.cell / width * stride;
                magnitude = magnitude.max(folded.magnitude);
            }
            let rank = self.counts.fetch_add(bin, 1);
            self.places.store(point, [bin, rank]);
            raise(LARGEST_MAGNITUDE, magnitude);
            raise(FULLEST_BIN, rank + 1);
        });
    }
}

/// Lists the points in their sorted order.
#[derive(Hash)]
struct Order {
    count: Int,
    starts: Memory<Int>,
    places: Memory<[Int; 2]>,
    order: Memory<Int>,
}

impl Kernel for Order {
    const NAME: &str = "order_points";

    fn build(&self) {
        let point = global_thread(self.count);
        when(point.lt(self.count), || {
            let [bin, rank] = self.places.load(point);
            self.order.store(self.starts.load(bin) + rank, point);
        });
    }
}

/// Folds the points again in that order, as scattered reads cost less than scattered writes.
#[derive(Hash)]
struct Gather {
    count: Int,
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
            let point = self.order.load(sorted);
            for (axis, fold) in self.folds.iter().enumerate() {
                let (folded, index) = (fold.fold(point), self.count * axis + sorted);
                self.cells.store(index, folded.cell);
                self.offsets.store(index, folded.offset);
            }
        });
    }
}

/// The points of a plan on `grid`, sorted into `bins`.
pub fn sort(
    gpu: &Gpu,
    spec: &NufftSpec,
    coordinates: &[View],
    bins: &Bins,
    grid: FineGrid,
) -> Result<Points> {
    let (count, rank, precision) = (coordinates[0].layout.len(), coordinates.len(), spec.precision);
    let mut strides: Shape = bins.widths.clone();
    let mut bin_count = 1usize;
    for &axis in bins.nesting.iter().rev() {
        strides[axis] = bin_count;
        bin_count = bin_count.saturating_mul(grid.cells[axis].div_ceil(bins.widths[axis]));
    }
    if count.max(bin_count) > MAX_COUNT {
        return Err(Error::unsupported(format!(
            "{count} points in {bin_count} bins of the fine grid exceed a GPU plan's limit of \
             {MAX_COUNT} for each; split the points or use fewer modes"
        )));
    }
    let folds = |arguments: &mut Arguments<'_>| {
        let fold = |(view, &cells)| {
            Fold::bind(arguments, view, spec.period, (cells, grid.kernel.width()), precision)
        };
        coordinates.iter().zip(&grid.cells).map(fold).collect()
    };

    let starts = scan::zeroed_counts(gpu, bin_count + 1)?;
    let places = gpu.scratch(DType::I32, &[count, 2])?.buffer;
    let summary = gpu.scratch(DType::U32, &[3])?;
    map::clear(gpu, &summary)?;
    let mut arguments = gpu.arguments();
    let kernel = Count {
        count: arguments.index(count),
        folds: folds(&mut arguments),
        widths: bins.widths.clone(),
        strides: strides.iter().map(|&stride| arguments.index(stride)).collect(),
        counts: arguments.write(&starts.buffer, Type::I32),
        places: arguments.write(&places, Type::I32),
        summary: arguments.write(&summary.buffer, Type::U32),
    };
    gpu.launch_threads(&kernel, arguments, count)?;
    scan::exclusive(gpu, &starts)?;

    let order = gpu.scratch(DType::I32, &[count])?.buffer;
    let mut arguments = gpu.arguments();
    let kernel = Order {
        count: arguments.index(count),
        starts: arguments.read(&starts.buffer, Type::I32),
        places: arguments.read(&places, Type::I32),
        order: arguments.write(&order, Type::I32),
    };
    gpu.launch_threads(&kernel, arguments, count)?;
    drop(places);

    let cells = gpu.scratch(DType::I32, &[rank, count])?.buffer;
    let offsets = gpu.scratch(precision.real(), &[rank, count])?.buffer;
    let mut arguments = gpu.arguments();
    let kernel = Gather {
        count: arguments.integer(Arguments::index_type(rank * count), count as i64),
        folds: folds(&mut arguments),
        order: arguments.read(&order, Type::I32),
        cells: arguments.write(&cells, Type::I32),
        offsets: arguments.write(&offsets, precision),
    };
    gpu.launch_threads(&kernel, arguments, count)?;

    let mut words = [0u32; 3];
    gpu.download(&summary.buffer, 0, bytemuck::cast_slice_mut(&mut words))?;
    if words[FROM_FIRST_BAD_POINT] > 0 {
        return Err(non_finite_point(count - words[FROM_FIRST_BAD_POINT] as usize));
    }
    Ok(Points {
        weights: Arc::new(Weights::new(&grid.kernel)),
        grid,
        precision,
        count,
        cells,
        offsets,
        order,
        starts: starts.buffer,
        fullest_bin: words[FULLEST_BIN] as usize,
        largest_coordinate: from_magnitude(words[LARGEST_MAGNITUDE], coordinates[0].dtype),
    })
}
