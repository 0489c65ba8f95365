//! The FFT generator.
//!
//! Time is passes over memory. A pass loads a tile of neighbouring lines into registers, runs
//! Stockham stages on it with shared memory only for the exchanges, and stores it. Whatever fits in
//! a tile is done in one pass: several small axes, Bluestein's convolution, the packing of real
//! data, and the forward and inverse halves of a filter. A longer axis takes the same Stockham
//! steps through device memory.
//!
//! [`planner`] turns a problem into [`recipe`]s, which are plain data; [`kernel`] builds one pass
//! from the operations of a [`tile`], and [`general`] is the one kernel that runs any small pass;
//! both meet the arrays at their [`ends`]; [`run`] takes the passes along a [`route`].
//!
//! Large arrays go through several passes at once, in a [`chain`], in a [`cluster`] or as small [`images`]. A cosine or
//! sine transform is an FFT with a [`weave`] at each end. Threads share the butterflies of a middling [`prime`]. A line
//! that cannot be bound is [`oversized`].

mod banks;
mod butterfly;
mod chain;
mod cluster;
mod distribution;
mod ends;
mod general;
mod geometry;
mod images;
mod joined;
mod kernel;
mod leg;
mod numbers;
mod oversized;
mod plan;
mod planner;
mod prime;
mod problem;
mod real;
mod recipe;
mod route;
mod run;
mod tables;
mod tile;
mod transform;
mod weave;

pub use distribution::{Distribution, Group};
pub use geometry::Limits;
pub use kernel::Schedule;
pub use numbers::{Entries, Numbers};
pub use plan::{Plan, plan_strip};
pub use problem::Problem;
pub use real::Symmetry;
pub use recipe::{Halved, Pass};
pub use tile::{Parked, Tile};
pub use transform::Transform;
