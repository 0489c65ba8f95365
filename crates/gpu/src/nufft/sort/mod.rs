//! Folds the points, and sorts them into bins: by [`tickets`], or if their order is random through [`buckets`].

mod bins;
mod buckets;
mod job;
mod tickets;

use std::sync::Arc;

use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Buffer, Error, Result, View};

pub use self::bins::Bins;
use self::job::{FULLEST_BIN, HAS_MOVED, Job, LARGEST_MAGNITUDE, Lists};
use super::points::Points;
use super::summary::Summary;
use super::weights::Weights;
use crate::Gpu;
use crate::exact::magnitude_value;
use crate::sort::check_limits;

/// The points of a plan on `grid`, sorted into `bins`. Unless they are shuffled, it also gives where each bin starts
/// among them, and then their number.
pub fn sort(
    gpu: &Gpu,
    spec: &NufftSpec,
    axes: &[View],
    bins: &Bins,
    grid: FineGrid,
) -> Result<(Points, Option<Buffer>)> {
    let layout = &axes[0].layout;
    let count = layout.shape[layout.rank() - 1];
    let sets = layout.len() / count;
    let job = Job { gpu, spec, axes, bins, grid: &grid, count, sets, summary: Summary::new(gpu)? };
    check_limits(layout.len(), bins.count(&grid).saturating_mul(sets))?;
    let is_shuffled = job.is_shuffled()?;
    let (Lists { order, cells, offsets }, starts) =
        match buckets::Sizes::suiting(&job).filter(|_| is_shuffled) {
            Some(sizes) => (buckets::sort(&job, sizes)?, None),
            None => tickets::sort(&job).map(|(lists, starts)| (lists, Some(starts)))?,
        };
    let words = job.summary.read(gpu, &layout.shape, 0..count)?;
    if words[HAS_MOVED] != 0 {
        return Err(Error::input_changed());
    }
    let points = Points {
        weights: Arc::new(Weights::new(&grid.kernel)),
        grid,
        precision: spec.precision,
        dtype: spec.dtype(),
        count,
        sets,
        cells,
        offsets,
        order,
        is_shuffled,
        fullest_bin: words[FULLEST_BIN] as usize,
        largest_coordinate: magnitude_value(words[LARGEST_MAGNITUDE], axes[0].dtype),
    };
    Ok((points, starts))
}
