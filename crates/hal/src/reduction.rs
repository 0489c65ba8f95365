//! The ways to combine the values along some axes.

use crate::DType;

/// A way to combine the values along some axes. The same input gives the same bits on the same
/// device. "Ordered" types are `I32`, `U32`, `I64`, `F32` and `F64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// Of `I32`, `U32` or `I64` (wrapping), real or complex values. Partial sums keep an `f32` total
    /// of 10^8 values accurate.
    Sum,
    /// The real square root of the sum of the squared moduli of real or complex values. It is as
    /// accurate as a sum, and nothing overflows or underflows on the way.
    Norm,
    /// The least or greatest of ordered values. A NaN among them gives NaN.
    Extreme(Extreme),
    /// Where that first lies, counted in C order over the reduced axes. A NaN beats every number,
    /// and zeros of both signs tie. The result has this integer type, which holds every position.
    Position(Extreme, DType),
    /// The middle one of real values, or the mean of the middle two, which does not overflow. There
    /// are fewer than 2^32 of them.
    Median {
        /// Whether NaNs are left out, so that only nothing else gives NaN. Otherwise any does.
        skips_nan: bool,
    },
}

/// One end of an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Extreme {
    Least,
    Greatest,
}

impl Reduction {
    /// The type of the result, for values of `dtype`.
    pub fn result(self, dtype: DType) -> DType {
        match (self, dtype.precision()) {
            (Self::Position(_, index), _) => index,
            (Self::Norm, Some(precision)) => precision.real(),
            _ => dtype,
        }
    }
}
