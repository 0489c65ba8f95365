//! The elementary functions, to a few units in the last place.
//!
//! PTX has only rough ones, and WGSL promises little more and has none for `f64`. Each is a Taylor
//! series after a reduction of its argument, as long as its type needs. Special values are told and
//! made by their bits, since a shader compiler may assume that there are none.

mod angles;
mod exponential;
mod format;
mod logarithm;
mod power;
mod remainder;
mod rounding;

pub use self::angles::{atan2, cos_sin};
pub use self::exponential::{exp, exp_m1};
pub use self::logarithm::{ln, ln_1p, log2, log10};
pub use self::power::pow;
pub use self::remainder::remainder;
pub use self::rounding::{quotient, round};
