//! An index that is checked and sorted once, for many scatters.

use std::fmt;
use std::sync::Arc;

use super::indexed::lend_both;
use crate::dynamic::scatter::{Action, Edges, Plan};
use crate::options::{Combine, ScatterOptions};
use crate::{Array, ArrayMut, Device, Element, Input, Integer, Number, Real, Result, Summary};

/// Scatters and gathers with a fixed index and number of bins.
///
/// The plan checks or wraps the index once, and sorts it if it has one axis. Its calls then reduce the
/// values of each bin together, and never wait for the device. It is cheap to clone, and any number
/// of threads may use it.
///
/// ```
/// use gridwave::scatter::{Combine, ScatterOptions, ScatterPlan};
/// use gridwave::{Array, Device};
///
/// let cpu = Device::cpu();
/// let groups = Array::from_slice(&[1_i64, 0, 1], &[3], &cpu)?;
/// let plan = ScatterPlan::new(&groups, 2, &ScatterOptions::new())?;
/// let values = Array::from_slice(&[1.0_f32, 5.0, 3.0], &[3], &cpu)?;
/// let means = plan.gather(plan.scatter(Combine::Mean, &values)?)?;
/// assert_eq!(means.to_vec()?, [2.0, 5.0, 2.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct ScatterPlan {
    plan: Arc<Plan>,
}

impl ScatterPlan {
    /// Plans for `index` and `size` bins, as [`scatter`](super::scatter) takes them.
    pub fn new(
        index: impl Input<Element: Integer>,
        size: usize,
        options: &ScatterOptions,
    ) -> Result<Self> {
        let plan = index.lend(|index| Plan::new(&index.term(), size, options))?;
        Ok(Self { plan: Arc::new(plan) })
    }

    /// Plans for values that are already in the order of their bins: the bin `i` has those from
    /// `offsets[i]` up to `offsets[i + 1]`, as in compressed sparse rows. The offsets start at 0.
    ///
    /// ```
    /// # use gridwave::scatter::{Combine, ScatterOptions, ScatterPlan};
    /// let plan = ScatterPlan::from_offsets(&[0, 2, 2, 3], &ScatterOptions::new())?;
    /// assert_eq!(plan.scatter(Combine::Add, &[1, 5, 3])?.to_vec()?, [6, 0, 3]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn from_offsets(
        offsets: impl Input<Element: Integer>,
        options: &ScatterOptions,
    ) -> Result<Self> {
        let plan = offsets.lend(|offsets| Plan::from_offsets(&offsets.term(), options))?;
        Ok(Self { plan: Arc::new(plan) })
    }

    /// [`gather_add`](super::gather_add) with the plan's index, and the `picks` of another. With the two
    /// swapped, it is the transpose.
    ///
    /// ```
    /// # use gridwave::scatter::{ScatterOptions, ScatterPlan};
    /// let to = ScatterPlan::new(&[0, 0, 1], 2, &ScatterOptions::new())?;
    /// let from = ScatterPlan::new(&[1, 2, 0], 3, &ScatterOptions::new())?;
    /// assert_eq!(to.gather_add(&from, &[5, 6, 7], 1)?.to_vec()?, [13, 5]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn gather_add<T: Number>(
        &self,
        picks: &Self,
        source: impl Input<Element = T>,
        weights: impl Input<Element = T>,
    ) -> Result<Array<T>> {
        let edges = Edges::of_plans([&self.plan, &picks.plan]);
        lend_both(source, weights, |source, weights| edges.gather_add(source, Some(weights)))
            .map(Array::typed)
    }

    /// [`scatter`](super::scatter) with the plan's index.
    pub fn scatter<T: Number>(
        &self,
        combine: Combine,
        values: impl Input<Element = T>,
    ) -> Result<Array<T>> {
        self.run(Action::Scatter(combine), values)
    }

    /// [`scatter_into`](super::scatter_into) with the plan's index.
    ///
    /// ```
    /// # use gridwave::scatter::{Combine, ScatterOptions, ScatterPlan};
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let index = Array::from_slice(&[1, 0, 1], &[3], &cpu)?;
    /// let plan = ScatterPlan::new(&index, 2, &ScatterOptions::new())?;
    /// let mut totals = Array::full(&[plan.size()], 100, plan.device())?;
    /// plan.scatter_into(Combine::Add, 3, &mut totals)?;
    /// assert_eq!(totals.to_vec()?, [103, 106]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn scatter_into<'a, T: Number>(
        &self,
        combine: Combine,
        values: impl Input<Element = T>,
        destination: impl Into<ArrayMut<'a, T>>,
    ) -> Result<()> {
        let destination = destination.into().into_destination();
        values.lend(|values| self.plan.scatter_into(combine, &values.term(), destination))
    }

    /// [`gather`](super::gather) with the plan's index.
    pub fn gather<T: Element>(&self, source: impl Input<Element = T>) -> Result<Array<T>> {
        self.run(Action::Gather, source)
    }

    /// [`bincount`](super::bincount) of the plan's index.
    ///
    /// ```
    /// # use gridwave::scatter::{ScatterOptions, ScatterPlan};
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let index = Array::from_slice(&[1, 0, 1], &[3], &cpu)?;
    /// let plan = ScatterPlan::new(&index, 2, &ScatterOptions::new())?;
    /// assert_eq!(plan.bincount()?.to_vec()?, [1, 2]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn bincount(&self) -> Result<Array<u32>> {
        self.plan.bincount().map(Array::typed)
    }

    /// [`argmin`](super::argmin) with the plan's index.
    ///
    /// ```
    /// # use gridwave::scatter::{ScatterOptions, ScatterPlan};
    /// let plan = ScatterPlan::new(&[0, 1, 0], 3, &ScatterOptions::new())?;
    /// assert_eq!(plan.argmin(&[3.0_f32, 9.0, 2.0])?.to_vec()?, [2, 1, 3]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn argmin<T: Number>(&self, values: impl Input<Element = T>) -> Result<Array<u32>> {
        self.run(Action::ArgMin, values)
    }

    /// [`argmax`](super::argmax) with the plan's index.
    ///
    /// ```
    /// # use gridwave::scatter::{ScatterOptions, ScatterPlan};
    /// let plan = ScatterPlan::new(&[0, 1, 0], 3, &ScatterOptions::new())?;
    /// assert_eq!(plan.argmax(&[3.0_f32, 9.0, 2.0])?.to_vec()?, [0, 1, 3]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn argmax<T: Number>(&self, values: impl Input<Element = T>) -> Result<Array<u32>> {
        self.run(Action::ArgMax, values)
    }

    /// [`softmax`](super::softmax) with the plan's index.
    ///
    /// ```
    /// # use gridwave::scatter::{ScatterOptions, ScatterPlan};
    /// let plan = ScatterPlan::new(&[0, 1, 0], 2, &ScatterOptions::new())?;
    /// assert_eq!(plan.softmax(&[500.0_f32, 1.0, 500.0])?.to_vec()?, [0.5, 1.0, 0.5]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn softmax<T: Real>(&self, values: impl Input<Element = T>) -> Result<Array<T>> {
        self.run(Action::Softmax, values)
    }

    /// [`logsumexp`](super::logsumexp) with the plan's index.
    ///
    /// ```
    /// # use gridwave::scatter::{ScatterOptions, ScatterPlan};
    /// let plan = ScatterPlan::new(&[0, 1, 0], 3, &ScatterOptions::new())?;
    /// assert_eq!(plan.logsumexp(&[500.0_f32, 1.0, 0.0])?.to_vec()?, [500.0, 1.0, -f32::INFINITY]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn logsumexp<T: Real>(&self, values: impl Input<Element = T>) -> Result<Array<T>> {
        self.run(Action::LogSumExp, values)
    }

    /// The method, passes and scratch of a scatter of values of the type `T` and this `shape`.
    ///
    /// ```
    /// # use gridwave::scatter::{Combine, ScatterOptions, ScatterPlan};
    /// let plan = ScatterPlan::new(&[1, 0, 1], 2, &ScatterOptions::new())?;
    /// assert_eq!(plan.summary::<f32>(Combine::Add, &[8, 3])?.passes, 1);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn summary<T: Number>(&self, combine: Combine, shape: &[usize]) -> Result<Summary> {
        self.plan.summary(combine, T::DTYPE, shape)
    }

    /// The number of bins.
    pub fn size(&self) -> usize {
        self.plan.size()
    }

    /// The device of the index, on which the plan runs.
    pub fn device(&self) -> &Device {
        self.plan.device()
    }

    fn run<T: Element>(&self, action: Action, input: impl Input) -> Result<Array<T>> {
        input.lend(|input| self.plan.run(action, input)).map(Array::typed)
    }
}

impl fmt::Debug for ScatterPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, size, device) = (self.plan.shape(), self.size(), self.device());
        write!(f, "ScatterPlan(index {shape:?} into {size} bins on {device})")
    }
}
