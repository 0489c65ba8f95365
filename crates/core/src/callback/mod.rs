//! Load and store callbacks, which FFTs and NUFFTs share.

mod ends;
mod position;

pub(crate) use ends::Ends;
pub use position::Position;
pub(crate) use position::{Numbering, Site};
