//! Gridwave's CPU backend. Programs use the `gridwave` crate: nothing here is stable.
//!
//! Decisions, with their reasons:
//!
//! - **Formulas are interpreted a block at a time.** Each step is a vectorised loop over values in
//!   the first-level cache, so the cost of interpreting is small and nothing is compiled.
//! - **The instruction set is chosen at run time**, so one binary serves every processor.
//! - **Work is cut into tasks by its shape alone**, so results do not depend on the thread count.
//! - **Small jobs stay on the caller's thread**, and no thread starts until a job needs it.
//!   Workers stay awake for a moment after a job, as waking one takes longer than a middling FFT.
//! - **A result is in the kind of memory that its input is in.** What is computed from a caller's
//!   `Vec` or slice can become a `Vec` again. Other results start on a cache line, which is faster.
//! - **Work is done when a call returns.** The device's queue is always empty.

mod allocation;
mod backend;
mod device;
mod element;
mod eval;
mod fft;
mod map;
mod matmul;
mod memory;
mod nufft;
mod prepared;
mod reduce;
mod resample;
mod scatter;
mod simd;
mod threads;

pub use crate::allocation::{from_vec, into_vec};
pub use crate::device::Cpu;
pub use crate::threads::share;
