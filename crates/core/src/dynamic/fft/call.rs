//! A plain function's call, whose result another library allocates.

use gridwave_hal::fft::{FftKind, FftSpec};
use gridwave_hal::{DType, Shape};

use super::plan::Plan;
use super::spec::{Function, describe};
use crate::Result;
use crate::dynamic::destination::Destination;
use crate::dynamic::input::Values;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::types::{INEXACT, precision_among, require_type};
use crate::options::FftOptions;

/// A transform of one array, checked but not yet planned.
pub struct Call<'a> {
    spec: FftSpec,
    input: &'a Tensor,
}

impl<'a> Call<'a> {
    /// NumPy's `function` of `input`, which is made complex if need be.
    pub fn new(function: Function, input: &'a Tensor, options: &FftOptions) -> Result<Self> {
        let precision = precision_among(input.dtype(), INEXACT)?;
        if matches!(function.kind(), FftKind::RealToComplex(_)) {
            require_type(input.dtype(), &[precision.real()])?;
        }
        Ok(Self { spec: describe(function.kind(), precision, input.shape(), options)?, input })
    }

    /// The type and the shape of the result.
    pub fn output(&self) -> (DType, Shape) {
        (self.spec.output_dtype(), self.spec.output_shape())
    }

    /// Finds the plan, and runs it.
    pub fn run_into(self, output: Destination<'_>) -> Result<()> {
        let Self { spec, input } = self;
        let plan = Plan::cropping(spec, input.shape(), input.device())?;
        match input.dtype() == plan.input_dtype() {
            true => plan.run_into(Values::Tensor(input), output),
            false => plan.run_into(Values::Term(&input.term().to_complex()), output),
        }
    }
}
