//! The descriptions of scatters and deposits, and the mathematics that both backends share.

mod deposit;
mod indexed;
mod levels;
mod sph;

pub use deposit::{DepositSpec, Fault, Footprint, GridAxis, Particles, Window};
pub use indexed::{Bins, Combine, OutOfRange, ScatterSpec};
pub use levels::{Level, LevelAxis, Levels};
pub use sph::{FINEST_SUBDIVISION, LEAST_SAMPLES, SphKernel};
