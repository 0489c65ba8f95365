//! MRI operators, which go on reading the arrays that they are made from, and their solver.

use std::sync::Arc;

use gridwave::{Error, ErrorKind};
use gridwave_imaging::dynamic::{self, Solver};
use numpy::{Complex64, PyArray1};
use pyo3::prelude::*;

use crate::error::Result;
use crate::nufft::{NufftPlan, Options};
use crate::values::{Tensor, arrays};
use crate::{job, types};

#[pyclass(frozen, from_py_object, module = "gridwave._core")]
#[derive(Clone)]
pub struct Trajectory(pub Arc<dyn dynamic::Trajectory>);

#[pymethods]
impl Trajectory {
    #[new]
    fn new(
        py: Python<'_>,
        points: Vec<Tensor>,
        shape: Vec<usize>,
        is_double: bool,
        options: Options,
    ) -> Result<Self> {
        let (precision, options) = (types::precision(is_double), options.build()?);
        job::run(py, || {
            Ok(Self(dynamic::trajectory(precision, &arrays(points), &shape, &options)?.into()))
        })
    }

    fn plan(&self) -> NufftPlan {
        NufftPlan(self.0.plan())
    }

    fn response(&self, py: Python<'_>, weights: &Tensor) -> Result<Tensor> {
        job::run(py, || Ok(self.0.response(&weights.array)?.into()))
    }

    fn density_weights(&self, py: Python<'_>, iterations: usize) -> Result<Tensor> {
        job::run(py, || Ok(self.0.density_weights(iterations)?.into()))
    }

    fn coil_maps(
        &self,
        py: Python<'_>,
        samples: &Tensor,
        weights: &Tensor,
        radius: f64,
    ) -> Result<Tensor> {
        job::run(py, || Ok(self.0.coil_maps(&samples.array, &weights.array, radius)?.into()))
    }
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct Sense(Box<dyn dynamic::Sense>);

#[pymethods]
impl Sense {
    #[new]
    fn new(
        py: Python<'_>,
        trajectory: &Trajectory,
        maps: &Tensor,
        weights: Option<Tensor>,
        response: Option<Tensor>,
    ) -> Result<Self> {
        let [weights, response] =
            [&weights, &response].map(|given| given.as_ref().map(|given| &given.array));
        job::run(py, || Ok(Self(trajectory.0.sense(&maps.array, weights, response)?)))
    }

    fn forward(&self, py: Python<'_>, images: &Tensor) -> Result<Tensor> {
        job::run(py, || Ok(self.0.forward(&images.array)?.into()))
    }

    fn adjoint(&self, py: Python<'_>, samples: &Tensor) -> Result<Tensor> {
        job::run(py, || Ok(self.0.adjoint(&samples.array)?.into()))
    }

    fn normal(&self, py: Python<'_>, images: &Tensor) -> Result<Tensor> {
        job::run(py, || Ok(self.0.normal(&images.array)?.into()))
    }

    /// With `is_toeplitz`, also its response and whether that is symmetric.
    fn subspace(
        &self,
        py: Python<'_>,
        basis: &Tensor,
        is_toeplitz: bool,
    ) -> Result<(Self, Option<(Tensor, bool)>)> {
        job::run(py, || {
            let (operator, response) = self.0.subspace(&basis.array, is_toeplitz)?;
            Ok((Self(operator), response.map(|(array, is_symmetric)| (array.into(), is_symmetric))))
        })
    }

    fn off_resonance(
        &self,
        py: Python<'_>,
        field: &Tensor,
        segments: &TimeSegments,
    ) -> Result<Self> {
        job::run(py, || Ok(Self(self.0.off_resonance(&field.array, &segments.0)?)))
    }

    fn solve(&self, py: Python<'_>, right_side: &Tensor, options: Solving) -> Result<Tensor> {
        job::run(py, || Ok(self.0.solve(&options.build(), None, &right_side.array)?.into()))
    }
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct TimeSegments(dynamic::TimeSegments);

#[pymethods]
impl TimeSegments {
    #[new]
    fn new(
        py: Python<'_>,
        field: &Tensor,
        times: &Tensor,
        band: Option<[f64; 2]>,
        tolerance: f64,
    ) -> Result<Self> {
        job::run(py, || {
            Ok(Self(dynamic::TimeSegments::new(&field.array, &times.array, band, tolerance)?))
        })
    }

    /// The band's centre, the instants, and for each of those a factor for each time.
    fn parts<'py>(&self, py: Python<'py>) -> (f64, Vec<f64>, Bound<'py, PyArray1<Complex64>>) {
        let (centre, instants, factors) = self.0.parts();
        (centre, instants.to_vec(), PyArray1::from_slice(py, factors))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Solving {
    steps: usize,
    batch_axes: usize,
    tikhonov: f64,
    tolerance: f64,
    start: Option<Tensor>,
}

impl Solving {
    fn build(self) -> Solver {
        let Self { steps, batch_axes, tikhonov, tolerance, start } = self;
        Solver { steps, batch_axes, tikhonov, tolerance, start: start.map(|start| start.array) }
    }
}

/// `operator` maps a tensor to a tensor.
#[pyfunction]
pub fn conjugate_gradients(
    py: Python<'_>,
    operator: Py<PyAny>,
    right_side: &Tensor,
    options: Solving,
) -> Result<Tensor> {
    let solver = options.build();
    job::run(py, || {
        let mut raised: Option<PyErr> = None;
        let mut apply = |x| {
            let call = |py: Python<'_>| {
                let response = operator.call1(py, (Tensor::from(x),))?;
                Ok(response.cast_bound::<Tensor>(py)?.get().array.clone())
            };
            job::call_back(call).map_err(|exception| {
                raised = Some(exception);
                Error::new(ErrorKind::InvalidArgument, "the operator failed")
            })
        };
        let solution = solver.solve(&mut apply, &right_side.array);
        raised.map_or_else(|| Ok(solution?.into()), |exception| Err(exception.into()))
    })
}
