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
mod sph;
mod strays;
mod survey;
mod tally;
mod windows;

use gridwave_hal::scatter::{DepositSpec, Footprint, Particles};
use gridwave_hal::{Formula, Result, View};

use self::cloud::Cloud;
pub use self::gather::gather;
pub use self::index::scatter;
use self::survey::Survey;
pub use self::windows::sample;
use crate::Gpu;

pub fn deposit(
    gpu: &Gpu,
    spec: &DepositSpec,
    particles: &Particles,
    weights: &Formula,
    target: &View,
) -> Result<()> {
    let cloud = Cloud::new(particles, Some(weights));
    let survey = Survey::of(gpu, &cloud)?;
    match particles.footprint {
        Footprint::Window(window) => windows::deposit(gpu, spec, (&cloud, window), target),
        Footprint::Sph(kernel, _) => sph::deposit(gpu, spec, (&cloud, kernel), &survey, target),
    }
}
