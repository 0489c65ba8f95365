//! A gather fused with its scatter.

use std::sync::Arc;

use gridwave::dynamic::scatter as dynamic;
use pyo3::prelude::*;

use crate::direct::{HALVES, Input};
use crate::error::Result;
use crate::job;
use crate::scatter::{Indexing, indexing};
use crate::values::{Tensor, Value};

#[pyfunction]
pub fn gather_add(
    py: Python<'_>,
    indices: [Value; 2],
    source: Value,
    weights: Option<Value>,
    size: usize,
    options: Indexing,
) -> Result<Tensor> {
    let (indices, weights) =
        (indices.each_ref().map(|own| &own.0), weights.as_ref().map(|own| &own.0));
    job::run(py, || {
        Ok(dynamic::gather_add(indices, &source.0, weights, size, &indexing(options)?)?.into())
    })
}

#[pyclass(frozen, from_py_object, module = "gridwave._core")]
#[derive(Clone)]
pub struct Edges(pub Arc<dynamic::Edges>);

#[pymethods]
impl Edges {
    #[new]
    fn new(
        py: Python<'_>,
        indices: [Value; 2],
        sizes: [usize; 2],
        options: Indexing,
    ) -> Result<Self> {
        let indices = indices.each_ref().map(|own| &own.0);
        job::run(py, || {
            Ok(Self(dynamic::Edges::new(indices, sizes, &indexing(options)?, true)?.into()))
        })
    }

    /// The result of a [usual](crate::direct) call.
    fn directly<'py>(
        &self,
        library: &Bound<'py, PyAny>,
        source: &Bound<'py, PyAny>,
        weights: Option<&Bound<'py, PyAny>>,
        axis: isize,
        is_reversed: bool,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let Some(source) = Input::keeping(HALVES, library, source)? else { return Ok(None) };
        let (edges, values) = (self.0.turned(axis, is_reversed), &source.tensor);
        let factors = weights.map(|weights| source.companion(weights)).transpose()?;
        let factors = match factors {
            Some(Some(own)) if own.dtype() == values.dtype() => Some(own),
            Some(_) => return Ok(None),
            None => None,
        };
        let Some(shape) = edges.plain_shape(values, factors.as_ref()) else { return Ok(None) };
        let weights = factors.map(|own| own.term());
        source
            .result(values.dtype(), &shape, |out| edges.fill(&values.term(), weights.as_ref(), out))
    }

    /// Each edge's bin and pick, or -1 where it has none.
    fn indices(&self) -> [Tensor; 2] {
        self.0.indices().map(Tensor::from)
    }

    fn gather_add(&self, py: Python<'_>, source: Value, weights: Option<Value>) -> Result<Tensor> {
        job::run(py, || {
            Ok(self.0.gather_add(&source.0, weights.as_ref().map(|own| &own.0))?.into())
        })
    }
}
