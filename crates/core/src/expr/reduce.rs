//! Reductions along axes.

use gridwave_hal::{BinaryOp, DType, Extreme, Formula, Reduction, Scalar, Shape, Sink, UnaryOp};

use super::{Scope, Source, Term};
use crate::array::Tensor;
use crate::error::{during, require};
use crate::shape::Axes;
use crate::{
    Array, Device, Element, Expr, Inexact, Integer, IntoAxes, IntoExpr, Number, Real, Result,
};

impl<T: Number> Expr<T> {
    /// Sums along `axes`, which the result lacks. A sum of nothing is zero.
    ///
    /// Partial sums keep long `f32` totals accurate, and a device gives the same bits every time.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[1.0_f32, -2.0, 3.0, -4.0], &[2, 2], &Device::cpu())?;
    /// assert_eq!((x.expr().abs() * 2.0).sum(-1)?.to_vec()?, [6.0, 14.0]);
    /// assert_eq!(x.expr().sum(..)?.item()?, -2.0);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn sum(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("sum", axes.listed(), |job| job.run(Reduction::Sum))
    }

    /// The sum of `conj(self) * other` along `axes` of their broadcast shape.
    ///
    /// ```
    /// # use gridwave::{Array, Complex, Device};
    /// let x = Array::from_slice(&[Complex::new(3.0_f32, 4.0)], &[1], &Device::cpu())?;
    /// assert_eq!(x.expr().dot(&x, 0)?.item()?, Complex::new(25.0, 0.0));
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn dot(&self, other: impl IntoExpr<Element = T>, axes: impl IntoAxes) -> Result<Array<T>> {
        during("dot", || (self.conj() * other.into_expr()).sum(axes))
    }

    fn reduce<U: Element>(
        &self,
        operation: &'static str,
        axes: Option<&[isize]>,
        run: fn(Job) -> Result<Tensor>,
    ) -> Result<Array<U>> {
        during(operation, || Job::new(&self.term, axes).and_then(run).map(Array::typed))
    }
}

impl<T: Number + PartialOrd> Expr<T> {
    /// The least value along `axes`, none of which may be empty. A NaN gives NaN.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1.0_f32, 7.0, 5.0, 2.0], &[2, 2], &cpu)?.expr();
    /// assert_eq!(x.min(-1)?.to_vec()?, [1.0, 2.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn min(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("min", axes.listed(), |job| job.run(Reduction::Extreme(Extreme::Least)))
    }

    /// The greatest value along `axes`, none of which may be empty. A NaN gives NaN.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1.0_f32, 7.0, 5.0, 2.0], &[2, 2], &cpu)?.expr();
    /// assert_eq!(x.max(-1)?.to_vec()?, [7.0, 5.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn max(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("max", axes.listed(), |job| job.run(Reduction::Extreme(Extreme::Greatest)))
    }

    /// As [`argmax`](Self::argmax), for the least value.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1.0_f32, 7.0, 5.0, 2.0], &[2, 2], &cpu)?.expr();
    /// assert_eq!(x.argmin::<i32>(-1)?.to_vec()?, [0, 1]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn argmin<I: Integer>(&self, axes: impl IntoAxes) -> Result<Array<I>> {
        self.reduce("argmin", axes.listed(), |job| {
            job.run(Reduction::Position(Extreme::Least, I::DTYPE))
        })
    }

    /// Where the greatest value lies along `axes`, counted in C order if they are several. The
    /// first wins a tie, and a NaN beats every number. `I` must hold every position.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[1.0_f32, 7.0, 7.0, 2.0], &[2, 2], &Device::cpu())?;
    /// assert_eq!(x.expr().argmax::<i32>(-1)?.to_vec()?, [1, 0]);
    /// assert_eq!(x.expr().argmax::<i32>(..)?.item()?, 1);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn argmax<I: Integer>(&self, axes: impl IntoAxes) -> Result<Array<I>> {
        self.reduce("argmax", axes.listed(), |job| {
            job.run(Reduction::Position(Extreme::Greatest, I::DTYPE))
        })
    }
}

impl<T: Inexact> Expr<T> {
    /// The mean along `axes`. A mean of nothing is NaN.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1.0_f32, 7.0, 5.0, 2.0], &[2, 2], &cpu)?.expr();
    /// assert_eq!(x.mean(0)?.to_vec()?, [3.0, 4.5]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn mean(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("mean", axes.listed(), Job::mean)
    }

    /// The Euclidean norm along `axes`. No square overflows or underflows on the way.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[3e30_f32, 4e30], &[2], &Device::cpu())?;
    /// assert!((x.expr().norm(..)?.item()? / 5e30 - 1.0).abs() < 1e-6);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn norm(&self, axes: impl IntoAxes) -> Result<Array<T::Real>> {
        self.reduce("norm", axes.listed(), |job| job.run(Reduction::Norm))
    }
}

impl<T: Real> Expr<T> {
    /// The mean along `axes` of the values that are not NaN. It is NaN if there are none.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let x = Array::from_slice(&[1.0, f32::NAN, 2.0, 9.0], &[4], &Device::cpu())?;
    /// assert_eq!(x.expr().nan_mean(0)?.item()?, 4.0);
    /// assert_eq!(x.expr().nan_median(0)?.item()?, 2.0);
    /// assert!(x.expr().median(0)?.item()?.is_nan());
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn nan_mean(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("nan_mean", axes.listed(), Job::nan_mean)
    }

    /// The middle value along `axes`, or the mean of the middle two. It is NaN if any value is, or
    /// if there are none.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[1.0_f32, 7.0, 5.0, 2.0], &[2, 2], &cpu)?.expr();
    /// assert_eq!(x.median(..)?.to_vec()?, [3.5]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn median(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("median", axes.listed(), |job| job.run(Reduction::Median { skips_nan: false }))
    }

    /// The [`median`](Self::median) of the values that are not NaN.
    pub fn nan_median(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        self.reduce("nan_median", axes.listed(), |job| {
            job.run(Reduction::Median { skips_nan: true })
        })
    }
}

/// Some values, and the axes to reduce them along.
struct Job {
    device: Device,
    values: Formula,
    axes: Axes,
    /// The values' shape, with 1 on those axes.
    results: Shape,
    /// The number of values in each result.
    terms: usize,
}

impl Job {
    fn new(term: &Term, axes: Option<&[isize]>) -> Result<Self> {
        let Source { device, formula: values } = term.to_source()?;
        let axes = crate::axes::resolve(axes, values.shape.len())?;
        device.require_types_of(&values)?;
        let mut results = values.shape.clone();
        let terms = axes.iter().map(|&axis| std::mem::replace(&mut results[axis], 1)).product();
        Ok(Self { device, values, axes, results, terms })
    }

    fn run(self, reduction: Reduction) -> Result<Tensor> {
        let most = match reduction {
            Reduction::Position(_, DType::I32) => 1 << 31,
            Reduction::Position(_, DType::U32) => 1 << 32,
            Reduction::Median { .. } => u32::MAX.into(),
            _ => u64::MAX,
        };
        let (terms, axes, shape) = (self.terms, &self.axes, &self.values.shape);
        require!(
            terms as u64 <= most,
            "axes {axes:?} of shape {shape:?} hold {terms} values, over the limit of {most}; {}",
            if matches!(reduction, Reduction::Position(..)) { "ask for i64" } else { "take fewer" }
        );
        require!(
            terms > 0 || !matches!(reduction, Reduction::Extreme(_) | Reduction::Position(..)),
            "axes {axes:?} of shape {shape:?} hold no value; choose axes that are not empty"
        );
        self.finishing(reduction, Term::clone)
    }

    fn mean(self) -> Result<Tensor> {
        let terms = self.terms as f64;
        self.finishing(Reduction::Sum, |total| total / terms)
    }

    /// One complex sum has both the total and the count.
    fn nan_mean(mut self) -> Result<Tensor> {
        let pair = self.callback(&self.values.shape, self.values.dtype(), |value| {
            let is_number = value.binary(BinaryOp::Equal, value);
            let kept = is_number.select(value, &value.like(0.0));
            kept.binary(BinaryOp::Complex, &is_number.cast(value.dtype()))
        })?;
        self.values = self.values.then(&pair);
        self.finishing(Reduction::Sum, |pair| pair.unary(UnaryOp::Re) / pair.unary(UnaryOp::Im))
    }

    /// Reduces, and passes each result through `finish`.
    fn finishing(self, reduction: Reduction, finish: impl Fn(&Term) -> Term) -> Result<Tensor> {
        let Self { device, values, axes, results, terms } = &self;
        let dtype = reduction.result(values.dtype());
        let callback = self.callback(results, dtype, finish)?;
        let sink = Sink { target: device.allocate(results, callback.dtype())?, callback };
        if *terms > 0 {
            device.reduce(reduction, values, &sink)?;
        } else if matches!(reduction, Reduction::Median { .. }) || !sink.callback.is_identity() {
            device.fill(&sink.target, Scalar::Complex(f64::NAN, f64::NAN))?;
        } else {
            device.fill(&sink.target, Scalar::Int(0))?;
        }
        let kept: Axes = (0..results.len()).filter(|axis| !axes.contains(axis)).collect();
        let mut view = sink.target;
        view.layout = view.layout.select(&kept);
        Ok(Tensor { view, device: self.device })
    }

    fn callback(
        &self,
        shape: &[usize],
        dtype: DType,
        of: impl Fn(&Term) -> Term,
    ) -> Result<Formula> {
        let scope = Scope::new(shape);
        scope.close(&of(&scope.value(dtype)), &self.device, "the values are")
    }
}
