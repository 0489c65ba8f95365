//! What a kernel that spreads reads, and where it adds its sums.

use super::subtotals::Blocks;
use super::sweep::Sweep;
use crate::builder::{Accumulator, Complex, Int, Memory, Real, select};
use crate::hooks::Hook;
use crate::nufft::fixed::FixedSums;

#[derive(Hash)]
pub enum Sums {
    Floating(Accumulator),
    /// Of two neighbouring cells at a time.
    Pairs(Memory<[Real; 4]>),
    RealPairs(Memory<[Real; 2]>),
    Fixed(FixedSums),
}

#[derive(Hash)]
pub struct Spreading {
    pub sweep: Sweep,
    /// The items of a sub-batch, each of which has a window.
    pub sub_batch_len: usize,
    pub values: Hook,
    pub grid: Sums,
    /// Only for crowds, and not in fixed point, whose sums are exact.
    pub blocks: Option<Blocks>,
}

impl Spreading {
    /// The parts of each member's value at the point with this `index`: zeros if there is no such member.
    pub fn values(&self, index: Int) -> Vec<Real> {
        let parts = |member: usize| {
            let (item, exists) = self.sweep.member(member);
            let mut value = self.values.read(&self.sweep.value_at(item, index)).complex();
            if let Sums::Fixed(sums) = &self.grid {
                value = value * sums.scale(item);
            }
            let Complex { re, im } = select(exists, value, Complex::zero(value.re.ty()));
            [re, im].into_iter().take(self.sweep.points.parts())
        };
        (0..self.sub_batch_len).flat_map(parts).collect()
    }

    pub fn add(&self, cell: Int, amount: Complex) {
        match &self.grid {
            Sums::Floating(sums) => sums.add(cell, amount),
            _ => (0..)
                .zip([amount.re, amount.im])
                .for_each(|(part, own): (usize, _)| self.add_part(cell, part.into(), own)),
        }
    }

    /// As [`Accumulator::add_part`].
    pub fn add_part(&self, cell: Int, part: Int, amount: Real) {
        match &self.grid {
            Sums::Floating(sums) => sums.add_part(cell, part, amount),
            Sums::Fixed(sums) => sums.add(cell, part, amount, self.sweep.piece()),
            Sums::Pairs(_) | Sums::RealPairs(_) => unreachable!("those are added whole"),
        }
    }
}
