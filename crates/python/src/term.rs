//! Expressions: their functions and reductions, by NumPy's names for them.

use gridwave::dynamic::{self, Outside, Reducer};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::error::{Result, choose, dtype_named};
use crate::values::{Tensor, Term, Value};
use crate::{job, types};

#[pymethods]
impl Term {
    #[getter]
    fn dtype(&self) -> &'static str {
        types::name(self.0.dtype())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyTuple>> {
        Ok(PyTuple::new(py, self.0.shape()?)?)
    }

    #[getter]
    fn outgrows_its_type(&self) -> bool {
        self.0.outgrows_its_type()
    }

    #[getter]
    fn device(&self) -> Result<Option<Device>> {
        Ok(self.0.device()?.cloned().map(Device))
    }
}

/// A number that fits `dtype`.
#[pyfunction]
pub fn scalar(number: &Bound<'_, PyAny>, dtype: &str) -> Result<Term> {
    let dtype = dtype_named(dtype)?;
    Ok(Term(dynamic::Term::scalar(types::scalar(number, dtype)?, dtype)))
}

#[pyfunction]
pub fn cast(value: Value, dtype: &str) -> Result<Term> {
    Ok(Term(value.0.cast(dtype_named(dtype)?)))
}

#[pyfunction]
pub fn evaluate(py: Python<'_>, value: Value) -> Result<Tensor> {
    job::run(py, || Ok(value.0.eval()?.into()))
}

#[pyfunction]
pub fn matmul(py: Python<'_>, left: Value, right: Value) -> Result<Tensor> {
    job::run(py, || Ok(left.0.matmul(&right.0)?.into()))
}

#[pyfunction]
pub fn unary(name: &str, value: Value) -> Result<Term> {
    Ok(Term(value.0.map_named(name)?))
}

#[pyfunction]
pub fn binary(name: &str, left: Value, right: Value) -> Result<Term> {
    Ok(Term(left.0.combine_named(name, &right.0)?))
}

#[pyfunction]
pub fn power(value: Value, exponent: i32) -> Result<Term> {
    Ok(Term(value.0.whole_power(exponent)?))
}

#[pyfunction]
pub fn select(condition: Value, if_true: Value, if_false: Value) -> Result<Term> {
    Ok(Term(condition.0.choose(&if_true.0, &if_false.0)?))
}

#[pyfunction]
pub fn look_up(table: Value, index: Value, mode: &str) -> Result<Term> {
    let modes = [("raise", Outside::Void), ("clip", Outside::Clip), ("wrap", Outside::Wrap)];
    Ok(Term(index.0.look_up(&table.0, choose("mode", mode, &modes)?)?))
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
    let index = dtype_named(index)?;
    let reducers = [
        ("sum", Reducer::Sum),
        ("min", Reducer::Min),
        ("max", Reducer::Max),
        ("argmin", Reducer::Argmin(index)),
        ("argmax", Reducer::Argmax(index)),
        ("mean", Reducer::Mean),
        ("norm", Reducer::Norm),
        ("median", Reducer::Median),
        ("nanmean", Reducer::NanMean),
        ("nanmedian", Reducer::NanMedian),
    ];
    let reducer = choose("the reduction", name, &reducers)?;
    job::run(py, || Ok(value.0.reduce(reducer, Some(&axes))?.into()))
}
