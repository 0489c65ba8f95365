//! The in-place Cooley-Tukey transform, by decimation in time.

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::fft::Sign;
use num_complex::Complex;
use pulp::Simd;
use smallvec::SmallVec;

use super::butterflies;
use crate::fft::ahead::Ahead;
use crate::fft::pack::{Pack, Real, Row, root, vectorised};

/// Early stages are all done on a block of at most this size, in the first-level cache.
const BLOCK_BYTES: usize = 16 << 10;

/// A butterfly's cost for each value grows with its radix, and meets that of Bluestein's algorithm.
const MAX_RADIX: usize = 61;

/// The largest radix of the stages, if there are butterflies for every factor of `length`.
pub(in crate::fft) fn largest_radix(length: usize) -> Option<usize> {
    Some(radices(length)?.into_iter().max().unwrap_or(1))
}

/// The radices of the stages, if there are butterflies for every factor of `length`.
fn radices(length: usize) -> Option<SmallVec<[usize; 16]>> {
    let twos = length.trailing_zeros() as usize;
    let mut radices = SmallVec::new();
    // Radix 2 does the least for its loads and stores, so two fours replace it and an eight.
    let fours = [0, 2, 1][twos % 3].min(twos / 2);
    radices.extend(std::iter::repeat_n(8, (twos - 2 * fours) / 3));
    radices.extend(std::iter::repeat_n(4, fours));
    radices.extend((twos == 1).then_some(2));
    let mut rest = length >> twos;
    for radix in (3..=MAX_RADIX.min(rest)).step_by(2) {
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
    /// For each of the `span` butterflies but the first, the factors of its inputs but the first.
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
            let inputs = (1..span).flat_map(|k| (1..radix).map(move |input| k * input));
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

    /// The rows of butterfly work in a run, as [`Ahead`] counts them.
    pub(in crate::fft) fn work(&self) -> usize {
        self.stages.len() * self.len()
    }

    fn len(&self) -> usize {
        self.order.len() - 1
    }

    /// Transforms the leading rows of `group`.
    pub(in crate::fft) fn run(&self, group: &mut [Complex<T>], ahead: &mut Ahead) {
        let (stages, len) = (&self.stages[..], self.len());
        vectorised!(|simd,
                     stages: &'a [Stage<T>],
                     len: usize,
                     group: &'a mut [Complex<T>],
                     ahead: &'a mut Ahead| {
            let rows: &mut [Row<T, S>] = &mut cast_slice_mut(group)[..len];
            let size = |stage: &Stage<T>| stage.radix * stage.span;
            let is_early = |stage: &Stage<T>| size(stage) * size_of::<Row<T, S>>() <= BLOCK_BYTES;
            let (early, late) = stages.split_at(stages.partition_point(is_early));
            for (stages, block) in [(early, early.last().map_or(1, size)), (late, len)] {
                for block in rows.chunks_exact_mut(block) {
                    for stage in stages {
                        stage.run(simd, block, ahead);
                    }
                }
            }
        });
    }
}

impl<T: Real> Stage<T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: &mut [Row<T, S>], ahead: &mut Ahead) {
        // Only a closure can be forced inline, and so be compiled for the instruction set.
        macro_rules! apply {
            ($radix:literal, $butterfly:ident) => {
                self.apply::<S, $radix>(
                    simd,
                    rows,
                    ahead,
                    $radix,
                    #[inline(always)]
                    |x, results| {
                        for (k, result) in butterflies::$butterfly(*x).iter().enumerate() {
                            results.store(k, *result);
                        }
                    },
                )
            };
            ($room:expr, $radix:expr, $roots:expr) => {{
                let roots = $roots;
                self.apply::<S, { $room }>(
                    simd,
                    rows,
                    ahead,
                    $radix,
                    #[inline(always)]
                    |x, results| {
                        let x = &mut x[..$radix];
                        butterflies::odd(
                            x,
                            &roots[..],
                            #[inline(always)]
                            |k, y| results.store(k, y),
                        )
                    },
                )
            }};
        }
        match self.radix {
            2 => apply!(2, two),
            4 => apply!(4, four),
            8 => apply!(8, eight),
            3 => apply!(3, 3, self.roots::<3>()),
            5 => apply!(5, 5, self.roots::<5>()),
            7 => apply!(7, 7, self.roots::<7>()),
            radix => apply!(MAX_RADIX, radix, &self.roots[..radix]),
        }
    }

    /// A copy, which can stay in registers.
    #[inline(always)]
    fn roots<const RADIX: usize>(&self) -> [Complex<T>; RADIX] {
        *self.roots.first_chunk().expect("there is a root for each input")
    }

    /// Runs `butterfly` on the first `radix` of `ROOM` values, for each set of rows.
    #[inline(always)]
    fn apply<S: Simd, const ROOM: usize>(
        &self,
        simd: S,
        rows: &mut [Row<T, S>],
        ahead: &mut Ahead,
        radix: usize,
        butterfly: impl Fn(&mut [Pack<T, S>; ROOM], Legs<T, S>),
    ) {
        let mut values = [Pack::new(simd, Zeroable::zeroed()); ROOM];
        for block in rows.chunks_exact_mut(radix * self.span) {
            let first = block.as_mut_ptr();
            // The first butterfly's twiddles are all 1.
            let legs = Legs { first, span: self.span, radix };
            for (j, value) in values[..radix].iter_mut().enumerate() {
                *value = legs.load(simd, j);
            }
            butterfly(&mut values, legs);
            ahead.tick(radix);
            for (k, twiddles) in (1..self.span).zip(self.twiddles.chunks_exact(radix - 1)) {
                let legs = Legs { first: first.wrapping_add(k), ..legs };
                values[0] = legs.load(simd, 0);
                for j in 1..radix {
                    values[j] = legs.load(simd, j).times(&twiddles[j - 1]);
                }
                butterfly(&mut values, legs);
                ahead.tick(radix);
            }
        }
    }
}

/// The rows of one butterfly: `radix` of them, `span` apart, in a block that is borrowed mutably.
#[derive(Clone, Copy)]
struct Legs<T: Real, S: Simd> {
    first: *mut Row<T, S>,
    span: usize,
    radix: usize,
}

impl<T: Real, S: Simd> Legs<T, S> {
    #[inline(always)]
    fn load(self, simd: S, leg: usize) -> Pack<T, S> {
        assert!(leg < self.radix);
        // SAFETY: every leg lies in the block.
        Pack::new(simd, unsafe { *self.first.add(leg * self.span) })
    }

    #[inline(always)]
    fn store(self, leg: usize, value: Pack<T, S>) {
        assert!(leg < self.radix);
        // SAFETY: every leg lies in the block.
        unsafe { *self.first.add(leg * self.span) = value.row() };
    }
}
