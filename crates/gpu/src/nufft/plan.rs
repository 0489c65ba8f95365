//! Makes a plan: chooses its method, and sorts its points for that.

use std::sync::{Arc, OnceLock};

use gridwave_hal::nufft::{NufftSpec, Purpose};
use gridwave_hal::{Error, Result, View};

use super::choice::{Choice, MAX_AXIS, Problem};
use super::deconvolution::Deconvolution;
use super::fixed::FixedPoint;
use super::pencils::Pencils;
use super::permutation::TwoStepPermutation;
use super::points::Points;
use super::strips::Strips;
use super::{fold, sort};
use crate::Gpu;

pub(super) enum Method {
    Grid(Pencils),
    Strips(Strips),
}

pub struct Plan {
    pub(super) spec: NufftSpec,
    pub(super) points: Points,
    pub(super) method: Method,
    /// [`gridwave_hal::nufft::FineGrid::plain_terms`]
    pub(super) plain_terms: usize,
    /// A plan that only spreads and interpolates has none.
    pub(super) factors: Option<Arc<Deconvolution>>,
    /// Made by the first type 2 that wants it.
    pub(super) permutation: OnceLock<TwoStepPermutation>,
}

impl Plan {
    pub fn new(gpu: &Gpu, spec: &NufftSpec, axes: &[View]) -> Result<Self> {
        let (points, method) = Self::sort(gpu, spec, &fold::within_reach(gpu, axes)?)?;
        let factors = match spec.purpose {
            Purpose::Gridding(_) => None,
            _ => Some(Deconvolution::new(gpu, spec, &points.grid)?),
        };
        let plain_terms = points.grid.plain_terms(spec);
        Ok(Self {
            spec: spec.clone(),
            points,
            method,
            plain_terms,
            factors,
            permutation: OnceLock::new(),
        })
    }

    /// The way that it spreads and interpolates, for people to read.
    pub fn method(&self) -> String {
        let way = match &self.method {
            Method::Strips(_) => "strips",
            Method::Grid(pencils) if pencils.has_matrices() => "matrix products on pencils",
            Method::Grid(_) => "pencils",
        };
        format!("{way} of {}", self.points.grid)
    }

    /// Sorts the points for the faster method. Only the sort shows whether strips would be crowded.
    fn sort(gpu: &Gpu, spec: &NufftSpec, axes: &[View]) -> Result<(Points, Method)> {
        let layout = &axes[0].layout;
        let count = layout.shape[layout.rank() - 1];
        let (device, sets) = (gpu.capabilities(), layout.len() / count);
        let plain = Problem { device, spec, count, sets, takes_matrices: false };
        let brief = plain.briefly();
        let problem = Problem { takes_matrices: brief.is_none(), ..plain };
        let strips = if brief.is_none() { problem.by_strips() } else { None };
        let Choice { grid, nanoseconds } = brief.or_else(|| problem.by_grid()).ok_or_else(|| {
            Error::unsupported(format!(
                "{:?} modes need a fine grid with more than {MAX_AXIS} cells on an axis; use fewer",
                spec.modes
            ))
        })?;
        if let Some(Choice { grid, .. }) = strips.filter(|c| c.nanoseconds < nanoseconds) {
            let (points, starts) = sort::sort(gpu, spec, axes, &Strips::bins(&grid), grid)?;
            let strips = starts.map(|starts| Strips::new(gpu, spec, &points, starts));
            if let Some(strips) = strips.transpose()?.flatten() {
                return Ok((points, Method::Strips(strips)));
            }
        }
        let (pencils, _) = problem.pencils(&grid);
        let (points, _) = sort::sort(gpu, spec, axes, &pencils.bins_for(&grid, count, sets), grid)?;
        Ok((points, Method::Grid(pencils)))
    }
}

/// The nanoseconds of one transform, if the device can do it.
pub fn estimate(gpu: &Gpu, spec: &NufftSpec, count: usize) -> Option<f64> {
    let device = gpu.capabilities();
    // Sums in fixed point take the grid's own memory, which real cells have too little of.
    if spec.is_real && FixedPoint::is_used(device, spec.precision, spec.deterministic) {
        return None;
    }
    let plain = Problem { device, spec, count, sets: 1, takes_matrices: false };
    if let Some(brief) = plain.briefly() {
        return Some(brief.nanoseconds);
    }
    let problem = Problem { takes_matrices: true, ..plain };
    let by_grid = problem.by_grid().filter(|choice| problem.holds(&choice.grid))?.nanoseconds;
    Some(problem.by_strips().map_or(by_grid, |strips| strips.nanoseconds.min(by_grid)))
}
