//! A tile in the registers of a workgroup, and what can be done to it.

use std::iter::zip;

use gridwave_hal::fft::Sign;

use super::banks::Arrangement;
use super::butterfly::dft;
use super::distribution::{Distribution, Group};
use super::prime::Frequencies;
use super::recipe::{Geometry, Stage, is_shared};
use crate::builder::{Complex, Int, Memory, Real, Traced, barrier, capabilities, when};

/// A whole tile in shared memory, where any thread can read any element.
pub struct Parked {
    memory: Memory<Complex>,
    arrangement: Arrangement,
}

impl Parked {
    pub fn at(&self, at: &[Int]) -> Complex {
        self.memory.load(self.arrangement.position(at))
    }

    pub fn put(&self, at: &[Int], value: Complex) {
        self.memory.store(self.arrangement.position(at), value);
    }
}

pub struct Tile<'a> {
    geometry: &'a Geometry,
    pub distribution: Distribution,
    pub groups: Vec<Group>,
    /// Shared memory. A geometry uses one of the two, and the other stays empty.
    wholes: Memory<Complex>,
    parts: Memory<Real>,
    /// Whether some thread may still be reading shared memory.
    is_read: bool,
}

impl<'a> Tile<'a> {
    /// A tile whose element at each place comes from `read`.
    pub fn load(
        geometry: &'a Geometry,
        distribution: Distribution,
        read: impl Fn(&[Int]) -> Complex,
    ) -> Self {
        let mut groups = distribution.groups(geometry);
        for group in &mut groups {
            group.values = distribution.members(group).map(|at| read(&at)).collect();
        }
        Self::holding(geometry, distribution, groups)
    }

    /// A tile of the thread's own `groups`, which have the shape of those of the `distribution`.
    pub fn holding(geometry: &'a Geometry, distribution: Distribution, groups: Vec<Group>) -> Self {
        let (wholes, parts) =
            (Memory::shared(geometry.precision, 0), Memory::shared(geometry.precision, 0));
        Self { geometry, distribution, groups, wholes, parts, is_read: false }
    }

    /// A tile whose elements `fill` puts in shared memory, from any threads.
    pub fn assemble(
        geometry: &'a Geometry,
        distribution: Distribution,
        fill: impl FnOnce(&Parked),
    ) -> Self {
        let arrangement = Arrangement::staggered(geometry);
        let memory = Memory::shared(geometry.precision, arrangement.len);
        let parked = Parked { memory, arrangement };
        fill(&parked);
        barrier();
        Self {
            wholes: memory,
            is_read: true,
            ..Self::load(geometry, distribution, |at| parked.at(at))
        }
    }

    /// The tile, with `memory` for its exchanges, which threads may still be reading if it `is_read`.
    pub fn exchanging_in(self, memory: Memory<Complex>, is_read: bool) -> Self {
        Self { wholes: memory, is_read, ..self }
    }

    /// Replaces each element by a function of its coordinates and its value.
    pub fn map(&mut self, function: impl Fn(&[Int], Complex) -> Complex) {
        for group in &mut self.groups {
            for (at, value) in self.distribution.members(group).zip(&mut group.values) {
                *value = function(&at, *value);
            }
        }
    }

    /// Runs one Stockham stage along `dimension`, with its threads `across` the lines or not.
    pub fn butterflies(
        &mut self,
        dimension: usize,
        across: bool,
        stage: Stage<Int>,
        sign: Sign,
        tables: Memory<Complex>,
    ) {
        let inputs = Distribution::inputs(self.geometry, dimension, stage.radix, across);
        if is_shared(stage.radix) {
            return self.shared_butterflies(inputs, stage, sign, tables);
        }
        self.exchange(inputs);
        let one = Real::constant(self.geometry.precision, 1.0).into();
        self.distribution.span = stage.done;
        for (group, mut results) in
            self.groups.iter_mut().zip(self.distribution.groups(self.geometry))
        {
            if stage.done > 1 {
                let factors = stage.factors(tables, group.first[dimension] % stage.done, one);
                for (value, factor) in group.values.iter_mut().zip(factors) {
                    *value = *value * factor.with_sign(sign);
                }
            }
            results.values = dft(&group.values, sign);
            *group = results;
        }
    }

    fn shared_butterflies(
        &mut self,
        inputs: Distribution,
        stage: Stage<Int>,
        sign: Sign,
        tables: Memory<Complex>,
    ) {
        let shares = Frequencies::of_thread(self.geometry, inputs);
        // Each part has its own roots, as compilers would keep shared ones in registers.
        let root = |part: usize| {
            move |power: Int| tables.load(stage.twiddles + power + part * (stage.radix - 1))
        };
        let sums: Vec<Vec<Complex>> = if self.geometry.exchanges_parts {
            let [re, im] = [0, 1].map(|part| {
                let arrangement = self.write(self.parts, inputs, |own| [own.re, own.im][part]);
                shares.iter().map(|own| own.sums(self.parts, &arrangement, root(part))).collect()
            });
            joined(re, im)
        } else {
            let arrangement = self.write(self.wholes, inputs, |value| value);
            shares.iter().map(|own| own.sums(self.wholes, &arrangement, root(0))).collect()
        };
        self.groups = zip(&shares, sums).flat_map(|(own, sums)| own.results(&sums, sign)).collect();
        self.distribution = Distribution { span: 1, ..inputs };
    }

    /// Moves the elements between threads, through shared memory, unless they are in place.
    pub fn exchange(&mut self, to: Distribution) {
        if to == self.distribution {
            return;
        }
        let mut groups = to.groups(self.geometry);
        let values: Vec<Vec<Complex>> = if self.geometry.exchanges_parts {
            let re = self.pass_through(self.parts, to, &groups, |value| value.re);
            let im = self.pass_through(self.parts, to, &groups, |value| value.im);
            joined(re, im)
        } else {
            self.pass_through(self.wholes, to, &groups, |value| value)
        };
        for (group, values) in groups.iter_mut().zip(values) {
            group.values = values;
        }
        (self.distribution, self.groups) = (to, groups);
    }

    /// Copies the tile to shared memory, where it stays until the next exchange.
    pub fn park(&mut self) -> Parked {
        let arrangement = self.write(self.wholes, self.distribution, |value| value);
        Parked { memory: self.wholes, arrangement }
    }

    fn pass_through<T: Traced>(
        &mut self,
        memory: Memory<T>,
        reader: Distribution,
        groups: &[Group],
        part: impl Fn(Complex) -> T,
    ) -> Vec<Vec<T>> {
        let arrangement = self.write(memory, reader, part);
        let read = |group: &Group| {
            let first = arrangement.position(&group.first);
            (0..reader.radix).map(|q| memory.load(first + arrangement.offset(reader, q))).collect()
        };
        groups.iter().map(read).collect()
    }

    /// Writes a `part` of each element to `memory`, arranged for `reader`, and waits for all.
    fn write<T: Traced>(
        &mut self,
        memory: Memory<T>,
        reader: Distribution,
        part: impl Fn(Complex) -> T,
    ) -> Arrangement {
        let (writer, bytes) = (self.distribution, T::LANES * self.geometry.precision.real().size());
        let room = capabilities().shared_bytes / self.geometry.residents / bytes;
        let arrangement = Arrangement::best(self.geometry, writer, reader, bytes, room);
        memory.reserve(arrangement.len);
        if std::mem::replace(&mut self.is_read, true) {
            barrier();
        }
        for group in &self.groups {
            let first = arrangement.position(&group.first);
            when(group.is_active, || {
                for (member, &value) in group.values.iter().enumerate() {
                    memory.store(first + arrangement.offset(writer, member), part(value));
                }
            });
        }
        barrier();
        arrangement
    }
}

fn joined(re: Vec<Vec<Real>>, im: Vec<Vec<Real>>) -> Vec<Vec<Complex>> {
    let join = |(re, im)| zip(re, im).map(|(re, im)| Complex::new(re, im)).collect();
    zip(re, im).map(join).collect()
}
