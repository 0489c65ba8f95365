//! The index space of a callback, and what a callback is told about its element.

use gridwave_hal::{BinaryOp, DType, Precision, Scalar};
use smallvec::SmallVec;

use super::term::{Callback, Scope, Term};
use crate::error::require;
use crate::shape::resolve_axis;
use crate::{Device, Result};

/// How an axis's indices stand for whole cycles in a period.
#[derive(Clone, Copy)]
pub enum Numbering {
    /// From zero, with the negative ones after the positive ones.
    Wrapped,
    /// From zero, with no negative ones.
    Halved,
    /// With zero in the middle.
    Centred,
}

/// A [`Position`](crate::Position) of any precision, for one call of a callback.
pub struct Site {
    /// The type of the element.
    pub(crate) dtype: DType,
    pub(crate) scope: Scope,
    /// The numbering of each axis, and its period in samples.
    pub(crate) axes: SmallVec<[(Numbering, usize); 6]>,
}

impl Site {
    /// A site whose axes are each one period, wrapped.
    pub(crate) fn new(shape: &[usize], dtype: DType) -> Self {
        let axes = shape.iter().map(|&length| (Numbering::Wrapped, length)).collect();
        Self { dtype, scope: Scope::new(shape), axes }
    }

    /// The same, but that zero is in the middle of the last `centred` axes.
    pub fn centred(shape: &[usize], dtype: DType, centred: usize) -> Self {
        let mut site = Self::new(shape, dtype);
        site.axes.iter_mut().rev().take(centred).for_each(|axis| axis.0 = Numbering::Centred);
        site
    }

    /// The numbering of each axis, and its period in samples.
    pub fn axes(&self) -> &[(Numbering, usize)] {
        &self.axes
    }

    /// The element.
    pub fn value(&self) -> Term {
        self.scope.value(self.dtype)
    }

    /// The shape of the array that the callback runs over.
    pub fn shape(&self) -> &[usize] {
        self.scope.shape()
    }

    /// The callback that returned `result`, in a transform on `device`.
    pub(crate) fn close(&self, result: &Term, device: &Device) -> Result<Callback> {
        self.scope.callback(result, device, "the transform is")
    }

    /// The whole cycles that the element's index stands for along `axis`, as a `real` number.
    pub(crate) fn cycles(&self, axis: usize, real: DType) -> Term {
        let (numbering, period) = self.axes[axis];
        let is_short = i32::try_from(period.max(self.scope.shape()[axis])).is_ok();
        let integer = if is_short { DType::I32 } else { DType::I64 };
        let constant = |value: usize| Term::scalar(Scalar::Int(value as i64), integer);
        let index = self.scope.index(axis, integer);
        let less = |value: usize| index.binary(BinaryOp::Sub, &constant(value));
        match numbering {
            Numbering::Halved => index.cast(real),
            Numbering::Centred => less(period / 2).cast(real),
            Numbering::Wrapped => {
                let is_positive = index.binary(BinaryOp::Less, &constant(period.div_ceil(2)));
                is_positive.select(&index, &less(period)).cast(real)
            }
        }
    }

    /// As [`Position::index`](crate::Position::index).
    pub fn index(&self, axis: isize) -> Result<Term> {
        let axis = resolve_axis(axis, self.axes.len())?;
        let length = self.scope.shape()[axis];
        require!(
            i32::try_from(length).is_ok(),
            "axis {axis} has {length} entries, too many for an i32 index; use its frequency"
        );
        Ok(self.scope.checked_index(axis, DType::I32))
    }

    /// As [`Position::frequency`](crate::Position::frequency).
    pub fn frequency(&self, axis: isize, precision: Precision) -> Result<Term> {
        let (axis, real) = (resolve_axis(axis, self.axes.len())?, precision.real());
        // Dividing keeps a frequency such as 3 / 12 exact, which a cut-off at 0.25 relies on.
        let period = Term::scalar(Scalar::Real(self.axes[axis].1 as f64), real);
        Ok(self.cycles(axis, real).binary(BinaryOp::Div, &period).marked_as_frequency(axis))
    }
}
