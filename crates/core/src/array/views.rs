//! Other arrangements of an array's storage.

use std::ops::RangeBounds;

use gridwave_hal::{Formula, Layout, View};

use crate::error::{during, require};
use crate::shape::{checked_len, resolve_axes, resolve_axis, resolve_range, stretched};
use crate::{Array, Element, IntoAxes, Result};

impl<T: Element> Array<T> {
    /// The entries of `axis` in `range`. Here as everywhere, a negative axis counts from the end.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3], &cpu)?;
    /// assert_eq!(x.slice(-1, 1..)?.to_vec()?, [2, 3, 5, 6]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn slice(&self, axis: isize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.rearranged("array.slice", |mut layout| {
            let (axis, range) = resolve_range(&layout.shape, axis, range)?;
            layout.slice(axis, range.start, range.len(), 1);
            Ok(layout)
        })
    }

    /// Entry `index` of `axis`, as an array without that axis.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3], &cpu)?;
    /// assert_eq!(x.index_axis(0, 1)?.to_vec()?, [4, 5, 6]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn index_axis(&self, axis: isize, index: usize) -> Result<Self> {
        self.rearranged("array.index_axis", |mut layout| {
            let (axis, shape) = (resolve_axis(axis, layout.rank())?, &layout.shape);
            require!(
                index < shape[axis],
                "{index} is not an index of axis {axis} of shape {shape:?}; keep it under {}",
                shape[axis]
            );
            layout.slice(axis, index, 1, 1);
            Ok(layout.select(&Vec::from_iter((0..layout.rank()).filter(|&other| other != axis))))
        })
    }

    /// The array with the entries of `axes` in reverse order.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3], &cpu)?;
    /// assert_eq!(x.flip(-1)?.to_vec()?, [3, 2, 1, 6, 5, 4]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn flip(&self, axes: impl IntoAxes) -> Result<Self> {
        self.rearranged("array.flip", |mut layout| {
            for axis in crate::axes::resolve(axes.listed(), layout.rank())? {
                let length = layout.shape[axis];
                layout.slice(axis, length.saturating_sub(1), length, -1);
            }
            Ok(layout)
        })
    }

    /// The patches of `shape` in the last axes, whose corners are `steps` apart. They may overlap.
    ///
    /// Those axes come to count the patches, and are followed by the axes of a patch. Entries after
    /// the last whole patch are left out.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::arange(0, 6, 1, &Device::cpu())?;
    /// assert_eq!(x.patches(&[3], &[2])?.to_vec()?, [0, 1, 2, 2, 3, 4]);
    /// let frames = Array::<u16>::zeros(&[10, 512, 512], &Device::cpu())?;
    /// assert_eq!(frames.patches(&[128, 128], &[96, 96])?.shape(), [10, 5, 5, 128, 128]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn patches(&self, shape: &[usize], steps: &[usize]) -> Result<Self> {
        self.rearranged("array.patches", |mut layout| {
            let (own, rank) = (self.shape(), layout.rank());
            require!(
                steps.len() == shape.len() && !steps.contains(&0),
                "the steps are {steps:?} for patches of shape {shape:?}; \
                 give a positive one for each axis"
            );
            let fits = |(patch, whole): (&usize, &usize)| (1..=*whole).contains(patch);
            require!(
                shape.len() <= rank && shape.iter().rev().zip(own.iter().rev()).all(fits),
                "patches of shape {shape:?} do not fit the last axes of shape {own:?}; \
                 make each length from 1 to its axis's"
            );
            for (axis, (&length, &step)) in (rank - shape.len()..).zip(shape.iter().zip(steps)) {
                layout.insert_axis(layout.rank(), length, layout.strides[axis]);
                layout.slice(axis, 0, (own[axis] - length) / step + 1, step as isize);
            }
            checked_len(&layout.shape)?;
            Ok(layout)
        })
    }

    /// Every `step`-th entry of `axis`, from the first, or from the last if `step` is negative.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[0, 1, 2, 3, 4, 5], &[6], &Device::cpu())?;
    /// assert_eq!(x.step_by(0, -2)?.to_vec()?, [5, 3, 1]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn step_by(&self, axis: isize, step: isize) -> Result<Self> {
        self.rearranged("array.step_by", |mut layout| {
            let axis = resolve_axis(axis, layout.rank())?;
            require!(step != 0, "the step is 0; use broadcast_to to repeat an entry");
            let length = layout.shape[axis];
            let first = if step < 0 { length.saturating_sub(1) } else { 0 };
            layout.slice(axis, first, length.div_ceil(step.unsigned_abs()), step);
            Ok(layout)
        })
    }

    /// The array whose axis `i` is this one's axis `axes[i]`.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3], &cpu)?;
    /// assert_eq!(x.permute(&[1, 0])?.to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        self.rearranged("array.permute", |layout| {
            let shape = &layout.shape;
            require!(
                axes.len() == shape.len(),
                "{axes:?} is not an order of the axes of shape {shape:?}; list each axis once"
            );
            Ok(layout.select(&resolve_axes(axes, shape.len())?))
        })
    }

    /// The array repeated along new leading axes and along its axes of length 1.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let row = Array::from_slice(&[1, 2], &[2], &cpu)?;
    /// assert_eq!(row.broadcast_to(&[2, 2])?.to_vec()?, [1, 2, 1, 2]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        self.rearranged("array.broadcast_to", |layout| {
            checked_len(shape)?;
            stretched(&layout, shape)
        })
    }

    /// The array with a new axis of length 1, which is axis `axis` of the result.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1, 2], &[2], &cpu)?;
    /// let outer_product = (x.insert_axis(-1)? * &x).eval()?;
    /// assert_eq!(outer_product.to_vec()?, [1, 2, 2, 4]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn insert_axis(&self, axis: isize) -> Result<Self> {
        self.rearranged("array.insert_axis", |mut layout| {
            layout.insert_axis(resolve_axis(axis, layout.rank() + 1)?, 1, 0);
            checked_len(&layout.shape)?;
            Ok(layout)
        })
    }

    /// The same elements, in C order, in another shape. It copies only if no strides fit.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::arange(0, 6, 1, &cpu)?.reshape(&[3, 2])?;
    /// assert_eq!(x.index_axis(0, 1)?.to_vec()?, [2, 3]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        during("array.reshape", || {
            let (own, len, wanted) = (self.shape(), self.len(), checked_len(shape)?);
            require!(
                len == wanted,
                "shape {own:?} has {len} elements but {shape:?} has {wanted}; keep the number"
            );
            let view = self.tensor.view.clone();
            let view = match reshaped(&view.layout, shape) {
                Some(layout) => View { layout, ..view },
                None => {
                    let copy = self.device().evaluate(&Formula::array(view))?;
                    View::contiguous(copy.buffer, T::DTYPE, shape)
                }
            };
            Ok(Self::new(view, self.device()))
        })
    }

    fn rearranged(
        &self,
        operation: &'static str,
        rearrange: impl FnOnce(Layout) -> Result<Layout>,
    ) -> Result<Self> {
        let view = self.tensor.view.clone();
        let layout = during(operation, || rearrange(view.layout))?;
        Ok(Self::new(View { layout, ..view }, self.device()))
    }
}

/// The layout that visits the same positions in another shape of the same size, if there is one.
fn reshaped(layout: &Layout, shape: &[usize]) -> Option<Layout> {
    let mut result = Layout::contiguous(shape);
    if layout.is_empty() {
        return Some(result);
    }
    result.offset = layout.offset;
    // Each new axis must lie within one evenly spaced run of the old positions.
    let mut runs = [layout.clone()];
    Layout::collapse(&mut runs);
    let [mut runs] = runs;
    for axis in (0..shape.len()).rev().filter(|&axis| shape[axis] > 1) {
        let (length, stride) = (runs.shape.pop()?, runs.strides.pop()?);
        if !length.is_multiple_of(shape[axis]) {
            return None;
        }
        result.strides[axis] = stride;
        if length > shape[axis] {
            runs.insert_axis(runs.rank(), length / shape[axis], stride * shape[axis] as isize);
        }
    }
    Some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reshaping_keeps_the_storage_unless_an_axis_spans_two_runs() {
        let mut left_half = Layout::contiguous(&[2, 3, 8]);
        left_half.slice(2, 3, 4, -1);
        let layout = reshaped(&left_half, &[6, 2, 2]).unwrap();
        assert_eq!((&layout.strides[..], layout.offset), (&[8, -2, -1][..], 3));
        assert_eq!(reshaped(&left_half, &[2, 12]), None);
    }
}
