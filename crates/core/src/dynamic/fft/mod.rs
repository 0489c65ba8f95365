//! FFTs, filters and convolutions of any type.

mod blocks;
mod call;
mod callback;
mod convolve;
mod frequencies;
mod parity;
mod plan;
mod spec;
mod symmetry;

pub use call::Call;
pub use callback::Stage;
pub use convolve::{convolve, correlate};
pub use frequencies::{fftfreq, fftshift, ifftshift, rfftfreq};
pub use plan::Plan;
pub use spec::Function;
