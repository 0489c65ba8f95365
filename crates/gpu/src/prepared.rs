//! Prepares operations, and runs them.

use std::borrow::Cow;
use std::sync::Arc;

use gridwave_hal::job::wait_for;
use gridwave_hal::{Argument, Arguments, Description, Operation, Queue, Result, Summary, View};
use smallvec::SmallVec;

use crate::launch::resolve;
use crate::memory::memory_of;
use crate::recording::{Checkpoint, Step, Steps};
use crate::void::void_if_failed;
use crate::{
    Device, Fetch, Gpu, backlog, check, fft, map, matmul, nufft, reduce, resample, scatter,
};

/// What [`Operation::Fft`] refers to.
pub struct ScaledFft {
    pub plan: Arc<fft::Plan>,
    pub scale: f64,
}

pub struct Prepared {
    description: Description,
    /// There are none if they depend on the data, as those of an SPH deposit do on its radii. Each
    /// run then goes through the host code again.
    steps: Option<Steps>,
}

impl Prepared {
    pub fn new(device: &Device, description: &Description) -> Result<Self> {
        let record = |gpu: &Gpu| issue(gpu, description.operation());
        let recording = backlog::gather(|| Gpu::record(device, description.slots().len(), record))?;
        let steps = recording.map(|recording| recording.finish(device)).transpose()?;
        Ok(Self { description: description.clone(), steps })
    }

    /// About how much memory it keeps alive.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.steps.as_ref().map_or(0, Steps::bytes)
    }

    pub fn run(&self, device: &Device, queue: &Queue, arguments: &Arguments) -> Result<()> {
        check::heed(device.driver.take_alarm())?;
        let Some(steps) = &self.steps else {
            device.waitable(queue, "choosing the steps for this data")?;
            return backlog::gather(|| {
                issue(&Gpu::on(device, queue), &self.description.bind(arguments))
            });
        };
        let mut all;
        let arguments = if steps.blocks.is_empty() {
            arguments
        } else {
            all = arguments.clone();
            for &bytes in &steps.blocks {
                let buffer = Cow::Owned(device.buffer(queue, bytes)?);
                all.buffers.push(Argument { buffer, offset: 0 });
            }
            &all
        };
        let (stream, operation) = (device.driver.stream(queue), self.description.operation());
        if stream.is_capturing()? {
            let target = arguments.view(operation.target());
            return capture(device, queue, steps, arguments, &target);
        }
        let mut reports = SmallVec::new();
        let queued =
            launch(device, queue, steps, arguments, operation.protects_target(), &mut reports);
        queued.and(stream.finish())?;
        reports
            .iter()
            .try_for_each(|(checkpoint, report)| checkpoint.check.judge(&wait_for(report)?))
    }

    pub fn summary(&self) -> Summary {
        let method = match self.description.operation() {
            Operation::Fft { plan, .. } => plan.get::<ScaledFft>().plan.method(),
            Operation::Nufft { plan, .. } => plan.get::<nufft::Plan>().method(),
            Operation::Scatter { .. } => "atomic operations on each bin".to_owned(),
            other => other.name().to_owned(),
        };
        let size = |steps: &Steps| (steps.steps.len(), steps.blocks.iter().sum());
        let (passes, scratch_bytes) = self.steps.as_ref().map(size).unwrap_or_default();
        Summary { method, passes, scratch_bytes }
    }
}

/// Queues the steps, and adds the `reports` that are still to be judged. If the target `is_protected`,
/// each is judged before the steps behind it.
fn launch<'a>(
    device: &'a Device,
    queue: &'a Queue,
    steps: &'a Steps,
    arguments: &Arguments,
    is_protected: bool,
    reports: &mut SmallVec<[(&'a Checkpoint, Fetch<'a>); 1]>,
) -> Result<()> {
    for (Step { kernel, launch }, done) in steps.steps.iter().zip(1..) {
        launch.submit(&device.driver, queue, kernel, arguments)?;
        for checkpoint in steps.checkpoints.iter().filter(|checkpoint| checkpoint.after == done) {
            let (memory, _) = resolve(&checkpoint.check.report, arguments);
            backlog::flush()?;
            let report = device.driver.stream(queue).fetch(memory_of(memory), checkpoint.offset)?;
            match is_protected {
                true => checkpoint.check.judge(&wait_for(report)?)?,
                false => reports.push((checkpoint, report)),
            }
        }
    }
    Ok(())
}

/// Adds the steps to the graph that `queue` is capturing, which then keeps all that they use.
fn capture(
    device: &Device,
    queue: &Queue,
    steps: &Steps,
    arguments: &Arguments,
    target: &View,
) -> Result<()> {
    let stream = device.driver.stream(queue);
    for Step { kernel, launch } in &steps.steps {
        launch.keep_with_graph(stream, kernel, arguments)?;
        launch.submit(&device.driver, queue, kernel, arguments)?;
    }
    steps.checkpoints.iter().try_for_each(|Checkpoint { check, offset, .. }| {
        let (memory, _) = resolve(&check.report, arguments);
        void_if_failed(&Gpu::on(device, queue), device, check, memory, *offset, target)
    })
}

/// Runs the host code of `operation`.
fn issue(gpu: &Gpu, operation: &Operation) -> Result<()> {
    match operation {
        Operation::Map { source, target } => map::map(gpu, source, target),
        Operation::Reduce { reduction, source, sink } => {
            reduce::reduce(gpu, *reduction, source, sink)
        }
        Operation::Matmul(product) => matmul::matmul(gpu, product),
        Operation::Resample { spec, source, coordinates, target } => {
            resample::resample(gpu, spec, source, coordinates, target)
        }
        Operation::Fft { plan, source, response, sink } => {
            let ScaledFft { plan, scale } = plan.get();
            fft::run(gpu, plan, source, response.as_ref(), *scale, sink)
        }
        Operation::Nufft { plan, call, source, sink } => {
            plan.get::<nufft::Plan>().run(gpu, call, source, sink)
        }
        Operation::Scatter { spec, bins, values, target } => {
            scatter::scatter(gpu, spec, bins, values, target)
        }
        Operation::Gather { bins, source, target } => scatter::gather(gpu, bins, source, target),
        Operation::Deposit { spec, particles, weights, target } => {
            scatter::deposit(gpu, spec, particles, weights, target)
        }
        Operation::Sample { particles, grid, target } => {
            scatter::sample(gpu, particles, grid, target)
        }
    }
}
