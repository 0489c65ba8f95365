//! The normal operator as a convolution.

use gridwave::fft::{FftOptions, FftPlan, next_fast_len};
use gridwave::{Array, Complex, Real, Result, Sign};

use super::Trajectory;
use super::coils::Coils;
use crate::checks::during;

/// The normal operator of a [`Sense`](super::Sense), as one padded filter for each coil.
///
/// Its cost does not depend on the number of samples, so it wins where there are many. It keeps a
/// real array of twice the image's size on each axis, for each frame that has its own trajectory or
/// weights. It is cheap to clone.
///
/// ```
/// # use gridwave::nufft::NufftOptions;
/// # use gridwave::{Array, Complex, Device};
/// # use gridwave_imaging::mri::{Sense, Trajectory};
/// # let cpu = Device::cpu();
/// # let k = Array::from_slice(&[-0.3, 0.1, 0.45], &[3], &cpu)?;
/// # let maps = Array::from_slice(&[Complex::<f64>::I; 8], &[2, 4], &cpu)?;
/// # let image = Array::from_slice(&[Complex::ONE; 4], &[4], &cpu)?;
/// let sense = Sense::new(&Trajectory::new([&k], &[4], &NufftOptions::new())?, &maps)?;
/// let difference = sense.toeplitz()?.normal(&image)? - sense.normal(&image)?;
/// assert!(difference.abs().sum(..)?.item()? < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Toeplitz<T: Real> {
    coils: Coils<T>,
    /// The spectrum of the point spread function, shared by the coils.
    response: Array<T>,
    padding: FftOptions,
}

impl<T: Real> Toeplitz<T> {
    /// The `response` is that of [`Trajectory::response`].
    pub(super) fn new(coils: Coils<T>, response: Array<T>) -> Self {
        let lengths =
            &response.shape()[response.shape().len().saturating_sub(coils.image_shape.len())..];
        Self { padding: FftOptions::new().lengths(lengths), coils, response }
    }

    /// `A^H W A x`, for `images` of shape `[frames.., pixels..]`.
    pub fn normal(&self, images: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("toeplitz.normal", || {
            let (coil_images, shape) = self.coils.expand(images)?;
            let filter =
                FftPlan::<T>::filter(&shape, images.device(), &self.padding, |bin, _at| {
                    bin * &self.response
                })?;
            images.device().compiling_together(|| self.coils.combine(filter.run(coil_images)?))
        })
    }
}

impl<T: Real> Trajectory<T> {
    /// The spectrum of the point spread function, for `weights` that broadcast over the coils.
    pub(crate) fn response(&self, weights: &Array<T>) -> Result<Array<T>> {
        // Two pixels are under N apart, so a circular convolution of 2N or more never wraps.
        let lengths = self.image_shape().iter().map(|pixels| next_fast_len(2 * pixels));
        let lengths = lengths.collect::<Result<Vec<_>>>()?;
        let (padding, device) = (FftOptions::new().lengths(&lengths), self.device());
        device.compiling_together(|| {
            let weights = weights.expr().cast::<Complex<T>>();
            let point_spread = self.plan_once(&lengths)?.type1(weights, Sign::Plus)?;
            // Real weights make it Hermitian, except at half the length, where no pixel reads it.
            FftPlan::<T>::fftn(point_spread.shape(), device, &padding)?
                .store(|bin, _at| bin.re())?
                .run(point_spread)
        })
    }
}
