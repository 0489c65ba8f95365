//! Deposits of SPH kernels, by the method of [`Levels`].
//!
//! No scratch depends on where the particles lie. From the coarsest level down, a level
//! starts as the one before it, [`refine`]d. Its particles are then [`draw`]n into 64-bit whole
//! numbers, which any order adds up alike, or by [`tiles`] if they are many. Those
//! are [`resolve`]d into it.
//!
//! The whole numbers have one unit for each channel. Weights so far below the largest that it would
//! be too coarse for them are left to further passes, with finer units.

mod band;
mod class;
mod draw;
mod paint;
mod refine;
mod resolve;
mod sampling;
mod stage;
mod tiles;

use gridwave_hal::scatter::{DepositSpec, LEAST_SAMPLES, Level, Levels, SphKernel};
use gridwave_hal::{DType, Region, Result, View, regions};

use self::band::{Band, Drawing};
use self::class::Class;
use self::refine::Filled;
use self::tiles::Tiled;
use crate::scatter::particles::{Cloud, Survey};
use crate::{Gpu, clear};

/// The channels that are drawn together.
const CHANNELS: usize = 4;
/// The particles of one launch. More would leave too few bits for a fixed-point sum of them all.
const MOST_PARTICLES: usize = 1 << 24;

pub fn deposit(
    gpu: &Gpu,
    spec: &DepositSpec,
    cloud: &Cloud,
    kernel: SphKernel,
    survey: &Survey,
    target: &View,
) -> Result<()> {
    let Levels(levels) = Levels::new(&cloud.axes, survey.radii[1]);
    for first in (0..cloud.channels()).step_by(CHANNELS) {
        let channels = first..cloud.channels().min(first + CHANNELS);
        let (cloud, target) = (
            cloud.with_channels(channels.clone()),
            target.restricted(std::slice::from_ref(&channels)),
        );
        let deposit = ChannelDeposit {
            gpu,
            cloud: &cloud,
            kernel,
            radii: survey.radii,
            weights: &survey.weights[channels],
        };
        let mut coarser: Option<Filled<'_>> = None;
        for (number, level) in levels.iter().enumerate().rev() {
            let shape = Vec::from_iter(
                [cloud.channels()].into_iter().chain(level.axes.iter().map(|axis| axis.cells)),
            );
            let grid =
                if number == 0 { target.clone() } else { gpu.scratch(target.dtype, &shape)? };
            deposit.fill(level, coarser.take(), &grid, number > 0 || spec.is_fresh)?;
            coarser = Some(Filled { level, values: grid });
        }
    }
    Ok(())
}

/// The deposit of a few channels.
struct ChannelDeposit<'a> {
    gpu: &'a Gpu<'a>,
    cloud: &'a Cloud,
    kernel: SphKernel,
    radii: [f64; 2],
    weights: &'a [[f64; 2]],
}

impl ChannelDeposit<'_> {
    /// The bands that have particles among those of `level`, whose radii lie below `end`.
    fn bands(&self, level: &Level, end: f64, is_tiled: bool) -> Vec<Band> {
        // Below this radius some axis has its cells halved. Threads keep step if they halve as often.
        let fine =
            LEAST_SAMPLES / level.axes.iter().map(|axis| axis.density).fold(f64::MAX, f64::min);
        let step = if is_tiled { 0.0 } else { fine / 4.0 };
        let limits =
            [0.0, step, 2.0 * step, fine, end].map(|limit| limit.clamp(level.least_radius, end));
        let bands =
            limits.windows(2).map(|pair| Band { radii: pair[0]..pair[1], divides: pair[0] < fine });
        // The survey rounds down, and the kernel rounds the limits.
        let has_particles = |Band { radii, .. }: &Band| {
            !radii.is_empty()
                && radii.start <= self.radii[1] * 1.001
                && self.radii[0] < radii.end * 1.001
        };
        bands.filter(has_particles).collect()
    }

    /// Adds the `coarser` level and the particles of this `level` to its `grid`.
    fn fill(
        &self,
        level: &Level,
        coarser: Option<Filled<'_>>,
        grid: &View,
        is_fresh: bool,
    ) -> Result<()> {
        let (gpu, channels) = (self.gpu, self.cloud.channels());
        let device = gpu.capabilities();
        let most = (device.scratch_bytes() / 8 / channels).min(refine::most_cells(device, level));
        let parts = || regions(&grid.layout.shape[1..], most);
        let of_part = |part: &Region| {
            grid.restricted(&Region::from_iter(std::iter::once(0..channels).chain(part.clone())))
        };
        let end = coarser.as_ref().map_or(f64::INFINITY, |next| next.level.least_radius);
        match coarser {
            Some(coarser) => parts().try_for_each(|part| {
                refine::refine(
                    gpu,
                    &self.cloud.axes,
                    &coarser,
                    level,
                    &part,
                    &of_part(&part),
                    is_fresh,
                )
            })?,
            None if is_fresh => clear::clear(gpu, &[grid])?,
            None => {}
        }
        let tiled = Tiled::new(device, self.cloud, level, end.min(self.radii[1] * 1.001))
            .filter(|_| parts().count() == 1);
        let bands = self.bands(level, end, tiled.is_some());
        for part in parts().take_while(|_| !bands.is_empty()) {
            let target = of_part(&part);
            let sums = clear::zeros(gpu, DType::U32, &[2 * target.layout.len()])?.buffer;
            for cloud in self.cloud.pieces(gpu.capabilities(), MOST_PARTICLES) {
                for class in
                    Class::all(self.weights, target.dtype, cloud.range.len(), tiled.is_some())
                {
                    let drawing = Drawing {
                        cloud: &cloud,
                        kernel: self.kernel,
                        level,
                        part: &part,
                        class: &class,
                        sums: &sums,
                    };
                    bands.iter().try_for_each(|band| match &tiled {
                        Some(tiled) => tiled.draw(gpu, &drawing, band),
                        None => draw::draw(gpu, &drawing, band),
                    })?;
                    resolve::resolve(gpu, &sums, &class, &target)?;
                }
            }
        }
        Ok(())
    }
}
