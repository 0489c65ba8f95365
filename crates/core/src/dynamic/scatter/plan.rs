//! An index that is checked and sorted once, for many scatters.

use std::sync::Arc;

use gridwave_hal::scatter::OutOfRange;
use gridwave_hal::{BinaryOp, Cache, DType, Formula, Layout, Op, Operand, Scalar, Shape};

use super::action::Action;
use super::index::Index;
use super::offsets::bins_between;
use crate::device::{Planned, Sequence};
use crate::dynamic::destination::Destination;
use crate::dynamic::input::Values;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::error::{during, require};
use crate::options::{Combine, ScatterOptions};
use crate::shape::resolve_axis;
use crate::{Device, Result, Summary};

/// The kinds of call for which a plan keeps its steps.
const KEPT_SEQUENCES: usize = 16;

/// A [`ScatterPlan`](crate::scatter::ScatterPlan), for values of any type.
pub struct Plan {
    /// Every entry is a bin, or -1 to be dropped.
    pub(super) index: Index,
    pub(super) size: usize,
    /// For each action, and each type and shape of input.
    sequences: Cache<(Action, DType, Shape), Arc<Sequence>>,
}

impl Plan {
    /// Plans for `index` and `size` bins.
    pub fn new(index: &Term, size: usize, options: &ScatterOptions) -> Result<Self> {
        let _span = tracing::info_span!("plan", scatter = size).entered();
        during("scatter.plan", || {
            Ok(Self::of(Index::new(index, options)?.compacted(size)?.sort(size)?, size))
        })
    }

    /// As [`crate::scatter::ScatterPlan::from_offsets`].
    pub fn from_offsets(offsets: &Term, options: &ScatterOptions) -> Result<Self> {
        during("scatter.plan", || {
            let (bins, size) = bins_between(offsets)?;
            let options = ScatterOptions { out_of_range: OutOfRange::Drop, ..options.clone() };
            Ok(Self::of(Index::new(&bins.term(), &options)?.sort(size)?, size))
        })
    }

    fn of(index: Index, size: usize) -> Self {
        Self { index, size, sequences: Cache::new(KEPT_SEQUENCES) }
    }

    /// As [`super::fill`], with the plan's index and size.
    pub fn fill(
        &self,
        combine: Option<Combine>,
        input: &Tensor,
        destination: Destination<'_>,
    ) -> Result<()> {
        let action = combine.map_or(Action::Gather, Action::Scatter);
        during(action.names()[1], || {
            let sequence = self.sequence(action, input.dtype(), input.shape())?;
            let ends = Values::Tensor(input).plain_on(self.device()).zip(destination.plain());
            let fits = sequence.gives(destination.dtype(), destination.shape());
            require!(fits, "the destination does not have the result's type and shape");
            match ends.filter(|_| sequence.is_runnable() && destination.device() == self.device()) {
                Some(((input, _), output)) => sequence.run_into(self.device(), input, output),
                None => self.index.fill(combine, &input.term(), destination),
            }
        })
    }

    /// Does `action` with the plan's index.
    pub fn run(&self, action: Action, input: Values<'_>) -> Result<Tensor> {
        during(action.names()[1], || {
            if matches!(action, Action::Scatter(_) | Action::Gather)
                && let Some((array, shape)) = input.plain_on(self.device())
                && let sequence = self.sequence(action, input.dtype(), shape)?
                && sequence.is_runnable()
            {
                return Ok(Tensor::new(sequence.run(self.device(), array)?, self.device()));
            }
            self.index.act(action, &input.term(), self.size)
        })
    }

    /// Combines `values` into the bins of `destination`.
    pub fn scatter_into(
        &self,
        combine: Combine,
        values: &Term,
        destination: Destination<'_>,
    ) -> Result<()> {
        during("scatter_plan.scatter_into", || {
            self.index.scatter_into(combine, values, destination, Some(self.size))
        })
    }

    /// As [`Self::run`], along this `axis` in place of the plan's own.
    pub fn run_along(&self, action: Action, input: &Tensor, axis: isize) -> Result<Tensor> {
        let rank = input.shape().len().max(self.shape().len());
        let own = resolve_axis(self.index.options.axis, rank).ok();
        if own.is_some() && own == resolve_axis(axis, rank).ok() {
            return self.run(action, Values::Tensor(input));
        }
        let index = Index { options: self.index.options.clone().axis(axis), ..self.index.clone() };
        during(action.names()[1], || index.act(action, &input.term(), self.size))
    }

    /// How often each bin occurs.
    pub fn bincount(&self) -> Result<Tensor> {
        during("scatter_plan.bincount", || self.index.count(self.size))
    }

    /// The plan's own index, which must not be written: each value's bin, or -1 where it has none.
    pub fn bins(&self) -> Tensor {
        Tensor::new(
            self.index.formula.as_array().expect("a plan's index is an array"),
            self.device(),
        )
    }

    /// The axis, as it was given.
    pub fn axis(&self) -> isize {
        self.index.options.axis
    }

    /// The number of bins.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The device of the index.
    pub fn device(&self) -> &Device {
        &self.index.device
    }

    /// The shape of the index.
    pub fn shape(&self) -> &[usize] {
        &self.index.formula.shape
    }

    pub(crate) fn summary(
        &self,
        combine: Combine,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Summary> {
        during("scatter_plan.summary", || {
            self.sequence(Action::Scatter(combine), dtype, shape)?.summary(self.device(), "scatter")
        })
    }

    fn sequence(&self, action: Action, dtype: DType, shape: &[usize]) -> Result<Arc<Sequence>> {
        let key = (action, dtype, Shape::from_slice(shape));
        if let Some(sequence) = self.sequences.get(&key) {
            return Ok(sequence);
        }
        let work = |view| {
            Ok(self.index.act(action, &Tensor::new(view, self.device()).term(), self.size)?.view)
        };
        let sequence = Arc::new(Sequence::record(self.device(), shape, dtype, work)?);
        self.sequences.insert(key, Arc::clone(&sequence), 1);
        Ok(sequence)
    }
}

impl Index {
    /// An array of `I32` in which every entry is one of `size` bins, or -1 to be dropped.
    ///
    /// It gathers each bin's number plus one, which leaves zero for a dropped entry, and takes one off.
    pub(super) fn compacted(self, size: usize) -> Result<Self> {
        require!(
            i32::try_from(size).is_ok(),
            "{size} bins are too many for a plan; use under 2^31, or no plan"
        );
        let mut numbers = Formula::new(&[size]);
        let layout = Layout { offset: 1, ..Layout::contiguous(&[size]) };
        numbers.push_operand(Operand { buffer: None, dtype: DType::I32, layout });
        let along_last = Self { options: self.options.clone().axis(-1), ..self.clone() };
        let bins = along_last.gather(numbers, None)?.view;

        let mut less_one = Formula::array(bins.clone());
        let (number, one) = (less_one.result(), less_one.push_scalar(Scalar::Int(1), DType::I32));
        less_one.push(Op::Binary(BinaryOp::Sub, number, one), DType::I32);
        self.device.map(&less_one, &bins)?;
        let options = ScatterOptions { out_of_range: OutOfRange::Drop, ..self.options };
        Ok(Self { formula: Formula::array(bins), options, given: None, ..self })
    }

    /// Has the backend sort such an index, if it is one line.
    pub(super) fn sort(mut self, size: usize) -> Result<Self> {
        let mut line = self.formula.as_array().expect("a compact index is an array");
        if size > 0 && !line.layout.is_empty() && line.layout.shape.contains(&line.layout.len()) {
            line.layout = Layout::contiguous(&[line.layout.len()]);
            let plan =
                self.device.call(|backend, queue| backend.plan_scatter(queue, &line, size))?;
            self.sorted = plan.map(|handle| Arc::new(Planned::new(handle)));
        }
        Ok(self)
    }
}
