//! A transform for one shape of batch, with callbacks.

use std::fmt;
use std::marker::PhantomData;

use crate::dynamic::Values;
use crate::dynamic::nufft::Operator;
use crate::error::during;
use crate::{
    Array, ArrayMut, Complex, Device, Element, Expr, Input, Position, Real, Result, Summary,
};

/// One type of NUFFT, with its sign and the shape of its batch, from elements `I` to elements `O`.
///
/// It takes callbacks as an [`FftPlan`](crate::fft::FftPlan) does, and they run inside the
/// transform's own passes. It shares the points of the plan that made it, and is cheap to clone.
///
/// ```
/// use gridwave::nufft::{NufftOptions, NufftPlan};
/// use gridwave::{Array, Complex, Device, Expr, Sign};
///
/// // Each coil's image from real samples, weighted on the way in and unmixed on the way out.
/// let cpu = Device::cpu();
/// let k = Array::from_slice(&[0.0_f32, 1.0], &[2], &cpu)?;
/// let weights = Array::from_slice(&[0.5_f32, 2.0], &[2], &cpu)?;
/// let maps = Array::from_slice(&[Complex::<f32>::I; 12], &[3, 4], &cpu)?;
/// let regrid = NufftPlan::<f32>::new([&k], &[4], &NufftOptions::new())?
///     .type1_operator(&[3], Sign::Plus)?
///     .load(|sample: Expr<f32>, _at| (sample * &weights).cast())?
///     .store(|pixel, _at| (pixel * maps.expr().conj()).im())?;
/// let images = regrid.run(Array::from_slice(&[1.0; 6], &[3, 2], &cpu)?)?;
/// assert!((images.to_vec()?[2] + 2.5).abs() < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct NufftOperator<T, I = Complex<T>, O = Complex<T>> {
    operator: Operator,
    types: PhantomData<(T, I, O)>,
}

impl<T: Real, I: Element, O: Element> NufftOperator<T, I, O> {
    /// The operator that first passes each element of its input through `callback`. The callback is
    /// called once, now, and may read other arrays and change the type.
    pub fn load<S: Element>(
        &self,
        callback: impl FnOnce(Expr<S>, &Position<T>) -> Expr<I>,
    ) -> Result<NufftOperator<T, S, O>> {
        let attach = |site: &_, result: &_| self.operator.clone().with_load(site, result);
        let traced = || Position::trace(self.operator.load_site(S::DTYPE), callback, attach);
        during("nufft_operator.load", traced).map(NufftOperator::new)
    }

    /// The operator that passes each result through `callback`, on the terms of
    /// [`load`](Self::load).
    pub fn store<U: Element>(
        &self,
        callback: impl FnOnce(Expr<O>, &Position<T>) -> Expr<U>,
    ) -> Result<NufftOperator<T, I, U>> {
        let attach = |site: &_, result: &_| self.operator.clone().with_store(site, result);
        let traced = || Position::trace(self.operator.store_site(), callback, attach);
        during("nufft_operator.store", traced).map(NufftOperator::new)
    }

    /// Transforms `input` into a new array.
    pub fn run(&self, input: impl Input<Element = I>) -> Result<Array<O>> {
        let run = || input.lend_as(self.input_shape(), |input| self.operator.run(input));
        during("nufft_operator.run", run).map(Array::typed)
    }

    /// Transforms `input` into `output`, a `&mut Array` or an [`ArrayMut`].
    ///
    /// ```
    /// # use gridwave::nufft::{NufftOptions, NufftPlan};
    /// # use gridwave::{Array, Complex, Device, Sign};
    /// # let cpu = Device::cpu();
    /// # let k = Array::from_slice(&[0.0_f32, 1.0], &[2], &cpu)?;
    /// let plan = NufftPlan::<f32>::new([&k], &[4], &NufftOptions::new())?;
    /// let regrid = plan.type1_operator(&[3], Sign::Plus)?;
    /// let samples = Array::full(regrid.input_shape(), Complex::ONE, regrid.device())?;
    /// let mut images = Array::zeros(regrid.output_shape(), regrid.device())?;
    /// regrid.run_into(&samples, &mut images)?;
    /// assert!((images.to_vec()?[2] - 2.0).norm() < 1e-4);
    /// println!("{}", regrid.summary()?);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn run_into<'a>(
        &self,
        input: impl Input<Element = I>,
        output: impl Into<ArrayMut<'a, O>>,
    ) -> Result<()> {
        let run =
            |input: Values<'_>| self.operator.run_into(input, output.into().into_destination());
        during("nufft_operator.run_into", || input.lend_as(self.input_shape(), run))
    }

    /// The shape that the input must have.
    pub fn input_shape(&self) -> &[usize] {
        self.operator.ends.input_shape()
    }

    /// The shape of the result.
    pub fn output_shape(&self) -> &[usize] {
        self.operator.ends.output_shape()
    }

    /// The device on which the operator runs.
    pub fn device(&self) -> &Device {
        &self.operator.ends.device
    }

    /// The operator's method, passes and scratch.
    pub fn summary(&self) -> Result<Summary> {
        during("nufft_operator.summary", || self.operator.summary())
    }

    pub(super) fn new(operator: Operator) -> Self {
        Self { operator, types: PhantomData }
    }
}

impl<T: Real, I: Element, O: Element> fmt::Debug for NufftOperator<T, I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (input, output, device) = (self.input_shape(), self.output_shape(), self.device());
        write!(f, "NufftOperator({} {input:?} to {} {output:?} on {device})", I::DTYPE, O::DTYPE)
    }
}
