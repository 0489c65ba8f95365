//! The operators of a scan, and their solver.

use std::sync::Arc;

use gridwave::dynamic::types::{COMPLEX, REAL, precision_among};
use gridwave::dynamic::{Precision, Tensor, nufft};
use gridwave::nufft::NufftOptions;
use gridwave::{Array, Complex, Real, Result};

use crate::checks::{during, invalid};
use crate::mri::segments::Segments;
use crate::mri::{self, CgOptions, Matrix, OffResonance, Subspace, Toeplitz};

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
            form: Form::Plain,
        }))
    }
}

/// That of a subspace's convolution, and whether its matrix is symmetric.
pub type Response = (Tensor, bool);

/// An [`mri::Sense`] in either precision.
#[allow(missing_docs)]
pub trait Sense: Send + Sync {
    fn forward(&self, images: &Tensor) -> Result<Tensor>;
    fn adjoint(&self, samples: &Tensor) -> Result<Tensor>;
    fn normal(&self, images: &Tensor) -> Result<Tensor>;
    /// As [`Subspace::new`]. To be a convolution, it also gives its response.
    fn subspace(
        &self,
        basis: &Tensor,
        is_toeplitz: bool,
    ) -> Result<(Box<dyn Sense>, Option<Response>)>;
    /// As [`OffResonance::new`].
    fn off_resonance(&self, field: &Tensor, segments: &TimeSegments) -> Result<Box<dyn Sense>>;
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
    form: Form<T>,
    toeplitz: Option<Toeplitz<T>>,
}

enum Form<T: Real> {
    Plain,
    Subspace(Subspace<T>),
    OffResonance(OffResonance<T>),
}

/// Calls the `method` of an encoding's own form.
macro_rules! apply {
    ($encoding:ident.$method:ident($array:ident)) => {{
        let array = &$array.typed()?;
        let result = match &$encoding.form {
            Form::Plain => $encoding.sense.$method(array),
            Form::Subspace(own) => own.$method(array),
            Form::OffResonance(own) => own.$method(array),
        };
        result.map(Tensor::from)
    }};
}

impl<T: Real> Sense for Encoding<T> {
    fn forward(&self, images: &Tensor) -> Result<Tensor> {
        apply!(self.forward(images))
    }

    fn adjoint(&self, samples: &Tensor) -> Result<Tensor> {
        apply!(self.adjoint(samples))
    }

    fn normal(&self, images: &Tensor) -> Result<Tensor> {
        match &self.toeplitz {
            Some(toeplitz) => Ok(toeplitz.normal(&images.typed()?)?.into()),
            None => apply!(self.normal(images)),
        }
    }

    fn subspace(
        &self,
        basis: &Tensor,
        is_toeplitz: bool,
    ) -> Result<(Box<dyn Sense>, Option<Response>)> {
        let subspace = Subspace::new(&self.sense, &basis.typed()?)?;
        let response =
            is_toeplitz.then(|| during("subspace.toeplitz", || subspace.response())).transpose()?;
        let toeplitz =
            response.clone().map(|(response, matrix)| subspace.with_response(response, matrix));
        let encoding = Self { sense: self.sense.clone(), form: Form::Subspace(subspace), toeplitz };
        Ok((
            Box::new(encoding),
            response.map(|(response, matrix)| (response.into(), matrix == Matrix::Symmetric)),
        ))
    }

    fn off_resonance(&self, field: &Tensor, segments: &TimeSegments) -> Result<Box<dyn Sense>> {
        let own = during("off_resonance.new", || {
            OffResonance::with_segments(&self.sense, &field.typed()?, &segments.0)
        })?;
        Ok(Box::new(Self {
            sense: self.sense.clone(),
            form: Form::OffResonance(own),
            toeplitz: None,
        }))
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

/// A subspace's [`Toeplitz::normal`], from the `response` that [`Sense::subspace`] gave.
pub fn convolve(
    coefficients: &Tensor,
    maps: &Tensor,
    response: &Tensor,
    pixels: &[usize],
    is_symmetric: bool,
) -> Result<Tensor> {
    let matrix = if is_symmetric { Matrix::Symmetric } else { Matrix::Hermitian };
    in_precision!(precision_among(coefficients.dtype(), COMPLEX)?, T => {
        let toeplitz = Toeplitz::<T>::of_arrays(&maps.typed()?, response.typed()?, pixels, matrix)?;
        Ok(toeplitz.normal(&coefficients.typed()?)?.into())
    })
}

/// Those of an [`OffResonance`].
pub struct TimeSegments(Segments);

impl TimeSegments {
    /// For a `band` that holds the `field`, or else for its own range. The two arrays have one real type.
    pub fn new(
        field: &Tensor,
        times: &Tensor,
        band: Option<[f64; 2]>,
        tolerance: f64,
    ) -> Result<Self> {
        during("off_resonance.new", || {
            in_precision!(precision_among(times.dtype(), REAL)?, T => {
                mri::segments_for::<T>(&field.typed()?, &times.typed()?, band, tolerance).map(Self)
            })
        })
    }

    /// The band's centre, the instants, and for each of those a factor for each time.
    pub fn parts(&self) -> (f64, &[f64], &[Complex<f64>]) {
        (self.0.centre, &self.0.instants, &self.0.factors)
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
