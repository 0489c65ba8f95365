//! Unsigned keys that order as numbers do, whatever a shader compiler assumes of NaN.

use gridwave_hal::DType;

use crate::builder::{Bool, Int, Type, select};
use crate::exact::{joined, word, words_of};
use crate::hooks::Datum;

/// The [`order_key`]s of one type, each as a single integer.
#[derive(Clone, Copy, Hash)]
pub struct Order {
    pub dtype: DType,
    pub is_reversed: bool,
}

impl Order {
    pub fn key_type(self) -> Type {
        if self.dtype.size() == 8 { Type::U64 } else { Type::U32 }
    }

    /// The key of every NaN, which is the greatest.
    pub fn nan(self) -> Int {
        Int::constant(self.key_type(), -1)
    }

    pub fn key(self, value: Datum) -> Int {
        joined(&order_key(&value.words(), self.dtype, self.is_reversed))
    }

    pub fn value(self, key: Int) -> Datum {
        Datum::from_words(&from_order_key(&words_of(key), self.dtype, self.is_reversed), self.dtype)
    }
}

/// Words that order as the real numbers with these `words` do.
pub fn ordered(words: &[Int]) -> Vec<Int> {
    let (mut positive, last) = (words.to_vec(), words.len() - 1);
    positive[last] = words[last] | word(1 << 31);
    let key = |(&bits, positive)| select(words[last].lt(word(1 << 31)), positive, word(!0) - bits);
    words.iter().zip(positive).map(key).collect()
}

/// Words that order as the values do, or the other way for a minimum, with NaN as the greatest.
/// No real number has a highest word of zero.
pub fn order_key(value: &[Int], dtype: DType, is_min: bool) -> Vec<Int> {
    let is_real = dtype.precision().is_some();
    let mut key = if is_real { ordered(value) } else { value.to_vec() };
    if !is_real && dtype != DType::U32 {
        key[value.len() - 1] = value[value.len() - 1] + word(1 << 31);
    }
    let is_nan =
        if is_real { Datum::from_words(value, dtype).real().is_nan() } else { Bool::FALSE };
    key.into_iter()
        .map(|key| select(is_nan, word(!0), if is_min { word(!0) - key } else { key }))
        .collect()
}

/// The words of the value with this [`order_key`].
pub fn from_order_key(key: &[Int], dtype: DType, is_min: bool) -> Vec<Int> {
    let mut key: Vec<Int> =
        key.iter().map(|&key| if is_min { word(!0) - key } else { key }).collect();
    let last = key.len() - 1;
    let is_inverted = Bool::from(dtype.precision().is_some()) & key[last].lt(word(1 << 31));
    let inverted = key.iter().map(|&key| word(!0) - key).collect::<Vec<_>>();
    if dtype != DType::U32 {
        key[last] = key[last] + word(1 << 31);
    }
    key.into_iter()
        .zip(inverted)
        .map(|(key, inverted)| select(is_inverted, inverted, key))
        .collect()
}
