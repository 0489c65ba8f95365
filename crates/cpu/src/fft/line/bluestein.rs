//! Bluestein's algorithm, for lengths with a large prime factor.
//!
//! With the chirp `c[j] = exp(sign pi i j² / n)`, result `k` is `c[k]` times the convolution of
//! `x c` with the conjugate of `c`. That is a filter of any length from `2 n - 1` up.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use gridwave_hal::Result;
use gridwave_hal::fft::{Circle, Sign, next_smooth};
use num_complex::Complex;

use super::folded::Folded;
use super::transfer::Transfer;
use crate::device::Cpu;
use crate::fft::lanes::shuffle;
use crate::fft::pack::{Pack, Row, signed};
use crate::fft::prefetch::Prefetcher;
use crate::memory::Scratch;
use crate::simd::{Real, vectorised};

/// The chirp of one length and sign.
pub(in crate::fft) struct Chirps {
    length: usize,
    sign: Sign,
    circle: Circle,
}

impl Chirps {
    pub(in crate::fft) fn new(length: usize, sign: Sign) -> Self {
        Self { length, sign, circle: Circle::new(2 * length) }
    }

    /// `c[j]`.
    pub(in crate::fft) fn at<T: Real>(&self, j: usize) -> Complex<T> {
        signed(self.sign, self.circle.at_square(j))
    }

    /// Entry `j` of what the filter convolves with, wrapped around a line of length `padded`.
    pub(in crate::fft) fn kernel<T: Real>(&self, j: usize, padded: usize) -> Complex<T> {
        let distance = j.min(padded - j);
        if distance < self.length { self.at(distance).conj() } else { Complex::zeroed() }
    }
}

pub(in crate::fft) struct Bluestein<T> {
    length: usize,
    there: Folded<T>,
    back: Folded<T>,
    /// Both are in rows.
    chirp: Scratch<Complex<T>>,
    response: Scratch<Complex<T>>,
}

impl<T: Real> Bluestein<T> {
    pub(super) fn new(cpu: &Cpu, length: usize, lanes: usize, sign: Sign) -> Result<Self> {
        let piece = (2 * length - 1).div_ceil(lanes).max(lanes);
        // A factor of 8 keeps the stages few.
        let padded =
            8 * lanes * next_smooth(piece.div_ceil(8), &[2, 3, 5]).expect("the line is short");
        let there = Folded::new(cpu, padded, lanes, Sign::Minus)?;
        let back = Folded::new(cpu, padded, lanes, Sign::Plus)?;

        let mut chirps = cpu.heap.scratch::<Complex<T>>(length.next_multiple_of(lanes))?;
        let chirp = Chirps::new(length, sign);
        chirps.iter_mut().enumerate().for_each(|(j, value)| *value = chirp.at(j));
        let mut response = cpu.heap.scratch::<Complex<T>>(padded)?;
        response.fill(Complex::zeroed());
        for (j, value) in chirps[..length].iter().enumerate() {
            response[j] = value.conj();
            response[if j == 0 { 0 } else { padded - j }] = value.conj();
        }
        let transfer = Transfer::in_place(&mut response, T::of(1.0 / padded as f64));
        there.run(transfer, &mut cpu.heap.scratch(padded)?, &mut Prefetcher::default());
        shuffle::split_all(&mut chirps);
        shuffle::split_all(&mut response);
        Ok(Self { length, there, back, chirp: chirps, response })
    }

    pub(super) fn spare_len(&self) -> usize {
        2 * self.there.len()
    }

    pub(super) fn work(&self) -> usize {
        2 * self.there.work()
    }

    pub(super) fn run(
        &self,
        transfer: Transfer<T>,
        spare: &mut [Complex<T>],
        prefetcher: &mut Prefetcher,
    ) {
        let (line, spare) = spare.split_at_mut(self.there.len());
        line[..self.length].copy_from_slice(transfer.input());
        line[self.length..].fill(Complex::zeroed());
        multiply(line, &self.chirp);
        store_product(self.there.rows(line, spare, prefetcher), &self.response, T::one(), line);
        let rows = self.back.rows(line, spare, prefetcher);
        store_product(rows, &self.chirp, transfer.scale, transfer.into_output());
    }
}

/// Multiplies the leading entries of `line` by `factors`, which are in rows.
fn multiply<T: Real>(line: &mut [Complex<T>], factors: &[Complex<T>]) {
    vectorised!(|simd, line: &'a mut [Complex<T>], factors: &'a [Complex<T>]| {
        for (values, factors) in
            cast_slice_mut::<_, Row<T, L>>(line).iter_mut().zip(cast_slice(factors))
        {
            *values =
                shuffle::join(shuffle::split::<T, L>(simd, *values) * Pack::new(simd, *factors));
        }
    });
}

/// Fills `line` with the leading products of `values`, `factors` and `scale`. Both are in rows.
fn store_product<T: Real>(
    values: &[Complex<T>],
    factors: &[Complex<T>],
    scale: T,
    line: &mut [Complex<T>],
) {
    vectorised!(|simd,
                 values: &'a [Complex<T>],
                 factors: &'a [Complex<T>],
                 scale: T,
                 line: &'a mut [Complex<T>]| {
        let rows = cast_slice(values).iter().zip(cast_slice(factors));
        let lanes = L::REALS;
        for ((values, factors), entries) in rows.zip(line.chunks_mut(lanes)) {
            let product = Pack::<T, L>::new(simd, *values) * Pack::new(simd, *factors);
            let results = [shuffle::join(product.scaled(scale))];
            // A copy whose length is known needs no call.
            if entries.len() == lanes {
                entries.copy_from_slice(cast_slice(&results));
            } else {
                entries.copy_from_slice(&cast_slice(&results)[..entries.len()]);
            }
        }
    });
}
