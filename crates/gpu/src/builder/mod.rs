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

mod arguments;
mod boolean;
mod complex;
mod control;
mod int;
pub mod ir;
mod memory;
mod real;
mod trace;

use std::hash::Hash;

pub use arguments::Arguments;
pub use boolean::Bool;
pub use complex::Complex;
pub use control::{
    Var, barrier, for_each, global_thread, group, guarded, pick, select, sum_of, thread, when,
};
pub use int::Int;
pub use ir::Type;
pub use memory::{Accumulator, Memory, Packets};
pub use real::Real;
pub use trace::{Traced, capabilities, trace};

/// The usual size of a workgroup, which every device allows.
pub const THREADS: usize = 256;

/// A kernel's recipe: its compile-time choices, and stand-ins for its [`Arguments`].
///
/// The hash of the recipe is the key of the compiled kernel, so `build` reads nothing else.
pub trait Kernel: Hash + 'static {
    /// The entry point's name, which profilers show.
    const NAME: &'static str;

    /// Threads in a workgroup.
    fn threads(&self) -> usize {
        THREADS
    }

    /// The workgroups that should fit on a multiprocessor at once, which caps CUDA's registers.
    fn residents(&self) -> usize {
        1
    }

    /// Records what one thread does.
    fn build(&self);
}
