//! Evaluates the kernel for a block of points.
//!
//! Tiles are read and written in aligned vectors only, which never straddle cache lines and which
//! the processor forwards from one point's stores to the next one's loads. So a point's weights
//! along a row are shifted to where its cells lie in their vectors, by a table for each shift. The
//! weights of its planes and rows are single numbers, and there the lanes run across the points.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut, pod_read_unaligned};
use gridwave_hal::Result;
use gridwave_hal::nufft::SpreadKernel;

use crate::device::Cpu;
use crate::memory::Scratch;
use crate::simd::{Lanes, Real};

/// The points whose weights are found together. They fill an even number of the widest vectors.
pub(super) const BLOCK: usize = 32;

/// The kernel's coefficients, highest power first.
pub(super) struct Polynomials<T> {
    /// For each shift and power, the coefficients of the vectors that the kernel reaches into. Each pair of
    /// complex vectors shares one: the first has its real parts, and the second the imaginary.
    shifted: Scratch<T>,
    /// The reals from one shift to the next.
    stride: usize,
    terms: usize,
    /// For each cell of the left half, the coefficients of its even and odd parts in `t^2`.
    halves: Vec<Vec<[T; 2]>>,
}

impl<T: Real> Polynomials<T> {
    /// For vectors of so many cells, each of so many `parts`.
    pub fn new(
        cpu: &Cpu,
        kernel: &SpreadKernel,
        vector_cells: usize,
        parts: usize,
    ) -> Result<Self> {
        let polynomials = kernel.polynomials();
        let (width, terms) = (kernel.width(), polynomials[0].len());
        let lanes = parts * vector_cells;
        let stride = terms * (width + vector_cells).next_multiple_of(lanes);
        let mut shifted = cpu.heap.scratch(vector_cells * stride)?;
        shifted.fill(T::zero());
        for (shift, table) in shifted.chunks_exact_mut(stride).enumerate() {
            let line = (shift + width).next_multiple_of(lanes);
            for (reals, power) in table.chunks_exact_mut(line).zip((0..terms).rev()) {
                for (cell, polynomial) in (shift..).zip(polynomials) {
                    let (vector, lane) = (cell / vector_cells, cell % vector_cells);
                    reals[vector / parts * lanes + parts * lane + vector % parts] =
                        T::of(polynomial[power]);
                }
            }
        }
        let split = |pair: &[f64]| [pair[0], pair.get(1).copied().unwrap_or(0.0)].map(T::of);
        let half = |polynomial: &Vec<f64>| polynomial.chunks(2).rev().map(split).collect();
        let halves = polynomials[..width.div_ceil(2)].iter().map(half).collect();
        Ok(Self { shifted, stride, terms, halves })
    }

    /// What finds the weights along a row, for points that reach into `N` vectors with so many `PARTS` in a cell.
    #[inline(always)]
    pub fn along_rows<L: Lanes<T>, const N: usize, const PARTS: usize>(
        &self,
        lanes: L,
    ) -> AlongRows<'_, T, L, N, PARTS> {
        let (stride, len) = (self.stride / L::REALS, self.terms * N.div_ceil(PARTS));
        AlongRows { lanes, shifted: cast_slice(&self.shifted), stride, len }
    }

    /// Fills `weights`, one list for each cell, for a block of points with these `offsets`.
    #[inline(always)]
    pub fn across_points<L: Lanes<T>>(
        &self,
        lanes: L,
        offsets: &[T; BLOCK],
        weights: &mut [PerPoint<T>],
    ) {
        for (group, offsets) in offsets.chunks_exact(4 * L::CELLS).enumerate() {
            let t: [L::Vector; 2] = pod_read_unaligned(cast_slice(offsets));
            let squares = [lanes.mul(t[0], t[0]), lanes.mul(t[1], t[1])];
            for (cell, coefficients) in self.halves.iter().enumerate() {
                let (mut even, mut odd) = ([L::Vector::zeroed(); 2], [L::Vector::zeroed(); 2]);
                for &[of_even, of_odd] in coefficients {
                    for i in 0..2 {
                        even[i] = lanes.mul_add(even[i], squares[i], lanes.splat(of_even));
                        odd[i] = lanes.mul_add(odd[i], squares[i], lanes.splat(of_odd));
                    }
                }
                let mirror = weights.len() - 1 - cell;
                for i in 0..2 {
                    let odd = lanes.mul(odd[i], t[i]);
                    cast_slice_mut(&mut weights[cell].0)[2 * group + i] = lanes.add(even[i], odd);
                    cast_slice_mut(&mut weights[mirror].0)[2 * group + i] = lanes.sub(even[i], odd);
                }
            }
        }
    }
}

/// Something for each point of a block. Pulp's vectors are aligned only as their lanes are, and
/// would straddle cache lines on the stack.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct PerPoint<T>(pub [T; BLOCK]);

/// The shifted coefficients, as vectors.
pub(super) struct AlongRows<'a, T, L: Lanes<T>, const N: usize, const PARTS: usize> {
    lanes: L,
    shifted: &'a [L::Vector],
    stride: usize,
    len: usize,
}

impl<T: Real, L: Lanes<T>, const N: usize, const PARTS: usize> AlongRows<'_, T, L, N, PARTS> {
    /// The weights of `G` points, each in all parts of its cell. `place` gives a point's offset, and the number of its
    /// first cell in its first vector.
    #[inline(always)]
    pub fn at<const G: usize>(&self, place: impl Fn(usize) -> (T, usize)) -> [[L::Vector; N]; G] {
        let (lanes, vectors, zero) = (self.lanes, N.div_ceil(PARTS), L::Vector::zeroed());
        let (mut points, mut packed) = ([(zero, self.shifted); G], [[zero; N]; G]);
        for (number, (point, packed)) in points.iter_mut().zip(&mut packed).enumerate() {
            let (offset, shift) = place(number);
            let (highest, lower) =
                self.shifted[shift * self.stride..][..self.len].split_at(vectors);
            *point = (lanes.splat(offset), lower);
            packed[..vectors].copy_from_slice(highest);
        }
        while points[0].1.len() >= vectors {
            for ((t, lower), packed) in points.iter_mut().zip(&mut packed) {
                let coefficients;
                (coefficients, *lower) = lower.split_at(vectors);
                for (sum, &coefficient) in packed.iter_mut().zip(coefficients) {
                    *sum = lanes.mul_add(*sum, *t, coefficient);
                }
            }
        }
        let mut weights = packed;
        if PARTS == 2 {
            for (weights, packed) in weights.iter_mut().zip(packed) {
                for (vector, weight) in weights.iter_mut().enumerate() {
                    *weight = lanes.duplicate(packed[vector / 2], vector % 2);
                }
            }
        }
        weights
    }
}
