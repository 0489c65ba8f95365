//! Reconstruction of non-Cartesian MRI scans with several coils, in 1 to 3 dimensions.
//!
//! With `k` in cycles per pixel, and the pixel `r` counted from index `N / 2` of each axis:
//!
//! ```text
//! sample[coil, j] = sum_r map[coil, r] image[r] exp(-2 pi i k_j.r)
//! ```
//!
//! | array | shape |
//! |---|---|
//! | each coordinate of the trajectory, and the weights | `[frames.., samples]` |
//! | samples | `[frames.., coils, samples]` |
//! | coil maps | `[frames.., coils, pixels..]` |
//! | images, and a field map | `[frames.., pixels..]` |
//! | the coefficients of a subspace | `[frames.., vectors, pixels..]` |
//!
//! `frames..` is any number of leading axes, which broadcast by NumPy's rules. So the frames may
//! share a trajectory or maps, or have their own. No call that applies an operator reads
//! anything back from the device.
//!
//! ```
//! use gridwave::nufft::NufftOptions;
//! use gridwave::{Array, Complex, Device};
//! use gridwave_imaging::mri::{CgOptions, Sense, Trajectory, coil_maps, conjugate_gradients};
//!
//! // Two coils see a point of brightness 5 in the middle of a line of 16 pixels.
//! let cpu = Device::cpu();
//! let k = Vec::from_iter((0..40).map(|j| 0.5 * (j as f32 / 13.0 - 1.5).sin()));
//! let seen = [[Complex::new(3.0, 0.0); 40], [Complex::new(0.0, 4.0); 40]];
//! let k = Array::from_slice(&k, &[40], &cpu)?;
//! let samples = Array::from_slice(seen.as_flattened(), &[2, 40], &cpu)?;
//!
//! let trajectory = Trajectory::new([&k], &[16], &NufftOptions::new())?;
//! let weights = trajectory.density_weights(10)?;
//! let maps = coil_maps(&trajectory, &samples, &weights, 0.04)?;
//! let sense = Sense::new(&trajectory, &maps)?.with_weights(&weights)?;
//! let right_side = sense.adjoint(&samples)?;
//! let image = conjugate_gradients(|x| sense.normal(x), &right_side, &CgOptions::new())?;
//! assert!((image.to_vec()?[8] - 5.0).norm() < 1e-3);
//! # gridwave::Result::<()>::Ok(())
//! ```

mod coils;
mod density;
mod frames;
mod off_resonance;
mod reciprocal;
mod response;
pub(crate) mod segments;
mod sense;
mod solver;
mod subspace;
mod toeplitz;
mod trajectory;

pub use coils::coil_maps;
pub use off_resonance::OffResonance;
pub(crate) use off_resonance::segments_for;
pub use sense::Sense;
pub(crate) use solver::iterate;
pub use solver::{CgOptions, conjugate_gradients};
pub use subspace::Subspace;
pub(crate) use toeplitz::Matrix;
pub use toeplitz::Toeplitz;
pub use trajectory::Trajectory;
