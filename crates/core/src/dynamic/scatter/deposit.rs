//! Deposits of particles on a grid, and the matching gather.

use gridwave_hal::scatter::{self as hal, DepositSpec, Footprint};
use gridwave_hal::{Formula, Operation, Shape, View};

use super::particles::Particles;
use crate::dynamic::destination::Destination;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::dynamic::types::{REAL, require_type};
use crate::error::{during, require};
use crate::options::DepositOptions;
use crate::shape::stretched_formula;
use crate::{Device, Result};

/// As [`crate::scatter::deposit`].
pub fn deposit(
    particles: &Particles,
    weights: &Term,
    cells: &[usize],
    options: &DepositOptions,
) -> Result<Tensor> {
    during("deposit", || Deposit::new(particles, weights, cells, options)?.run(cells))
}

/// As [`crate::scatter::deposit_into`].
pub fn deposit_into(
    particles: &Particles,
    weights: &Term,
    grid: Destination<'_>,
    options: &DepositOptions,
) -> Result<()> {
    during("deposit_into", || {
        require_type(grid.dtype(), &[weights.dtype()])?;
        Deposit::new(particles, weights, grid.shape(), options)?.run_into(grid, false)
    })
}

/// As [`deposit`], in place of the contents of `grid`. There is at least one weight.
pub fn deposit_over(
    particles: &Particles,
    weights: &Term,
    grid: Destination<'_>,
    options: &DepositOptions,
) -> Result<()> {
    during("deposit", || {
        require_type(grid.dtype(), &[weights.dtype()])?;
        Deposit::new(particles, weights, grid.shape(), options)?.run_into(grid, true)
    })
}

/// As [`crate::scatter::sample`].
pub fn sample(particles: &Particles, grid: &Term, options: &DepositOptions) -> Result<Tensor> {
    during("sample", || sample_terms(particles, grid, options))
}

struct Deposit {
    device: Device,
    particles: hal::Particles,
    /// Has an axis of channels, whether or not the caller's had.
    weights: Formula,
    /// The caller's: none or one.
    channels: Shape,
    deterministic: bool,
}

impl Deposit {
    /// For a grid of the shape `[.., cells..]`.
    fn new(
        terms: &Particles,
        weights: &Term,
        shape: &[usize],
        options: &DepositOptions,
    ) -> Result<Self> {
        require_type(weights.dtype(), REAL)?;
        let (device, particles) = terms.place(shape, options)?;
        let weights = weights.to_formula_on(&device, "the weights are", "the positions are")?;
        device.require_types_of(&weights)?;
        let (count, given) = (particles.count(), &weights.shape);
        require!(
            given.len() <= 2 && given.last().is_none_or(|&length| length == count || length == 1),
            "the weights have shape {given:?} for {count} particles; use [particles] or \
             [channels, particles]"
        );
        let channels: Shape = given[..given.len().saturating_sub(1)].into();
        let weights = stretched_formula(weights, &[channels.iter().product(), count])?;
        Ok(Self { device, particles, weights, channels, deterministic: options.deterministic })
    }

    fn run(self, cells: &[usize]) -> Result<Tensor> {
        let (shape, device) = (self.grid_shape(), self.device.clone());
        require!(
            cells.len() == self.particles.axes.len(),
            "there are {} coordinate arrays for a grid of {cells:?} cells; give one for each axis",
            self.particles.axes.len()
        );
        if self.weights.shape.contains(&0) {
            return Ok(Tensor {
                view: device.allocate_zeros(&shape, self.weights.dtype())?,
                device,
            });
        }
        let view =
            device.allocate_for(&self.particles.positions[0], &shape, self.weights.dtype())?;
        self.launch(view.clone(), true)?;
        Ok(Tensor { view, device })
    }

    fn run_into(self, mut grid: Destination<'_>, is_fresh: bool) -> Result<()> {
        grid.device().require_same(Destination::SUBJECT, &self.device, "the positions are")?;
        let (shape, due) = (grid.shape(), self.grid_shape());
        require!(
            *shape == *due,
            "the grid has shape {shape:?} but the positions and weights need {due:?}; give the \
             weights a row for each channel, and the grid an axis for each coordinate"
        );
        if self.weights.shape.contains(&0) {
            Ok(())
        } else {
            grid.modify(|grid| self.launch(grid, is_fresh))
        }
    }

    fn grid_shape(&self) -> Shape {
        self.channels
            .iter()
            .copied()
            .chain(self.particles.axes.iter().map(|axis| axis.cells))
            .collect()
    }

    fn launch(self, mut target: View, is_fresh: bool) -> Result<()> {
        let Self { device, mut particles, mut weights, channels, deterministic } = self;
        if channels.is_empty() {
            target.layout.insert_axis(0, 1, 0);
        }
        let mut formulas: Vec<_> = particles.positions.iter_mut().chain([&mut weights]).collect();
        if let Footprint::Sph(_, radii) = &mut particles.footprint {
            formulas.push(radii);
        }
        device.fit_together(&mut formulas)?;
        let spec = DepositSpec { is_fresh, deterministic };
        Ok(device.execute(Operation::Deposit {
            spec,
            particles: Box::new(particles),
            weights,
            target,
        })?)
    }
}

fn sample_terms(terms: &Particles, grid: &Term, options: &DepositOptions) -> Result<Tensor> {
    require_type(grid.dtype(), REAL)?;
    let source = grid.to_source()?;
    let (device, mut particles) = terms.place(&source.formula.shape, options)?;
    source.device.require_same("the grid is", &device, "the positions are")?;
    device.require_types_of(&source.formula)?;
    require!(
        matches!(particles.footprint, Footprint::Window(_)),
        "an SPH kernel has no gather; leave out the radii, and use another window"
    );
    let (shape, rank) = (&source.formula.shape, particles.axes.len());
    let channels = &shape[..shape.len() - rank];
    require!(
        channels.len() <= 1,
        "the grid has shape {shape:?} for {rank} coordinate arrays; use [cells..] or [channels, cells..]"
    );
    let view = device.allocate_for(
        &source.formula,
        &[channels, &[particles.count()]].concat(),
        grid.dtype(),
    )?;
    if !view.layout.is_empty() {
        let array =
            source.formula.as_array().map_or_else(|| device.evaluate(&source.formula), Ok)?;
        let mut ends = [array, view.clone()];
        if channels.is_empty() {
            ends.iter_mut().for_each(|end| end.layout.insert_axis(0, 1, 0));
        }
        device.fit_together(&mut particles.positions.iter_mut().collect::<Vec<_>>())?;
        let [grid, target] = ends;
        device.execute(Operation::Sample { particles: Box::new(particles), grid, target })?;
    }
    Ok(Tensor { view, device })
}
