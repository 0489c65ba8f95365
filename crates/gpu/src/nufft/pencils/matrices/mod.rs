//! Spreading and interpolation as products of matrices, a step of 16 points at a time, or 8 in `f64`.
//!
//! To spread, one factor is each point's weights along the window's rows, and the other its value times
//! the weight of each row. Their product over the points is what the step adds to a plane. To
//! interpolate, a plane times the weights along its rows leaves each point a sum for each row.
//!
//! In three dimensions the window is a plane or two deeper than the kernel, so that the points of
//! neighbouring planes fit one step. Its layers are dealt out to the warps. In two dimensions it is a
//! single plane that does not slide, and a warp's layers are the items of a sub-batch.

mod interpolate;
mod scale;
mod spread;
mod stage;
mod window;

pub use self::interpolate::interpolate;
pub(super) use self::spread::{Spread, sums, workload};
pub use self::window::{candidates, for_interpolation, passes};
