//! Deposits of particles on a grid, and the gather that is their transpose.

mod direct;
mod draw;
mod packing;
mod regions;
mod sample;
mod sph;
mod tiles;
mod tiling;
mod window;

use gridwave_hal::scatter::{DepositSpec, Footprint, Particles};
use gridwave_hal::{Formula, Result, View};

pub use self::sample::sample;
use super::particles::{Cloud, Survey, channel_groups};
use crate::compact::bindable;
use crate::hooks::can_bind;
use crate::{Gpu, map};

/// A larger grid leaves the cache, so that particles in no order are worth sorting.
const CACHED_BYTES: usize = 40 << 20;

/// [`gridwave_hal::Operation::Deposit`]
pub fn deposit(
    gpu: &Gpu,
    spec: &DepositSpec,
    particles: &Particles,
    weights: &Formula,
    target: &View,
) -> Result<()> {
    let device = gpu.capabilities();
    Cloud::require_countable(particles)?;
    // A part of a few cells can span too much of a strided grid.
    if !target.layout.is_contiguous() && !can_bind(device, &target.layout, target.dtype) {
        let grid = bindable(gpu, target.clone())?;
        deposit(gpu, spec, particles, weights, &grid)?;
        return map::map(gpu, &Formula::array(grid), target);
    }
    let all = Cloud::new(particles, Some(weights));
    let groups = channel_groups(device, &[weights, &Formula::array(target.clone())])
        .map(|channels| (all.with_channels(channels.clone()), target.restricted(&[channels])));
    let groups = Vec::from_iter(groups);
    // Every channel is checked before the first is written.
    match particles.footprint {
        Footprint::Window(window) => window::deposit(gpu, spec, &all, &groups, window, target),
        Footprint::Sph(kernel, _) => {
            let surveys = groups.iter().map(|(cloud, _)| Survey::of(gpu, cloud));
            let surveys = surveys.collect::<Result<Vec<_>>>()?;
            groups.iter().zip(&surveys).try_for_each(|((cloud, target), survey)| {
                sph::deposit(gpu, spec, cloud, kernel, survey, target)
            })
        }
    }
}
