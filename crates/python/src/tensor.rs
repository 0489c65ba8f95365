//! Arrays: their creation, their views, and writes to them.

use gridwave::Interpolation;
use gridwave::dynamic::hal::resample::Extension;
use gridwave::dynamic::{self, Scalar};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::error::{Result, choose, dtype_named, wrong_value};
use crate::values::{Tensor, Value, terms};
use crate::{job, types};

/// How an array goes on past its ends, or the number that replaces all that is outside.
#[derive(FromPyObject)]
enum Border<'py> {
    Named(String),
    Fill(Bound<'py, PyAny>),
}

impl Border<'_> {
    fn parts(&self, array: &Tensor) -> Result<(Extension, Option<Scalar>)> {
        use Extension::{Edge, Mirror, Wrap, Zero};
        let all = [("zero", Zero), ("edge", Edge), ("reflect", Mirror), ("wrap", Wrap)];
        Ok(match self {
            Self::Named(name) => (choose("the border", name, &all)?, None),
            Self::Fill(number) => (Edge, Some(types::scalar(number, array.array.dtype())?)),
        })
    }
}

impl Tensor {
    /// Another arrangement of the same memory.
    fn view(&self, array: dynamic::Tensor) -> Self {
        Self { is_read_only: self.is_read_only && array.shares_buffer(&self.array), array }
    }
}

#[pymethods]
impl Tensor {
    #[getter]
    fn dtype(&self) -> &'static str {
        types::name(self.array.dtype())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.shape())
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.array.device().clone())
    }

    #[getter]
    fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    #[getter]
    fn is_reversed(&self) -> bool {
        self.array.strides().iter().any(|&stride| stride < 0)
    }

    #[getter]
    fn was_aliased(&self) -> bool {
        self.array.was_aliased()
    }

    /// For the library whose allocator gave the memory, if the queue's did: what it gave, with the
    /// offset and the strides of the elements there.
    fn hand_over(&self, py: Python<'_>) -> Option<(Py<PyAny>, usize, Vec<isize>)> {
        let (owner, offset) = self.array.hand_over()?;
        Some((
            owner.downcast_ref::<Py<PyAny>>()?.clone_ref(py),
            offset,
            self.array.strides().to_vec(),
        ))
    }

    #[getter]
    fn is_unique(&self) -> bool {
        self.array.is_unique()
    }

    /// Keeps of each axis the entries from `start` to before `end`, and of those every `step`-th.
    fn slice(&self, ranges: Vec<(usize, usize, isize)>) -> Result<Self> {
        let mut part = self.array.clone();
        for (axis, (start, end, step)) in (0..).zip(ranges) {
            part = part.slice(axis, start..end)?.step_by(axis, step)?;
        }
        Ok(self.view(part))
    }

    fn permute(&self, axes: Vec<isize>) -> Result<Self> {
        Ok(self.view(self.array.permute(&axes)?))
    }

    fn broadcast_to(&self, shape: Vec<usize>) -> Result<Self> {
        Ok(self.view(self.array.broadcast_to(&shape)?))
    }

    /// The real or the imaginary parts of a complex array.
    fn part(&self, is_imaginary: bool) -> Result<Self> {
        let part = self.array.part(is_imaginary);
        Ok(self.view(part.ok_or_else(|| wrong_value("only a complex array has parts"))?))
    }

    fn read_only(&self) -> Self {
        Self { is_read_only: true, array: self.array.clone() }
    }

    /// Whether the two may have elements in common.
    fn meets(&self, other: &Self) -> bool {
        self.array.meets(&other.array)
    }

    fn reshape(&self, py: Python<'_>, shape: Vec<usize>) -> Result<Self> {
        job::run(py, || Ok(self.view(self.array.reshape(&shape)?)))
    }

    /// A C-ordered copy, by default on the same device.
    #[pyo3(signature = (device = None))]
    fn copy(&self, py: Python<'_>, device: Option<Device>) -> Result<Self> {
        let device = device.as_ref().map_or(self.array.device(), |device| &device.0);
        job::run(py, || Ok(self.array.copy_to(device)?.into()))
    }

    fn roll(&self, py: Python<'_>, distances: Vec<isize>, axes: Vec<isize>) -> Result<Self> {
        job::run(py, || Ok(self.array.roll(&distances, Some(&axes))?.into()))
    }

    fn pad(&self, py: Python<'_>, widths: Vec<(usize, usize)>, border: Border<'_>) -> Result<Self> {
        let border = border.parts(self)?;
        job::run(py, || Ok(self.array.pad(&widths, border)?.into()))
    }

    fn resample(
        &self,
        py: Python<'_>,
        coordinates: Vec<Value>,
        interpolation: &str,
        border: Border<'_>,
    ) -> Result<Self> {
        let kinds = [("linear", Interpolation::Linear), ("cubic", Interpolation::Cubic)];
        let (kind, border) = (choose("interpolation", interpolation, &kinds)?, border.parts(self)?);
        job::run(py, || Ok(self.array.resample(&terms(coordinates), kind, border)?.into()))
    }

    fn assign(&self, py: Python<'_>, values: Value) -> Result<()> {
        self.check_writable()?;
        // SAFETY: That was the check.
        job::run(py, || Ok(unsafe { self.array.assign_through(&values.0) }?))
    }
}

/// An array of `shape` whose every element is the scalar `value`.
#[pyfunction]
pub fn full(py: Python<'_>, shape: Vec<usize>, value: Value, device: Device) -> Result<Tensor> {
    job::run(py, || Ok(dynamic::Tensor::full(&shape, &value.0, &device.0)?.into()))
}

#[pyfunction]
pub fn arange(
    py: Python<'_>,
    limits: [Bound<'_, PyAny>; 3],
    dtype: &str,
    device: Device,
) -> Result<Tensor> {
    let dtype = dtype_named(dtype)?;
    let [start, end, step] = limits.map(|limit| match dtype.precision() {
        Some(_) => limit.extract().map(Scalar::Real),
        None => limit.extract().map(Scalar::Int),
    });
    let limits = [start?, end?, step?];
    job::run(py, || Ok(dynamic::Tensor::arange(limits, dtype, &device.0)?.into()))
}

#[pyfunction]
pub fn linspace(
    py: Python<'_>,
    ends: [f64; 2],
    count: usize,
    dtype: &str,
    device: Device,
) -> Result<Tensor> {
    let dtype = dtype_named(dtype)?;
    job::run(py, || Ok(dynamic::Tensor::linspace(ends, count, dtype, &device.0)?.into()))
}

/// Concatenates `parts` of one type along `axis`, or stacks them if it `is_new`.
#[pyfunction]
pub fn join(py: Python<'_>, parts: Vec<Value>, axis: isize, is_new: bool) -> Result<Tensor> {
    if parts.is_empty() {
        return Err(wrong_value("there are no arrays to join; give at least one"));
    }
    let join = if is_new { dynamic::Tensor::stack } else { dynamic::Tensor::concatenate };
    job::run(py, || Ok(join(&terms(parts), axis)?.into()))
}
