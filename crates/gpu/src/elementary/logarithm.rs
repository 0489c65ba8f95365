//! Logarithms. That of `1 + f` is twice the inverse hyperbolic tangent of `f / (2 + f)`.

use std::f64::consts::{LN_2, LOG2_E, LOG10_2, LOG10_E, SQRT_2};

use super::format::{by_type, is_negative, replaced, series};
use crate::builder::{Int, Real, Type, routine, select};

pub fn ln(x: Real) -> Real {
    routine("natural_logarithm", [x; 2], |[x, _]| logarithm(x, LN_2, 1.0))
}

pub fn log2(x: Real) -> Real {
    routine("binary_logarithm", [x; 2], |[x, _]| logarithm(x, 1.0, LOG2_E))
}

pub fn log10(x: Real) -> Real {
    routine("decimal_logarithm", [x; 2], |[x, _]| logarithm(x, LOG10_2, LOG10_E))
}

/// `ln(1 + x)`.
pub fn ln_1p(x: Real) -> Real {
    routine("logarithm_of_one_more", [x; 2], |[x, _]| {
        let is_near = x.like(-0.3).lt(x) & x.lt(x.like(0.42)) & !x.is_nan();
        select(x.is_zero(), x, select(is_near, ln_near_one(x), ln(x + 1.0)))
    })
}

/// For `|x| = (1 + f) 2^e` with `1 + f` within a factor of the root of 2 from 1, gives `f` and `e`.
pub fn fraction_and_exponent(x: Real) -> (Real, Real) {
    let (ty, digits, bias) = (x.ty(), by_type(x, 23, 52), by_type(x, 127, 1023));
    let least_normal = x.like(by_type(x, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)).bits();
    // The bits of a subnormal number count its units, also on a device that reads it as zero.
    let is_subnormal = x.magnitude().lt(least_normal);
    let whole = x.like(2f64.powi(digits as i32));
    let units = Real::from_bits(x.magnitude() | whole.bits()) - whole;
    let bits = select(is_subnormal, units.bits(), x.magnitude());
    let exponent = (bits >> digits).cast(Type::I32)
        - select(is_subnormal, Int::from(2 * bias + digits - 1), Int::from(bias));
    let mantissa = Real::from_bits((bits & (least_normal - 1)) | x.like(1.0).bits());
    let (is_high, exponent) = (x.like(SQRT_2).lt(mantissa), Real::from_int(ty, exponent));
    (select(is_high, mantissa * 0.5, mantissa) - 1.0, select(is_high, exponent + 1.0, exponent))
}

/// The series of the inverse hyperbolic tangent from the `first` term on, over that term's power.
pub fn inverse_tanh_series(square: Real, first: i32) -> Real {
    series(square, (first..first + by_type(square, 4, 10)).map(|k| f64::from(2 * k + 1).recip()))
}

/// `ln(1 + f)` for `f` from -0.3 to 0.42.
fn ln_near_one(f: Real) -> Real {
    let ratio = f / (f + 2.0);
    f - ratio * (f - inverse_tanh_series(ratio * ratio, 1) * (ratio * ratio * 2.0))
}

/// The logarithm whose values at 2 and at e are given.
fn logarithm(x: Real, of_two: f64, of_e: f64) -> Real {
    let (fraction, exponent) = fraction_and_exponent(x);
    let result = select(x.is_infinite(), x, ln_near_one(fraction) * of_e + exponent * of_two);
    let result = replaced(result, is_negative(x) | x.is_nan(), f64::NAN);
    replaced(result, x.is_zero(), f64::NEG_INFINITY)
}
