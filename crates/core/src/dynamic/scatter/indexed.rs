//! Scatters and gathers by an index along an axis.

use gridwave_hal::scatter::{Bins, ScatterSpec};
use gridwave_hal::{DType, ErrorKind, Formula, Operation, Scalar, Shape, View};

use super::index::Index;
use crate::Result;
use crate::dynamic::destination::Destination;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::dynamic::types::{NUMBER, require_type};
use crate::error::{during, require};
use crate::options::{Combine, ScatterOptions};

/// As [`crate::scatter::scatter_into`].
pub fn scatter_into(
    combine: Combine,
    index: &Term,
    values: &Term,
    destination: Destination<'_>,
    options: &ScatterOptions,
) -> Result<()> {
    during("scatter_into", || {
        Index::new(index, options)?.scatter_into(combine, values, destination, None)
    })
}

/// Overwrites `destination` with a new scatter's result, or without a way to `combine` with a gather's.
/// No array may be empty, and the device must compute in their type.
pub fn fill(
    combine: Option<Combine>,
    index: &Term,
    input: &Term,
    destination: Destination<'_>,
    options: &ScatterOptions,
) -> Result<()> {
    during(if combine.is_some() { "scatter" } else { "gather" }, || {
        Index::new(index, options)?.fill(combine, input, destination)
    })
}

/// As [`crate::scatter::bincount`].
pub fn bincount(index: &Term, size: usize, options: &ScatterOptions) -> Result<Tensor> {
    during("bincount", || Index::new(index, options)?.count(size))
}

/// As [`crate::scatter::gather`].
pub fn gather(index: &Term, source: &Term, options: &ScatterOptions) -> Result<Tensor> {
    during("gather", || {
        let index = Index::new(index, options)?;
        index.gather(index.companion(source, "the source is")?, None)
    })
}

impl Index {
    pub(super) fn scatter(&self, combine: Combine, values: &Term, size: usize) -> Result<Tensor> {
        self.scatter_as(combine, values, size, values.dtype())
    }

    /// The result has the type `dtype`, which may be a half where the values are `F32`.
    pub(super) fn scatter_as(
        &self,
        combine: Combine,
        values: &Term,
        size: usize,
        dtype: DType,
    ) -> Result<Tensor> {
        let (bins, values) = self.accept(combine, values)?;
        let (shape, device) = (with_length(&values.shape, bins.axis, size), &self.device);
        let view = if values.shape.contains(&0) || size == 0 {
            self.check(size)?;
            device.allocate_zeros(&shape, dtype)?
        } else {
            let view = device.allocate_for(&values, &shape, dtype)?;
            self.launch(self.spec(combine, true), bins, values, view.clone())?;
            view
        };
        Ok(Tensor { view, device: device.clone() })
    }

    /// Overwrites `destination` with the result of a scatter, or without a way to `combine` with that of
    /// a gather. No array is empty, and the device computes in their type.
    pub(super) fn fill(
        &self,
        combine: Option<Combine>,
        input: &Term,
        mut destination: Destination<'_>,
    ) -> Result<()> {
        destination.device().require_same(Destination::SUBJECT, &self.device, "the index is")?;
        let stored = |dtype: DType| if combine.is_some() { dtype.widened() } else { dtype };
        require_type(stored(destination.dtype()), &[stored(input.dtype())])?;
        let (mut bins, mut input) = match combine {
            Some(combine) => self.accept(combine, input)?,
            None => self.align(self.companion(input, "the source is")?, false)?,
        };
        let (shape, axis) = (destination.shape(), bins.axis);
        let due = with_length(
            &bins.index.shape,
            axis,
            combine.and(shape.get(axis)).map_or(bins.index.shape[axis], |&size| size),
        );
        require!(*shape == *due, "the destination has shape {shape:?} but the result {due:?}");
        destination.write(|device, _, target| match combine {
            Some(combine) => self.launch(self.spec(combine, true), bins, input, target),
            None => {
                device.fit_together(&mut [&mut bins.index, &mut input])?;
                let size = input.shape[axis];
                self.execute(Operation::Gather { bins, source: input, target }, size)
            }
        })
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
        require_type(destination.dtype().widened(), &[values.dtype().widened()])?;
        let (bins, values) = self.accept(combine, values)?;
        let (shape, axis) = (destination.shape(), bins.axis);
        let size = size.or(shape.get(axis).copied()).unwrap_or(0);
        let due = with_length(&values.shape, axis, size);
        require!(
            *shape == *due,
            "the destination has shape {shape:?} but values of shape {:?} along axis {axis} need \
             {due:?}; change one to fit the other",
            values.shape
        );
        if values.shape.contains(&0) || size == 0 {
            return self.check(size);
        }
        destination.modify(|target| self.launch(self.spec(combine, false), bins, values, target))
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
            let view = device.allocate_for(&source, &bins.index.shape, source.dtype())?;
            let mut target = view.clone();
            if let Some(array) = source.as_array().filter(|array| !device.computes_in(array.dtype))
            {
                (source, target) = (Formula::array(array.as_words()), target.as_words());
                bins.index.insert_axis(view.layout.rank(), target.layout.len() / view.layout.len());
            }
            device.require_types_of(&source)?;
            device.fit_together(&mut [&mut bins.index, &mut source])?;
            self.execute(Operation::Gather { bins, source, target }, length)?;
            view
        };
        Ok(Tensor { view, device: device.clone() })
    }

    pub(super) fn accept(&self, combine: Combine, values: &Term) -> Result<(Bins, Formula)> {
        let values = &values.cast(values.dtype().widened());
        require_type(values.dtype(), NUMBER)?;
        require!(
            !values.dtype().is_complex() || !matches!(combine, Combine::Min | Combine::Max),
            "{} values have no order, so {combine:?} cannot combine them; take abs(), re() or im()",
            values.dtype()
        );
        let values = self.companion(values, "the values are")?;
        self.device.require_types_of(&values)?;
        self.align(values, true)
    }

    fn spec(&self, combine: Combine, is_fresh: bool) -> ScatterSpec {
        ScatterSpec {
            combine: combine.into_hal(),
            is_fresh,
            deterministic: self.options.deterministic,
        }
    }

    fn launch(
        &self,
        spec: ScatterSpec,
        mut bins: Bins,
        mut values: Formula,
        target: View,
    ) -> Result<()> {
        self.device.fit_together(&mut [&mut bins.index, &mut values])?;
        let size = target.layout.shape[bins.axis];
        let plan = self.sorted.as_ref().map(|sorted| sorted.handle.clone());
        self.execute(Operation::Scatter { spec, bins, plan, values, target }, size)
    }

    /// Queues an `operation` on `size` bins, and names the index that it finds out of range.
    fn execute(&self, operation: Operation, size: usize) -> Result<()> {
        let outcome = match &self.sorted {
            Some(sorted) => self.device.execute_planned(sorted, operation),
            None => self.device.execute(operation),
        };
        match outcome {
            Err(error) if error.kind == ErrorKind::OutOfRange => self.report(size),
            outcome => Ok(outcome?),
        }
    }
}

fn with_length(shape: &[usize], axis: usize, length: usize) -> Shape {
    let mut shape = Shape::from_slice(shape);
    shape[axis] = length;
    shape
}
