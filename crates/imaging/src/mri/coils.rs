//! Coil maps: their estimate from a scan, and their part in the operators.

use gridwave::{Array, Complex, Expr, Real, Result, Sign};

use super::Trajectory;
use super::frames::{Frames, coil_count};
use super::reciprocal::reciprocal_or_zero;
use super::trajectory::for_coils;
use crate::checks::{during, invalid};

/// Each coil's sensitivity, from the centre of k-space: its blurred image, over the root sum of
/// squares of all the coils' blurred images. Where those are all zero, so are the maps.
///
/// A blurred image is the adjoint of `weights * samples * exp(-(|k| / radius)^2)`. The `radius` is
/// in cycles per pixel, and the scan should be fully sampled out to it; 0.04 is typical. The maps
/// take on the smooth part of the image's phase. Each frame gets its own.
///
/// ```
/// # use gridwave::nufft::NufftOptions;
/// # use gridwave::{Array, Device};
/// # use gridwave_imaging::mri::{Trajectory, coil_maps};
/// # let cpu = Device::cpu();
/// let k = Array::<f32>::arange(-0.5, 0.5, 1.0 / 16.0, &cpu)?;
/// let trajectory = Trajectory::new([&k], &[16], &NufftOptions::new())?;
/// // Two coils see a point in the middle, with gains of 3 and 4.
/// let gains = Array::from_slice(&[3.0_f32, 4.0], &[2, 1], &cpu)?.broadcast_to(&[2, 16])?;
/// let samples = gains.expr().cast().eval()?;
/// let maps = coil_maps(&trajectory, &samples, &trajectory.density_weights(10)?, 0.04)?;
/// assert!((maps.to_vec()?[8] - 0.6).norm() < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn coil_maps<T: Real>(
    trajectory: &Trajectory<T>,
    samples: &Array<Complex<T>>,
    weights: &Array<T>,
    radius: f64,
) -> Result<Array<Complex<T>>> {
    during("mri.coil_maps", || {
        if !(radius > 0.0 && T::from_f64(radius).is_normal()) {
            return Err(invalid(format!(
                "the radius is {radius:?}; give a positive one in cycles per pixel, such as 0.04"
            )));
        }
        let (coils, count) = (coil_count("samples", samples, 1)?, trajectory.sample_count());
        (trajectory.frames.with("samples", samples, ("coils and samples", &[coils, count]))?)
            .with("weights", weights, ("samples", &[count]))?;
        let window = ((-trajectory.squared_radii(radius)?).exp() * for_coils(weights)?).eval()?;
        let mut maps = trajectory.plan.type1(samples * window, Sign::Plus)?;

        let axis = coil_axis(trajectory.image_shape());
        let scale = reciprocal_or_zero(maps.expr().norm(axis)?.insert_axis(axis)?.expr());
        maps.update(|maps| maps * scale)?;
        Ok(maps)
    })
}

/// Checked maps, with the frames of the whole operator that they belong to.
#[derive(Clone, Debug)]
pub(super) struct Coils<T: Real> {
    pub maps: Array<Complex<T>>,
    pub count: usize,
    pub image_shape: Vec<usize>,
    pub frames: Frames,
}

impl<T: Real> Coils<T> {
    pub fn new(trajectory: &Trajectory<T>, maps: &Array<Complex<T>>) -> Result<Self> {
        Self::with_frames(&trajectory.frames, trajectory.image_shape(), maps)
    }

    /// Beside other arrays with these `frames`.
    pub fn with_frames(
        frames: &Frames,
        pixels: &[usize],
        maps: &Array<Complex<T>>,
    ) -> Result<Self> {
        let image_shape = pixels.to_vec();
        let count = coil_count("maps", maps, image_shape.len())?;
        let item = [&[count], &image_shape[..]].concat();
        let frames = frames.with("maps", maps, ("coils and pixels", &item))?;
        Ok(Self { maps: maps.clone(), count, image_shape, frames })
    }

    /// What each coil sees of `images` in every frame, for a transform to load; and its shape.
    pub fn expand(&self, images: &Array<Complex<T>>) -> Result<(Expr<Complex<T>>, Vec<usize>)> {
        let frames = self.frames.with("images", images, ("pixels", &self.image_shape))?;
        let shape = frames.of(&[&[self.count], &self.image_shape[..]].concat());
        let images = images.insert_axis(coil_axis(&self.image_shape))?.broadcast_to(&shape)?;
        Ok((images * &self.maps, shape))
    }

    /// The adjoint of [`expand`](Self::expand), in one pass.
    pub fn combine(&self, coil_images: Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        self.maps.expr().dot(coil_images, coil_axis(&self.image_shape))
    }
}

pub(super) fn coil_axis(image_shape: &[usize]) -> isize {
    -1 - image_shape.len() as isize
}
