//! Indexed scatters and deposits.
//!
//! An indexed scatter and a deposit with a window are both lists of [`entries`], each a bin and a
//! value. [`combine`] takes them through one or more passes of a [`tally`], which applies a [`rule`]
//! atomically, and then [`finish`]es the bins into the target. Bins that outgrow the cache get their
//! entries [`partition`]ed first. [`sph`] kernels are too wide for that, and are drawn.
//!
//! Real sums are kept in `f64` where the device adds that atomically. Elsewhere, and to be
//! deterministic, a first pass finds each bin's largest value and a second adds in fixed point.

mod cloud;
mod combine;
mod entries;
mod finish;
mod gather;
mod index;
mod partition;
mod picker;
mod placement;
mod rule;
mod sample;
mod sph;
mod stencil;
mod strays;
mod survey;
mod tally;
mod windows;

use gridwave_hal::scatter::{DepositSpec, Footprint, Particles};
use gridwave_hal::{Formula, Result, View};

use self::cloud::{Cloud, channel_groups};
pub use self::gather::gather;
pub use self::index::scatter;
pub use self::sample::sample;
use self::survey::Survey;
use crate::hooks::{bindable, can_bind};
use crate::{Gpu, map};

pub fn deposit(
    gpu: &Gpu,
    spec: &DepositSpec,
    particles: &Particles,
    weights: &Formula,
    target: &View,
) -> Result<()> {
    let device = gpu.capabilities();
    // A part of a few cells can span too much of a strided grid.
    if !target.layout.is_contiguous() && !can_bind(device, &target.layout, target.dtype) {
        let grid = bindable(gpu, target.clone())?;
        deposit(gpu, spec, particles, weights, &grid)?;
        return map::map(gpu, &Formula::array(grid), target);
    }
    let all = Cloud::new(particles, Some(weights));
    // Every channel is checked before the first is written.
    let groups = channel_groups(device, &[weights, &Formula::array(target.clone())])
        .map(|channels| {
            let cloud = all.with_channels(channels.clone());
            Ok((Survey::of(gpu, &cloud)?, cloud, target.restricted(&[channels])))
        })
        .collect::<Result<Vec<_>>>()?;
    groups.iter().try_for_each(|(survey, cloud, target)| match particles.footprint {
        Footprint::Window(window) => windows::deposit(gpu, spec, (cloud, window), target),
        Footprint::Sph(kernel, _) => sph::deposit(gpu, spec, (cloud, kernel), survey, target),
    })
}
