//! A planned transform with its callbacks.

use std::sync::Arc;

use gridwave_hal::fft::{FftKind, FftSpec};
use gridwave_hal::{DType, Direct, Formula, Op, Operation, Precision, Region, Sink, UnaryOp, View};

use super::spec::{Function, describe};
use crate::device::Planned;
use crate::dynamic::destination::Destination;
use crate::dynamic::ends::Ends;
use crate::dynamic::input::Values;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Source;
use crate::dynamic::types::{INEXACT, precision_among, require_type};
use crate::error::require;
use crate::options::FftOptions;
use crate::shape::checked_bytes;
use crate::{Device, Result, Summary};

/// An [`FftPlan`](crate::fft::FftPlan) of any types: load, crop, transform, scale, store. A filter
/// cannot run until it has its response.
#[derive(Clone)]
pub struct Plan {
    pub(super) spec: FftSpec,
    /// There is none if there are no axes or the batch is empty.
    planned: Option<Arc<Planned>>,
    /// The load has the input's shape, before cropping.
    pub(super) ends: Ends,
    pub(super) response: Option<Formula>,
}

impl Plan {
    /// NumPy's `function` of an input of `shape`.
    pub fn new(
        function: Function,
        precision: Precision,
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<Self> {
        let spec = describe(function, precision, shape, options)?;
        Self::cropping(FftSpec { is_planned: true, ..spec }, shape, device)
    }

    /// The same for a plain function, whose first call must be quick too.
    pub fn for_call(
        function: Function,
        precision: Precision,
        shape: &[usize],
        device: &Device,
        options: &FftOptions,
    ) -> Result<Self> {
        Self::cropping(describe(function, precision, shape, options)?, shape, device)
    }

    /// The plan for `spec`, on an input of `shape`.
    pub(super) fn cropping(spec: FftSpec, shape: &[usize], device: &Device) -> Result<Self> {
        let mut plan = Self::from_spec(spec, device)?;
        if plan.spec.shape[..] != *shape {
            plan.ends.load = Formula::identity(shape, plan.ends.input);
            plan.ends.shortcuts = Arc::default();
        }
        Ok(plan)
    }

    /// A cosine or sine transform with no callbacks, for complex values. Any other plan stays as it is.
    pub fn of_parts(mut self) -> Self {
        if let FftKind::Trigonometric(_) = self.spec.kind {
            let identity =
                |shape: &[usize]| Formula::identity(shape, self.spec.precision.complex());
            let (load, store) = (identity(self.input_shape()), identity(self.output_shape()));
            self.ends = Ends::new(self.device(), load, store, Arc::default());
        }
        self
    }

    /// The plan that stores its results as `dtype`: their own type, or a half of it.
    pub fn storing(mut self, dtype: DType) -> Result<Self> {
        require_type(dtype.widened(), &[self.output_dtype()])?;
        if dtype.is_half() {
            (self.ends.store, self.ends.shortcuts) =
                (self.ends.admit(self.ends.store.clone().cast(dtype))?, Arc::default());
        }
        Ok(self)
    }

    /// Plans `function` for `input`, which is made complex if need be, and runs it.
    pub fn once(function: Function, input: Values<'_>, options: &FftOptions) -> Result<Tensor> {
        let precision = precision_among(input.dtype(), INEXACT)?;
        let plan = |shape: &[usize], device: &Device| {
            let plan = Self::for_call(function, precision, shape, device, options);
            if input.dtype().is_complex() { plan.map(Self::of_parts) } else { plan }
        };
        let [is_real, _] = function.kind().real_ends();
        match input {
            _ if !is_real && !input.dtype().is_complex() => {
                Self::once(function, Values::Term(&input.term().to_complex()), options)
            }
            Values::Tensor(tensor) => plan(tensor.shape(), tensor.device())?.run(input),
            Values::Term(term) => {
                let Source { device, formula } = term.to_source()?;
                let plan = plan(&formula.shape, &device)?;
                require_type(input.dtype(), &[plan.input_dtype()])?;
                plan.run_formula(formula).map(|view| Tensor { view, device })
            }
        }
    }

    pub(super) fn from_spec(spec: FftSpec, device: &Device) -> Result<Self> {
        let output_shape = spec.output_shape();
        checked_bytes(&spec.spectrum_shape(), spec.precision.complex())?;
        checked_bytes(&output_shape, spec.output_dtype())?;
        device.require_type(spec.input_dtype())?;
        let has_work = !spec.axes.is_empty() && !spec.shape.contains(&0);
        let planned = has_work.then(|| device.plan_fft(&spec)).transpose()?;
        let shortcuts = planned.as_ref().map(|planned| Arc::clone(&planned.shortcuts));
        let load = Formula::identity(&spec.shape, spec.input_dtype());
        let store = Formula::identity(&output_shape, spec.output_dtype());
        let ends = Ends::new(device, load, store, shortcuts.unwrap_or_default());
        Ok(Self { spec, planned, ends, response: None })
    }

    /// Transforms `input` into a new array.
    #[inline]
    pub fn run(&self, input: Values<'_>) -> Result<Tensor> {
        self.ends.run(input, &|source, sink| self.execute(source, sink))
    }

    /// Transforms `input` into `output`.
    #[inline]
    pub fn run_into(&self, input: Values<'_>, output: Destination<'_>) -> Result<()> {
        self.ends.run_into(input, output, &|source, sink| self.execute(source, sink))
    }

    /// Transforms `input` into `output`, which may overlap anything.
    ///
    /// # Safety
    ///
    /// The output's memory must be writable, and none of its elements may repeat.
    pub unsafe fn run_through(&self, input: Values<'_>, output: &Tensor) -> Result<()> {
        let (source, Ends { load, store, device, .. }) = (self.ends.accept(input)?, &self.ends);
        // SAFETY: The caller's promise. If an input overlaps it, it is only checked.
        let mut destination = unsafe { Destination::through(output.clone()) };
        self.ends.check_output(&mut destination)?;
        let overlaps = |formula| output.is_read_by(formula, device);
        if [&source, load, store].into_iter().chain(&self.response).any(overlaps) {
            return device.copy(self.run(input)?.view, &output.view);
        }
        self.run_into(input, destination)
    }

    /// The quickest way between slices with so many elements, if an earlier run has found one.
    #[inline]
    pub(crate) fn direct(&self, inputs: usize, outputs: usize) -> Option<&dyn Direct> {
        let fits = |shape: &[usize], len: usize| shape.iter().product::<usize>() == len;
        let direct = self.ends.shortcuts.apart.get()?.direct();
        direct.filter(|_| fits(self.input_shape(), inputs) && fits(self.output_shape(), outputs))
    }

    /// Replaces `data` by its transform.
    pub(crate) fn run_in_place(&self, mut data: Destination<'_>) -> Result<()> {
        let (input, output) = (self.ends.input_shape(), self.ends.output_shape());
        require!(input == output, "the plan turns shape {input:?} into {output:?}; use run_into");
        data.unflatten(input);
        self.ends.check("the array is", data.device(), data.shape(), input)?;
        let transform = |device: &Device, mut old: View, new| {
            // A backend reads its own target only through the very same layout.
            if self.spec.shape != *input {
                old = device.evaluate(&Formula::array(old))?;
            }
            self.ends
                .transform(Formula::array(old), new, &|source, sink| self.execute(source, sink))
        };
        if let Some(array) = data.plain() {
            let work =
                |view: View| transform(self.device(), view.clone(), view.clone()).map(|()| view);
            let sequence = self.ends.recorded(&self.ends.shortcuts.in_place, work)?;
            if sequence.is_runnable() {
                return sequence.run_into(self.device(), array, array);
            }
        }
        data.write(transform)
    }

    /// How a run goes.
    pub fn summary(&self) -> Result<Summary> {
        let title = if self.response.is_some() { "filter" } else { "FFT" };
        self.ends.summary(title, &|source, sink| self.execute(source, sink))
    }

    /// The type that the input must have.
    pub fn input_dtype(&self) -> DType {
        self.ends.input
    }

    /// The type of the result.
    pub fn output_dtype(&self) -> DType {
        self.ends.store.dtype()
    }

    /// The shape that the input must have.
    #[inline]
    pub fn input_shape(&self) -> &[usize] {
        self.ends.input_shape()
    }

    /// The shape of the result.
    pub fn output_shape(&self) -> &[usize] {
        self.ends.output_shape()
    }

    /// The device on which it runs.
    pub fn device(&self) -> &Device {
        &self.ends.device
    }

    pub(super) fn set_response(&mut self, response: Formula) {
        (self.response, self.ends.shortcuts) = (Some(response), Arc::default());
    }

    pub(super) fn run_formula(&self, input: Formula) -> Result<View> {
        self.ends.run_formula(input, &|source, sink| self.execute(source, sink))
    }

    pub(super) fn execute(&self, mut source: Formula, sink: Sink) -> Result<()> {
        let is_filter = matches!(self.spec.kind, FftKind::Filter | FftKind::RealFilter);
        require!(is_filter == self.response.is_some(), "only a filter has a response");
        if source.shape != self.spec.shape {
            source = source.restricted(&self.spec.shape.iter().map(|&n| 0..n).collect::<Region>());
        }
        let (device, response) = (&self.ends.device, self.response.as_ref());
        match (&self.planned, response) {
            (None, _) if sink.target.layout.is_empty() => device.require_types_of(&source),
            (None, _) => {
                let callbacks = response.into_iter().chain([&sink.callback]);
                device.map(&callbacks.fold(source, Formula::then), &sink.target)
            }
            (Some(_), _) if source.dtype() != self.spec.input_dtype() => {
                self.execute_parts(&source, sink)
            }
            (_, Some(response)) if !device.can_bind(&[&source, response, &sink.callback]) => {
                self.filter_in_two_steps(source, response, sink)
            }
            (Some(planned), _) => {
                device.launch(&source, self.spec.output_dtype(), &sink, &|source, sink| {
                    let (plan, response) = (planned.handle.clone(), response.cloned());
                    device.execute_planned(planned, Operation::Fft { plan, source, response, sink })
                })
            }
        }
    }

    /// Transforms the real and the imaginary parts in turn.
    fn execute_parts(&self, source: &Formula, sink: Sink) -> Result<()> {
        let (device, Sink { callback, target }) = (self.device(), &sink);
        let is_direct = callback.is_identity() && !source.reads(&target.buffer);
        let results = if is_direct {
            target.clone()
        } else {
            device.allocate_for(source, &callback.shape, source.dtype())?
        };
        for (number, op) in [UnaryOp::Re, UnaryOp::Im].into_iter().enumerate() {
            let (mut part, mut own) = (source.clone(), results.as_parts());
            part.push(Op::Unary(op, source.result()), own.dtype);
            own.layout.shape.pop();
            own.layout.strides.pop();
            own.layout.offset += number as isize;
            self.execute(part, Sink::array(own))?;
        }
        if is_direct { Ok(()) } else { device.map(&Formula::array(results).then(callback), target) }
    }

    /// Keeps the spectrum in an array, so that the response can be split like any other input.
    fn filter_in_two_steps(&self, source: Formula, response: &Formula, sink: Sink) -> Result<()> {
        let [forward, inverse] = self.spec.halves_of_filter();
        let spectrum = Self::from_spec(forward, &self.ends.device)?.run_formula(source)?;
        let inverse = Self::from_spec(inverse, &self.ends.device)?;
        inverse.execute(Formula::array(spectrum).then(response), sink)
    }
}
