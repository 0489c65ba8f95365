//! FFTs, filters and convolutions.
//!
//! A software renderer runs each kind of pass and each feature once, in one of its two profiles.

pub mod callbacks;
mod convolution;
mod edges;
mod filters;
mod frequencies;
pub mod large;
mod lengths;
mod options;
mod plans;
mod properties;
mod shapes;
mod symmetry;
pub mod transform;
mod trigonometric;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    let topics = [
        shapes::cases(),
        lengths::cases(),
        options::cases(),
        edges::cases(),
        frequencies::cases(),
        plans::cases(),
        callbacks::cases(),
        filters::cases(),
        symmetry::cases(),
        convolution::cases(),
        properties::cases(),
        trigonometric::cases(),
        large::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// A shape and the axes to transform, which together name a case.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub shape: &'static [usize],
    pub axes: &'static [usize],
}

pub const fn geometry(shape: &'static [usize], axes: &'static [usize]) -> Geometry {
    Geometry { shape, axes }
}

pub fn signed(axes: &[usize]) -> Vec<isize> {
    axes.iter().map(|&axis| axis as isize).collect()
}

/// The frequency of bin `index` of a complex transform of `length` values, in cycles per sample.
fn frequency(index: usize, length: usize) -> f64 {
    (((index + length / 2) % length) as f64 - (length / 2) as f64) / length as f64
}
