//! Fetches memory while butterflies run, so that neither waits for the other.

use crate::memory::{CACHE_LINE, prefetch};

/// The rows of butterfly work between two bursts. A longer burst would overflow the processor's
/// queue of cache misses and stall it.
const ROWS_PER_BURST: usize = 24;

/// Evenly spaced runs of bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Sweep {
    /// The start of the current run, and how many of its bytes have been fetched.
    start: *const u8,
    fetched: usize,
    run: usize,
    stride: isize,
    /// How many are left, with the current one.
    runs: usize,
}

impl Sweep {
    /// Covers a grid of elements of `size` bytes, given its axes' lengths and strides in bytes.
    /// It is empty unless the elements are adjacent along one of them.
    pub(super) fn over(start: *const u8, size: usize, axes: [(usize, isize); 2]) -> Self {
        let [(runs, stride), (len, step)] =
            if axes[0].1 == size as isize { [axes[1], axes[0]] } else { axes };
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
        let run = if is_aligned { run } else { run + CACHE_LINE - 1 };
        Self { start, fetched: 0, run, stride, runs }
    }

    fn cache_lines(&self) -> usize {
        self.runs * self.run.div_ceil(CACHE_LINE)
    }

    #[inline(always)]
    fn fetch(&mut self, cache_lines: usize) {
        let Self { mut start, mut fetched, run, stride, mut runs } = *self;
        for _ in 0..cache_lines {
            if runs == 0 {
                break;
            }
            prefetch(start.wrapping_add(fetched));
            fetched += CACHE_LINE;
            if fetched >= run {
                (start, fetched, runs) = (start.wrapping_offset(stride), 0, runs - 1);
            }
        }
        (self.start, self.fetched, self.runs) = (start, fetched, runs);
    }
}

/// Memory that will soon be needed, fetched evenly over some work.
#[derive(Default)]
pub(super) struct Ahead {
    /// Each with its cache lines in a burst.
    sweeps: [(Sweep, usize); 2],
    rows_since_burst: usize,
}

impl Ahead {
    /// Spreads the `sweeps` over butterflies on so many `rows` in all.
    pub(super) fn new(sweeps: [Sweep; 2], rows: usize) -> Self {
        let bursts = (rows / ROWS_PER_BURST).max(1);
        let sweeps = sweeps.map(|sweep| (sweep, sweep.cache_lines().div_ceil(bursts)));
        Self { sweeps, rows_since_burst: 0 }
    }

    /// Tells that a butterfly on so many `rows` has run.
    #[inline(always)]
    pub(super) fn tick(&mut self, rows: usize) {
        self.rows_since_burst += rows;
        if self.rows_since_burst >= ROWS_PER_BURST {
            self.rows_since_burst -= ROWS_PER_BURST;
            for (sweep, cache_lines) in &mut self.sweeps {
                sweep.fetch(*cache_lines);
            }
        }
    }
}
