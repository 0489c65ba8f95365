//! Indexed scatters and particle deposits. With a target they combine into it, and give it back.

use std::sync::Arc;

use gridwave::dynamic::scatter::{self as dynamic, Action, Particles};
use gridwave::scatter::{Combine, DepositOptions, OutOfRange, ScatterOptions, Window};
use pyo3::prelude::*;

use crate::error::{Result, choose};
use crate::job;
use crate::values::{Tensor, Value, terms};

/// The axis, the policy for an index out of range, and whether to be deterministic.
pub type Indexing = (isize, String, bool);

pub fn indexing((axis, policy, deterministic): Indexing) -> Result<ScatterOptions> {
    let policies =
        [("error", OutOfRange::Error), ("drop", OutOfRange::Drop), ("wrap", OutOfRange::Wrap)];
    let policy = choose("out_of_range", &policy, &policies)?;
    Ok(ScatterOptions::new().axis(axis).out_of_range(policy).deterministic(deterministic))
}

pub fn combination(name: &str) -> Result<Combine> {
    use Combine::{Add, Assign, Max, Mean, Min};
    let all = [("add", Add), ("min", Min), ("max", Max), ("mean", Mean), ("assign", Assign)];
    choose("the combination", name, &all)
}

pub fn action(name: &str) -> Result<Action> {
    Ok(match name {
        "gather" => Action::Gather,
        "argmin" => Action::ArgMin,
        "argmax" => Action::ArgMax,
        "softmax" => Action::Softmax,
        "logsumexp" => Action::LogSumExp,
        _ => Action::Scatter(combination(name)?),
    })
}

/// An array to combine into, or the size of a new one.
pub enum Target<Size> {
    New(Size),
    Given(Tensor),
}

/// A derived one would word an error for each variant that it tries, which takes microseconds.
impl<'py, Size: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Target<Size> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<Tensor>() {
            Ok(tensor) => Ok(Self::Given(tensor.get().clone())),
            Err(_) => object.extract().map(Self::New).map_err(Into::into),
        }
    }
}

#[pyfunction]
pub fn scatter(
    py: Python<'_>,
    name: &str,
    index: Value,
    values: Value,
    target: Target<usize>,
    options: Indexing,
) -> Result<Tensor> {
    let options = &indexing(options)?;
    job::run(py, || match target {
        Target::New(size) => Ok(action(name)?.run(&index.0, &values.0, size, options)?.into()),
        Target::Given(bins) => {
            let combine = combination(name)?;
            bins.write([index, values], |read, bins| {
                dynamic::scatter_into(combine, &read[0], &read[1], bins, options)
            })?;
            Ok(bins)
        }
    })
}

#[pyfunction]
pub fn bincount(py: Python<'_>, index: Value, size: usize, options: Indexing) -> Result<Tensor> {
    job::run(py, || Ok(dynamic::bincount(&index.0, size, &indexing(options)?)?.into()))
}

#[pyfunction]
pub fn gather(py: Python<'_>, index: Value, source: Value, options: Indexing) -> Result<Tensor> {
    job::run(py, || Ok(dynamic::gather(&index.0, &source.0, &indexing(options)?)?.into()))
}

#[pyclass(frozen, from_py_object, module = "gridwave._core")]
#[derive(Clone)]
pub struct ScatterPlan(pub Arc<dynamic::Plan>);

#[pymethods]
impl ScatterPlan {
    #[new]
    fn new(py: Python<'_>, index: Value, size: usize, options: Indexing) -> Result<Self> {
        job::run(py, || Ok(Self(dynamic::Plan::new(&index.0, size, &indexing(options)?)?.into())))
    }

    #[staticmethod]
    fn from_offsets(py: Python<'_>, offsets: Value, options: Indexing) -> Result<Self> {
        job::run(py, || {
            Ok(Self(dynamic::Plan::from_offsets(&offsets.0, &indexing(options)?)?.into()))
        })
    }

    /// The plan's axis for values with so many axes, which may lie outside them.
    fn axis(&self, rank: isize) -> isize {
        self.0.axis() + if self.0.axis() < 0 { rank } else { 0 }
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn scatter(
        &self,
        py: Python<'_>,
        name: &str,
        values: Value,
        target: Option<Tensor>,
    ) -> Result<Tensor> {
        let plan = &self.0;
        job::run(py, || {
            let Some(bins) = target else {
                return Ok(plan.run(action(name)?, values.values())?.into());
            };
            let combine = combination(name)?;
            bins.write([values], |read, bins| plan.scatter_into(combine, &read[0], bins))?;
            Ok(bins)
        })
    }

    /// Each value's bin, or -1 where it has none.
    fn index(&self) -> Tensor {
        self.0.bins().into()
    }

    fn bincount(&self, py: Python<'_>) -> Result<Tensor> {
        job::run(py, || Ok(self.0.bincount()?.into()))
    }

    fn gather(&self, py: Python<'_>, source: Value) -> Result<Tensor> {
        job::run(py, || Ok(self.0.run(Action::Gather, source.values())?.into()))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Placing {
    window: Option<String>,
    extent: Vec<(f64, f64)>,
    periodic: Vec<bool>,
    deterministic: bool,
}

impl Placing {
    pub fn build(&self) -> Result<DepositOptions> {
        let windows = [
            ("nearest", Window::Nearest),
            ("cic", Window::Cic),
            ("tsc", Window::Tsc),
            ("pcs", Window::Pcs),
            ("wendland", Window::WendlandC2),
            ("cubic", Window::CubicSpline),
        ];
        let window =
            self.window.as_ref().map(|name| choose("window", name, &windows)).transpose()?;
        let options = DepositOptions::new().extent(&self.extent).periodic(&self.periodic);
        Ok(window
            .into_iter()
            .fold(options, DepositOptions::window)
            .deterministic(self.deterministic))
    }
}

#[pyfunction]
pub fn deposit(
    py: Python<'_>,
    points: Vec<Value>,
    radii: Option<Value>,
    weights: Value,
    target: Target<Vec<usize>>,
    options: Placing,
) -> Result<Tensor> {
    let (options, rank) = (&options.build()?, points.len());
    job::run(py, || match target {
        Target::New(cells) => {
            let particles =
                Particles { positions: terms(points), radii: radii.map(|radii| radii.0) };
            Ok(dynamic::deposit(&particles, &weights.0, &cells, options)?.into())
        }
        Target::Given(grid) => {
            grid.write(points.into_iter().chain([weights]).chain(radii), |read, grid| {
                let particles = Particles {
                    positions: read[..rank].to_vec(),
                    radii: read.get(rank + 1).cloned(),
                };
                dynamic::deposit_into(&particles, &read[rank], grid, options)
            })?;
            Ok(grid)
        }
    })
}

#[pyfunction]
pub fn sample(py: Python<'_>, points: Vec<Value>, grid: Value, options: Placing) -> Result<Tensor> {
    let (particles, options) =
        (Particles { positions: terms(points), radii: None }, options.build()?);
    job::run(py, || Ok(dynamic::sample(&particles, &grid.0, &options)?.into()))
}
