//! The constants of a plan, made on the host in `f64`, and the kernel code that looks them up.

use std::collections::HashMap;

use gridwave_hal::fft::{Circle, unit_root};
use gridwave_hal::{Error, Result};
use num_complex::Complex64;
use rustfft::Fft;

use super::recipe::{Roots, Stage, is_shared};
use crate::builder::{Complex, Int, Memory};

/// Of a butterfly's twiddle factors `w^q`, only those with `q` under or divisible by this are
/// loaded. A product for each of the others is cheaper than a load, and adds half an ulp.
const BABY_STEPS: usize = 4;
/// More roots than this are split into a coarse and a fine table, which stay in cache.
const DIRECT_ROOTS: usize = 8193;

impl Roots<Int> {
    /// The power of the root whose angle is positive.
    pub fn power(self, tables: Memory<Complex>, exponent: Int) -> Complex {
        let Some(coarse) = self.coarse else { return tables.load(exponent + self.fine) };
        let within = exponent & ((Int::from(1) << self.split_bits) - 1);
        tables.load(within + self.fine) * tables.load((exponent >> self.split_bits) + coarse)
    }
}

fn is_loaded(exponent: usize) -> bool {
    exponent < BABY_STEPS || exponent.is_multiple_of(BABY_STEPS)
}

/// `first * w^q` for each `q` under `count`, where `power` loads `w^q`.
pub fn progression(first: Complex, count: usize, power: impl Fn(usize) -> Complex) -> Vec<Complex> {
    let times_power = |value: Complex, q: usize| if q == 0 { value } else { value * power(q) };
    let term = |q: usize| times_power(times_power(first, q - q % BABY_STEPS), q % BABY_STEPS);
    (0..count).map(term).collect()
}

impl Stage<Int> {
    /// The twiddle factors of the butterfly at `position` in a finished transform.
    pub fn factors(self, tables: Memory<Complex>, position: Int, one: Complex) -> Vec<Complex> {
        progression(one, self.radix, |exponent| {
            let row = (1..exponent).filter(|&q| is_loaded(q)).count();
            tables.load(position + (self.twiddles + row * self.done))
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    Stage { radix: usize, done: usize, turn: usize },
    Roots { order: usize, step: usize, count: usize },
    Chirp(usize),
    ChirpSpectrum(usize),
}

/// All the tables of a plan in one array, so that they take one binding. Angles are positive.
#[derive(Default)]
pub struct Tables {
    values: Vec<Complex64>,
    starts: HashMap<Table, usize>,
}

impl Tables {
    /// A stage of the transform that has this `turn` in its kernel. Each turn gets its own copy of
    /// the factors: compilers would keep shared ones in registers throughout, and spill.
    pub fn stage(&mut self, radix: usize, done: usize, turn: usize) -> Result<Stage> {
        if is_shared(radix) {
            // Real and imaginary parts that take turns read a period each.
            let (key, powers) = (Table::Stage { radix, done, turn }, generated(radix));
            let twiddles = self.add(key, 3 * radix, |i| root(powers[i % powers.len()], radix))?;
            return Ok(Stage { radix, done, twiddles });
        }
        let rows: Vec<_> = (1..radix).filter(|&q| is_loaded(q)).collect();
        let factor = |i: usize| root(rows[i / done] * (i % done), radix * done);
        let twiddles = self.add(Table::Stage { radix, done, turn }, rows.len() * done, factor)?;
        Ok(Stage { radix, done, twiddles })
    }

    /// Where all the roots of this `order` start.
    pub fn circle(&mut self, order: usize) -> Result<usize> {
        self.add(Table::Roots { order, step: 1, count: order }, order, |i| root(i, order))
    }

    /// The first `count` powers of the root of this order. A kernel that `is_shared` by many counts
    /// always finds them split.
    pub fn roots(&mut self, order: usize, count: usize, is_shared: bool) -> Result<Roots> {
        let mut powers = |step: usize, count: usize| {
            self.add(Table::Roots { order, step, count }, count, |i| root(i * step, order))
        };
        if count <= DIRECT_ROOTS && !is_shared {
            return Ok(Roots { fine: powers(1, count)?, coarse: None, split_bits: 0 });
        }
        let split = count.isqrt().next_power_of_two();
        let coarse = Some(powers(split, count.div_ceil(split))?);
        Ok(Roots { fine: powers(1, split)?, coarse, split_bits: split.ilog2() as usize })
    }

    /// Where Bluestein's `exp(i pi j^2 / length)` starts, and the DFT of its conjugate, wrapped around
    /// the slots of `fft`, over their number. The chirp is even, so the conjugates of both serve the
    /// other sign.
    pub fn chirp(&mut self, length: usize, fft: &dyn Fft<f64>) -> Result<[usize; 2]> {
        let (keys, padded) = ([Table::Chirp(length), Table::ChirpSpectrum(length)], fft.len());
        let is_new = !self.starts.contains_key(&keys[0]);
        let start = self.add(keys[0], length, |_| Complex64::ZERO)?;
        let spectrum = self.add(keys[1], padded, |_| Complex64::ZERO)?;
        if is_new {
            let (chirp, wrapped) = self.values[start..].split_at_mut(length);
            let circle = Circle::new(2 * length);
            chirp
                .iter_mut()
                .enumerate()
                .for_each(|(j, value)| *value = complex(circle.at_square(j)));
            for (j, value) in chirp.iter().enumerate() {
                wrapped[j] = value.conj() / padded as f64;
                wrapped[if j == 0 { 0 } else { padded - j }] = wrapped[j];
            }
            fft.process(wrapped);
        }
        Ok([start, spectrum])
    }

    /// Real and imaginary parts in turn.
    pub fn into_parts(self) -> Vec<f64> {
        bytemuck::cast_vec(self.values)
    }

    fn add(&mut self, key: Table, len: usize, value: impl Fn(usize) -> Complex64) -> Result<usize> {
        if let Some(&start) = self.starts.get(&key) {
            return Ok(start);
        }
        let bytes = len.saturating_mul(size_of::<Complex64>());
        self.values.try_reserve_exact(len).map_err(|_| Error::out_of_memory(bytes))?;
        let start = self.values.len();
        self.values.extend((0..len).map(value));
        self.starts.insert(key, start);
        Ok(start)
    }
}

/// The numbers from 1 up to a `prime`, as the powers of their least generator.
pub fn generated(prime: usize) -> Vec<usize> {
    let powers = |base: usize| {
        let next = |power: &usize| Some(power * base % prime).filter(|&next| next != 1);
        Vec::from_iter(std::iter::successors(Some(1), next))
    };
    (2..prime).map(powers).find(|all| all.len() == prime - 1).expect("a prime has a generator")
}

fn complex((cos, sin): (f64, f64)) -> Complex64 {
    Complex64::new(cos, sin)
}

fn root(numerator: usize, denominator: usize) -> Complex64 {
    complex(unit_root(numerator, denominator))
}
