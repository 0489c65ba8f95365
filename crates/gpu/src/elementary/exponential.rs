//! Powers of e.

use std::f64::consts::LOG2_E;

use super::format::{by_type, clamp, doubled, factorial, series};
use crate::builder::{Real, Type, routine, select};

/// ln 2 in two parts, of which the first is short enough to make its products exact.
const LN_2: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];

/// Past this, `exp` is 0 or infinite.
pub fn range(x: Real) -> f64 {
    by_type(x, 110.0, 760.0)
}

/// `exp(x)` within half of ln 2 from zero.
pub fn exp_near_zero(x: Real) -> Real {
    series(x, (0..by_type(x, 8, 14)).map(|power| factorial(power).recip()))
}

pub fn exp(x: Real) -> Real {
    routine("exponential", [x; 2], |[x, _]| {
        let bounded = clamp(x, range(x));
        let doublings = (bounded * LOG2_E + 0.5).floor();
        // The selection passes a NaN on, and keeps compilers from merging the two parts again.
        let near = select(x.is_nan(), x, doublings.mul_add(x.like(-LN_2[0]), bounded));
        let rest = doublings.mul_add(x.like(-LN_2[1]), near);
        doubled(exp_near_zero(rest), doublings.truncate(Type::I32))
    })
}

/// `exp(x) - 1`.
pub fn exp_m1(x: Real) -> Real {
    routine("exponential_less_one", [x; 2], |[x, _]| {
        let near = x * series(x, (1..by_type(x, 10, 18)).map(|power| factorial(power).recip()));
        select(x.abs().lt(x.like(0.7)), near, exp(x) - 1.0)
    })
}
