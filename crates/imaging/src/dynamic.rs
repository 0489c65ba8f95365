//! The jobs that are written for a precision, on arrays whose types are known at run time. It is
//! outside the API, and may change at any time.

use std::sync::Arc;

use gridwave::dynamic::types::{COMPLEX, REAL, precision_among};
use gridwave::dynamic::{DType, Precision, Tensor, Term, nufft};
use gridwave::nufft::NufftOptions;
use gridwave::{Array, Complex, Device, Real, Result};

use crate::checks::{during, invalid};
use crate::mri::{self, CgOptions, Toeplitz};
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

/// An [`mri::Trajectory`] in either precision.
pub trait Trajectory: Send + Sync {
    /// As [`mri::Trajectory::density_weights`].
    fn density_weights(&self, iterations: usize) -> Result<Tensor>;

    /// As [`mri::coil_maps`].
    fn coil_maps(&self, samples: &Tensor, weights: &Tensor, radius: f64) -> Result<Tensor>;

    /// What makes a normal operator a convolution, for `weights` of the shape `[frames.., 1, samples]`.
    fn response(&self, weights: &Tensor) -> Result<Tensor>;
    /// The operator for these `maps`, whose normal form is a convolution if it has a `response`.
    fn sense(
        &self,
        maps: &Tensor,
        weights: Option<&Tensor>,
        response: Option<&Tensor>,
    ) -> Result<Box<dyn Sense>>;
    /// Its NUFFTs, whose sets of points have an axis for the coils if they have any.
    fn plan(&self) -> Arc<nufft::Plan>;
}

/// As [`mri::Trajectory::new`].
pub fn trajectory(
    precision: Precision,
    points: &[Tensor],
    shape: &[usize],
    options: &NufftOptions,
) -> Result<Box<dyn Trajectory>> {
    in_precision!(precision, T => {
        let axes = points.iter().map(Tensor::typed::<T>).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(mri::Trajectory::new(&axes, shape, options)?))
    })
}

impl<T: Real> Trajectory for mri::Trajectory<T> {
    fn density_weights(&self, iterations: usize) -> Result<Tensor> {
        Ok(self.density_weights(iterations)?.into())
    }

    fn coil_maps(&self, samples: &Tensor, weights: &Tensor, radius: f64) -> Result<Tensor> {
        Ok(mri::coil_maps(self, &samples.typed()?, &weights.typed()?, radius)?.into())
    }

    fn response(&self, weights: &Tensor) -> Result<Tensor> {
        Ok(self.response(&weights.typed()?)?.into())
    }

    fn plan(&self) -> Arc<nufft::Plan> {
        self.plan.untyped()
    }

    fn sense(
        &self,
        maps: &Tensor,
        weights: Option<&Tensor>,
        response: Option<&Tensor>,
    ) -> Result<Box<dyn Sense>> {
        let mut sense = mri::Sense::new(self, &maps.typed()?)?;
        if let Some(weights) = weights {
            sense = sense.with_weights(&weights.typed()?)?;
        }
        let response = response.map(Tensor::typed).transpose()?;
        Ok(Box::new(Encoding {
            toeplitz: response.map(|response| sense.with_response(response)),
            sense,
        }))
    }
}

/// An [`mri::Sense`] in either precision.
#[allow(missing_docs)]
pub trait Sense: Send + Sync {
    fn forward(&self, images: &Tensor) -> Result<Tensor>;
    fn adjoint(&self, samples: &Tensor) -> Result<Tensor>;
    fn normal(&self, images: &Tensor) -> Result<Tensor>;
    /// Inverts `normal`. Any `factors` replace the solver's Tikhonov factor.
    fn solve(
        &self,
        solver: &Solver,
        factors: Option<&Tensor>,
        right_side: &Tensor,
    ) -> Result<Tensor>;
}

struct Encoding<T: Real> {
    sense: mri::Sense<T>,
    toeplitz: Option<Toeplitz<T>>,
}

impl<T: Real> Sense for Encoding<T> {
    fn forward(&self, images: &Tensor) -> Result<Tensor> {
        Ok(self.sense.forward(&images.typed()?)?.into())
    }

    fn adjoint(&self, samples: &Tensor) -> Result<Tensor> {
        Ok(self.sense.adjoint(&samples.typed()?)?.into())
    }

    fn normal(&self, images: &Tensor) -> Result<Tensor> {
        Ok(match &self.toeplitz {
            Some(toeplitz) => toeplitz.normal(&images.typed()?)?.into(),
            None => self.sense.normal(&images.typed()?)?.into(),
        })
    }

    fn solve(
        &self,
        solver: &Solver,
        factors: Option<&Tensor>,
        right_side: &Tensor,
    ) -> Result<Tensor> {
        let (factors, shape) = (factors.map(Tensor::typed).transpose()?, right_side.shape());
        let normal = |x: &Array<Complex<T>>| match self.normal(&x.clone().into())? {
            response if response.shape() == shape => response.typed(),
            response => Err(invalid(format!(
                "the operator's result has shape {:?} but the right side has {shape:?}; give them one shape",
                response.shape()
            ))),
        };
        Ok(mri::iterate(normal, factors, &right_side.typed()?, &solver.options()?)?.into())
    }
}

/// The fields of a [`CgOptions`].
#[allow(missing_docs)]
pub struct Solver {
    pub steps: usize,
    pub batch_axes: usize,
    pub tikhonov: f64,
    pub tolerance: f64,
    pub start: Option<Tensor>,
}

impl Solver {
    /// As [`mri::conjugate_gradients`].
    pub fn solve(
        &self,
        operator: &mut dyn FnMut(Tensor) -> Result<Tensor>,
        right_side: &Tensor,
    ) -> Result<Tensor> {
        in_precision!(precision_among(right_side.dtype(), COMPLEX)?, T => {
            let apply = |x: &Array<Complex<T>>| operator(x.clone().into())?.typed();
            Ok(mri::conjugate_gradients(apply, &right_side.typed()?, &self.options()?)?.into())
        })
    }

    fn options<T: Real>(&self) -> Result<CgOptions<T>> {
        let options = CgOptions::new().steps(self.steps).batch_axes(self.batch_axes);
        let options = options.tikhonov(self.tikhonov).tolerance(self.tolerance);
        let start = self.start.as_ref().map(Tensor::typed).transpose()?;
        Ok(start.iter().fold(options, CgOptions::start))
    }
}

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
