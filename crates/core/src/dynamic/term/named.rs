//! The elementwise functions by NumPy's names, with the checks that Rust's types make elsewhere.

use gridwave_hal::{BinaryOp, DType, UnaryOp};

use super::graph::Term;
use crate::Result;
use crate::dynamic::types::{COMPLEX, INEXACT, INTEGER, NUMBER, ORDERED, REAL, require_type};
use crate::error::invalid;

const BOOL: &[DType] = &[DType::Bool];

impl Term {
    /// The function `name` of the values.
    pub fn map_named(&self, name: &str) -> Result<Self> {
        let (types, function): (_, fn(&Self) -> Self) = match name {
            "logical_not" => (BOOL, |x| x.unary(UnaryOp::Not)),
            "negative" => (NUMBER, |x| x.unary(UnaryOp::Neg)),
            "absolute" => (NUMBER, Self::abs),
            "conjugate" => (NUMBER, |x| x.unary(UnaryOp::Conj)),
            "sign" => (ORDERED, Self::sign),
            "sqrt" => (INEXACT, Self::sqrt),
            "exp" => (INEXACT, |x| x.unary(UnaryOp::Exp)),
            "log" => (INEXACT, Self::ln),
            "sin" => (INEXACT, Self::sin),
            "cos" => (INEXACT, Self::cos),
            "tan" => (INEXACT, Self::tan),
            "sinh" => (INEXACT, Self::sinh),
            "cosh" => (INEXACT, Self::cosh),
            "tanh" => (INEXACT, Self::tanh),
            "isnan" => (INEXACT, |x| x.not_equal(x)),
            "isinf" => (INEXACT, Self::is_infinite),
            "isfinite" => (INEXACT, Self::is_finite),
            "floor" => (REAL, |x| x.unary(UnaryOp::Floor)),
            "ceil" => (REAL, Self::ceil),
            "rint" => (REAL, |x| x.unary(UnaryOp::Round)),
            "trunc" => (REAL, Self::trunc),
            "expm1" => (REAL, |x| x.unary(UnaryOp::ExpM1)),
            "log1p" => (REAL, |x| x.unary(UnaryOp::Ln1p)),
            "log2" => (REAL, |x| x.unary(UnaryOp::Log2)),
            "log10" => (REAL, |x| x.unary(UnaryOp::Log10)),
            "sinc" => (REAL, Self::sinc),
            "arcsin" => (REAL, Self::asin),
            "arccos" => (REAL, Self::acos),
            "arctan" => (REAL, Self::atan),
            "real" => (COMPLEX, |x| x.unary(UnaryOp::Re)),
            "imag" => (COMPLEX, |x| x.unary(UnaryOp::Im)),
            "angle" => (COMPLEX, Self::arg),
            _ => return Err(invalid!("there is no function {name}")),
        };
        require_type(self.dtype(), types).map(|()| function(self))
    }

    /// The function `name` of two values of one type. A complex value may also be multiplied or
    /// divided by a real one.
    pub fn combine_named(&self, name: &str, right: &Self) -> Result<Self> {
        let (types, function): (_, fn(&Self, &Self) -> Self) = match name {
            "logical_and" => (BOOL, |x, y| x.binary(BinaryOp::And, y)),
            "logical_or" => (BOOL, |x, y| x.binary(BinaryOp::Or, y)),
            "add" => (NUMBER, |x, y| x + y),
            "subtract" => (NUMBER, |x, y| x - y),
            "multiply" => (NUMBER, |x, y| x * y),
            "equal" => (NUMBER, |x, y| x.binary(BinaryOp::Equal, y)),
            "not_equal" => (NUMBER, Self::not_equal),
            "less" => (ORDERED, Self::less),
            "less_equal" => (ORDERED, |x, y| x.binary(BinaryOp::LessEqual, y)),
            "greater" => (ORDERED, |x, y| y.less(x)),
            "greater_equal" => (ORDERED, |x, y| y.binary(BinaryOp::LessEqual, x)),
            "minimum" => (ORDERED, |x, y| x.binary(BinaryOp::Min, y)),
            "maximum" => (ORDERED, |x, y| x.binary(BinaryOp::Max, y)),
            "divide" => (INEXACT, |x, y| x / y),
            "floor_divide" => (ORDERED, Self::floor_quotient),
            "remainder" => (ORDERED, Self::remainder),
            "power" => (INEXACT, Self::pow),
            "arctan2" => (REAL, |x, y| x.binary(BinaryOp::Atan2, y)),
            "hypot" => (REAL, |x, y| x.binary(BinaryOp::Complex, y).abs()),
            "copysign" => (REAL, |x, y| x.binary(BinaryOp::CopySign, y)),
            "complex" => (REAL, |x, y| x.binary(BinaryOp::Complex, y)),
            _ => return Err(invalid!("there is no function {name}")),
        };
        let dtype = self.dtype();
        let factor = dtype.precision().filter(|_| matches!(name, "multiply" | "divide"));
        require_type(dtype, types)?;
        if factor.is_none_or(|precision| precision.real() != right.dtype()) {
            require_type(right.dtype(), &[dtype])?;
        }
        Ok(function(self, right))
    }

    /// A whole power, by multiplication. That of an integer is not negative.
    pub fn whole_power(&self, exponent: i32) -> Result<Self> {
        if self.dtype().precision().is_some() {
            return Ok(self.powi(exponent));
        }
        let bits = u32::try_from(exponent).map_err(|_| {
            invalid!("integers have no power {exponent}; convert them to a real type")
        })?;
        require_type(self.dtype(), INTEGER)?;
        // The product with zero gives even the power 0 the values' shape.
        let (mut square, mut product) = (self.clone(), self * 0.0 + 1.0);
        for bit in 0..u32::BITS - bits.leading_zeros() {
            if bits >> bit & 1 == 1 {
                product = product * &square;
            }
            square = &square * &square;
        }
        Ok(product)
    }

    /// As [`Expr::select`](crate::Expr::select).
    pub fn choose(&self, if_true: &Self, if_false: &Self) -> Result<Self> {
        require_type(self.dtype(), BOOL)?;
        require_type(if_false.dtype(), &[if_true.dtype()])?;
        Ok(self.select(if_true, if_false))
    }
}
