//! The two ends of a transform for one shape: what it takes, and where its results go.

use gridwave_hal::{Formula, MAX_NODES, Shape, Sink, View};

use crate::array::{Destination, Tensor};
use crate::error::require;
use crate::expr::{Source, Term};
use crate::{Device, Result};

/// The transform between the ends.
type Middle<'a> = &'a dyn Fn(Formula, Sink) -> Result<()>;

#[derive(Clone)]
pub(crate) struct Ends {
    pub(crate) device: Device,
    /// The callback on the input, which has its shape.
    pub(crate) load: Formula,
    /// The same for the output.
    pub(crate) store: Formula,
}

impl Ends {
    pub(crate) fn input_shape(&self) -> &Shape {
        &self.load.shape
    }

    pub(crate) fn output_shape(&self) -> &Shape {
        &self.store.shape
    }

    /// Puts `callback` before the load.
    pub(crate) fn prepend(&mut self, callback: Formula) -> Result<()> {
        self.load = self.admit(callback.then(&self.load))?;
        Ok(())
    }

    /// Puts `callback` after the store.
    pub(crate) fn append(&mut self, callback: &Formula) -> Result<()> {
        self.store = self.admit(self.store.clone().then(callback))?;
        Ok(())
    }

    /// The joined `callbacks`, if the device can run them.
    pub(crate) fn admit(&self, callbacks: Formula) -> Result<Formula> {
        require!(
            callbacks.program.len() <= MAX_NODES,
            "the callbacks have more than {MAX_NODES} nodes together; eval a part of them first"
        );
        self.device.require_types_of(&callbacks)?;
        Ok(callbacks)
    }

    /// The formula of `input`, if the transform can take it.
    pub(crate) fn accept(&self, input: &Term) -> Result<Formula> {
        let Source { device, formula } = input.to_source()?;
        self.check("the input is", &device, &formula.shape, self.input_shape())?;
        Ok(formula)
    }

    /// Transforms `input` into a new array.
    pub(crate) fn run(&self, input: Formula, middle: Middle<'_>) -> Result<Tensor> {
        let view = self.device.allocate(self.output_shape(), self.store.dtype())?;
        let (source, sink) = self.around(input, view.clone());
        middle(source, sink)?;
        Ok(Tensor { view, device: self.device.clone() })
    }

    pub(crate) fn run_into(
        &self,
        input: Formula,
        mut output: Destination<'_>,
        middle: Middle<'_>,
    ) -> Result<()> {
        self.check(Destination::SUBJECT, output.device(), output.shape(), self.output_shape())?;
        output.write(|_, _, new| {
            let (source, sink) = self.around(input, new);
            middle(source, sink)
        })
    }

    /// What the transform itself reads and writes.
    pub(crate) fn around(&self, input: Formula, target: View) -> (Formula, Sink) {
        (input.then(&self.load), Sink { callback: self.store.clone(), target })
    }

    /// Refuses an array that is on another device, or whose shape is not the one that is `due`.
    pub(crate) fn check(
        &self,
        subject: &str,
        device: &Device,
        shape: &[usize],
        due: &[usize],
    ) -> Result<()> {
        device.require_same(subject, &self.device, "the plan is")?;
        require!(
            shape == due,
            "{subject} of shape {shape:?} but the plan needs {due:?}; change one to fit the other"
        );
        Ok(())
    }
}
