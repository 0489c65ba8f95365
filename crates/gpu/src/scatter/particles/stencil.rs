//! The cells that a window touches, and their weights.

use gridwave_hal::scatter::Window;

use super::cloud::Cloud;
use super::placement::Placement;
use crate::builder::{Arguments, Int, Real, Type, select};

/// A window over a part of a grid.
#[derive(Hash)]
pub struct Stencil {
    pub window: Window,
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
        Self { window, axes, derivatives: cloud.axes.iter().map(|axis| axis.derivative).collect() }
    }

    /// The same over the whole grid.
    pub fn bind_whole(arguments: &mut Arguments<'_>, cloud: &Cloud, window: Window) -> Self {
        Self::bind(
            arguments,
            cloud,
            window,
            &Vec::from_iter(cloud.axes.iter().map(|axis| 0..axis.cells)),
        )
    }

    /// What a particle at `x` touches on `axis`, with weights of the type `ty`.
    pub fn touch(&self, x: Real, axis: usize, ty: Type) -> Touch {
        let (first, fraction) = self.start(x, axis, ty);
        Touch { first, weights: self.weights(axis, fraction) }
    }

    /// Those for this argument of the polynomials.
    pub fn weights(&self, axis: usize, fraction: Real) -> Vec<Real> {
        let (zero, derivative) = (fraction.like(0.0), self.derivatives[axis]);
        let weight = |terms: [f64; 4]| {
            let weight = terms.iter().rev().fold(zero, |sum, &term| sum * fraction + term);
            if derivative == 0 { weight.max(zero) } else { weight }
        };
        self.window.polynomials(derivative).map(weight).collect()
    }

    /// No share of a cell is over `2^this`.
    pub fn largest_share_bits(&self) -> usize {
        self.derivatives.iter().map(|&derivative| usize::from(derivative.saturating_sub(1))).sum()
    }

    /// The first cell that it touches, and the argument of the polynomials.
    pub fn start(&self, x: Real, axis: usize, ty: Type) -> (Int, Real) {
        let (cell, fraction) = self.axes[axis].locate(x);
        let (first, fraction) = (cell - (self.window.width() - 1) / 2, fraction.cast(ty));
        if !self.window.width().is_multiple_of(2) {
            return (first, fraction);
        }
        let is_early = fraction.lt(fraction.like(0.5));
        (select(is_early, first - 1, first), select(is_early, fraction + 0.5, fraction - 0.5))
    }
}
