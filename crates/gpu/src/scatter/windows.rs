//! Deposits through a window, as an entry for each cell that a particle touches, and their gather.

use gridwave_hal::scatter::{Combine, DepositSpec, Footprint, Particles, ScatterSpec, Window};
use gridwave_hal::{Formula, Region, Result, Sink, View, regions};

use super::cloud::{Cloud, CloudReader};
use super::combine::{Combiner, part_bins};
use super::entries::{Entries, Entry, no_key};
use super::placement::Placement;
use super::strays::Strays;
use super::survey::Survey;
use crate::Gpu;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Real, Type, for_each, global_thread, pick, select, sum_of, when,
};
use crate::hooks::{Datum, Hook, Outlet};

/// The entries of one launch, which keeps their numbers in 32 bits.
const MOST_ENTRIES: usize = 1 << 30;

/// A window over a part of a grid.
#[derive(Hash)]
struct Stencil {
    window: Window,
    cloud: CloudReader,
    axes: Vec<Placement>,
}

impl Stencil {
    fn bind(
        arguments: &mut Arguments<'_>,
        (cloud, window): (&Cloud, Window),
        part: &[std::ops::Range<usize>],
    ) -> Self {
        let axes = cloud.axes.iter().zip(part);
        let axes = axes
            .map(|(axis, part)| Placement::bind(arguments, cloud.position_type(), (axis, 0), part))
            .collect();
        Self { window, cloud: cloud.bind(arguments), axes }
    }

    /// The first cell that `particle` touches on `axis`, and the weights of all, in the type `ty`.
    fn touch(&self, particle: Int, axis: usize, ty: Type) -> (Int, Vec<Real>) {
        let (cell, fraction) = self.axes[axis].locate(self.cloud.position(particle, axis));
        let (mut first, mut fraction) = (cell - (self.window.width() - 1) / 2, fraction.cast(ty));
        if self.window.width().is_multiple_of(2) {
            let is_early = fraction.lt(fraction.like(0.5));
            (first, fraction) = (
                select(is_early, first - 1, first),
                select(is_early, fraction + 0.5, fraction - 0.5),
            );
        }
        let zero = fraction.like(0.0);
        let weight = |terms: &[f64; 4]| {
            terms.iter().rev().fold(zero, |sum, &term| sum * fraction + term).max(zero)
        };
        (first, self.window.polynomials().iter().map(weight).collect())
    }
}

/// The entries of some particles, by particle, channel and cell.
#[derive(Clone)]
pub struct Taps {
    pub cloud: Cloud,
    window: Window,
    /// The cells being filled.
    part: Region,
}

#[derive(Hash)]
pub struct TapReader {
    stencil: Stencil,
    /// Unless there is one.
    channels: Option<Int>,
}

impl Taps {
    pub fn len(&self) -> usize {
        self.cloud.range.len() * self.each()
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>) -> TapReader {
        let channels = (self.cloud.channels() > 1).then(|| arguments.index(self.cloud.channels()));
        TapReader {
            stencil: Stencil::bind(arguments, (&self.cloud, self.window), &self.part),
            channels,
        }
    }

    /// The entries of one particle.
    fn each(&self) -> usize {
        self.cloud.channels() * self.window.width().pow(self.part.len() as u32)
    }
}

impl TapReader {
    pub fn read(&self, position: Int) -> Entry {
        let (Stencil { window, cloud, axes }, channels) =
            (&self.stencil, self.channels.unwrap_or(1.into()));
        let (width, rank) = (window.width(), axes.len() as u32);
        let (particle, channel) =
            (position / width.pow(rank) / channels, position / width.pow(rank) % channels);
        let (mut key, mut exists, mut value) =
            (channel, Bool::TRUE, cloud.weight(particle, channel));
        for (axis, placement) in axes.iter().enumerate() {
            let step = position / width.pow(rank - 1 - axis as u32) % width;
            let (first, weights) = self.stencil.touch(particle, axis, value.ty());
            let (is_inside, cell) = placement.within(first + step);
            (key, exists, value) = (
                key * placement.len + cell,
                exists & is_inside,
                value * pick(step, &weights, weights[0]),
            );
        }
        Entry {
            key: select(exists, key, no_key()),
            value: Datum::Real(value).words(),
            is_stray: Bool::FALSE,
        }
    }
}

pub fn deposit(
    gpu: &Gpu,
    spec: &DepositSpec,
    (cloud, window): (&Cloud, Window),
    target: &View,
) -> Result<()> {
    let DepositSpec { is_fresh, deterministic } = *spec;
    let spec = ScatterSpec { combine: Combine::Add, is_fresh, deterministic };
    let combiner = Combiner::new(gpu, spec, &Strays::IGNORED);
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

#[derive(Hash)]
struct Sample {
    stencil: Stencil,
    ty: Type,
    channels: Int,
    grid: Hook,
    values: Outlet,
}

impl Kernel for Sample {
    const NAME: &str = "sample_grid";

    fn build(&self) {
        let (stencil, particle) = (&self.stencil, global_thread(self.stencil.cloud.count));
        when(particle.lt(stencil.cloud.count), || {
            let touches = Vec::from_iter(
                (0..stencil.axes.len()).map(|axis| stencil.touch(particle, axis, self.ty)),
            );
            for_each(0, self.channels, 1, |channel| {
                self.values.write(&[channel, particle], self.sum(&touches, &[channel]));
            });
        });
    }
}

impl Sample {
    /// The weighted sum over the axes that `at` lacks. Only the last is unrolled.
    fn sum(&self, touches: &[(Int, Vec<Real>)], at: &[Int]) -> Real {
        let Some((first, weights)) = touches.get(at.len() - 1) else {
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

/// [`gridwave_hal::Backend::sample`]
pub fn sample(gpu: &Gpu, particles: &Particles, grid: &View, target: &View) -> Result<()> {
    let Footprint::Window(window) = particles.footprint else {
        unreachable!("only windows have a gather")
    };
    let (cloud, shape) = (Cloud::new(particles, None), &grid.layout.shape);
    Survey::of(gpu, &cloud)?;
    let whole: Region = shape[1..].iter().map(|&cells| 0..cells).collect();
    for piece in cloud.pieces(gpu.capabilities(), gpu.capabilities().max_binding_bytes / 16) {
        let sink = Sink::array(target.restricted(&[0..shape[0], piece.range.clone()]));
        let mut arguments = gpu.arguments();
        let kernel = Sample {
            stencil: Stencil::bind(&mut arguments, (&piece, window), &whole),
            ty: grid.dtype.precision().expect("a grid is real").into(),
            channels: arguments.index(shape[0]),
            grid: Hook::bind(
                &mut arguments,
                &Formula::array(grid.clone()),
                &Vec::from_iter(0..shape.len()),
            ),
            values: Outlet::bind(&mut arguments, &sink, &[0, 1]),
        };
        gpu.launch_threads(&kernel, arguments, piece.range.len())?;
    }
    Ok(())
}
