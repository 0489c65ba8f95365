//! Chooses the method of a deposit through a window.

use gridwave_hal::scatter::{Combine, DepositSpec, ScatterSpec, Window};
use gridwave_hal::{DType, Formula, Result, View, regions};

use super::tiles::{Extras, Tiled};
use super::{CACHED_BYTES, direct};
use crate::check::Subject;
use crate::hooks::can_bind_all;
use crate::scatter::combine::{Combiner, part_bins};
use crate::scatter::entries::{Entries, Taps};
use crate::scatter::particles::{Census, Cloud};
use crate::scatter::rows::MOST_ADDITIONS;
use crate::sort::MAX_COUNT;
use crate::{Gpu, clear};

/// With more regions, particles in no order are worth sorting by them.
const FEW_REGIONS: usize = 3;
/// With more cells than this for each that a particle touches, tiles would be nearly empty.
const SPARSE: usize = 4;
/// With more particles than this for each cell, direct additions would take turns.
const DENSE: usize = 4;
/// From so many particles on, reading them twice takes longer than the host does for a call.
const MANY_PARTICLES: usize = 1 << 22;
/// The entries of one launch, which keeps their numbers in 32 bits.
const MOST_ENTRIES: usize = 1 << 30;

/// Checks `cloud`, and adds it to `target`. The `groups` are parts of both that can be bound.
pub fn deposit(
    gpu: &Gpu,
    spec: &DepositSpec,
    cloud: &Cloud,
    groups: &[(Cloud, View)],
    window: Window,
    target: &View,
) -> Result<()> {
    let (device, count, cells) =
        (gpu.capabilities(), cloud.range.len(), target.layout.len() / cloud.channels());
    let has_atomics = target.dtype.precision().is_some_and(|own| device.adds_atomically(own));
    let is_whole = groups.len() == 1 && can_bind_all(device, &[&Formula::array(target.clone())]);
    let is_in_place =
        !spec.deterministic && has_atomics && is_whole && target.layout.len() <= MAX_COUNT;
    let tiled = Tiled::new(device, cloud, window).filter(|_| is_in_place);

    // Around a short periodic axis, one particle adds to a cell several times.
    let is_apart = cloud.axes.iter().all(|axis| !axis.is_periodic || window.width() <= axis.cells);
    let (taps, is_few) = (window.width().pow(cloud.axes.len() as u32), count <= MOST_ADDITIONS);
    let is_thin =
        count * taps < if tiled.is_some() { cells / SPARSE } else { cells * (MOST_ADDITIONS / 4) };
    // Particles with one row of cells cost less to add than to shelve, unless they miss the cache.
    let has_one_row = taps == window.width() && (MANY_PARTICLES..=DENSE * cells).contains(&count);
    if is_in_place && is_apart && (is_few || (is_thin || has_one_row) && !gpu.is_careful()) {
        let is_cached = target.layout.len() * target.dtype.size() <= CACHED_BYTES;
        return add_directly(gpu, spec, cloud, window, target, !(is_thin || is_few || is_cached));
    }
    if let Some(tiled) = tiled {
        let needs_order = tiled.regions() > FEW_REGIONS && count > cells / SPARSE;
        if needs_order && !gpu.is_careful() {
            Census { window, checks: false, crowds: None, needs_order }.take(gpu, cloud)?;
            gpu.await_check();
        }
        return tiled.add(
            gpu,
            cloud,
            target,
            Extras { is_fresh: spec.is_fresh, sorts: needs_order && gpu.is_careful() },
        );
    }
    groups.iter().try_for_each(|(cloud, _)| Census::check(gpu, cloud, window))?;
    if !spec.is_fresh {
        gpu.await_check();
    }
    groups.iter().try_for_each(|(cloud, target)| tally(gpu, spec, cloud, window, target))
}

/// A crowd is unsuited: it would round its cells too often, and its additions would take turns. So
/// are particles in no order, if it `needs_order`.
fn add_directly(
    gpu: &Gpu,
    spec: &DepositSpec,
    cloud: &Cloud,
    window: Window,
    target: &View,
    needs_order: bool,
) -> Result<()> {
    let (count, may_crowd) = (cloud.range.len(), cloud.range.len() > MOST_ADDITIONS);
    let counters =
        may_crowd.then(|| gpu.scratch(DType::I32, &[Census::counters(cloud)])).transpose()?;
    let checks_first = !spec.is_fresh || may_crowd && count < MANY_PARTICLES;
    // A large grid is cleared while the host reads the census.
    let (fresh, is_early) = (spec.is_fresh.then_some(target), target.layout.len() < MANY_PARTICLES);
    clear::clear(gpu, &Vec::from_iter(fresh.filter(|_| is_early).into_iter().chain(&counters)))?;
    if checks_first || may_crowd {
        Census { window, checks: checks_first, crowds: counters.as_ref(), needs_order }
            .take(gpu, cloud)?;
    }
    clear::clear(gpu, fresh.filter(|_| !is_early).as_slice())?;
    gpu.await_check();
    direct::add(gpu, cloud, window, target, !checks_first)?;
    if !checks_first {
        gpu.check(Subject::Particles);
    }
    Ok(())
}

/// Adds any cloud that has been checked, as an entry for each cell that a particle touches.
fn tally(
    gpu: &Gpu,
    spec: &DepositSpec,
    cloud: &Cloud,
    window: Window,
    target: &View,
) -> Result<()> {
    let DepositSpec { is_fresh, deterministic } = *spec;
    let spec = ScatterSpec { combine: Combine::Add, is_fresh, deterministic };
    let combiner = Combiner::new(gpu, spec);
    for region in regions(&target.layout.shape, part_bins(gpu.capabilities())) {
        let all = Taps {
            cloud: cloud.with_channels(region[0].clone()),
            window,
            part: region[1..].iter().cloned().collect(),
        };
        let pieces = all.cloud.pieces(gpu.capabilities(), MOST_ENTRIES / all.each());
        let pieces =
            pieces.map(|cloud| Entries::Taps(Taps { cloud, window, part: all.part.clone() }));
        combiner.combine(pieces.collect(), &target.restricted(&region))?;
    }
    Ok(())
}
