//! A typed builder for kernels.
//!
//! A kernel is ordinary Rust that runs once, on stand-ins for run-time values: [`Int`], [`Real`],
//! [`Bool`] and [`Complex`]. Their operators record instructions, as do [`when`], [`for_each`] and
//! the accesses to [`Memory`]. A Rust loop therefore unrolls, and a `Vec` of values is a set of
//! registers.
//!
//! ```text
//! #[derive(Hash)]
//! struct Double { count: Int, data: Memory<Real> }
//!
//! impl Kernel for Double {
//!     const NAME: &str = "double_all";
//!     fn build(&self) {
//!         let i = global_thread(self.count);
//!         when(i.lt(self.count), || self.data.store(i, self.data.load(i) * 2.0));
//!     }
//! }
//! ```
//!
//! The builder folds constants, tracks the range of each index, shares repeated subexpressions and
//! drops unused ones. So a kernel is written for the general case, and the guards, wraps and
//! multiplications by zero that a particular size does not need disappear.
//!
//! From the bottom, the layers are the [`ir`] and its [`recorder`]; truth values, variables and
//! branches, which serve any [`Traced`] type; the numbers; loops and memory; what a [`subgroup`], a
//! [`warp`] and a [`cluster`] do together, and [`matrix`] products; and a [`Kernel`] with its [`Arguments`].

mod arguments;
mod boolean;
mod branch;
pub mod cluster;
mod complex;
mod control;
mod int;
pub mod ir;
mod kernel;
pub mod matrix;
mod memory;
mod real;
mod recorder;
mod routine;
pub mod subgroup;
mod variable;
pub mod warp;

pub use arguments::Arguments;
pub use boolean::Bool;
pub use branch::{guarded, select, when};
pub use complex::Complex;
pub use control::{barrier, for_each, global_thread, group, pick, repeat_while, sum_of, thread};
pub use int::Int;
pub use ir::Type;
pub use kernel::{Kernel, THREADS, trace};
pub use memory::{Accumulator, Memory, Packets};
pub use real::Real;
pub use recorder::{Traced, capabilities};
pub use routine::{rare_routine, routine};
pub use variable::Var;
