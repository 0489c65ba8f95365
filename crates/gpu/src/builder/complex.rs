//! Complex numbers, as pairs of real registers.

use std::ops::{Add, Mul, Neg, Sub};

use gridwave_hal::fft::Sign;

use super::ir::{Lanes, Type, Value};
use super::{Bool, Real, Traced};

#[derive(Clone, Copy, Debug, Hash)]
pub struct Complex {
    pub re: Real,
    pub im: Real,
}

impl Complex {
    pub fn new(re: Real, im: Real) -> Self {
        Self { re, im }
    }

    pub fn zero(ty: impl Into<Type>) -> Self {
        Real::constant(ty, 0.0).into()
    }

    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// `re + sign i im`, which turns a root of unity of positive angle into one of either sign.
    pub fn with_sign(self, sign: Sign) -> Self {
        if sign == Sign::Plus { self } else { self.conj() }
    }

    /// The same for a `sign` of -1 or 1 that may be known only at run time.
    pub fn with_real_sign(self, sign: Real) -> Self {
        Self::new(self.re, self.im * sign)
    }

    pub fn is_zero(self) -> Bool {
        (self.re.magnitude() | self.im.magnitude()).eq(0)
    }

    /// The product with `i`.
    pub fn rotated(self) -> Self {
        Self::new(-self.im, self.re)
    }
}

impl From<Real> for Complex {
    fn from(re: Real) -> Self {
        Self::new(re, re.like(0.0))
    }
}

impl Traced for Complex {
    const LANES: usize = 2;

    fn lanes(self) -> Lanes {
        [self.re, self.im].lanes()
    }

    fn from_lanes(lanes: &[Value]) -> Self {
        Self::new(Real(lanes[0]), Real(lanes[1]))
    }
}

impl Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl Sub for Complex {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl Mul for Complex {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let re = self.re * other.re - self.im * other.im;
        Self::new(re, self.re * other.im + self.im * other.re)
    }
}

impl Mul<Real> for Complex {
    type Output = Self;

    fn mul(self, factor: Real) -> Self {
        Self::new(self.re * factor, self.im * factor)
    }
}

impl Mul<f64> for Complex {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * self.re.like(factor)
    }
}
