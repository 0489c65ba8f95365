//! FFTs of any kind, length and layout.
//!
//! A `plan` is a list of `step`s, each a 1-D transform of every line along one axis. From the top:
//!
//! - `planner` orders the steps, and gives each a `recipe` and that recipe's tables.
//! - `schedule` finds room for the results between steps, and runs several steps on a slab of the
//!   array while that is in cache.
//! - `small` lists the tiles of a transform that fits the cache once, so that a run only visits them.
//! - `long` rewrites a step on a very long axis as steps on shorter ones.
//! - `pass` runs a step, one tile of neighbouring lines at a time, between two `port`s.
//! - A `tile` with enough lines of a smooth length goes to `lanes`, which puts one in each SIMD
//!   lane, so that no butterfly shuffles. Other lines, and long contiguous ones, go to `line`.
//!   That treats a smooth line as a matrix, whose columns and rows a few threads can share.
//! - `trigonometric` runs steps between the rearrangements that make them cosine or sine transforms.
//! - `prefetch` fetches the next tile's memory meanwhile.
//!
//! The NUFFT also uses `lanes` directly, through `strip`.

mod call;
mod lanes;
mod line;
mod long;
mod pack;
mod pass;
mod plan;
mod plane;
mod planner;
mod port;
mod prefetch;
mod real;
mod recipe;
mod schedule;
mod small;
mod step;
mod strip;
#[cfg(test)]
mod tests;
mod tile;
mod transform;
mod trigonometric;
mod window;

pub(crate) use self::plan::Plan;
pub(crate) use self::small::Small;
pub(crate) use self::strip::{StripFft, lines_of_lanes, strip_lines};
