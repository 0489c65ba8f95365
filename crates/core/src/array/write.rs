//! Writing into arrays, by the rule that no other handle sees it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use gridwave_hal::{Formula, Op, Region, Shape, View};

use super::Tensor;
use crate::error::during;
use crate::expr::{Scope, Term};
use crate::shape::resolve_range;
use crate::{Array, Device, Element, Expr, IntoExpr, Result};

/// A part of an array, borrowed for writing. It is a destination wherever `&mut Array` is.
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
    pub(crate) destination: Destination<'a>,
    element: PhantomData<T>,
}

/// A box inside an array whose element type is known at run time.
pub(crate) struct Destination<'a> {
    whole: &'a mut Tensor,
    region: Region,
    shape: Shape,
    /// Whether to write in place even if other handles see it.
    is_in_place: bool,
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

impl<T: Element> ArrayMut<'_, T> {
    /// The length of each axis of the part.
    pub fn shape(&self) -> &[usize] {
        self.destination.shape()
    }

    /// Narrows the part to the entries of `axis` in `range`.
    pub fn slice_mut(mut self, axis: isize, range: impl RangeBounds<usize>) -> Result<Self> {
        let Destination { region, shape, .. } = &mut self.destination;
        let (axis, range) = during("array.slice_mut", || resolve_range(shape, axis, range))?;
        let origin = region[axis].start;
        shape[axis] = range.len();
        region[axis] = origin + range.start..origin + range.end;
        Ok(self)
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
        during("array.update", || self.destination.update(&scope, &result.term))
    }
}

impl<'a, T: Element> From<&'a mut Array<T>> for ArrayMut<'a, T> {
    fn from(array: &'a mut Array<T>) -> Self {
        let shape = Shape::from_slice(array.shape());
        let region = shape.iter().map(|&length| 0..length).collect();
        let destination =
            Destination { whole: &mut array.tensor, region, shape, is_in_place: false };
        Self { destination, element: PhantomData }
    }
}

impl<'a, T: Element> From<&'a mut ArrayMut<'_, T>> for ArrayMut<'a, T> {
    fn from(part: &'a mut ArrayMut<'_, T>) -> Self {
        let Destination { whole, region, shape, is_in_place } = &mut part.destination;
        let (region, shape, is_in_place) = (region.clone(), shape.clone(), *is_in_place);
        let destination = Destination { whole, region, shape, is_in_place };
        Self { destination, element: PhantomData }
    }
}

impl<T: Element> fmt::Debug for ArrayMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArrayMut<{}>({:?} on {})", T::DTYPE, self.shape(), self.destination.device())
    }
}

impl Destination<'_> {
    /// How a mismatch of devices speaks of a destination.
    pub(crate) const SUBJECT: &'static str = "the destination is";

    /// Makes writes show through every handle. No input may overlap the destination.
    pub(crate) fn force_in_place(&mut self) {
        self.is_in_place = true;
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn device(&self) -> &Device {
        &self.whole.device
    }

    /// Calls `fill` with the part's old values and the memory for its new ones. These are the very
    /// same view if the storage is the array's alone, and otherwise do not overlap.
    ///
    /// Whatever else `fill` reads must already hold its handles, so that sharing shows.
    pub(crate) fn write(
        &mut self,
        fill: impl FnOnce(&Device, View, View) -> Result<()>,
    ) -> Result<()> {
        let Tensor { view: old, device } = &mut *self.whole;
        let is_empty = self.shape.contains(&0);
        let is_own = || old.buffer.is_unique() && !old.layout.may_repeat_positions();
        if is_empty || self.is_in_place || is_own() {
            let part = old.restricted(&self.region);
            return fill(device, part.clone(), part);
        }
        let new = device.allocate(&old.layout.shape, old.dtype)?;
        fill(device, old.restricted(&self.region), new.restricted(&self.region))?;
        for kept in complement(&self.region, &old.layout.shape) {
            device.copy(old.restricted(&kept), &new.restricted(&kept))?;
        }
        *old = new;
        Ok(())
    }

    /// Calls `change` with memory that holds the part's values, on the terms of [`Self::write`].
    pub(crate) fn modify(&mut self, change: impl FnOnce(View) -> Result<()>) -> Result<()> {
        self.write(|device, old, new| {
            if !old.buffer.is(&new.buffer) {
                device.copy(old, &new)?;
            }
            change(new)
        })
    }

    fn update(&mut self, scope: &Scope, result: &Term) -> Result<()> {
        let callback = scope.close(result, self.device(), Self::SUBJECT)?;
        self.write(|device, old, new| {
            if callback.program.iter().any(|node| node.op == Op::Value) {
                device.map(&Formula::array(old).then(&callback), &new)
            } else {
                device.map(&callback, &new)
            }
        })
    }
}

/// Boxes that together cover all of `shape` outside `region`.
pub(super) fn complement<'a>(
    region: &'a Region,
    shape: &'a [usize],
) -> impl Iterator<Item = Region> + 'a {
    region.iter().zip(shape).enumerate().flat_map(move |(axis, (inside, &length))| {
        let sides = [0..inside.start, inside.end..length].into_iter();
        let slab = move |side| region[..axis].iter().cloned().chain([side]).collect();
        sides.filter(|side| !side.is_empty()).map(slab)
    })
}
