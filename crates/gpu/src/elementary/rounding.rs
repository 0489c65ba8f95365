//! Two operations that PTX has, and that WGSL gets wrong in places.

use super::format::{is_negative, negated_if};
use crate::builder::{Real, Type, capabilities, routine, select};

/// `a / b`, also where `b` or its reciprocal is no normal number.
pub fn quotient(a: Real, b: Real) -> Real {
    if capabilities().rounds_exactly() {
        return a / b;
    }
    routine("quotient", [a, b], |[a, b]| {
        let [down, one, up] = [-30, 0, 30].map(|exponent| a.like(2f64.powi(exponent)));
        let scale = select(b.like(1e30).lt(b.abs()), down, one);
        let scale = select(b.abs().lt(b.like(1e-30)), up, scale);
        (a * scale) / (b * scale)
    })
}

/// The nearest whole number, and of two the even one. Mesa's own leaves an `f64` as it is.
pub fn round(x: Real) -> Real {
    if capabilities().rounds_exactly() || x.ty() == Type::F32 {
        return x.round();
    }
    routine("nearest_whole", [x; 2], |[x, _]| {
        let (below, half) = (x.abs().floor(), x.like(0.5));
        let (rest, is_odd) = (x.abs() - below, !(below * 0.5).floor().eq(below * 0.5));
        let goes_up = half.lt(rest) | (rest.eq(half) & is_odd);
        negated_if(select(goes_up, below + 1.0, below), is_negative(x))
    })
}
