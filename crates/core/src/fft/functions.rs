//! Transforms that plan and run in one call.

use super::plan::responding;
use crate::dynamic::fft::{Function, Plan};
use crate::element::sealed::Precise;
use crate::error::during;
use crate::options::FftOptions;
use crate::{Array, Complex, Element, Expr, Inexact, Input, IntoAxes, Position, Real, Result};

/// The discrete Fourier transform of complex or real values, with the sign minus.
///
/// ```
/// use gridwave::fft::{self, FftOptions};
/// use gridwave::{Array, Complex, Device};
///
/// let x = Array::from_slice(&[0.0_f64, 1.0, 0.0, 0.0], &[4], &Device::cpu())?;
/// let spectrum = fft::fftn(&x, &FftOptions::new())?;
/// assert_eq!(spectrum.to_vec()?, [Complex::ONE, -Complex::I, -Complex::ONE, Complex::I]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn fftn<T: Inexact>(
    input: impl Input<Element = T>,
    options: &FftOptions,
) -> Result<Array<Complex<T::Real>>> {
    transform("fft.fftn", Function::Fftn, input, options)
}

/// The inverse of [`fftn`].
///
/// ```
/// # use gridwave::fft::FftOptions;
/// # use gridwave::{Array, Complex, Device, fft};
/// # let cpu = Device::cpu();
/// let spectrum = Array::from_slice(&[3.0_f32, 1.0], &[2], &cpu)?;
/// let x = fft::ifftn(&spectrum, &FftOptions::new())?;
/// assert_eq!(x.to_vec()?, [Complex::new(2.0, 0.0), Complex::ONE]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn ifftn<T: Inexact>(
    input: impl Input<Element = T>,
    options: &FftOptions,
) -> Result<Array<Complex<T::Real>>> {
    transform("fft.ifftn", Function::Ifftn, input, options)
}

/// [`fftn`] of real values, keeping the first `n / 2 + 1` bins of the last transformed axis.
///
/// ```
/// # use gridwave::fft::FftOptions;
/// # use gridwave::{Array, Complex, Device, fft};
/// # let cpu = Device::cpu();
/// let x = Array::from_slice(&[0.0_f32, 1.0, 0.0, 0.0], &[4], &cpu)?;
/// let spectrum = fft::rfftn(&x, &FftOptions::new())?;
/// assert_eq!(spectrum.to_vec()?, [Complex::ONE, -Complex::I, -Complex::ONE]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn rfftn<T: Real>(
    input: impl Input<Element = T>,
    options: &FftOptions,
) -> Result<Array<Complex<T>>> {
    transform("fft.rfftn", Function::Rfftn, input, options)
}

/// The inverse of [`rfftn`]. It ignores the imaginary parts of the zero and Nyquist bins.
///
/// From `m` bins it makes `2 (m - 1)` values, so an odd length must be given:
///
/// ```
/// use gridwave::fft::{self, FftOptions};
/// use gridwave::{Array, Device};
///
/// let x = Array::<f32>::zeros(&[5], &Device::cpu())?;
/// let spectrum = fft::rfftn(&x, &FftOptions::new())?;
/// assert_eq!(fft::irfftn(&spectrum, &FftOptions::new())?.shape(), [4]);
/// assert_eq!(fft::irfftn(&spectrum, &FftOptions::new().lengths(&[5]))?.shape(), [5]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn irfftn<T: Inexact>(
    input: impl Input<Element = T>,
    options: &FftOptions,
) -> Result<Array<T::Real>> {
    transform("fft.irfftn", Function::Irfftn, input, options)
}

/// The real spectrum of a Hermitian signal, given its first half along the last transformed axis.
/// Lengths are as in [`irfftn`], and the sign and the norm as in [`fftn`].
///
/// ```
/// # use gridwave::fft::FftOptions;
/// # use gridwave::{Array, Device, fft};
/// # let cpu = Device::cpu();
/// let half = Array::from_slice(&[0.0_f32, 1.0, 0.0], &[3], &cpu)?;
/// assert_eq!(fft::hfftn(&half, &FftOptions::new())?.to_vec()?, [2.0, 0.0, -2.0, 0.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn hfftn<T: Inexact>(
    input: impl Input<Element = T>,
    options: &FftOptions,
) -> Result<Array<T::Real>> {
    transform("fft.hfftn", Function::Hfftn, input, options)
}

/// The inverse of [`hfftn`].
///
/// ```
/// # use gridwave::fft::FftOptions;
/// # use gridwave::{Array, Complex, Device, fft};
/// # let cpu = Device::cpu();
/// let spectrum = Array::from_slice(&[2.0_f32, 0.0, -2.0, 0.0], &[4], &cpu)?;
/// let half = fft::ihfftn(&spectrum, &FftOptions::new())?;
/// assert_eq!(half.to_vec()?, [Complex::ZERO, Complex::ONE, Complex::ZERO]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn ihfftn<T: Real>(
    input: impl Input<Element = T>,
    options: &FftOptions,
) -> Result<Array<Complex<T>>> {
    transform("fft.ihfftn", Function::Ihfftn, input, options)
}

/// Transforms along `axes`, passes each bin through `response`, and transforms back, with the
/// middle passes merged.
///
/// For complex data this is [`fftn`] and [`ifftn`]. For real data it is [`rfftn`] and [`irfftn`],
/// so `response` sees the half spectrum. It is called once, and may read other arrays that
/// broadcast to the spectrum's shape.
///
/// Real data has a real result only if the response is Hermitian, and any other is an error. Cast
/// the data to complex for such a response.
///
/// ```
/// use gridwave::{Array, Complex, Device, fft};
///
/// let x = Array::from_slice(&[3.0_f32, 1.0, 3.0, 1.0], &[4], &Device::cpu())?;
/// let low_passed = fft::filter(&x, 0, |spectrum, at| {
///     at.frequency(0).abs().less(0.3).select(spectrum, Complex::ZERO)
/// })?;
/// assert_eq!(low_passed.to_vec()?, [2.0; 4]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn filter<T: Inexact>(
    input: impl Input<Element = T>,
    axes: impl IntoAxes,
    response: impl FnOnce(Expr<Complex<T::Real>>, &Position<T::Real>) -> Expr<Complex<T::Real>>,
) -> Result<Array<T>> {
    let options = FftOptions::new().axes(axes);
    let function = if T::DTYPE.is_complex() { Function::Filter } else { Function::RealFilter };
    let filtered = input.lend(|input| {
        let source = input.to_source()?;
        let plan = Plan::for_call(
            function,
            T::Real::PRECISION,
            &source.formula.shape,
            &source.device,
            &options,
        )?;
        responding(plan, &options, response)?.run(input)
    });
    during("fft.filter", || filtered.map(Array::typed))
}

pub(super) fn transform<O: Element>(
    name: &'static str,
    function: Function,
    input: impl Input,
    options: &FftOptions,
) -> Result<Array<O>> {
    during(name, || input.lend(|input| Plan::once(function, input, options)).map(Array::typed))
}
