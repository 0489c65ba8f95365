//! A plan's points, folded and sorted, on the host and as a kernel sees them.

use std::sync::Arc;

use gridwave_hal::nufft::FineGrid;
use gridwave_hal::{Buffer, Precision};

use super::weights::Weights;
use crate::builder::{Arguments, Int, Memory, Real, Type};
use crate::hooks::Coordinates;

pub struct Points {
    pub grid: FineGrid,
    pub weights: Arc<Weights>,
    pub precision: Precision,
    pub count: usize,
    /// For each axis in turn, the first cell of each sorted point.
    pub cells: Buffer,
    /// Likewise, its offset.
    pub offsets: Buffer,
    /// The user's index of each sorted point.
    pub order: Buffer,
    /// Where each bin starts among the sorted points, and then their number.
    pub starts: Buffer,
    /// The most points in one bin.
    pub fullest_bin: usize,
    pub largest_coordinate: f64,
}

/// The sorted points and their grid in a kernel.
#[derive(Hash)]
pub struct Sorted {
    pub count: Int,
    /// The length of each axis of the grid.
    pub lengths: Coordinates,
    pub precision: Precision,
    cells: Memory<Int>,
    offsets: Memory<Real>,
    weights: Arc<Weights>,
}

impl Sorted {
    pub fn bind(arguments: &mut Arguments<'_>, points: &Points) -> Self {
        let ty = Arguments::index_type(points.count * points.grid.cells.len());
        Self {
            count: arguments.integer(ty, points.count as i64),
            lengths: points.grid.cells.iter().map(|&cells| arguments.index(cells)).collect(),
            precision: points.precision,
            cells: arguments.read(&points.cells, Type::I32),
            offsets: arguments.read(&points.offsets, points.precision),
            weights: Arc::clone(&points.weights),
        }
    }

    pub fn width(&self) -> usize {
        self.weights.width
    }

    /// The first cell that `point` touches on `axis`.
    pub fn cell(&self, point: Int, axis: usize) -> Int {
        self.cells.load(self.count * axis + point)
    }

    /// The weights of that cell and the following ones.
    pub fn weights(&self, point: Int, axis: usize) -> Vec<Real> {
        self.weights.at(self.offsets.load(self.count * axis + point))
    }
}
