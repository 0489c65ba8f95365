//! Between the half spectrum of real data and the complex transform that carries it.
//!
//! An even number of samples is packed in pairs, `z[j] = x[2j] + i x[2j + 1]`, and transformed at
//! half the length. Two lines are never packed as one, since a large line would then spoil the
//! accuracy of a small one. An odd number is transformed with zero imaginary parts.

use super::recipe::Halved;
use crate::builder::{Complex, Int, Memory, Real, guarded, select};
use crate::hooks::Coordinates;

/// Gives an element from its slot on each axis.
pub type Reader<'a> = &'a dyn Fn(&[Int]) -> Complex;

/// The symmetry of the spectrum of real data, along the axes of a tile.
pub struct Symmetry<'a> {
    /// That of the complex transform on each.
    pub lengths: &'a [Int],
    pub halved: Halved<Int>,
    pub tables: Memory<Complex>,
}

impl Symmetry<'_> {
    /// The half spectrum at `bin`, from the complex `transform` with this `sign`.
    pub fn unpack(&self, transform: Reader<'_>, bin: &[Int], sign: Real) -> Complex {
        let Some(roots) = self.halved.roots else { return transform(bin) };
        let (k, half) = (bin[self.halved.index], self.halved.samples / 2);
        let own = transform(&self.with(bin, k.wrap(half)));
        let mirror = transform(&self.with(&self.mirror(bin), (half - k).wrap(half)));
        let odd = (own - mirror.conj()) * roots.power(self.tables, k).with_real_sign(sign);
        (own + mirror.conj() - odd.rotated()) * 0.5
    }

    /// The input at `slot` of the complex transform with this `sign`, from the half `spectrum`.
    pub fn pack(&self, spectrum: Reader<'_>, slot: &[Int], sign: Real) -> Complex {
        let (k, samples) = (slot[self.halved.index], self.halved.samples);
        let Some(roots) = self.halved.roots else {
            let is_kept = k.le(samples / 2);
            let mirror = self.mirror(slot);
            let bin: Coordinates =
                slot.iter().zip(mirror).map(|(&a, b)| select(is_kept, a, b)).collect();
            let value = self.hermitian(spectrum, &bin);
            return select(is_kept, value, value.conj());
        };
        let lower = self.hermitian(spectrum, slot);
        let mirror = self.with(&self.mirror(slot), samples / 2 - k);
        let upper = self.hermitian(spectrum, &mirror).conj();
        lower
            + upper
            + ((lower - upper) * roots.power(self.tables, k).with_real_sign(sign)).rotated()
    }

    /// The spectrum at `bin`, without the part that no real data could have. Only the zero and
    /// Nyquist bins hold such a part, because their mirror images lie in the half spectrum too.
    fn hermitian(&self, spectrum: Reader<'_>, bin: &[Int]) -> Complex {
        let k = bin[self.halved.index];
        let is_edge = k.eq(0) | (k * 2).eq(self.halved.samples);
        let own = spectrum(bin);
        if self.lengths.len() == 1 {
            return select(is_edge, own.re.into(), own);
        }
        guarded(is_edge, own, || (own + spectrum(&self.with(&self.mirror(bin), k)).conj()) * 0.5)
    }

    /// The negated frequencies.
    fn mirror(&self, slots: &[Int]) -> Coordinates {
        let negate = |(&slot, &length): (&Int, &Int)| (length - slot).wrap(length);
        slots.iter().zip(self.lengths).map(negate).collect()
    }

    /// `slots`, with `k` on the halved axis.
    pub fn with(&self, slots: &[Int], k: Int) -> Coordinates {
        let mut slots = Coordinates::from(slots);
        slots[self.halved.index] = k;
        slots
    }
}
