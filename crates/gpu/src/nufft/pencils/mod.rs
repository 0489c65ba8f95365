//! Spreading and interpolation through a window of the grid that is held in registers.
//!
//! The points are sorted into pencils that run along axis 0, and by their cell on that axis within
//! each. A workgroup takes a piece of the sorted list. Its threads own the columns of a window that
//! covers a pencil and its halo and is one kernel deep, and they all work on one point at a time. As
//! the points move along, planes leave the window and others enter. Pieces are equally long however
//! the points cluster, and they bound the number of terms in a window's sums. Where many pieces end
//! in one place, [`subtotals`] bound those in the grid's. In one dimension the window is a single
//! plane.
//!
//! Dense points are taken several at a time instead, as products of [`matrices`].

mod interpolate;
pub mod matrices;
mod shares;
mod spread;
mod spreading;
mod stage;
mod subtotals;
mod sweep;
mod window;

pub use self::interpolate::{interpolate, suits_interpolation};
pub use self::spread::{Summation, spread};
pub use self::window::Pencils;
