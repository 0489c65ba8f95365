//! Launches the passes of a plan.

use gridwave_hal::{Formula, Result, Sink};
use smallvec::SmallVec;

use super::chain::Chain;
use super::ends::{Arrays, Ends};
use super::general::General;
use super::kernel::{PassKernel, Schedule};
use super::leg::{Bound, Leg};
use super::recipe::{Reach, Step};
use super::route::{Destination, Route};
use super::{Plan, cluster};
use crate::Gpu;
use crate::compact::in_compact_pieces;
use crate::hooks::{Cuts, in_pieces, is_too_wide};

/// Scratch memory up to this size is not worth further launches to save: usually, and for Bluestein's
/// algorithm, which takes several times the data in any case.
const SMALL_SCRATCH: [usize; 2] = [1 << 20, 256 << 20];

/// Transforms `source` into `sink`, and multiplies by `scale` on the way. If that would take more
/// scratch memory than the larger of the two holds, the batch is done in parts.
pub fn run(
    gpu: &Gpu,
    plan: &Plan,
    source: &Formula,
    response: Option<&Formula>,
    scale: f64,
    sink: &Sink,
) -> Result<()> {
    let legs = &cluster::legs(gpu.capabilities(), &plan.passes, &source.shape);
    let route = Route::new(legs, source, response, sink);
    let bytes = |formula: &Formula| {
        formula.shape.iter().fold(formula.dtype().size(), |bytes, &n| bytes.saturating_mul(n))
    };
    let is_padded = plan
        .passes
        .iter()
        .flat_map(|pass| &pass.steps)
        .any(|step| matches!(step, Step::Multiply { .. }));
    let allowed = bytes(source)
        .max(bytes(&sink.callback))
        .max(SMALL_SCRATCH[usize::from(is_padded)].min(gpu.capabilities().scratch_bytes()));
    let is_batch = |axis: &usize| plan.passes.iter().all(|pass| pass.is_batch(*axis));
    let longest = (0..source.shape.len()).filter(is_batch).max_by_key(|&axis| source.shape[axis]);
    let parts = route.scratch_bytes.div_ceil(allowed);
    if let Some(axis) = longest.filter(|_| parts > 1) {
        let length = source.shape[axis];
        let step = (length / parts).max(1);
        return (0..length).step_by(step).try_for_each(|start| {
            let cuts = Cuts::along(axis, start..length.min(start + step));
            let (source, sink) = (cuts.formula(source), cuts.sink(sink));
            let response = response.map(|response| cuts.formula(response));
            let route = Route::new(legs, &source, response.as_deref(), &sink);
            launch_all(
                gpu,
                plan,
                &bind(gpu, legs, route, &source, response.as_deref(), scale, &sink)?,
            )
        });
    }
    launch_all(gpu, plan, &bind(gpu, legs, route, source, response, scale, sink)?)
}

/// Gives each of the `legs` its arrays along the `route`.
fn bind<'a>(
    gpu: &Gpu,
    legs: &'a [Leg<'_>],
    route: Route,
    source: &Formula,
    response: Option<&'a Formula>,
    scale: f64,
    sink: &Sink,
) -> Result<Vec<Bound<'a>>> {
    let (mut bound, mut source) = (Vec::new(), source.clone());
    for (passes, destination) in legs.iter().zip(route.destinations) {
        let output = match destination {
            Destination::Input => source.as_array().expect("an earlier pass wrote it"),
            Destination::Scratch(dtype, shape) => gpu.scratch(dtype, &shape)?,
            Destination::Target(view) => view,
        };
        let source = std::mem::replace(&mut source, Formula::array(output.clone()));
        bound.push(Bound { passes, source, response, scale: 1.0, sink: Sink::array(output) });
    }
    bound.push(Bound {
        passes: &legs[legs.len() - 1],
        source,
        response,
        scale,
        sink: sink.clone(),
    });
    Ok(bound)
}

fn launch_all(gpu: &Gpu, plan: &Plan, mut legs: &[Bound<'_>]) -> Result<()> {
    while let [first, ..] = legs {
        let chain = Chain::starting(gpu.capabilities(), legs);
        match &chain {
            Some(chain) => chain.launch(gpu, &plan.tables, legs)?,
            None if first.passes.len() > 1 => cluster::launch(gpu, &plan.tables, first)?,
            None => launch(gpu, plan, first)?,
        }
        legs = &legs[chain.map_or(1, |chain| chain.legs())..];
    }
    Ok(())
}

/// Runs a `leg` of one pass.
fn launch(gpu: &Gpu, plan: &Plan, leg: &Bound<'_>) -> Result<()> {
    let Bound { passes, ref source, scale, ref sink, .. } = *leg;
    let response = leg.response.filter(|_| passes[0].responds());
    let is_batch = |axis: usize| passes[0].is_batch(axis);
    let given: SmallVec<[_; 2]> = [source].into_iter().chain(response).collect();
    if is_too_wide(gpu.capabilities(), &given, Some(sink), &is_batch) {
        let again = |given: &[Formula], sink: &Sink| {
            let (source, sink) = (given[0].clone(), sink.clone());
            launch(gpu, plan, &Bound { passes, source, response: given.get(1), scale, sink })
        };
        if let Some(done) = in_compact_pieces(gpu, &given, sink, &is_batch, &again) {
            return done;
        }
    }

    let (passes, source, sink) = leg.paired();
    let (pass, formulas) =
        (&passes[0], SmallVec::<[_; 2]>::from_iter([&source].into_iter().chain(response)));
    in_pieces(gpu.capabilities(), &formulas, Some(&sink), is_batch, |cuts| {
        let (source, sink) = (cuts.formula(&source), cuts.sink(&sink));
        let response = response.map(|response| cuts.formula(response));
        let mut arguments = gpu.arguments();
        let tables = arguments.read(&plan.tables, pass.geometry.precision);
        let arrays = Arrays {
            ports: [&pass.input, &pass.output],
            shape: &source.shape,
            source: Some(&source),
            response: response.as_deref(),
            scale,
            sink: Some(&sink),
            streams: [false; 2],
        };
        let (ends, lines) = Ends::bind(&mut arguments, pass, tables, arrays);
        if pass.reach == Reach::General {
            let (kernel, groups) = General::bind(&mut arguments, pass, ends, lines);
            return gpu.launch(kernel, arguments, groups);
        }
        let kernel = PassKernel { schedule: Schedule::bind(&mut arguments, pass), ends };
        gpu.launch(kernel, arguments, lines.div_ceil(pass.geometry.extents[0]))
    })
}
