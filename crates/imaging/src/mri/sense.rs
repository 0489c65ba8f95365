//! The SENSE operator.

use gridwave::{Array, Complex, Real, Result, Sign};

use super::coils::Coils;
use super::frames::Frames;
use super::trajectory::for_coils;
use super::{Toeplitz, Trajectory};
use crate::checks::during;

/// The operator `A` from images to the samples of every coil, with a weight `W` for each sample.
///
/// The image that minimises `sum W |A x - y|^2` solves `normal(x) = adjoint(y)`. Maps and weights
/// are applied as the transforms load their input and as the coils are summed, so they cost no pass
/// of their own. It is cheap to clone.
///
/// ```
/// # use gridwave::nufft::NufftOptions;
/// # use gridwave::{Array, Complex, Device};
/// # use gridwave_imaging::mri::{Sense, Trajectory};
/// # let cpu = Device::cpu();
/// // One even coil, and a full Cartesian line.
/// let k = Array::<f32>::arange(-0.5, 0.5, 1.0 / 16.0, &cpu)?;
/// let trajectory = Trajectory::new([&k], &[16], &NufftOptions::new())?;
/// let maps = Array::full(&[1, 16], Complex::ONE, &cpu)?;
/// let weights = Array::full(&[16], 1.0 / 16.0, &cpu)?;
/// let sense = Sense::new(&trajectory, &maps)?.with_weights(&weights)?;
///
/// let image = Array::<f32>::linspace(0.0, 1.0, 16, &cpu)?.expr().cast().eval()?;
/// let samples = sense.forward(&image)?;
/// let convolved = sense.toeplitz()?.normal(&image)?;
/// for again in [sense.adjoint(&samples)?, sense.normal(&image)?, convolved] {
///     assert!((again - &image).norm(..)?.item()? < 1e-4);
/// }
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Sense<T: Real> {
    pub(super) trajectory: Trajectory<T>,
    pub(super) coils: Coils<T>,
    /// Shared by the coils.
    weights: Option<Array<T>>,
    /// Those of the trajectory and the maps alone, which new weights must fit.
    unweighted_frames: Frames,
}

impl<T: Real> Sense<T> {
    /// The operator for coil `maps` of shape `[frames.., coils, pixels..]`, with weights of 1.
    pub fn new(trajectory: &Trajectory<T>, maps: &Array<Complex<T>>) -> Result<Self> {
        let coils = during("sense.new", || Coils::new(trajectory, maps))?;
        let unweighted_frames = coils.frames.clone();
        Ok(Self { trajectory: trajectory.clone(), coils, weights: None, unweighted_frames })
    }

    /// The same operator with these `weights`, of shape `[frames.., samples]`. A weight of zero
    /// leaves a sample out, so frames with fewer samples can be padded.
    pub fn with_weights(&self, weights: &Array<T>) -> Result<Self> {
        during("sense.with_weights", || {
            let (mut coils, item) = (self.coils.clone(), [self.trajectory.sample_count()]);
            coils.frames = self.unweighted_frames.with("weights", weights, ("samples", &item))?;
            Ok(Self { coils, weights: Some(for_coils(weights)?), ..self.clone() })
        })
    }

    /// `A x`: from `[frames.., pixels..]` to `[frames.., coils, samples]`. No weights are applied.
    pub fn forward(&self, images: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("sense.forward", || {
            self.trajectory.plan.type2(self.coils.expand(images)?.0, Sign::Minus)
        })
    }

    /// `A^H W y`: the adjoint of [`forward`](Self::forward), where samples count by their weights.
    pub fn adjoint(&self, samples: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("sense.adjoint", || {
            let item = [self.coils.count, self.trajectory.sample_count()];
            self.coils.frames.with("samples", samples, ("coils and samples", &item))?;
            let weighted = self.weights.as_ref().map_or_else(|| samples.expr(), |w| samples * w);
            samples.device().compiling_together(|| {
                self.coils.combine(self.trajectory.plan.type1(weighted, Sign::Plus)?)
            })
        })
    }

    /// `A^H W A x`, by two NUFFTs.
    pub fn normal(&self, images: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("sense.normal", || {
            images.device().compiling_together(|| self.adjoint(&self.forward(images)?))
        })
    }

    /// Prepares [`normal`](Self::normal) as a convolution, at the cost of 1, 2 or 4 NUFFTs in 1, 2 or 3
    /// dimensions, for each frame that has its own trajectory or weights.
    pub fn toeplitz(&self) -> Result<Toeplitz<T>> {
        during("sense.toeplitz", || {
            Ok(self.with_response(self.trajectory.response(&self.weights()?)?))
        })
    }

    /// Those of the samples, which broadcast over the coils.
    pub(super) fn weights(&self) -> Result<Array<T>> {
        self.weights.clone().map_or_else(|| for_coils(&self.trajectory.unit_weights()?), Ok)
    }

    /// The same from what [`Trajectory::response`] gave.
    pub(crate) fn with_response(&self, response: Array<T>) -> Toeplitz<T> {
        Toeplitz::new(self.coils.clone(), response, None)
    }
}
