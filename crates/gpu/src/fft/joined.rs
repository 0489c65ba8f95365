//! Legs that can go in one launch, because each item of their batch passes through them by itself.

use gridwave_hal::{Formula, Sink, View};

use super::ends::{Arrays, Ends};
use super::kernel::{PassKernel, Schedule};
use super::leg::Leg;
use super::recipe::Pass;
use crate::builder::{Arguments, Complex, Memory};

pub struct Joined {
    /// Those of the [paired](Leg::paired) legs.
    pub passes: Vec<Pass>,
    arrays: Vec<(Formula, Sink)>,
    pub items: usize,
    /// Those of an item in each pass.
    pub lines: Vec<usize>,
}

impl Joined {
    pub fn new(legs: &[Leg<'_>]) -> Option<Self> {
        let paired = legs.iter().map(Leg::paired);
        let (passes, arrays): (Vec<_>, Vec<_>) =
            paired.map(|(pass, source, sink)| (pass, (source, sink))).unzip();
        let (items, lines) = items(&passes, &arrays)?;
        let response = legs.iter().find_map(|leg| leg.response);
        keep_their_places(&arrays, response).then_some(Self { passes, arrays, items, lines })
    }

    /// Whether what the pass with this `number` writes lies apart from the arrays at both ends.
    pub fn is_passing(&self, number: usize) -> bool {
        let written = |number: usize| &self.arrays[number].1.target.buffer;
        !(self.arrays[0].0.reads(written(number))
            || written(self.arrays.len() - 1).is(written(number)))
    }

    /// The pass with this `number` among the `legs` that it was made of.
    pub fn bind(
        &self,
        arguments: &mut Arguments<'_>,
        tables: Memory<Complex>,
        legs: &[Leg<'_>],
        number: usize,
    ) -> PassKernel {
        let (pass, (source, sink), Leg { response, scale, .. }) =
            (&self.passes[number], &self.arrays[number], &legs[number]);
        let streams = [
            number == 0 && source.operands.len() == 1,
            number + 1 == self.passes.len() && sink.callback.operands.is_empty(),
        ];
        let (ends, _) = Ends::bind(
            arguments,
            pass,
            tables,
            Arrays { source, response: *response, scale: *scale, sink, streams },
        );
        PassKernel { schedule: Schedule::bind(arguments, pass), ends, lead: None, last: None }
    }
}

/// The items that go through all the `passes` apart from each other, and the lines that each has in each pass.
/// There are none unless an item's lines are neighbours.
fn items(passes: &[Pass], arrays: &[(Formula, Sink)]) -> Option<(usize, Vec<usize>)> {
    let (shape, inputs) =
        (&arrays[0].0.shape, || passes.iter().zip(arrays.iter().map(|(source, _)| &source.shape)));
    let is_shared = |axis: &usize| passes.iter().all(|pass| pass.is_batch(*axis));
    let leads = inputs().all(|(pass, shape)| {
        let batch = (0..shape.len()).filter(|&axis| pass.is_batch(axis) && shape[axis] > 1);
        batch.is_sorted_by_key(|axis| !is_shared(&axis))
    });
    let count: usize = (0..shape.len()).filter(is_shared).map(|axis| shape[axis]).product();
    leads.then(|| (count, inputs().map(|(pass, shape)| pass.lines(shape) / count).collect()))
}

/// Whether every item has its own places in each buffer that is written, however that is reached.
fn keep_their_places(arrays: &[(Formula, Sink)], response: Option<&Formula>) -> bool {
    let formulas =
        arrays.iter().flat_map(|(source, sink)| [source, &sink.callback]).chain(response);
    let targets = || arrays.iter().map(|(_, sink)| sink.target.clone());
    let read = formulas.flat_map(Formula::inputs).filter_map(|operand| operand.view());
    let agree = |one: &View, other: &View| {
        !one.buffer.is(&other.buffer) || (one.dtype, &one.layout) == (other.dtype, &other.layout)
    };
    read.chain(targets()).all(|view| targets().all(|target| agree(&view, &target)))
}
