//! A backend's plan between points and a periodic grid: of modes, or of cells.

use std::sync::Arc;

use gridwave_hal::nufft::{NufftCall, NufftKind, NufftSpec, Phases, Purpose};
use gridwave_hal::{Formula, Operation, Precision, Shape, Sink};

use super::batch::Batch;
use super::mapping::{Engine, Mapping, Side};
use super::points::Points;
use crate::device::Planned;
use crate::error::require;
use crate::options::NufftOptions;
use crate::shape::checked_bytes;
use crate::{Device, Result, Sign};

pub(super) struct Periodic {
    pub device: Device,
    pub spec: NufftSpec,
    pub sets: Shape,
    /// The points in each set.
    pub count: usize,
    /// There is none for no points.
    planned: Option<Planned>,
    largest_coordinate: f64,
}

impl Periodic {
    /// The spec for a caller's grid of this `shape`, whose axes count `entries`.
    pub fn checked_spec(
        precision: Precision,
        points: &Points,
        shape: &[usize],
        entries: &str,
        options: &NufftOptions,
    ) -> Result<NufftSpec> {
        require!(
            points.axes.len() == shape.len(),
            "there are {} coordinate arrays for {entries} {shape:?}; give one for each axis",
            points.axes.len()
        );
        require!(!shape.contains(&0), "the {entries} are {shape:?}; give each axis at least one");
        checked_bytes(shape, precision.complex())?;
        let spec = options.spec(precision, shape)?;
        points.device.require_type(precision.real())?;
        Ok(spec)
    }

    pub fn new(spec: NufftSpec, points: &Points) -> Result<Self> {
        let plan =
            || points.device.call(|backend, queue| backend.plan_nufft(queue, &spec, &points.axes));
        let planned = (!points.is_empty()).then(plan).transpose()?;
        Ok(Self {
            device: points.device.clone(),
            sets: points.sets().into(),
            count: points.count(),
            largest_coordinate: planned.as_ref().map_or(0.0, |plan| plan.largest_coordinate),
            planned: planned.map(|plan| Planned::new(plan.handle)),
            spec,
        })
    }

    /// The error that the plan for the caller's `modes` and `points` stays under, unless too little
    /// accuracy is left.
    pub fn reached(&self, modes: &[usize], points: &Points, options: &NufftOptions) -> Result<f64> {
        let NufftSpec { precision, periods, .. } = &self.spec;
        let farthest = if self.planned.is_none() || periods.iter().all(|each| *each == periods[0]) {
            self.largest_coordinate / periods[0].length
        } else {
            let axes = points.bounds()?.into_iter().zip(periods);
            let turns =
                axes.map(|([least, greatest], period)| greatest.max(-least) / period.length);
            turns.fold(0.0, f64::max)
        };
        let phase = modes.iter().copied().fold(1, usize::max) as f64 * (2.0 * farthest).max(1.0);
        let remedy = "check their units, or bring them within a few periods of zero";
        options.reached(*precision, Phases::Folded, phase, remedy)
    }

    pub fn mapping(self: &Arc<Self>, kind: NufftKind, sign: Sign) -> Mapping {
        let (entries, subject, titles) = match self.spec.purpose {
            Purpose::Gridding(_) => ("cells", "the grid is", ["spreading", "interpolation"]),
            _ => ("modes", "the coefficients are", ["type 1", "type 2"]),
        };
        let (shape, order) = (self.spec.modes.clone(), Some(self.spec.orders[0]));
        let (points, grid) =
            (Side::points(self.count), Side { shape, order, entries, subject, is_real: false });
        let (from, to) = if kind == NufftKind::Type1 { (points, grid) } else { (grid, points) };
        let plan = Arc::clone(self);
        let engine: Engine =
            Arc::new(move |batch, source, sink| plan.run(kind, sign, batch, source, sink));
        Mapping {
            device: self.device.clone(),
            precision: self.spec.precision,
            title: titles[usize::from(kind == NufftKind::Type2)],
            sets: self.sets.clone(),
            from,
            to,
            engine: self.planned.as_ref().map(|_| engine),
        }
    }

    /// Transforms a part of a batch. There must be points.
    pub fn run(
        &self,
        kind: NufftKind,
        sign: Sign,
        batch: &Batch,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let planned = self.planned.as_ref().expect("a plan with no points has no engine");
        let call = NufftCall { kind, sign: sign.into_hal(), sets: batch.sets(&self.sets)? };
        let result = if kind == NufftKind::Type1 {
            self.spec.precision.complex()
        } else {
            self.spec.dtype()
        };
        self.device.launch(source, result, sink, &|source, sink| {
            let (plan, call) = (planned.handle.clone(), call.clone());
            self.device.execute_planned(planned, Operation::Nufft { plan, call, source, sink })
        })
    }
}
