//! The cells that a window touches, and their weights.

use gridwave_hal::scatter::Window;

use super::cloud::{Cloud, CloudReader};
use super::placement::Placement;
use crate::builder::{Arguments, Int, Real, Type, select};

/// A window over a part of a grid.
#[derive(Hash)]
pub struct Stencil {
    pub window: Window,
    pub cloud: CloudReader,
    pub axes: Vec<Placement>,
    derivatives: Vec<u8>,
}

/// The cells that a particle touches on one axis.
pub struct Touch {
    pub first: Int,
    /// Those of that cell and the following ones.
    pub weights: Vec<Real>,
}

impl Stencil {
    pub fn bind(
        arguments: &mut Arguments<'_>,
        cloud: &Cloud,
        window: Window,
        part: &[std::ops::Range<usize>],
    ) -> Self {
        let axes = cloud.axes.iter().zip(part);
        let axes = axes
            .map(|(axis, part)| Placement::bind(arguments, cloud.position_type(), axis, 0, part))
            .collect();
        let derivatives = cloud.axes.iter().map(|axis| axis.derivative).collect();
        Self { window, cloud: cloud.bind(arguments), axes, derivatives }
    }

    /// What `particle` touches on `axis`, with weights of the type `ty`.
    pub fn touch(&self, particle: Int, axis: usize, ty: Type) -> Touch {
        let (cell, fraction) = self.axes[axis].locate(self.cloud.position(particle, axis));
        let (mut first, mut fraction) = (cell - (self.window.width() - 1) / 2, fraction.cast(ty));
        if self.window.width().is_multiple_of(2) {
            let is_early = fraction.lt(fraction.like(0.5));
            (first, fraction) = (
                select(is_early, first - 1, first),
                select(is_early, fraction + 0.5, fraction - 0.5),
            );
        }
        let (zero, derivative) = (fraction.like(0.0), self.derivatives[axis]);
        let weight = |terms: [f64; 4]| {
            let weight = terms.iter().rev().fold(zero, |sum, &term| sum * fraction + term);
            if derivative == 0 { weight.max(zero) } else { weight }
        };
        Touch { first, weights: self.window.polynomials(derivative).map(weight).collect() }
    }
}
