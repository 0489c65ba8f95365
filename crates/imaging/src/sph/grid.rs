//! A view cut into cells, and the deposit of particles on them.

use gridwave::scatter::{self, DepositOptions};
use gridwave::{Array, Expr, Real, Result};

use super::periodic::{Periods, Shift};
use super::{Particles, View};
use crate::checks::{during, invalid};

/// A checked [`View`], cut into the cells of a projection, a slice or a volume.
///
/// ```
/// # use gridwave_imaging::sph::{Grid, View};
/// let view = View::of_box([1.0; 3]);
/// assert_eq!(Grid::projection([64, 32], &view)?.shape(), [64, 32]);
/// assert_eq!(Grid::slice([64, 32], 0.5, &view)?.shape(), [64, 32]);
/// assert_eq!(Grid::volume([64, 32, 16], &view)?.shape(), [64, 32, 16]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Grid {
    /// A slice's depth is its layer here.
    view: View,
    /// The deposit's: a slice has a third axis, of one cell.
    pub(super) cells: Vec<usize>,
    /// The axes of a result.
    rank: usize,
    periods: Periods,
}

impl Grid {
    /// The pixels of a [`projection`](super::projection).
    pub fn projection(pixels: [usize; 2], view: &View) -> Result<Self> {
        during("sph.grid", || {
            check(&pixels, view)?;
            Self::new(view.clone(), &pixels, 2)
        })
    }

    /// The pixels of a [`slice`](super::slice) at `z`.
    pub fn slice(pixels: [usize; 2], z: f64, view: &View) -> Result<Self> {
        during("sph.grid", || {
            check(&pixels, view)?;
            let [x, y] = [0, 1].map(|axis| length(view.region[axis]) / pixels[axis] as f64);
            let thickness = view.slice_thickness.unwrap_or(x.min(y));
            let layer = (z - thickness / 2.0, z + thickness / 2.0);
            if !(length(layer) > 0.0 && length(layer).is_finite()) {
                return Err(invalid(format!(
                    "a slice at z = {z:?} that is {thickness:?} thick spans {layer:?}; give a \
                     finite z and a positive thickness"
                )));
            }
            Self::new(view.clone().depth(layer), &[pixels[0], pixels[1], 1], 2)
        })
    }

    /// The voxels of a [`volume`](super::volume).
    pub fn volume(voxels: [usize; 3], view: &View) -> Result<Self> {
        during("sph.grid", || {
            check(&voxels, view)?;
            if view.depth.is_none() {
                return Err(invalid("a volume has no ends in z; give the view a depth".into()));
            }
            Self::new(view.clone(), &voxels, 3)
        })
    }

    /// The shape of an image on this grid.
    pub fn shape(&self) -> &[usize] {
        &self.cells[..self.rank]
    }

    fn new(view: View, cells: &[usize], rank: usize) -> Result<Self> {
        Ok(Self { periods: Periods::new(&view, cells.len())?, view, cells: cells.into(), rank })
    }

    /// The area or the volume of a cell.
    pub(super) fn cell_measure(&self) -> f64 {
        self.spans().zip(&self.cells).map(|(span, &cells)| length(span) / cells as f64).product()
    }

    /// Adds `weights` to the `sums` of the cells. Every pass reads every value, so a particle that
    /// is refused is refused by the first, before anything is added.
    pub(super) fn deposit<P: Real, T: Real>(
        &self,
        particles: &Particles<P>,
        weights: &Expr<T>,
        sums: &mut Array<T>,
    ) -> Result<()> {
        let (view, rank) = (&self.view, self.cells.len());
        let spans: Vec<_> =
            self.spans().zip(view.centre).map(|((low, high), at)| (low - at, high - at)).collect();
        let options = DepositOptions::new()
            .window(view.kernel.window())
            .extent(&spans[..rank])
            .periodic(&self.periods.is_whole[..rank])
            .deterministic(view.deterministic);
        let slab = spans.get(2).filter(|_| rank == 2 && !self.periods.is_whole[2]);
        let radii = particles.radii(view.kernel, rank);
        let radius = if self.periods.needs_radius() { largest(&radii, particles)? } else { 0.0 };
        for shifts in self.periods.passes(radius)? {
            let positions = self.positions(particles, shifts)?;
            let (mut radii, mut weights) = (radii.clone(), weights.clone());
            if let Some(&(low, high)) = slab {
                let z = &positions[2];
                let is_inside = z.greater_equal(constant(low)?) & z.less(constant(high)?);
                // The others shrink to points, which cost little. Products keep what is refused.
                weights = weights * is_inside.cast::<T>();
                radii = &radii * (is_inside | radii.less(P::zero())).cast::<P>();
            }
            let placed = scatter::Particles::new(&positions[..rank]).radii(radii);
            scatter::deposit_into(&placed, weights, &mut *sums, &options)?;
        }
        Ok(())
    }

    fn spans(&self) -> impl Iterator<Item = (f64, f64)> {
        self.view.region.into_iter().chain(self.view.depth)
    }

    /// One image of each particle along the view's axes, from the centre of rotation.
    fn positions<P: Real>(
        &self,
        particles: &Particles<P>,
        shifts: [Option<Shift>; 3],
    ) -> Result<[Expr<P>; 3]> {
        let View { matrix, centre, .. } = &self.view;
        let offset = |axis: usize| -> Result<Expr<P>> {
            let mut x = particles.positions[axis].expr();
            if let Some(Shift { period, start, step }) = shifts[axis] {
                let periods =
                    ((&x - constant::<P>(start)?) * constant::<P>(period.recip())?).floor();
                x = x - (periods - constant::<P>(step as f64)?) * constant::<P>(period)?;
            }
            Ok(x - constant::<P>(centre[axis])?)
        };
        let [x, y, z] = [offset(0)?, offset(1)?, offset(2)?];
        // Zeros are multiplied too: every direction then runs the same kernels, and a coordinate
        // that is not finite is refused whichever it is.
        let rows = matrix.map(|row| row.map(|entry| Expr::scalar(P::from_f64(entry))));
        Ok(rows.map(|[a, b, c]| &x * a + &y * b + &z * c))
    }
}

fn check(cells: &[usize], view: &View) -> Result<()> {
    if cells.contains(&0) {
        return Err(invalid(format!("the grid has {cells:?} cells; give each axis at least one")));
    }
    view.check()
}

fn length((low, high): (f64, f64)) -> f64 {
    high - low
}

/// One of the view's numbers, in the type of the positions.
fn constant<P: Real>(value: f64) -> Result<Expr<P>> {
    let rounded = P::from_f64(value);
    if rounded.is_finite() {
        return Ok(Expr::scalar(rounded));
    }
    Err(invalid(format!(
        "the view needs the number {value:?}, which {} positions cannot hold; change their unit",
        std::any::type_name::<P>()
    )))
}

/// The largest of the `radii`, or zero if that is one which the deposit will refuse.
fn largest<P: Real>(radii: &Expr<P>, particles: &Particles<P>) -> Result<f64> {
    if particles.count() == 0 {
        return Ok(0.0);
    }
    // One radius for all may be a plain number, which has no device to be reduced on.
    let zero = Array::<P>::zeros(&[], particles.device())?;
    let largest: f64 = radii.maximum(zero).max(..)?.item()?.into();
    Ok(if largest.is_finite() { largest } else { 0.0 })
}
