//! The entries of a deposit through a window: one for each cell that a particle touches.

use gridwave_hal::Region;
use gridwave_hal::scatter::Window;

use super::entry::{Entry, no_key};
use crate::builder::{Arguments, Bool, Int, pick, select};
use crate::hooks::Datum;
use crate::scatter::particles::{Cloud, CloudReader, Stencil, Touch};

/// The entries of some particles, by particle, channel and cell.
#[derive(Clone)]
pub struct Taps {
    pub cloud: Cloud,
    pub window: Window,
    /// The cells being filled.
    pub part: Region,
}

#[derive(Hash)]
pub struct TapReader {
    cloud: CloudReader,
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
            cloud: self.cloud.bind(arguments),
            stencil: Stencil::bind(arguments, &self.cloud, self.window, &self.part),
            channels,
        }
    }

    /// The entries of one particle.
    pub fn each(&self) -> usize {
        self.cloud.channels() * self.window.width().pow(self.part.len() as u32)
    }
}

impl TapReader {
    pub fn read(&self, position: Int) -> Entry {
        let (Stencil { window, axes, .. }, cloud, channels) =
            (&self.stencil, &self.cloud, self.channels.unwrap_or(1.into()));
        let (width, rank) = (window.width(), axes.len() as u32);
        let (particle, channel) =
            (position / width.pow(rank) / channels, position / width.pow(rank) % channels);
        let (mut key, mut exists, mut value) =
            (channel, Bool::TRUE, cloud.weight(particle, channel));
        for (axis, placement) in axes.iter().enumerate() {
            let step = position / width.pow(rank - 1 - axis as u32) % width;
            let Touch { first, weights } =
                self.stencil.touch(cloud.position(particle, axis), axis, value.ty());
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
            is_out_of_range: Bool::FALSE,
        }
    }
}
