//! A transform with its tables.

use gridwave_hal::fft::FftSpec;
use gridwave_hal::{Formula, Precision, Result, Sink, View};
use smallvec::SmallVec;

use super::call::Call;
use super::long::Subtransform;
use super::recipe::Engine;
use super::small::Small;
use super::step::Step;
use super::trigonometric::{self, Sweep};
use super::{planner, schedule};
use crate::device::Cpu;

/// A transform with its tables, for any number of threads to share.
pub(crate) struct Plan {
    steps: SmallVec<[Step; 3]>,
    /// A cosine or sine transform has these instead.
    sweeps: Vec<Sweep>,
    precision: Precision,
    scale: f64,
}

impl Plan {
    pub(crate) fn new(cpu: &Cpu, spec: &FftSpec) -> Result<Self> {
        let steps = planner::steps(cpu, spec, Subtransform(run_once))?;
        let sweeps = trigonometric::sweeps(cpu, spec, Subtransform(run_once))?;
        Ok(Self { steps, sweeps, precision: spec.precision, scale: spec.scale })
    }

    /// Makes an unscaled complex transform that pads or crops `axis` multiply the entries of that
    /// shorter side by real `factors`, as it copies them. Says whether it could.
    pub(crate) fn weigh(&mut self, axis: usize, factors: &View) -> bool {
        let suits = |step: &&mut Step| step.along.axis == axis && step.engine != Engine::Long;
        self.steps.iter_mut().find(suits).map(|step| step.factors = Some(factors.clone())).is_some()
    }

    /// About how much its tables hold.
    pub(crate) fn bytes(&self) -> usize {
        let values = self.all_steps().map(|step| 4 * step.along.length).sum::<usize>();
        values.saturating_mul(self.precision.complex().size())
    }

    /// The method, and its sweeps over the data.
    pub(crate) fn method(&self) -> (String, usize) {
        let words = self.all_steps().map(|Step { along, engine, .. }| {
            let way = match engine {
                Engine::Lanes => "a line in each SIMD lane",
                Engine::Lines => "a line at a time",
                Engine::Shared => "a line at a time, on all threads",
                Engine::Long => "as two shorter transforms",
            };
            format!("length {} on axis {}, {way}", along.length, along.axis)
        });
        let sweeps = self.all_steps().map(|step| 1 + usize::from(step.engine == Engine::Long));
        (Vec::from_iter(words).join("; then "), sweeps.sum())
    }

    /// The transform between two slots as a list of tiles, if it is small and plain enough.
    pub(crate) fn small(&self, cpu: &Cpu, source: &Formula, sink: &Sink) -> Result<Option<Small>> {
        let Self { precision, scale, .. } = *self;
        if self.steps.is_empty() {
            return Ok(None);
        }
        Small::new(Call { cpu, precision, source, response: None, sink, scale }, &self.steps)
    }

    pub(crate) fn run(
        &self,
        cpu: &Cpu,
        source: &Formula,
        response: Option<&Formula>,
        sink: &Sink,
    ) -> Result<()> {
        let call =
            Call { cpu, precision: self.precision, source, response, sink, scale: self.scale };
        match self.steps.is_empty() {
            true => trigonometric::run(call, &self.sweeps),
            false => schedule::run(call, &self.steps),
        }
    }

    fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(self.sweeps.iter().map(|sweep| &sweep.step))
    }
}

/// Plans and runs one of the shorter transforms that a long one is made of.
fn run_once(call: Call, spec: &FftSpec) -> Result<()> {
    Plan::new(call.cpu, spec)?.run(call.cpu, call.source, call.response, call.sink)
}
