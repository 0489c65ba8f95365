//! The steps that turn a complex transform into a real one.
//!
//! A real line of even length `2 h` is transformed as `h` complex values. Its half spectrum `X` and
//! their spectrum `Z` follow from each other by one rule. With `a` as entry `k` of the one and `b`
//! as the conjugate of its entry `h - k`, entry `k` of the other is `c (a + b) + t[k] (a - b)`.

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::fft::Circle;
use num_complex::Complex;

use super::lanes::shuffle::{join, split};
use super::pack::{Pack, Row, signed};
use super::recipe::{Form, Recipe, bins};
use crate::simd::{Lanes, Portable, Real, vectorised};

/// The rule's `c`.
pub(super) fn weight(form: Form) -> f64 {
    if form == Form::FromReal { 0.5 } else { 1.0 }
}

/// The rule's `t[k]`.
pub(super) fn twiddles<T: Real>(recipe: Recipe) -> impl Fn(usize) -> Complex<T> + Sync {
    let (circle, turn) =
        (Circle::new(recipe.length), if recipe.form == Form::FromReal { -0.5 } else { 1.0 });
    move |k| signed::<T>(recipe.sign, circle.at(k)) * Complex::new(T::zero(), T::of(turn))
}

/// Turns a `group` of half spectra into the input of the complex transform. Lines in lanes have
/// their slots in the rows that `order` lists.
pub(super) fn prepare<T: Real>(
    recipe: Recipe,
    order: Option<&[u32]>,
    twiddles: &[Complex<T>],
    group: &mut [Complex<T>],
) {
    vectorised!(|simd,
                 recipe: Recipe,
                 order: Option<&'a [u32]>,
                 twiddles: &'a [Complex<T>],
                 group: &'a mut [Complex<T>]| {
        if let Some(order) = order {
            let (rows, row) = (cast_slice_mut(group), |slot: usize| order[slot] as usize);
            complete::<T, L>(simd, rows, recipe, row);
            for (k, twiddle) in twiddles.iter().enumerate() {
                let (low, high) = (row(k), row(recipe.length / 2 - k));
                [rows[low], rows[high]] =
                    rule([rows[low], rows[high]], recipe.form, Pack::splat(simd, twiddle));
            }
        } else {
            let rows = cast_slice_mut(group);
            complete::<T, _>(Portable::<1>, rows, recipe, |slot| slot);
            if recipe.is_paired() {
                untangle_line(simd, &mut group[..bins(recipe.length)], recipe.form, twiddles);
            }
        }
    });
}

/// Turns a `group` of spectra of pairs into half spectra.
pub(super) fn finish<T: Real>(
    recipe: Recipe,
    lanes: usize,
    twiddles: &[Complex<T>],
    group: &mut [Complex<T>],
) {
    let half = recipe.length / 2;
    let group = &mut group[..(half + 1) * lanes];
    group.copy_within(..lanes, half * lanes);
    vectorised!(|simd, group: &'a mut [Complex<T>], lanes: usize, twiddles: &'a [Complex<T>]| {
        if lanes == 1 {
            untangle_line(simd, group, Form::FromReal, twiddles);
        } else {
            untangle(simd, cast_slice_mut(group), Form::FromReal, twiddles);
        }
    });
}

/// Makes the zero and Nyquist bins real, and mirrors the half spectrum of an odd length. The slots
/// lie at `row`.
#[inline(always)]
fn complete<T: Real, L: Lanes<T>>(
    simd: L,
    rows: &mut [Row<T, L>],
    recipe: Recipe,
    row: impl Fn(usize) -> usize,
) {
    rows[row(0)][1] = Zeroable::zeroed();
    if recipe.is_paired() {
        rows[row(recipe.length / 2)][1] = Zeroable::zeroed();
    } else {
        for k in 1..bins(recipe.length) {
            rows[row(recipe.length - k)] = Pack::<T, L>::new(simd, rows[row(k)]).conj().row();
        }
    }
}

/// Applies the rule to `h + 1` rows in order.
#[inline(always)]
fn untangle<T: Real, L: Lanes<T>>(
    simd: L,
    rows: &mut [Row<T, L>],
    form: Form,
    twiddles: &[Complex<T>],
) {
    for (low, twiddle) in twiddles.iter().enumerate() {
        let high = rows.len() - 1 - low;
        [rows[low], rows[high]] = rule([rows[low], rows[high]], form, Pack::splat(simd, twiddle));
    }
}

/// Applies the rule to a line of `h + 1` values, a vector from each end at a time.
#[inline(always)]
fn untangle_line<T: Real, L: Lanes<T>>(
    simd: L,
    line: &mut [Complex<T>],
    form: Form,
    twiddles: &[Complex<T>],
) {
    let lanes = L::REALS;
    let outer = line.len() / 2 / lanes * lanes;
    let (lows, rest) = line.split_at_mut(outer);
    let (middle, highs) = rest.split_at_mut(rest.len() - outer);
    let ends = lows.chunks_exact_mut(lanes).zip(highs.rchunks_exact_mut(lanes));
    for ((low, high), twiddles) in ends.zip(twiddles.chunks_exact(lanes)) {
        let mut rows = [Row::<T, L>::zeroed(); 3];
        let values: &mut [Complex<T>] = cast_slice_mut(&mut rows);
        values[..lanes].copy_from_slice(low);
        values[lanes..2 * lanes].copy_from_slice(high);
        values[lanes..2 * lanes].reverse();
        values[2 * lanes..].copy_from_slice(twiddles);
        let ends = [split::<T, L>(simd, rows[0]).row(), split::<T, L>(simd, rows[1]).row()];
        let [a, b] = rule(ends, form, split::<T, L>(simd, rows[2]));
        let mut rows = [join(Pack::<T, L>::new(simd, a)), join(Pack::<T, L>::new(simd, b))];
        let (a, b) = cast_slice_mut::<_, Complex<T>>(&mut rows).split_at_mut(lanes);
        b.reverse();
        low.copy_from_slice(a);
        high.copy_from_slice(b);
    }
    untangle(Portable::<1>, cast_slice_mut(middle), form, &twiddles[outer..]);
}

/// The rule for entries `k` and `h - k` together.
#[inline(always)]
fn rule<T: Real, L: Lanes<T>>(
    [low, high]: [Row<T, L>; 2],
    form: Form,
    twiddle: Pack<T, L>,
) -> [Row<T, L>; 2] {
    let (a, b) = (Pack::new(twiddle.simd, low), Pack::new(twiddle.simd, high).conj());
    let (even, odd) = ((a + b).scaled(T::of(weight(form))), (a - b) * twiddle);
    [(even + odd).row(), (even - odd).conj().row()]
}
