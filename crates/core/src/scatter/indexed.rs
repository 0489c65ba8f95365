//! Scatters and gathers by an index along an axis.

use gridwave_hal::scatter::{Bins, OutOfRange, ScatterSpec};
use gridwave_hal::{DType, Formula, Scalar, Shape, View};

use super::index::Index;
use super::{Combine, ScatterOptions};
use crate::array::{Destination, Tensor};
use crate::device::Dispatch;
use crate::error::{during, require};
use crate::expr::Term;
use crate::{Array, ArrayMut, Element, Integer, IntoExpr, Number, Result};

/// Combines `values` into `size` bins along an axis: the value at `j` goes to the bin `index[j]`.
/// A bin that receives none is zero.
///
/// An index with one axis lies along the chosen axis of the values, and serves all their other
/// entries. An index with more axes broadcasts with the values, so each line may have its own.
///
/// ```
/// use gridwave::scatter::{Combine, ScatterOptions, scatter};
/// use gridwave::{Array, Device};
///
/// let cpu = Device::cpu();
/// let index = Array::from_slice(&[0, 2, 2], &[3], &cpu)?;
/// let values = Array::from_slice(&[1.0_f32, -2.0, -3.0], &[3], &cpu)?;
/// let largest = scatter(Combine::Max, &index, &values, 4, &ScatterOptions::new())?;
/// assert_eq!(largest.to_vec()?, [1.0, 0.0, -2.0, 0.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn scatter<T: Number>(
    combine: Combine,
    index: impl IntoExpr<Element: Integer>,
    values: impl IntoExpr<Element = T>,
    size: usize,
    options: &ScatterOptions,
) -> Result<Array<T>> {
    let (index, values) = (index.into_expr().term, values.into_expr().term);
    during("scatter", || Index::new(&index, options)?.scatter(combine, &values, size))
        .map(Array::typed)
}

/// As [`scatter`], into the bins of `destination`, a `&mut Array` or an [`ArrayMut`]. A bin that
/// receives no value stays as it is, and so do all of them if an index is refused.
///
/// ```
/// # use gridwave::scatter::{Combine, ScatterOptions, scatter_into};
/// # use gridwave::{Array, Device};
/// let mut totals = Array::from_slice(&[10, 20], &[2], &Device::cpu())?;
/// let index = Array::from_slice(&[1, 1], &[2], &Device::cpu())?;
/// scatter_into(Combine::Add, &index, 3, &mut totals, &ScatterOptions::new())?;
/// assert_eq!(totals.to_vec()?, [10, 26]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn scatter_into<'a, T: Number>(
    combine: Combine,
    index: impl IntoExpr<Element: Integer>,
    values: impl IntoExpr<Element = T>,
    destination: impl Into<ArrayMut<'a, T>>,
    options: &ScatterOptions,
) -> Result<()> {
    let (index, values) = (index.into_expr().term, values.into_expr().term);
    let destination = destination.into().destination;
    during("scatter_into", || {
        Index::new(&index, options)?.scatter_into(combine, &values, destination, None)
    })
}

/// How often each of `size` bins occurs along the axis of `index`. For weighted counts, or for more
/// than `u32` holds, use [`scatter`].
///
/// ```
/// # use gridwave::scatter::{ScatterOptions, bincount};
/// # use gridwave::{Array, Device};
/// let x = Array::from_slice(&[0.1_f32, 0.7, 0.9], &[3], &Device::cpu())?;
/// let histogram = bincount((&x * 2.0).cast::<i32>(), 2, &ScatterOptions::new())?;
/// assert_eq!(histogram.to_vec()?, [1, 2]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn bincount(
    index: impl IntoExpr<Element: Integer>,
    size: usize,
    options: &ScatterOptions,
) -> Result<Array<u32>> {
    let index = index.into_expr().term;
    during("bincount", || Index::new(&index, options)?.count(size)).map(Array::typed)
}

/// The entries of `source` that `index` picks along an axis: the transpose of an adding
/// [`scatter`], whose rule for the index's shape it shares.
///
/// ```
/// # use gridwave::scatter::{OutOfRange, ScatterOptions, gather};
/// # use gridwave::{Array, Device};
/// let source = Array::from_slice(&[5.0_f32, 6.0, 7.0], &[3], &Device::cpu())?;
/// let index = Array::from_slice(&[-1, 0], &[2], &Device::cpu())?;
/// let picked = gather(&index, &source, &ScatterOptions::new().out_of_range(OutOfRange::Wrap))?;
/// assert_eq!(picked.to_vec()?, [7.0, 5.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn gather<T: Element>(
    index: impl IntoExpr<Element: Integer>,
    source: impl IntoExpr<Element = T>,
    options: &ScatterOptions,
) -> Result<Array<T>> {
    let (index, source) = (index.into_expr().term, source.into_expr().term);
    during("gather", || {
        let index = Index::new(&index, options)?;
        index.gather(index.companion(&source, "the source is")?, None)
    })
    .map(Array::typed)
}

impl Index {
    pub(super) fn scatter(&self, combine: Combine, values: &Term, size: usize) -> Result<Tensor> {
        let (bins, values) = self.prepare(combine, values)?;
        let (shape, device) = (with_length(&values.shape, bins.axis, size), &self.device);
        let view = if values.shape.contains(&0) || size == 0 {
            self.check(size)?;
            device.allocate_zeros(&shape, values.dtype())?
        } else {
            let view = device.allocate(&shape, values.dtype())?;
            if !self.launch((combine, true), bins, values, &view)? {
                self.report(size)?;
            }
            view
        };
        Ok(Tensor { view, device: device.clone() })
    }

    pub(super) fn count(&self, size: usize) -> Result<Tensor> {
        self.scatter(Combine::Add, &Term::scalar(Scalar::Int(1), DType::U32), size)
    }

    /// A plan gives the `size` that the destination must have.
    pub(super) fn scatter_into(
        &self,
        combine: Combine,
        values: &Term,
        mut destination: Destination<'_>,
        size: Option<usize>,
    ) -> Result<()> {
        destination.device().require_same(Destination::SUBJECT, &self.device, "the index is")?;
        let (mut bins, values) = self.prepare(combine, values)?;
        let (shape, axis) = (destination.shape(), bins.axis);
        let size = size.or(shape.get(axis).copied()).unwrap_or(0);
        let due = with_length(&values.shape, axis, size);
        require!(
            *shape == *due,
            "the destination has shape {shape:?} but values of shape {:?} along axis {axis} need \
             {due:?}; change one to fit the other",
            values.shape
        );
        self.check(size)?;
        if values.shape.contains(&0) || size == 0 {
            return Ok(());
        }
        if bins.out_of_range == OutOfRange::Report {
            bins.out_of_range = OutOfRange::Drop;
        }
        destination.modify(|target| self.launch((combine, false), bins, values, &target).map(drop))
    }

    /// A plan gives the `size` that the source must have.
    pub(super) fn gather(&self, source: Formula, size: Option<usize>) -> Result<Tensor> {
        require!(!source.shape.is_empty(), "the source has no axes; insert one to gather along");
        let (mut bins, mut source) = self.align(source, false)?;
        let (length, device) = (source.shape[bins.axis], &self.device);
        require!(
            size.is_none_or(|size| size == length),
            "the source has {length} entries on axis {} but the plan has {} bins; make them agree",
            bins.axis,
            size.unwrap_or(0)
        );
        let view = if bins.index.shape.contains(&0) || length == 0 {
            self.check(length)?;
            device.allocate_zeros(&bins.index.shape, source.dtype())?
        } else {
            let view = device.allocate(&bins.index.shape, source.dtype())?;
            let mut target = view.clone();
            if let Some(array) = source.as_array().filter(|array| !device.computes_in(array.dtype))
            {
                (source, target) = (Formula::array(array.as_words()), target.as_words());
                bins.index.insert_axis(view.layout.rank(), target.layout.len() / view.layout.len());
            }
            device.require_types_of(&source)?;
            device.fit_together(&mut [&mut bins.index, &mut source])?;
            if !device.backend().gather(&bins, &source, &target)? {
                self.report(length)?;
            }
            view
        };
        Ok(Tensor { view, device: device.clone() })
    }

    fn prepare(&self, combine: Combine, values: &Term) -> Result<(Bins, Formula)> {
        require!(
            !values.dtype().is_complex() || !matches!(combine, Combine::Min | Combine::Max),
            "{} values have no order, so {combine:?} cannot combine them; take abs(), re() or im()",
            values.dtype()
        );
        let values = self.companion(values, "the values are")?;
        self.device.require_types_of(&values)?;
        self.align(values, true)
    }

    fn launch(
        &self,
        (combine, is_fresh): (Combine, bool),
        mut bins: Bins,
        mut values: Formula,
        target: &View,
    ) -> Result<bool> {
        let deterministic = self.options.deterministic;
        let spec = ScatterSpec { combine: combine.into_hal(), is_fresh, deterministic };
        self.device.fit_together(&mut [&mut bins.index, &mut values])?;
        Ok(self.device.backend().scatter(&spec, &bins, &values, target)?)
    }
}

fn with_length(shape: &[usize], axis: usize, length: usize) -> Shape {
    let mut shape = Shape::from_slice(shape);
    shape[axis] = length;
    shape
}
