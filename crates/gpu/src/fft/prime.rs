//! The first stage of a transform, if its radix is a prime too large for one thread.
//!
//! Several threads share each butterfly. Each reads all of its inputs from shared memory, and sums them for a few
//! frequencies and their mirror images. Both are taken in Rader's order, by the powers of a generator, so that each
//! input needs only one root that the input before it did not. Real and imaginary parts are treated alike, and can
//! take turns.

use std::ops::{Add, Mul, Sub};

use gridwave_hal::fft::Sign;

use super::banks::Arrangement;
use super::distribution::{Distribution, Group};
use super::recipe::{Geometry, Sharing};
use super::tables::generated;
use crate::builder::{Bool, Complex, Int, Memory, Real, Traced, pick, thread};
use crate::hooks::Coordinates;

/// A thread's share of a butterfly.
pub struct Frequencies {
    inputs: Distribution,
    sharing: Sharing,
    /// Where the first input lies.
    first: Coordinates,
    is_active: Bool,
    share: Int,
}

impl Frequencies {
    /// Those of the thread in each round, for butterflies with these `inputs`.
    pub fn of_thread(geometry: &Geometry, inputs: Distribution) -> Vec<Self> {
        let butterflies = geometry.tile_len() / inputs.radix;
        let sharing = Sharing::new(inputs.radix, butterflies, geometry.threads);
        let round = |round: usize| {
            let number = thread() + round * geometry.threads;
            Self {
                inputs,
                sharing,
                first: inputs.group(geometry, number % butterflies, 0).first,
                is_active: number.lt(butterflies * sharing.shares),
                share: (number / butterflies).min(sharing.shares - 1),
            }
        };
        (0..sharing.rounds).map(round).collect()
    }

    /// The sum of the inputs in `memory`, and then for each frequency their sums with its cosines and with its sines.
    /// `root` gives that for a power of the generator.
    pub fn sums<T>(
        &self,
        memory: Memory<T>,
        arrangement: &Arrangement,
        root: impl Fn(Int) -> Complex,
    ) -> Vec<T>
    where
        T: Traced + Add<Output = T> + Sub<Output = T> + Mul<Real, Output = T>,
    {
        let (prime, count) = (self.inputs.radix, self.sharing.frequencies);
        let first = arrangement.position(&self.first);
        let input = |number: usize| memory.load(first + arrangement.offset(self.inputs, number));
        let mut cosines = vec![input(0); 1 + count];
        let mut sines: Vec<Option<T>> = vec![None; count];
        for (power, number) in generated(prime).into_iter().take(prime / 2).enumerate() {
            let (own, mirror) = (input(number), input(prime - number));
            cosines[0] = cosines[0] + (own + mirror);
            for (step, (cosines, sines)) in cosines[1..].iter_mut().zip(&mut sines).enumerate() {
                let Complex { re, im } = root(self.share * count + (step + power));
                *cosines = *cosines + (own + mirror) * re;
                *sines = Some(sines.map_or((own - mirror) * im, |sum| sum + (own - mirror) * im));
            }
        }
        cosines.into_iter().chain(sines.into_iter().flatten()).collect()
    }

    /// The results, from those `sums`. Each is a group of its own.
    pub fn results(&self, sums: &[Complex], sign: Sign) -> Vec<Group> {
        let Distribution { dimension, radix: prime, .. } = self.inputs;
        let (Sharing { frequencies: count, shares, .. }, powers) = (self.sharing, generated(prime));
        let result = |exists: Bool, frequency: Int, value: Complex| {
            let mut first = self.first.clone();
            first[dimension] = first[dimension] * prime + frequency;
            Group { is_active: self.is_active & exists, first, values: vec![value] }
        };
        let lowest = Vec::from_iter((0..shares).map(|share| Int::from(powers[share * count])));
        let lowest = pick(self.share, &lowest, lowest[0]).below(prime);
        let pair = |step: usize| {
            let (even, odd) = (sums[1 + step], sums[1 + count + step].rotated() * sign.value());
            let (exists, frequency) =
                ((self.share * count + step).lt(prime / 2), lowest * powers[step] % prime);
            [
                result(exists, frequency, even + odd),
                result(exists, Int::from(prime) - frequency, even - odd),
            ]
        };
        (0..count).flat_map(pair).chain([result(self.share.eq(0), 0.into(), sums[0])]).collect()
    }
}
