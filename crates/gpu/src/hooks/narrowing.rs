//! Reads arrays of a type that the device lacks, as the type of half its width.

use gridwave_hal::{DType, View};

use super::Datum;
use super::storage::Storage;
use crate::builder::{Arguments, Complex, Int, Real, Type, select};
use crate::exact::{Decoded, flag, word};

const INFINITY: u32 = 0x7f80_0000;
const NAN: u32 = 0x7fc0_0000;

/// An array of `I64` or `ComplexF64`, as its words.
#[derive(Clone, Debug, Hash)]
pub struct Narrowed {
    words: Storage,
    dtype: DType,
}

impl Narrowed {
    /// There is none if the device has the array's type, or can hold it as [words](Datum::Words).
    pub fn bind(arguments: &mut Arguments<'_>, view: &View, axes: &[usize]) -> Option<Self> {
        let (device, dtype) = (arguments.capabilities(), view.dtype);
        let is_lacking =
            dtype == DType::I64 && !device.i64 || dtype == DType::ComplexF64 && !device.f64;
        is_lacking.then(|| {
            let axes = [axes, &[view.layout.rank()]].concat();
            Self { words: Storage::bind(arguments, &view.as_words(), &axes, 1, false), dtype }
        })
    }

    pub fn load(&self, at: &[Int]) -> Datum {
        let word = |number: usize| self.words.load(&[at, &[number.into()]].concat()).int();
        match self.dtype {
            DType::I64 => word(0).cast(Type::I32).into(),
            _ => Complex::new(single([word(0), word(1)]), single([word(2), word(3)])).into(),
        }
    }
}

/// The `f32` nearest to the `f64` with these `words`, and the even one of two.
pub fn single(words: [Int; 2]) -> Real {
    let Decoded { mantissa: [low, high], exponent, is_finite, .. } = Decoded::new(&words);
    // Two bits more than a result has. The last also stands for all that follow it.
    let bits = high >> 6 | flag(!(low | high & word(63)).eq(0));
    let biased = exponent + 127;
    let dropped = ((Int::from(1) - biased).max(0).min(25) + 2).cast(Type::U32);
    let rounded = (bits + (word(1) << (dropped - 1)) - 1 + (bits >> dropped & word(1))) >> dropped;
    // The leading one adds to the exponent, and so does a carry.
    let size = (rounded + ((biased.max(1).min(255) - 1).cast(Type::U32) << 23)).min(word(INFINITY));
    let is_nan = !is_finite & !(low | high << 1).eq(0);
    Real::from_bits(select(is_nan, word(NAN), size) | (words[1] >> 31) << 31)
}
