//! Moves real entries to the slots of an FFT and back, and multiplies those by their factors.
//!
//! Each entry and each part of a slot is a vector, with one line in each lane.

use std::ops::Range;

use gridwave_hal::fft::{Circle, Run, Sign, Weave};
use num_complex::Complex;

use crate::fft::pack::{Pack, Row, signed};
use crate::simd::{Lanes, Real};

/// Where some entries of a line lie: the vector at `start`, and then each `stride`-th.
#[derive(Clone)]
pub(super) struct Entries {
    pub range: Range<usize>,
    pub start: usize,
    pub stride: usize,
}

/// The factor of each slot, unless all are 1.
pub(super) fn factors<T: Real>(
    weave: &Weave,
) -> Option<impl Fn(usize) -> Complex<T> + Sync + use<T>> {
    let Weave { turn, gain, edges: (edges, edge), .. } = *weave;
    let (sign, order) = turn.unwrap_or((Sign::Plus, 1));
    let circle = Circle::new(order);
    (order > 1 || edge != 1.0).then_some(move |slot: usize| {
        let root = signed::<f64>(sign, circle.at(if order > 1 { slot } else { 0 }));
        let factor = root
            * Complex::new(gain.0, gain.1)
            * if edges.contains(&Some(slot)) { edge } else { 1.0 };
        Complex::new(T::of(factor.re), T::of(factor.im))
    })
}

/// Calls `visit` with the slot and the part that each of the `entries` belongs to, its place, and its sign times `scale`.
#[inline(always)]
pub(super) fn each<T: Real>(
    weave: &Weave,
    entries: &Entries,
    scale: f64,
    mut visit: impl FnMut(usize, usize, usize, T),
) {
    for part in 0..2 {
        for Run { slots, entry, step, sign } in weave.runs(part, entries.range.clone()) {
            let (mut place, factor) = (
                entries.start + (entry - entries.range.start) * entries.stride,
                T::of(sign * scale),
            );
            for slot in slots {
                visit(slot, part, place, factor);
                place = place.wrapping_add_signed(step * entries.stride as isize);
            }
        }
    }
}

/// Multiplies the slots in `rows`, which lie in this `order` if there is one. If they `are_pairs`, each row has two real ones.
#[inline(always)]
pub(super) fn weigh<T: Real, L: Lanes<T>>(
    simd: L,
    rows: &mut [Row<T, L>],
    order: Option<&[u32]>,
    factors: &[Complex<T>],
    are_pairs: bool,
) {
    let row = |slot: usize| order.map_or(slot, |order| order[slot] as usize);
    if are_pairs {
        for (slot, factor) in factors.iter().enumerate() {
            let real = &mut rows[row(slot / 2)][slot % 2];
            *real = simd.mul(*real, simd.splat(factor.re));
        }
    } else if order.is_some() {
        for (slot, factor) in factors.iter().enumerate() {
            rows[row(slot)] = Pack::<T, L>::new(simd, rows[row(slot)]).times(factor).row();
        }
    } else {
        for (row, factor) in rows.iter_mut().zip(factors) {
            *row = Pack::<T, L>::new(simd, *row).times(factor).row();
        }
    }
}
