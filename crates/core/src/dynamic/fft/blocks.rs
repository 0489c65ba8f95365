//! Overlap-save: a convolution with a short kernel, as filters of overlapping blocks of the data.

use std::ops::Range;

use gridwave_hal::fft::Window;

/// For one axis and for two: a block is about so many times the kernel's length, and at least so long.
const BLOCKS: [(usize, usize); 2] = [(8, 2048), (4, 64)];
/// The most values in a block of two axes, which a GPU then filters in one pass.
const LARGEST_TILE: usize = 1 << 14;
/// The blocks at the edges take launches of their own, so a smaller result is quicker in one piece.
const LEAST_RESULT: [usize; 2] = [1 << 15, 1 << 21];
/// An axis is cut only into at least so many blocks.
const LEAST_BLOCKS: usize = 4;

/// A convolved axis.
#[derive(Clone)]
pub(super) struct Extent {
    /// The lengths of the data and the kernel.
    pub data: usize,
    pub kernel: usize,
    /// The entries of the full convolution that are kept.
    pub kept: Range<usize>,
}

/// Blocks that follow each other, and have the same windows.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Run {
    pub count: usize,
    /// The first block's first entry in the data, and in the result.
    pub starts: [usize; 2],
    pub input: Window,
    /// Its length is also the distance between the blocks.
    pub output: Window,
}

/// The length of the blocks on each of the axes, if they pay for a result of so many `values`.
pub(super) fn lengths(extents: &[Extent], values: usize) -> Option<Vec<usize>> {
    let (factor, least) = *BLOCKS.get(extents.len() - 1)?;
    let length = |extent: &Extent| {
        let length =
            (extent.kernel - 1).checked_mul(factor)?.checked_next_power_of_two()?.max(least);
        (extent.kept.len().min(extent.data) / LEAST_BLOCKS >= length).then_some(length)
    };
    let lengths: Vec<usize> = extents.iter().map(length).collect::<Option<_>>()?;
    let fits = lengths.len() == 1 || lengths.iter().product::<usize>() <= LARGEST_TILE;
    (fits && values >= LEAST_RESULT[extents.len() - 1]).then_some(lengths)
}

impl Extent {
    /// The blocks of this `length` that give the kept entries.
    pub(super) fn runs(&self, length: usize) -> Vec<Run> {
        // The results that wrap round. Some more keep the blocks aligned.
        let lead = (self.kernel - 1).next_multiple_of((length / 32).clamp(2, 32));
        let (step, mut runs, mut first) = (length - lead, Vec::new(), self.kept.start);
        while first < self.kept.end {
            let entries = first.saturating_sub(lead)..self.data.min(first + step);
            let whole = self.data.min(self.kept.end).saturating_sub(first) / step;
            let run = Run {
                count: if first < lead { 1 } else { whole.max(1) },
                starts: [entries.start, first - self.kept.start],
                input: Window {
                    len: entries.len(),
                    start: entries.start + lead - first,
                    rotation: 0,
                },
                output: Window { len: step.min(self.kept.end - first), start: lead, rotation: 0 },
            };
            first += run.count * step;
            runs.push(run);
        }
        runs
    }

    /// The whole axis as one block.
    pub(super) fn whole(&self) -> Run {
        let output = Window { len: self.kept.len(), start: self.kept.start, rotation: 0 };
        Run { count: 1, starts: [0; 2], input: Window::leading(self.data), output }
    }
}
