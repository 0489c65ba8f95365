//! Fetches memory while butterflies run, so that neither waits for the other.

use crate::eval::{Evaluator, Patch, Strided};
use crate::memory::{CACHE_LINE, prefetch};

/// The rows of butterfly work between two bursts. A longer burst would overflow the processor's
/// queue of cache misses and stall it.
pub(super) const ROWS_PER_BURST: usize = 32;

/// One axis of a grid of elements.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub count: usize,
    /// From one element to the next.
    pub bytes: isize,
}

/// Evenly spaced runs of bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Runs {
    /// The start of the current run, and how many of its cache lines have been fetched.
    start: *const u8,
    fetched: usize,
    /// The cache lines in a run, and the bytes from one run to the next.
    run: usize,
    stride: isize,
    /// How many are left, with the current one.
    runs: usize,
    /// The cache lines that are fetched at a time.
    burst: usize,
}

impl Runs {
    /// Covers a grid of elements of `size` bytes. It is empty unless they are adjacent along one of
    /// its `axes`.
    pub(super) fn over(start: *const u8, size: usize, axes: [Spacing; 2]) -> Self {
        let [Spacing { count: runs, bytes: stride }, Spacing { count: len, bytes: step }] =
            if axes[0].bytes == size as isize { [axes[1], axes[0]] } else { axes };
        if step != size as isize {
            return Self::default();
        }
        let (run, runs) = match stride {
            0 => (len * size, 1),
            _ if stride as usize == len * size => (runs * len * size, 1),
            _ => (len * size, runs),
        };
        // A run that starts inside a cache line may end in one more.
        let is_aligned = (start.addr() | stride as usize).is_multiple_of(CACHE_LINE);
        let run = run.div_ceil(CACHE_LINE) + usize::from(!is_aligned);
        Self { start, fetched: 0, run, stride, runs, burst: 0 }
    }

    /// Covers a `patch` of the largest array that an `evaluator` has.
    pub(super) fn of_patch(evaluator: &Evaluator, patch: &Patch) -> Self {
        evaluator.locate(patch).map_or_else(
            Self::default,
            |Strided { start, size, row, column }| {
                let spacing =
                    |count, stride: isize| Spacing { count, bytes: stride * size as isize };
                Self::over(
                    start,
                    size,
                    [spacing(patch.rows.count, row), spacing(patch.columns.count, column)],
                )
            },
        )
    }

    /// Spreads the fetches over butterflies on so many `rows` in all.
    pub(super) fn during(self, rows: usize) -> Self {
        Self { burst: (self.runs * self.run).div_ceil((rows / ROWS_PER_BURST).max(1)), ..self }
    }

    #[inline(always)]
    fn fetch(&mut self) {
        let mut cache_lines = self.burst;
        while cache_lines > 0 && self.runs > 0 {
            let count = cache_lines.min(self.run - self.fetched);
            for line in self.fetched..self.fetched + count {
                prefetch(self.start.wrapping_add(line * CACHE_LINE));
            }
            cache_lines -= count;
            self.fetched += count;
            if self.fetched == self.run {
                self.start = self.start.wrapping_offset(self.stride);
                (self.fetched, self.runs) = (0, self.runs - 1);
            }
        }
    }
}

/// Memory that will soon be needed, fetched evenly over some work.
#[derive(Default)]
pub(super) struct Prefetcher(pub [Runs; 3]);

impl Prefetcher {
    /// Fetches the share of about [`ROWS_PER_BURST`] rows of work.
    #[inline(always)]
    pub(super) fn fetch(&mut self) {
        for ahead in &mut self.0 {
            if ahead.runs > 0 {
                ahead.fetch();
            }
        }
    }
}
