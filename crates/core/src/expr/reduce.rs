//! Reductions along axes.

use gridwave_hal::Shape;

use super::{Source, Term};
use crate::array::Tensor;
use crate::error::during;
use crate::shape::{Axes, resolve_axes};
use crate::{Array, Expr, IntoExpr, Number, Result};

impl<T: Number> Expr<T> {
    /// Sums along `axes`, which the result lacks. A sum of nothing is zero.
    ///
    /// Partial sums keep long `f32` totals accurate, and a device gives the same bits every time.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[1.0_f32, -2.0, 3.0, -4.0], &[2, 2], &Device::cpu())?;
    /// let rows = (x.expr().abs() * 2.0).sum(&[-1])?;
    /// assert_eq!(rows.to_vec()?, [6.0, 14.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn sum(&self, axes: &[isize]) -> Result<Array<T>> {
        during("sum", || sum(&self.term, Some(axes)).map(Array::typed))
    }

    /// The sum of all values, as an array with no axes. [`Array::item`] reads it.
    pub fn sum_all(&self) -> Result<Array<T>> {
        during("sum_all", || sum(&self.term, None).map(Array::typed))
    }

    /// The sum of `conj(self) * other` along `axes` of their broadcast shape.
    ///
    /// ```
    /// # use gridwave::{Array, Complex, Device};
    /// let x = Array::from_slice(&[Complex::new(3.0_f32, 4.0)], &[1], &Device::cpu())?;
    /// assert_eq!(x.expr().dot(&x, &[0])?.item()?, Complex::new(25.0, 0.0));
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn dot(&self, other: impl IntoExpr<Element = T>, axes: &[isize]) -> Result<Array<T>> {
        during("dot", || (self.conj() * other.into_expr()).sum(axes))
    }
}

/// Sums the values of `term` along `axes`, or along all of them.
fn sum(term: &Term, axes: Option<&[isize]>) -> Result<Tensor> {
    let Source { device, formula } = term.to_source()?;
    let all = 0..formula.shape.len();
    let axes =
        axes.map_or_else(|| Ok(all.clone().collect()), |axes| resolve_axes(axes, all.end))?;
    let length = |axis| if axes.contains(&axis) { 1 } else { formula.shape[axis] };
    let shape: Shape = all.clone().map(length).collect();
    let mut view = device.sum(&formula, &shape)?;
    let kept: Axes = all.filter(|axis| !axes.contains(axis)).collect();
    view.layout = view.layout.select(&kept);
    Ok(Tensor { view, device })
}
