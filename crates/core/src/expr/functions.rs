//! Elementwise functions, grouped by the types that have them.

use gridwave_hal::{BinaryOp, UnaryOp};

use crate::{Complex, Element, Expr, Inexact, IntoExpr, Number, Real};

impl<T: Element> Expr<T> {
    /// Converts each value as Rust's `as` does: integers wrap, and reals truncate and saturate with
    /// NaN as 0. A value becomes `true` by being non-zero, and complex with a zero imaginary part.
    /// Casting a complex value to any type but a complex one is an error.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let counts = Array::from_slice(&[100_u16, 65535], &[2], &Device::cpu())?;
    /// let signal = counts.expr().cast::<f32>() - 100.0;
    /// assert_eq!(signal.eval()?.to_vec()?, [0.0, 65435.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn cast<U: Element>(&self) -> Expr<U> {
        Expr::new(self.term.cast(U::DTYPE))
    }

    pub(super) fn unary<U: Element>(&self, op: UnaryOp) -> Expr<U> {
        Expr::new(self.term.unary(op))
    }

    pub(super) fn binary<U: Element>(&self, op: BinaryOp, right: impl IntoExpr) -> Expr<U> {
        Expr::new(self.term.binary(op, &right.into_expr().term))
    }
}

impl<T: Number> Expr<T> {
    /// The absolute value, or the modulus of a complex value.
    pub fn abs(&self) -> Expr<T::Magnitude> {
        self.unary(UnaryOp::Abs)
    }

    /// The complex conjugate. Other values stay as they are.
    pub fn conj(&self) -> Self {
        self.unary(UnaryOp::Conj)
    }

    /// `self == other`, which is false for NaN.
    pub fn equal(&self, other: impl IntoExpr<Element = T>) -> Expr<bool> {
        self.binary(BinaryOp::Equal, other)
    }

    /// `self != other`, which is true for NaN.
    pub fn not_equal(&self, other: impl IntoExpr<Element = T>) -> Expr<bool> {
        !self.equal(other)
    }
}

impl<T: Number + PartialOrd> Expr<T> {
    /// `self < other`, which is false for NaN.
    pub fn less(&self, other: impl IntoExpr<Element = T>) -> Expr<bool> {
        self.binary(BinaryOp::Less, other)
    }

    /// `self <= other`, which is false for NaN.
    pub fn less_equal(&self, other: impl IntoExpr<Element = T>) -> Expr<bool> {
        self.binary(BinaryOp::LessEqual, other)
    }

    /// `self > other`, which is false for NaN.
    pub fn greater(&self, other: impl IntoExpr<Element = T>) -> Expr<bool> {
        other.into_expr().less(self)
    }

    /// `self >= other`, which is false for NaN.
    pub fn greater_equal(&self, other: impl IntoExpr<Element = T>) -> Expr<bool> {
        other.into_expr().less_equal(self)
    }
}

impl<T: Inexact> Expr<T> {
    /// The exponential.
    pub fn exp(&self) -> Self {
        self.unary(UnaryOp::Exp)
    }
}

impl<T: Real> Expr<T> {
    /// The square root, which is NaN for a negative value.
    pub fn sqrt(&self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    /// The sine of an angle in radians.
    pub fn sin(&self) -> Self {
        self.unary(UnaryOp::Sin)
    }

    /// The cosine of an angle in radians.
    pub fn cos(&self) -> Self {
        self.unary(UnaryOp::Cos)
    }
}

impl<T: Real> Expr<Complex<T>> {
    /// The complex values with these real and imaginary parts.
    ///
    /// ```
    /// # use gridwave::{Array, Complex, Device, Expr};
    /// let phase = Array::from_slice(&[0.0_f64], &[1], &Device::cpu())?;
    /// let wave = Expr::complex(0.0, &phase).exp();
    /// assert_eq!(wave.eval()?.item()?, Complex::new(1.0, 0.0));
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn complex(re: impl IntoExpr<Element = T>, im: impl IntoExpr<Element = T>) -> Self {
        re.into_expr().binary(BinaryOp::Complex, im)
    }

    /// The real part.
    pub fn re(&self) -> Expr<T> {
        self.unary(UnaryOp::Re)
    }

    /// The imaginary part.
    pub fn im(&self) -> Expr<T> {
        self.unary(UnaryOp::Im)
    }
}

impl Expr<bool> {
    /// `if_true` where this is true, and `if_false` elsewhere.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[-1.0_f32, 2.0], &[2], &Device::cpu())?;
    /// let positive_part = x.expr().greater(0.0).select(&x, 0.0);
    /// assert_eq!(positive_part.eval()?.to_vec()?, [0.0, 2.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn select<T: Element>(
        &self,
        if_true: impl IntoExpr<Element = T>,
        if_false: impl IntoExpr<Element = T>,
    ) -> Expr<T> {
        Expr::new(self.term.select(&if_true.into_expr().term, &if_false.into_expr().term))
    }
}
