//! Chooses where the arrays between passes live.
//!
//! A pass that can work in place does. The others take turns on scratch memory and on the target's,
//! so that one scratch array is usually enough.

use gridwave_hal::{DType, Formula, Layout, Shape, Sink, View, element_count};
use smallvec::SmallVec;

use super::Plan;

/// Where a pass other than the last writes.
#[derive(Clone)]
pub enum Destination {
    /// Over its input, which is scratch memory.
    Input,
    /// In new scratch memory.
    Scratch(DType, Shape),
    /// In the target's memory.
    Target(View),
}

pub struct Route {
    pub destinations: SmallVec<[Destination; 3]>,
    /// The most scratch memory in use at once.
    pub scratch_bytes: usize,
}

impl Route {
    pub fn new(plan: &Plan, source: &Formula, response: Option<&Formula>, sink: &Sink) -> Self {
        let ending = |in_place| Self::ending(plan, source, response, sink, in_place);
        let usual = ending(true);
        // The other ending swaps the turns, which helps where some array does not fit the target.
        let other = (usual.scratch_bytes > 0).then(|| ending(false));
        other.filter(|other| other.scratch_bytes < usual.scratch_bytes).unwrap_or(usual)
    }

    /// The route whose last pass works in place if it can and `ends_in_place`.
    fn ending(
        plan: &Plan,
        source: &Formula,
        response: Option<&Formula>,
        sink: &Sink,
        ends_in_place: bool,
    ) -> Self {
        let (target, dtype) = (&sink.target, |pass: usize| plan.passes[pass].output_dtype());
        let reads_target = |formula: &Formula| formula.reads(&target.buffer);
        let is_free = !response.into_iter().chain([&sink.callback]).any(reads_target);
        let mut shapes: SmallVec<[Shape; 4]> = SmallVec::new();
        for pass in &plan.passes {
            shapes.push(pass.output_shape(shapes.last().unwrap_or(&source.shape)));
        }
        let last = shapes.len() - 1;
        let paired = plan.passes[last].paired_output(sink);
        if let Some((_, pairs)) = &paired {
            shapes[last] = pairs.layout.shape.clone();
        }
        let in_place = |number: usize| {
            let (pass, paired) = (&plan.passes[number], paired.as_ref().filter(|_| number == last));
            pass.works_in_place(paired.map_or(&pass.output, |(port, _)| port))
        };
        let stays = |pass: usize| {
            in_place(pass) && shapes[pass - 1] == shapes[pass] && (pass < last || ends_in_place)
        };

        // From the last pass backwards, since that one has no choice.
        let mut destinations: SmallVec<[Destination; 3]> = SmallVec::new();
        let mut next = Some(paired.as_ref().map_or(target, |(_, pairs)| pairs).clone());
        for pass in (0..last).rev() {
            let spoils_source = |view: &View| {
                let is_in_place = in_place(0) && is_same(view, target);
                pass == 0 && reads_target(source) && !is_in_place
            };
            next = within(target, dtype(pass), &shapes[pass]).filter(|view| {
                let takes_turn = match &next {
                    Some(next) => stays(pass + 1) && is_same(view, next),
                    None => !stays(pass + 1),
                };
                is_free && takes_turn && !spoils_source(view)
            });
            destinations.push(next.clone().map_or_else(
                || Destination::Scratch(dtype(pass), shapes[pass].clone()),
                Destination::Target,
            ));
        }
        destinations.reverse();

        let (mut scratch_bytes, mut input_bytes) = (0, 0usize);
        for (pass, destination) in destinations.iter_mut().enumerate() {
            let Destination::Scratch(dtype, shape) = destination else {
                input_bytes = 0;
                continue;
            };
            if input_bytes > 0 && stays(pass) {
                *destination = Destination::Input;
                continue;
            }
            let bytes = shape.iter().fold(dtype.size(), |bytes, &n| bytes.saturating_mul(n));
            scratch_bytes = input_bytes.saturating_add(bytes).max(scratch_bytes);
            input_bytes = bytes;
        }
        Self { destinations, scratch_bytes }
    }
}

fn is_same(a: &View, b: &View) -> bool {
    a.dtype == b.dtype && a.layout == b.layout
}

/// An array of this type and shape in the memory of `target`'s elements, if they have room.
fn within(target: &View, dtype: DType, shape: &[usize]) -> Option<View> {
    if target.dtype == dtype && target.layout.shape[..] == *shape {
        return Some(target.clone());
    }
    let span = target.layout.span();
    let [start, end] = [span.start, span.end].map(|at| at as usize * target.dtype.size());
    let first = start.div_ceil(dtype.size());
    let len = element_count(shape)?;
    (target.layout.is_contiguous() && first + len <= end / dtype.size()).then(|| {
        let layout = Layout { offset: first as isize, ..Layout::contiguous(shape) };
        View { buffer: target.buffer.clone(), dtype, layout }
    })
}
