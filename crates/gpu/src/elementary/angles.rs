//! From an angle to a point on the circle, and back.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2, TAU};

use super::format::{by_type, factorial, is_negative, negated_if, replaced, series};
use super::rounding::quotient;
use crate::builder::{
    Complex, Int, Real, Type, capabilities, guarded, rare_routine, routine, select,
};
use crate::exact::{Decoded, product, word};
use crate::wide::signed_value;

/// A quarter turn as the sum of three numbers of each type.
const SINGLE_QUARTER: [f64; 3] =
    [1.570_796_370_506_286_6, -4.371_138_828_673_793e-8, -1.715_124_510_005_882e-15];
const DOUBLE_QUARTER: [f64; 3] =
    [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];

/// The bits of `1 / (2 pi)`, from 64 places before the binary point.
#[rustfmt::skip]
const TURNS_PER_RADIAN: [u32; 40] = [
    0x0000_0000, 0x0000_0000, 0x28be_60db, 0x9391_054a, 0x7f09_d5f4, 0x7d4d_3770, 0x36d8_a566,
    0x4f10_e410, 0x7f94_58ea, 0xf7ae_f158, 0x6dc9_1b8e, 0x9093_74b8, 0x0192_4bba, 0x8274_6487,
    0x3f87_7ac7, 0x2c4a_69cf, 0xba20_8d7d, 0x4bae_d121, 0x3a67_1c09, 0xad17_df90, 0x4e64_758e,
    0x60d4_ce7d, 0x2721_17e2, 0xef7e_4a0e, 0xc7fe_25ff, 0xf781_6603, 0xfbcb_c462, 0xd682_9b47,
    0xdb4d_9fb3, 0xc9f2_c26d, 0xd3d1_8fd9, 0xa797_fa8b, 0x5d49_eeb1, 0xfaf9_7c5e, 0xcf41_ce7d,
    0xe294_a4ba, 0x9afe_d7ec, 0x47e3_5742, 0x1580_cc11, 0xbf1e_daea,
];

/// `exp(i x)`.
pub fn cos_sin(x: Real) -> Complex {
    routine("on_circle", [x; 2], |[x, _]| {
        let [quarters, rest] = reduce(x.abs());
        let term = |power: i32| if power % 4 < 2 { 1.0 } else { -1.0 } / factorial(power);
        let (square, halves) = (rest * rest, 0..by_type(x, 5, 8));
        let cosine = series(square, (0..=halves.end).map(|half| term(2 * half)));
        let higher = series(square, halves.take(by_type(x, 4, 8)).map(|half| term(2 * half + 3)));
        let root = Complex::new(cosine, higher * square * rest + rest);
        let has = |bit: usize| !(quarters.truncate(Type::I32) & bit).eq(0);
        let root = select(has(1), root.rotated(), root);
        let Complex { re, im } = select(has(2), -root, root);
        let im = negated_if(im, select(is_negative(x), !is_negative(im), is_negative(im)));
        let [re, im] = [re, im].map(|part| replaced(part, x.is_nan() | x.is_infinite(), f64::NAN));
        Complex::new(re, im)
    })
}

/// A number of quarter turns, which may lack whole turns, and the angle from there to `angle`.
fn reduce(angle: Real) -> [Real; 2] {
    let (limit, near) = if capabilities().rounds_exactly() {
        let quarters = (angle * FRAC_2_PI).round();
        let parts = by_type(angle, SINGLE_QUARTER, DOUBLE_QUARTER).into_iter();
        let rest = parts.fold(angle, |rest, part| quarters.mul_add(angle.like(-part), rest));
        (by_type(angle, 1e5, 2e9), [quarters, rest])
    } else {
        (FRAC_PI_4, [angle.like(0.0), angle])
    };
    guarded(angle.like(limit).lt(angle), near, || {
        rare_routine("reduce_angle", [angle; 2], reduce_any)
    })
}

/// The same in integers, for any angle from a half up. The bits of `1 / (2 pi)` before the exponent's
/// place give whole turns, and are skipped.
fn reduce_any([angle, _]: [Real; 2]) -> [Real; 2] {
    // So many words of the fraction keep all digits of the least rest that there is.
    const SINGLE: usize = 2;
    const DOUBLE: usize = 4;
    let (decoded, ty) = (Decoded::of(angle), angle.ty());
    let (words, place) = (by_type(angle, SINGLE, DOUBLE), decoded.exponent + 1);
    let mut table = Vec::from(TURNS_PER_RADIAN.map(word));
    for step in (0..by_type(angle, 3, 6)).rev().map(|bit| 1 << bit) {
        let (moves, at) =
            (!(place & (32 * step)).eq(0), |i: usize| table.get(i).copied().unwrap_or(word(0)));
        table = (0..table.len()).map(|i| select(moves, at(i + step), at(i))).collect();
    }
    let shift = (place & 31).cast(Type::U32);
    // Two shifts, because one by 32 is undefined.
    let bits =
        (0..words + 2).rev().map(|i| table[i] << shift | table[i + 1] >> 1 >> (word(31) - shift));
    let mut turn: Vec<Int> = product(&decoded.mantissa, &Vec::from_iter(bits))[2..words + 2].into();
    let quarters = (turn[words - 1] + word(1 << 29)) >> 30;
    turn[words - 1] = turn[words - 1] - (quarters << 30);
    let steps = match *turn {
        [a, b] => signed_value([a, b], ty),
        _ => signed_value::<DOUBLE>(std::array::from_fn(|i| turn[i]), ty),
    };
    [Real::from_int(ty, quarters), steps * (TAU * 0.5f64.powi(32 * words as i32))]
}

/// The angle of a point, from the arc tangent's series within a sixteenth of a turn of 0.
pub fn atan2(y: Real, x: Real) -> Real {
    routine("angle_of", [y, x], |[y, x]| {
        let (zero, larger) = (x.like(0.0), x.abs().max(y.abs()));
        // A device may read subnormal numbers as zeros.
        let is_on_axis =
            x.is_zero() | y.is_zero() | larger.eq(zero) | x.is_infinite() | y.is_infinite();
        let slope = select(is_on_axis, zero, quotient(x.abs().min(y.abs()), larger));
        let slope = select(x.is_infinite() & y.is_infinite(), x.like(1.0), slope);
        let is_diagonal = x.like(SQRT_2 - 1.0).lt(slope);
        let rest = select(is_diagonal, (slope - 1.0) / (slope + 1.0), slope);
        let square = -(rest * rest);
        let higher = series(square, (1..by_type(x, 10, 21)).map(|k| f64::from(2 * k + 1).recip()));
        let angle = rest.mul_add(higher * square, rest);
        let angle = select(is_diagonal, angle + FRAC_PI_4, angle);
        let angle = select(x.abs().lt(y.abs()), x.like(FRAC_PI_2) - angle, angle);
        let angle = select(is_negative(x), x.like(PI) - angle, angle);
        replaced(negated_if(angle, is_negative(y)), x.is_nan() | y.is_nan(), f64::NAN)
    })
}
