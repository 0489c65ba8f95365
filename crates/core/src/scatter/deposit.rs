//! Deposits of particles on a grid, and the matching gather.

use super::particles::Particles;
use crate::dynamic::scatter as dynamic;
use crate::options::DepositOptions;
use crate::{Array, ArrayMut, Input, Real, Result};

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
    weights: impl Input<Element = T>,
    cells: &[usize],
    options: &DepositOptions,
) -> Result<Array<T>> {
    weights
        .lend(|weights| dynamic::deposit(&particles.terms, &weights.term(), cells, options))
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
    weights: impl Input<Element = T>,
    grid: impl Into<ArrayMut<'a, T>>,
    options: &DepositOptions,
) -> Result<()> {
    let grid = grid.into().into_destination();
    weights.lend(|weights| dynamic::deposit_into(&particles.terms, &weights.term(), grid, options))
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
    grid: impl Input<Element = T>,
    options: &DepositOptions,
) -> Result<Array<T>> {
    grid.lend(|grid| dynamic::sample(&particles.terms, &grid.term(), options)).map(Array::typed)
}
