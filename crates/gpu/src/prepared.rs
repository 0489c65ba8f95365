//! Prepares operations, and runs them.

use std::borrow::Cow;
use std::sync::OnceLock;

use gridwave_hal::{Argument, Arguments, Description, Error, Operation, Queue, Result, Summary};

use crate::check::{self, Finding, Flags};
use crate::recording::{Step, Steps};
use crate::void::void_if_failed;
use crate::{Device, Gpu, backlog, fft, map, matmul, nufft, reduce, resample, scatter};

pub struct Prepared {
    description: Description,
    /// There are none if they depend on the data, as those of an SPH deposit do on its radii. Each
    /// run then goes through the host code again.
    steps: Option<Steps>,
    /// Those for data that does not suit the others, once there has been such.
    careful: OnceLock<Steps>,
}

impl Prepared {
    pub fn new(device: &Device, description: &Description) -> Result<Self> {
        let steps = record(device, description, false)?;
        Ok(Self { description: description.clone(), steps, careful: OnceLock::new() })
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
        let (is_capturing, operation) =
            (device.driver.stream(queue).is_capturing()?, self.description.operation());
        let run = |steps| Run { device, queue, steps, is_capturing }.queue(operation, arguments);
        // A graph cannot change its steps.
        let is_careful = is_capturing && steps.subject.is_some();
        let mut finding = if is_careful { Some(Finding::Unsuited) } else { run(steps)? };
        if finding == Some(Finding::Unsuited) {
            finding = run(self.careful(device)?)?;
        }
        match finding {
            None => Ok(()),
            Some(_) => Err(explain(&Gpu::on(device, queue), &self.description.bind(arguments))),
        }
    }

    fn careful(&self, device: &Device) -> Result<&Steps> {
        if let Some(steps) = self.careful.get() {
            return Ok(steps);
        }
        let steps = record(device, &self.description, true)?.expect("the others needed no data");
        Ok(self.careful.get_or_init(|| steps))
    }

    pub fn summary(&self) -> Summary {
        let method = match self.description.operation() {
            Operation::Fft { plan, .. } => plan.get::<fft::Transform>().method(),
            Operation::Nufft { plan, .. } => plan.get::<nufft::Plans>().method(),
            Operation::Scatter { .. } => {
                let names =
                    self.steps.iter().flat_map(|all| &all.steps).map(|step| step.kernel.name);
                scatter::method(names).to_owned()
            }
            other => other.name().to_owned(),
        };
        let size = |steps: &Steps| (steps.steps.len(), steps.blocks.iter().sum());
        let (passes, scratch_bytes) = self.steps.as_ref().map(size).unwrap_or_default();
        Summary { method, passes, scratch_bytes }
    }
}

fn record(device: &Device, description: &Description, is_careful: bool) -> Result<Option<Steps>> {
    let (slots, work) =
        (description.slots().len(), |gpu: &Gpu| issue(gpu, description.operation()));
    let recording = backlog::gather(|| Gpu::record(device, slots, is_careful, work))?;
    recording.map(|recording| recording.finish(device)).transpose()
}

/// The error of an `operation` whose check has found a fault.
fn explain(gpu: &Gpu, operation: &Operation) -> Error {
    match operation {
        Operation::Deposit { particles, weights, .. } => {
            scatter::first_fault(gpu, particles, Some(weights))
        }
        Operation::Sample { particles, .. } => scatter::first_fault(gpu, particles, None),
        _ => Error::out_of_range(),
    }
}

/// One run of some steps.
struct Run<'a> {
    device: &'a Device,
    queue: &'a Queue,
    steps: &'a Steps,
    is_capturing: bool,
}

impl Run<'_> {
    /// Takes the scratch, queues the steps, and gives what their checks find.
    fn queue(&self, operation: &Operation, arguments: &Arguments) -> Result<Option<Finding>> {
        let Self { device, queue, steps, is_capturing } = *self;
        let mut arguments = Cow::Borrowed(arguments);
        let mut add = |buffer| {
            arguments.to_mut().buffers.push(Argument { buffer: Cow::Owned(buffer), offset: 0 });
        };
        steps.blocks.iter().try_for_each(|&bytes| device.buffer(queue, bytes).map(&mut add))?;
        let mut flags =
            steps.subject.map(|_| Flags::new(device, queue, is_capturing)).transpose()?;
        flags.iter().for_each(|flags| add(flags.buffer.clone()));
        let stream = device.driver.stream(queue);
        if is_capturing {
            // The graph keeps all that the steps use.
            for Step { kernel, launch } in &steps.steps {
                launch.keep_with_graph(stream, kernel, &arguments)?;
                launch.submit(&device.driver, queue, kernel, &arguments)?;
            }
            if let Some((flags, subject)) = flags.zip(steps.subject) {
                let target = arguments.view(operation.target());
                void_if_failed(&Gpu::on(device, queue), device, &flags.buffer, subject, &target)?;
            }
            return Ok(None);
        }
        let early = self.launch(&arguments, &mut flags);
        if let (Err(_), Some(flags)) = (&early, &mut flags) {
            // Their next user must know that kernels may still raise them.
            flags.request().ok();
        }
        match (stream.finish().and(early)?, flags) {
            (None, Some(mut flags)) => flags.finding(),
            (finding, _) => Ok(finding),
        }
    }

    /// Queues the steps, up to one that must wait for a check which finds something.
    fn launch(&self, arguments: &Arguments, flags: &mut Option<Flags>) -> Result<Option<Finding>> {
        for (Step { kernel, launch }, done) in self.steps.steps.iter().zip(1..) {
            launch.submit(&self.device.driver, self.queue, kernel, arguments)?;
            let Some(flags) = flags else { continue };
            for checkpoint in &self.steps.checkpoints {
                if checkpoint.after == done {
                    flags.request()?;
                }
                if checkpoint.stop == Some(done)
                    && let Some(finding) = flags.finding()?
                {
                    return Ok(Some(finding));
                }
            }
        }
        Ok(None)
    }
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
            plan.get::<fft::Transform>().run(gpu, source, response.as_ref(), sink)
        }
        Operation::Nufft { plan, call, source, sink } => {
            plan.get::<nufft::Plans>().run(gpu, call, source, sink)
        }
        Operation::Scatter { spec, bins, plan, values, target } => {
            let plan = plan.as_ref().map(|plan| plan.get());
            scatter::scatter(gpu, spec, bins, plan, values, target)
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
