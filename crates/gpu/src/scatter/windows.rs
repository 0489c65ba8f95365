//! Deposits through a window, as an entry for each cell that a particle touches.

use gridwave_hal::scatter::{Combine, DepositSpec, ScatterSpec, Window};
use gridwave_hal::{Region, Result, View, regions};

use super::cloud::Cloud;
use super::combine::{Combiner, part_bins};
use super::entries::{Entries, Entry, no_key};
use super::stencil::Stencil;
use super::strays::Strays;
use crate::Gpu;
use crate::builder::{Arguments, Bool, Int, pick, select};
use crate::hooks::Datum;

/// The entries of one launch, which keeps their numbers in 32 bits.
const MOST_ENTRIES: usize = 1 << 30;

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
