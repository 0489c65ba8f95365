//! Division that rounds down, with NumPy's signs of zero.

use gridwave_hal::{BinaryOp, UnaryOp};

use super::graph::Term;

impl Term {
    /// The remainder with the sign of the `divisor`.
    pub(crate) fn remainder(&self, divisor: &Self) -> Self {
        let rest = self.binary(BinaryOp::Rem, divisor);
        if self.is_plain_division(divisor) {
            return rest;
        }
        let moved = rest.opposes(divisor).select(&(&rest + divisor), &rest);
        if self.dtype().precision().is_some() {
            return moved.with_sign_of(divisor);
        }
        if !divisor.reach().is_within(1.0, f64::MAX) {
            return moved;
        }
        // This changes no value, but shows their bounds.
        moved.binary(BinaryOp::Max, &self.like(0.0)).binary(BinaryOp::Min, &(divisor - 1.0))
    }

    /// The quotient that goes with that remainder.
    pub(crate) fn floor_quotient(&self, divisor: &Self) -> Self {
        if self.is_plain_division(divisor) {
            return self / divisor;
        }
        let rest = self.binary(BinaryOp::Rem, divisor);
        let excess = rest.opposes(divisor).cast(self.dtype());
        if self.dtype().precision().is_none() {
            return self / divisor - excess;
        }
        let (ratio, whole) =
            (self / divisor, ((self - rest) / divisor - excess).unary(UnaryOp::Round));
        divisor.is_zero().select(&ratio, &whole.with_sign_of(&ratio))
    }

    /// Whether both are integers that cannot be negative.
    fn is_plain_division(&self, divisor: &Self) -> bool {
        [self, divisor].iter().all(|term| term.reach().is_within(0.0, f64::MAX))
    }

    /// Whether one is negative and the other positive.
    fn opposes(&self, other: &Self) -> Self {
        let zero = self.like(0.0);
        let ordered = |low: &Self, high| low.less(&zero).binary(BinaryOp::And, &zero.less(high));
        ordered(self, other).binary(BinaryOp::Or, &ordered(other, self))
    }
}
