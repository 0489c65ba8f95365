//! Folds the points and sorts them by tile, once for each plan.

use bytemuck::Pod;
use gridwave_hal::nufft::non_finite_point;
use gridwave_hal::{DType, Error, Result};

use super::arrays::Input;
use super::fold::Fold;
use super::jobs::{self, Job};
use super::lanes::{Real, vectorised};
use super::tiling::{TileCell, Tiling};
use super::weights::BLOCK;
use crate::memory::Scratch;
use crate::{Cpu, threads};

/// The points that are folded together, in the first-level cache.
const RUN: usize = 256;
/// The points that a thread takes at a time.
const TASK: usize = 64 * RUN;
/// About the time to read and fold one coordinate.
const FOLD_NANOSECONDS: usize = 3;

/// The zeros after each list of the points, so that a block can be read whole, with its look ahead.
pub(super) const PADDING: usize = 3 * BLOCK;

/// The points in the order of their bins, in padded lists.
pub(super) struct Points<T> {
    pub len: usize,
    /// The index that each point had for the caller. Each appears once.
    pub order: Scratch<u32>,
    /// The first cell of each.
    pub cells: Scratch<TileCell>,
    /// Their offsets on each real axis.
    pub offsets: Vec<Scratch<T>>,
    /// Each point is in one job.
    pub jobs: Vec<Job>,
}

/// The caller's finite coordinates on the axes of a tiling.
pub(super) struct Coordinates<'a> {
    pub axes: &'a [&'a Input],
    pub len: usize,
    pub period: f64,
    pub tiling: &'a Tiling,
}

/// A run of folded points, on the three axes of a tiling.
struct Folded {
    cells: [[usize; RUN]; 3],
    offsets: [[f64; RUN]; 3],
}

impl Folded {
    fn new() -> Result<Self> {
        Ok(Self { cells: [[0; RUN]; 3], offsets: [[0.0; RUN]; 3] })
    }

    #[inline(always)]
    fn cell(&self, point: usize) -> [usize; 3] {
        [self.cells[0][point], self.cells[1][point], self.cells[2][point]]
    }
}

impl Coordinates<'_> {
    pub fn sort<T: Real>(&self, cpu: &Cpu) -> Result<Points<T>> {
        let bins = self.tiling.tile_count() * self.tiling.bins_per_tile();
        if u32::try_from(self.len.max(bins)).is_err() {
            let (points, cells) = (self.len, self.tiling.grid_len());
            return Err(Error::unsupported(format!(
                "{points} points on a fine grid of {cells} cells are past the CPU's 32-bit \
                 indices; split the points or use fewer modes"
            )));
        }
        let mut ends = cpu.heap.scratch::<u32>(bins)?;
        let mut order = self.padded_list(cpu)?;
        counting_sort(&self.bins(cpu)?, &mut order, &mut ends);
        let (cells, offsets) = self.place(cpu, &order[..self.len])?;
        let tile_ends = ends.chunks(self.tiling.bins_per_tile()).map(|ends| ends[ends.len() - 1]);
        let jobs = jobs::divide(self.tiling, tile_ends, &cells[..self.len])?;
        Ok(Points { len: self.len, order, cells, offsets, jobs })
    }

    fn padded_list<E: Pod>(&self, cpu: &Cpu) -> Result<Scratch<E>> {
        let mut list = cpu.heap.scratch(self.len + PADDING)?;
        bytemuck::fill_zeroes(&mut list[self.len..]);
        Ok(list)
    }

    /// The bin of each point.
    fn bins(&self, cpu: &Cpu) -> Result<Scratch<u32>> {
        let mut bins = cpu.heap.scratch::<u32>(self.len)?;
        let tasks = bins.chunks_mut(TASK).zip((0..).step_by(TASK));
        threads::for_each(self.threads(), tasks, Folded::new, |folded, (bins, start)| {
            for (bins, start) in bins.chunks_mut(RUN).zip((start..).step_by(RUN)) {
                self.fold(start..start + bins.len(), folded);
                for (point, bin) in bins.iter_mut().enumerate() {
                    *bin = self.tiling.bin_of(folded.cell(point)) as u32;
                }
            }
        })?;
        Ok(bins)
    }

    /// The cells and offsets of the points in `order`. Folding again is cheaper than moving them.
    fn place<T: Real>(
        &self,
        cpu: &Cpu,
        order: &[u32],
    ) -> Result<(Scratch<TileCell>, Vec<Scratch<T>>)> {
        let mut cells = self.padded_list(cpu)?;
        let offsets = self.axes.iter().map(|_| self.padded_list::<T>(cpu));
        let mut offsets: Vec<_> = offsets.collect::<Result<_>>()?;

        let mut axes: Vec<_> = offsets.iter_mut().map(|axis| axis.chunks_mut(TASK)).collect();
        let next_offsets = move || axes.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>();
        let tasks =
            order.chunks(TASK).zip(cells.chunks_mut(TASK)).zip(std::iter::from_fn(next_offsets));
        threads::for_each(self.threads(), tasks, Folded::new, |folded, task| {
            let ((order, cells), mut offsets) = task;
            for (order, start) in order.chunks(RUN).zip((0..).step_by(RUN)) {
                self.fold(order.iter().map(|&index| index as usize), folded);
                let run = start..start + order.len();
                for (point, cell) in cells[run.clone()].iter_mut().enumerate() {
                    *cell = self.tiling.pack(folded.cell(point));
                }
                let exact = &folded.offsets[self.tiling.first_axis..];
                for (axis, exact) in offsets.iter_mut().zip(exact) {
                    for (offset, &exact) in axis[run.clone()].iter_mut().zip(exact) {
                        *offset = T::round_from(exact);
                    }
                }
            }
        })?;
        Ok((cells, offsets))
    }

    /// Folds the points with these indices, at most a run of them.
    fn fold(&self, indices: impl ExactSizeIterator<Item = usize> + Clone, folded: &mut Folded) {
        for (input, axis) in self.axes.iter().zip(self.tiling.first_axis..) {
            let run = &mut folded.offsets[axis][..indices.len()];
            let pairs = run.iter_mut().zip(indices.clone());
            if input.dtype() == DType::F32 {
                let coordinates = input.elements::<f32>();
                pairs.for_each(|(x, index)| *x = coordinates[index].into());
            } else {
                let coordinates = input.elements::<f64>();
                pairs.for_each(|(x, index)| *x = coordinates[index]);
            }
            let fold = Fold::new(self.period, self.tiling.cells[axis], self.tiling.widths[axis]);
            vectorised(
                #[inline(always)]
                || fold.apply(run, &mut folded.cells[axis]),
            );
        }
    }

    fn threads(&self) -> usize {
        threads::count_for(self.len.saturating_mul(self.axes.len() * FOLD_NANOSECONDS))
    }
}

/// Lists the indices of `keys` in `order`, stably sorted, and where each key's run of them ends.
fn counting_sort(keys: &[u32], order: &mut [u32], ends: &mut [u32]) {
    ends.fill(0);
    keys.iter().for_each(|&key| ends[key as usize] += 1);
    ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for (index, &key) in keys.iter().enumerate() {
        let next = &mut ends[key as usize];
        order[*next as usize] = index as u32;
        *next += 1;
    }
}

/// The largest magnitude of any coordinate, or an error for the first point that is not finite.
pub(super) fn largest_coordinate(axes: &[Input]) -> Result<f64> {
    fn scan<P: Real + Into<f64>>(coordinates: &[P]) -> std::result::Result<f64, usize> {
        // Magnitudes are ordered as their bits are, with infinity and NaN last.
        let bits = coordinates.iter().map(|&x| x.into().abs().to_bits());
        let largest = f64::from_bits(vectorised(|| bits.max().unwrap_or(0)));
        match largest.is_finite() {
            true => Ok(largest),
            false => Err(coordinates.iter().take_while(|x| x.is_finite()).count()),
        }
    }
    let scan = |axis: &Input| match axis.dtype() {
        DType::F32 => scan(axis.elements::<f32>()),
        _ => scan(axis.elements::<f64>()),
    };
    let scans: Vec<_> = axes.iter().map(scan).collect();
    match scans.iter().filter_map(|scan| scan.err()).min() {
        Some(index) => Err(non_finite_point(index)),
        None => Ok(scans.into_iter().flatten().fold(0.0, f64::max)),
    }
}
