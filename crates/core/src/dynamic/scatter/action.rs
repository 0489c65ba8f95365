//! Whatever can be done with an index and one array, and those actions that take several scatters.

use gridwave_hal::scatter::OutOfRange;
use gridwave_hal::{BinaryOp, DType, Layout, Operand, Scalar, UnaryOp};

use super::index::Index;
use crate::Result;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::dynamic::types::{ORDERED, REAL, require_type};
use crate::error::{during, require};
use crate::options::{Combine, ScatterOptions};

/// One of the functions of [`crate::scatter`] that give a new array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Action {
    Scatter(Combine),
    Gather,
    ArgMin,
    ArgMax,
    Softmax,
    LogSumExp,
}

impl Action {
    /// What errors call it without a plan, and with one.
    pub(super) fn names(self) -> [&'static str; 2] {
        match self {
            Self::Scatter(_) => ["scatter", "scatter_plan.scatter"],
            Self::Gather => ["gather", "scatter_plan.gather"],
            Self::ArgMin => ["scatter.argmin", "scatter_plan.argmin"],
            Self::ArgMax => ["scatter.argmax", "scatter_plan.argmax"],
            Self::Softmax => ["scatter.softmax", "scatter_plan.softmax"],
            Self::LogSumExp => ["scatter.logsumexp", "scatter_plan.logsumexp"],
        }
    }

    /// Does it with `size` bins.
    pub fn run(
        self,
        index: &Term,
        input: &Term,
        size: usize,
        options: &ScatterOptions,
    ) -> Result<Tensor> {
        during(self.names()[0], || Index::new(index, options)?.act(self, input, size))
    }
}

impl Index {
    pub(super) fn act(&self, action: Action, input: &Term, size: usize) -> Result<Tensor> {
        let (dtype, wide) = (input.dtype(), || input.cast(input.dtype().widened()));
        match action {
            Action::Scatter(combine) => self.scatter(combine, input, size),
            Action::Gather => self.gather(self.companion(input, "the source is")?, Some(size)),
            Action::ArgMin => self.find(Combine::Min, &wide(), size),
            Action::ArgMax => self.find(Combine::Max, &wide(), size),
            Action::Softmax => self.softmax(&wide(), size)?.cast(dtype).eval(),
            Action::LogSumExp => self.log_sum_exp(&wide(), size)?.cast(dtype).eval(),
        }
    }

    /// The positions count down to 1, so the first is the greatest, and an empty bin has 0.
    fn find(&self, extreme: Combine, values: &Term, size: usize) -> Result<Tensor> {
        require_type(values.dtype(), ORDERED)?;
        let (bins, _) = self.accept(extreme, values)?;
        let (shape, axis) = (&bins.index.shape, bins.axis);
        require!(
            u32::try_from(shape[axis]).is_ok(),
            "{} values along the axis are too many to number; use under 2^32",
            shape[axis]
        );
        let (extremes, index) = (self.scatter(extreme, values, size)?, self.checked());
        let is_extreme = values.binary(BinaryOp::Equal, &index.spread(&extremes.term(), size)?);
        let is_found = is_extreme.binary(BinaryOp::Or, &values.not_equal(values));

        let length = Term::scalar(Scalar::Int(shape[axis] as i64), DType::U32);
        let position =
            Operand { buffer: None, dtype: DType::U32, layout: Layout::along(shape, axis) };
        let countdown = &length - &Term::operand(position, &self.device);
        let first =
            index.scatter(Combine::Max, &is_found.select(&countdown, &length.like(0.0)), size)?;
        (&length - &first.term()).eval()
    }

    fn softmax(&self, values: &Term, size: usize) -> Result<Term> {
        let (peaks, index) = (self.peaks(values, size)?, self.checked());
        let zero = values.like(0.0);
        let is_void = peaks.binary(BinaryOp::Equal, &values.like(f64::NEG_INFINITY));
        let powers = index.powers(values, &is_void.select(&zero, &peaks), size)?.eval()?.term();
        let sums = index.spread(&index.scatter(Combine::Add, &powers, size)?.term(), size)?;
        Ok(sums.binary(BinaryOp::Equal, &zero).select(&zero, &(&powers / &sums)))
    }

    fn log_sum_exp(&self, values: &Term, size: usize) -> Result<Term> {
        let (peaks, index) = (self.peaks(values, size)?, self.checked());
        let shifts = peaks.is_finite().select(&peaks, &values.like(0.0));
        let sums = index.scatter(Combine::Add, &index.powers(values, &shifts, size)?, size)?;
        Ok(&sums.term().ln() + &shifts)
    }

    fn peaks(&self, values: &Term, size: usize) -> Result<Term> {
        require_type(values.dtype(), REAL)?;
        Ok(self.scatter(Combine::Max, values, size)?.term())
    }

    /// The exponential of each value less the shift of its bin.
    fn powers(&self, values: &Term, shifts: &Term, size: usize) -> Result<Term> {
        Ok((values - &self.spread(&shifts.eval()?.term(), size)?).unary(UnaryOp::Exp))
    }

    /// Each value's entry of the `bins`.
    fn spread(&self, bins: &Term, size: usize) -> Result<Term> {
        Ok(self.act(Action::Gather, bins, size)?.term())
    }

    /// The index after a scatter has checked it.
    fn checked(&self) -> Self {
        let mut checked = self.clone();
        if checked.options.out_of_range == OutOfRange::Report {
            checked.options.out_of_range = OutOfRange::Drop;
        }
        checked
    }
}
