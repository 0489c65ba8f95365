//! Launches the passes of a plan, and chooses where the arrays between them live.

use std::borrow::Cow;
use std::sync::Arc;

use gridwave_hal::fft::Window;
use gridwave_hal::{Formula, Result, Shape, Sink, View};
use smallvec::{SmallVec, smallvec};

use super::Plan;
use super::kernel::PassKernel;
use super::recipe::{Form, Pass, Port, Side};
use crate::Gpu;
use crate::builder::Real;
use crate::hooks::{Flat, Hook, Outlet, in_pieces, layouts};

/// Transforms `source` into `sink`, and multiplies by `scale` on the way.
pub fn run(
    gpu: &Gpu,
    plan: &Plan,
    (source, response): (&Formula, Option<&Formula>),
    scale: f64,
    sink: &Sink,
) -> Result<()> {
    let (last, earlier) = plan.passes.split_last().expect("a plan has a pass");
    let dtype = last.geometry.precision.complex();
    let shapes = shapes(plan, &source.shape);
    let in_target = in_target(plan, &shapes, (source, response), sink);

    let mut input = Cow::Borrowed(source);
    let mut scratch: Option<View> = None;
    for (number, pass) in earlier.iter().enumerate() {
        let shape = &shapes[number];
        let reused = scratch.take().filter(|s| pass.works_in_place() && s.layout.shape == *shape);
        if !in_target[number] {
            scratch = Some(reused.map_or_else(|| gpu.scratch(dtype, shape), Ok)?);
        }
        let output = scratch.as_ref().unwrap_or(&sink.target);
        launch(gpu, plan, pass, (&input, response), 1.0, &Sink::array(output.clone()))?;
        input = Cow::Owned(Formula::array(output.clone()));
    }
    launch(gpu, plan, last, (&input, response), scale, sink)
}

/// The shape of each pass's output.
fn shapes(plan: &Plan, source: &Shape) -> SmallVec<[Shape; 4]> {
    let after = |shape: &mut Shape, pass: &Arc<Pass>| {
        for (axis, side) in pass.axes.iter().zip(&pass.output.sides) {
            shape[axis.axis] = side.window.len;
        }
        Some(shape.clone())
    };
    plan.passes.iter().scan(source.clone(), after).collect()
}

/// Which passes write to the sink's target. It serves as one of the two arrays that passes take
/// turns on, wherever it has the right shape and type and no callback still needs its contents.
fn in_target(
    plan: &Plan,
    shapes: &[Shape],
    (source, response): (&Formula, Option<&Formula>),
    sink: &Sink,
) -> SmallVec<[bool; 8]> {
    let target = &sink.target;
    let reads_target = |formula: &Formula| {
        formula.operands.iter().flat_map(|o| &o.buffer).any(|buffer| buffer.is(&target.buffer))
    };
    let is_free = target.dtype == plan.passes[0].geometry.precision.complex()
        && !response.into_iter().chain([&sink.callback]).any(reads_target);
    let mut in_target: SmallVec<_> = smallvec![true; shapes.len()];
    for number in (0..shapes.len() - 1).rev() {
        let stays =
            plan.passes[number + 1].works_in_place() && shapes[number] == shapes[number + 1];
        let spoils_source = number == 0 && reads_target(source) && !plan.passes[0].works_in_place();
        let fits = is_free && shapes[number] == target.layout.shape && !spoils_source;
        in_target[number] = fits && stays == in_target[number + 1];
    }
    in_target
}

fn launch(
    gpu: &Gpu,
    plan: &Plan,
    pass: &Arc<Pass>,
    (source, response): (&Formula, Option<&Formula>),
    scale: f64,
    sink: &Sink,
) -> Result<()> {
    let (mut source, mut input) = (Cow::Borrowed(source), pass.input.clone());
    if let Some(pairs) = source.as_array().and_then(|view| as_complex(pass, &mut input, &view)) {
        source = Cow::Owned(Formula::array(pairs));
    }
    let (mut sink, mut output) = (Cow::Borrowed(sink), pass.output.clone());
    let plain_target = sink.callback.is_identity().then_some(&sink.target);
    if let Some(pairs) = plain_target.and_then(|view| as_complex(pass, &mut output, view)) {
        sink = Cow::Owned(Sink::array(pairs));
    }
    let response = response.filter(|_| pass.responds());
    let formulas: SmallVec<[_; 2]> = [&*source].into_iter().chain(response).collect();
    let is_batch = |axis: usize| pass.axes.iter().all(|in_tile| in_tile.axis != axis);

    in_pieces(gpu.capabilities(), &formulas, &sink, is_batch, |cuts| {
        let (source, sink) = (cuts.formula(&source), cuts.sink(&sink));
        let response = response.map(|response| cuts.formula(response));
        let layouts = layouts([&*source].into_iter().chain(response.as_deref()), Some(&sink));
        let mut arguments = gpu.arguments();
        let batch_axes = (0..source.shape.len()).filter(|&axis| is_batch(axis));
        let (batch, items, mut axes) =
            Flat::bind(&mut arguments, &source.shape, batch_axes, &layouts);
        axes.extend(pass.axes.iter().map(|in_tile| in_tile.axis));
        let (lines, precision) = (items * pass.digits, pass.geometry.precision);
        let kernel = PassKernel {
            pass: Arc::clone(pass),
            input: input.clone(),
            output: output.clone(),
            batch,
            lines: arguments.index(lines),
            source: Hook::bind(&mut arguments, &source, &axes),
            response: response.as_ref().map(|response| Hook::bind(&mut arguments, response, &axes)),
            scale: match scale {
                1.0 => Real::constant(precision, 1.0),
                _ => arguments.real(precision, scale),
            },
            sink: Outlet::bind(&mut arguments, &sink, &axes),
            tables: arguments.read(&plan.tables, precision),
        };
        gpu.launch(&kernel, arguments, lines.div_ceil(pass.geometry.extents[0]))
    })
}

/// A real array as the complex numbers that its pairs form, if they are aligned in memory. That
/// halves the number of loads or stores. `port` is changed to match.
fn as_complex(pass: &Pass, port: &mut Port, view: &View) -> Option<View> {
    let index = pass.halved.filter(|_| port.form == Form::Pairs)?.index;
    let (axis, Side { window, slots }) = (pass.axes[index].axis, port.sides[index]);
    let mut layout = view.layout.clone();
    let others = layout.strides.iter().enumerate().filter(|&(other, _)| other != axis);
    let is_aligned = layout.strides[axis] == 1
        && others.map(|(_, stride)| stride).chain([&layout.offset]).all(|step| step % 2 == 0)
        && [window.len, window.start, window.rotation].iter().all(|count| count % 2 == 0);
    if !is_aligned {
        return None;
    }
    let Window { len, start, rotation } = window;
    let window = Window { len: len / 2, start: start / 2, rotation: rotation / 2 };
    (port.form, port.sides[index]) = (Form::Complex, Side { window, slots: slots / 2 });
    layout.strides.iter_mut().chain([&mut layout.offset]).for_each(|step| *step /= 2);
    (layout.shape[axis], layout.strides[axis]) = (window.len, 1);
    Some(View { buffer: view.buffer.clone(), dtype: pass.geometry.precision.complex(), layout })
}
