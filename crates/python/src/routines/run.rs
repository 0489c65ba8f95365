//! What a routine is handed, and the plans that it holds.

use std::sync::{Arc, Mutex, PoisonError};

use gridwave::dynamic::types::{INEXACT, precision_among};
use gridwave::dynamic::{DType, Destination, Precision, Tensor};
use gridwave::{Device, Queue, Result};

pub type Work = dyn Fn(&Run<'_>) -> Result<Tensor> + Send + Sync;

/// One call of a routine.
pub struct Run<'a> {
    pub inputs: &'a [Tensor],
    /// The memory that a compiled program has for the result. A routine may give another array.
    output: Option<&'a Tensor>,
}

impl<'a> Run<'a> {
    pub fn new(inputs: &'a [Tensor]) -> Self {
        Self { inputs, output: None }
    }

    /// # Safety
    ///
    /// The `output` must be writable, in C order, and apart from the inputs.
    pub unsafe fn compiled(inputs: &'a [Tensor], output: &'a Tensor) -> Self {
        Self { inputs, output: Some(output) }
    }

    /// That of the first input.
    pub fn precision(&self) -> Result<Precision> {
        precision_among(self.inputs[0].dtype().widened(), INEXACT)
    }

    /// The result that `fill` writes all of.
    pub fn fill(
        &self,
        shape: &[usize],
        dtype: DType,
        fill: impl FnOnce(Destination<'_>) -> Result<()>,
    ) -> Result<Tensor> {
        let Some(output) = self.output else {
            return Tensor::written_by(fill, shape, dtype, self.inputs[0].device());
        };
        // SAFETY: The maker of this run vouches for it.
        fill(unsafe { Destination::through(output.clone()) }).map(|()| output.clone())
    }

    /// The result of one of two ways to the same values.
    pub fn deliver(
        &self,
        new: impl FnOnce() -> Result<Tensor>,
        into: impl FnOnce(Destination<'_>) -> Result<()>,
    ) -> Result<Tensor> {
        let Some(output) = self.output else { return new() };
        // SAFETY: The maker of this run vouches for it.
        into(unsafe { Destination::through(output.clone()) }).map(|()| output.clone())
    }
}

/// A plan with the arrays that it was made from.
pub struct Held<P: ?Sized> {
    own: Arc<P>,
    sides: Vec<Tensor>,
    others: Mutex<Vec<(Device, Arc<P>)>>,
}

impl<P: ?Sized> Held<P> {
    pub fn new(own: Arc<P>, sides: Vec<Tensor>) -> Self {
        Self { own, sides, others: Mutex::default() }
    }

    /// The plan for a `run`. A compiled program's constants go wherever it runs, so for that the plan
    /// is made once more on each further device.
    pub fn plan(
        &self,
        run: &Run<'_>,
        make: impl FnOnce(&[Tensor]) -> Result<Arc<P>>,
    ) -> Result<Arc<P>> {
        let device = run.inputs[0].device();
        if run.output.is_none() || device == self.sides[0].device() {
            return Ok(self.own.clone());
        }
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, plan)) = others.iter().find(|known| known.0 == *device) {
            return Ok(plan.clone());
        }
        // The program's memory is lent only for the run.
        let plan = Queue::from(device).scope(|| {
            make(&self.sides.iter().map(|side| side.copy_to(device)).collect::<Result<Vec<_>>>()?)
        })?;
        others.push((device.clone(), plan.clone()));
        Ok(plan)
    }
}

/// Each coordinate of `points`, which have the shape `[sets.., coordinates, count]`.
pub fn coordinates(points: &Tensor) -> Result<Vec<Tensor>> {
    let count = points.shape().iter().rev().nth(1).copied().unwrap_or(0);
    (0..count).map(|axis| points.index_axis(-2, axis)).collect()
}
