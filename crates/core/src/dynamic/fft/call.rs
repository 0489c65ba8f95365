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
    output: DType,
}

impl<'a> Call<'a> {
    /// NumPy's `function` of `input`, which is made complex if need be.
    pub fn new(function: Function, input: &'a Tensor, options: &FftOptions) -> Result<Self> {
        let dtype = input.dtype().widened();
        let precision = precision_among(dtype, INEXACT)?;
        if matches!(function.kind(), FftKind::RealToComplex(_)) {
            require_type(dtype, &[precision.real()])?;
        }
        let spec = describe(function, precision, input.shape(), options)?;
        Ok(Self {
            output: if function.takes_parts() { dtype } else { spec.output_dtype() },
            spec,
            input,
        })
    }

    /// As [`Plan::storing`].
    pub fn storing(self, output: DType) -> Result<Self> {
        require_type(output.widened(), &[self.output]).map(|()| Self { output, ..self })
    }

    /// The type and the shape of the result.
    pub fn output(&self) -> (DType, Shape) {
        (self.output, self.spec.output_shape())
    }

    /// Finds the plan, and runs it.
    pub fn run_into(self, output: Destination<'_>) -> Result<()> {
        let Self { spec, input, output: stored } = self;
        // An earlier call's steps spare this one the making of a plan.
        let Tensor { device, view } = input;
        if view.layout.shape == spec.shape
            && view.dtype == spec.input_dtype()
            && let Some(planned) = device.planned_fft(&spec)
            && let Some(steps) = planned.shortcuts.apart.get().filter(|steps| steps.is_runnable())
            && let Some((input, _)) = Values::Tensor(input).plain_on(device)
            && let Some(output) = output.plain().filter(|_| {
                steps.gives(output.dtype(), output.shape()) && output.device() == device
            })
        {
            return steps.run_into(device, input, output);
        }
        let (plan, dtype) =
            (Plan::cropping(spec, input.shape(), input.device())?, input.dtype().widened());
        let plan = if dtype.is_complex() { plan.of_parts() } else { plan }.storing(stored)?;
        match input.dtype() == plan.input_dtype() {
            true => plan.run_into(Values::Tensor(input), output),
            false => plan
                .run_into(Values::Term(&input.term().cast(dtype).cast(plan.input_dtype())), output),
        }
    }
}
