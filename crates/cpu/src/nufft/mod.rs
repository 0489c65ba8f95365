//! The non-uniform FFT, types 1 and 2.
//!
//! A plan picks a fine grid and a kernel ([`cost`]), folds the points onto the grid ([`fold`]), and
//! sorts them ([`points`]) by tile ([`tiling`]) into [`jobs`]. A transform takes its [`batch`] a
//! few items at a time ([`transform`]): [`spread`] and a pruned FFT, or that FFT and
//! [`interpolate`]. Those two walk the same [`stencil`], with [`weights`] in the processor's
//! vectors ([`lanes`]). The [`deconvolution`] is part of the FFT's first load or last store, unless
//! the modes fit the cache.
//!
//! Threads that share an item add their tiles to its grid in no fixed order, so the last bits of a
//! type 1 may differ between runs.

mod arrays;
mod batch;
mod cost;
mod deconvolution;
mod fold;
mod interpolate;
mod jobs;
mod lanes;
mod points;
mod spread;
mod stencil;
#[cfg(test)]
mod tests;
mod tiling;
mod transform;
mod weights;

use gridwave_hal::fft::Sign;
use gridwave_hal::nufft::{NufftKind, NufftPlan, NufftSpec};
use gridwave_hal::{Formula, Handle, Precision, Result, Sink, View};

use self::arrays::Input;
use self::transform::Plan;
use crate::Cpu;

enum AnyPlan {
    Single(Plan<f32>),
    Double(Plan<f64>),
}

pub(crate) fn plan(cpu: &Cpu, spec: &NufftSpec, points: &[View]) -> Result<NufftPlan> {
    let coordinates = points.iter().map(|axis| Input::new(cpu, &Formula::array(axis.clone())));
    let coordinates: Vec<Input> = coordinates.collect::<Result<_>>()?;
    let largest_coordinate = points::largest_coordinate(&coordinates)?;
    let plan = match spec.precision {
        Precision::Single => AnyPlan::Single(Plan::new(cpu, spec, &coordinates)?),
        Precision::Double => AnyPlan::Double(Plan::new(cpu, spec, &coordinates)?),
    };
    Ok(NufftPlan { handle: Handle::new(plan), largest_coordinate })
}

pub(crate) fn run(
    cpu: &Cpu,
    plan: &Handle,
    kind: NufftKind,
    sign: Sign,
    source: &Formula,
    sink: &Sink,
) -> Result<()> {
    match plan.get() {
        AnyPlan::Single(plan) => plan.run(cpu, kind, sign, source, sink),
        AnyPlan::Double(plan) => plan.run(cpu, kind, sign, source, sink),
    }
}
