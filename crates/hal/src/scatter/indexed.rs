//! Scatters and gathers by an index along an axis.

use crate::Formula;

/// How the values of one bin become one. A NaN among them gives NaN, except to `Assign`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    /// Their sum, with the bin's own value. Integers wrap. An `f32` sum of any number of values is
    /// within 1e-4 of the sum of their magnitudes.
    Add,
    /// The least of them and the bin's own value. They are not complex.
    Min,
    /// Likewise, the greatest.
    Max,
    /// Their mean, without the bin's own value. That of integers is exact, and rounded down.
    Mean,
    /// The one that lies last along the axis.
    Assign,
}

/// What becomes of an index that is negative, or not under the number of bins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OutOfRange {
    /// The operation says that there was one.
    Report,
    /// It picks no bin.
    Drop,
    /// Its remainder, from 0 up, picks the bin.
    Wrap,
}

/// A bin for each element of a shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bins {
    /// Of `I32`, `U32` or `I64`. Often it varies only along the axis.
    pub index: Formula,
    /// The axis on which the index replaces the element's own.
    pub axis: usize,
    /// The policy.
    pub out_of_range: OutOfRange,
}

impl Bins {
    /// Whether the index varies only along its axis, so that each entry picks a whole row.
    pub fn picks_rows(&self) -> bool {
        let Formula { shape, operands, .. } = &self.index;
        let mut others = (0..shape.len()).filter(|&axis| axis != self.axis && shape[axis] > 1);
        others.all(|axis| operands.iter().all(|operand| operand.layout.strides[axis] == 0))
    }

    /// The same index with a length of 1 on the axes along which it only repeats, but for its own.
    pub fn without_repeats(&self) -> Self {
        let mut bins = self.clone();
        for axis in (0..bins.index.shape.len()).filter(|&axis| axis != self.axis) {
            if bins.index.operands.iter().all(|operand| operand.layout.strides[axis] == 0) {
                bins.index.slice(axis, 0, 1, 1);
            }
        }
        bins
    }
}

/// What a scatter does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScatterSpec {
    /// Of `I32`, `U32`, `I64`, real or complex values.
    pub combine: Combine,
    /// Whether the target's contents are arbitrary. A bin then has no value of its own, and becomes
    /// zero if it receives none. Otherwise such a bin stays as it is.
    pub is_fresh: bool,
    /// Whether the same call must give the same bits.
    pub deterministic: bool,
}
