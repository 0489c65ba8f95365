//! Transforms one line in each SIMD lane.
//!
//! A *group* is as many lines as a vector has lanes, stored as one row for each slot. Every lane
//! does the same arithmetic with the same twiddles, so the butterflies are scalar code on vectors.

pub(super) mod butterflies;
mod copy;
pub(super) mod shuffle;
mod stages;

use gridwave_hal::Precision;
use pulp::{Simd, WithSimd};

pub(super) use self::copy::{Results, clear, gather, scatter};
pub(super) use self::stages::{Stages, largest_radix};
use super::line;
use super::pack::dispatch;

/// The largest group. Past the second-level cache, single lines are faster.
const MAX_GROUP_BYTES: usize = 1 << 20;

/// The largest group of contiguous lines that could be folded instead, one at a time.
const MAX_TRANSPOSED_BYTES: usize = 64 << 10;

/// The lines in a group.
pub(super) fn count(precision: Precision) -> usize {
    struct Count(Precision);
    impl WithSimd for Count {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            if self.0 == Precision::Single { S::F32_LANES } else { S::F64_LANES }
        }
    }
    dispatch(Count(precision))
}

/// Whether lines of `length` are best transformed in lanes, in a C-ordered array that has so many
/// entries on the `outer` axes and on the `inner` ones.
pub(super) fn suit(precision: Precision, length: usize, outer: usize, inner: usize) -> bool {
    let lanes = count(precision);
    let (neighbours, limit) = match inner {
        1 if line::folds(length, lanes) => (outer, MAX_TRANSPOSED_BYTES),
        _ if inner < lanes => (outer, MAX_GROUP_BYTES),
        _ => (inner, MAX_GROUP_BYTES),
    };
    let fits = length * lanes * precision.complex().size() <= limit;
    lanes > 1 && neighbours >= lanes && fits && largest_radix(length).is_some()
}
