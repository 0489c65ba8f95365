//! Plans, which a device makes once for each problem.

use std::sync::Arc;

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, next_smooth};
use gridwave_hal::{Buffer, Precision, Result};

use super::recipe::Reach;
use super::{Pass, Problem, planner};
use crate::Gpu;

/// The largest spectrum for the general kernel: usually, and if some axis is long.
/// Those take several passes in any case, and have too many lengths to compile for each.
const GENERAL_BYTES: [usize; 2] = [2 << 20, 12 << 20];
const LONG_AXIS: usize = 8192;

/// The passes of a transform, and the constants that they read.
pub struct Plan {
    pub passes: Vec<Pass>,
    pub tables: Buffer,
}

impl Plan {
    /// The tile of each pass, for people to read.
    pub fn method(&self) -> String {
        let tiles = self.passes.iter().map(|pass| match pass.reach {
            Reach::General => format!("any lines of {}", pass.geometry.extents[1]),
            _ => format!("{:?}", &pass.geometry.extents[..]),
        });
        format!("Stockham passes on tiles of {}", Vec::from_iter(tiles).join(", then "))
    }
}

/// The plan for `spec`.
pub fn plan(gpu: &Gpu, spec: &FftSpec) -> Result<Arc<Plan>> {
    // There are few of these, and their own kernels are the quickest to compile too.
    let is_round = |axis: &FftAxis| {
        let length = match spec.kind {
            FftKind::Trigonometric(kind) => kind.embedding(*axis).along.length,
            _ => axis.length,
        };
        let is_short = length <= LONG_AXIS && next_smooth(length, &[2, 3, 5]) == Some(length);
        is_short || length >> length.trailing_zeros() <= 5
    };
    plan_with(gpu, spec, if spec.axes.iter().all(is_round) { Reach::Exact } else { reach(spec) })
}

/// The plan for a NUFFT's fine grid, whose lengths are round however often its modes change.
pub fn plan_grid(gpu: &Gpu, spec: &FftSpec) -> Result<Arc<Plan>> {
    plan_with(gpu, spec, reach(spec))
}

fn plan_with(gpu: &Gpu, spec: &FftSpec, reach: Reach) -> Result<Arc<Plan>> {
    let is_long = |axis: &usize| {
        spec.shape[*axis] > 1 || spec.axes.iter().any(|a| a.axis == *axis && a.length > 1)
    };
    let innermost = (0..spec.shape.len()).rfind(is_long).unwrap_or(0);
    let FftSpec { kind, precision, .. } = *spec;
    cached(
        gpu,
        &Problem { kind, precision, axes: spec.axes.clone(), innermost, strip: None, reach },
    )
}

/// The general kernel takes what is so small that the time is the launches', and would be no shorter
/// with kernels that take far longer to compile.
fn reach(spec: &FftSpec) -> Reach {
    if spec.is_planned {
        return Reach::Exact;
    }
    let size = spec.precision.complex().size();
    let bytes = spec.spectrum_shape().iter().fold(size, |bytes, &n| bytes.saturating_mul(n));
    let is_long = |axis: &FftAxis| axis.length > LONG_AXIS;
    let most = if spec.axes.iter().any(is_long) { GENERAL_BYTES[1] } else { GENERAL_BYTES[0] };
    if bytes <= most { Reach::General } else { Reach::Padded }
}

/// A plan of one pass whose tile is `rows` whole rows, which must pass [`super::Limits::can_assemble`].
pub fn plan_strip(
    gpu: &Gpu,
    kind: FftKind,
    precision: Precision,
    axis: FftAxis,
    rows: usize,
) -> Result<Arc<Plan>> {
    let axes = [axis][..].into();
    cached(
        gpu,
        &Problem {
            kind,
            precision,
            axes,
            innermost: axis.axis,
            strip: Some(rows),
            reach: Reach::Exact,
        },
    )
}

fn cached(gpu: &Gpu, problem: &Problem) -> Result<Arc<Plan>> {
    gpu.cached(problem, |gpu| {
        let (passes, tables) = planner::passes(gpu, problem)?;
        let bytes = tables.len() * problem.precision.real().size();
        let tables = gpu.table(problem.precision, &tables)?;

        Ok((Plan { passes, tables }, bytes + 4096))
    })
}
