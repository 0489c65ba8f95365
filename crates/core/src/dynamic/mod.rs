//! The dynamic layer: every operation, on values whose element types are known at run time.
//!
//! The typed API is a skin on this layer, and the Python package and the program call it directly.
//! It checks the types that Rust checks there. It is outside the API, and may change at any time.

mod create;
mod destination;
mod ends;
pub mod fft;
mod host;
mod input;
mod join;
mod launch;
mod matmul;
pub mod nufft;
mod reduce;
mod resample;
mod runs;
pub mod scatter;
mod sharing;
mod site;
mod split;
mod tensor;
mod term;
mod transfer;
pub mod types;
mod views;

pub use destination::Destination;
pub use gridwave_hal as hal;
pub use gridwave_hal::{DType, Precision, Scalar};
pub use input::Values;
pub use reduce::Reducer;
pub use sharing::{Loan, Offer};
pub use site::{Numbering, Site};
pub use tensor::Tensor;
pub(crate) use term::Scope;
pub use term::{Outside, Term};
#[cfg(feature = "cudarc-0_19")]
pub(crate) use transfer::require_filled;

pub use crate::device::{hardware_gpus, testing};
