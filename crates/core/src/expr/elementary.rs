//! Powers, logarithms, trigonometry and rounding.

use gridwave_hal::{BinaryOp, UnaryOp};

use super::Term;
use crate::{Expr, Inexact, IntoExpr, Real};

/// Declares functions of one value that keep its type, each from its documentation and its term.
macro_rules! functions {
    ($($(#[$doc:meta])+ $name:ident = $term:expr;)+) => {$(
        $(#[$doc])+
        pub fn $name(&self) -> Self {
            let term: fn(&Term) -> Term = $term;
            Self::new(term(&self.term))
        }
    )+};
}

/// A complex function takes its principal value, with the branch cut along the negative real axis.
///
/// ```
/// # use gridwave::{Array, Complex, Device};
/// let z = Array::from_slice(&[Complex::new(-4.0_f64, 0.0)], &[1], &Device::cpu())?;
/// assert_eq!(z.expr().sqrt().eval()?.item()?, Complex::new(0.0, 2.0));
/// assert_eq!(z.expr().powi(2).re().log2().eval()?.item()?, 4.0);
/// # gridwave::Result::<()>::Ok(())
/// ```
impl<T: Inexact> Expr<T> {
    functions! {
        /// The square root, which is NaN for a negative real value.
        sqrt = Term::sqrt;
        /// The exponential.
        exp = |x| x.unary(UnaryOp::Exp);
        /// The natural logarithm, which is NaN for a negative real value.
        ln = Term::ln;
        /// The sine of an angle in radians.
        sin = Term::sin;
        /// The cosine of an angle in radians.
        cos = Term::cos;
        /// The tangent of an angle in radians.
        tan = Term::tan;
        /// The hyperbolic sine.
        sinh = Term::sinh;
        /// The hyperbolic cosine.
        cosh = Term::cosh;
        /// The hyperbolic tangent.
        tanh = Term::tanh;
    }

    /// The values to the power of `exponent`. A negative real value needs a whole exponent, and
    /// otherwise gives NaN. On wgpu the error grows with the logarithm of the result.
    pub fn pow(&self, exponent: impl IntoExpr<Element = T>) -> Self {
        Self::new(self.term.pow(&exponent.into_expr().term))
    }

    /// The values to a whole power, by multiplication. Each exponent is a kernel of its own.
    pub fn powi(&self, exponent: i32) -> Self {
        Self::new(self.term.powi(exponent))
    }
}

impl<T: Real> Expr<T> {
    functions! {
        /// The greatest whole number that is not greater.
        floor = |x| x.unary(UnaryOp::Floor);
        /// The least whole number that is not less.
        ceil = Term::ceil;
        /// The nearest whole number, and of two the even one, as in NumPy.
        round = |x| x.unary(UnaryOp::Round);
        /// The value without its fraction.
        trunc = Term::trunc;
        /// `exp(x) - 1`, accurate near 0.
        exp_m1 = |x| x.unary(UnaryOp::ExpM1);
        /// `ln(1 + x)`, accurate near 0.
        ln_1p = |x| x.unary(UnaryOp::Ln1p);
        /// The logarithm to base 2, which is exact at powers of two.
        log2 = |x| x.unary(UnaryOp::Log2);
        /// The logarithm to base 10.
        log10 = |x| x.unary(UnaryOp::Log10);
        /// The angle from `-pi / 2` to `pi / 2` with this sine.
        asin = Term::asin;
        /// The angle from 0 to `pi` with this cosine.
        acos = Term::acos;
        /// The angle from `-pi / 2` to `pi / 2` with this tangent.
        atan = |x| x.binary(BinaryOp::Atan2, &x.like(1.0));
    }

    /// The angle from `-pi` to `pi` of the point `(x, self)`.
    pub fn atan2(&self, x: impl IntoExpr<Element = T>) -> Self {
        self.binary(BinaryOp::Atan2, x)
    }

    /// `sqrt(self^2 + other^2)`, with no overflow on the way.
    pub fn hypot(&self, other: impl IntoExpr<Element = T>) -> Self {
        Expr::complex(self, other).abs()
    }

    /// The magnitude of `self` with the sign of `other`.
    pub fn copysign(&self, other: impl IntoExpr<Element = T>) -> Self {
        self.binary(BinaryOp::CopySign, other)
    }
}
