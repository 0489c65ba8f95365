//! A planned transform with its callbacks, whose types are known at run time.

use gridwave_hal::fft::{FftKind, FftSpec};
use gridwave_hal::{Formula, Handle, Precision, Region, Sink};

use super::FftOptions;
use super::spec::{describe, halves_of_filter};
use crate::array::{Destination, Tensor};
use crate::callback::Ends;
use crate::device::Dispatch;
use crate::error::require;
use crate::shape::checked_bytes;
use crate::{Device, Result};

/// Load, crop, transform (with a response, in a filter), scale, store.
#[derive(Clone)]
pub(super) struct Transform {
    pub(super) spec: FftSpec,
    /// There is none if there are no axes or the batch is empty.
    handle: Option<Handle>,
    /// The load has the input's shape, before cropping.
    pub(super) ends: Ends,
    pub(super) response: Option<Formula>,
}

impl Transform {
    /// NumPy's transform of an input of `shape`.
    pub(super) fn plan(
        kind: FftKind,
        precision: Precision,
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<Self> {
        let spec = describe(kind, precision, shape, options)?;
        let load = Formula::identity(shape, spec.input_dtype());
        let mut transform = Self::from_spec(spec, device)?;
        transform.ends.load = load;
        Ok(transform)
    }

    pub(super) fn from_spec(spec: FftSpec, device: &Device) -> Result<Self> {
        let complex = spec.precision.complex();
        let output_shape = spec.output_shape();
        checked_bytes(&spec.spectrum_shape(), complex)?;
        checked_bytes(&output_shape, spec.output_dtype())?;
        device.require_type(spec.input_dtype())?;
        let has_work = !spec.axes.is_empty() && !spec.shape.contains(&0);
        Ok(Self {
            handle: has_work.then(|| device.backend().plan_fft(&spec)).transpose()?,
            ends: Ends {
                device: device.clone(),
                load: Formula::identity(&spec.shape, spec.input_dtype()),
                store: Formula::identity(&output_shape, spec.output_dtype()),
            },
            response: None,
            spec,
        })
    }

    /// Transforms `input` into a new array.
    pub(super) fn run(&self, input: Formula) -> Result<Tensor> {
        self.ends.run(input, &|source, sink| self.execute(source, sink))
    }

    pub(super) fn run_into(&self, input: Formula, output: Destination<'_>) -> Result<()> {
        self.ends.run_into(input, output, &|source, sink| self.execute(source, sink))
    }

    pub(super) fn run_in_place(&self, mut data: Destination<'_>) -> Result<()> {
        let (input, output) = (self.ends.input_shape(), self.ends.output_shape());
        require!(input == output, "the plan turns shape {input:?} into {output:?}; use run_into");
        self.ends.check("the array is", data.device(), data.shape(), input)?;
        data.write(|device, mut old, new| {
            // A backend reads its own target only through the very same layout.
            if self.spec.shape != *input {
                old = device.evaluate(&Formula::array(old))?;
            }
            let (source, sink) = self.ends.around(Formula::array(old), new);
            self.execute(source, sink)
        })
    }

    pub(super) fn execute(&self, mut source: Formula, sink: Sink) -> Result<()> {
        if source.shape != self.spec.shape {
            source = source.restricted(&self.spec.shape.iter().map(|&n| 0..n).collect::<Region>());
        }
        let (device, response) = (&self.ends.device, self.response.as_ref());
        match (&self.handle, response) {
            (None, _) if sink.target.layout.is_empty() => device.require_types_of(&source),
            (None, _) => {
                let callbacks = response.into_iter().chain([&sink.callback]);
                device.map(&callbacks.fold(source, Formula::then), &sink.target)
            }
            (_, Some(response)) if !device.can_bind(&[&source, response, &sink.callback]) => {
                self.filter_in_two_steps(source, response, sink)
            }
            (Some(handle), _) => {
                device.launch(&source, self.spec.output_dtype(), &sink, &|source, sink| {
                    device.backend().fft(handle, source, response, sink)
                })
            }
        }
    }

    /// Keeps the spectrum in an array, so that the response can be split like any other input.
    fn filter_in_two_steps(&self, source: Formula, response: &Formula, sink: Sink) -> Result<()> {
        let (forward, inverse) = halves_of_filter(&self.spec);
        let spectrum = Self::from_spec(forward, &self.ends.device)?.run(source)?.view;
        let inverse = Self::from_spec(inverse, &self.ends.device)?;
        inverse.execute(Formula::array(spectrum).then(response), sink)
    }
}
