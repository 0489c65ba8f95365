//! The part of a plan that does not depend on where its points lie.

use std::sync::Arc;

use gridwave_hal::Result;
use gridwave_hal::nufft::{NufftSpec, Purpose};

use super::choice::Choice;
use super::deconvolution::Deconvolution;
use super::tiling::Tiling;
use super::weights::Polynomials;
use crate::device::{Cpu, TableKey};
use crate::simd::{Real, native_cells};

/// With more points or modes on an axis than this, a setup is a small part of the planning.
const MOST_KEPT: usize = 1 << 15;

pub(super) struct Setup<T> {
    pub choice: Choice,
    pub tiling: Tiling,
    pub polynomials: Arc<Polynomials<T>>,
    /// A plan that only spreads and interpolates has none, and no FFT.
    pub deconvolution: Option<Deconvolution>,
}

impl<T: Real> Setup<T> {
    /// For so many `sets` of so many `points`. The device keeps those of small transforms.
    pub fn find(cpu: &Cpu, spec: &NufftSpec, sets: usize, points: usize) -> Result<Arc<Self>> {
        let new = || Self::new(cpu, spec, sets, points);
        let NufftSpec {
            precision,
            modes,
            orders,
            is_real,
            tolerance,
            periods,
            purpose,
            batch,
            deterministic,
        } = spec;
        let is_small = modes.iter().chain([&points]).all(|&count| count <= MOST_KEPT);
        if !is_small || !matches!(purpose, Purpose::Transform) {
            return new().map(Arc::new);
        }
        let kinds = [*precision as usize, usize::from(*deterministic), usize::from(*is_real)];
        let counts = [batch.unwrap_or(0), sets, points].into_iter().chain(modes.iter().copied());
        let reals = periods.iter().flat_map(|period| [period.length, period.origin]);
        let key = kinds
            .into_iter()
            .chain(orders.iter().map(|&order| order as usize))
            .chain(counts)
            .map(|number| number as u64);
        let key: TableKey = key.chain(reals.chain([*tolerance]).map(f64::to_bits)).collect();
        let bytes = |_: &Self| (8 << 10) + modes.iter().sum::<usize>() * size_of::<T>();
        Ok(cpu.cached(key, new, bytes)?.into_arc())
    }

    fn new(cpu: &Cpu, spec: &NufftSpec, sets: usize, points: usize) -> Result<Self> {
        let choice = Choice::new(spec, sets, points)?;
        let Choice { axes, on_axes, grid, strip_lines, .. } = &choice;
        let is_gridding = spec.given_grid().is_some();
        let deconvolution = (!is_gridding).then(|| Deconvolution::new::<T>(cpu, spec, grid, axes));
        let tiling = match *strip_lines {
            Some(lines) => Tiling::strips(on_axes, grid, lines),
            None => Tiling::new(on_axes, grid, 2 * native_cells::<T>()),
        };
        let polynomials =
            Arc::new(Polynomials::new(cpu, &grid.kernel, tiling.vector_cells, tiling.parts)?);
        Ok(Self { tiling, polynomials, deconvolution: deconvolution.transpose()?, choice })
    }
}
