//! What the functions share: series, and the bits of real numbers.

use crate::builder::{Bool, Int, Real, Type, select};
use crate::exact::power_of_two;

/// The one of two values that belongs to the type of `x`.
pub fn by_type<T>(x: Real, single: T, double: T) -> T {
    if x.ty() == Type::F32 { single } else { double }
}

/// The polynomial in `x` with these coefficients, the lowest power first.
pub fn series(x: Real, coefficients: impl DoubleEndedIterator<Item = f64>) -> Real {
    coefficients.rev().fold(x.like(0.0), |sum, coefficient| sum * x + coefficient)
}

pub fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

pub fn clamp(x: Real, limit: f64) -> Real {
    x.max(x.like(-limit)).min(x.like(limit))
}

/// `special` where `condition` holds. It may be infinite or NaN, which no literal can.
pub fn replaced(x: Real, condition: Bool, special: f64) -> Real {
    Real::from_bits(select(condition, x.like(special).bits(), x.bits()))
}

/// Whether the sign bit is set.
pub fn is_negative(x: Real) -> Bool {
    !x.bits().eq(x.magnitude())
}

/// `x`, which is not negative, with the sign bit where `condition` holds.
pub fn negated_if(x: Real, condition: Bool) -> Real {
    Real::from_bits(x.magnitude() | select(condition, x.like(-0.0).bits(), x.like(0.0).bits()))
}

/// `x 2^doublings`, by two factors: the whole power may be out of range when the result is not.
pub fn doubled(x: Real, doublings: Int) -> Real {
    let half = doublings >> 1;
    x * power_of_two(half, x.ty()) * power_of_two(doublings - half, x.ty())
}
