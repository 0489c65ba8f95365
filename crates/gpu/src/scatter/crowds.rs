//! Finds from a sample whether any bin or cell is too crowded for one atomic addition after another.

use crate::builder::{Bool, Int, Type};
use crate::sort::hashed;

/// One item is sampled from each run of `2^this`.
pub const RUN_BITS: usize = 5;
/// The samples in one place that count as a crowd: they stand for 768 items. Those of 1677, with which
/// a sum may begin to stray past its bound, are fewer once in 200,000 times, and those of 2500 once
/// in 10^12.
const CROWD: usize = 24;

/// The sample of a `run`, at a place that follows no pattern, and up to the `last` item.
pub fn sampled(run: Int, last: Int) -> Int {
    let mixed = hashed(run, 16.into()).cast(Type::U32) * run.cast(Type::U32);
    ((run << RUN_BITS) + hashed(mixed, RUN_BITS.into())).min(last)
}

/// Whether a sample that finds so many `before` it in its place completes a crowd.
pub fn is_crowd(before: Int) -> Bool {
    !before.lt(CROWD - 1)
}
