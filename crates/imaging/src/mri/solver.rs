//! Conjugate gradients, with every scalar on the device.

use gridwave::{Array, Complex, Expr, Real, Result};

use super::reciprocal::reciprocal_or_zero;
use crate::checks::{during, invalid, require_same_device};

const NAME: &str = "mri.conjugate_gradients";

/// The options of [`conjugate_gradients`].
///
/// ```
/// # use gridwave::{Array, Complex, Device};
/// # use gridwave_imaging::mri::{CgOptions, conjugate_gradients};
/// # let cpu = Device::cpu();
/// // Two separate problems, (1 + 1) x = 8 and (3 + 1) x = 8, need only one step each.
/// let factors = Array::from_slice(&[1.0_f32, 3.0], &[2], &cpu)?;
/// let right_side = Array::full(&[2], Complex::new(8.0, 0.0), &cpu)?;
/// let options =
///     CgOptions::new().steps(1).batch_axes(1).tikhonov(1.0).tolerance(1e-6).start(&right_side);
/// let x = conjugate_gradients(|x| (x * &factors).eval(), &right_side, &options)?.to_vec()?;
/// assert!((x[0] - 4.0).norm() + (x[1] - 2.0).norm() < 1e-5);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CgOptions<T: Real> {
    steps: usize,
    batch_axes: usize,
    tikhonov: f64,
    tolerance: f64,
    start: Option<Array<Complex<T>>>,
}

impl<T: Real> Default for CgOptions<T> {
    fn default() -> Self {
        Self { steps: 10, batch_axes: 0, tikhonov: 0.0, tolerance: 0.0, start: None }
    }
}

impl<T: Real> CgOptions<T> {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of steps, each of which calls the operator once: by default 10.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// The number of leading axes that count separate problems, such as frames: by default none.
    /// Each problem has its own step lengths, so the operator must not mix them.
    pub fn batch_axes(self, batch_axes: usize) -> Self {
        Self { batch_axes, ..self }
    }

    /// Adds this multiple of the identity to the operator: by default 0.
    pub fn tikhonov(self, tikhonov: f64) -> Self {
        Self { tikhonov, ..self }
    }

    /// A problem stops changing once its residual is this fraction of its right side, in the L2
    /// norm: by default, and at least, the rounding of `T`. The remaining steps still run, since
    /// the host never learns the residual.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The first guess, in the right side's shape: by default zero. It costs one more call.
    pub fn start(self, guess: &Array<Complex<T>>) -> Self {
        Self { start: Some(guess.clone()), ..self }
    }

    fn check(&self, right_side: &Array<Complex<T>>) -> Result<()> {
        for (name, value) in [("Tikhonov factor", self.tikhonov), ("tolerance", self.tolerance)] {
            if !(value >= 0.0 && T::from_f64(value).is_finite()) {
                return Err(invalid(format!(
                    "the {name} is {value:?}; give a finite number of at least 0"
                )));
            }
        }
        let (count, shape) = (self.batch_axes, right_side.shape());
        if count > shape.len() {
            return Err(invalid(format!(
                "there are {count} batch axes but the right side has shape {shape:?}; count only \
                 its leading axes"
            )));
        }
        self.start.iter().try_for_each(|guess| require_like("the first guess", guess, right_side))
    }
}

/// Steps towards the solution of `operator(x) + tikhonov x = right_side`, for a linear `operator`
/// that is Hermitian and positive semidefinite.
///
/// Nothing is read back or waited for. A right side of zero, or a problem that has converged, takes
/// steps of length zero. The result does not depend on the data's scale, as the iteration runs on
/// values of about 1.
///
/// ```
/// use gridwave::{Array, Complex, Device};
/// use gridwave_imaging::mri::{CgOptions, conjugate_gradients};
///
/// let cpu = Device::cpu();
/// let diagonal = Array::from_slice(&[1.0_f32, 3.0], &[2], &cpu)?;
/// let right_side = Array::from_slice(&[Complex::new(8.0, 0.0); 2], &[2], &cpu)?;
/// let options = CgOptions::new().steps(2).tikhonov(1.0);
/// let x = conjugate_gradients(|x| (x * &diagonal).eval(), &right_side, &options)?.to_vec()?;
/// assert!((x[0] - 4.0).norm() + (x[1] - 2.0).norm() < 1e-5);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn conjugate_gradients<T: Real>(
    mut operator: impl FnMut(&Array<Complex<T>>) -> Result<Array<Complex<T>>>,
    right_side: &Array<Complex<T>>,
    options: &CgOptions<T>,
) -> Result<Array<Complex<T>>> {
    // The operator's own errors keep their names.
    let checked = |x: &Array<Complex<T>>| {
        let response = operator(x)?;
        during(NAME, || require_like("the operator's result", &response, right_side))?;
        Ok(response)
    };
    iterate(checked, None, right_side, options)
}

/// The same for an `operator` that keeps the shape. The `factors` broadcast against the right side,
/// and replace the Tikhonov factor of the options.
pub(crate) fn iterate<T: Real>(
    mut operator: impl FnMut(&Array<Complex<T>>) -> Result<Array<Complex<T>>>,
    factors: Option<Array<T>>,
    right_side: &Array<Complex<T>>,
    options: &CgOptions<T>,
) -> Result<Array<Complex<T>>> {
    during(NAME, || options.check(right_side))?;
    let fixed = (options.tikhonov != 0.0).then(|| scalar::<T>(options.tikhonov));
    let factor = factors.map(|factors| factors.expr()).or(fixed);
    let mut apply = |x: &Array<Complex<T>>| -> Result<Expr<Complex<T>>> {
        let response = operator(x)?.expr();
        Ok(factor.iter().fold(response, |response, factor| response + x * factor))
    };
    let (solution, residual) = match &options.start {
        Some(guess) => (guess.clone(), (right_side - apply(guess)?).eval()?),
        None => (Array::zeros(right_side.shape(), right_side.device())?, right_side.clone()),
    };
    let device = right_side.device();
    let mut state =
        device.compiling_together(|| State::new(solution, residual, right_side, options))?;
    for _ in 0..options.steps {
        let response = apply(&state.direction)?;
        during(NAME, || device.compiling_together(|| state.advance(response)))?;
    }
    Ok(state.solution)
}

/// The iteration. Each real array has one value for each problem.
struct State<T: Real> {
    problems: Problems,
    solution: Array<Complex<T>>,
    /// The unit of the residual and the direction, which keeps their squares in range.
    unit: Array<T>,
    residual: Array<Complex<T>>,
    direction: Array<Complex<T>>,
    /// The residual's squared norm.
    energy: Array<T>,
    /// The energy at which a problem has converged. Further steps would amplify rounding.
    goal: Array<T>,
}

impl<T: Real> State<T> {
    fn new(
        solution: Array<Complex<T>>,
        mut residual: Array<Complex<T>>,
        right_side: &Array<Complex<T>>,
        options: &CgOptions<T>,
    ) -> Result<Self> {
        let (batch, item) = right_side.shape().split_at(options.batch_axes);
        let problems = Problems {
            axes: (batch.len()..right_side.shape().len()).map(|axis| axis as isize).collect(),
            shape: [batch, &vec![1; item.len()]].concat(),
        };
        let share = scalar::<T>(1.0 / item.iter().map(|&n| n as f64).product::<f64>().max(1.0));
        let unit = problems.sum((right_side.expr().abs() + residual.expr().abs()) * share)?;
        let scale = reciprocal_or_zero(unit.expr());
        residual.update(|residual| residual * &scale)?;
        let energy = problems.sum(residual.expr().abs_squared())?;

        let whole = match options.start {
            Some(_) => problems.sum((right_side * &scale).abs_squared())?,
            None => energy.clone(),
        };
        let rounding: f64 = T::epsilon().into();
        // A poor guess leaves rounding of its own size, however small the right side is.
        let goal = whole * scalar::<T>(options.tolerance.max(rounding).min(1.0).powi(2))
            + &energy * scalar::<T>(rounding.powi(2));
        let (direction, goal) = (residual.clone(), goal.eval()?);
        Ok(Self { problems, solution, unit, residual, direction, energy, goal })
    }

    /// Takes one step, given the operator's `response` to the direction.
    fn advance(&mut self, response: Expr<Complex<T>>) -> Result<()> {
        // Under a Hermitian operator, the inner product is real.
        let curvature = self.problems.sum((self.direction.expr().conj() * &response).re())?;
        let step = self.energy_over(&curvature);
        self.solution.update(|solution| solution + &self.direction * (&step * &self.unit))?;
        self.residual.update(|residual| residual - response * step)?;
        let energy = self.problems.sum(self.residual.expr().abs_squared())?;
        let previous = std::mem::replace(&mut self.energy, energy);
        let kept = self.energy_over(&previous);
        self.direction.update(|direction| direction * kept + &self.residual)
    }

    /// The energy over `divisor`, or zero for a problem that has converged. Each element computes it
    /// again, which costs less than a launch.
    fn energy_over(&self, divisor: &Array<T>) -> Expr<T> {
        let ratio = &self.energy * reciprocal_or_zero(divisor.expr());
        self.energy.expr().less_equal(&self.goal).select(scalar::<T>(0.0), ratio)
    }
}

/// How an array divides into separate problems.
struct Problems {
    /// The axes within a problem.
    axes: Vec<isize>,
    /// The shape of one value for each, which broadcasts against the array.
    shape: Vec<usize>,
}

impl Problems {
    fn sum<T: Real>(&self, terms: Expr<T>) -> Result<Array<T>> {
        terms.sum(&self.axes)?.reshape(&self.shape)
    }
}

fn scalar<T: Real>(value: f64) -> Expr<T> {
    Expr::scalar(T::from_f64(value))
}

fn require_like<T: Real>(
    name: &str,
    array: &Array<Complex<T>>,
    right_side: &Array<Complex<T>>,
) -> Result<()> {
    let subject = format!("{name} is");
    require_same_device((&subject, array.device()), ("the right side is", right_side.device()))?;
    let (shape, due) = (array.shape(), right_side.shape());
    if shape != due {
        return Err(invalid(format!(
            "{name} has shape {shape:?} but the right side has {due:?}; give them one shape"
        )));
    }
    Ok(())
}
