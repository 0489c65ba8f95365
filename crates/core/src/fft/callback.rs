//! Callbacks: what they are told about their element, and how they join a transform.

use std::fmt;
use std::marker::PhantomData;

use gridwave_hal::fft::FftKind;
use gridwave_hal::{BinaryOp, DType, Formula, MAX_NODES, Scalar, Shape};

use super::Norm;
use super::spec::transform_size;
use super::transform::Transform;
use crate::error::require;
use crate::expr::{Scope, Term};
use crate::shape::resolve_axis;
use crate::{Element, Expr, Real, Result};

/// Where a callback's element lies, in a transform of precision `T`.
///
/// Like the element itself, these expressions mean something only in the expression that the
/// callback returns.
pub struct Position<T> {
    site: Site,
    precision: PhantomData<T>,
}

impl<T: Real> Position<T> {
    /// The shape of the array that the callback runs over. Arrays that it reads broadcast to this.
    pub fn shape(&self) -> &[usize] {
        self.site.scope.shape()
    }

    /// The element's index along `axis`.
    pub fn index(&self, axis: isize) -> Expr<i32> {
        deferring_errors(self.site.index(axis))
    }

    /// The frequency that the element's index stands for along `axis`, in cycles per sample: that
    /// of [`rfftfreq`](super::rfftfreq) on the halved axis of a spectrum, and of
    /// [`fftfreq`](super::fftfreq) on any other, for the transform's length.
    pub fn frequency(&self, axis: isize) -> Expr<T> {
        deferring_errors(self.site.frequency(axis, T::DTYPE))
    }
}

impl<T: Real> fmt::Debug for Position<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Position(in {:?})", self.shape())
    }
}

fn deferring_errors<T: Element>(term: Result<Term>) -> Expr<T> {
    Expr::new(term.unwrap_or_else(|error| Term::invalid(error, T::DTYPE)))
}

/// When a callback acts.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Load,
    /// In a filter, on the spectrum as this norm scales it.
    Response(Norm),
    Store,
}

/// The index space of one callback.
struct Site {
    scope: Scope,
    /// The transform's length on each axis, or the axis's own if it is not transformed.
    periods: Shape,
    /// The axis that holds no negative frequencies.
    halved: Option<usize>,
}

impl Site {
    fn new(transform: &Transform, stage: Stage) -> Self {
        let spec = &transform.spec;
        let (shape, is_spectrum) = match stage {
            Stage::Load => {
                (transform.input_shape().clone(), matches!(spec.kind, FftKind::ComplexToReal(_)))
            }
            Stage::Response(_) => (spec.spectrum_shape(), true),
            Stage::Store => {
                (transform.output_shape().clone(), matches!(spec.kind, FftKind::RealToComplex(_)))
            }
        };
        let scope = Scope::new(&shape);
        let mut periods = shape;
        for axis in &spec.axes {
            periods[axis.axis] = axis.length;
        }
        let halved = spec.halved_axis().filter(|_| is_spectrum).map(|axis| axis.axis);
        Self { scope, periods, halved }
    }

    fn index(&self, axis: isize) -> Result<Term> {
        let axis = resolve_axis(axis, self.periods.len())?;
        let length = self.scope.shape()[axis];
        require!(
            i32::try_from(length).is_ok(),
            "axis {axis} has {length} entries, too many for an i32 index; use its frequency"
        );
        Ok(self.scope.index(axis, DType::I32))
    }

    fn frequency(&self, axis: isize, real: DType) -> Result<Term> {
        let axis = resolve_axis(axis, self.periods.len())?;
        let period = self.periods[axis];
        let is_short = i32::try_from(period.max(self.scope.shape()[axis])).is_ok();
        let integer = if is_short { DType::I32 } else { DType::I64 };
        let constant = |value: usize| Term::scalar(Scalar::Int(value as i64), integer);

        let mut cycles = self.scope.index(axis, integer);
        if self.halved != Some(axis) {
            let is_positive = cycles.binary(BinaryOp::Less, &constant(period.div_ceil(2)));
            cycles = is_positive.select(&cycles, &cycles.binary(BinaryOp::Sub, &constant(period)));
        }
        // Dividing keeps a frequency such as 3 / 12 exact, which a cut-off at 0.25 relies on.
        let period = Term::scalar(Scalar::Real(period as f64), real);
        Ok(cycles.cast(real).binary(BinaryOp::Div, &period))
    }
}

impl Transform {
    /// Calls `callback` once, and makes what it returns a part of the transform.
    pub(super) fn with_callback<T: Real, A: Element, B: Element>(
        self,
        stage: Stage,
        callback: impl FnOnce(Expr<A>, &Position<T>) -> Expr<B>,
    ) -> Result<Self> {
        let at = Position { site: Site::new(&self, stage), precision: PhantomData };
        let result = callback(Expr::new(at.site.scope.value(A::DTYPE)), &at);
        self.attach(stage, &at.site.scope, &result.term)
    }

    fn attach(mut self, stage: Stage, scope: &Scope, result: &Term) -> Result<Self> {
        let callback = scope.close(result, &self.device, "the transform is")?;
        let joined = match stage {
            Stage::Load => {
                self.load = callback.then(&self.load);
                &self.load
            }
            Stage::Response(norm) => {
                let (factor, _) = norm.factors(transform_size(&self.spec));
                let spectrum = Formula::identity(scope.shape(), self.spec.precision.complex());
                self.response.insert(spectrum.scaled(factor).then(&callback))
            }
            Stage::Store => {
                self.store = self.store.then(&callback);
                &self.store
            }
        };
        require!(
            joined.program.len() <= MAX_NODES,
            "the callbacks have more than {MAX_NODES} nodes together; eval a part of them first"
        );
        self.device.require_types_of(joined)?;
        Ok(self)
    }
}
