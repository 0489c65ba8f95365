//! The in-place Cooley-Tukey transform, by decimation in time.

use gridwave_hal::fft::Sign;
use num_complex::Complex;
use pulp::Simd;
use smallvec::SmallVec;

use super::butterflies;
use crate::fft::pack::{Pack, Real, Row, root};

/// Early stages are all done on a block of at most this size, in the first-level cache.
const BLOCK_BYTES: usize = 16 << 10;

/// The radices of the stages, if there are butterflies for every factor of `length`.
pub(super) fn radices(length: usize) -> Option<SmallVec<[usize; 16]>> {
    let twos = length.trailing_zeros() as usize;
    let mut radices = SmallVec::new();
    // Radix 2 does the least for its loads and stores, so two fours replace it and an eight.
    let fours = [0, 2, 1][twos % 3].min(twos / 2);
    radices.extend(std::iter::repeat_n(8, (twos - 2 * fours) / 3));
    radices.extend(std::iter::repeat_n(4, fours));
    radices.extend((twos == 1).then_some(2));
    let mut rest = length >> twos;
    for radix in [13, 11, 7, 5, 3] {
        while rest.is_multiple_of(radix) {
            radices.push(radix);
            rest /= radix;
        }
    }
    (rest == 1).then_some(radices)
}

/// Merges each `radix` neighbouring transforms of length `span` into one.
struct Stage<T> {
    radix: usize,
    span: usize,
    /// For each of the `span` butterflies, the factors of its inputs but the first.
    twiddles: Vec<Complex<T>>,
    /// The `radix` roots of unity.
    roots: Vec<Complex<T>>,
}

/// A complex transform on rows. Its input goes in by `order`, and its results come out in order.
pub(in crate::fft) struct Stages<T> {
    /// The row of each input slot, and then the spare row after them all.
    pub order: Vec<u32>,
    stages: Vec<Stage<T>>,
}

impl<T: Real> Stages<T> {
    pub(in crate::fft) fn new(length: usize, sign: Sign) -> Self {
        let mut stages = Vec::new();
        let mut span = 1;
        for radix in radices(length).expect("the length suits lanes") {
            let inputs = (0..span).flat_map(|k| (1..radix).map(move |input| k * input));
            let twiddles = inputs.map(|turn| root(Sign::Minus, turn, span * radix)).collect();
            let roots = (0..radix).map(|turn| root(Sign::Plus, turn, radix)).collect();
            stages.push(Stage { radix, span, twiddles, roots });
            span *= radix;
        }
        let row = |slot: usize| {
            // Reversing the input changes the sign, so the butterflies know only one.
            let mut digits = if sign == Sign::Plus { (length - slot) % length } else { slot };
            let places = stages.iter().rev().map(|Stage { radix, span, .. }| {
                let place = digits % radix * span;
                digits /= radix;
                place
            });
            places.sum::<usize>() as u32
        };
        Self { order: (0..length).map(row).chain([length as u32]).collect(), stages }
    }

    #[inline(always)]
    pub(super) fn run<S: Simd>(&self, simd: S, rows: &mut [Row<T, S>]) {
        let rows = &mut rows[..self.order.len() - 1];
        let size = |stage: &Stage<T>| stage.radix * stage.span;
        let is_early = |stage: &Stage<T>| size(stage) * size_of::<Row<T, S>>() <= BLOCK_BYTES;
        let (early, late) = self.stages.split_at(self.stages.partition_point(is_early));
        for (stages, block) in [(early, early.last().map_or(1, size)), (late, rows.len())] {
            for block in rows.chunks_exact_mut(block) {
                for stage in stages {
                    stage.run(simd, block);
                }
            }
        }
    }
}

impl<T: Real> Stage<T> {
    // Only a closure can be forced inline, and so be compiled for the instruction set.
    #[allow(clippy::redundant_closure)]
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: &mut [Row<T, S>]) {
        macro_rules! odd {
            ($radix:literal) => {{
                let roots: [_; $radix] = self.roots[..].try_into().expect("a root for each input");
                self.apply(
                    simd,
                    rows,
                    #[inline(always)]
                    |x| butterflies::odd(x, &roots),
                )
            }};
        }
        match self.radix {
            2 => self.apply(
                simd,
                rows,
                #[inline(always)]
                |x| butterflies::two(x),
            ),
            4 => self.apply(
                simd,
                rows,
                #[inline(always)]
                |x| butterflies::four(x),
            ),
            8 => self.apply(
                simd,
                rows,
                #[inline(always)]
                |x| butterflies::eight(x),
            ),
            3 => odd!(3),
            5 => odd!(5),
            7 => odd!(7),
            11 => odd!(11),
            _ => odd!(13),
        }
    }

    #[inline(always)]
    fn apply<S: Simd, const RADIX: usize>(
        &self,
        simd: S,
        rows: &mut [Row<T, S>],
        butterfly: impl Fn([Pack<T, S>; RADIX]) -> [Pack<T, S>; RADIX],
    ) {
        let span = self.span;
        if span == 1 {
            for rows in rows.as_chunks_mut::<RADIX>().0 {
                let mut values = [Pack::new(simd, rows[0]); RADIX];
                for input in 1..RADIX {
                    values[input] = Pack::new(simd, rows[input]);
                }
                for (row, value) in rows.iter_mut().zip(&butterfly(values)) {
                    *row = value.row();
                }
            }
            return;
        }
        for block in rows.chunks_exact_mut(RADIX * span) {
            for (k, twiddles) in self.twiddles.chunks_exact(RADIX - 1).enumerate() {
                // SAFETY: `k` is less than `span`, so every row is in the block.
                unsafe {
                    let first = block.as_mut_ptr().add(k);
                    let mut values = [Pack::new(simd, *first); RADIX];
                    for input in 1..RADIX {
                        let value = Pack::new(simd, *first.add(input * span));
                        values[input] = value.times(&twiddles[input - 1]);
                    }
                    for (output, value) in butterfly(values).iter().enumerate() {
                        *first.add(output * span) = value.row();
                    }
                }
            }
        }
    }
}
