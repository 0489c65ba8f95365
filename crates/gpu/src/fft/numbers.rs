//! The numbers of a recipe, as constants of its kernel or as arguments of a launch.

use gridwave_hal::fft::Window;

use super::recipe::{Halved, Roots, Side, Stage, Step};
use crate::builder::{Arguments, Bool, Int};

/// Makes stand-ins for numbers.
pub struct Numbers<'a, 'b> {
    pub arguments: &'a mut Arguments<'b>,
    pub are_constants: bool,
}

/// A [`Side`] in a kernel.
#[derive(Clone, Copy, Hash)]
pub struct Entries {
    pub len: Int,
    slots: Int,
    /// What a slot, and then its distance from the window's start, is moved on by.
    shifts: Option<[Int; 2]>,
}

impl Numbers<'_, '_> {
    pub fn number(&mut self, value: usize) -> Int {
        if self.are_constants { value.into() } else { self.arguments.index(value) }
    }

    pub fn side(&mut self, Side { window, slots }: Side) -> Entries {
        let Window { len, start, rotation } = window;
        let shifts = [(slots - start) % slots, (len - rotation) % len];
        let is_shifted = shifts != [0, 0] || self.arguments.is_general;
        let shifts = is_shifted.then(|| shifts.map(|shift| self.number(shift)));
        Entries { len: self.number(len), slots: self.number(slots), shifts }
    }

    pub fn roots(&mut self, Roots { fine, coarse, split_bits }: Roots) -> Roots<Int> {
        let coarse = coarse.map(|coarse| self.number(coarse));
        Roots { fine: self.number(fine), coarse, split_bits: self.number(split_bits) }
    }

    pub fn halved(&mut self, Halved { index, samples, roots }: Halved) -> Halved<Int> {
        Halved { index, samples: self.number(samples), roots: roots.map(|own| self.roots(own)) }
    }

    /// A `step` along an axis with so many `slots`.
    pub fn step(&mut self, step: &Step, slots: usize) -> Step<Int> {
        match *step {
            Step::Transform { dimension, sign, ref stages } => {
                let stages = stages.iter().map(|&Stage { radix, done, twiddles }| Stage {
                    radix,
                    done,
                    twiddles: self.number(twiddles),
                });
                Step::Transform { dimension, sign, stages: stages.collect() }
            }
            Step::Twiddle { sign, done, roots } => {
                let split_bits = roots.split_bits.into();
                Step::Twiddle { sign, done, roots: Roots { split_bits, ..self.roots(roots) } }
            }
            Step::Multiply { dimension, sign, table, len } => {
                let len = self.padded_length(len, slots);
                Step::Multiply { dimension, sign, table: self.number(table), len }
            }
            Step::Respond => Step::Respond,
            Step::RespondToHalf => Step::RespondToHalf,
        }
    }

    /// A `length` that is all of so many `slots`, or that Bluestein's algorithm pads to them. Its
    /// bound prunes the butterflies on the padding.
    pub fn padded_length(&mut self, length: usize, slots: usize) -> Int {
        if length == slots { length.into() } else { self.number(length).below(slots / 2 + 2) }
    }
}

impl Entries {
    /// Whether `slot` holds an entry, and that entry, or else some other that is safe to read.
    pub fn entry(self, slot: Int) -> (Bool, Int) {
        let Self { len, slots, shifts } = self;
        let Some([to_start, to_entry]) = shifts else { return (slot.lt(len), slot.min(len - 1)) };
        let from_start = (slot.min(slots - 1) + to_start).wrap(slots);
        let entry = (from_start.min(len - 1) + to_entry).wrap(len);
        (slot.lt(slots) & from_start.lt(len), entry)
    }
}
