//! The exact remainder, by long division.

use super::format::{is_negative, negated_if, replaced};
use crate::builder::{Int, Real, Var, for_each, repeat_while, select};

/// C's `fmod`. Each subtraction is exact, as its terms are within a factor of 2.
pub fn remainder(a: Real, b: Real) -> Real {
    // The comparison reads a subnormal divisor as the arithmetic does.
    let is_defined = !(a.is_nan() | a.is_infinite() | b.is_nan()) & b.like(0.0).lt(b.abs());
    let (rest, step, digits) = (Var::new(a.abs()), Var::new(b.abs()), Var::new(Int::from(1)));
    repeat_while(
        || is_defined & step.get().le(a.abs() * 0.5),
        || {
            step.set(step.get() * 2.0);
            digits.add(1.into());
        },
    );
    for_each(0, digits.get(), 1, |_| {
        rest.set(select(step.get().le(rest.get()), rest.get() - step.get(), rest.get()));
        step.set(step.get() * 0.5);
    });
    let rest = select(b.is_infinite(), a, rest.get());
    replaced(negated_if(rest, is_negative(a)), !is_defined, f64::NAN)
}
