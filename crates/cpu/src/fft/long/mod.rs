//! Steps on lines that are too long for a tile.
//!
//! They are rewritten, by formulas and layouts alone, as maps and as steps on shorter lines. All
//! threads then share even a single line.

mod axis;
mod chirp;
mod four_step;
mod real;

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Window};
use gridwave_hal::{Formula, Result, Sink, View};
use smallvec::smallvec;

use self::axis::Axis;
use self::chirp::Chirp;
use self::four_step::FourStep;
use super::step::{Form, Recipe, Step};
use super::{Job, Plan, window};
use crate::{Cpu, memory};

/// The longest line in a tile, in complex values. It leaves the second-level cache about here.
pub(super) const SHORT: usize = 1 << 16;

/// The complex transform at the core.
// Few of these exist, and each is behind a handle.
#[allow(clippy::large_enum_variant)]
enum Core {
    FourStep(FourStep),
    Chirp(Chirp),
}

/// The tables of a 1-D transform.
pub(super) struct LongTransform {
    recipe: Recipe,
    core: Core,
    /// Those of [`super::real`], for a transform of pairs.
    twiddles: Option<View>,
}

impl LongTransform {
    pub(super) fn new(cpu: &Cpu, recipe: Recipe) -> Result<Self> {
        memory::check_fits(recipe.precision.complex(), recipe.core_length())?;
        let core = match four_step::split(recipe.core_length()) {
            Some(lengths) => Core::FourStep(FourStep::new(cpu, recipe, lengths)?),
            None => Core::Chirp(Chirp::new(cpu, recipe)?),
        };
        let twiddles = recipe.is_paired().then(|| real::twiddles(cpu, recipe)).transpose()?;
        Ok(Self { recipe, core, twiddles })
    }

    pub(super) fn bytes(&self) -> usize {
        let (Core::FourStep(FourStep { tables, .. }) | Core::Chirp(Chirp { tables })) = &self.core;
        tables.iter().chain(&self.twiddles).map(|view| view.layout.len() * view.dtype.size()).sum()
    }

    fn run(&self, job: Job, axis: Axis, input: Window, output: Window) -> Result<()> {
        match self.recipe.form {
            Form::Complex => self.run_complex(job, axis, input, output),
            Form::FromReal => real::forward(self, job, axis, input, output),
            Form::ToReal => real::backward(self, job, axis, input, output),
        }
    }

    /// Runs the core alone.
    fn run_complex(&self, job: Job, axis: Axis, input: Window, output: Window) -> Result<()> {
        let length = self.recipe.core_length();
        let source = &axis.padded(job.cpu, job.source, input, length)?;
        let run_core = |job| match &self.core {
            Core::FourStep(four_step) => four_step.run(job, axis),
            Core::Chirp(chirp) => chirp.run(job, axis),
        };
        if window::is_whole(output, length) {
            return run_core(Job { source, ..job });
        }
        let results = Sink::array(job.cpu.heap.array(job.precision.complex(), &source.shape)?);
        run_core(Job { source, sink: &results, ..job })?;
        axis.crop(job.cpu, &Formula::array(results.target.clone()), output, job.sink)
    }
}

pub(super) fn run(job: Job, step: &Step) -> Result<()> {
    let (FftAxis { input, output, .. }, axis) = (step.along, Axis(step.along.axis));
    let first: &LongTransform = step.first.get();
    let (response, job) = (job.response, Job { response: None, ..job });
    let Some((second, response)) = step.second.as_ref().zip(response) else {
        return first.run(job, axis, input, output);
    };
    let (unscaled, whole) =
        (Job { scale: 1.0, ..job }, Window::leading(first.recipe.output_slots()));
    let source = &if let Some(twiddles) = &first.twiddles {
        real::half_spectrum(first, twiddles, unscaled, axis, input)?.then(response)
    } else {
        let target = job.cpu.heap.array(job.precision.complex(), &response.shape)?;
        let spectrum = Sink { callback: response.clone(), target };
        first.run(Job { sink: &spectrum, ..unscaled }, axis, input, whole)?;
        Formula::array(spectrum.target)
    };
    second.get::<LongTransform>().run(Job { source, ..job }, axis, whole, output)
}

/// Transforms the job's source along `axis`, which is padded to `length` and cropped again.
fn transform(job: Job, kind: FftKind, Axis(axis): Axis, length: usize) -> Result<()> {
    let Job { cpu, precision, source, response, sink, scale } = job;
    let window = Window::leading(source.shape[axis]);
    let axes = smallvec![FftAxis { axis, length, input: window, output: window }];
    let spec = FftSpec { kind, precision, shape: source.shape.clone(), axes, scale };
    Plan::new(cpu, &spec)?.run(cpu, source, response, sink)
}
