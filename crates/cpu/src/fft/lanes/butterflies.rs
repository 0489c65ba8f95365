//! Short transforms with the negative sign.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_8};

use num_complex::Complex;
use pulp::Simd;

use crate::fft::pack::{Pack, Real};

#[inline(always)]
pub(in crate::fft) fn two<T: Real, S: Simd>([a, b]: [Pack<T, S>; 2]) -> [Pack<T, S>; 2] {
    [a + b, a - b]
}

#[inline(always)]
pub(in crate::fft) fn four<T: Real, S: Simd>([a, b, c, d]: [Pack<T, S>; 4]) -> [Pack<T, S>; 4] {
    let [zero, half] = two([a + c, b + d]);
    let (quarter, three_quarters) = (a - c).with_turned(b - d);
    [zero, quarter, half, three_quarters]
}

#[inline(always)]
pub(in crate::fft) fn eight<T: Real, S: Simd>(x: [Pack<T, S>; 8]) -> [Pack<T, S>; 8] {
    let (even, odd) = (four([x[0], x[2], x[4], x[6]]), four([x[1], x[3], x[5], x[7]]));
    // The eighth roots are (1 - i) and -(1 + i) over the root of 2, which fuses with the sums.
    let (first, third) = (odd[1].with_turned(odd[1]).0, odd[3].with_turned(odd[3]).1);
    let scale = T::of(FRAC_1_SQRT_2);
    let (quarter, three_quarters) = even[2].with_turned(odd[2]);
    [
        even[0] + odd[0],
        even[1].plus_scaled(first, scale),
        quarter,
        even[3].minus_scaled(third, scale),
        even[0] - odd[0],
        even[1].minus_scaled(first, scale),
        three_quarters,
        even[3].plus_scaled(third, scale),
    ]
}

#[inline(always)]
pub(in crate::fft) fn sixteen<T: Real, S: Simd>(mut x: [Pack<T, S>; 16]) -> [Pack<T, S>; 16] {
    let even = eight([x[0], x[2], x[4], x[6], x[8], x[10], x[12], x[14]]);
    let odd = eight([x[1], x[3], x[5], x[7], x[9], x[11], x[13], x[15]]);
    for k in 0..4 {
        let angle = FRAC_PI_8 * k as f64;
        let root = Complex::new(T::of(angle.cos()), T::of(-angle.sin()));
        [x[k], x[k + 8]] = two([even[k], odd[k].times(&root)]);
        (x[k + 4], x[k + 12]) = even[k + 4].with_turned(odd[k + 4].times(&root));
    }
    x
}

/// Any odd length, given its roots of unity. It uses up `x`, and hands each result to `store`.
///
/// Inputs `j` and `-j` share a cosine and a sine, and so do results `k` and `-k`, which leaves a
/// quarter of the direct sum's products.
#[inline(always)]
pub(super) fn odd<T: Real, S: Simd>(
    x: &mut [Pack<T, S>],
    roots: &[Complex<T>],
    mut store: impl FnMut(usize, Pack<T, S>),
) {
    let (radix, mut total) = (x.len(), x[0]);
    for j in 1..radix.div_ceil(2) {
        [x[j], x[radix - j]] = two([x[j], x[radix - j]]);
        total = total + x[j];
    }
    store(0, total);
    for k in 1..radix.div_ceil(2) {
        let mut cosines = x[0].plus_scaled(x[1], roots[k].re);
        let mut sines = x[radix - 1].scaled(roots[k].im);
        let mut turn = k;
        for j in 2..radix.div_ceil(2) {
            turn = if turn + k < radix { turn + k } else { turn + k - radix };
            cosines = cosines.plus_scaled(x[j], roots[turn].re);
            sines = sines.plus_scaled(x[radix - j], roots[turn].im);
        }
        let (low, high) = cosines.with_turned(sines);
        store(k, low);
        store(radix - k, high);
    }
}
