//! Draws particles through an SPH kernel, a batch at a time.

use gridwave_hal::scatter::{Levels, SphKernel};

use super::canvas::Frame;
use super::draw::Painter;
use super::rasteriser::{HALVED_SAMPLES, Rasteriser, vectors_for};
use super::records::{RecordSlice, Word};
use super::sampling::{AxisScale, BATCH, Samples, Sampling};
use super::tiling::Tiling;
use crate::simd::{LANES, Octets, with_octets};

/// Particles are put in order of their samples to a row, up to this many.
const SIZES: usize = 32;

pub(super) struct SphPainter {
    kernel: SphKernel,
    rank: usize,
    /// Of each level, on the last `rank` of three axes.
    scales: Vec<[AxisScale; 3]>,
    /// The most vectors that a particle's samples take.
    vectors: usize,
}

impl SphPainter {
    pub fn new(kernel: SphKernel, Levels(levels): &Levels, tiling: &Tiling) -> Self {
        let rank = levels[0].axes.len();
        let (mut scales, mut samples) = (Vec::new(), [1; 3]);
        for (level, tiling) in levels.iter().zip(&tiling.levels) {
            let mut own = [AxisScale::default(); 3];
            for (axis, number) in level.axes.iter().zip(3 - rank..) {
                own[number] = AxisScale {
                    cells_per_radius: (tiling.radius_unit * axis.density).min(1e30) as f32,
                    largest_radius: axis.largest_radius as f32,
                    widening: (axis.blur / kernel.variance(rank)) as f32,
                    reach: tiling.axes[number].border / 2,
                };
                samples[number] =
                    samples[number].max(HALVED_SAMPLES).max(2 * own[number].reach + 1);
            }
            scales.push(own);
        }
        Self { kernel, rank, scales, vectors: samples[0] * samples[1] * vectors_for(samples[2]) }
    }
}

impl<T: Word> Painter<T> for SphPainter {
    fn nanoseconds(&self) -> usize {
        [20, 80, 600][self.rank - 1]
    }

    fn workspace(&self) -> usize {
        self.vectors * LANES
    }

    fn paint(
        &self,
        level: usize,
        frame: &Frame,
        records: RecordSlice<T>,
        sums: &mut [f64],
        workspace: &mut [f32],
    ) {
        with_octets!(octets => self.paint_with(octets, level, frame, records, sums, workspace));
    }
}

impl SphPainter {
    fn paint_with<T: Word, O: Octets>(
        &self,
        octets: O,
        level: usize,
        frame: &Frame,
        records: RecordSlice<T>,
        sums: &mut [f64],
        workspace: &mut [f32],
    ) {
        let paint = match (self.kernel, self.rank == 3) {
            (SphKernel::WendlandC2, false) => Self::paint_batches::<T, O, false, false>,
            (SphKernel::WendlandC2, true) => Self::paint_batches::<T, O, false, true>,
            (SphKernel::CubicSpline, false) => Self::paint_batches::<T, O, true, false>,
            (SphKernel::CubicSpline, true) => Self::paint_batches::<T, O, true, true>,
        };
        paint(self, octets, level, frame, records, sums, workspace);
    }

    fn paint_batches<T: Word, O: Octets, const IS_CUBIC: bool, const HAS_PLANES: bool>(
        &self,
        octets: O,
        level: usize,
        frame: &Frame,
        RecordSlice { words: records, stride }: RecordSlice<T>,
        sums: &mut [f64],
        workspace: &mut [f32],
    ) {
        let mut axes = [Sampling::new(), Sampling::new(), Sampling::new()];
        let (rank, mut order) = (self.rank, [0; BATCH]);
        octets.enable(
            #[inline(always)]
            || {
                let mut rasteriser = Rasteriser::<O, IS_CUBIC>::new(octets, frame, sums, workspace);
                for batch in records.chunks(BATCH * stride) {
                    for (axis, sampling) in axes.iter_mut().enumerate().skip(3 - rank) {
                        let (scale, least) = (self.scales[level][axis], frame.least_anchor[axis]);
                        let records = RecordSlice { words: batch, stride };
                        sampling.prepare(scale, least, records, axis + rank - 3, rank);
                    }
                    let order = &mut order[..batch.len() / stride];
                    sort_by_size(&axes[1], &axes[2], order);
                    for i in order.iter().map(|&i| usize::from(i) % BATCH) {
                        let planes = if HAS_PLANES { axes[0].of(i) } else { Samples::ABSENT };
                        let rows = if rank > 1 { axes[1].of(i) } else { Samples::ABSENT };
                        let samples = [planes, rows, axes[2].of(i)];
                        let weights = &batch[i * stride + rank + 1..(i + 1) * stride];
                        rasteriser.draw(samples, weights);
                    }
                }
            },
        );
    }
}

/// Puts particles of one size together, so that the processor predicts the lengths of their loops.
#[inline(always)]
fn sort_by_size(rows: &Sampling, columns: &Sampling, order: &mut [u16]) {
    let size = |i: usize| {
        let (count, halvings) = (columns.count[i] as usize, columns.halvings[i] as usize);
        // On square cells, there is at most one row more or less than there are columns.
        2 * (count.min(SIZES - 1) + halvings.min(3) * SIZES) + rows.count[i] as usize % 2
    };
    let mut cursors = [0_u16; 8 * SIZES];
    (0..order.len()).for_each(|i| cursors[size(i)] += 1);
    cursors.iter_mut().fold(0, |before, cursor| before + std::mem::replace(cursor, before));
    for i in 0..order.len() {
        let cursor = &mut cursors[size(i)];
        order[usize::from(*cursor)] = i as u16;
        *cursor += 1;
    }
}

#[cfg(test)]
mod tests {
    use gridwave_hal::scatter::GridAxis;

    use super::*;
    use crate::device::Cpu;
    use crate::simd::Portable;

    #[test]
    fn portable_vectors_draw_what_the_best_ones_do() {
        for (kernel, rank) in [(SphKernel::WendlandC2, 2), (SphKernel::CubicSpline, 3)] {
            let grid = vec![
                GridAxis {
                    cells: 64,
                    low: 0.0,
                    density: 1.0,
                    is_periodic: true,
                    derivative: 0
                };
                rank
            ];
            let levels = Levels::new(&grid, 9.5);
            let tiling = Tiling::for_sph(&grid, &levels, 9.5, 2.0);
            let painter = SphPainter::new(kernel, &levels, &tiling);
            let record = |radius: f64| [&[3.2, 7.9, 0.4][..rank], &[radius, 1.0]].concat();
            let words = [0.0, 0.3, 1.1, 2.4, 3.0, 6.0, 9.5].map(record).concat();
            let records = RecordSlice { words: &words[..], stride: rank + 2 };
            let frame = Frame::new(&tiling.levels[0], 0, rank, records);
            let mut workspace = Cpu::new().heap.scratch(painter.vectors * LANES).unwrap();
            let [mut best, mut portable] = [(); 2].map(|()| vec![0.0; frame.len()]);
            painter.paint(0, &frame, records, &mut best, &mut workspace);
            painter.paint_with(
                Portable::<LANES>,
                0,
                &frame,
                records,
                &mut portable,
                &mut workspace,
            );
            assert!((portable.iter().sum::<f64>() - 7.0).abs() < 1e-5);
            assert!(best.iter().zip(&portable).all(|(a, b)| (a - b).abs() < 1e-6));
        }
    }
}
