//! From a coordinate to its first cell and its offset, in integer arithmetic.
//!
//! A fold in `f32` loses a digit for each tenfold more cells, and some devices have no `f64`. So a
//! coordinate's mantissa is multiplied by 64 bits of the reciprocal period, which gives its fraction
//! of a period to 64 bits on every device. Long numbers are lists of words, the lowest first.

use std::f64::consts::TAU;

use gridwave_hal::{DType, Formula, Precision, View};

use crate::builder::{Arguments, Bool, Int, Real, Type, pick, select};
use crate::hooks::Hook;

/// `2^66 / (2 pi)`. The default period is `2 pi` itself, and not its nearest `f64`.
const TURNS_PER_RADIAN: u64 = 0xa2f9_836e_4e44_152a;

/// A coordinate's place on one axis of the fine grid.
pub struct Folded {
    /// The first cell that the kernel touches.
    pub cell: Int,
    /// The argument of the kernel's polynomials, from -1 to 1.
    pub offset: Real,
    pub is_finite: Bool,
    /// The coordinate's highest word without its sign, which orders magnitudes.
    pub magnitude: Int,
}

/// One array of coordinates, and the axis that it folds onto.
#[derive(Hash)]
pub struct Fold {
    /// The coordinates' bits, by point and word.
    words: Hook,
    is_double: bool,
    reciprocal: [Int; 2],
    /// Less the biased exponent, the shift from the product of mantissas to the fraction.
    shift: Int,
    cells: Int,
    width: usize,
    precision: Precision,
}

impl Fold {
    pub fn bind(
        arguments: &mut Arguments<'_>,
        coordinates: &View,
        period: f64,
        (cells, width): (usize, usize),
        precision: Precision,
    ) -> Self {
        let is_double = coordinates.dtype == DType::F64;
        let (mut words, count) = (coordinates.clone(), coordinates.dtype.size() / 4);
        words.dtype = DType::U32;
        words.layout.offset *= count as isize;
        words.layout.strides[0] *= count as isize;
        words.layout.insert_axis(1, count, 1);

        // period = mantissa * 2^exponent, so 1 / period = reciprocal * 2^(-116 - exponent).
        let mantissa = period.to_bits() & ((1 << 52) - 1) | 1 << 52;
        let exponent = (period.to_bits() >> 52) as i64 - 1075;
        let reciprocal = match period {
            TAU => TURNS_PER_RADIAN,
            _ => (((1u128 << 116) - 1) / u128::from(mantissa)) as u64,
        };
        let bias = if is_double { 1023 } else { 127 };
        Self {
            words: Hook::bind(arguments, &Formula::array(words), &[0, 1]),
            is_double,
            reciprocal: [0, 32].map(|bit| arguments.integer(Type::U32, (reciprocal >> bit) as i64)),
            shift: arguments.integer(Type::I32, bias + 115 + exponent),
            cells: arguments.index(cells),
            width,
            precision,
        }
    }

    pub fn fold(&self, point: Int) -> Folded {
        let read = |index: usize| self.words.read(&[point, index.into()]).int();
        let (low, high, exponent_bits) =
            if self.is_double { (read(0), read(1), 11) } else { (word(0), read(0), 8) };
        let magnitude = high & word(0x7fff_ffff);
        let exponent = (magnitude >> (31 - exponent_bits)).cast(Type::I32);
        let leading_one = select(exponent.eq(0), word(0), word(1 << 31));
        let fraction = (high << exponent_bits | low >> (32 - exponent_bits)) & word(0x7fff_ffff);
        let mantissa = [low << exponent_bits, fraction | leading_one];

        // Past 2^62 periods no digit of the fraction is known, and any cell will do.
        let shift = (self.shift - exponent.max(1)).max(0);
        let [low, top] = shifted_down(&product(&mantissa, &self.reciprocal), shift);
        let negated = [word(0) - low, word(0) - top - flag(!low.eq(0))];
        let turn = select(magnitude.eq(high), [low, top], negated);

        // The kernel starts half its width before the point, which is half a cell if that is odd.
        let position = product(&turn, &[self.cells.cast(Type::U32)]);
        let (fraction, carry) = add(position[1], word((self.width as u32 % 2) << 31));
        let cell = (position[2] + carry).cast(Type::I32) + self.cells + 1 - self.width.div_ceil(2);
        let real = |int: Int| Real::from_int(self.precision.into(), int);
        let mut from_middle = real((fraction + word(1 << 31)).cast(Type::I32));
        if self.precision == Precision::Double {
            from_middle = from_middle + real(position[0]) * 0.5f64.powi(32);
        }
        Folded {
            cell: cell.wrap(self.cells),
            offset: from_middle * -(0.5f64.powi(31)),
            is_finite: !exponent.eq((1 << exponent_bits) - 1),
            magnitude,
        }
    }
}

/// The number of type `dtype` that a [`Folded::magnitude`] stands for, rounded down.
pub fn from_magnitude(magnitude: u32, dtype: DType) -> f64 {
    match dtype {
        DType::F64 => f64::from_bits(u64::from(magnitude) << 32),
        _ => f32::from_bits(magnitude).into(),
    }
}

fn word(value: u32) -> Int {
    Int::constant(Type::U32, value.into())
}

fn flag(condition: Bool) -> Int {
    select(condition, word(1), word(0))
}

/// The sum and the carry.
fn add(a: Int, b: Int) -> (Int, Int) {
    let is_trivial = a.known() == Some(0) || b.known() == Some(0);
    (a + b, if is_trivial { word(0) } else { flag((a + b).lt(a)) })
}

fn product(a: &[Int], b: &[Int]) -> Vec<Int> {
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
