//! Short transforms with the negative sign.

use std::f64::consts::FRAC_1_SQRT_2;

use num_complex::Complex;
use pulp::Simd;

use crate::fft::pack::{Pack, Real};

#[inline(always)]
pub(super) fn two<T: Real, S: Simd>([a, b]: [Pack<T, S>; 2]) -> [Pack<T, S>; 2] {
    [a + b, a - b]
}

#[inline(always)]
pub(super) fn four<T: Real, S: Simd>([a, b, c, d]: [Pack<T, S>; 4]) -> [Pack<T, S>; 4] {
    let [zero, half] = two([a + c, b + d]);
    let (quarter, three_quarters) = (a - c).with_turned(b - d);
    [zero, quarter, half, three_quarters]
}

#[inline(always)]
pub(super) fn eight<T: Real, S: Simd>(x: [Pack<T, S>; 8]) -> [Pack<T, S>; 8] {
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

/// Any odd length, given its roots of unity. Inputs `j` and `-j` share a cosine and a sine, and so
/// do outputs `k` and `-k`, which leaves a quarter of the direct sum's products.
#[inline(always)]
pub(super) fn odd<T: Real, S: Simd, const RADIX: usize>(
    mut x: [Pack<T, S>; RADIX],
    roots: &[Complex<T>; RADIX],
) -> [Pack<T, S>; RADIX] {
    let mut y = x;
    for j in 1..RADIX.div_ceil(2) {
        [x[j], x[RADIX - j]] = two([x[j], x[RADIX - j]]);
        y[0] = y[0] + x[j];
    }
    for k in 1..RADIX.div_ceil(2) {
        let mut cosines = x[0].plus_scaled(x[1], roots[k].re);
        let mut sines = x[RADIX - 1].scaled(roots[k].im);
        for j in 2..RADIX.div_ceil(2) {
            let root = roots[j * k % RADIX];
            cosines = cosines.plus_scaled(x[j], root.re);
            sines = sines.plus_scaled(x[RADIX - j], root.im);
        }
        (y[k], y[RADIX - k]) = cosines.with_turned(sines);
    }
    y
}
