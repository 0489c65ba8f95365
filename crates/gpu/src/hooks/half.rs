//! Conversions between `f32` and the bits of the types that are stored in halves.

use gridwave_hal::DType;

use super::Datum;
use crate::builder::{Complex, Int, Real, Type, capabilities, select};
use crate::exact::word;

/// What the exponent of an `f16` gains in the place of that of an `f32`.
const BIAS: u32 = (127 - 15) << 23;
/// The unit of the subnormal `f16`, and the bits of the least normal one as an `f32`.
const UNIT: f64 = 1.0 / (1 << 24) as f64;
const LEAST_NORMAL: u32 = BIAS + (1 << 23);

pub fn widened(bits: Int, dtype: DType) -> Datum {
    if dtype.part() == dtype {
        return widened_part(bits, dtype).into();
    }
    let [re, im] = [bits & word(0xffff), bits >> 16].map(|part| widened_part(part, dtype.part()));
    Complex::new(re, im).into()
}

pub fn narrowed(value: Datum, dtype: DType) -> Int {
    let Complex { re, im } = value.complex();
    let is_real = dtype.part() == dtype;
    let bits = match dtype.part() {
        DType::F16 if capabilities().packs_halves() => re.halves_with(im),
        part if is_real => narrowed_part(re, part),
        part => narrowed_part(re, part) | narrowed_part(im, part) << 16,
    };
    if is_real { bits.cast(Type::I32) } else { bits }
}

fn widened_part(bits: Int, dtype: DType) -> Real {
    let bits = bits.cast(Type::U32);
    if dtype == DType::BF16 {
        return Real::from_bits(bits << 16);
    } else if capabilities().is_ptx() {
        return Real::from_half(bits);
    }
    let size = bits & word(0x7fff);
    let normal = (size << 13) + select(size.lt(word(0x7c00)), word(BIAS), word(2 * BIAS));
    let subnormal = (Real::from_int(Type::F32, size) * UNIT).bits();
    Real::from_bits(select(size.lt(word(0x400)), subnormal, normal) | (bits >> 15) << 31)
}

/// The bits of the nearest half, and of the even one of two.
fn narrowed_part(value: Real, dtype: DType) -> Int {
    let rounded = |bits: Int, dropped: usize| {
        (bits + word((1 << (dropped - 1)) - 1) + (bits >> dropped & word(1))) >> dropped
    };
    let size = value.magnitude();
    let size = if dtype == DType::BF16 {
        rounded(size, 16)
    } else {
        let subnormal = (value.abs() * UNIT.recip()).round().truncate(Type::U32);
        let normal = rounded(size - word(BIAS), 13).min(word(0x7c00));
        select(size.lt(word(LEAST_NORMAL)), subnormal, normal)
    };
    select(value.is_nan(), word(0x7fff), size) | (value.bits() >> 31) << 15
}
