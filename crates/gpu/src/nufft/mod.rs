//! NUFFTs of types 1 and 2, and their spreading and interpolation alone.
//!
//! A plan folds its points onto a fine grid and sorts them. A [`transform`] then takes one of two
//! ways:
//!
//! - **Through the grid:** spreading or interpolation, by [`pencils`] or [`interpolate`], and an
//!   FFT that skips the lines outside the modes and deconvolves as it stores or loads them.
//! - **By strips**, for sparse points in two dimensions, where the grid's traffic would be most of
//!   the time: [`strips`] joins the spreading to the FFT along rows, so the fine grid never exists.
//!
//! A deterministic plan sorts stably, which fixes the order of every sum within a workgroup, and
//! adds to the grid in [`fixed`] point, where the order does not matter.
//!
//! Points that cannot be bound are shared among several [`plans`]. A grid that cannot is taken in sections, for each
//! of which the points are walked again.

mod batch;
mod bounds;
mod choice;
mod deconvolution;
mod fixed;
mod fold;
mod grid;
mod interpolate;
mod pencils;
mod permutation;
mod plan;
mod plans;
mod points;
mod reorder;
mod sort;
mod strips;
mod summary;
mod transform;
mod weights;

pub use self::bounds::bounds;
pub use self::choice::term_nanoseconds;
pub use self::plans::{Plans, estimate};
