//! Types 1 and 2 for real values.

use std::fmt;

use super::shared::{Typed, tensors};
use crate::dynamic::nufft::Direction::{FromPoints, ToPoints};
use crate::dynamic::nufft::Plan;
use crate::options::NufftOptions;
use crate::{Array, ArrayMut, Complex, Device, Input, Real, Result, Sign, Summary};

/// Transforms between real values at some points and half of the modes, as a real FFT is to a complex one.
///
/// Of the `N` modes on the last axis it keeps those from 0 to `N / 2`, in that order. The others are the
/// conjugates of their mirror images. Otherwise it is a [`NufftPlan`](super::NufftPlan).
///
/// ```
/// use gridwave::nufft::{NufftOptions, RealNufftPlan};
/// use gridwave::{Array, Complex, Device, Sign};
///
/// let cpu = Device::cpu();
/// let x = Array::from_slice(&[std::f64::consts::FRAC_PI_2], &[1], &cpu)?;
/// let plan = RealNufftPlan::<f32>::new([&x], &[5], &NufftOptions::new())?;
/// assert_eq!((plan.modes(), plan.device()), (&[5][..], &cpu));
/// assert!(plan.tolerance() < 3.1e-6 && plan.summary()?.method.starts_with("type 1"));
///
/// let mut value = Array::full(&[1], 1.0, &cpu)?;
/// let mut modes = plan.type1(&value, Sign::Plus)?; // 1, i, -1
/// assert!((modes.to_vec()?[1] - Complex::I).norm() < 1e-4);
/// assert!((plan.type2(&modes, Sign::Minus)?.item()? - 5.0).abs() < 1e-4);
///
/// plan.type2_into(&modes, Sign::Minus, &mut value)?;
/// plan.type1_into(&value, Sign::Plus, &mut modes)?;
/// assert!((modes.to_vec()?[0] - 5.0).norm() < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct RealNufftPlan<T> {
    typed: Typed<T>,
}

impl<T: Real> RealNufftPlan<T> {
    /// As [`NufftPlan::new`](super::NufftPlan::new), for the whole number of `modes` on each axis.
    pub fn new<P: Real>(
        points: impl IntoIterator<Item: AsRef<Array<P>>>,
        modes: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        let plan = Plan::for_half_modes(T::PRECISION, &tensors(points), modes, options)?;
        Ok(Self { typed: Typed::new(plan) })
    }

    /// From `values` of shape `[batch.., points]` to modes of shape `[batch.., modes.., N / 2 + 1]`.
    pub fn type1(&self, values: impl Input<Element = T>, sign: Sign) -> Result<Array<Complex<T>>> {
        self.typed.run(FromPoints, sign, values)
    }

    /// The real part of the type 2 of such `coefficients`, in which each mode between 0 and `N / 2` counts
    /// twice. At evenly spaced points that is an inverse real FFT, without its factor.
    pub fn type2(
        &self,
        coefficients: impl Input<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Array<T>> {
        self.typed.run(ToPoints, sign, coefficients)
    }

    /// [`type1`](Self::type1) into `output`, a `&mut Array` or an [`ArrayMut`].
    pub fn type1_into<'a>(
        &self,
        values: impl Input<Element = T>,
        sign: Sign,
        output: impl Into<ArrayMut<'a, Complex<T>>>,
    ) -> Result<()> {
        self.typed.run_into(FromPoints, sign, values, output.into())
    }

    /// [`type2`](Self::type2) into `output`, a `&mut Array` or an [`ArrayMut`].
    pub fn type2_into<'a>(
        &self,
        coefficients: impl Input<Element = Complex<T>>,
        sign: Sign,
        output: impl Into<ArrayMut<'a, T>>,
    ) -> Result<()> {
        self.typed.run_into(ToPoints, sign, coefficients, output.into())
    }

    /// As [`NufftPlan::tolerance`](super::NufftPlan::tolerance).
    pub fn tolerance(&self) -> f64 {
        self.typed.plan.tolerance()
    }

    /// The method, passes and scratch of a type 1 of one item.
    pub fn summary(&self) -> Result<Summary> {
        self.typed.summary(FromPoints)
    }

    /// The whole number of modes on each axis.
    pub fn modes(&self) -> &[usize] {
        self.typed.plan.modes()
    }

    /// The device of the points, on which the transforms run.
    pub fn device(&self) -> &Device {
        self.typed.plan.device()
    }
}

impl<T: Real> fmt::Debug for RealNufftPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (points, modes, device) =
            (self.typed.plan.item_shape(FromPoints)[0], self.modes(), self.device());
        write!(f, "RealNufftPlan<{}>({points} points, modes {modes:?} on {device})", T::DTYPE)
    }
}
