//! Types 1 and 2.

use std::fmt;

use super::operator::NufftOperator;
use super::shared::{Typed, tensors};
use crate::dynamic::nufft::Direction::{FromPoints, ToPoints};
use crate::dynamic::nufft::Plan;
use crate::error::during;
use crate::options::NufftOptions;
use crate::{Array, ArrayMut, Complex, Device, Input, IntoExpr, Real, Result, Sign, Summary};

/// Transforms of types 1 and 2 for some points, on values of type `Complex<T>`.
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
/// let plan = NufftPlan::new([&x], &[4], &NufftOptions::new().tolerance(1e-5))?;
/// let values = Array::from_slice(&[Complex::new(1.0_f32, 0.0)], &[1], &cpu)?;
/// let modes = plan.type1(&values, Sign::Plus)?.to_vec()?; // -1, -i, 1, i
/// assert!((modes[3] - Complex::I).norm() < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct NufftPlan<T> {
    typed: Typed<T>,
    options: NufftOptions,
}

impl<T: Real> NufftPlan<T> {
    /// The plan beneath the types.
    #[doc(hidden)]
    pub fn untyped(&self) -> std::sync::Arc<Plan> {
        self.typed.plan.clone()
    }

    /// Plans for `points`, which are one array of coordinates for each of the 1 to 3 axes of
    /// `modes`. Their precision need not be that of the values. Coordinates are folded into the
    /// period. It is an error if they lie so far out that the [floor](Self::tolerance) is above both
    /// the tolerance and 1e-3.
    ///
    /// The arrays have the shape `[points]`, or `[sets.., points]` for sets of points that
    /// broadcast against the batch: with `[frames, 1, points]`, each frame's coils share a set.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::<f32>::linspace(-3.0, 3.0, 100, &cpu)?;
    /// let plan = NufftPlan::<f32>::new([&x, &x], &[16, 32], &NufftOptions::new())?;
    /// assert_eq!((plan.modes(), plan.device()), (&[16, 32][..], &cpu));
    /// assert!(plan.tolerance() < 3.1e-6);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn new<P: Real>(
        points: impl IntoIterator<Item: AsRef<Array<P>>>,
        modes: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        let plan = Plan::for_modes(T::PRECISION, &tensors(points), modes, options)?;
        Ok(Self { typed: Typed::new(plan), options: options.clone() })
    }

    /// Replaces the points by any number of others, and keeps the modes and the options. Clones of
    /// the plan keep the old points, and so does the plan itself if this fails.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Device, Sign};
    /// # let cpu = Device::cpu();
    /// let x = Array::<f32>::linspace(-3.0, 3.0, 100, &cpu)?;
    /// let mut plan = NufftPlan::<f32>::new([&x], &[16], &NufftOptions::new())?;
    /// plan.set_points([x.slice(0, ..40)?])?;
    /// assert_eq!(plan.type2(Array::zeros(&[16], &cpu)?, Sign::Minus)?.shape(), [40]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn set_points<P: Real>(
        &mut self,
        points: impl IntoIterator<Item: AsRef<Array<P>>>,
    ) -> Result<()> {
        let points = tensors(points);
        self.typed = Typed::new(during("nufft.set_points", || {
            self.typed.plan.require_own(&points)?;
            Plan::for_modes(T::PRECISION, &points, self.modes(), &self.options)
        })?);
        Ok(())
    }

    /// From `values` of shape `[batch.., points]` to modes of shape `[batch.., modes..]`.
    pub fn type1(
        &self,
        values: impl Input<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Array<Complex<T>>> {
        self.typed.run(FromPoints, sign, values)
    }

    /// From `coefficients` of shape `[batch.., modes..]` to values of shape `[batch.., points]`.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Complex, Device, Sign};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[0.5_f64], &[1], &cpu)?;
    /// let plan = NufftPlan::<f64>::new([&x], &[3], &NufftOptions::new())?;
    /// let sum = plan.type2(Array::full(&[3], Complex::ONE, &cpu)?, Sign::Minus)?.item()?;
    /// assert!((sum - 1.0 - 2.0 * 0.5_f64.cos()).norm() < 1e-5);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn type2(
        &self,
        coefficients: impl Input<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Array<Complex<T>>> {
        self.typed.run(ToPoints, sign, coefficients)
    }

    /// [`type1`](Self::type1) into `output`, a `&mut Array` or an [`ArrayMut`].
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Complex, Device, Sign};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[0.5_f64], &[1], &cpu)?;
    /// let plan = NufftPlan::<f64>::new([&x], &[3], &NufftOptions::new())?;
    /// let mut value = Array::full(&[1], Complex::ONE, &cpu)?;
    /// let mut modes = Array::zeros(&[3], &cpu)?;
    /// plan.type1_into(&value, Sign::Plus, &mut modes)?;
    /// plan.type2_into(&modes, Sign::Minus, &mut value)?;
    /// assert!((value.item()? - 3.0).norm() < 1e-4);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn type1_into<'a>(
        &self,
        values: impl Input<Element = Complex<T>>,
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
        output: impl Into<ArrayMut<'a, Complex<T>>>,
    ) -> Result<()> {
        self.typed.run_into(ToPoints, sign, coefficients, output.into())
    }

    /// [`type1`](Self::type1) for a `batch` of this shape, ready to take callbacks.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Complex, Device, Sign};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[0.5_f64], &[1], &cpu)?;
    /// let plan = NufftPlan::<f64>::new([&x], &[3], &NufftOptions::new())?;
    /// let magnitudes = plan.type1_operator(&[], Sign::Plus)?.store(|mode, _at| mode.abs())?;
    /// let flat = magnitudes.run(Array::full(&[1], Complex::I, &cpu)?)?.to_vec()?;
    /// assert!(flat.iter().all(|magnitude| (magnitude - 1.0).abs() < 1e-5));
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn type1_operator(&self, batch: &[usize], sign: Sign) -> Result<NufftOperator<T>> {
        during("nufft.type1_operator", || self.typed.operator(FromPoints, sign, batch))
    }

    /// [`type2`](Self::type2) for a `batch` of this shape, ready to take callbacks.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Device, Expr, Sign};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[0.5_f64], &[1], &cpu)?;
    /// let plan = NufftPlan::<f64>::new([&x], &[3], &NufftOptions::new())?;
    /// let of_reals = plan.type2_operator(&[], Sign::Plus)?.load(|f: Expr<f64>, _at| f.cast())?;
    /// let cosine = of_reals.run(Array::from_slice(&[0.5, 0.0, 0.5], &[3], &cpu)?)?.item()?;
    /// assert!((cosine - 0.5_f64.cos()).norm() < 1e-5);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn type2_operator(&self, batch: &[usize], sign: Sign) -> Result<NufftOperator<T>> {
        during("nufft.type2_operator", || self.typed.operator(ToPoints, sign, batch))
    }

    /// The gradient of `Re sum conj(cotangent) * type1(values, sign)` with respect to the points:
    /// for each axis, an array of the coordinates' shape. Items that share a set of points add up.
    ///
    /// The gradient with respect to the values is the type 2 of `cotangent`, with the other sign.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Complex, Device, Sign};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[0.5_f64], &[1], &cpu)?;
    /// let plan = NufftPlan::<f64>::new([&x], &[3], &NufftOptions::new())?;
    /// // The cotangent picks mode 1, whose real part is cos x.
    /// let cotangent = Array::from_slice(&[0.0, 0.0, 1.0], &[3], &cpu)?.expr().cast();
    /// let value = Array::full(&[1], Complex::ONE, &cpu)?;
    /// let slopes = plan.type1_point_gradients(&value, cotangent, Sign::Plus)?;
    /// assert!((slopes[0].item()? + 0.5_f64.sin()).abs() < 1e-5);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn type1_point_gradients(
        &self,
        values: impl IntoExpr<Element = Complex<T>>,
        cotangent: impl IntoExpr<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Vec<Array<T>>> {
        self.typed.gradients(FromPoints, sign, true, values, cotangent)
    }

    /// As [`type1_point_gradients`](Self::type1_point_gradients), for `type2(coefficients, sign)`.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Complex, Device, Sign};
    /// // Only mode 1 is set, so the real part of the result is cos x.
    /// let (cpu, zero, one) = (Device::cpu(), Complex::<f64>::ZERO, Complex::ONE);
    /// let x = Array::from_slice(&[0.5], &[1], &cpu)?;
    /// let plan = NufftPlan::new([&x], &[3], &NufftOptions::new())?;
    /// let modes = Array::from_slice(&[zero, zero, one], &[3], &cpu)?;
    /// let cotangent = Array::from_slice(&[one], &[1], &cpu)?;
    /// let slopes = plan.type2_point_gradients(&modes, &cotangent, Sign::Plus)?;
    /// assert!((slopes[0].item()? + 0.5_f64.sin()).abs() < 1e-5);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn type2_point_gradients(
        &self,
        coefficients: impl IntoExpr<Element = Complex<T>>,
        cotangent: impl IntoExpr<Element = Complex<T>>,
        sign: Sign,
    ) -> Result<Vec<Array<T>>> {
        self.typed.gradients(ToPoints, sign, true, coefficients, cotangent)
    }

    /// The error that the plan stays under: the tolerance asked for, or the floor if larger. The
    /// floor rises by 2e-16 times the longest axis's modes times `max(1, 2 max|x / period|)`.
    pub fn tolerance(&self) -> f64 {
        self.typed.plan.tolerance()
    }

    /// The method, passes and scratch of a type 1 of one item. An operator tells them for any batch.
    ///
    /// ```
    /// # use gridwave::nufft::{NufftPlan, NufftOptions};
    /// # use gridwave::{Array, Device};
    /// let x = Array::<f32>::linspace(-3.0, 3.0, 100, &Device::cpu())?;
    /// let plan = NufftPlan::<f32>::new([&x], &[64], &NufftOptions::new())?;
    /// assert!(plan.summary()?.method.starts_with("type 1"));
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn summary(&self) -> Result<Summary> {
        self.typed.summary(FromPoints)
    }

    /// The number of modes on each axis.
    pub fn modes(&self) -> &[usize] {
        self.typed.plan.item_shape(ToPoints)
    }

    /// The device of the points, on which the transforms run.
    pub fn device(&self) -> &Device {
        self.typed.plan.device()
    }
}

impl<T: Real> fmt::Debug for NufftPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (points, modes, device) =
            (self.typed.plan.item_shape(FromPoints)[0], self.modes(), self.device());
        write!(f, "NufftPlan<{}>({points} points, modes {modes:?} on {device})", T::DTYPE)
    }
}
