//! Logarithms of positive normal numbers, in the manner of [`super::elementary`].

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use super::elementary::odd_series;

/// The logarithms of 2 and of e to some base. Each is a sum, whose first part has 26 bits.
#[derive(Clone, Copy)]
pub(super) struct Base {
    two: [f64; 2],
    e: [f64; 2],
}

impl Base {
    pub(super) const E: Self = Self { two: parts(LN_2, 2.319_046_813_846_3e-17), e: [1.0, 0.0] };
    pub(super) const TWO: Self =
        Self { two: [1.0, 0.0], e: parts(LOG2_E, 2.035_527_374_093_1e-17) };
    pub(super) const TEN: Self = Self {
        two: parts(LOG10_2, -2.803_728_127_785_2e-18),
        e: parts(LOG10_E, 1.098_319_650_216_8e-17),
    };
}

/// The first 26 bits of `x`. Products of two such numbers are exact.
#[inline(always)]
const fn head(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & (u64::MAX << 27))
}

const fn parts(rounded: f64, error: f64) -> [f64; 2] {
    [head(rounded), rounded - head(rounded) + error]
}

/// `[k, f]` such that `x = 2^k (1 + f)`, with `1 + f` from the root of 1/2 to the root of 2.
#[inline(always)]
fn split(x: f64) -> [f64; 2] {
    const WHOLE: f64 = (1u64 << 52) as f64;
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    // The low bits of `WHOLE` count ones. Vectors of 64-bit integers have no faster conversion.
    [f64::from_bits(WHOLE.to_bits() | biased) - (WHOLE + 1023.0), mantissa - 1.0]
}

/// The logarithm of `x (1 + excess)`, for an excess no larger than a rounding error.
#[inline(always)]
fn logarithm<T>(x: f64, excess: f64, Base { two, e }: Base) -> f64 {
    let [twos, f] = split(x);
    // ln(1 + f) = 2 atanh(s)
    let s = f / (2.0 + f);
    if size_of::<T>() == 4 {
        let natural = 2.0 * (s + s * odd_series::<4>(s * s)) + excess;
        return twos * (two[0] + two[1]) + natural * (e[0] + e[1]);
    }
    // Since 2 s = f - (1 - s) f^2 / 2, the rounding of `s` only reaches a small term.
    let half_square = 0.5 * f * f;
    let high = head(f - half_square);
    let low =
        (f - high) - half_square + (s * (half_square + 2.0 * odd_series::<10>(s * s)) + excess);
    let (whole, part) = (twos * two[0], high * e[0]);
    let sum = whole + part;
    sum + ((whole - sum) + part + (twos * two[1] + (high + low) * e[1] + low * e[0]))
}

#[inline(always)]
pub(super) fn log<T: Into<f64>>(x: T, base: Base) -> f64 {
    logarithm::<T>(x.into(), -0.0, base)
}

#[inline(always)]
pub(super) fn ln_1p<T: Into<f64>>(x: T) -> f64 {
    let x = x.into();
    let sum = 1.0 + x;
    logarithm::<T>(sum, (x - (sum - 1.0)) / sum, Base::E).copysign(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logarithms_match_the_standard_library_over_the_whole_range() {
        let is_near = |ours: f64, exact: f64, error| (ours - exact).abs() <= exact.abs() * error;
        for step in -20_000..=20_000 {
            let power = (f64::from(step) / 20_000.0).powi(9);
            let (x, narrow) = ((power * 708.0).exp(), (power * 87.0).exp() as f32);
            let exact: [fn(f64) -> f64; 3] = [f64::ln, f64::log2, f64::log10];
            for (base, exact) in [Base::E, Base::TWO, Base::TEN].into_iter().zip(exact) {
                assert!(is_near(log(x, base), exact(x), 4.5e-16), "{x}");
                assert!(is_near(log(narrow, base), exact(narrow.into()), 3e-9), "{narrow}");
            }
            for x in [x, power * 0.999] {
                assert!(is_near(ln_1p(x), x.ln_1p(), 4.5e-16), "{x}");
            }
            assert!(is_near(ln_1p(narrow), f64::from(narrow).ln_1p(), 3e-9), "{narrow}");
        }
    }

    #[test]
    fn powers_of_the_base_have_exact_logarithms() {
        (-1022..1024).for_each(|n| assert_eq!(log(2f64.powi(n), Base::TWO), f64::from(n)));
        (0..23).for_each(|n| assert_eq!(log(10f64.powi(n), Base::TEN), f64::from(n)));
    }
}
