//! Every kind of NUFFT plan, as a map between its points and some other side.

use gridwave::nufft::{self, GriddingPlan, ModeOrder, NufftOptions, Type3Plan};
use gridwave::{Array, ArrayMut, Complex, Expr, Real, Sign};
use pyo3::prelude::*;

use crate::error::{Result, choose, wrong_value};
use crate::job;
use crate::tensor::Tensor;
use crate::term::Value;
use crate::types::{Either, dispatch, either, in_precision};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    tolerance: Option<f64>,
    mode_order: String,
    periods: Option<Vec<f64>>,
    deterministic: bool,
    batch: Option<usize>,
}

impl Options {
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

/// Calls `body` with `axes` as arrays of one real type.
macro_rules! with_axes {
    ($tensors:expr, |$axes:ident| $body:expr) => {{
        let first = $tensors.first().ok_or_else(|| wrong_value("there are no coordinate arrays"))?;
        dispatch!(first.array.dtype(), P: Real => {
            let $axes = $tensors.iter().map(Tensor::of::<P>).collect::<Result<Vec<_>>>()?;
            $body
        })
    }};
}

enum Plan<T> {
    Modes(nufft::NufftPlan<T>),
    Cells(GriddingPlan<T>),
    Frequencies(Type3Plan<T>),
}

impl<T: Real> Plan<T> {
    fn run(&self, from_points: bool, input: Expr<Complex<T>>, sign: Sign) -> Result<Tensor> {
        let output = match (self, from_points) {
            (Self::Modes(plan), true) => plan.type1(input, sign),
            (Self::Modes(plan), false) => plan.type2(input, sign),
            (Self::Cells(plan), true) => plan.spread(input),
            (Self::Cells(plan), false) => plan.interpolate(input),
            (Self::Frequencies(plan), true) => plan.type3(input, sign),
            (Self::Frequencies(plan), false) => plan.transposed().type3(input, sign),
        };
        Ok(output?.into())
    }

    fn run_into(
        &self,
        from_points: bool,
        input: Expr<Complex<T>>,
        sign: Sign,
        output: ArrayMut<'_, Complex<T>>,
    ) -> Result<()> {
        Ok(match (self, from_points) {
            (Self::Modes(plan), true) => plan.type1_into(input, sign, output),
            (Self::Modes(plan), false) => plan.type2_into(input, sign, output),
            (Self::Cells(plan), true) => plan.spread_into(input, output),
            (Self::Cells(plan), false) => plan.interpolate_into(input, output),
            (Self::Frequencies(plan), true) => plan.type3_into(input, sign, output),
            (Self::Frequencies(plan), false) => plan.transposed().type3_into(input, sign, output),
        }?)
    }

    fn gradients(
        &self,
        (from_points, of_points): (bool, bool),
        [input, cotangent]: [Expr<Complex<T>>; 2],
        sign: Sign,
    ) -> Result<Vec<Array<T>>> {
        Ok(match self {
            Self::Modes(plan) if of_points && from_points => {
                plan.type1_point_gradients(input, cotangent, sign)
            }
            Self::Modes(plan) if of_points => plan.type2_point_gradients(input, cotangent, sign),
            Self::Frequencies(plan) => {
                let plan = if from_points { plan } else { &plan.transposed() };
                match from_points == of_points {
                    true => plan.type3_point_gradients(input, cotangent, sign),
                    false => plan.type3_frequency_gradients(input, cotangent, sign),
                }
            }
            _ => return Err(wrong_value("this side of the plan has no gradient")),
        }?)
    }

    fn tolerance(&self) -> Result<f64> {
        match self {
            Self::Modes(plan) => Ok(plan.tolerance()),
            Self::Frequencies(plan) => Ok(plan.tolerance()),
            Self::Cells(_) => Err(wrong_value("a gridding plan makes no transform")),
        }
    }

    fn gridding(&self) -> Result<&GriddingPlan<T>> {
        let Self::Cells(plan) = self else { return Err(wrong_value("this is no gridding plan")) };
        Ok(plan)
    }
}

fn sign(is_plus: bool) -> Sign {
    if is_plus { Sign::Plus } else { Sign::Minus }
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct NufftPlan(Either<Plan<f32>, Plan<f64>>);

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
        let options = options.build()?;
        job::run(py, || {
            with_axes!(points, |points| Ok(Self(in_precision!(is_double, T => match is_gridding {
                true => Plan::<T>::Cells(GriddingPlan::new(points, &shape, &options)?),
                false => Plan::<T>::Modes(nufft::NufftPlan::new(points, &shape, &options)?),
            }))))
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
        let options = options.build()?;
        job::run(py, || {
            with_axes!(points, |points| with_axes!(frequencies, |frequencies| {
                Ok(Self(in_precision!(is_double, T => {
                    Plan::<T>::Frequencies(Type3Plan::new(points, frequencies, &options)?)
                })))
            }))
        })
    }

    fn run(
        &self,
        py: Python<'_>,
        from_points: bool,
        input: Value,
        is_plus: bool,
    ) -> Result<Tensor> {
        job::run(py, || either!(&self.0, plan => plan.run(from_points, input.of()?, sign(is_plus))))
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
            either!(&self.0, plan => output.write(vec![input], |inputs, output| {
                plan.run_into(from_points, inputs[0].of()?, sign(is_plus), output)
            }))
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
    ) -> Result<Vec<Tensor>> {
        job::run(py, || {
            either!(&self.0, plan => {
                let values = [input.of()?, cotangent.of()?];
                let gradients = plan.gradients((from_points, of_points), values, sign(is_plus))?;
                Ok(gradients.into_iter().map(Tensor::from).collect())
            })
        })
    }

    #[getter]
    fn tolerance(&self) -> Result<f64> {
        either!(&self.0, plan => plan.tolerance())
    }

    #[getter]
    fn kernel_width(&self) -> Result<usize> {
        either!(&self.0, plan => Ok(plan.gridding()?.kernel_width()))
    }

    fn kernel_spectrum(&self, frequency: f64) -> Result<f64> {
        either!(&self.0, plan => Ok(plan.gridding()?.kernel_spectrum(frequency)?))
    }
}
