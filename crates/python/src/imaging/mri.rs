//! MRI operators, which go on reading the arrays that they are made from, and their solver.

use gridwave::{Array, Complex, Error, ErrorKind, Real};
use gridwave_imaging::mri::{self, CgOptions, Toeplitz};
use pyo3::prelude::*;

use crate::error::{Failure, Result};
use crate::job;
use crate::nufft::Options;
use crate::tensor::Tensor;
use crate::types::{Either, dispatch, either, in_precision};

#[pyclass(frozen, module = "gridwave._core")]
pub struct Trajectory(Either<mri::Trajectory<f32>, mri::Trajectory<f64>>);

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
        let options = options.build()?;
        job::run(py, || {
            Ok(Self(in_precision!(is_double, T => {
                let axes = points.iter().map(Tensor::of::<T>).collect::<Result<Vec<_>>>()?;
                mri::Trajectory::new(&axes, &shape, &options)?
            })))
        })
    }

    fn density_weights(&self, py: Python<'_>, iterations: usize) -> Result<Tensor> {
        job::run(py, || either!(&self.0, own => Ok(own.density_weights(iterations)?.into())))
    }

    fn coil_maps(
        &self,
        py: Python<'_>,
        samples: &Tensor,
        weights: &Tensor,
        radius: f64,
    ) -> Result<Tensor> {
        job::run(
            py,
            || either!(&self.0, own => Ok(mri::coil_maps(own, &samples.of()?, &weights.of()?, radius)?.into())),
        )
    }
}

struct Operator<T: Real> {
    sense: mri::Sense<T>,
    toeplitz: Option<Toeplitz<T>>,
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct Sense(Either<Operator<f32>, Operator<f64>>);

#[pymethods]
impl Sense {
    #[new]
    fn new(
        py: Python<'_>,
        trajectory: &Trajectory,
        maps: &Tensor,
        weights: Option<Tensor>,
        toeplitz: bool,
    ) -> Result<Self> {
        job::run(py, || {
            Ok(Self(either!(&trajectory.0, trajectory => wrap {
                let mut sense = mri::Sense::new(trajectory, &maps.of()?)?;
                if let Some(weights) = weights {
                    sense = sense.with_weights(&weights.of()?)?;
                }
                Operator { toeplitz: toeplitz.then(|| sense.toeplitz()).transpose()?, sense }
            })))
        })
    }

    fn forward(&self, py: Python<'_>, images: &Tensor) -> Result<Tensor> {
        job::run(py, || either!(&self.0, own => Ok(own.sense.forward(&images.of()?)?.into())))
    }

    fn adjoint(&self, py: Python<'_>, samples: &Tensor) -> Result<Tensor> {
        job::run(py, || either!(&self.0, own => Ok(own.sense.adjoint(&samples.of()?)?.into())))
    }

    fn normal(&self, py: Python<'_>, images: &Tensor) -> Result<Tensor> {
        job::run(py, || {
            either!(&self.0, own => Ok(match &own.toeplitz {
                Some(toeplitz) => toeplitz.normal(&images.of()?)?.into(),
                None => own.sense.normal(&images.of()?)?.into(),
            }))
        })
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

/// `operator` maps a tensor to a tensor.
#[pyfunction]
pub fn conjugate_gradients(
    py: Python<'_>,
    operator: Py<PyAny>,
    right_side: &Tensor,
    options: Solving,
) -> Result<Tensor> {
    job::run(py, || {
        dispatch!(right_side.array.dtype(), C: Complex => {
            solve(&operator, &right_side.of::<C>()?, &options)
        })
    })
}

fn solve<T: Real>(
    operator: &Py<PyAny>,
    right_side: &Array<Complex<T>>,
    given: &Solving,
) -> Result<Tensor> {
    let options = CgOptions::new().steps(given.steps).batch_axes(given.batch_axes);
    let options = options.tikhonov(given.tikhonov).tolerance(given.tolerance);
    let start = given.start.as_ref().map(Tensor::of).transpose()?;
    let options = start.iter().fold(options, CgOptions::start);
    let mut raised: Option<Failure> = None;
    let apply = |x: &Array<Complex<T>>| {
        let call = |py: Python<'_>| -> Result<Array<Complex<T>>> {
            let response = operator.call1(py, (Tensor::from(x.clone()),))?;
            response.cast_bound::<Tensor>(py).map_err(PyErr::from)?.get().of()
        };
        job::call_back(call).map_err(|exception| {
            raised = Some(exception);
            Error::new(ErrorKind::InvalidArgument, "the operator failed")
        })
    };
    let solution = mri::conjugate_gradients(apply, right_side, &options);
    raised.map_or_else(|| Ok(solution?.into()), Err)
}
