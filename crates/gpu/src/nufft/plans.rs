//! One plan for all the points, or else one for each range of them that can be bound.

use std::ops::Range;

use gridwave_hal::nufft::{NufftCall, NufftKind, NufftSpec};
use gridwave_hal::{Formula, Result, Sink, View};

use super::bounds::bounds;
use super::plan::{self, Plan};
use super::points::ranges;
use crate::Gpu;
use crate::hooks::Cuts;

/// Each with the range that it has of every set.
pub struct Plans(Vec<(Range<usize>, Plan)>);

impl Plans {
    pub fn new(gpu: &Gpu, spec: &NufftSpec, axes: &[View]) -> Result<Self> {
        let (shape, bytes) = (&axes[0].layout.shape, point_bytes(spec));
        let ranges = Vec::from_iter(ranges(gpu.capabilities(), shape, bytes));
        if ranges.len() > 1 {
            // A bad point is then named by its place among all.
            bounds(gpu, axes)?;
        }
        let plan = |range: Range<usize>| {
            let region = Cuts::along(shape.len() - 1, range.clone()).region(shape);
            Ok((
                range,
                Plan::new(
                    gpu,
                    spec,
                    &Vec::from_iter(axes.iter().map(|axis| axis.restricted(&region))),
                )?,
            ))
        };
        ranges.into_iter().map(plan).collect::<Result<_>>().map(Self)
    }

    /// The way that it spreads and interpolates, for people to read.
    pub fn method(&self) -> String {
        match self.0.len() {
            1 => self.0[0].1.method(),
            parts => format!("{}, for each of {parts} parts of the points", self.0[0].1.method()),
        }
    }

    pub fn largest_coordinate(&self) -> f64 {
        self.0.iter().map(|(_, plan)| plan.points.largest_coordinate).fold(0.0, f64::max)
    }

    pub fn run(&self, gpu: &Gpu, call: &NufftCall, source: &Formula, sink: &Sink) -> Result<()> {
        let (mut sum, shape) = (None::<View>, &sink.callback.shape);
        for (number, (range, plan)) in self.0.iter().enumerate() {
            let own = Cuts::along(call.sets.rank(), range.clone());
            if call.kind == NufftKind::Type2 {
                plan.run(gpu, call, source, &own.sink(sink))?;
                continue;
            }
            let dtype = plan.spec.precision.complex();
            let total = sum.take().into_iter().fold(Formula::identity(shape, dtype), Formula::plus);
            if number + 1 < self.0.len() {
                sum = Some(gpu.scratch(dtype, shape)?);
            }
            let next = sum.clone().map_or_else(|| sink.clone(), Sink::array);
            plan.run(gpu, call, &own.formula(source), &next.after(total))?;
        }
        Ok(())
    }
}

/// The most that a point has in one array: its offsets, or its value.
fn point_bytes(spec: &NufftSpec) -> usize {
    spec.modes.len().max(2) * spec.precision.real().size()
}

/// [`gridwave_hal::Backend::estimate_nufft`]
pub fn estimate(gpu: &Gpu, spec: &NufftSpec, count: usize) -> Option<f64> {
    let parts = ranges(gpu.capabilities(), &[count], point_bytes(spec)).count();
    plan::estimate(gpu, spec, count.div_ceil(parts)).map(|each| each * parts as f64)
}
