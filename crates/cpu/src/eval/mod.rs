//! Evaluates formulas over rectangular patches of their index space, a block of values at a time.

mod access;
mod arithmetic;
mod cast;
mod compile;
mod elementary;
mod evaluator;
mod halves;
mod kernels;
mod logarithm;
mod registers;
mod rows;
mod run;
mod space;

pub(crate) use self::access::Strided;
pub(crate) use self::evaluator::{Evaluator, Unbound};
pub(crate) use self::registers::{RegisterSize, Registers};
pub(crate) use self::rows::Rows;
pub(crate) use self::space::{BLOCK, Extent, Patch, merge_axes, unravel};
