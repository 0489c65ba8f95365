//! FFT plans, the places of their callbacks, and the functions around them.

use gridwave::dynamic::fft::{self as dynamic, Function, Stage};
use gridwave::dynamic::hal::fft::Trigonometric;
use gridwave::dynamic::{Numbering, Values};
use gridwave::fft::{self, ConvolveMode, FftOptions, Norm};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::direct::{Input, STORED, integers};
use crate::error::{Result, choose, dtype_named};
use crate::job;
use crate::types;
use crate::values::{Tensor, Term, Value};

const FUNCTIONS: [(&str, Function); 8] = [
    ("fftn", Function::Fftn),
    ("ifftn", Function::Ifftn),
    ("rfftn", Function::Rfftn),
    ("irfftn", Function::Irfftn),
    ("hfftn", Function::Hfftn),
    ("ihfftn", Function::Ihfftn),
    ("filter", Function::Filter),
    ("real_filter", Function::RealFilter),
];
/// Whether each is a sine transform, and whether it is an inverse.
const TRIGONOMETRIC: [(&str, (bool, bool)); 4] = [
    ("dctn", (false, false)),
    ("idctn", (false, true)),
    ("dstn", (true, false)),
    ("idstn", (true, true)),
];
const NORMS: [(&str, Norm); 3] =
    [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)];

/// NumPy's `s`, `axes` and `norm`, and how many results to keep on each of those axes.
#[derive(FromPyObject)]
pub struct Options(Option<Vec<usize>>, Vec<isize>, String, Option<Vec<usize>>);

impl Options {
    pub fn build(&self) -> Result<(FftOptions, Norm)> {
        let Self(lengths, axes, norm, kept) = self;
        let norm = choose("norm", norm, &NORMS)?;
        let options = FftOptions::new().norm(norm).axes(axes);
        let options = lengths.iter().fold(options, |options, lengths| options.lengths(lengths));
        Ok((kept.iter().fold(options, |options, kept| options.keep(kept)), norm))
    }
}

/// A cosine or sine transform's name ends in its type and its edges' power, as in `idctn/2/0`.
pub fn function_named(name: &str) -> Result<Function> {
    let Some((name, variant)) = name.split_once('/') else {
        return choose("the function", name, &FUNCTIONS);
    };
    let (number, edge_power) = variant.split_once('/').unwrap_or_default();
    let number = choose("the type", number, &[("1", 1), ("2", 2), ("3", 3), ("4", 4)])?;
    let edge_power = choose("the power", edge_power, &[("0", 0), ("1", 1), ("2", 2)])?;
    let (is_sine, is_inverse) = choose("the function", name, &TRIGONOMETRIC)?;
    Ok(Function::Trigonometric { kind: Trigonometric { is_sine, number, edge_power }, is_inverse })
}

fn named<T>(result: gridwave::Result<T>) -> Result<T> {
    Ok(result.map_err(|error| error.during("fft"))?)
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct FftPlan {
    plan: dynamic::Plan,
    norm: Norm,
}

#[pymethods]
impl FftPlan {
    #[new]
    fn new(
        py: Python<'_>,
        function: &str,
        dtype: &str,
        shape: Vec<usize>,
        device: Device,
        options: Options,
        lasts: bool,
    ) -> Result<Self> {
        let (function, dtype) = (function_named(function)?, dtype_named(dtype)?);
        let precision = dtype.precision().unwrap_or(types::Precision::Double);
        let (options, norm) = options.build()?;
        let new = if lasts { dynamic::Plan::new } else { dynamic::Plan::for_call };
        let plan = || named(new(function, precision, &shape, &device.0, &options));
        let plan = job::run(py, plan)?;
        Ok(Self { plan: if dtype.is_complex() { plan.of_parts() } else { plan }, norm })
    }

    fn storing(&self, dtype: &str) -> Result<Self> {
        Ok(Self { plan: named(self.plan.clone().storing(dtype_named(dtype)?))?, norm: self.norm })
    }

    #[getter]
    fn input_dtype(&self) -> &'static str {
        types::name(self.plan.input_dtype())
    }

    #[getter]
    fn output_dtype(&self) -> &'static str {
        types::name(self.plan.output_dtype())
    }

    #[getter]
    fn output_shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.plan.output_shape())
    }

    /// Begins a callback that is handed elements of `dtype`.
    fn site(&self, stage: &str, dtype: &str) -> Result<Site> {
        let stages = [
            ("load", Stage::Load),
            ("response", Stage::Response(self.norm)),
            ("store", Stage::Store),
        ];
        let stage = choose("the stage", stage, &stages)?;
        Ok(Site(self.plan.site(stage, dtype_named(dtype)?), stage))
    }

    fn with_callback(&self, site: &Site, result: Value) -> Result<Self> {
        Ok(Self {
            plan: named(self.plan.clone().with_callback(site.1, &site.0, &result.0))?,
            norm: self.norm,
        })
    }

    fn has_real_result(&self, py: Python<'_>, site: &Site, result: Value) -> Result<bool> {
        job::run(py, || named(self.plan.has_real_result(&site.0, &result.0)))
    }

    fn run(&self, py: Python<'_>, input: Value) -> Result<Tensor> {
        job::run(py, || named(self.plan.run(input.values())).map(Tensor::from))
    }

    /// The same for an array, if the call is a [usual](crate::direct) one that suits this plan. The result is
    /// `stored` in that type.
    fn run_directly<'py>(
        &self,
        library: &Bound<'py, PyAny>,
        array: &Bound<'py, PyAny>,
        stored: &str,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let (plan, stored) = (&self.plan, dtype_named(stored)?);
        let suits = |Input { tensor, .. }: &Input| {
            let is_stored = tensor.dtype().is_half() || !stored.is_half();
            (tensor.dtype().widened(), tensor.shape(), tensor.device())
                == (plan.input_dtype(), plan.input_shape(), plan.device())
                && is_stored
        };
        let Some(input) = Input::keeping(STORED, library, array)?.filter(suits) else {
            return Ok(None);
        };
        let (tensor, dtype) = (&input.tensor, plan.input_dtype());
        input.result(stored, plan.output_shape(), |output| {
            let done = match tensor.dtype().is_half() {
                true => (plan.clone().storing(stored)?)
                    .run_into(Values::Term(&tensor.term().cast(dtype)), output),
                false => plan.run_into(Values::Tensor(tensor), output),
            };
            done.map_err(|error| error.during("fft"))
        })
    }

    fn run_into(&self, py: Python<'_>, input: Value, output: &Tensor) -> Result<()> {
        output.check_writable()?;
        // SAFETY: That was the check.
        job::run(py, || named(unsafe { self.plan.run_through(input.values(), &output.array) }))
    }
}

/// A plain function of an array, if the call is a [usual](crate::direct) one. If it `keeps_halves`, their library says how
/// to store the result.
#[pyfunction]
pub fn fft_directly<'py>(
    function: &str,
    library: &Bound<'py, PyAny>,
    array: &Bound<'py, PyAny>,
    lengths: &Bound<'py, PyAny>,
    axes: &Bound<'py, PyAny>,
    norm: &Bound<'py, PyAny>,
    keeps_halves: bool,
) -> Result<Option<Bound<'py, PyAny>>> {
    let function = function_named(function)?;
    let Some(options) = usual_options(lengths, axes, norm) else { return Ok(None) };
    let keeps = if keeps_halves { STORED } else { &[] };
    let Some(input) = Input::keeping(keeps, library, array)? else { return Ok(None) };
    let Ok(mut call) = dynamic::Call::new(function, &input.tensor, &options) else {
        return Ok(None);
    };
    if input.tensor.dtype().is_half() {
        let names = (types::name(call.output().0), types::name(input.tensor.dtype()));
        let stored = library.call_method1(intern!(array.py(), "stored_as"), names)?;
        call = named(call.storing(dtype_named(stored.extract()?)?))?;
    }
    let (dtype, shape) = call.output();
    input.result(dtype, &shape, |output| call.run_into(output).map_err(|error| error.during("fft")))
}

/// NumPy's `s`, `axes` and `norm`, if they are of Python's own types and mean what they do in Rust.
fn usual_options(
    lengths: &Bound<'_, PyAny>,
    axes: &Bound<'_, PyAny>,
    norm: &Bound<'_, PyAny>,
) -> Option<FftOptions> {
    let mut options = FftOptions::new();
    if !lengths.is_none() {
        options = options.lengths(&integers(lengths)?);
    }
    if !axes.is_none() {
        options = options.axes(&integers::<isize>(axes)?[..]);
    }
    if !norm.is_none() {
        let name = norm.extract::<&str>().ok()?;
        options = options.norm(NORMS.iter().find(|known| known.0 == name)?.1);
    }
    Some(options)
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct Site(pub gridwave::dynamic::Site, Stage);

#[pymethods]
impl Site {
    /// That of a NUFFT's callback, with zero in the middle of the last `centred` axes.
    #[new]
    fn new(shape: Vec<usize>, dtype: &str, centred: usize) -> Result<Self> {
        Ok(Self(
            gridwave::dynamic::Site::centred(&shape, dtype_named(dtype)?, centred),
            Stage::Load,
        ))
    }

    /// For each axis: the index of frequency 0, the first that lies a period back, and that period.
    #[getter]
    fn numbering(&self) -> Vec<(usize, Option<usize>, usize)> {
        let of = |&(numbering, period): &(Numbering, usize)| match numbering {
            Numbering::Wrapped => (0, Some(period.div_ceil(2)), period),
            Numbering::Halved => (0, None, period),
            Numbering::Centred => (period / 2, None, period),
        };
        self.0.axes().iter().map(of).collect()
    }

    #[getter]
    fn value(&self) -> Term {
        Term(self.0.value())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    fn index(&self, axis: isize) -> Result<Term> {
        Ok(Term(self.0.index(axis)?))
    }

    fn frequency(&self, axis: isize, is_double: bool) -> Result<Term> {
        Ok(Term(self.0.frequency(axis, types::precision(is_double))?))
    }
}

#[pyfunction]
pub fn convolve(
    py: Python<'_>,
    inputs: [Value; 2],
    axes: Vec<isize>,
    mode: &str,
    correlates: bool,
) -> Result<Tensor> {
    let modes = [
        ("full", ConvolveMode::Full),
        ("same", ConvolveMode::Same),
        ("valid", ConvolveMode::Valid),
    ];
    let (mode, [a, b]) = (choose("mode", mode, &modes)?, inputs);
    let function = if correlates { dynamic::correlate } else { dynamic::convolve };
    job::run(py, || Ok(function(&a.0, &b.0, Some(&axes), mode)?.into()))
}

#[pyfunction]
pub fn fftshift(
    py: Python<'_>,
    value: Value,
    axes: Vec<isize>,
    is_inverse: bool,
) -> Result<Tensor> {
    let function = if is_inverse { dynamic::ifftshift } else { dynamic::fftshift };
    job::run(py, || Ok(function(&value.0, Some(&axes))?.into()))
}

#[pyfunction]
pub fn fftfreq(
    py: Python<'_>,
    length: usize,
    spacing: f64,
    is_halved: bool,
    dtype: &str,
    device: Device,
) -> Result<Tensor> {
    let function = if is_halved { dynamic::rfftfreq } else { dynamic::fftfreq };
    job::run(py, || Ok(function(length, spacing, dtype_named(dtype)?, &device.0)?.into()))
}

#[pyfunction]
pub fn next_fast_len(length: usize) -> Result<usize> {
    Ok(fft::next_fast_len(length)?)
}
