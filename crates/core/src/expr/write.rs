//! Writing into arrays, by the rule that no other handle sees it.

use std::fmt;
use std::ops::RangeBounds;

use gridwave_hal::Layout;

use super::typed::{Expr, IntoExpr};
use crate::dynamic::Tensor;
use crate::dynamic::{Destination, Scope};
use crate::error::during;
use crate::{Array, Element, Result};
use crate::{Device, Number};

/// A part of an array, borrowed for writing. It is a destination wherever `&mut Array` is.
///
/// A mutable slice of numbers, or a mutable view of ndarray's, converts to one on the CPU, and is
/// written where it is. A slice takes the shape of a plan's result.
///
/// ```
/// # use gridwave::{Array, Device};
/// # let cpu = Device::cpu();
/// let mut x = Array::<i32>::zeros(&[2, 3], &cpu)?;
/// let mut corner = x.slice_mut(0, 1..)?.slice_mut(1, ..2)?;
/// assert_eq!(corner.shape(), [1, 2]);
/// corner.assign(7)?;
/// corner.update(|value| value + 1)?;
/// assert_eq!(x.to_vec()?, [0, 0, 0, 8, 8, 0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub struct ArrayMut<'a, T> {
    place: Place<'a, T>,
}

#[allow(clippy::large_enum_variant, reason = "boxing would allocate in every call")]
enum Place<'a, T> {
    /// Numbers, and their count. They become a destination only if need be, which takes as long as a
    /// short FFT.
    Slice(&'a mut [T], [usize; 1]),
    Any(Destination<'a>),
}

impl<T: Element> Array<T> {
    /// Sets every element to `values`, which broadcast to the array's shape.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let mut x = Array::zeros(&[2, 2], &cpu)?;
    /// x.assign(Array::from_slice(&[1, 2], &[2], &cpu)?)?;
    /// assert_eq!(x.to_vec()?, [1, 2, 1, 2]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn assign(&mut self, values: impl IntoExpr<Element = T>) -> Result<()> {
        ArrayMut::from(self).assign(values)
    }

    /// Replaces each element by an expression of itself, in place unless the storage is shared.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let mut x = Array::from_slice(&[1.0_f32, 2.0], &[2], &Device::cpu())?;
    /// let step = Array::from_slice(&[4.0_f32, 8.0], &[2], &Device::cpu())?;
    /// x.update(|x| x + &step * 0.5)?;
    /// assert_eq!(x.to_vec()?, [3.0, 6.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn update(&mut self, new_value: impl FnOnce(Expr<T>) -> Expr<T>) -> Result<()> {
        ArrayMut::from(self).update(new_value)
    }

    /// The entries of `axis` in `range`, for writing.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let mut x = Array::zeros(&[4], &cpu)?;
    /// x.slice_mut(0, 1..3)?.assign(9)?;
    /// assert_eq!(x.to_vec()?, [0, 9, 9, 0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn slice_mut(
        &mut self,
        axis: isize,
        range: impl RangeBounds<usize>,
    ) -> Result<ArrayMut<'_, T>> {
        ArrayMut::from(self).slice_mut(axis, range)
    }
}

impl<'a, T: Element> ArrayMut<'a, T> {
    #[inline]
    pub(crate) fn new(destination: Destination<'a>) -> Self {
        Self { place: Place::Any(destination) }
    }

    #[inline]
    pub(crate) fn of_slice(values: &'a mut [T]) -> Self
    where
        T: Number,
    {
        let shape = [values.len()];
        Self { place: Place::Slice(values, shape) }
    }

    /// The caller's slice, if that is what it is. Any bits may be written there.
    #[inline]
    pub(crate) fn as_slice(&mut self) -> Option<&mut [T]> {
        if let Place::Slice(values, _) = &mut self.place { Some(values) } else { None }
    }

    #[inline]
    pub(crate) fn into_destination(self) -> Destination<'a> {
        match self.place {
            Place::Any(destination) => destination,
            Place::Slice(values, shape) => {
                let (layout, first) = (Layout::contiguous(&shape), values.as_mut_ptr());
                // SAFETY: The result has the only borrow of the slice, and any bits are a number.
                unsafe { Destination::flat(Tensor::borrowed(first.cast(), T::DTYPE, layout)) }
            }
        }
    }

    fn reborrow(&mut self) -> ArrayMut<'_, T> {
        let place = match &mut self.place {
            Place::Slice(values, shape) => Place::Slice(values, *shape),
            Place::Any(destination) => Place::Any(destination.reborrow()),
        };
        ArrayMut { place }
    }

    /// The length of each axis of the part.
    pub fn shape(&self) -> &[usize] {
        match &self.place {
            Place::Slice(_, shape) => shape,
            Place::Any(destination) => destination.shape(),
        }
    }

    /// Narrows the part to the entries of `axis` in `range`.
    pub fn slice_mut(self, axis: isize, range: impl RangeBounds<usize>) -> Result<Self> {
        let mut destination = self.into_destination();
        during("array.slice_mut", || destination.narrow(axis, range))
            .map(|()| Self::new(destination))
    }

    /// As [`Array::assign`], on the part.
    pub fn assign(&mut self, values: impl IntoExpr<Element = T>) -> Result<()> {
        during("array.assign", || self.update(|_| values.into_expr()))
    }

    /// As [`Array::update`], on the part.
    pub fn update(&mut self, new_value: impl FnOnce(Expr<T>) -> Expr<T>) -> Result<()> {
        // The callback gets a placeholder, as a handle that it kept would see the write.
        let scope = Scope::new(self.shape());
        let result = new_value(Expr::new(scope.value(T::DTYPE)));
        during("array.update", || self.reborrow().into_destination().update(&scope, &result.term))
    }
}

impl<'a, T: Element> From<&'a mut Array<T>> for ArrayMut<'a, T> {
    fn from(array: &'a mut Array<T>) -> Self {
        Self::new(Destination::new(&mut array.tensor))
    }
}

impl<'a, T: Element> From<&'a mut ArrayMut<'_, T>> for ArrayMut<'a, T> {
    fn from(part: &'a mut ArrayMut<'_, T>) -> Self {
        part.reborrow()
    }
}

impl<T: Element> fmt::Debug for ArrayMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = match &self.place {
            Place::Slice(..) => &Device::cpu(),
            Place::Any(destination) => destination.device(),
        };
        write!(f, "ArrayMut<{}>({:?} on {device})", T::DTYPE, self.shape())
    }
}
