//! Gathers a grid at particles, through a window.

use gridwave_hal::scatter::{Footprint, Particles, Window};
use gridwave_hal::{Formula, Region, Result, Sink, View, even_piece};

use super::CACHED_BYTES;
use super::regions::{Record, by_regions};
use super::tiling::Tiling;
use crate::Gpu;
use crate::builder::{
    Int, Kernel, Real, Type, for_each, global_thread, pick, select, sum_of, when,
};
use crate::hooks::{Hook, StoreHook, in_pieces};
use crate::scatter::particles::{Census, Cloud, CloudReader, Stencil, Touch, channel_groups};
use crate::sort::MAX_COUNT;

/// The least rows of cells that a particle reads for tiles to pay.
const LEAST_ROWS: usize = 8;
/// The particles of `2^this` tiles come together. Their cells fit the cache.
const REGION_BITS: usize = 9;

#[derive(Hash)]
struct Sample {
    cloud: CloudReader,
    stencil: Stencil,
    ty: Type,
    /// Where each particle's values go, if the particles have been sorted.
    numbers: Option<Hook>,
    channels: Int,
    grid: Hook,
    /// The sums over the other parts of the grid, if it has several.
    old: Option<Hook>,
    values: StoreHook,
}

impl Kernel for Sample {
    const NAME: &str = "sample_grid";

    fn build(&self) {
        let (stencil, particle) = (&self.stencil, global_thread(self.cloud.count));
        when(particle.lt(self.cloud.count), || {
            let touches = Vec::from_iter(
                (0..stencil.axes.len())
                    .map(|axis| stencil.touch(self.cloud.position(particle, axis), axis, self.ty)),
            );
            let number =
                self.numbers.as_ref().map_or(particle, |numbers| numbers.read(&[particle]).int());
            for_each(0, self.channels, 1, |channel| {
                let (at, sum) = ([channel, number], self.sum(&touches, &[channel]));
                self.values
                    .write(&at, self.old.as_ref().map_or(sum, |old| old.read(&at).real() + sum));
            });
        });
    }
}

impl Sample {
    /// The weighted sum over the axes that `at` lacks. Only the last is unrolled.
    fn sum(&self, touches: &[Touch], at: &[Int]) -> Real {
        let Some(Touch { first, weights }) = touches.get(at.len() - 1) else {
            return self.grid.read(at).real();
        };
        let zero = Real::constant(self.ty, 0.0);
        let term = |step: Int| {
            let (is_inside, cell) = self.stencil.axes[at.len() - 1].within(*first + step);
            select(
                is_inside,
                self.sum(touches, &[at, &[cell]].concat()) * pick(step, weights, zero),
                zero,
            )
        };
        sum_of(weights.len(), at.len() == touches.len(), zero, term)
    }
}

/// [`gridwave_hal::Operation::Sample`]
pub fn sample(gpu: &Gpu, particles: &Particles, grid: &View, target: &View) -> Result<()> {
    let Footprint::Window(window) = particles.footprint else {
        unreachable!("only windows have a gather")
    };
    let (cloud, device) = (Cloud::new(particles, None), gpu.capabilities());
    Cloud::require_countable(particles)?;
    // The cells of one particle must outweigh the cost of sorting it.
    let rows = window.width().pow(cloud.axes.len() as u32 - 1) * grid.layout.shape[0];
    let (cells, bytes) =
        (grid.layout.len() / grid.layout.shape[0], grid.layout.len() * grid.dtype.size());
    let needs_order = bytes > CACHED_BYTES
        && rows >= LEAST_ROWS
        && (cells / 16..=MAX_COUNT).contains(&particles.count())
        && cells <= MAX_COUNT;
    Census { window, checks: true, crowds: None, needs_order: needs_order && !gpu.is_careful() }
        .take(gpu, &cloud)?;
    if needs_order && !gpu.is_careful() {
        gpu.await_check();
    }
    let sorts = needs_order && gpu.is_careful();
    let grid = Formula::array(grid.clone());
    for channels in channel_groups(device, &[&grid, &Formula::array(target.clone())]) {
        let channels = [channels];
        let (grid, target) = (grid.restricted(&channels), target.restricted(&channels));
        let mut is_fresh = true;
        in_pieces(
            device,
            &[&grid],
            None,
            |axis| axis > 0,
            |cuts| {
                let (region, values) = (cuts.region(&grid.shape), cuts.formula(&grid));
                let is_fresh = std::mem::take(&mut is_fresh);
                Part { region: &region, values: &values, is_fresh, sorts }
                    .sample(gpu, &cloud, window, &target)
            },
        )?;
    }
    Ok(())
}

/// The `values` in a `region` of the grid.
struct Part<'a> {
    region: &'a Region,
    values: &'a Formula,
    /// Whether it is the first to reach the target.
    is_fresh: bool,
    /// Whether the particles take it tile by tile.
    sorts: bool,
}

impl Part<'_> {
    fn sample(&self, gpu: &Gpu, cloud: &Cloud, window: Window, target: &View) -> Result<()> {
        let (&Self { region, values, is_fresh, sorts }, device) = (self, gpu.capabilities());
        let most =
            if sorts { Record::of(cloud).most(device) } else { device.max_binding_bytes / 16 };
        for mut piece in cloud.pieces(device, even_piece(cloud.range.len(), most)) {
            let mut numbers = None;
            if sorts {
                let tiling = Tiling::new(&piece, window, usize::MAX);
                (piece, numbers) = by_regions(gpu, &piece, &tiling, REGION_BITS)?;
            }
            let target = target.restricted(&[region[0].clone(), piece.range.clone()]);
            let mut arguments = gpu.arguments();
            arguments.expect_turns(region[0].len() * window.width().pow(2));
            let kernel = Sample {
                cloud: piece.bind(&mut arguments),
                stencil: Stencil::bind(&mut arguments, &piece, window, &region[1..]),
                ty: values.dtype().precision().expect("a grid is real").into(),
                numbers: numbers.map(|numbers| Hook::bind(&mut arguments, &numbers, &[0])),
                channels: arguments.index(region[0].len()),
                grid: Hook::bind(&mut arguments, values, &Vec::from_iter(0..region.len())),
                old: (!is_fresh)
                    .then(|| Hook::bind(&mut arguments, &Formula::array(target.clone()), &[0, 1])),
                values: StoreHook::bind(&mut arguments, &Sink::array(target), &[0, 1]),
            };
            gpu.launch_threads(kernel, arguments, piece.range.len())?;
        }
        Ok(())
    }
}
