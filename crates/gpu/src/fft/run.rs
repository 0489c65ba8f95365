//! Launches the passes of a plan.

use gridwave_hal::{Formula, Result, Sink};
use smallvec::SmallVec;

use super::Plan;
use super::chain::Chain;
use super::cluster::Cluster;
use super::ends::{Arrays, Ends};
use super::general::General;
use super::images::Images;
use super::kernel::{PassKernel, Schedule};
use super::leg::Leg;
use super::recipe::{Pass, Reach};
use super::route::{Destination, Route};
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
    let route = Route::new(plan, source, response, sink);
    let bytes = |formula: &Formula| {
        formula.shape.iter().fold(formula.dtype().size(), |bytes, &n| bytes.saturating_mul(n))
    };
    let is_padded = plan.passes.iter().any(Pass::is_padded);
    let allowed = bytes(source)
        .max(bytes(&sink.callback))
        .max(SMALL_SCRATCH[usize::from(is_padded)].min(gpu.capabilities().scratch_bytes()));
    let is_batch = |axis: &usize| plan.passes.iter().all(|pass| pass.is_batch(*axis));
    let longest = (0..source.shape.len()).filter(is_batch).max_by_key(|&axis| source.shape[axis]);
    let parts = route.scratch_bytes.div_ceil(allowed);
    let follow = |route, source: &Formula, response: Option<&Formula>, sink: &Sink| {
        launch_all(gpu, plan, &legs(gpu, plan, route, source, response, scale, sink)?)
    };
    let Some(axis) = longest.filter(|_| parts > 1) else {
        return follow(route, source, response, sink);
    };
    let length = source.shape[axis];
    let step = (length / parts).max(1);
    (0..length).step_by(step).try_for_each(|start| {
        let cuts = Cuts::along(axis, start..length.min(start + step));
        let (source, sink) = (cuts.formula(source), cuts.sink(sink));
        let response = response.map(|response| cuts.formula(response));
        follow(
            Route::new(plan, &source, response.as_deref(), &sink),
            &source,
            response.as_deref(),
            &sink,
        )
    })
}

/// Gives each pass its arrays along the `route`.
fn legs<'a>(
    gpu: &Gpu,
    plan: &'a Plan,
    route: Route,
    source: &Formula,
    response: Option<&'a Formula>,
    scale: f64,
    sink: &Sink,
) -> Result<Vec<Leg<'a>>> {
    let leg = |pass: &'a Pass, source, scale, sink| Leg {
        pass,
        source,
        response: response.filter(|_| pass.responds()),
        scale,
        sink,
    };
    let (mut legs, mut source) = (Vec::new(), source.clone());
    for (pass, destination) in plan.passes.iter().zip(route.destinations) {
        let output = match destination {
            Destination::Input => source.as_array().expect("an earlier pass wrote it"),
            Destination::Scratch(dtype, shape) => gpu.scratch(dtype, &shape)?,
            Destination::Target(view) => view,
        };
        let source = std::mem::replace(&mut source, Formula::array(output.clone()));
        legs.push(leg(pass, source, 1.0, Sink::array(output)));
    }
    legs.push(leg(&plan.passes[plan.passes.len() - 1], source, scale, sink.clone()));
    Ok(legs)
}

fn launch_all(gpu: &Gpu, plan: &Plan, mut legs: &[Leg<'_>]) -> Result<()> {
    // A pass starts where the one before it ended, as that part of the array is still in the cache.
    let (device, mut is_reversed) = (gpu.capabilities(), false);
    while let [first, ..] = legs {
        let chain = Chain::starting(device, legs);
        let (own, rest) = legs.split_at(chain.as_ref().map_or(1, Chain::legs));
        match chain {
            None => launch(gpu, plan, first, is_reversed)?,
            Some(chain) => match (Images::new(device, own), Cluster::new(device, own)) {
                (Some(images), _) => images.launch(gpu, &plan.tables, own)?,
                (None, Some(cluster)) => cluster.launch(gpu, &plan.tables, own)?,
                (None, None) => chain.launch(gpu, &plan.tables, own)?,
            },
        }
        is_reversed = own.len() > 1 || !is_reversed;
        legs = rest;
    }
    Ok(())
}

fn launch(gpu: &Gpu, plan: &Plan, leg: &Leg<'_>, is_reversed: bool) -> Result<()> {
    let Leg { pass, ref source, response, scale, ref sink } = *leg;
    let is_batch = |axis: usize| pass.is_batch(axis);
    let given: SmallVec<[_; 2]> = [source].into_iter().chain(response).collect();
    if is_too_wide(gpu.capabilities(), &given, Some(sink), &is_batch) {
        let again = |given: &[Formula], sink: &Sink| {
            let (source, sink) = (given[0].clone(), sink.clone());
            launch(
                gpu,
                plan,
                &Leg { pass, source, response: given.get(1), scale, sink },
                is_reversed,
            )
        };
        if let Some(done) = in_compact_pieces(gpu, &given, sink, &is_batch, &again) {
            return done;
        }
    }

    let (ref pass, source, sink) = leg.paired();
    let formulas: SmallVec<[_; 2]> = [&source].into_iter().chain(response).collect();
    in_pieces(gpu.capabilities(), &formulas, Some(&sink), is_batch, |cuts| {
        let (source, sink) = (cuts.formula(&source), cuts.sink(&sink));
        let response = response.map(|response| cuts.formula(response));
        let mut arguments = gpu.arguments();
        let tables = arguments.read(&plan.tables, pass.geometry.precision);
        let (source, response, sink) = (&*source, response.as_deref(), &*sink);
        let arrays = Arrays { source, response, scale, sink, streams: [false; 2] };
        let (ends, lines) = Ends::bind(&mut arguments, pass, tables, arrays);
        if pass.reach == Reach::General {
            let (kernel, groups) = General::bind(&mut arguments, pass, ends, lines);
            return gpu.launch(kernel, arguments, groups);
        }
        let lead = PassKernel::lead(gpu.capabilities(), pass);
        let groups = lines.div_ceil(pass.geometry.extents[0]);
        let last = is_reversed.then(|| arguments.index(groups - 1));
        let kernel =
            PassKernel { schedule: Schedule::bind(&mut arguments, pass), ends, lead, last };
        gpu.launch(kernel, arguments, groups)
    })
}
