//! The description of a NUFFT, and the mathematics that chooses its parameters.
//!
//! A point at `u = (x - origin) / period * cells` touches the cells `first + i` (modulo `cells`)
//! for `i` in `0..w`, where `first = floor(u - w/2) + 1`. Its weight there is `P[i](t)`, one of the
//! kernel's polynomials at the offset `t = 1 - 2 frac(u - w/2)`. Type 1 spreads the points with
//! these weights, takes an unnormalised FFT, and multiplies the modes by the deconvolution factors.
//! Type 2 is the transpose. Type 3 is built from these by the front end, as [`Stages`] describes.

mod accuracy;
mod choice;
mod design;
mod floor;
mod gain;
mod grid;
mod kernel;
mod least_squares;
mod noise;
mod order;
mod series;
mod spec;
mod type3;

pub use choice::{fine_grids, gridding_kernel, kernel_for, standard_grid};
pub use floor::{Phases, rounding_floor};
pub use gain::Gain;
pub use grid::FineGrid;
pub use kernel::{MAX_WIDTH, SpreadKernel};
pub use order::ModeOrder;
pub use spec::{NufftCall, NufftKind, NufftPlan, NufftSpec, Period, Purpose, non_finite_point};
pub use type3::{Span, Stages};
