//! Complex exponentials of exact products, as terms and formulas.

use gridwave_hal::{BinaryOp, DType, Formula, Op, Precision, Scalar, UnaryOp, View};

use crate::Sign;
use crate::dynamic::term::Term;

/// A number that only [`phase`] may read on every device.
pub(super) fn exact(value: f64) -> Term {
    Term::scalar(Scalar::Real(value), DType::F64)
}

/// `a b` less its whole turns.
pub(super) fn phase(a: &Term, b: &Term, precision: Precision) -> Term {
    Term::apply(Op::Binary(BinaryOp::Phase, 0, 0), precision.real(), [a, b])
}

/// `coordinate`, which is at most `largest`, in `precision`. Unlike a cast, this needs no `f64`.
pub(super) fn rounded(coordinate: &Term, largest: f64, precision: Precision) -> Term {
    let scale = largest.clamp(f64::MIN_POSITIVE, f64::MAX / 4.0);
    let fraction = phase(coordinate, &exact(scale.recip()), precision);
    fraction.binary(BinaryOp::Mul, &Term::scalar(Scalar::Real(scale), precision.real()))
}

pub(super) fn total(terms: impl IntoIterator<Item = Term>) -> Option<Term> {
    terms.into_iter().reduce(|sum, term| sum.binary(BinaryOp::Add, &term))
}

/// `exp(i sign angle)`
pub(super) fn wave(angle: &Term, sign: Sign) -> Term {
    let (cos, sin) = (angle.unary(UnaryOp::Cos), angle.unary(UnaryOp::Sin));
    cos.binary(BinaryOp::Complex, &if sign == Sign::Plus { sin } else { sin.unary(UnaryOp::Neg) })
}

/// `formula` times `factors`, which were made for the sign plus.
pub(super) fn times(mut formula: Formula, factors: View, sign: Sign) -> Formula {
    if sign == Sign::Plus || !factors.dtype.is_complex() {
        return formula.times(factors);
    }
    let (value, complex) = (formula.result(), formula.dtype());
    let factor = formula.push_operand(factors.into());
    let factor = formula.push(Op::Unary(UnaryOp::Conj, factor), complex);
    formula.push(Op::Binary(BinaryOp::Mul, value, factor), complex);
    formula
}
