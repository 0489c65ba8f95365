//! Type 3: by two stages through a grid, or as the direct sum.

mod choice;
mod direct;
mod staged;

pub(super) use choice::Scattered;
