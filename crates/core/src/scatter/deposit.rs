//! Deposits of particles on a grid, and the matching gather.

use gridwave_hal::scatter::{self as hal, DepositSpec, Footprint};
use gridwave_hal::{Formula, Shape, View};

use super::particles::Terms;
use super::{DepositOptions, Particles};
use crate::array::{Destination, Tensor};
use crate::device::Dispatch;
use crate::error::{during, require};
use crate::expr::Term;
use crate::shape::stretched_formula;
use crate::{Array, ArrayMut, Device, IntoExpr, Real, Result};

/// A grid with these `cells`, each of which holds the weight that falls inside it.
///
/// `weights` has the shape `[particles]`, or is one number for all. With the shape
/// `[channels, particles]`, the result is `[channels, cells..]`, and channels share their passes.
/// Each particle's weight is conserved to 1e-4, but for what falls off an edge that is not periodic.
///
/// A position, radius or weight that is not finite, or a negative radius, is an error that gives the
/// particle's index.
///
/// ```
/// use gridwave::scatter::{DepositOptions, Particles, deposit};
/// use gridwave::{Array, Device};
///
/// let x = Array::from_slice(&[0.25_f32], &[1], &Device::cpu())?;
/// let grid = deposit(&Particles::new([&x]), 2.0_f32, &[4], &DepositOptions::new())?;
/// assert_eq!(grid.to_vec()?, [1.0, 1.0, 0.0, 0.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn deposit<P: Real, T: Real>(
    particles: &Particles<P>,
    weights: impl IntoExpr<Element = T>,
    cells: &[usize],
    options: &DepositOptions,
) -> Result<Array<T>> {
    let weights = weights.into_expr().term;
    during("deposit", || Deposit::new(&particles.terms, &weights, cells, options)?.run(cells))
        .map(Array::typed)
}

/// Adds a [`deposit`] to `grid`, a `&mut Array` or an [`ArrayMut`], so that particles may come in
/// chunks. If a particle is refused, the grid stays as it was.
///
/// ```
/// # use gridwave::scatter::{DepositOptions, Particles, deposit_into};
/// # use gridwave::{Array, Device};
/// let (cpu, options) = (Device::cpu(), DepositOptions::new().periodic(&[true]));
/// let mut image = Array::<f32>::zeros(&[64, 64], &cpu)?;
/// for chunk in [[0.1_f32, 0.5], [0.9, 0.99]] {
///     let x = Array::from_slice(&chunk, &[2], &cpu)?;
///     deposit_into(&Particles::new([&x, &x]).radii(0.2), 1.0, &mut image, &options)?;
/// }
/// assert!((image.expr().sum(..)?.item()? - 4.0).abs() < 4e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn deposit_into<'a, P: Real, T: Real>(
    particles: &Particles<P>,
    weights: impl IntoExpr<Element = T>,
    grid: impl Into<ArrayMut<'a, T>>,
    options: &DepositOptions,
) -> Result<()> {
    let (weights, grid) = (weights.into_expr().term, grid.into().destination);
    during("deposit_into", || {
        Deposit::new(&particles.terms, &weights, grid.shape(), options)?.run_into(grid)
    })
}

/// The values of `grid` at the particles, through a window that is no SPH kernel: the transpose of
/// [`deposit`]. A grid of the shape `[channels, cells..]` gives `[channels, particles]`. Beyond an
/// edge that is not periodic, the grid counts as zero.
///
/// ```
/// # use gridwave::scatter::{DepositOptions, Particles, sample};
/// # use gridwave::{Array, Device};
/// let field = Array::from_slice(&[1.0_f32, 3.0], &[2], &Device::cpu())?;
/// let x = Array::from_slice(&[0.5_f32], &[1], &Device::cpu())?;
/// assert_eq!(sample(&Particles::new([&x]), &field, &DepositOptions::new())?.to_vec()?, [2.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn sample<P: Real, T: Real>(
    particles: &Particles<P>,
    grid: impl IntoExpr<Element = T>,
    options: &DepositOptions,
) -> Result<Array<T>> {
    let grid = grid.into_expr().term;
    during("sample", || sample_terms(&particles.terms, &grid, options)).map(Array::typed)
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
        terms: &Terms,
        weights: &Term,
        shape: &[usize],
        options: &DepositOptions,
    ) -> Result<Self> {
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
        let view = device.allocate(&shape, self.weights.dtype())?;
        self.launch(view.clone(), true)?;
        Ok(Tensor { view, device })
    }

    fn run_into(self, mut grid: Destination<'_>) -> Result<()> {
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
            grid.modify(|grid| self.launch(grid, false))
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
        Ok(device.backend().deposit(&spec, &particles, &weights, &target)?)
    }
}

fn sample_terms(terms: &Terms, grid: &Term, options: &DepositOptions) -> Result<Tensor> {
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
    let view = device.allocate(&[channels, &[particles.count()]].concat(), grid.dtype())?;
    if !view.layout.is_empty() {
        let array =
            source.formula.as_array().map_or_else(|| device.evaluate(&source.formula), Ok)?;
        let mut ends = [array, view.clone()];
        if channels.is_empty() {
            ends.iter_mut().for_each(|end| end.layout.insert_axis(0, 1, 0));
        }
        device.fit_together(&mut particles.positions.iter_mut().collect::<Vec<_>>())?;
        device.backend().sample(&particles, &ends[0], &ends[1])?;
    }
    Ok(Tensor { view, device })
}
