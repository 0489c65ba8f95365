//! Passes between two arrays, and how their batch is shared.

use std::borrow::Cow;

use gridwave_hal::{Formula, Shape, Sink};

use super::recipe::Pass;

/// One pass, or several whose results stay in a cluster.
pub type Leg<'a> = Cow<'a, [Pass]>;

/// A leg with its arrays.
pub struct Bound<'a> {
    pub passes: &'a [Pass],
    pub source: Formula,
    pub response: Option<&'a Formula>,
    pub scale: f64,
    pub sink: Sink,
}

impl<'a> Bound<'a> {
    /// The passes and the arrays, with real ones as complex pairs where that can be.
    pub fn paired(&self) -> (Vec<Pass>, Formula, Sink) {
        let (mut passes, mut source, mut sink) =
            (self.passes.to_vec(), self.source.clone(), self.sink.clone());
        let (first, last) = (&self.passes[0], passes.len() - 1);
        if let Some((port, pairs)) =
            source.as_stored().and_then(|view| first.paired(&first.input, &view))
        {
            (passes[0].input, source) =
                (port, Formula::array(pairs).cast(first.geometry.precision.complex()));
        }
        if let Some((port, pairs)) = passes[last].paired_output(&sink) {
            (passes[last].output, sink) = (port, Sink::storing(pairs));
        }
        (passes, source, sink)
    }
}

/// The `shape` of the input, and then that of each pass's results.
pub fn shapes<'a>(passes: impl IntoIterator<Item = &'a Pass>, shape: &Shape) -> Vec<Shape> {
    let mut shapes = vec![shape.clone()];
    passes.into_iter().for_each(|pass| shapes.push(pass.output_shape(&shapes[shapes.len() - 1])));
    shapes
}

/// The items that go through all the `passes` apart from each other, and the lines that each has in each pass.
/// There are none unless an item's lines are neighbours. The `shapes` are those of the inputs.
pub fn items(passes: &[Pass], shapes: &[Shape]) -> Option<(usize, Vec<usize>)> {
    let is_shared = |axis: &usize| passes.iter().all(|pass| pass.is_batch(*axis));
    let leads = |(pass, shape): (&Pass, &Shape)| {
        let batch = (0..shape.len()).filter(|&axis| pass.is_batch(axis) && shape[axis] > 1);
        batch.is_sorted_by_key(|axis| !is_shared(&axis))
    };
    let count: usize = (0..shapes[0].len()).filter(is_shared).map(|axis| shapes[0][axis]).product();
    let lines = passes.iter().zip(shapes).map(|(pass, shape)| pass.lines(shape) / count);
    passes.iter().zip(shapes).all(leads).then(|| (count, lines.collect()))
}
