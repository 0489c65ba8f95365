//! An index that is checked and made compact once, for many scatters.

use std::fmt;
use std::sync::Arc;

use crate::dynamic::scatter::Plan;
use crate::options::{Combine, ScatterOptions};
use crate::{Array, ArrayMut, Device, Element, Input, Integer, Number, Result, Summary};

/// Scatters and gathers with a fixed index and number of bins.
///
/// The plan checks or wraps the index once, and keeps its own copy in 32 bits. Its calls then read
/// less, and never wait for the device. It is cheap to clone, and any number of threads may use it.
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

    /// [`scatter`](super::scatter) with the plan's index.
    pub fn scatter<T: Number>(
        &self,
        combine: Combine,
        values: impl Input<Element = T>,
    ) -> Result<Array<T>> {
        values.lend(|values| self.plan.scatter(combine, values)).map(Array::typed)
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
        source.lend(|source| self.plan.gather(source)).map(Array::typed)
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
        self.plan.size
    }

    /// The device of the index, on which the plan runs.
    pub fn device(&self) -> &Device {
        self.plan.device()
    }
}

impl fmt::Debug for ScatterPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, size, device) = (self.plan.shape(), self.size(), self.device());
        write!(f, "ScatterPlan(index {shape:?} into {size} bins on {device})")
    }
}
