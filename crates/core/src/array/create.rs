//! Arrays made from a few numbers.

use gridwave_hal::{BinaryOp, DType, Formula, Scalar};

use super::Tensor;
use crate::error::{during, invalid, require};
use crate::expr::{Scope, Term};
use crate::{Array, Device, Element, Number, Real, Result};

impl<T: Element> Array<T> {
    /// An array of zeros, or of `false`.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// assert_eq!(Array::<f32>::zeros(&[1, 2], &cpu)?.to_vec()?, [0.0, 0.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn zeros(shape: &[usize], device: &Device) -> Result<Self> {
        during("array.zeros", || Ok(Self::new(device.allocate_zeros(shape, T::DTYPE)?, device)))
    }

    /// An array whose every element is `value`.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// assert_eq!(Array::full(&[1, 2], 7, &cpu)?.to_vec()?, [7, 7]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn full(shape: &[usize], value: T, device: &Device) -> Result<Self> {
        during("array.full", || {
            let view = device.allocate(shape, T::DTYPE)?;
            device.fill(&view, value.into_scalar())?;
            Ok(Self::new(view, device))
        })
    }
}

impl<T: Number + PartialOrd> Array<T> {
    /// `start`, `start + step` and so on, up to but without `end`, as in NumPy. Real values are
    /// computed in `f64`. Where rounding could decide the length, use [`linspace`](Self::linspace).
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// assert_eq!(Array::arange(5, 0, -2, &Device::cpu())?.to_vec()?, [5, 3, 1]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn arange(start: T, end: T, step: T, device: &Device) -> Result<Self> {
        let limits = [start, end, step].map(T::into_scalar);
        during("array.arange", || arange(limits, T::DTYPE, device).map(Self::typed))
    }
}

impl<T: Real> Array<T> {
    /// `count` evenly spaced values, computed in `f64`. The first is `first` and, if there are two
    /// or more, the last is `last`.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// assert_eq!(Array::linspace(-1.0_f32, 1.0, 3, &Device::cpu())?.to_vec()?, [-1.0, 0.0, 1.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn linspace(first: T, last: T, count: usize, device: &Device) -> Result<Self> {
        let ends = [first.into(), last.into()];
        during("array.linspace", || linspace(ends, count, T::DTYPE, device).map(Self::typed))
    }
}

fn arange(limits: [Scalar; 3], dtype: DType, device: &Device) -> Result<Tensor> {
    let (count, working) = match limits {
        [Scalar::Int(start), Scalar::Int(end), Scalar::Int(step)] => {
            require!(step != 0, "the step is 0; use full to repeat a value");
            let distance = if (end > start) == (step > 0) { end.abs_diff(start) } else { 0 };
            (usize::try_from(distance.div_ceil(step.unsigned_abs())).unwrap_or(usize::MAX), dtype)
        }
        [Scalar::Real(start), Scalar::Real(end), Scalar::Real(step)] => {
            require!(
                (end - start).is_finite() && step.is_finite() && step != 0.0,
                "the range is {start:e} to {end:e} in steps of {step:e}; \
                 make its length finite, and the step finite and not 0"
            );
            (((end - start) / step).ceil() as usize, DType::F64)
        }
        _ => return Err(invalid!("{dtype} has no order; make a real range and cast it")),
    };
    let [start, _, step] = limits.map(|limit| Term::scalar(limit, working));
    sequence(count, device, |index| (start + index.cast(working) * step).cast(dtype))
}

fn linspace(
    [first, last]: [f64; 2],
    count: usize,
    dtype: DType,
    device: &Device,
) -> Result<Tensor> {
    require!(
        (last - first).is_finite(),
        "the range is {first:e} to {last:e}; make its length finite"
    );
    let steps = count.saturating_sub(1).max(1) as f64;
    sequence(count, device, |index| {
        let index = index.cast(DType::F64);
        let is_last = index.binary(BinaryOp::Equal, &index.like(steps));
        is_last.select(&index.like(last), &(&index * ((last - first) / steps) + first)).cast(dtype)
    })
}

/// The array of `count` elements, each the `value` of its index.
fn sequence(count: usize, device: &Device, value: impl FnOnce(Term) -> Term) -> Result<Tensor> {
    let scope = Scope::new(&[count]);
    let index = scope.index(0, if i32::try_from(count).is_ok() { DType::I32 } else { DType::I64 });
    let formula: Formula = scope.close(&value(index), device, "the array is")?;
    // Every device holds the same values, whatever it can compute in.
    let maker = if device.require_types_of(&formula).is_ok() { device } else { &Device::cpu() };
    let made = Tensor { view: maker.evaluate(&formula)?, device: maker.clone() };
    if maker == device { Ok(made) } else { made.to_device(device) }
}
