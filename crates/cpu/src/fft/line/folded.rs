//! One line, folded into the lanes of a group.
//!
//! With `L` lanes, a line of length `L m` is cut into `L` pieces. Butterflies across the pieces and
//! twiddles turn them into `L` lines of length `m`, which go into the lanes. Result `k` of lane `l`
//! is result `L k + l` of the whole, so the rows come out in order.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use gridwave_hal::Result;
use gridwave_hal::fft::{Circle, Sign};
use num_complex::Complex;

use super::transfer::Transfer;
use crate::device::Cpu;
use crate::fft::lanes::butterfly::{self, Legs};
use crate::fft::lanes::{self, Stages, shuffle};
use crate::fft::pack::{Pack, Row, signed};
use crate::fft::plane::Plane;
use crate::fft::prefetch::Prefetcher;
use crate::memory::Scratch;
use crate::simd::{Lanes, Real, vectorised};

/// Whether a line of `length` can be folded into so many `lanes`.
pub(in crate::fft) fn folds(length: usize, lanes: usize) -> bool {
    let is_divisible = lanes > 1 && length.is_multiple_of(lanes) && length >= lanes * lanes;
    is_divisible && lanes::largest_radix(length / lanes).is_some()
}

pub(in crate::fft) struct Folded<T> {
    length: usize,
    sign: Sign,
    /// For each run of `L` entries, a row for each piece but the first.
    twiddles: Scratch<Complex<T>>,
    stages: Stages<T>,
}

/// The first entry of run number `run` in a piece. The last run overlaps the one before it.
#[inline(always)]
fn run_start(run: usize, lanes: usize, piece: usize) -> usize {
    (run * lanes).min(piece - lanes)
}

impl<T: Real> Folded<T> {
    pub(super) fn new(cpu: &Cpu, length: usize, lanes: usize, sign: Sign) -> Result<Self> {
        let (piece, circle) = (length / lanes, Circle::new(length));
        let mut twiddles = cpu.heap.scratch(piece.next_multiple_of(lanes) * (lanes - 1))?;
        for (number, row) in twiddles.chunks_exact_mut(lanes).enumerate() {
            let (start, lane) =
                (run_start(number / (lanes - 1), lanes, piece), number % (lanes - 1) + 1);
            for (entry, twiddle) in (start..).zip(row) {
                *twiddle = signed(sign, circle.at(entry * lane));
            }
        }
        shuffle::split_all(&mut twiddles);
        Ok(Self { length, sign, twiddles, stages: Stages::new(piece, sign) })
    }

    pub(super) fn len(&self) -> usize {
        self.length
    }

    pub(super) fn work(&self) -> usize {
        self.stages.work()
    }

    pub(super) fn run(
        &self,
        transfer: Transfer<T>,
        spare: &mut [Complex<T>],
        prefetcher: &mut Prefetcher,
    ) {
        let group = self.rows(transfer.input(), spare, prefetcher);
        let (scale, line) = (transfer.scale, transfer.into_output());
        vectorised!(|simd, group: &'a [Complex<T>], line: &'a mut [Complex<T>], scale: T| {
            for (row, entries) in cast_slice(group).iter().zip(line.chunks_exact_mut(L::REALS)) {
                let results = [shuffle::join(Pack::<T, L>::new(simd, *row).scaled(scale))];
                entries.copy_from_slice(cast_slice(&results));
            }
        });
    }

    /// The transform of `line`, as rows in `spare`.
    pub(super) fn rows<'s>(
        &self,
        line: &[Complex<T>],
        spare: &'s mut [Complex<T>],
        prefetcher: &mut Prefetcher,
    ) -> &'s [Complex<T>] {
        let (folded, group) = (self, &mut spare[..self.length]);
        vectorised!(|simd,
                     folded: &'a Folded<T>,
                     line: &'a [Complex<T>],
                     group: &'a mut [Complex<T>]| {
            let rows = cast_slice_mut(group);
            match const { L::REALS } {
                2 => folded.fold::<L, 2>(simd, line, rows),
                4 => folded.fold::<L, 4>(simd, line, rows),
                8 => folded.fold::<L, 8>(simd, line, rows),
                16 => folded.fold::<L, 16>(simd, line, rows),
                _ => unreachable!("only vectors fold a line"),
            }
        });
        let group = &mut spare[..self.length];
        self.stages.run(group, prefetcher);
        group
    }

    #[inline(always)]
    fn fold<L: Lanes<T>, const LANES: usize>(
        &self,
        simd: L,
        line: &[Complex<T>],
        rows: &mut [Row<T, L>],
    ) {
        assert!(LANES == L::REALS && line.len() == self.length);
        let (from, piece) = (line.as_ptr(), self.length / LANES);
        // Taking the pieces in reverse changes the sign of the butterfly.
        let (origin, step) = match self.sign {
            Sign::Minus => (0, piece as isize),
            Sign::Plus => (self.length as isize, -(piece as isize)),
        };
        let twiddles: &[Row<T, L>] = cast_slice(&self.twiddles);
        for (run, twiddles) in twiddles.chunks_exact(LANES - 1).enumerate() {
            let start = run_start(run, LANES, piece);
            let (first, mut lines) = (from.wrapping_add(start), [Zeroable::zeroed(); LANES]);
            let others = first.wrapping_offset(origin);
            butterfly::even::<T, L, LANES>(&mut Across {
                simd,
                first,
                others,
                step,
                twiddles,
                lines: &mut lines,
            });
            let mut entries = lines;
            let (from, to) = (Plane::of_rows::<L>(&mut lines), Plane::of_rows::<L>(&mut entries));
            // SAFETY: both are squares of the lane count.
            unsafe { shuffle::transpose::<T, L>(from, to, LANES, LANES) };
            for (&row, entry) in self.stages.order[start..][..LANES].iter().zip(&entries) {
                rows[row as usize] = shuffle::split::<T, L>(simd, *entry).row();
            }
        }
    }
}

/// A butterfly across one run of each piece, all of which may be read.
struct Across<'a, T: Real, L: Lanes<T>> {
    simd: L,
    /// The run of input 0. That of any other input `j` is at `others + j step`.
    first: *const Complex<T>,
    others: *const Complex<T>,
    step: isize,
    /// For the results but the first.
    twiddles: &'a [Row<T, L>],
    /// Receive the results, as interleaved values.
    lines: &'a mut [Row<T, L>],
}

impl<T: Real, L: Lanes<T>> Legs<T, L> for Across<'_, T, L> {
    #[inline(always)]
    fn input(&self, j: usize) -> Pack<T, L> {
        assert!(j < self.lines.len());
        let run =
            if j == 0 { self.first } else { self.others.wrapping_offset(j as isize * self.step) };
        // SAFETY: the run lies in one of the line's pieces.
        shuffle::split(self.simd, unsafe { run.cast::<Row<T, L>>().read_unaligned() })
    }

    #[inline(always)]
    fn result(&mut self, k: usize, value: Pack<T, L>) {
        let value = if k == 0 { value } else { value * Pack::new(self.simd, self.twiddles[k - 1]) };
        self.lines[k] = shuffle::join(value);
    }
}
