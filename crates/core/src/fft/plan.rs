//! Reusable, typed plans.

use std::fmt;
use std::marker::PhantomData;

use crate::dynamic::Values;
use crate::dynamic::fft::{Function, Plan, Stage};
use crate::error::during;
use crate::options::FftOptions;
use crate::{
    Array, ArrayMut, Complex, Device, Element, Expr, Input, Position, Real, Result, Summary,
};

/// A transform in precision `T`, from elements `I` to elements `O`, for one shape on one device.
///
/// Each constructor plans the [function](super#functions) of the same name. A plan is cheap to
/// clone, and any number of threads may use it at once. Once warm, a loop of runs asks the system
/// for no device memory.
///
/// ```
/// use gridwave::fft::{FftOptions, FftPlan};
/// use gridwave::{Array, Device, Expr};
///
/// // The power spectra of camera lines, with no array in between.
/// let cpu = Device::cpu();
/// let plan = FftPlan::<f32>::rfftn(&[1, 4], &cpu, &FftOptions::new().axes(&[-1]))?
///     .load(|counts: Expr<u16>, _at| counts.cast::<f32>() - 100.0)?
///     .store(|bin, _at| (bin.conj() * bin).re())?;
/// let mut power = Array::zeros(plan.output_shape(), &cpu)?;
/// let lines = Array::from_slice(&[101_u16, 99, 101, 99], &[1, 4], &cpu)?;
/// plan.run_into(&lines, &mut power)?;
/// assert_eq!(power.to_vec()?, [0.0, 0.0, 16.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct FftPlan<T, I = Complex<T>, O = Complex<T>> {
    plan: Plan,
    types: PhantomData<(T, I, O)>,
}

impl<T: Real> FftPlan<T> {
    /// Plans [`fftn`](super::fftn) for complex input of `shape`.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let forward = FftPlan::<f32>::fftn(&[2], &cpu, &FftOptions::new())?;
    /// let inverse = FftPlan::<f32>::ifftn(&[2], &cpu, &FftOptions::new())?;
    /// let x = Array::full(forward.input_shape(), Complex::I, forward.device())?;
    /// let spectrum = forward.run(&x)?;
    /// assert_eq!(spectrum.to_vec()?, [Complex::new(0.0, 2.0), Complex::ZERO]);
    /// assert_eq!(inverse.run(&spectrum)?.to_vec()?, x.to_vec()?);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn fftn(shape: &[usize], device: &Device, options: &FftOptions) -> Result<Self> {
        during("fft_plan.fftn", || FftPlan::of(Function::Fftn, shape, device, options))
    }

    /// Plans [`ifftn`](super::ifftn) for complex input of `shape`.
    pub fn ifftn(shape: &[usize], device: &Device, options: &FftOptions) -> Result<Self> {
        during("fft_plan.ifftn", || FftPlan::of(Function::Ifftn, shape, device, options))
    }

    /// Plans [`rfftn`](super::rfftn) for real input of `shape`.
    pub fn rfftn(
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<FftPlan<T, T, Complex<T>>> {
        during("fft_plan.rfftn", || FftPlan::of(Function::Rfftn, shape, device, options))
    }

    /// Plans [`irfftn`](super::irfftn) for a half spectrum of `shape`.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let plan = FftPlan::<f32>::irfftn(&[3], &cpu, &FftOptions::new())?;
    /// let flat = Array::full(&[3], Complex::ONE, &cpu)?;
    /// assert_eq!(plan.run(&flat)?.to_vec()?, [1.0, 0.0, 0.0, 0.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn irfftn(
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<FftPlan<T, Complex<T>, T>> {
        during("fft_plan.irfftn", || FftPlan::of(Function::Irfftn, shape, device, options))
    }

    /// Plans [`hfftn`](super::hfftn) for half of a Hermitian signal, of `shape`.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let plan = FftPlan::<f32>::hfftn(&[3], &cpu, &FftOptions::new())?;
    /// let half = Array::full(&[3], Complex::ONE, &cpu)?;
    /// assert_eq!(plan.run(&half)?.to_vec()?, [4.0, 0.0, 0.0, 0.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn hfftn(
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<FftPlan<T, Complex<T>, T>> {
        during("fft_plan.hfftn", || FftPlan::of(Function::Hfftn, shape, device, options))
    }

    /// Plans [`ihfftn`](super::ihfftn) for real input of `shape`.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let plan = FftPlan::<f32>::ihfftn(&[4], &cpu, &FftOptions::new())?;
    /// let spectrum = Array::from_slice(&[4.0, 0.0, 0.0, 0.0], &[4], &cpu)?;
    /// assert_eq!(plan.run(&spectrum)?.to_vec()?, [Complex::ONE; 3]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn ihfftn(
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<FftPlan<T, T, Complex<T>>> {
        during("fft_plan.ihfftn", || FftPlan::of(Function::Ihfftn, shape, device, options))
    }

    /// Plans [`filter`](super::filter) for complex data of `shape`.
    ///
    /// With [`lengths`](FftOptions::lengths), the data is padded with zeros to them and the result
    /// is cropped to `shape` again. The norm sets the scale of the spectrum that `response` sees.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let gains = Array::from_slice(&[0.0_f32, 1.0], &[2], &cpu)?;
    /// let less_mean = FftPlan::filter(&[2], &cpu, &FftOptions::new(), |bin, _at| bin * &gains)?;
    /// let x = Array::from_slice(&[Complex::new(0.0_f32, 2.0), Complex::ZERO], &[2], &cpu)?;
    /// assert_eq!(less_mean.run(&x)?.to_vec()?, [Complex::I, -Complex::I]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn filter(
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
        response: impl FnOnce(Expr<Complex<T>>, &Position<T>) -> Expr<Complex<T>>,
    ) -> Result<Self> {
        during("fft_plan.filter", || {
            FftPlan::of(Function::Filter, shape, device, options)?.responding(options, response)
        })
    }

    /// As [`filter`](Self::filter), for real data. The response sees the half spectrum, and it is an
    /// error unless it is Hermitian, or [declared](FftOptions::hermitian) so.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let mean = FftPlan::<f32>::real_filter(&[4], &cpu, &FftOptions::new(), |bin, at| {
    ///     at.index(0).equal(0).select(bin, Complex::ZERO)
    /// })?;
    /// assert_eq!(mean.run(Array::arange(0.0, 4.0, 1.0, &cpu)?)?.to_vec()?, [1.5; 4]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn real_filter(
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
        response: impl FnOnce(Expr<Complex<T>>, &Position<T>) -> Expr<Complex<T>>,
    ) -> Result<FftPlan<T, T, T>> {
        during("fft_plan.real_filter", || {
            FftPlan::of(Function::RealFilter, shape, device, options)?.responding(options, response)
        })
    }
}

impl<T: Real, I: Element, O: Element> FftPlan<T, I, O> {
    /// The plan that first passes each element of its input through `callback`, before cropping or
    /// padding. The callback is called once, now, and may read other arrays and change the type.
    pub fn load<S: Element>(
        &self,
        callback: impl FnOnce(Expr<S>, &Position<T>) -> Expr<I>,
    ) -> Result<FftPlan<T, S, O>> {
        during("fft_plan.load", || self.with_callback(Stage::Load, callback)).map(FftPlan::new)
    }

    /// The plan that passes each result through `callback`, after scaling. The callback is called
    /// once, now, and may read other arrays and change the type.
    ///
    /// Callbacks are typed. A factor in the data's own precision compiles:
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// let plan = FftPlan::<f64>::fftn(&[8], &Device::cpu(), &FftOptions::new())?;
    /// let factor = Array::<Complex<f64>>::zeros(&[8], &Device::cpu())?;
    /// plan.store(|value, _at| value * &factor)?;
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    ///
    /// A complex `f32` factor on complex `f64` data does not:
    ///
    /// ```compile_fail,E0277
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// let plan = FftPlan::<f64>::fftn(&[8], &Device::cpu(), &FftOptions::new())?;
    /// let factor = Array::<Complex<f32>>::zeros(&[8], &Device::cpu())?;
    /// plan.store(|value, _at| value * &factor)?;
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn store<U: Element>(
        &self,
        callback: impl FnOnce(Expr<O>, &Position<T>) -> Expr<U>,
    ) -> Result<FftPlan<T, I, U>> {
        during("fft_plan.store", || self.with_callback(Stage::Store, callback)).map(FftPlan::new)
    }

    /// Transforms `input` into a new array.
    pub fn run(&self, input: impl Input<Element = I>) -> Result<Array<O>> {
        let run = || input.lend_as(self.input_shape(), |input| self.plan.run(input));
        during("fft_plan.run", run).map(Array::typed)
    }

    /// Transforms `input` into `output`, a `&mut Array` or anything else that converts to an
    /// [`ArrayMut`]. On the CPU, both may be the caller's own memory:
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Complex, Device};
    /// let plan = FftPlan::<f32>::rfftn(&[2, 2], &Device::cpu(), &FftOptions::new())?;
    /// let (samples, mut bins) = (vec![1.0; 4], vec![Complex::ZERO; 4]);
    /// plan.run_into(&samples, &mut bins)?;
    /// assert_eq!(bins[0].re, 4.0);
    /// println!("{}", plan.summary()?);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn run_into<'a>(
        &self,
        input: impl Input<Element = I>,
        output: impl Into<ArrayMut<'a, O>>,
    ) -> Result<()> {
        let mut output = output.into();
        if let (Some((source, len)), Some(target)) = (input.as_slice(), output.as_slice())
            && let Some(direct) = self.plan.direct(len, target.len())
        {
            let _span = tracing::trace_span!("run", device = "cpu", operation = "plan").entered();
            // SAFETY: The slices have the plan's types and sizes, and the borrows keep them apart.
            unsafe { direct.run(source, target.as_mut_ptr().cast()) };
            return Ok(());
        }
        let run = |input: Values<'_>| self.plan.run_into(input, output.into_destination());
        during("fft_plan.run_into", || input.lend_as(self.input_shape(), run))
    }

    /// The shape that the input must have.
    pub fn input_shape(&self) -> &[usize] {
        self.plan.input_shape()
    }

    /// The shape of the result.
    pub fn output_shape(&self) -> &[usize] {
        self.plan.output_shape()
    }

    /// The device on which the plan runs.
    pub fn device(&self) -> &Device {
        self.plan.device()
    }

    /// The plan's method, passes and scratch. On a GPU this compiles its kernels, as a first run does.
    pub fn summary(&self) -> Result<Summary> {
        during("fft_plan.summary", || self.plan.summary())
    }

    fn new(plan: Plan) -> Self {
        Self { plan, types: PhantomData }
    }

    pub(super) fn of(
        function: Function,
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<Self> {
        Plan::new(function, T::PRECISION, shape, device, options).map(Self::new)
    }

    fn with_callback<A: Element, B: Element>(
        &self,
        stage: Stage,
        callback: impl FnOnce(Expr<A>, &Position<T>) -> Expr<B>,
    ) -> Result<Plan> {
        Position::trace(self.plan.site(stage, A::DTYPE), callback, |site, result| {
            self.plan.clone().with_callback(stage, site, result)
        })
    }

    fn responding(
        self,
        options: &FftOptions,
        response: impl FnOnce(Expr<Complex<T>>, &Position<T>) -> Expr<Complex<T>>,
    ) -> Result<Self> {
        responding(self.plan, options, response).map(Self::new)
    }
}

impl<T: Real, E: Element> FftPlan<T, E, E> {
    /// Replaces `data`, a `&mut Array` or an [`ArrayMut`], by its transform. The plan's input and
    /// output shapes must be equal.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let mut x = Array::full(&[2], Complex::<f32>::ONE, &cpu)?;
    /// FftPlan::<f32>::fftn(x.shape(), &cpu, &FftOptions::new())?.run_in_place(&mut x)?;
    /// assert_eq!(x.to_vec()?, [Complex::new(2.0, 0.0), Complex::ZERO]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn run_in_place<'a>(&self, data: impl Into<ArrayMut<'a, E>>) -> Result<()> {
        during("fft_plan.run_in_place", || self.plan.run_in_place(data.into().into_destination()))
    }
}

impl<T: Real, I: Element, O: Element> fmt::Debug for FftPlan<T, I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (input, output, device) = (self.input_shape(), self.output_shape(), self.device());
        write!(f, "FftPlan({} {input:?} to {} {output:?} on {device})", I::DTYPE, O::DTYPE)
    }
}

/// The filter `plan` with its `response`.
pub(super) fn responding<T: Real>(
    plan: Plan,
    options: &FftOptions,
    response: impl FnOnce(Expr<Complex<T>>, &Position<T>) -> Expr<Complex<T>>,
) -> Result<Plan> {
    let site = plan.site(Stage::Response(options.norm), T::PRECISION.complex());
    Position::trace(site, response, |site, result| plan.with_response(options, site, result))
}
