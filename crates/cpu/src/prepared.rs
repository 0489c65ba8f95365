//! Prepares operations, and runs them.

use std::borrow::Cow;
use std::sync::Arc;

use gridwave_hal::{Argument, Arguments, Buffer, Description, Error, Operation, Result, Summary};

use crate::device::Cpu;
use crate::{fft, map, matmul, nufft, reduce, resample, scatter};

pub(crate) struct Prepared {
    description: Description,
    way: Way,
}

#[allow(clippy::large_enum_variant, reason = "it is behind a handle")]
enum Way {
    Map(map::Prepared),
    SmallFft(Arc<fft::Small>),
    /// Each run cuts the work into tasks for the threads that its caller may use then.
    Scheduled,
}

impl Prepared {
    pub(crate) fn new(cpu: &Cpu, description: &Description) -> Result<Self> {
        let way = match description.operation() {
            Operation::Map { source, target } => Way::Map(map::Prepared::new(source, target)),
            Operation::Fft { plan, source, response: None, sink } => {
                let small = plan.get::<fft::Plan>().small(cpu, source, sink)?;
                small.map(Arc::new).map_or(Way::Scheduled, Way::SmallFft)
            }
            _ => Way::Scheduled,
        };
        Ok(Self { description: description.clone(), way })
    }

    #[inline]
    pub(crate) fn run(&self, cpu: &Cpu, arguments: &Arguments) -> Result<()> {
        match &self.way {
            Way::Map(map) => map.run(cpu, arguments),
            Way::SmallFft(fft) if fft.is_alone() => fft.run(cpu, arguments),
            _ => schedule(cpu, &self.description, arguments),
        }
    }

    pub(crate) fn direct(&self) -> Option<Arc<dyn gridwave_hal::Direct>> {
        let Way::SmallFft(fft) = &self.way else { return None };
        fft.is_direct().then(|| Arc::clone(fft) as _)
    }

    /// The scratch is measured, in a run on zeros that has a heap to itself.
    pub(crate) fn summary(&self, arguments: &Arguments) -> Result<Summary> {
        let (cpu, mut arguments) = (Cpu::new(), arguments.clone());
        for (argument, &bytes) in arguments.buffers.iter_mut().zip(self.description.slots()) {
            if matches!(*argument.buffer, Buffer::Slot(_)) {
                *argument = Argument { buffer: Cow::Owned(cpu.heap.buffer(bytes)?), offset: 0 };
            }
        }
        self.run(&cpu, &arguments)?;
        let (method, passes) = match self.description.operation() {
            Operation::Fft { plan, .. } => plan.get::<fft::Plan>().method(),
            Operation::Nufft { plan, .. } => nufft::method(plan),
            Operation::Scatter { .. } => ("bins that belong to one thread each".to_owned(), 1),
            other => (other.name().to_owned(), 1),
        };
        // What is still in use are the arrays, and the tables that a first run makes.
        let usage = cpu.heap.pool().usage();
        Ok(Summary { method, passes, scratch_bytes: usage.peak - usage.in_use })
    }
}

#[inline(never)]
fn schedule(cpu: &Cpu, description: &Description, arguments: &Arguments) -> Result<()> {
    let in_range =
        |is_in_range: bool| if is_in_range { Ok(()) } else { Err(Error::out_of_range()) };
    match &description.bind(arguments) {
        Operation::Map { source, target } => map::map(cpu, source, target),
        Operation::Reduce { reduction, source, sink } => {
            reduce::reduce(cpu, *reduction, source, sink)
        }
        Operation::Matmul(product) => matmul::matmul(cpu, product),
        Operation::Resample { spec, source, coordinates, target } => {
            resample::resample(cpu, spec, source, coordinates, target)
        }
        Operation::Fft { plan, source, response, sink } => {
            plan.get::<fft::Plan>().run(cpu, source, response.as_ref(), sink)
        }
        Operation::Nufft { plan, call, source, sink } => nufft::run(cpu, plan, call, source, sink),
        Operation::Scatter { spec, bins, plan, values, target } => {
            let plan = plan.as_ref().map(|plan| plan.get::<scatter::Plan>());
            in_range(scatter::scatter(cpu, spec, bins, plan, values, target)?)
        }
        Operation::Gather { bins, source, target } => {
            in_range(scatter::gather(cpu, bins, source, target)?)
        }
        Operation::Deposit { spec, particles, weights, target } => {
            scatter::deposit(cpu, spec, particles, weights, target)
        }
        Operation::Sample { particles, grid, target } => {
            scatter::sample(cpu, particles, grid, target)
        }
    }
}
