//! The FFT generator.
//!
//! Time is passes over memory. A pass loads a tile of neighbouring lines into registers, runs
//! Stockham stages on it with shared memory only for the exchanges, and stores it. Whatever fits in
//! a tile is done in one pass: several small axes, Bluestein's convolution, the packing of real
//! data, and the forward and inverse halves of a filter. A longer axis takes the same Stockham
//! steps through device memory.
//!
//! [`planner`] turns a problem into [`recipe`]s, which are plain data; [`kernel`] builds one pass
//! from the operations of a [`tile`]; [`run`] chains the passes along a [`route`].

mod banks;
mod butterfly;
mod geometry;
mod kernel;
mod planner;
mod real;
mod recipe;
mod route;
mod run;
mod tables;
mod tile;

use std::sync::Arc;

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec};
use gridwave_hal::{Buffer, Precision, Result};
use smallvec::SmallVec;

pub use geometry::Limits;
pub use kernel::apply_transforms;
pub use recipe::{Pass, Side};
pub use run::run;
pub use tile::{Parked, Tile};

use crate::Gpu;

/// What decides a plan. The batch does not, so one plan and its kernels serve every batch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    kind: FftKind,
    precision: Precision,
    axes: SmallVec<[FftAxis; 3]>,
    /// The last axis that is longer than 1, which plans expect to be contiguous.
    innermost: usize,
    /// For a transform along rows inside another kernel: the rows that a tile must hold.
    strip: Option<usize>,
}

/// The passes of a transform, and the constants that they read.
pub struct Plan {
    pub passes: Vec<Arc<Pass>>,
    pub tables: Buffer,
}

/// The plan for `spec`.
pub fn plan(gpu: &Gpu, spec: &FftSpec) -> Result<Arc<Plan>> {
    let is_long = |axis: &usize| {
        spec.shape[*axis] > 1 || spec.axes.iter().any(|a| a.axis == *axis && a.length > 1)
    };
    let innermost = (0..spec.shape.len()).rfind(is_long).unwrap_or(0);
    let FftSpec { kind, precision, .. } = *spec;
    cached(gpu, &Problem { kind, precision, axes: spec.axes.clone(), innermost, strip: None })
}

/// A plan of one pass whose tile is `rows` whole rows, which must pass [`Limits::can_assemble`].
pub fn plan_strip(
    gpu: &Gpu,
    kind: FftKind,
    precision: Precision,
    axis: FftAxis,
    rows: usize,
) -> Result<Arc<Plan>> {
    let axes = [axis][..].into();
    cached(gpu, &Problem { kind, precision, axes, innermost: axis.axis, strip: Some(rows) })
}

fn cached(gpu: &Gpu, problem: &Problem) -> Result<Arc<Plan>> {
    gpu.transforms.get_or_make(problem, || {
        let limits = Limits::new(gpu.capabilities(), problem.precision);
        let (passes, tables) = planner::passes(problem, limits)?;
        let bytes = tables.len() * problem.precision.real().size();
        let tables = gpu.table(problem.precision, &tables)?;
        let passes = passes.into_iter().map(Arc::new).collect();
        Ok((Arc::new(Plan { passes, tables }), bytes + 4096))
    })
}
