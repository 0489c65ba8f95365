//! A pass with its arrays.

use gridwave_hal::{Formula, Sink};

use super::recipe::Pass;

pub struct Leg<'a> {
    pub pass: &'a Pass,
    pub source: Formula,
    /// There is one only if the pass applies it.
    pub response: Option<&'a Formula>,
    pub scale: f64,
    pub sink: Sink,
}

impl Leg<'_> {
    /// The pass and the arrays, with real ones as complex pairs where that can be.
    pub fn paired(&self) -> (Pass, Formula, Sink) {
        let (mut pass, mut source, mut sink) =
            (self.pass.clone(), self.source.clone(), self.sink.clone());
        let stored = source.as_stored();
        if let Some((port, pairs)) = stored.and_then(|view| pass.paired(&pass.input, &view)) {
            (pass.input, source) =
                (port, Formula::array(pairs).cast(pass.geometry.precision.complex()));
        }
        if let Some((port, pairs)) = pass.paired_output(&sink) {
            (pass.output, sink) = (port, Sink::storing(pairs));
        }
        (pass, source, sink)
    }
}
