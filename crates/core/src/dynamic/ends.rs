//! The two ends of a transform for one shape: what it takes, and where its results go.

use std::sync::{Arc, OnceLock};

use gridwave_hal::{DType, Formula, MAX_NODES, Shape, Sink, View};

use super::destination::Destination;
use super::input::Values;
use super::site::Site;
use super::tensor::Tensor;
use super::term::{Source, Term};
use super::types::require_type;
use crate::device::{Plain, Sequence, Shortcuts};
use crate::error::require;
use crate::{Device, Result, Summary};

/// The transform between the ends.
type Middle<'a> = &'a dyn Fn(Formula, Sink) -> Result<()>;

#[derive(Clone)]
pub(crate) struct Ends {
    pub device: Device,
    /// The type of the input.
    pub input: DType,
    /// The callback on the input, which has its shape.
    pub load: Formula,
    /// The same for the output.
    pub store: Formula,
    /// Those of these very callbacks and their transform.
    pub shortcuts: Arc<Shortcuts>,
}

impl Ends {
    /// From identities for the two callbacks.
    pub fn new(device: &Device, load: Formula, store: Formula, shortcuts: Arc<Shortcuts>) -> Self {
        Self { device: device.clone(), input: load.dtype(), load, store, shortcuts }
    }

    #[inline]
    pub fn input_shape(&self) -> &Shape {
        &self.load.shape
    }

    #[inline]
    pub fn output_shape(&self) -> &Shape {
        &self.store.shape
    }

    /// Puts the callback that returned `result` before the load.
    pub fn prepend(&mut self, site: &Site, result: &Term) -> Result<()> {
        require_fit(site.shape() == &self.input_shape()[..] && result.dtype() == self.input)?;
        self.load = self.admit(site.close(result, &self.device)?.formula.then(&self.load))?;
        (self.input, self.shortcuts) = (site.dtype, Arc::default());
        Ok(())
    }

    /// Puts the callback that returned `result` after the store.
    pub fn append(&mut self, site: &Site, result: &Term) -> Result<()> {
        require_fit(site.shape() == &self.output_shape()[..] && site.dtype == self.store.dtype())?;
        self.store =
            self.admit(self.store.clone().then(&site.close(result, &self.device)?.formula))?;
        self.shortcuts = Arc::default();
        Ok(())
    }

    /// The joined `callbacks`, if the device can run them.
    pub fn admit(&self, callbacks: Formula) -> Result<Formula> {
        require!(
            callbacks.program.len() <= MAX_NODES,
            "the callbacks have more than {MAX_NODES} nodes together; eval a part of them first"
        );
        self.device.require_types_of(&callbacks)?;
        Ok(callbacks)
    }

    /// The formula of `input`, if the transform can take it.
    pub fn accept(&self, input: Values<'_>) -> Result<Formula> {
        require_type(input.dtype(), &[self.input])?;
        let Source { device, formula } = input.to_source()?;
        self.check("the input is", &device, &formula.shape, self.input_shape())?;
        Ok(formula)
    }

    /// Transforms `input` into a new array.
    #[inline]
    pub fn run(&self, input: Values<'_>, middle: Middle<'_>) -> Result<Tensor> {
        let view = match self.shortcut(input, middle)? {
            Some((sequence, input)) => sequence.run(&self.device, input)?,
            None => self.run_formula(self.accept(input)?, middle)?,
        };
        Ok(Tensor::new(view, &self.device))
    }

    #[inline]
    pub fn run_into(
        &self,
        input: Values<'_>,
        mut output: Destination<'_>,
        middle: Middle<'_>,
    ) -> Result<()> {
        self.check_output(&mut output)?;
        if let Some(output) = output.plain()
            && let Some((sequence, input)) = self.shortcut(input, middle)?
        {
            return sequence.run_into(&self.device, input, output);
        }
        self.write_formula(self.accept(input)?, output, middle)
    }

    /// As [`run`](Self::run), for an accepted `input`.
    pub fn run_formula(&self, input: Formula, middle: Middle<'_>) -> Result<View> {
        let view = self.device.allocate_for(&input, self.output_shape(), self.store.dtype())?;
        self.transform(input, view.clone(), middle).map(|()| view)
    }

    /// As [`run_into`](Self::run_into), for an accepted `input` and a checked `output`.
    pub fn write_formula(
        &self,
        input: Formula,
        mut output: Destination<'_>,
        middle: Middle<'_>,
    ) -> Result<()> {
        output.write(|_, _, new| self.transform(input, new, middle))
    }

    /// Passes `input` through the callbacks and the transform into `target`.
    pub fn transform(&self, input: Formula, target: View, middle: Middle<'_>) -> Result<()> {
        middle(input.then(&self.load), Sink { callback: self.store.clone(), target })
    }

    /// How a run goes, under a `title`.
    pub fn summary(&self, title: &str, middle: Middle<'_>) -> Result<Summary> {
        self.sequence(middle)?.summary(&self.device, title)
    }

    /// Refuses an `output` that does not fit.
    #[inline]
    pub fn check_output(&self, output: &mut Destination<'_>) -> Result<()> {
        output.unflatten(self.output_shape());
        require_type(output.dtype(), &[self.store.dtype()])?;
        self.check(Destination::SUBJECT, output.device(), output.shape(), self.output_shape())
    }

    /// Refuses an array that is on another device, or whose shape is not the one that is `due`.
    #[inline]
    pub fn check(
        &self,
        subject: &str,
        device: &Device,
        shape: &[usize],
        due: &[usize],
    ) -> Result<()> {
        device.require_same(subject, &self.device, "the plan is")?;
        require!(
            shape.iter().eq(due),
            "{subject} of shape {shape:?} but the plan needs {due:?}; change one to fit the other"
        );
        Ok(())
    }

    /// What `work` does with a plain input, which `slot` keeps from the first time.
    #[inline]
    pub fn recorded<'a>(
        &self,
        slot: &'a OnceLock<Sequence>,
        work: impl FnOnce(View) -> Result<View>,
    ) -> Result<&'a Sequence> {
        if let Some(sequence) = slot.get() {
            return Ok(sequence);
        }
        let sequence = Sequence::record(&self.device, self.input_shape(), self.input, work)?;
        Ok(slot.get_or_init(|| sequence))
    }

    #[inline]
    fn sequence(&self, middle: Middle<'_>) -> Result<&Sequence> {
        self.recorded(&self.shortcuts.apart, |input| {
            self.run_formula(Formula::array(input), middle)
        })
    }

    /// The recorded steps and the array, if they can be run on it.
    #[inline]
    fn shortcut<'a>(
        &self,
        input: Values<'a>,
        middle: Middle<'_>,
    ) -> Result<Option<(&Sequence, Plain<'a>)>> {
        match input.plain_on(&self.device) {
            Some((array, shape))
                if shape.iter().eq(self.input_shape()) && input.dtype() == self.input =>
            {
                Ok(Some((self.sequence(middle)?, array)).filter(|(steps, _)| steps.is_runnable()))
            }
            _ => Ok(None),
        }
    }
}

/// Refuses a callback that was traced for another plan.
pub(crate) fn require_fit(fits: bool) -> Result<()> {
    require!(fits, "the callback does not fit the plan; retrace it");
    Ok(())
}
