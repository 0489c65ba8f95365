//! Elementwise functions and reductions, by NumPy's names for them.

use gridwave::{Complex, Expr};
use pyo3::prelude::*;

use crate::error::{Result, wrong_value};
use crate::job;
use crate::tensor::Tensor;
use crate::term::{Term, Value};
use crate::types::{self, DType, dispatch};

/// Picks the row with the given `name`, and evaluates it with `x` as `value` in its own type `T`.
macro_rules! by_name {
    ($name:expr, $value:expr, |$x:ident: $T:ident| $($group:tt { $($row:literal => $body:expr,)+ })+) => {
        match $name {
            $($($row => dispatch!($value.0.dtype(), $T: $group => {
                let $x = $value.of::<$T>()?;
                Ok($body.into())
            }),)+)+
            other => Err(wrong_value(format!("there is no function {other}"))),
        }
    };
}

#[pyfunction]
pub fn unary(name: &str, value: Value) -> Result<Term> {
    by_name!(name, value, |x: T|
        [Bool] {
            "logical_not" => !x,
        }
        Number {
            "negative" => -x,
            "absolute" => x.abs(),
            "conjugate" => x.conj(),
        }
        Ordered {
            "sign" => x.sign(),
        }
        Inexact {
            "sqrt" => x.sqrt(),
            "exp" => x.exp(),
            "log" => x.ln(),
            "sin" => x.sin(),
            "cos" => x.cos(),
            "tan" => x.tan(),
            "sinh" => x.sinh(),
            "cosh" => x.cosh(),
            "tanh" => x.tanh(),
            "isnan" => x.is_nan(),
            "isinf" => x.is_infinite(),
            "isfinite" => x.is_finite(),
        }
        Real {
            "floor" => x.floor(),
            "ceil" => x.ceil(),
            "rint" => x.round(),
            "trunc" => x.trunc(),
            "expm1" => x.exp_m1(),
            "log1p" => x.ln_1p(),
            "log2" => x.log2(),
            "log10" => x.log10(),
            "arcsin" => x.asin(),
            "arccos" => x.acos(),
            "arctan" => x.atan(),
        }
        Complex {
            "real" => x.re(),
            "imag" => x.im(),
            "angle" => x.arg(),
        }
    )
}

/// Both sides have one type, but a complex value may be multiplied or divided by a real one.
#[pyfunction]
pub fn binary(name: &str, left: Value, right: Value) -> Result<Term> {
    if left.0.dtype().is_complex() && !right.0.dtype().is_complex() {
        return by_name!(name, right, |y: T| Real {
            "multiply" => left.of::<Complex<T>>()? * y,
            "divide" => left.of::<Complex<T>>()? / y,
        });
    }
    by_name!(name, left, |x: T|
        [Bool] {
            "logical_and" => x & right.of::<T>()?,
            "logical_or" => x | right.of::<T>()?,
        }
        Number {
            "add" => x + right.of::<T>()?,
            "subtract" => x - right.of::<T>()?,
            "multiply" => x * right.of::<T>()?,
            "equal" => x.equal(right.of::<T>()?),
            "not_equal" => x.not_equal(right.of::<T>()?),
        }
        Ordered {
            "less" => x.less(right.of::<T>()?),
            "less_equal" => x.less_equal(right.of::<T>()?),
            "greater" => x.greater(right.of::<T>()?),
            "greater_equal" => x.greater_equal(right.of::<T>()?),
            "minimum" => x.minimum(right.of::<T>()?),
            "maximum" => x.maximum(right.of::<T>()?),
        }
        Inexact {
            "divide" => x / right.of::<T>()?,
            "power" => x.pow(right.of::<T>()?),
        }
        Real {
            "arctan2" => x.atan2(right.of::<T>()?),
            "hypot" => x.hypot(right.of::<T>()?),
            "copysign" => x.copysign(right.of::<T>()?),
            "complex" => Expr::complex(x, right.of::<T>()?),
        }
    )
}

/// A whole power, by multiplication. That of an integer is not negative.
#[pyfunction]
pub fn power(value: Value, exponent: i32) -> Result<Term> {
    if value.0.dtype().precision().is_some() {
        return dispatch!(value.0.dtype(), T: Inexact => Ok(value.of::<T>()?.powi(exponent).into()));
    }
    let bits = u32::try_from(exponent).map_err(|_| {
        wrong_value(format!("integers have no power {exponent}; convert them with astype"))
    })?;
    dispatch!(value.0.dtype(), T: Integer => {
        // The product with zero gives even the power 0 the values' shape.
        let mut square = value.of::<T>()?;
        let mut product = &square * (0 as T) + (1 as T);
        for bit in 0..u32::BITS - bits.leading_zeros() {
            if bits >> bit & 1 == 1 {
                product = product * &square;
            }
            square = &square * &square;
        }
        Ok(product.into())
    })
}

#[pyfunction]
pub fn select(condition: Value, if_true: Value, if_false: Value) -> Result<Term> {
    dispatch!(if_true.0.dtype(), T: Element => {
        Ok(condition.of::<bool>()?.select(if_true.of::<T>()?, if_false.of::<T>()?).into())
    })
}

/// Positions are of the type `index`.
#[pyfunction]
pub fn reduce(
    py: Python<'_>,
    name: &str,
    value: Value,
    axes: Vec<isize>,
    index: &str,
) -> Result<Tensor> {
    let (axes, is_wide) = (&axes, types::parse(index)? == DType::I64);
    job::run(py, || {
        by_name!(name, value, |x: T|
            Number {
                "sum" => x.sum(axes)?,
            }
            Ordered {
                "min" => x.min(axes)?,
                "max" => x.max(axes)?,
                "argmin" => match is_wide {
                    true => Tensor::from(x.argmin::<i64>(axes)?),
                    false => x.argmin::<i32>(axes)?.into(),
                },
                "argmax" => match is_wide {
                    true => Tensor::from(x.argmax::<i64>(axes)?),
                    false => x.argmax::<i32>(axes)?.into(),
                },
            }
            Inexact {
                "mean" => x.mean(axes)?,
                "norm" => x.norm(axes)?,
            }
            Real {
                "median" => x.median(axes)?,
                "nanmean" => x.nan_mean(axes)?,
                "nanmedian" => x.nan_median(axes)?,
            }
        )
    })
}
