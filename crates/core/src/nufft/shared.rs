//! What the kinds of plan do alike.

use std::marker::PhantomData;
use std::sync::Arc;

use super::operator::NufftOperator;
use crate::dynamic::nufft::{Direction, Plan};
use crate::dynamic::{Tensor, Values};
use crate::error::during;
use crate::{Array, ArrayMut, Element, Input, IntoExpr, Real, Result, Sign, Summary};

/// A plan in the precision `T`.
#[derive(Clone)]
pub(super) struct Typed<T> {
    pub plan: Arc<Plan>,
    precision: PhantomData<T>,
}

impl<T: Real> Typed<T> {
    pub fn new(plan: Plan) -> Self {
        Self { plan: Arc::new(plan), precision: PhantomData }
    }

    pub fn run<E: Element>(
        &self,
        direction: Direction,
        sign: Sign,
        input: impl Input,
    ) -> Result<Array<E>> {
        let run = |input: Values<'_>| self.plan.run(direction, sign, input);
        input.lend_as(self.plan.item_shape(direction), run).map(Array::typed)
    }

    pub fn run_into<E: Element>(
        &self,
        direction: Direction,
        sign: Sign,
        input: impl Input,
        output: ArrayMut<'_, E>,
    ) -> Result<()> {
        let run = |input: Values<'_>| {
            self.plan.run_into(direction, sign, input, output.into_destination())
        };
        input.lend_as(self.plan.item_shape(direction), run)
    }

    pub fn operator(
        &self,
        direction: Direction,
        sign: Sign,
        batch: &[usize],
    ) -> Result<NufftOperator<T>> {
        self.plan.operator(direction, sign, batch).map(NufftOperator::new)
    }

    /// Of one item.
    pub fn summary(&self, direction: Direction) -> Result<Summary> {
        during("nufft.summary", || self.plan.operator(direction, Sign::Plus, &[])?.summary())
    }

    pub fn gradients(
        &self,
        direction: Direction,
        sign: Sign,
        of_points: bool,
        input: impl IntoExpr,
        cotangent: impl IntoExpr,
    ) -> Result<Vec<Array<T>>> {
        let terms = [&input.into_expr().term, &cotangent.into_expr().term];
        let gradients = self.plan.gradients(direction, sign, of_points, terms)?;
        let own = |axis| Ok(Array::typed(gradients.index_axis(0, axis)?.copied()?));
        (0..gradients.shape()[0]).map(own).collect()
    }
}

/// The arrays of coordinates.
pub(super) fn tensors<P: Real>(axes: impl IntoIterator<Item: AsRef<Array<P>>>) -> Vec<Tensor> {
    axes.into_iter().map(|axis| axis.as_ref().tensor.clone()).collect()
}
