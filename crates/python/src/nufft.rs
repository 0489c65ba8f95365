//! Every kind of NUFFT plan, as a map between its points and some other side.

use std::sync::Arc;

use gridwave::Sign;
use gridwave::dynamic::nufft::{Direction, Plan};
use gridwave::dynamic::{self, Destination, Values};
use gridwave::nufft::{ModeOrder, NufftOptions};
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::direct::{Input, integers};
use crate::error::{Result, choose};
use crate::fft::Site;
use crate::types::Precision;
use crate::values::{Tensor, Value, arrays};
use crate::{job, types};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    tolerance: Option<f64>,
    mode_order: String,
    periods: Option<Vec<f64>>,
    deterministic: bool,
    batch: Option<usize>,
    half: bool,
}

/// Makes a plan between some points and a grid.
pub type Planner =
    fn(Precision, &[dynamic::Tensor], &[usize], &NufftOptions) -> gridwave::Result<Plan>;

impl Options {
    pub fn planner(&self, is_gridding: bool) -> Planner {
        match (is_gridding, self.half) {
            (true, _) => Plan::for_cells,
            (_, true) => Plan::for_half_modes,
            _ => Plan::for_modes,
        }
    }

    pub fn build(&self) -> Result<NufftOptions> {
        let orders = [
            ("centred", ModeOrder::Centred),
            ("centered", ModeOrder::Centred),
            ("fft", ModeOrder::Fft),
        ];
        let order = choose("mode_order", &self.mode_order, &orders)?;
        let options = NufftOptions::new().mode_order(order).deterministic(self.deterministic);
        let options = self.tolerance.into_iter().fold(options, NufftOptions::tolerance);
        let options = self.batch.into_iter().fold(options, NufftOptions::batch);
        Ok(self.periods.iter().fold(options, |options, periods| options.period(periods)))
    }
}

pub fn direction(from_points: bool) -> Direction {
    if from_points { Direction::FromPoints } else { Direction::ToPoints }
}

pub fn sign(is_plus: bool) -> Sign {
    if is_plus { Sign::Plus } else { Sign::Minus }
}

#[pyclass(frozen, from_py_object, module = "gridwave._core")]
#[derive(Clone)]
pub struct NufftPlan(pub Arc<Plan>);

#[pymethods]
impl NufftPlan {
    /// Between the points and a grid of `shape`, which counts modes unless it `is_gridding`.
    #[staticmethod]
    fn periodic(
        py: Python<'_>,
        points: Vec<Tensor>,
        shape: Vec<usize>,
        is_gridding: bool,
        is_double: bool,
        options: Options,
    ) -> Result<Self> {
        let plan = options.planner(is_gridding);
        let (precision, options) = (types::precision(is_double), options.build()?);
        job::run(py, || Ok(Self(plan(precision, &arrays(points), &shape, &options)?.into())))
    }

    /// The same for [usual](crate::direct) points, with a copy of them that has the shape (d, M).
    #[staticmethod]
    fn periodic_directly(
        library: &Bound<'_, PyAny>,
        points: &Bound<'_, PyAny>,
        shape: Vec<usize>,
        is_gridding: bool,
        is_double: bool,
        options: Options,
    ) -> Result<Option<(Self, Tensor)>> {
        let arrays = &mut SmallVec::new();
        let found = Input::points(library, points, arrays)?;
        let Some((first, axes)) = found.filter(|(_, axes)| axes.len() == shape.len()) else {
            return Ok(None);
        };
        let plan = options.planner(is_gridding);
        let (precision, options) = (types::precision(is_double), options.build()?);
        first.run(|| {
            let terms = Vec::from_iter(axes.iter().map(dynamic::Tensor::term));
            let side = dynamic::Tensor::stack(&terms, 0)?;
            let axes = (0..axes.len()).map(|axis| side.index_axis(0, axis));
            let axes = axes.collect::<gridwave::Result<Vec<_>>>()?;
            Ok(Some((Self(plan(precision, &axes, &shape, &options)?.into()), side.into())))
        })
    }

    /// A type 1 to these `modes`, or with `None` a type 2, if the call is a [usual](crate::direct) one.
    #[staticmethod]
    fn once_directly<'py>(
        library: &Bound<'py, PyAny>,
        points: &Bound<'py, PyAny>,
        values: &Bound<'py, PyAny>,
        modes: &Bound<'py, PyAny>,
        is_plus: bool,
        options: Options,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let arrays = &mut SmallVec::new();
        let Some(input) = Input::new(library, values)? else { return Ok(None) };
        let found = Input::points(library, points, arrays)?.map(|(_, axes)| axes);
        let Some(axes) = found.filter(|axes| axes[0].device() == input.tensor.device()) else {
            return Ok(None);
        };
        let (values, from_points) = (&input.tensor, !modes.is_none());
        let (shape, points) = (values.shape(), axes[0].shape());
        let item = if from_points { 1 } else { axes.len() };
        let Some((batch, item)) = shape.len().checked_sub(item).map(|at| shape.split_at(at)) else {
            return Ok(None);
        };
        let modes = if from_points { integers(modes) } else { Some(item.into()) };
        let fits =
            |modes: &SmallVec<_>| modes.len() == axes.len() && (!from_points || item == points);
        let precision = values.dtype().precision().filter(|_| values.dtype().is_complex());
        let Some((modes, precision)) = modes.filter(fits).zip(precision) else { return Ok(None) };
        let options = options.build()?.batch(batch.iter().product::<usize>().max(1));
        let shape = [batch, if from_points { &modes } else { points }].concat();
        input.result(values.dtype(), &shape, |output| {
            let plan = Plan::for_modes(precision, &axes, &modes, &options)?;
            plan.run_into(direction(from_points), sign(is_plus), Values::Tensor(values), output)
        })
    }

    /// The plan goes on reading the arrays, so they must not change.
    #[staticmethod]
    fn type3(
        py: Python<'_>,
        points: Vec<Tensor>,
        frequencies: Vec<Tensor>,
        is_double: bool,
        options: Options,
    ) -> Result<Self> {
        let (precision, options) = (types::precision(is_double), options.build()?);
        let (points, frequencies) = (arrays(points), arrays(frequencies));
        job::run(py, || {
            Ok(Self(Plan::for_frequencies(precision, &points, &frequencies, &options)?.into()))
        })
    }

    fn run(
        &self,
        py: Python<'_>,
        from_points: bool,
        input: Value,
        is_plus: bool,
    ) -> Result<Tensor> {
        job::run(py, || {
            Ok(self.0.run(direction(from_points), sign(is_plus), input.values())?.into())
        })
    }

    /// The same for an array, if the call is a [usual](crate::direct) one that suits this plan.
    fn run_directly<'py>(
        &self,
        from_points: bool,
        library: &Bound<'py, PyAny>,
        array: &Bound<'py, PyAny>,
        is_plus: bool,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let Some(input) = Input::new(library, array)? else { return Ok(None) };
        let (direction, sign, values) =
            (direction(from_points), sign(is_plus), Values::Tensor(&input.tensor));
        let operator = self.0.operator_for(direction, sign, values);
        let Some(operator) = operator.filter(|operator| operator.dtypes()[0] == values.dtype())
        else {
            return Ok(None);
        };
        let fill = |output: Destination<'_>| self.0.run_into(direction, sign, values, output);
        input.result(operator.dtypes()[1], operator.output_shape(), fill)
    }

    fn run_into(
        &self,
        py: Python<'_>,
        from_points: bool,
        input: Value,
        is_plus: bool,
        output: &Tensor,
    ) -> Result<()> {
        job::run(py, || {
            output.write([input], |inputs, output| {
                self.0.run_into(
                    direction(from_points),
                    sign(is_plus),
                    Values::Term(&inputs[0]),
                    output,
                )
            })
        })
    }

    /// The same through callbacks, each with what it returned, for an `input` of the whole `batch`.
    fn run_through(
        &self,
        py: Python<'_>,
        from_points: bool,
        is_plus: bool,
        input: Value,
        batch: Vec<usize>,
        callbacks: [Option<(PyRef<'_, Site>, Value)>; 2],
    ) -> Result<Tensor> {
        let [load, store] =
            callbacks.each_ref().map(|end| end.as_ref().map(|(site, result)| (&site.0, &result.0)));
        job::run(py, || {
            let operator = self.0.operator(direction(from_points), sign(is_plus), &batch)?;
            let operator = load
                .into_iter()
                .try_fold(operator, |operator, (site, result)| operator.with_load(site, result))?;
            let operator = store
                .into_iter()
                .try_fold(operator, |operator, (site, result)| operator.with_store(site, result))?;
            Ok(operator.run(input.values())?.into())
        })
    }

    /// With respect to the points, or else the frequencies, of the transform of `input`.
    fn gradients(
        &self,
        py: Python<'_>,
        from_points: bool,
        of_points: bool,
        input: Value,
        cotangent: Value,
        is_plus: bool,
    ) -> Result<Tensor> {
        job::run(py, || {
            let values = [&input.0, &cotangent.0];
            let gradients =
                self.0.gradients(direction(from_points), sign(is_plus), of_points, values)?;
            Ok(gradients.into())
        })
    }

    #[getter]
    fn tolerance(&self) -> f64 {
        self.0.tolerance()
    }

    #[getter]
    fn kernel_width(&self) -> Result<usize> {
        Ok(self.0.kernel_width()?)
    }

    fn kernel_spectrum(&self, frequency: f64) -> Result<f64> {
        Ok(self.0.kernel_spectrum(frequency)?)
    }
}
