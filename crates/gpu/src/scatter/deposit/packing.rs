//! The record in which a located particle waits on its shelf.

use gridwave_hal::scatter::Window;

use super::tiling::Located;
use crate::builder::{Int, Real, Type};
use crate::exact::word;
use crate::sort::shelves::MOST_RUNS;

/// A key holds a corner in so many bits, and above them the region of its tile.
const CORNER_BITS: usize = 14;
/// The bits of a fraction between 1 and 2.
const FRACTION_BITS: usize = 23;

/// A key, the fractions that the window needs, and the weights. Three fractions keep their 23 bits
/// after the point and share the key, which then takes no word of its own.
#[derive(Clone, Copy, Hash)]
pub struct Packing {
    fractions: usize,
    pub channels: usize,
}

pub struct Unpacked {
    pub region: Int,
    pub corner: Int,
    pub fractions: Vec<Real>,
    pub weights: Vec<Real>,
}

impl Packing {
    pub fn new(window: Window, rank: usize, channels: usize) -> Self {
        Self { fractions: if window.width() == 1 { 0 } else { rank }, channels }
    }

    pub fn words(self) -> usize {
        let words = self.first_weight() + self.channels;
        if words == 2 { words } else { words.next_multiple_of(4) }
    }

    pub fn pack(
        self,
        Located { tile, corner, fractions, .. }: &Located,
        weights: &[Real],
    ) -> Vec<Int> {
        let key = ((*tile / MOST_RUNS) << CORNER_BITS | *corner).cast(Type::U32);
        let shared = |(axis, &fraction): (usize, &Real)| {
            let bits = ((fraction + 1.0).bits() - word(1.0_f32.to_bits()))
                .min(word((1 << FRACTION_BITS) - 1));
            (key >> (axis * (32 - FRACTION_BITS))) << FRACTION_BITS | bits
        };
        let mut words = match self.fractions {
            3 => Vec::from_iter(fractions.iter().enumerate().map(shared)),
            count => {
                [key].into_iter().chain(fractions[..count].iter().map(|own| own.bits())).collect()
            }
        };
        words.extend(weights.iter().map(|weight| weight.bits()));
        words
    }

    pub fn unpack(self, words: &[Int]) -> Unpacked {
        let (own, weights) = words.split_at(self.first_weight());
        let reals = |words: &[Int]| Vec::from_iter(words.iter().copied().map(Real::from_bits));
        let (key, fractions) = match self.fractions {
            3 => {
                let key = own.iter().rev().fold(word(0), |key, &part| {
                    key << (32 - FRACTION_BITS) | part >> FRACTION_BITS
                });
                let fraction = |&part: &Int| {
                    Real::from_bits((part % (1 << FRACTION_BITS)) | word(1.0_f32.to_bits())) - 1.0
                };
                (key, own.iter().map(fraction).collect())
            }
            _ => (own[0], reals(&own[1..])),
        };
        let key = key.cast(Type::I32);
        Unpacked {
            region: key >> CORNER_BITS,
            corner: key % (1 << CORNER_BITS),
            fractions,
            weights: reals(&weights[..self.channels]),
        }
    }

    fn first_weight(self) -> usize {
        (self.fractions + 1).min(3)
    }
}
