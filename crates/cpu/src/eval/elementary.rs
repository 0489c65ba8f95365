//! Exponentials and trigonometry without branches or calls, so that loops over them vectorise.
//!
//! They work in double precision, with as many terms of the Taylor series as `T` needs. Arguments
//! beyond their range are left to the standard library.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LOG2_E};
use std::ops::Range;

use gridwave_hal::TAU_TAIL;

/// The largest argument of [`exp`], whose result is then a normal number.
pub(super) const EXP_RANGE: f64 = 700.0;
/// The largest argument of [`sin_cos`], which is then under 2^20 quarter turns.
pub(super) const ANGLE_RANGE: f64 = 1.5e6;

/// The sums of the magnitudes of [`atan2`]'s arguments for which no step leaves the normal numbers.
pub(super) const ATAN_RANGE: Range<f64> = 1e-290..1e290;

/// Constants as sums. All parts but the last have 32 bits, so their multiples in range are exact.
const QUARTER_TURN: [f64; 3] = [
    f64::from_bits(0x3ff9_21fb_5440_0000),
    f64::from_bits(0x3dd0_b461_1a60_0000),
    f64::from_bits(0x3ba3_198a_2e03_7073),
];
const LN_2: [f64; 2] =
    [f64::from_bits(0x3fe6_2e42_fee0_0000), f64::from_bits(0x3dea_39ef_3579_3c76)];

/// `atan(1/2)`, rounded, and what that lacks.
const ATAN_HALF: [f64; 2] = [0.463_647_609_000_806_1, 2.269_877_745_296_168_7e-17];

/// Adding this rounds to an integer, and leaves that in the low bits of the sum.
const ROUNDER: f64 = (3u64 << 51) as f64;

const INVERSE_FACTORIALS: [f64; 18] = {
    let (mut inverses, mut factorial, mut n) = ([1.0; 18], 1.0, 1);
    while n < inverses.len() {
        factorial *= n as f64;
        inverses[n] = 1.0 / factorial;
        n += 1;
    }
    inverses
};

/// The bits of the nearest multiple of a `period` to `x`, and what is left of `x`.
#[inline(always)]
fn reduce<const PARTS: usize>(x: f64, period: [f64; PARTS], inverse: f64) -> (u64, f64) {
    let rounded = x * inverse + ROUNDER;
    let (multiple, mut rest) = (rounded - ROUNDER, x);
    for part in period {
        rest -= multiple * part;
    }
    (rounded.to_bits(), rest)
}

/// The sum of `x^k / (first + k step)!` for `k` below `terms`.
#[inline(always)]
fn series(x: f64, first: usize, step: usize, terms: usize) -> f64 {
    let mut sum = INVERSE_FACTORIALS[first + (terms - 1) * step];
    for k in (0..terms - 1).rev() {
        sum = sum * x + INVERSE_FACTORIALS[first + k * step];
    }
    sum
}

/// The sum of `x^k / (2 k + 1)` for `k` from 1 to `TERMS`.
#[inline(always)]
pub(super) fn odd_series<const TERMS: usize>(x: f64) -> f64 {
    // Even and odd powers are summed apart, which halves the chain of dependent operations.
    let coefficient = |k: usize| 1.0 / (2 * k + 1) as f64;
    let (square, mut sums) = (x * x, [coefficient(TERMS - 1), coefficient(TERMS)]);
    for k in (1..TERMS / 2).rev() {
        sums = [sums[0] * square + coefficient(2 * k - 1), sums[1] * square + coefficient(2 * k)];
    }
    const { assert!(TERMS.is_multiple_of(2)) };
    sums[0] * x + sums[1] * square
}

#[inline(always)]
pub(super) fn exp<T: Into<f64>>(x: T) -> f64 {
    let (twos, rest) = reduce(x.into(), LN_2, LOG2_E);
    let terms = if size_of::<T>() == 4 { 9 } else { 14 };
    series(rest, 0, 1, terms) * f64::from_bits(twos.wrapping_add(1023) << 52)
}

#[inline(always)]
pub(super) fn exp_m1<T: Into<f64>>(x: T) -> f64 {
    let x = x.into();
    let (twos, rest) = reduce(x, LN_2, LOG2_E);
    let scale = f64::from_bits(twos.wrapping_add(1023) << 52);
    let tail = rest * rest * series(rest, 2, 1, if size_of::<T>() == 4 { 8 } else { 13 });
    ((scale - 1.0) + scale * rest + scale * tail).copysign(x)
}

#[inline(always)]
pub(super) fn atan2<T: Into<f64>>(y: T, x: T) -> f64 {
    let (y, x) = (y.into(), x.into());
    let is_steep = y.abs() > x.abs();
    let (rise, run) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Turning the point back by an angle whose tangent is 0, 1/2 or 1 leaves a slope under 0.3.
    let (tangent, turned) = if rise > 0.3 * run { (0.5, ATAN_HALF) } else { (0.0, [0.0; 2]) };
    let eighth_turn = [FRAC_PI_2 / 2.0, TAU_TAIL / 8.0];
    let (tangent, turned) = if rise > 0.75 * run { (1.0, eighth_turn) } else { (tangent, turned) };
    let slope = (rise - tangent * run) / (run + tangent * rise);
    let square = -slope * slope;
    let tail = if size_of::<T>() == 4 { odd_series::<6>(square) } else { odd_series::<14>(square) };
    let rest = slope + (slope * tail + turned[1]);

    let quarters = if x.is_sign_negative() { 2.0 } else { 0.0 };
    let quarters = if is_steep { 1.0 } else { quarters };
    let sign = if is_steep == x.is_sign_negative() { 1.0 } else { -1.0 };
    let whole = quarters * FRAC_PI_2 + sign * turned[0];
    (whole + (quarters * (TAU_TAIL / 4.0) + sign * rest)).copysign(y)
}

#[inline(always)]
pub(super) fn sin_cos<T: Into<f64>>(x: T) -> (f64, f64) {
    let (quarters, rest) = reduce(x.into(), QUARTER_TURN, FRAC_2_PI);
    let (square, terms) = (-rest * rest, if size_of::<T>() == 4 { 6 } else { 9 });
    let (sin, cos) = (rest * series(square, 1, 2, terms), series(square, 0, 2, terms));
    let (sin, cos) = if quarters & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quarters & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_match_the_standard_library_over_the_whole_range() {
        let error =
            |ours: f64, exact: f64| (ours - exact).abs() / exact.abs().max(f64::MIN_POSITIVE);
        for step in -20_000..=20_000 {
            let fraction = (f64::from(step) / 20_000.0).powi(5);
            let (power, angle) = (fraction * EXP_RANGE, fraction * ANGLE_RANGE);
            assert!(error(exp(power), power.exp()) < 5e-16, "exp {power}");
            assert!(error(exp(power as f32), f64::from(power as f32).exp()) < 1e-9, "exp {power}");
            assert!(error(exp_m1(power), power.exp_m1()) < 5e-16, "exp_m1 {power}");
            let (y, x) = (f64::from(step).sin() * 3.0, f64::from(step).cos() * fraction.cbrt());
            assert!(step == 0 || error(atan2(y, x), y.atan2(x)) < 5e-16, "atan2 {y} {x}");
            let (y, x) = f64::from(step).sin_cos();
            assert!(error(atan2(y, x), y.atan2(x)) < 5e-16, "atan2 {y} {x}");
            assert!(error(atan2(y as f32, x as f32), y.atan2(x)) < 2e-7, "atan2 {y} {x}");
            for angle in [angle, f64::from(step) * std::f64::consts::FRAC_PI_2] {
                let ((sin, cos), narrow) = (sin_cos(angle), angle as f32);
                let exact = libm::sincos(angle);
                assert!(error(sin, exact.0).max(error(cos, exact.1)) < 7e-16, "{angle}");
                assert!(error(sin_cos(narrow).0, libm::sin(narrow.into())) < 1e-9, "{angle}");
            }
        }
    }
}
