//! `x^y`, as `2^(y log2(x))`. The exponent magnifies the rounding of the logarithm, which is therefore
//! found to half as many digits again.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, Mul};

use super::exponential::{exp_near_zero, range};
use super::format::{by_type, clamp, doubled, is_negative, negated_if, replaced};
use super::logarithm::{fraction_and_exponent, inverse_tanh_series};
use crate::builder::{Int, Real, Type, routine, select};

/// `2 / (3 ln 2)`, split for each type.
const SINGLE_FACTOR: [f64; 2] = [0.961_669_921_875, 1.267_720_509_756_049e-4];
const DOUBLE_FACTOR: [f64; 2] = [0.961_796_686_053_276_1, 7.872_699_542_894_897e-9];

/// The sum of two numbers. The head has half the digits of its type, so products of heads are exact
/// whether or not the device fuses them.
#[derive(Clone, Copy)]
struct Split {
    head: Real,
    tail: Real,
}

fn head_of(x: Real) -> Real {
    Real::from_bits(x.bits() & Int::constant(x.ty().unsigned(), -1 << by_type(x, 12, 27)))
}

impl Split {
    fn new(large: Real, small: Real) -> Self {
        let head = head_of(large + small);
        Self { head, tail: (large - head) + small }
    }

    /// A number that is its own head.
    fn short(head: Real) -> Self {
        Self { head, tail: head.like(0.0) }
    }

    /// The product of the heads, and the rest of the product.
    fn times(self, other: Self) -> (Real, Real) {
        (self.head * other.head, self.head * other.tail + self.tail * (other.head + other.tail))
    }
}

impl Mul for Split {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (large, small) = self.times(other);
        Self::new(large, small)
    }
}

impl Add for Split {
    type Output = Self;

    /// The first is zero, or else the larger.
    fn add(self, other: Self) -> Self {
        let tails = self.tail + other.tail;
        let head = head_of(self.head + other.head + tails);
        Self { head, tail: ((self.head - head) + other.head) + tails }
    }
}

/// With `s = f / (2 + f)`, `ln(1 + f)` is `2/3 s (3 + s^2 + 3/5 s^4 + ..)`.
fn binary_logarithm(x: Real) -> Split {
    let (f, exponent) = fraction_and_exponent(x);
    let (divisor, rough) = (Split::new(x.like(2.0), f), f / (f + 2.0));
    let head = head_of(rough);
    let s = Split { head, tail: ((f - head * divisor.head) - head * divisor.tail) / (f + 2.0) };
    let (square, leading) = (rough * rough, Split::short(x.like(3.0)) + s * s);
    let higher = inverse_tanh_series(square, 2) * (square * square * 3.0);
    let [head, tail] = by_type(x, SINGLE_FACTOR, DOUBLE_FACTOR).map(|part| x.like(part));
    Split::short(exponent)
        + s * Split::new(leading.head, leading.tail + higher) * Split { head, tail }
}

/// With C's values for zeros, infinities and negative bases.
pub fn pow(x: Real, y: Real) -> Real {
    routine("power", [x, y], |[x, exponent]| {
        // Any exponent past this is even, and gives 0, 1 or infinity as this does.
        let (y, limit) = (clamp(exponent, 1e30), range(x) * LOG2_E);
        let (large, small) = Split::new(y, x.like(0.0)).times(binary_logarithm(x));
        let doublings = (clamp(large + small, limit) + 0.5).floor();
        let is_beyond = x.like(limit).lt((large + small).abs());
        let rest = select(is_beyond, x.like(0.0), (large - doublings) + small);
        let size = doubled(exp_near_zero(rest * LN_2), doublings.truncate(Type::I32));

        let is_extreme = x.is_zero() | x.is_infinite();
        let grows = select(x.is_infinite(), !is_negative(exponent), is_negative(exponent));
        let size = replaced(replaced(size, is_extreme, 0.0), is_extreme & grows, f64::INFINITY);
        let is_whole = y.floor().eq(y);
        let is_odd = is_whole & !(y * 0.5).floor().eq(y * 0.5);
        let is_complex = is_negative(x) & !is_extreme & !is_whole;
        let result = negated_if(size, is_negative(x) & is_odd);
        let result = replaced(result, is_complex | x.is_nan() | exponent.is_nan(), f64::NAN);
        replaced(result, exponent.is_zero() | x.bits().eq(x.like(1.0).bits()), 1.0)
    })
}
