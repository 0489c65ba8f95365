//! Complex numbers in SIMD lanes, with real and imaginary parts in separate vectors.

use std::ops::{Add, Mul, Sub};

use gridwave_hal::fft::{Sign, unit_root};
use num_complex::Complex;

use crate::simd::{Lanes, Real};

/// `exp(sign 2 pi i numerator / denominator)`, rounded once.
pub(super) fn root<T: Real>(sign: Sign, numerator: usize, denominator: usize) -> Complex<T> {
    signed(sign, unit_root(numerator, denominator))
}

/// The same from its cosine and the sine of its positive angle.
#[inline]
pub(super) fn signed<T: Real>(sign: Sign, (cos, sin): (f64, f64)) -> Complex<T> {
    Complex::new(T::of(cos), T::of(sign.value() * sin))
}

/// A pack in memory: its real parts, then its imaginary parts.
pub(super) type Row<T, L> = [<L as Lanes<T>>::Vector; 2];

/// One complex number in each lane.
#[derive(Clone, Copy)]
pub(super) struct Pack<T: Real, L: Lanes<T>> {
    pub simd: L,
    re: L::Vector,
    im: L::Vector,
}

impl<T: Real, L: Lanes<T>> Pack<T, L> {
    #[inline(always)]
    pub(super) fn new(simd: L, [re, im]: Row<T, L>) -> Self {
        Self { simd, re, im }
    }

    #[inline(always)]
    pub(super) fn splat(simd: L, value: &Complex<T>) -> Self {
        Self { simd, re: simd.splat(value.re), im: simd.splat(value.im) }
    }

    #[inline(always)]
    pub(super) fn row(self) -> Row<T, L> {
        [self.re, self.im]
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        Self { im: self.simd.neg(self.im), ..self }
    }

    /// `self - i other` and `self + i other`.
    #[inline(always)]
    pub(super) fn with_turned(self, other: Self) -> (Self, Self) {
        let Self { simd, re, im } = self;
        (
            Self { simd, re: simd.add(re, other.im), im: simd.sub(im, other.re) },
            Self { simd, re: simd.sub(re, other.im), im: simd.add(im, other.re) },
        )
    }

    #[inline(always)]
    pub(super) fn scaled(self, factor: T) -> Self {
        let (Self { simd, re, im }, factor) = (self, self.simd.splat(factor));
        Self { simd, re: simd.mul(re, factor), im: simd.mul(im, factor) }
    }

    /// `self + factor other`
    #[inline(always)]
    pub(super) fn plus_scaled(self, other: Self, factor: T) -> Self {
        let (simd, factor) = (self.simd, self.simd.splat(factor));
        let re = simd.mul_add(other.re, factor, self.re);
        Self { simd, re, im: simd.mul_add(other.im, factor, self.im) }
    }

    /// `self - factor other`
    #[inline(always)]
    pub(super) fn minus_scaled(self, other: Self, factor: T) -> Self {
        let (simd, factor) = (self.simd, self.simd.splat(factor));
        let re = simd.negate_mul_add(other.re, factor, self.re);
        Self { simd, re, im: simd.negate_mul_add(other.im, factor, self.im) }
    }

    #[inline(always)]
    pub(super) fn times(self, factor: &Complex<T>) -> Self {
        self * Self::splat(self.simd, factor)
    }
}

impl<T: Real, L: Lanes<T>> Mul for Pack<T, L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        Self {
            simd,
            re: simd.negate_mul_add(im, other.im, simd.mul(re, other.re)),
            im: simd.mul_add(re, other.im, simd.mul(im, other.re)),
        }
    }
}

impl<T: Real, L: Lanes<T>> Add for Pack<T, L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        Self { simd, re: simd.add(re, other.re), im: simd.add(im, other.im) }
    }
}

impl<T: Real, L: Lanes<T>> Sub for Pack<T, L> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        let re = simd.sub(re, other.re);
        Self { simd, re, im: simd.sub(im, other.im) }
    }
}
