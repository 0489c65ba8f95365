//! Real numbers as their bits, and their products as fractions of a turn in integer arithmetic.
//!
//! A phase in `f32` loses a digit for each tenfold more turns, and some devices have no `f64`. So
//! mantissas are multiplied as integers, which gives the fraction to 64 bits on every device. Long
//! numbers are lists of words, the lowest first.

use std::f64::consts::TAU;

use gridwave_hal::DType;

use crate::builder::{Bool, Int, Real, Type, pick, select};

/// `2^66 / (2 pi)`.
pub const TURNS_PER_RADIAN: u64 = 0xa2f9_836e_4e44_152a;

/// The same to 64 more bits.
const FINE_TURNS_PER_RADIAN: u128 = 0xa2f9_836e_4e44_1529_fc27_57d1_f534_ddc1;

/// A fraction of a turn, in units of `2^-64`.
pub type Turn = [Int; 2];

/// A real number, as `mantissa * 2^(exponent - 63)` with a sign.
#[derive(Clone, Copy)]
pub struct Decoded {
    pub mantissa: [Int; 2],
    pub exponent: Int,
    pub is_negative: Bool,
    pub is_finite: Bool,
    /// The number's highest word without its sign, which orders magnitudes.
    pub magnitude: Int,
}

impl Decoded {
    /// From the one word of an `f32` or the two of an `f64`.
    pub fn new(words: &[Int]) -> Self {
        let (low, high, exponent_bits) = match *words {
            [low, high] => (low, high, 11),
            _ => (word(0), words[0], 8),
        };
        let magnitude = high & word(0x7fff_ffff);
        let biased = (magnitude >> (31 - exponent_bits)).cast(Type::I32);
        let leading_one = select(biased.eq(0), word(0), word(1 << 31));
        let fraction = (high << exponent_bits | low >> (32 - exponent_bits)) & word(0x7fff_ffff);
        Self {
            mantissa: [low << exponent_bits, fraction | leading_one],
            exponent: biased.max(1) - ((1 << (exponent_bits - 1)) - 1),
            is_negative: !magnitude.eq(high),
            is_finite: !biased.eq((1 << exponent_bits) - 1),
            magnitude,
        }
    }

    pub fn of(number: Real) -> Self {
        Self::new(&words_of(number.bits()))
    }

    /// The least number of the type `dtype` with this [`Self::magnitude`].
    pub fn from_magnitude(magnitude: Int, dtype: DType) -> Self {
        Self::new(&[word(0), magnitude][2 - dtype.size() / 4..])
    }

    /// The magnitude in units of the lowest bit of the mantissa of `top`, which is no smaller.
    pub fn below(self, top: Self) -> [Int; 2] {
        shifted_down(&self.mantissa, (top.exponent - self.exponent).max(0))
    }

    /// `2^exponent`, if that is finite.
    pub fn power_of_two(self, ty: Type) -> Real {
        power_of_two(self.exponent, ty)
    }

    /// The `f32` with the number's sign and mantissa, and another `exponent`.
    pub fn with_exponent(self, exponent: Int) -> Real {
        let size =
            Real::from_int(Type::F32, self.mantissa[1]) * power_of_two(exponent - 31, Type::F32);
        select(self.is_negative, -size, size)
    }

    /// The fraction of the number times `rate * 2^(-1 - shift)`. With about as many bits of whole
    /// turns as the rate has bits, no digit of it is known, and it is arbitrary.
    pub fn turn(self, rate: &[Int], shift: Int) -> Turn {
        let turn = shifted_down(&product(&self.mantissa, rate), (shift - self.exponent).max(0));
        select(self.is_negative, negated(turn), turn)
    }

    /// The product with `other` in radians, from `-pi` to `pi`.
    pub fn phase(self, other: Self, ty: Type) -> Real {
        let per_radian = [0, 32, 64, 96].map(|bit| word((FINE_TURNS_PER_RADIAN >> bit) as u32));
        let rate = &product(&other.mantissa, &per_radian)[2..];
        let is_negative = select(other.is_negative, !self.is_negative, self.is_negative);
        let turn = Self { is_negative, ..self }.turn(rate, Int::from(128) - other.exponent);
        signed_real(turn, ty) * (TAU * 0.5f64.powi(32))
    }
}

/// [`Decoded::turn`] on the host, to the same bits.
pub fn turn_on_host(number: f64, rate: u64, shift: i64) -> u64 {
    let biased = (number.abs().to_bits() >> 52) as i64;
    let mantissa = (number.to_bits() << 11) & (u64::MAX >> 1) | u64::from(biased > 0) << 63;
    let shift = (shift - (biased.max(1) - 1023)).max(0) as u32;
    let turn = (u128::from(mantissa) * u128::from(rate)).checked_shr(shift).unwrap_or(0) as u64;
    if number < 0.0 { turn.wrapping_neg() } else { turn }
}

/// The signed number whose units are the higher word. In `f32` the lower is below the rounding.
pub fn signed_real([low, high]: [Int; 2], ty: Type) -> Real {
    let whole = Real::from_int(ty, high.cast(Type::I32));
    if ty == Type::F64 { whole + Real::from_int(ty, low) * 0.5f64.powi(32) } else { whole }
}

/// `2^exponent`, which must be a normal number.
pub fn power_of_two(exponent: Int, ty: Type) -> Real {
    let (bias, shift) = if ty == Type::F64 { (1023, 52) } else { (127, 23) };
    Real::from_bits((exponent + bias).cast(ty.unsigned()) << shift)
}

/// The least number of the type `dtype` with this [`Decoded::magnitude`].
pub fn magnitude_value(magnitude: u32, dtype: DType) -> f64 {
    match dtype {
        DType::F64 => f64::from_bits(u64::from(magnitude) << 32),
        _ => f32::from_bits(magnitude).into(),
    }
}

/// The words of an integer of 32 or 64 bits.
pub fn words_of(bits: Int) -> Vec<Int> {
    let bits = bits.cast(bits.ty().unsigned());
    (0..bits.ty().size() / 4).map(|word| (bits >> (32 * word)).cast(Type::U32)).collect()
}

/// The unsigned integer with these one or two [`words_of`].
pub fn joined(words: &[Int]) -> Int {
    match *words {
        [low, high] => high.cast(Type::U64) << 32 | low.cast(Type::U64),
        _ => words[0],
    }
}

/// The two's complement.
pub fn negated<const N: usize>(words: [Int; N]) -> [Int; N] {
    let mut borrows = Bool::FALSE;
    words.map(|part| {
        let negated = word(0) - part - flag(borrows);
        borrows = borrows | !part.eq(0);
        negated
    })
}

pub fn word(value: u32) -> Int {
    Int::constant(Type::U32, value.into())
}

/// The condition as a word of 0 or 1.
pub fn flag(condition: Bool) -> Int {
    select(condition, word(1), word(0))
}

/// The sum and the carry.
pub fn add(a: Int, b: Int) -> (Int, Int) {
    let is_trivial = a.known() == Some(0) || b.known() == Some(0);
    (a + b, if is_trivial { word(0) } else { flag((a + b).lt(a)) })
}

/// `a - b`, wrapped into two words.
pub fn difference(a: [Int; 2], b: [Int; 2]) -> [Int; 2] {
    [a[0] - b[0], a[1] - b[1] - flag(a[0].lt(b[0]))]
}

pub fn product(a: &[Int], b: &[Int]) -> Vec<Int> {
    let mut result = vec![word(0); a.len() + b.len()];
    for (i, &a) in a.iter().enumerate() {
        let mut carry = word(0);
        for (j, &b) in b.iter().enumerate() {
            let (partial, first) = add(a * b, result[i + j]);
            let (total, second) = add(partial, carry);
            (result[i + j], carry) = (total, a.mul_high(b) + first + second);
        }
        result[i + b.len()] = carry;
    }
    result
}

/// The lowest two words of `number >> shift`.
fn shifted_down(number: &[Int], shift: Int) -> [Int; 2] {
    let (words, bits) = (shift / 32, (shift % 32).cast(Type::U32));
    let at = |index: usize| pick(words, &number[index..], word(0));
    // Two shifts, because one by 32 is undefined.
    [0, 1].map(|index| at(index) >> bits | at(index + 1) << 1 << (word(31) - bits))
}

/// The field of the exponent in the `bits` of an `f32`: 0 for a subnormal number, and 255 past the finite.
pub fn biased_exponent(bits: Int) -> Int {
    (bits >> 23 & word(0xff)).cast(Type::I32)
}
