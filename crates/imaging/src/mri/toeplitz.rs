//! The normal operator as a convolution.

use gridwave::fft::{self, FftOptions, FftPlan};
use gridwave::{Array, Complex, Expr, Real, Result};

use super::coils::{Coils, coil_axis};
use super::frames::{Frames, leading, moved_back};
use crate::checks::during;

/// The memory for the coils that are convolved together in three dimensions, unless one needs more.
const GROUP_BYTES: usize = 2 << 30;
/// The same for the spectra of their planes. Each slab costs its launches.
const SLAB_BYTES: usize = 256 << 20;

/// The normal operator of a [`Sense`](super::Sense) or a [`Subspace`](super::Subspace), as a convolution.
///
/// Its cost does not depend on the number of samples, so it wins where there are many. It keeps a
/// real array of twice the image's size on each axis, for each frame that has its own trajectory or
/// weights, and for each pair of a subspace's vectors. In three dimensions no image is ever padded to
/// that size. It is cheap to clone.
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
    matrix: Option<Matrix>,
}

/// The form of a subspace's response, which has two axes of vectors before those of the frequencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matrix {
    Symmetric,
    /// It holds the sum of its real and imaginary parts, which its transpose tells apart.
    Hermitian,
}

impl<T: Real> Toeplitz<T> {
    /// Without a `matrix`, the `response` is that of [`Trajectory::response`](super::Trajectory::response).
    pub(super) fn new(coils: Coils<T>, response: Array<T>, matrix: Option<Matrix>) -> Self {
        Self { coils, response, matrix }
    }

    /// That of a subspace, with no trajectory.
    pub(crate) fn of_arrays(
        maps: &Array<Complex<T>>,
        response: Array<T>,
        pixels: &[usize],
        matrix: Matrix,
    ) -> Result<Self> {
        let own = response.shape().len().saturating_sub(pixels.len() + 3);
        let frames =
            Frames { shape: response.shape()[..own].to_vec(), device: response.device().clone() };
        Ok(Self::new(Coils::with_frames(&frames, pixels, maps)?, response, Some(matrix)))
    }

    /// `A^H W A x`, for `images` of shape `[frames.., pixels..]`. Those of a subspace are its
    /// coefficients, of shape `[frames.., vectors, pixels..]`.
    pub fn normal(&self, images: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("toeplitz.normal", || {
            let (pixels, axis) = (&self.coils.image_shape, coil_axis(&self.coils.image_shape));
            images.device().compiling_together(|| {
                if self.matrix.is_some() {
                    let item =
                        [&[self.response.shape()[self.first_length() - 1]], &pixels[..]].concat();
                    let frames = self.coils.frames.with(
                        "coefficients",
                        images,
                        ("vectors and pixels", &item),
                    )?;
                    return self.convolve(&images.broadcast_to(&frames.of(&item))?, &self.response);
                }
                let frames = self.coils.frames.with("images", images, ("pixels", pixels))?;
                let images = images.broadcast_to(&frames.of(pixels))?.insert_axis(axis)?;
                self.convolve(&images, &self.response.insert_axis(axis)?.insert_axis(axis)?)?
                    .index_axis(axis, 0)
            })
        })
    }

    /// The response's first axis of frequencies.
    fn first_length(&self) -> usize {
        self.response.shape().len().saturating_sub(self.coils.image_shape.len())
    }

    /// For `vectors` with every frame, and a `response` with two axes of them.
    fn convolve(
        &self,
        vectors: &Array<Complex<T>>,
        response: &Array<T>,
    ) -> Result<Array<Complex<T>>> {
        let (pixels, axis) = (&self.coils.image_shape, coil_axis(&self.coils.image_shape));
        let lengths = &self.response.shape()[self.first_length()..];
        // The coils come before the vectors.
        let (images, maps) = (vectors.insert_axis(axis - 1)?, self.coils.maps.insert_axis(axis)?);
        if pixels.len() < 3 {
            let filtered = self.filter(images * &maps, response, (pixels, lengths))?;
            return maps.expr().dot(filtered, axis - 1);
        }
        // Once the first axis is transformed, each plane is a problem of its own. With the planes
        // outermost, a plane's response stays in the cache for all coils.
        let rank = images.shape().len();
        let (images, maps) = (leading(&images, -3, rank)?, leading(&maps, -3, rank)?);
        let response = leading(response, -3, rank + 1)?;
        let bytes = vectors.len().max(1) / pixels[0] * lengths[0] * size_of::<Complex<T>>();
        let mut total = Array::zeros(vectors.shape(), vectors.device())?;
        for coils in parts(self.coils.count, GROUP_BYTES / bytes.max(1)) {
            let (maps, along) = (maps.slice(-4, coils)?, FftOptions::new().axes(0));
            let mut planes = fft::fftn(&images * &maps, &along.clone().lengths(&lengths[..1]))?;
            let spectrum_bytes = 4 * planes.len() / lengths[0] * size_of::<Complex<T>>();
            for slab in parts(lengths[0], SLAB_BYTES / spectrum_bytes.max(1)) {
                let (own, response) =
                    (planes.slice(0, slab.clone())?.expr(), response.slice(0, slab.clone())?);
                let filtered = self.filter(own, &response, (&pixels[1..], &lengths[1..]))?;
                planes.slice_mut(0, slab)?.assign(filtered)?;
            }
            let sum = maps.expr().dot(fft::ifftn(planes, &along.keep(&pixels[..1]))?, -4)?;
            let sum = moved_back(&sum, -3)?;
            total.update(|total| total + sum)?;
        }
        Ok(total)
    }

    /// Pads the last axes of `images` from so many `pixels` to `lengths`, filters them, and crops them.
    fn filter(
        &self,
        images: Expr<Complex<T>>,
        response: &Array<T>,
        (pixels, lengths): (&[usize], &[usize]),
    ) -> Result<Array<Complex<T>>> {
        let (padding, axis) = (FftOptions::new().lengths(lengths), coil_axis(pixels));
        let Some(matrix) = self.matrix else {
            let (shape, response) = (images.shape()?, response.index_axis(axis, 0)?);
            let filter = FftPlan::<T>::filter(&shape, response.device(), &padding, |bin, _at| {
                bin * &response
            })?;
            return filter.run(images);
        };
        let (spectra, half) = (fft::fftn(images, &padding)?, Expr::scalar(T::from_f64(0.5)));
        let vectors = spectra.shape()[spectra.shape().len() - axis.unsigned_abs()];
        let mut mixed = Expr::scalar(Complex::new(T::zero(), T::zero()));
        for vector in 0..vectors {
            let (spectrum, column) =
                (spectra.slice(axis, vector..=vector)?, response.index_axis(axis, vector)?);
            let row = response.index_axis(axis - 1, vector)?;
            mixed = mixed
                + match matrix {
                    Matrix::Symmetric => spectrum * column,
                    Matrix::Hermitian => {
                        spectrum * Expr::complex((&column + &row) * &half, (column - row) * &half)
                    }
                };
        }
        fft::ifftn(mixed, &padding.keep(pixels))
    }
}

/// Even parts of `0..count`, each of up to `most` but at least 1.
pub(super) fn parts(count: usize, most: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let step = count.div_ceil(count.div_ceil(most.max(1)).max(1)).max(1);
    (0..count).step_by(step).map(move |start| start..count.min(start + step))
}
