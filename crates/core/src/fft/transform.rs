//! A planned transform with its callbacks, whose types are known at run time.

use gridwave_hal::fft::{FftKind, FftSpec};
use gridwave_hal::{DType, Formula, Handle, Precision, Region, Shape, Sink, View};

use super::FftOptions;
use super::spec::{describe, halves_of_filter};
use crate::array::{Destination, Tensor};
use crate::device::Dispatch;
use crate::error::require;
use crate::expr::{Source, Term};
use crate::shape::checked_bytes;
use crate::{Device, Result};

/// Load, crop, transform (with a response, in a filter), scale, store.
#[derive(Clone)]
pub(super) struct Transform {
    pub(super) device: Device,
    pub(super) spec: FftSpec,
    /// There is none if there are no axes or the batch is empty.
    handle: Option<Handle>,
    /// Has the input's shape, before cropping.
    pub(super) load: Formula,
    pub(super) response: Option<Formula>,
    pub(super) store: Formula,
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
        Ok(Self { load, ..Self::from_spec(spec, device)? })
    }

    pub(super) fn from_spec(spec: FftSpec, device: &Device) -> Result<Self> {
        let complex = spec.precision.complex();
        let output_shape = spec.output_shape();
        checked_bytes(&spec.spectrum_shape(), complex)?;
        checked_bytes(&output_shape, spec.output_dtype())?;
        device.require_type(spec.input_dtype())?;
        let has_work = !spec.axes.is_empty() && !spec.shape.contains(&0);
        Ok(Self {
            device: device.clone(),
            handle: has_work.then(|| device.backend().plan_fft(&spec)).transpose()?,
            load: Formula::identity(&spec.shape, spec.input_dtype()),
            response: None,
            store: Formula::identity(&output_shape, spec.output_dtype()),
            spec,
        })
    }

    pub(super) fn input_shape(&self) -> &Shape {
        &self.load.shape
    }

    pub(super) fn output_shape(&self) -> &Shape {
        &self.store.shape
    }

    /// The formula of `input`, if the plan can take it.
    pub(super) fn accept(&self, input: &Term) -> Result<Formula> {
        let Source { device, formula } = input.to_source()?;
        self.check("the input is", &device, &formula.shape, self.input_shape())?;
        Ok(formula)
    }

    /// Transforms `input` into a new array.
    pub(super) fn run(&self, input: Formula) -> Result<Tensor> {
        let view = self.device.allocate(self.output_shape(), self.output_dtype())?;
        self.execute(input, view.clone())?;
        Ok(Tensor { view, device: self.device.clone() })
    }

    pub(super) fn run_into(&self, input: Formula, mut output: Destination<'_>) -> Result<()> {
        self.check(Destination::SUBJECT, output.device(), output.shape(), self.output_shape())?;
        output.write(|_, _, new| self.execute(input, new))
    }

    pub(super) fn run_in_place(&self, mut data: Destination<'_>) -> Result<()> {
        let (input, output) = (self.input_shape(), self.output_shape());
        require!(input == output, "the plan turns shape {input:?} into {output:?}; use run_into");
        self.check("the array is", data.device(), data.shape(), input)?;
        data.write(|device, mut old, new| {
            // A backend reads its own target only through the very same layout.
            if self.spec.shape != *input {
                old = device.evaluate(&Formula::array(old))?;
            }
            self.execute(Formula::array(old), new)
        })
    }

    fn output_dtype(&self) -> DType {
        self.store.dtype()
    }

    fn check(&self, subject: &str, device: &Device, shape: &[usize], due: &[usize]) -> Result<()> {
        device.require_same(subject, &self.device, "the plan is")?;
        require!(
            shape == due,
            "{subject} of shape {shape:?} but the plan needs {due:?}; make a plan for each shape"
        );
        Ok(())
    }

    fn execute(&self, input: Formula, target: View) -> Result<()> {
        let mut source = input.then(&self.load);
        if source.shape != self.spec.shape {
            source = source.restricted(&self.spec.shape.iter().map(|&n| 0..n).collect::<Region>());
        }
        let sink = Sink { callback: self.store.clone(), target };
        let response = self.response.as_ref();
        match (&self.handle, response) {
            (None, _) if sink.target.layout.is_empty() => self.device.require_types_of(&source),
            (None, _) => {
                let callbacks = response.into_iter().chain([&sink.callback]);
                self.device.map(&callbacks.fold(source, Formula::then), &sink.target)
            }
            (_, Some(response)) if !self.device.can_bind(&[&source, response, &sink.callback]) => {
                self.filter_in_two_steps(source, response, sink)
            }
            (Some(handle), _) => {
                self.device.launch(&source, self.spec.output_dtype(), &sink, &|source, sink| {
                    self.device.backend().fft(handle, source, response, sink)
                })
            }
        }
    }

    /// Keeps the spectrum in an array, so that the response can be split like any other input.
    fn filter_in_two_steps(&self, source: Formula, response: &Formula, sink: Sink) -> Result<()> {
        let (forward, inverse) = halves_of_filter(&self.spec);
        let forward = Self::from_spec(forward, &self.device)?;
        let inverse = Self { store: sink.callback, ..Self::from_spec(inverse, &self.device)? };
        let spectrum = forward.run(source)?.view;
        inverse.execute(Formula::array(spectrum).then(response), sink.target)
    }
}
