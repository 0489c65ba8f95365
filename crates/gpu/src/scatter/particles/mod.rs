//! Particles as deposits and gathers read them: their values, their checks, and their cells.

mod census;
mod cloud;
mod placement;
mod stencil;
mod survey;

pub use self::census::Census;
pub use self::cloud::{Cloud, CloudReader, channel_groups};
pub use self::placement::Placement;
pub use self::stencil::{Stencil, Touch};
pub use self::survey::{Survey, first_fault};
