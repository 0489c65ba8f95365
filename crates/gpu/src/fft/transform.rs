//! A whole transform: the passes of one plan, or else an axis at a time.

use std::sync::Arc;

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec};
use gridwave_hal::{Formula, Result, Sink};

use super::oversized::{self, Lines};
use super::plan::{Plan, plan, plan_grid};
use super::run::run;
use crate::Gpu;
use crate::memory::bytes_of;

pub struct Transform {
    spec: FftSpec,
    /// There is none if some line cannot be bound.
    plan: Option<Arc<Plan>>,
}

impl Transform {
    pub fn new(gpu: &Gpu, spec: FftSpec) -> Result<Self> {
        Self::planned_by(plan, gpu, spec)
    }

    /// That of a NUFFT's fine grid.
    pub fn of_grid(gpu: &Gpu, spec: FftSpec) -> Result<Self> {
        Self::planned_by(plan_grid, gpu, spec)
    }

    fn planned_by(
        plan: fn(&Gpu, &FftSpec) -> Result<Arc<Plan>>,
        gpu: &Gpu,
        spec: FftSpec,
    ) -> Result<Self> {
        let is_oversized = |&(kind, along): &_| {
            oversized::applies(gpu.capabilities(), spec.precision, kind, along)
        };
        let plan =
            (!steps(&spec).iter().any(is_oversized)).then(|| plan(gpu, &spec)).transpose()?;
        Ok(Self { spec, plan })
    }

    /// The memory that it keeps alive.
    pub fn bytes(&self) -> usize {
        self.plan.as_ref().map_or(0, |plan| bytes_of(&plan.tables))
    }

    /// For people to read.
    pub fn method(&self) -> String {
        self.plan
            .as_ref()
            .map_or("shorter transforms, in pieces that can be bound".into(), |plan| plan.method())
    }

    pub fn run(
        &self,
        gpu: &Gpu,
        source: &Formula,
        response: Option<&Formula>,
        sink: &Sink,
    ) -> Result<()> {
        let Self { spec, plan } = self;
        match (plan, response) {
            (Some(plan), _) => run(gpu, plan, source, response, spec.scale, sink),
            (None, Some(response)) => {
                let [forward, inverse] = spec.halves_of_filter();
                let spectrum = gpu.scratch(spec.precision.complex(), &inverse.shape)?;
                Self::new(gpu, forward)?.run(gpu, source, None, &Sink::array(spectrum.clone()))?;
                Self::new(gpu, inverse)?.run(
                    gpu,
                    &Formula::array(spectrum).then(response),
                    None,
                    sink,
                )
            }
            (None, None) => self.by_axes(gpu, source.clone(), sink),
        }
    }

    fn by_axes(&self, gpu: &Gpu, mut source: Formula, sink: &Sink) -> Result<()> {
        for (number, (kind, along)) in steps(&self.spec).into_iter().enumerate() {
            let step = FftSpec {
                kind,
                shape: source.shape.clone(),
                axes: [along][..].into(),
                scale: 1.0,
                ..self.spec
            };
            let (dtype, shape) = (step.output_dtype(), step.output_shape());
            let results = match number + 1 == self.spec.axes.len() {
                true => sink.after(Formula::identity(&shape, dtype).scaled(self.spec.scale)),
                false => Sink::array(gpu.scratch(dtype, &shape)?),
            };
            match Self::new(gpu, step)?.plan {
                Some(plan) => run(gpu, &plan, &source, None, 1.0, &results)?,
                None => Lines { gpu, precision: self.spec.precision, axis: along.axis }
                    .transform(kind, along, &source, &results)?,
            }
            source = Formula::array(results.target);
        }
        Ok(())
    }
}

/// The kind of transform along each axis, in an order in which they can be done.
fn steps(spec: &FftSpec) -> Vec<(FftKind, FftAxis)> {
    let other = match spec.kind {
        FftKind::RealToComplex(sign) | FftKind::ComplexToReal(sign) => FftKind::Complex(sign),
        FftKind::RealFilter => FftKind::Filter,
        kind => kind,
    };
    let mut steps = Vec::from_iter(spec.axes.iter().map(|&along| (other, along)));
    steps.last_mut().into_iter().for_each(|last| last.0 = spec.kind);
    if matches!(spec.kind, FftKind::RealToComplex(_)) {
        steps.reverse();
    }
    steps
}
