//! The options of operations, which the typed API and the dynamic layer share.

mod deposit;
mod fft;
mod interpolation;
mod nufft;
mod scatter;

pub use deposit::{DepositOptions, Window};
pub use fft::{ConvolveMode, FftOptions, Norm, TransformType};
pub use interpolation::Interpolation;
pub use nufft::{ModeOrder, NufftOptions};
pub use scatter::{Combine, OutOfRange, ScatterOptions};
