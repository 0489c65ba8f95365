//! One direction of a plan, for any batch: the checks and shapes that every kind shares.

use std::sync::Arc;

use gridwave_hal::nufft::ModeOrder;
use gridwave_hal::{DType, Formula, Precision, Shape, Sink};

use super::batch::Batch;
use crate::dynamic::ends::Ends;
use crate::dynamic::input::Values;
use crate::dynamic::site::Site;
use crate::dynamic::term::Source;
use crate::dynamic::types::require_type;
use crate::error::{invalid, require};
use crate::shape::{broadcast_shapes, checked_bytes, stretched_formula};
use crate::{Device, Result};

/// The last axes of an input or an output.
#[derive(Clone)]
pub(crate) struct Side {
    pub shape: Shape,
    /// Points have none.
    pub order: Option<ModeOrder>,
    /// What the axes count, such as "modes".
    pub entries: &'static str,
    /// How an error speaks of an input on this side, such as "the values are".
    pub subject: &'static str,
    pub is_real: bool,
}

impl Side {
    pub fn points(count: usize) -> Self {
        Self {
            shape: [count][..].into(),
            order: None,
            entries: "points",
            subject: "the values are",
            is_real: false,
        }
    }

    fn dtype(&self, precision: Precision) -> DType {
        if self.is_real { precision.real() } else { precision.complex() }
    }

    /// The site of a callback over `shape`, which ends in this side's.
    pub fn site(&self, shape: &[usize], dtype: DType) -> Site {
        let is_centred = self.order == Some(ModeOrder::Centred);
        Site::centred(shape, dtype, if is_centred { self.shape.len() } else { 0 })
    }
}

/// Transforms a part of a batch, whose source and sink are not empty.
pub(crate) type Engine = Arc<dyn Fn(&Batch, &Formula, &Sink) -> Result<()> + Send + Sync>;

/// A linear map between two sides.
#[derive(Clone)]
pub(crate) struct Mapping {
    pub device: Device,
    pub precision: Precision,
    /// What a summary calls it.
    pub title: &'static str,
    /// The shape of the sets of points.
    pub sets: Shape,
    pub from: Side,
    pub to: Side,
    /// There is none if there are no points.
    pub engine: Option<Engine>,
}

impl Mapping {
    /// The ends for `batch` and the sets together, with no callbacks yet.
    pub fn ends(&self, batch: &[usize]) -> Result<Ends> {
        let (batch, complex) = (self.joined(batch)?, self.precision.complex());
        let identity = |side: &Side| -> Result<Formula> {
            let shape = [&batch[..], &side.shape].concat();
            checked_bytes(&shape, complex)?;
            Ok(Formula::identity(&shape, side.dtype(self.precision)))
        };
        Ok(Ends::new(&self.device, identity(&self.from)?, identity(&self.to)?, Arc::default()))
    }

    /// The formula of `input`, which is an array on `side`, and the shape of its batch.
    pub fn accept(
        &self,
        input: Values<'_>,
        side: &Side,
        subject: &str,
    ) -> Result<(Formula, Shape)> {
        require_type(input.dtype(), &[side.dtype(self.precision)])?;
        let Source { device, formula } = input.to_source()?;
        device.require_same(subject, &self.device, "the plan's points are")?;
        let (shape, Side { shape: due, entries, .. }) = (&formula.shape, side);
        require!(
            shape.ends_with(due),
            "{subject} of shape {shape:?} but the plan has {due:?} {entries}; put those axes last"
        );
        let batch = shape[..shape.len() - due.len()].into();
        Ok((formula, batch))
    }

    /// The shape that `batch` and the sets of points broadcast to.
    pub fn joined(&self, batch: &[usize]) -> Result<Shape> {
        let sets = &self.sets;
        broadcast_shapes(batch, sets).map_err(|_| {
            invalid!(
                "a batch of shape {batch:?} does not broadcast with sets of points of shape \
                 {sets:?}; counting from the last axis, each length must match or be 1"
            )
        })
    }

    /// Transforms a whole batch.
    pub fn execute(&self, source: &Formula, sink: &Sink) -> Result<()> {
        let batch = Batch::whole(&source.shape[..source.shape.len() - self.from.shape.len()]);
        self.execute_part(&batch, source, sink)
    }

    pub fn execute_part(&self, batch: &Batch, source: &Formula, sink: &Sink) -> Result<()> {
        self.device.require_types_of(source)?;
        match &self.engine {
            Some(engine) if !sink.target.layout.is_empty() => engine(batch, source, sink),
            _ => self.device.store_zeros(self.to.dtype(self.precision), sink),
        }
    }

    /// The formula of `input` over the whole batch, and the ends for that.
    pub fn fit(&self, input: Values<'_>) -> Result<(Formula, Ends)> {
        let (formula, batch) = self.accept(input, &self.from, self.from.subject)?;
        let ends = self.ends(&batch)?;
        Ok((stretched_formula(formula, ends.input_shape())?, ends))
    }
}
