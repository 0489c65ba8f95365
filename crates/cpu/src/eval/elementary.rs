//! The exponential, sine and cosine without branches or calls, so that loops over them vectorise.
//!
//! They work in double precision, with as many terms of the Taylor series as `T` needs. Arguments
//! beyond their range are left to the standard library.

use std::f64::consts::{FRAC_2_PI, LOG2_E};

/// The largest argument of [`exp`], whose result is then a normal number.
pub(super) const EXP_RANGE: f64 = 700.0;
/// The largest argument of [`sin_cos`], which is then under 2^20 quarter turns.
pub(super) const ANGLE_RANGE: f64 = 1.5e6;

/// Constants as sums. All parts but the last have 32 bits, so their multiples in range are exact.
const QUARTER_TURN: [f64; 3] = [
    f64::from_bits(0x3ff9_21fb_5440_0000),
    f64::from_bits(0x3dd0_b461_1a60_0000),
    f64::from_bits(0x3ba3_198a_2e03_7073),
];
const LN_2: [f64; 2] =
    [f64::from_bits(0x3fe6_2e42_fee0_0000), f64::from_bits(0x3dea_39ef_3579_3c76)];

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

#[inline(always)]
pub(super) fn exp<T: Into<f64>>(x: T) -> f64 {
    let (twos, rest) = reduce(x.into(), LN_2, LOG2_E);
    let terms = if size_of::<T>() == 4 { 9 } else { 14 };
    series(rest, 0, 1, terms) * f64::from_bits(twos.wrapping_add(1023) << 52)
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
            for angle in [angle, f64::from(step) * std::f64::consts::FRAC_PI_2] {
                let ((sin, cos), narrow) = (sin_cos(angle), angle as f32);
                assert!(error(sin, angle.sin()).max(error(cos, angle.cos())) < 7e-16, "{angle}");
                assert!(error(sin_cos(narrow).0, f64::from(narrow).sin()) < 1e-9, "{angle}");
            }
        }
    }
}
