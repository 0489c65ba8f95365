//! Where a scan samples the spectrum, and how densely.

use gridwave::nufft::{ModeOrder, NufftOptions, NufftPlan};
use gridwave::{Array, Device, Expr, Real, Result};

use super::density;
use super::frames::Frames;
use crate::checks::{during, invalid};

/// The largest coordinate, in cycles per pixel. The corners of a rotated cube reach 0.87, and the
/// smallest of the mistaken scales, from -1 to 1, stays beyond it.
const FARTHEST: f64 = 0.9;

/// The places in k-space at which images of one shape are sampled. It is cheap to clone.
///
/// ```
/// # use gridwave::nufft::NufftOptions;
/// # use gridwave::{Array, Device};
/// # use gridwave_imaging::mri::Trajectory;
/// # let cpu = Device::cpu();
/// let k = Array::<f32>::arange(-0.5, 0.5, 1.0 / 16.0, &cpu)?;
/// let trajectory = Trajectory::new([&k], &[16], &NufftOptions::new())?;
/// assert_eq!((trajectory.image_shape(), trajectory.sample_count()), (&[16][..], 16));
/// assert_eq!(trajectory.device(), &cpu);
///
/// let shares = trajectory.density_weights(10)?.to_vec()?;
/// assert!(shares.iter().all(|share| (16.0 * share - 1.0).abs() < 1e-3));
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Trajectory<T: Real> {
    pub(super) coordinates: Vec<Array<T>>,
    options: NufftOptions,
    pub(crate) plan: NufftPlan<T>,
    pub(super) frames: Frames,
}

impl<T: Real> Trajectory<T> {
    /// The trajectory with one array of `coordinates` for each axis of `image_shape`. They are in
    /// cycles per pixel, from -0.5 to 0.5, and have the shape `[frames.., samples]`. A scan may
    /// overshoot, or be rotated, but a coordinate beyond 0.9 is in some other unit, and an error.
    ///
    /// `options` sets the tolerance and determinism of the transforms. Its period and mode order
    /// are replaced by this module's conventions.
    pub fn new(
        coordinates: impl IntoIterator<Item: AsRef<Array<T>>>,
        image_shape: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        during("mri.trajectory", || {
            let coordinates = Vec::from_iter(coordinates.into_iter().map(|k| k.as_ref().clone()));
            let options = options.clone().period(&[1.0]).mode_order(ModeOrder::Centred);
            let shapes = Vec::from_iter(coordinates.iter().map(Array::shape));
            if shapes.iter().any(|shape| shape != &shapes[0]) {
                return Err(invalid(format!(
                    "the coordinates have shapes {shapes:?}; give them one, with the samples last"
                )));
            }
            coordinates.iter().try_for_each(check_unit)?;
            let points = coordinates.iter().map(for_coils).collect::<Result<Vec<_>>>()?;
            let plan = NufftPlan::new(points, image_shape, &options)?;
            // The plan has checked that there are coordinates, and that they have an axis.
            let shape = shapes[0][..shapes[0].len() - 1].to_vec();
            let frames = Frames { shape, device: plan.device().clone() };
            Ok(Self { coordinates, options, plan, frames })
        })
    }

    /// Each sample's share of k-space, by Pipe and Menon's iteration, in the coordinates' shape.
    /// About 10 `iterations` are enough.
    ///
    /// A share is a length, an area or a volume in cycles per pixel, so the weighted adjoint
    /// approximates the inverse. Where samples lie well over a Nyquist step apart, their shares
    /// stop growing.
    pub fn density_weights(&self, iterations: usize) -> Result<Array<T>> {
        during("mri.density_weights", || {
            if iterations == 0 {
                return Err(invalid("0 iterations measure no density; use about 10".into()));
            }
            let options = self.options.clone().tolerance(density::TOLERANCE).batch(2 * iterations);
            self.device().compiling_together(|| {
                let plan = NufftPlan::new(&self.coordinates, self.image_shape(), &options)?;
                density::weights(&plan, &self.coordinates, iterations)
            })
        })
    }

    /// The number of pixels on each axis of an image.
    pub fn image_shape(&self) -> &[usize] {
        self.plan.modes()
    }

    /// The number of samples that each coil takes in each frame.
    pub fn sample_count(&self) -> usize {
        self.coordinates[0].shape()[self.frames.shape.len()]
    }

    /// The device of the coordinates.
    pub fn device(&self) -> &Device {
        self.plan.device()
    }

    /// A weight of 1 for each sample.
    pub(super) fn unit_weights(&self) -> Result<Array<T>> {
        Array::full(self.coordinates[0].shape(), T::one(), self.device())
    }

    /// The square of each sample's distance from the centre in this `unit`, shared by the coils.
    pub(super) fn squared_radii(&self, unit: f64) -> Result<Expr<T>> {
        self.coordinates.iter().try_fold(Expr::scalar(T::zero()), |sum, axis| {
            let scaled = for_coils(axis)?.expr() / Expr::scalar(T::from_f64(unit));
            Ok(sum + scaled.powi(2))
        })
    }
}

/// An array of the shape `[frames.., samples]`, as one that broadcasts over the coils.
pub(super) fn for_coils<T: Real>(array: &Array<T>) -> Result<Array<T>> {
    if array.shape().len() > 1 { array.insert_axis(-2) } else { Ok(array.clone()) }
}

/// Refuses coordinates that cannot be in cycles per pixel. Any that are not finite are left to the
/// plan, which tells where they are.
fn check_unit<T: Real>(coordinates: &Array<T>) -> Result<()> {
    if coordinates.is_empty() {
        return Ok(());
    }
    let farthest: f64 = coordinates.expr().abs().max(..)?.item()?.into();
    let cause = match farthest {
        _ if farthest <= FARTHEST || !farthest.is_finite() => return Ok(()),
        ..1.5 => "if they run from -1 to 1, halve them, and if from 0 to 1, subtract 0.5",
        ..6.5 => "if they are in radians, divide them by 2 pi",
        _ => {
            "if they are in pixels of k-space (cycles per field of view), divide them by the \
             image's size, and if in cycles per metre, multiply them by a pixel's size"
        }
    };
    Err(invalid(format!(
        "a coordinate has the magnitude {farthest:.3}, but a trajectory is in cycles per pixel, \
         from -0.5 to 0.5; {cause}"
    )))
}
