//! The jobs that are written for a precision, on arrays whose types are known at run time. It is
//! outside the API, and may change at any time.

use gridwave::dynamic::types::{REAL, precision_among};
use gridwave::dynamic::{DType, Precision, Tensor, Term};
use gridwave::{Device, Real, Result};

use crate::checks::during;
use crate::optics::{self, Kernel};
use crate::sph::{self, Average, Density, Grid, Particles, Size};

/// Evaluates `body` with `T` as the real type of `precision`.
macro_rules! in_precision {
    ($precision:expr, $T:ident => $body:expr) => {
        match $precision {
            Precision::Single => {
                type $T = f32;
                $body
            }
            Precision::Double => {
                type $T = f64;
                $body
            }
        }
    };
}

mod mri;

pub use self::mri::{Response, Sense, Solver, TimeSegments, Trajectory, convolve, trajectory};

/// The transfer functions of `kernel` on `device`, with its distance or its Fresnel number multiplied
/// by each of the real `multiples`. Their shape is `[multiples.., plane..]`.
pub fn transfer_functions(
    precision: Precision,
    plane: [usize; 2],
    kernel: Kernel,
    multiples: &Tensor,
    device: &Device,
) -> Result<Tensor> {
    let multiples = multiples.term().cast(DType::F64).eval()?.typed()?;
    let tables = || in_precision!(precision, T => Ok(optics::tables::<T>(plane, kernel, &multiples, device)?.into()));
    during("optics.propagator", tables)
}

/// Smoothed particles. The weights and the quantity need not have the precision of the rest.
#[allow(missing_docs)]
pub struct Cloud<'a> {
    pub positions: [&'a Tensor; 3],
    pub sizes: &'a Term,
    /// Whether the sizes are support radii, and not smoothing lengths.
    pub are_radii: bool,
    pub weights: &'a Term,
    pub quantity: Option<&'a Term>,
}

impl Cloud<'_> {
    /// The density. With a quantity, the sums of the weights and of their products with it, along a
    /// leading axis.
    pub fn draw(&self, grid: &Grid) -> Result<Tensor> {
        let positions = precision_among(self.positions[0].dtype(), REAL)?;
        let weights = precision_among(self.weights.dtype(), REAL)?;
        in_precision!(positions, P => in_precision!(weights, T => self.draw_in::<P, T>(grid)))
    }

    fn draw_in<P: Real, T: Real>(&self, grid: &Grid) -> Result<Tensor> {
        let ([x, y, z], weights) = (self.positions, self.weights.typed::<T>()?);
        let size = if self.are_radii { Size::support_radii } else { Size::smoothing_lengths };
        let positions = [&x.typed()?, &y.typed()?, &z.typed()?];
        let particles = Particles::new(positions, size(self.sizes.typed::<P>()?))?;
        let Some(quantity) = self.quantity else {
            let mut density = Density::new(grid, x.device())?;
            density.add(&particles, weights)?;
            return Ok(density.image()?.into());
        };
        let mut average = Average::new(grid, x.device())?;
        average.add(&particles, weights, quantity.typed()?)?;
        Ok(average.sums()?.into())
    }
}

/// As [`sph::smoothing_lengths`].
pub fn smoothing_lengths(
    positions: &Tensor,
    neighbours: usize,
    sides: Option<[f64; 3]>,
) -> Result<Tensor> {
    in_precision!(precision_among(positions.dtype(), REAL)?, P => {
        Ok(sph::smoothing_lengths::<P>(&positions.typed()?, neighbours, sides)?.into())
    })
}
