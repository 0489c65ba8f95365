//! The steps that turn a complex transform into a real one.
//!
//! A real line of even length `2 h` is transformed as `h` complex values. Its half spectrum `X` and
//! their spectrum `Z` follow from each other by one rule. With `a` as entry `k` of the one and `b`
//! as the conjugate of its entry `h - k`, entry `k` of the other is `c (a + b) + t[k] (a - b)`.

use bytemuck::Zeroable;
use num_complex::Complex;
use pulp::Simd;

use super::pack::{Pack, Real, Row, root};
use super::step::{Form, Recipe};

/// The length of the half spectrum of `length` real values.
pub(super) fn bins(length: usize) -> usize {
    length / 2 + 1
}

/// The rule's `c`.
pub(super) fn weight(form: Form) -> f64 {
    if form == Form::FromReal { 0.5 } else { 1.0 }
}

/// The rule's `t[k]`.
pub(super) fn twiddle<T: Real>(recipe: Recipe, k: usize) -> Complex<T> {
    let turn = if recipe.form == Form::FromReal { -0.5 } else { 1.0 };
    root::<T>(recipe.sign, k, recipe.length) * Complex::new(T::zero(), T::of(turn))
}

/// Turns the results of the complex transform, in order, into the half spectrum.
#[inline(always)]
pub(super) fn finish<T: Real, S: Simd>(
    simd: S,
    rows: &mut [Row<T, S>],
    recipe: Recipe,
    twiddles: &[Complex<T>],
) {
    if recipe.form == Form::FromReal && recipe.is_paired() {
        rows[recipe.length / 2] = rows[0];
        untangle(simd, rows, recipe, twiddles, |slot| slot);
    }
}

/// Turns a half spectrum, whose slots lie at `row`, into the input of the complex transform.
#[inline(always)]
pub(super) fn prepare<T: Real, S: Simd>(
    simd: S,
    rows: &mut [Row<T, S>],
    recipe: Recipe,
    twiddles: &[Complex<T>],
    row: impl Fn(usize) -> usize,
) {
    if recipe.form != Form::ToReal {
        return;
    }
    rows[row(0)][1] = Zeroable::zeroed();
    if recipe.is_paired() {
        rows[row(recipe.length / 2)][1] = Zeroable::zeroed();
        untangle(simd, rows, recipe, twiddles, row);
    } else {
        for k in 1..bins(recipe.length) {
            rows[row(recipe.length - k)] = Pack::<T, S>::new(simd, rows[row(k)]).conj().row();
        }
    }
}

/// Applies the rule in place, to entries `k` and `h - k` together for each of the `twiddles`.
#[inline(always)]
fn untangle<T: Real, S: Simd>(
    simd: S,
    rows: &mut [Row<T, S>],
    recipe: Recipe,
    twiddles: &[Complex<T>],
    row: impl Fn(usize) -> usize,
) {
    let weight = T::of(weight(recipe.form));
    for (k, twiddle) in twiddles.iter().enumerate() {
        let (low, high) = (row(k), row(recipe.length / 2 - k));
        let (a, b) = (Pack::<T, S>::new(simd, rows[low]), Pack::new(simd, rows[high]).conj());
        let (even, odd) = ((a + b).scaled(weight), (a - b).times(twiddle));
        rows[high] = (even - odd).conj().row();
        rows[low] = (even + odd).row();
    }
}
