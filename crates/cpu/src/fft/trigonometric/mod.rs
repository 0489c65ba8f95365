//! Cosine and sine transforms, one axis at a time.
//!
//! Lines that fit the cache go through `tiles`, and the others through arrays of `long` ones. Both `weave` their
//! entries into an FFT's slots, and back.

mod lines;
mod long;
mod tiles;
mod weave;

use std::cmp::Reverse;

use gridwave_hal::fft::{Embedding, FftKind, FftSpec};
use gridwave_hal::{Formula, Handle, Precision, Result, Shape, Sink, regions};

use super::call::Call;
use super::long::Subtransform;
use super::planner;
use super::recipe::Engine;
use super::step::Step;
use crate::device::Cpu;
use crate::simd::Real;

/// The items that go through all axes together, while they are in the last-level cache.
const BATCH_BYTES: usize = 8 << 20;

/// The transform along one axis.
pub(super) struct Sweep {
    embedding: Embedding,
    pub step: Step,
    /// The factors of each weave's slots, unless the lines are long.
    factors: Handle,
    shorter: Subtransform,
}

/// Those of `spec`, from the innermost axis. Other kinds of transform have none.
pub(super) fn sweeps(cpu: &Cpu, spec: &FftSpec, shorter: Subtransform) -> Result<Vec<Sweep>> {
    let FftKind::Trigonometric(kind) = spec.kind else { return Ok(Vec::new()) };
    let (mut axes, mut shape) = (spec.axes.clone(), spec.shape.clone());
    axes.sort_by_key(|along| Reverse(along.axis));
    let sweep = |along| {
        let embedding = kind.embedding(along);
        let step = planner::step(cpu, spec, &shape, embedding.kind, embedding.along, shorter)?;
        shape[along.axis] = along.output.len;
        let factors = match spec.precision {
            Precision::Single => tables::<f32>(&embedding, &step),
            Precision::Double => tables::<f64>(&embedding, &step),
        };
        Ok(Sweep { embedding, step, factors, shorter })
    };
    axes.into_iter().map(sweep).collect()
}

fn tables<T: Real>(embedding: &Embedding, step: &Step) -> Handle {
    Handle::new(embedding.weaves.map(|weave| {
        let factor = weave::factors::<T>(&weave).filter(|_| step.engine != Engine::Long);
        factor.map_or_else(Vec::new, |factor| (0..weave.slots).map(factor).collect())
    }))
}

pub(super) fn run(call: Call, sweeps: &[Sweep]) -> Result<()> {
    let (shape, dtype) = (&call.source.shape, call.precision.real());
    let lead = sweeps[sweeps.len() - 1].step.along.axis;
    let item = shape[lead..].iter().product::<usize>() * dtype.size();
    let is_one_pass = matches!(sweeps, [sweep] if sweep.step.engine != Engine::Long);
    let batch = (BATCH_BYTES / item).max(1);
    if !is_one_pass && shape[..lead].iter().product::<usize>() > batch {
        return regions(&shape[..lead], batch)
            .try_for_each(|region| call.within(&region, |part| run(part, sweeps)));
    }

    let (last, earlier) = sweeps.split_last().expect("a transform has axes");
    let (mut source, Sink { callback, target }) = (call.source.clone(), call.sink);
    let is_free = target.dtype == dtype && !callback.reads(&target.buffer);
    for (number, sweep) in earlier.iter().enumerate() {
        let mut shape = Shape::from_slice(&source.shape);
        shape[sweep.step.along.axis] = sweep.embedding.weaves[1].entries;
        // A sweep reads whole lines before it writes them.
        let own = source.as_array().filter(|view| number > 0 && view.layout.shape == shape);
        let array = match own
            .or_else(|| (is_free && target.layout.shape == shape).then(|| target.clone()))
        {
            Some(array) => array,
            None => call.cpu.heap.array(dtype, &shape)?,
        };
        sweep.run(Call {
            source: &source,
            sink: &Sink::array(array.clone()),
            scale: 1.0,
            ..call
        })?;
        source = Formula::array(array);
    }
    last.run(Call { source: &source, ..call })
}

impl Sweep {
    fn run(&self, call: Call) -> Result<()> {
        match (self.step.engine, call.precision) {
            (Engine::Long, Precision::Single) => long::run::<f32>(call, self),
            (Engine::Long, Precision::Double) => long::run::<f64>(call, self),
            (_, Precision::Single) => tiles::run::<f32>(call, self),
            (_, Precision::Double) => tiles::run::<f64>(call, self),
        }
    }
}
