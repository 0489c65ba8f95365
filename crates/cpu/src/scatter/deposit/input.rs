//! Reads particles a block at a time, as `f64`, and finds those that must be refused.

use std::ops::Range;

use gridwave_hal::scatter::{Fault, GridAxis, Particles};
use gridwave_hal::{DType, Formula, Result};
use parking_lot::Mutex;
use smallvec::smallvec;

use crate::device::Cpu;
use crate::eval::{BLOCK, Evaluator, Extent, Patch, RegisterSize, Registers};
use crate::simd::vectorise;
use crate::threads;

/// The particles in a task that needs no order.
pub(super) const TASK: usize = 1 << 14;
/// From this many cells away, a position is reduced to one period before it is scaled.
const FAR: f64 = (1u64 << 40) as f64;

/// The formulas of the positions, any radii and any weights, of `f64` and with an axis of channels.
pub(super) fn formulas(particles: &Particles, weights: Option<&Formula>) -> Vec<Formula> {
    let mut all: Vec<_> = particles.formulas().map(|list| list.clone().cast(DType::F64)).collect();
    all.iter_mut().for_each(|list| list.insert_axis(0, 1));
    all.extend(weights.map(|weights| weights.clone().cast(DType::F64)));
    all
}

pub(super) struct Input<'a> {
    pub axes: &'a [GridAxis],
    pub count: usize,
    pub has_radii: bool,
    /// Of the weights, or 0 if there are none.
    channels: usize,
    lists: Vec<Evaluator<'a>>,
}

impl<'a> Input<'a> {
    pub fn new(particles: &'a Particles, formulas: &'a [Formula]) -> Self {
        let own = particles.formulas().count();
        Self {
            axes: &particles.axes,
            count: particles.count(),
            has_radii: own > particles.axes.len(),
            channels: formulas.get(own).map_or(0, |weights| weights.shape[0]),
            lists: formulas.iter().map(Evaluator::new).collect(),
        }
    }

    pub fn registers(&self, cpu: &Cpu) -> Result<Registers> {
        let sizes = self.lists.iter().map(Evaluator::register_size);
        Registers::new(cpu, sizes.fold(RegisterSize::default(), RegisterSize::max))
    }

    pub fn radii<'r>(&'r self, registers: &'r mut Registers, block: &Range<usize>) -> &'r [f64] {
        self.read(registers, self.axes.len(), 0, block)
    }

    pub fn weights<'r>(
        &'r self,
        registers: &'r mut Registers,
        channel: usize,
        block: &Range<usize>,
    ) -> &'r [f64] {
        self.read(registers, self.lists.len() - 1, channel, block)
    }

    /// How many cells along `axis` each particle lies, plus `shift`. On a periodic axis that is
    /// from 0 to under the number of cells, and on another it may be infinite.
    pub fn locate(
        &self,
        registers: &mut Registers,
        axis: usize,
        shift: f64,
        block: &Range<usize>,
        places: &mut [f64],
    ) {
        let GridAxis { cells, low, density, is_periodic, .. } = self.axes[axis];
        let (positions, cells) = (self.read(registers, axis, 0, block), cells as f64);
        let last = cells.next_down();
        let wrap = move |place: f64| {
            let place = place - (place / cells).floor() * cells;
            let place = if place < 0.0 { place + cells } else { place };
            if place < last { place } else { last }
        };
        vectorise(
            #[inline(always)]
            move || {
                let mut is_near = true;
                for (place, &x) in places.iter_mut().zip(positions) {
                    *place = (x - low) * density + shift;
                    is_near &= place.abs() < FAR;
                }
                if is_periodic && !is_near {
                    let period = cells / density;
                    let far = places.iter_mut().zip(positions).filter(|(u, _)| u.abs() >= FAR);
                    far.for_each(|(u, x)| *u = (x % period - low % period) * density + shift);
                }
                if is_periodic {
                    for place in &mut places[..positions.len()] {
                        *place = wrap(*place);
                    }
                }
            },
        );
    }

    /// The largest radius, or the error for the first particle that has a fault.
    pub fn check(&self, cpu: &Cpu) -> Result<f64> {
        let (first, largest) = (Mutex::new(None::<(usize, Fault)>), Mutex::new(0.0_f64));
        let lists = self.lists.len() + self.channels;
        threads::for_each(
            threads::count_for(self.count.saturating_mul(lists) / 2),
            (0..self.count).step_by(TASK).take_while(|_| first.lock().is_none()),
            || self.registers(cpu),
            |registers, start| {
                let mut own = 0.0;
                let mut blocks = blocks(start..self.count.min(start + TASK));
                if let Some(found) =
                    blocks.find_map(|block| self.fault(registers, &block, &mut own))
                {
                    let mut first = first.lock();
                    *first = Some(first.map_or(found, |first| first.min(found)));
                }
                let mut largest = largest.lock();
                *largest = largest.max(own);
            },
        )?;
        // The radii that were found good need not be those that were measured.
        let largest = largest.into_inner().min(f64::MAX);
        first.into_inner().map_or(Ok(largest), |(index, fault)| Err(fault.error(index)))
    }

    /// The first fault in `block`. Raises `largest` to its radii.
    fn fault(
        &self,
        registers: &mut Registers,
        block: &Range<usize>,
        largest: &mut f64,
    ) -> Option<(usize, Fault)> {
        let positions = (0..self.axes.len()).map(|axis| (axis, 0, Fault::Position));
        let radii = self.has_radii.then_some((self.axes.len(), 0, Fault::Radius));
        let weights = (0..self.channels).map(|row| (self.lists.len() - 1, row, Fault::Weight));
        let faults = positions.chain(radii).chain(weights).filter_map(|(list, row, fault)| {
            let values = self.read(registers, list, row, block);
            let least = if fault == Fault::Radius { 0.0 } else { f64::MIN };
            let is_good = move |value: f64| (value >= least) & (value <= f64::MAX);
            let are_good = vectorise(
                #[inline(always)]
                || {
                    if fault == Fault::Radius {
                        // Good radii are ordered as their bits, whose maximum vectorises.
                        let bits = values.iter().fold(0, |most, r| (r.to_bits() as i64).max(most));
                        *largest = largest.max(f64::from_bits(bits as u64));
                    }
                    values.iter().fold(true, |all, &value| all & is_good(value))
                },
            );
            let within = if are_good { None } else { values.iter().position(|&v| !is_good(v)) };
            within.map(|within| (block.start + within, fault))
        });
        faults.min()
    }

    fn read<'r>(
        &'r self,
        registers: &'r mut Registers,
        list: usize,
        row: usize,
        block: &Range<usize>,
    ) -> &'r [f64] {
        let patch = Patch {
            corner: smallvec![row, block.start],
            rows: Extent { axis: 0, count: 1 },
            columns: Extent { axis: 1, count: block.len() },
        };
        self.lists[list].block(registers, &patch)
    }
}

/// Cuts `particles` into ranges that can be read at once.
pub(super) fn blocks(particles: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    particles.clone().step_by(BLOCK).map(move |start| start..particles.end.min(start + BLOCK))
}
