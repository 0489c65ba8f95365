//! The particles that one launch draws: those of one band of radii, and one class of weights.

use std::ops::Range;

use gridwave_hal::scatter::{GridAxis, Level, SphKernel};
use gridwave_hal::{Buffer, Region};

use super::class::Class;
use super::sampling::Sampler;
use crate::builder::{Arguments, Bool, Int, Real, Type, select};
use crate::exact::Decoded;
use crate::scatter::particles::{Cloud, CloudReader, Placement};

pub struct Band {
    pub radii: Range<f64>,
    /// Whether some may need cells to be halved.
    pub divides: bool,
}

/// One class of weights, on a part of one level.
pub struct Drawing<'a> {
    pub cloud: &'a Cloud,
    pub kernel: SphKernel,
    pub level: &'a Level,
    pub part: &'a Region,
    pub class: &'a Class,
    /// By channel and cell of the part.
    pub sums: &'a Buffer,
}

impl Drawing<'_> {
    pub fn samplers(&self, arguments: &mut Arguments<'_>) -> Vec<Sampler> {
        let Self { cloud, kernel, level, part, .. } = *self;
        let sampler = |axis: usize| {
            let own = &level.axes[axis];
            let grid = GridAxis { cells: own.cells, density: own.density, ..cloud.axes[axis] };
            let placement =
                Placement::bind(arguments, cloud.position_type(), &grid, own.halo, &part[axis]);
            Sampler::bind(arguments, placement, own, kernel.variance(part.len()))
        };
        (0..part.len()).map(sampler).collect()
    }

    pub fn members(&self, arguments: &mut Arguments<'_>, band: &Band) -> Members {
        let Self { cloud, class, .. } = *self;
        let precision = cloud.position_type().precision().expect("positions are real");
        Members {
            cloud: cloud.bind(arguments),
            band: [band.radii.start, band.radii.end].map(|limit| arguments.real(precision, limit)),
            tops: class.tops.iter().map(|&top| arguments.integer(Type::I32, top.into())).collect(),
            depth: arguments.integer(Type::I32, class.depth.into()),
            bits: arguments.integer(Type::I32, class.bits.into()),
        }
    }
}

/// Tells those particles from the others in a kernel.
#[derive(Hash)]
pub struct Members {
    pub cloud: CloudReader,
    /// The radii from the first up to but without the second.
    band: [Real; 2],
    /// [`Class`].
    tops: Vec<Int>,
    depth: Int,
    bits: Int,
}

impl Members {
    pub fn channels(&self) -> usize {
        self.tops.len()
    }

    pub fn is_in_band(&self, radius: Real) -> Bool {
        let [start, end] = self.band.map(Real::magnitude);
        start.le(radius.magnitude()) & radius.magnitude().lt(end)
    }

    /// A particle's positions and radius. They decide addresses and the lengths of loops, and it may
    /// have changed since the survey, so it is made valid as it is read.
    pub fn geometry(&self, particle: Int) -> (Vec<Real>, Real) {
        let position = |axis: usize| {
            let x = self.cloud.position(particle, axis);
            select(Decoded::of(x).is_finite, x, x.like(0.0))
        };
        let radius = self.cloud.radius(particle);
        let radius = select(self.is_in_band(radius), radius.abs(), self.band[0]);
        ((0..self.cloud.rank).map(position).collect(), radius)
    }

    /// For each channel, whether the particle's weight is of this class, and then its units.
    pub fn amounts(&self, particle: Int) -> impl Iterator<Item = (Bool, Real)> {
        self.tops.iter().enumerate().map(move |(channel, &top)| {
            let weight = Decoded::of(self.cloud.weight(particle, channel.into()));
            let below = top - weight.exponent;
            let is_drawn = below.is_below(self.depth) & !weight.magnitude.eq(0);
            let units = weight.with_exponent(self.bits - select(is_drawn, below, 0.into()));
            (is_drawn, select(is_drawn, units, units.like(0.0)))
        })
    }
}
