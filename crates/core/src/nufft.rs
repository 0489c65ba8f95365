//! Fourier transforms between scattered points and a grid of modes.
//!
//! With `s` the [`Sign`], and each `k` from `-(N / 2)` to `(N - 1) / 2` along an axis of `N` modes:
//!
//! ```text
//! type 1   f[k] = sum_j c[j] exp(i s k.x_j)
//! type 2   c[j] = sum_k f[k] exp(i s k.x_j)
//! ```
//!
//! These are FINUFFT's conventions. Nothing is normalised. Coordinates have a period of 2 pi, and
//! coordinate `a` pairs with mode axis `a`. Leading axes are batch axes.

use std::f64::consts::TAU;
use std::fmt;
use std::marker::PhantomData;

use gridwave_hal::nufft::{ModeOrder, NufftKind, NufftSpec, reached_tolerance, rounding_floor};
use gridwave_hal::{Handle, Precision, Shape, View};

use crate::array::Tensor;
use crate::device::Dispatch;
use crate::error::{during, require};
use crate::expr::{Source, Term};
use crate::shape::checked_bytes;
use crate::{Array, Complex, Device, IntoExpr, Real, Result, Sign};

/// Looser tolerances are tightened to this, as the narrowest kernel reaches it anyway.
const LOOSEST_TOLERANCE: f64 = 0.1;

/// The options of a [`NufftPlan`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NufftOptions {
    tolerance: Option<f64>,
}

impl NufftOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The relative L2 error to stay under: by default 3e-6 in `f32` and 1e-6 in `f64`.
    ///
    /// The floor is 3e-6 in `f32` and 1e-13 in `f64`, and [`NufftPlan::tolerance`] tells what a
    /// plan will reach. Asking for less than 1e-7 in `f32` or 1e-16 in `f64` is an error.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }
}

/// Transforms of types 1 and 2 for one set of points, on values of type `Complex<T>`.
///
/// The plan keeps its own sorted copy of the points. It is cheap to clone, and any number of
/// threads may use it at once.
///
/// ```
/// use gridwave::nufft::{NufftOptions, NufftPlan};
/// use gridwave::{Array, Complex, Device, Sign};
///
/// let cpu = Device::cpu();
/// let x = Array::from_slice(&[std::f64::consts::FRAC_PI_2], &[1], &cpu)?;
/// let plan = NufftPlan::new(&[&x], &[4], &NufftOptions::new().tolerance(1e-5))?;
/// let values = Array::from_slice(&[Complex::new(1.0_f32, 0.0)], &[1], &cpu)?;
/// let modes = plan.type1(&values, Sign::Plus)?.to_vec()?; // -1, -i, 1, i
/// assert!((modes[3] - Complex::I).norm() < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct NufftPlan<T> {
    plan: Plan,
    precision: PhantomData<T>,
}

impl<T: Real> NufftPlan<T> {
    /// Plans for `points`, which are one 1-D array of coordinates for each of the 1 to 3 axes of
    /// `modes`. Their precision need not be that of the values. Any finite coordinate is folded.
    pub fn new<P: Real>(
        points: &[&Array<P>],
        modes: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        let points: Vec<_> = points.iter().map(|coordinates| &coordinates.tensor).collect();
        let plan = during("nufft.plan", || Plan::new(T::PRECISION, &points, modes, options))?;
        Ok(Self { plan, precision: PhantomData })
    }

    /// From `values` of shape `[batch.., points]` to modes of shape `[batch.., modes..]`.
    pub fn type1(
        &self,
        values: impl IntoExpr<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Array<Complex<T>>> {
        let values = values.into_expr().term;
        during("nufft.type1", || self.plan.run(NufftKind::Type1, &values, sign).map(Array::typed))
    }

    /// From `coefficients` of shape `[batch.., modes..]` to values of shape `[batch.., points]`.
    pub fn type2(
        &self,
        coefficients: impl IntoExpr<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Array<Complex<T>>> {
        let modes = coefficients.into_expr().term;
        during("nufft.type2", || self.plan.run(NufftKind::Type2, &modes, sign).map(Array::typed))
    }

    /// The error that the plan stays under: the tolerance asked for, or the floor if larger.
    /// The floor rises by 2e-16 times the longest axis's modes times `max(1, max|x| / pi)`.
    pub fn tolerance(&self) -> f64 {
        self.plan.tolerance
    }

    /// The number of modes on each axis.
    pub fn modes(&self) -> &[usize] {
        &self.plan.modes
    }

    /// The device of the points, on which the transforms run.
    pub fn device(&self) -> &Device {
        &self.plan.device
    }
}

impl<T: Real> fmt::Debug for NufftPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan { points, modes, device, .. } = &self.plan;
        write!(f, "NufftPlan<{}>({points} points, modes {modes:?} on {device})", T::DTYPE)
    }
}

#[derive(Clone)]
struct Plan {
    device: Device,
    /// There is none for no points.
    handle: Option<Handle>,
    points: usize,
    modes: Shape,
    tolerance: f64,
}

impl Plan {
    fn new(
        precision: Precision,
        points: &[&Tensor],
        modes: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        let (device, count) = check_points(points, modes)?;
        require!(!modes.contains(&0), "the modes are {modes:?}; give each axis at least one");
        checked_bytes(modes, precision.complex())?;
        let asked = checked_tolerance(precision, options)?;
        device.require_type(precision.real())?;

        let spec = NufftSpec {
            precision,
            modes: modes.into(),
            order: ModeOrder::Centred,
            tolerance: asked.clamp(rounding_floor(precision), LOOSEST_TOLERANCE),
            period: TAU,
        };
        let views: Vec<View> = points.iter().map(|axis| axis.view.clone()).collect();
        let planned =
            (count > 0).then(|| device.backend().plan_nufft(&spec, &views)).transpose()?;
        let largest_coordinate = planned.as_ref().map_or(0.0, |plan| plan.largest_coordinate);
        Ok(Self {
            device: device.clone(),
            handle: planned.map(|planned| planned.handle),
            points: count,
            tolerance: asked.max(reached_tolerance(&spec, largest_coordinate)),
            modes: spec.modes,
        })
    }

    fn run(&self, kind: NufftKind, input: &Term, sign: Sign) -> Result<Tensor> {
        let Source { device, formula } = input.to_source()?;
        let points = [self.points];
        let (subject, axes, from, to) = match kind {
            NufftKind::Type1 => ("the values are", "points", &points[..], &self.modes[..]),
            NufftKind::Type2 => ("the coefficients are", "modes", &self.modes[..], &points[..]),
        };
        device.require_same(subject, &self.device, "the plan's points are")?;
        let shape = &formula.shape;
        require!(
            shape.ends_with(from),
            "{subject} of shape {shape:?} but the plan has {from:?} {axes}; put those axes last"
        );
        let batch = &shape[..shape.len() - from.len()];
        let shape: Shape = batch.iter().chain(to).copied().collect();
        let view = match &self.handle {
            Some(handle) => device.accumulate(&formula, &shape, &|source, sink| {
                device.backend().nufft(handle, kind, sign.into_hal(), source, sink)
            }),
            None => device.allocate_zeros(&shape, formula.dtype()),
        }?;
        Ok(Tensor { view, device })
    }
}

/// The device of the points, and their number.
fn check_points<'a>(points: &[&'a Tensor], modes: &[usize]) -> Result<(&'a Device, usize)> {
    let dimensions = points.len();
    require!(
        dimensions == modes.len() && (1..=3).contains(&dimensions),
        "there are {dimensions} coordinate arrays for modes {modes:?}; \
         give one for each axis, in 1 to 3 dimensions"
    );
    let Tensor { view: first, device } = points[0];
    for coordinates in points {
        device.require_same("one coordinate array is", &coordinates.device, "another is")?;
        require!(
            first.layout.rank() == 1 && coordinates.view.layout.shape == first.layout.shape,
            "the coordinate arrays have shapes {:?}; make them 1-D and equally long",
            points.iter().map(|axis| &axis.view.layout.shape).collect::<Vec<_>>()
        );
    }
    Ok((device, first.layout.len()))
}

fn checked_tolerance(precision: Precision, options: &NufftOptions) -> Result<f64> {
    let floor = rounding_floor(precision);
    let (default, least, remedy) = match precision {
        Precision::Single => (3e-6, 1e-7, "ask for more, or use f64"),
        Precision::Double => (1e-6, 1e-16, "ask for more"),
    };
    let tolerance = options.tolerance.unwrap_or(default);
    require!(tolerance.is_finite(), "the tolerance is {tolerance}; give a number like {default:e}");
    require!(
        tolerance >= least,
        "a tolerance of {tolerance:e} is far below the floor of {floor:e} in {}; {remedy}",
        precision.real()
    );
    Ok(tolerance)
}
