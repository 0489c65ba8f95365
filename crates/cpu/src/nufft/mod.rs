//! The non-uniform FFT, types 1 and 2.
//!
//! A plan checks the [`bounds`] of the points, makes the [`choice`] of a fine grid and a kernel by
//! their [`cost`] ([`setup`]), folds the [`points`] onto the grid ([`fold`]), and [`sort`]s them by tile
//! ([`tiling`]) into [`subproblems`]. A transform takes its [`batch`] a few items at a time
//! ([`transform`]): [`spread`] and a pruned FFT, or that FFT and [`interpolate`]. Those two walk
//! the same [`stencil`] a [`block`] at a time, with [`weights`] in the processor's vectors ([`crate::simd`]). The FFT
//! applies the [`deconvolution`]. Sparse points in two dimensions take [`strips`] instead of tiles.
//!
//! Threads that share an item add their tiles to its grid behind the locks of its [`slabs`]. In a
//! deterministic plan a [`sequencer`] orders them, and nothing else depends on the threads in any
//! plan.

mod arrays;
mod batch;
mod block;
mod bounds;
mod choice;
mod cost;
mod deconvolution;
mod fold;
mod interpolate;
mod plan;
mod points;
mod reach;
mod sequencer;
mod setup;
mod slabs;
mod sort;
mod spread;
mod stencil;
mod strips;
mod subproblems;
#[cfg(test)]
mod tests;
mod tiling;
mod transform;
mod weights;

pub(crate) use self::bounds::bounds;
pub(crate) use self::choice::estimate;
pub(crate) use self::plan::{method, plan, run};
