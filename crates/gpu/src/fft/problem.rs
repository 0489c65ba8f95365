//! The key of a plan.

use gridwave_hal::Precision;
use gridwave_hal::fft::{FftAxis, FftKind};
use smallvec::SmallVec;

use super::recipe::Reach;

/// What decides a plan. The batch does not, so one plan and its kernels serve every batch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub(super) kind: FftKind,
    pub(super) precision: Precision,
    pub(super) axes: SmallVec<[FftAxis; 3]>,
    /// The last axis that is longer than 1, which plans expect to be contiguous.
    pub(super) innermost: usize,
    /// For a transform along rows inside another kernel: the rows that a tile must hold.
    pub(super) strip: Option<usize>,
    /// The most lengths that its kernels should serve.
    pub(super) reach: Reach,
}
