//! Divides the weights into classes, each of which one fixed-point unit suits.

use gridwave_hal::DType;

/// The units in a pass's least weight, as a power of two. Rounding its thousands of samples then
/// costs it a few parts in a million.
const LEAST_BITS: i32 = 23;

/// The same where the weights leave room for more. Further bits would only fill the higher words.
pub const AMPLE_BITS: i32 = 27;

/// The weights that one pass draws, by their binary exponents.
pub struct Class {
    /// The highest of each channel.
    pub tops: Vec<i32>,
    /// The number of exponents.
    pub depth: i32,
    /// A weight of `2^top` is `2^bits` units.
    pub bits: i32,
}

impl Class {
    /// The classes that cover weights in these `ranges`, with room for `count` in one cell. One that
    /// `is_lean` has no more than [`AMPLE_BITS`] in its least weight.
    pub fn all(
        ranges: &[[f64; 2]],
        dtype: DType,
        count: usize,
        is_lean: bool,
    ) -> impl Iterator<Item = Self> {
        let lowest = if dtype == DType::F32 { f32::MIN_EXP } else { f64::MIN_EXP } - 1;
        let exponent = move |size: f64| ((size.to_bits() >> 52) as i32 - 1023).max(lowest);
        let spreads = ranges.iter().map(|&[least, greatest]| exponent(greatest) - exponent(least));
        let spread = spreads.max().unwrap_or(0);
        let mut bits = 61 - count.next_power_of_two().ilog2() as i32;
        if is_lean {
            bits = bits.min(AMPLE_BITS + spread.min(LEAST_BITS));
        }
        let depth = bits - LEAST_BITS + 1;
        (0..=spread / depth).map(move |pass| Self {
            tops: ranges.iter().map(|range| exponent(range[1]) - pass * depth).collect(),
            depth,
            bits,
        })
    }
}
