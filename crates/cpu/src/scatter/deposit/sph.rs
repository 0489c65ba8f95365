//! Draws particles through an SPH kernel. Each sample is evaluated once, in `f32` and eight of a
//! row at a time, and kept until their sum is known.

use bytemuck::cast_slice_mut;
use gridwave_hal::scatter::{Levels, SphKernel};

use super::canvas::Frame;
use super::records::Word;
use super::sampling::{BATCH, Ruler, Samples, Sampling};
use super::tiling::Tiling;
use super::waves::Painter;
use crate::eval::vectorise;

const LANES: usize = 8;
type Vector = [f32; LANES];

/// The most samples on an axis whose cells are halved: twice a radius of just over 5.
const HALVED_SAMPLES: usize = 11;
/// Particles are put in order of their samples to a row, up to this many.
const SIZES: usize = 32;

pub(super) struct SphPainter {
    kernel: SphKernel,
    rank: usize,
    /// Of each level, on the last `rank` of three axes.
    rulers: Vec<[Ruler; 3]>,
    /// The most rows that a particle has, and vectors in each.
    rows: usize,
    vectors: usize,
}

impl SphPainter {
    pub fn new(kernel: SphKernel, Levels(levels): &Levels, tiling: &Tiling) -> Self {
        let rank = levels[0].axes.len();
        let (mut rulers, mut samples) = (Vec::new(), [1; 3]);
        for (level, tiling) in levels.iter().zip(&tiling.levels) {
            let mut own = [Ruler::default(); 3];
            for (axis, number) in level.axes.iter().zip(3 - rank..) {
                own[number] = Ruler {
                    cells_per_radius: (tiling.radius_unit * axis.density).min(1e30) as f32,
                    largest_radius: axis.largest_radius as f32,
                    widening: (axis.blur / kernel.variance(rank)) as f32,
                    reach: tiling.axes[number].border / 2,
                };
                samples[number] =
                    samples[number].max(HALVED_SAMPLES).max(2 * own[number].reach + 1);
            }
            rulers.push(own);
        }
        let rows = samples[0] * samples[1];
        let vectors = match samples[2].div_ceil(LANES) {
            few @ ..=3 => few,
            4 | 5 => 5,
            _ => 9,
        };
        Self { kernel, rank, rulers, rows, vectors }
    }
}

impl<T: Word> Painter<T> for SphPainter {
    fn nanoseconds(&self) -> usize {
        [20, 80, 600][self.rank - 1]
    }

    fn workspace(&self) -> usize {
        (self.rows + 1) * (self.vectors * LANES + 2)
    }

    fn paint(
        &self,
        tile: (usize, &Frame),
        records: (&[T], usize),
        sums: &mut [f64],
        workspace: &mut [f32],
    ) {
        let paint = match (self.kernel, self.rank == 3) {
            (SphKernel::WendlandC2, false) => Self::paint_with::<T, false, false>,
            (SphKernel::WendlandC2, true) => Self::paint_with::<T, false, true>,
            (SphKernel::CubicSpline, false) => Self::paint_with::<T, true, false>,
            (SphKernel::CubicSpline, true) => Self::paint_with::<T, true, true>,
        };
        paint(self, tile, records, sums, workspace);
    }
}

impl SphPainter {
    fn paint_with<T: Word, const IS_CUBIC: bool, const HAS_PLANES: bool>(
        &self,
        (level, frame): (usize, &Frame),
        (records, stride): (&[T], usize),
        sums: &mut [f64],
        workspace: &mut [f32],
    ) {
        let (values, rows) = workspace.split_at_mut((self.rows + 1) * self.vectors * LANES);
        let mut brush = Brush::<IS_CUBIC> {
            values: cast_slice_mut(values),
            rows: cast_slice_mut(rows),
            sums,
            strides: frame.strides(),
            channel: frame.len(),
        };
        let mut axes = [Sampling::new(), Sampling::new(), Sampling::new()];
        let (rank, mut order) = (self.rank, [0; BATCH]);
        vectorise(
            #[inline(always)]
            || {
                for batch in records.chunks(BATCH * stride) {
                    for axis in 3 - rank..3 {
                        let (ruler, least) = (self.rulers[level][axis], frame.least_anchor[axis]);
                        axes[axis].prepare(ruler, least, (batch, stride), (axis + rank - 3, rank));
                    }
                    let order = &mut order[..batch.len() / stride];
                    sort_by_size(&axes[2], order);
                    for i in order.iter().map(|&i| usize::from(i) % BATCH) {
                        let planes = if HAS_PLANES { axes[0].of(i) } else { Samples::ABSENT };
                        let rows = if rank > 1 { axes[1].of(i) } else { Samples::ABSENT };
                        let samples = [planes, rows, axes[2].of(i)];
                        let weights = &batch[i * stride + rank + 1..(i + 1) * stride];
                        match (samples[2].halvings, samples[2].count.div_ceil(LANES)) {
                            (0, 1) => brush.wide::<T, 1>(samples, weights),
                            (0, 2) => brush.wide::<T, 2>(samples, weights),
                            (0, 3) => brush.wide::<T, 3>(samples, weights),
                            (0, 4 | 5) => brush.wide::<T, 5>(samples, weights),
                            (0, _) => brush.wide::<T, 9>(samples, weights),
                            (_, 1) => brush.narrow::<T, 1>(samples, weights),
                            _ => brush.narrow::<T, 2>(samples, weights),
                        }
                    }
                }
            },
        );
    }
}

/// Puts particles of one size together, so that the processor predicts the lengths of their loops.
#[inline(always)]
fn sort_by_size(columns: &Sampling, order: &mut [u16]) {
    let size = |i: usize| {
        let (count, halvings) = (columns.count[i] as usize, columns.halvings[i] as usize);
        count.min(SIZES - 1) + halvings.min(3) * SIZES
    };
    let mut cursors = [0_u16; 4 * SIZES];
    (0..order.len()).for_each(|i| cursors[size(i)] += 1);
    cursors.iter_mut().fold(0, |before, cursor| before + std::mem::replace(cursor, before));
    for i in 0..order.len() {
        let cursor = &mut cursors[size(i)];
        order[usize::from(*cursor)] = i as u16;
        *cursor += 1;
    }
}

struct Brush<'a, const IS_CUBIC: bool> {
    /// The samples of the particle at hand.
    values: &'a mut [Vector],
    /// For each of its rows, where it starts in the box and the bits of its squared distance.
    rows: &'a mut [[u32; 2]],
    sums: &'a mut [f64],
    strides: [usize; 3],
    /// From one channel's sums to the next's.
    channel: usize,
}

impl<const IS_CUBIC: bool> Brush<'_, IS_CUBIC> {
    /// Draws a particle that has a sample in each cell of its rows, which are `N` vectors long.
    #[inline(always)]
    fn wide<T: Word, const N: usize>(&mut self, samples: [Samples; 3], weights: &[T]) {
        let [planes, rows, columns] = samples;
        let (squares, mut total) = (squares::<N>(&columns), [0.0; LANES]);
        let (values, mut count) = (self.values.as_chunks_mut::<N>().0, 0);
        for i in 0..planes.count {
            let (z, plane) = (planes.start + i as f32 * planes.step, planes.cell(i));
            let mut y = rows.start;
            for j in 0..rows.count {
                let square = z * z + y * y;
                y += rows.step;
                if planes.count > 1 && square >= 1.0 {
                    continue;
                }
                self.rows[count][0] =
                    (plane * self.strides[0] + rows.cell(j) * self.strides[1]) as u32;
                for (values, squares) in values[count].iter_mut().zip(&squares) {
                    *values = profile::<IS_CUBIC>(squares, square);
                    total = plus(&total, values);
                }
                count += 1;
            }
        }
        let (scale, mut first) = (f64::from(sum(total)).recip(), columns.first);
        for &weight in weights {
            for (row, values) in self.rows[..count].iter().zip(&*values) {
                let cells = &mut self.sums[first + row[0] as usize..][..N * LANES];
                add_scaled(cells, values, weight.into() * scale);
            }
            first += self.channel;
        }
    }

    /// Draws a particle that has several samples in a cell of its rows, which are `N` vectors long.
    /// The rows of one cell are added up first, and then their columns.
    #[inline(always)]
    fn narrow<T: Word, const N: usize>(&mut self, samples: [Samples; 3], weights: &[T]) {
        let [planes, rows, columns] = samples;
        let (squares, mut total) = (squares::<N>(&columns), [0.0; LANES]);
        let corner = [planes.cell(0), rows.cell(0), columns.cell(0)];
        let depth = planes.cell(planes.count - 1) + 1 - corner[0];
        let height = rows.cell(rows.count - 1) + 1 - corner[1];
        let lines = &mut self.values.as_chunks_mut::<N>().0[..depth * height];
        lines.fill([[0.0; LANES]; N]);
        for i in 0..planes.count {
            let z = planes.start + i as f32 * planes.step;
            let lines = &mut lines[(planes.cell(i) - corner[0]) * height..];
            let mut y = rows.start;
            for j in 0..rows.count {
                for (line, squares) in lines[rows.cell(j) - corner[1]].iter_mut().zip(&squares) {
                    let values = profile::<IS_CUBIC>(squares, z * z + y * y);
                    (*line, total) = (plus(line, &values), plus(&total, &values));
                }
                y += rows.step;
            }
        }
        let scale = f64::from(sum(total)).recip();
        let mut lanes = [[0.0; LANES]; HALVED_SAMPLES];
        let lanes = &mut lanes[..HALVED_SAMPLES.min(N * LANES)];
        for (k, lane) in lanes.iter_mut().enumerate() {
            *lane = ONLY[(columns.cell(k) - corner[2]) % LANES];
        }
        for i in 0..depth {
            for j in 0..height {
                let mut cells = [[0.0; LANES]; 2];
                for (k, lane) in lanes.iter().enumerate() {
                    let value = lines[i * height + j].as_flattened()[k];
                    cells[k % 2] = std::array::from_fn(|l| cells[k % 2][l] + value * lane[l]);
                }
                let cells = [plus(&cells[0], &cells[1])];
                let mut first = (corner[0] + i) * self.strides[0]
                    + (corner[1] + j) * self.strides[1]
                    + corner[2];
                for &weight in weights {
                    add_scaled(&mut self.sums[first..][..LANES], &cells, weight.into() * scale);
                    first += self.channel;
                }
            }
        }
    }
}

/// The vectors that are 1 in one lane, and 0 in the others.
static ONLY: [Vector; LANES] = {
    let (mut vectors, mut lane) = ([[0.0; LANES]; LANES], 0);
    while lane < LANES {
        vectors[lane][lane] = 1.0;
        lane += 1;
    }
    vectors
};

/// The squared distances of the samples of a row. Lanes past the last are outside the kernel.
#[inline(always)]
fn squares<const N: usize>(columns: &Samples) -> [Vector; N] {
    let mut squares = [[0.0; LANES]; N];
    for (k, square) in squares.as_flattened_mut().iter_mut().enumerate() {
        let x = columns.start + k as f32 * columns.step;
        *square = if (k as i32) < columns.count as i32 { x * x } else { 1.0 };
    }
    squares
}

/// The kernel along a row, whose own squared distance is `square`.
#[inline(always)]
fn profile<const IS_CUBIC: bool>(squares: &Vector, square: f32) -> Vector {
    let positive = |x: f32| if x > 0.0 { x } else { 0.0 };
    let mut values = [0.0; LANES];
    for (value, own) in values.iter_mut().zip(squares) {
        let q = (own + square).sqrt();
        let (outer, inner) = (positive(1.0 - q), positive(0.5 - q));
        *value = if IS_CUBIC {
            outer * outer * outer - 4.0 * inner * (inner * inner)
        } else {
            // A quarter of the profile, since the samples are normalised anyway.
            outer * outer * (outer * outer) * (0.25 + q)
        };
    }
    values
}

#[inline(always)]
fn plus(a: &Vector, b: &Vector) -> Vector {
    std::array::from_fn(|lane| a[lane] + b[lane])
}

#[inline(always)]
fn sum(v: Vector) -> f32 {
    ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]))
}

#[inline(always)]
fn add_scaled<const N: usize>(cells: &mut [f64], values: &[Vector; N], scale: f64) {
    for (cells, values) in cells.as_chunks_mut::<LANES>().0.iter_mut().zip(values) {
        *cells = std::array::from_fn(|lane| cells[lane] + scale * f64::from(values[lane]));
    }
}
