//! Fast Fourier, cosine and sine transforms, filters and convolutions, of any length and along any axes.
//!
//! Signs, norms, negative axes, cropping and padding mean what they do in NumPy. The one exception
//! is a repeated axis, which is an error. The relative L2 error stays under 1e-6 in `f32` and 3e-15
//! in `f64`, and under twice that for a length with a large prime factor.
//!
//! Every function takes any [`Input`](crate::Input): an array, a slice, a view of ndarray's, or an
//! [`Expr`](crate::Expr), which is computed as the transform loads it. The short forms, such as
//! [`fft`] and [`rfft2`], work on the last one or two axes. An [`FftPlan`] adds store callbacks, and runs in place or into an existing array.

mod convolve;
mod frequencies;
mod functions;
mod plan;
mod short;
mod trigonometric;

pub use convolve::{convolve, correlate};
pub use frequencies::{fftfreq, fftshift, ifftshift, next_fast_len, rfftfreq};
pub use functions::{fftn, filter, hfftn, ifftn, ihfftn, irfftn, rfftn};
pub use plan::FftPlan;
pub use short::{fft, fft2, hfft, hfft2, ifft, ifft2, ihfft, ihfft2, irfft, irfft2, rfft, rfft2};

pub use trigonometric::{dct, dctn, dst, dstn, idct, idctn, idst, idstn};

pub use crate::options::{ConvolveMode, FftOptions, Norm, TransformType};
