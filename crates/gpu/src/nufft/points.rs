//! A plan's points, folded and sorted, on the host and as a kernel sees them.

use std::ops::Range;
use std::sync::Arc;

use gridwave_hal::nufft::FineGrid;
use gridwave_hal::{Buffer, DType, Precision, even_piece};

use super::weights::Weights;
use crate::Capabilities;
use crate::builder::{Arguments, Complex, Int, Memory, Real, Type};
use crate::hooks::{Coordinates, Datum};

/// What the sorted points and their scratch may take: so much for each point, or in all.
const POINT_BYTES: usize = 48;
const TOTAL_BYTES: usize = 640 << 20;

/// Whether a plan may hold so many bytes for `each` of `count` points.
pub fn can_spare(count: usize, each: usize) -> bool {
    each <= POINT_BYTES || count * each <= TOTAL_BYTES
}

/// Ranges along the last axis of coordinates of this `shape`, whose arrays can be bound at so many `bytes` a point.
pub fn ranges(
    device: &Capabilities,
    shape: &[usize],
    bytes: usize,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let (&count, sets) = shape.split_last().expect("coordinates have an axis");
    let most = device.bindable_bytes() / bytes / sets.iter().product::<usize>();
    let step = even_piece(count.max(1), most.max(1));
    (0..count.max(1)).step_by(step).map(move |first| first..count.min(first + step))
}

/// The reals in a value of this type.
pub fn parts(dtype: DType) -> usize {
    1 + usize::from(dtype.is_complex())
}

#[derive(Clone)]
pub struct Points {
    pub grid: FineGrid,
    pub weights: Arc<Weights>,
    pub precision: Precision,
    /// That of the values and of the grid, which may be real.
    pub dtype: DType,
    /// The points in each set. Those of set `s` lie from `s * count` on, sorted or not.
    pub count: usize,
    pub sets: usize,
    /// For each axis in turn, the first cell of each sorted point.
    pub cells: Buffer,
    /// Likewise, its offset.
    pub offsets: Buffer,
    /// The user's index of each sorted point.
    pub order: Buffer,
    /// The most points in one bin.
    pub fullest_bin: usize,
    /// Whether the points are in a random order, and too many for the cache to hide that.
    pub is_shuffled: bool,
    pub largest_coordinate: f64,
}

/// The sorted points and their grid in a kernel.
#[derive(Hash)]
pub struct Sorted {
    /// The points in each set.
    pub count: Int,
    /// Those of all sets, in a type that can number their coordinates.
    pub total: Int,
    /// The length of each axis of the grid.
    pub lengths: Coordinates,
    pub precision: Precision,
    pub dtype: DType,
    cells: Memory<Int>,
    offsets: Memory<Real>,
    pub kernel: Arc<Weights>,
}

impl Sorted {
    pub fn bind(arguments: &mut Arguments<'_>, points: &Points) -> Self {
        let total = points.count * points.sets;
        let ty = Arguments::index_type(total * points.grid.cells.len());
        Self {
            count: arguments.index(points.count),
            total: arguments.integer(ty, total as i64),
            lengths: points.grid.cells.iter().map(|&cells| arguments.index(cells)).collect(),
            precision: points.precision,
            dtype: points.dtype,
            cells: arguments.read(&points.cells, Type::I32),
            offsets: arguments.read(&points.offsets, points.precision),
            kernel: Arc::clone(&points.weights),
        }
    }

    /// The reals in a value.
    pub fn parts(&self) -> usize {
        parts(self.dtype)
    }

    /// A result, of which real values keep the real part.
    pub fn value(&self, sum: Complex) -> Datum {
        if self.parts() == 1 { sum.re.into() } else { sum.into() }
    }

    pub fn width(&self) -> usize {
        self.kernel.width
    }

    /// The first cell that `point` touches on `axis`.
    pub fn cell(&self, point: Int, axis: usize) -> Int {
        self.cells.load(self.total * axis + point)
    }

    pub fn offset(&self, point: Int, axis: usize) -> Real {
        self.offsets.load(self.total * axis + point)
    }

    /// The weights of that cell and the following ones.
    pub fn weights(&self, point: Int, axis: usize) -> Vec<Real> {
        self.kernel.at(self.offset(point, axis))
    }
}
