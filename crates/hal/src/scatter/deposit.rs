//! Particles, and the grid that they are deposited on.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::SphKernel;
use crate::{Error, ErrorKind, Formula};

/// One axis of a grid.
#[derive(Clone, Copy, Debug)]
pub struct GridAxis {
    /// From 1 to 2^30.
    pub cells: usize,
    /// Where cell 0 begins.
    pub low: f64,
    /// The cells in a unit of length: a normal number in the particles' precision, as is its
    /// reciprocal. A particle lies `(x - low) * density` cells along the axis.
    pub density: f64,
    /// Whether weight wraps around the ends. Otherwise what falls outside is dropped.
    pub is_periodic: bool,
    /// How often a window is differentiated along the axis, by the position in cells.
    pub derivative: u8,
}

impl GridAxis {
    fn bits(&self) -> impl Eq + Hash + use<> {
        (self.cells, self.low.to_bits(), self.density.to_bits(), self.is_periodic, self.derivative)
    }
}

impl PartialEq for GridAxis {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for GridAxis {}

impl Hash for GridAxis {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

/// A B-spline that is the same for every particle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Window {
    /// The cell that the particle is in.
    Nearest,
    /// Cloud in cell.
    Cic,
    /// Triangular-shaped cloud.
    Tsc,
    /// Piecewise cubic spline.
    Pcs,
}

impl Window {
    /// The cells that a particle touches on each axis.
    pub fn width(self) -> usize {
        self.pieces().len()
    }

    /// The weight of each cell as a polynomial in `f`, lowest power first. For a particle `u` cells
    /// along, `u - (width - 1) / 2` is the first cell plus the fraction `f`. It is differentiated so often.
    pub fn polynomials(self, derivative: u8) -> impl Iterator<Item = [f64; 4]> {
        let slope = |[_, a, b, c]: [f64; 4], _| [a, 2.0 * b, 3.0 * c, 0.0];
        self.pieces().iter().map(move |&piece| (0..derivative).fold(piece, slope))
    }

    fn pieces(self) -> &'static [[f64; 4]] {
        const SIXTH: f64 = 1.0 / 6.0;
        match self {
            Self::Nearest => &[[1.0, 0.0, 0.0, 0.0]],
            Self::Cic => &[[1.0, -1.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]],
            Self::Tsc => &[[0.5, -1.0, 0.5, 0.0], [0.5, 1.0, -1.0, 0.0], [0.0, 0.0, 0.5, 0.0]],
            Self::Pcs => &[
                [SIXTH, -0.5, 0.5, -SIXTH],
                [4.0 * SIXTH, 0.0, -1.0, 0.5],
                [SIXTH, 0.5, 0.5, -0.5],
                [0.0, 0.0, 0.0, SIXTH],
            ],
        }
    }
}

/// How a particle's weight is shared among cells. But in a derivative, no share is
/// negative, even by rounding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "there is one to a call")]
pub enum Footprint {
    /// By the product of a window on each axis.
    Window(Window),
    /// By a kernel with these support radii, as [`super::Levels`] describes.
    Sph(SphKernel, Formula),
}

/// Particles on a grid. Their formulas have the shape `[particles]`, and one real type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Particles {
    /// The grid's 1 to 3 axes.
    pub axes: SmallVec<[GridAxis; 3]>,
    /// The coordinates on each of them. Any finite one is allowed.
    pub positions: SmallVec<[Formula; 3]>,
    /// Their shape.
    pub footprint: Footprint,
}

impl Particles {
    /// The positions, and then any radii.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> + Clone {
        let radii = if let Footprint::Sph(_, radii) = &self.footprint { Some(radii) } else { None };
        self.positions.iter().chain(radii)
    }

    /// The number of particles.
    pub fn count(&self) -> usize {
        self.positions[0].shape[0]
    }
}

/// What a deposit does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepositSpec {
    /// Whether the target's contents are arbitrary, and count as zeros.
    pub is_fresh: bool,
    /// Whether the same call must give the same bits.
    pub deterministic: bool,
}

/// What is wrong with a particle. Of several faults of one particle, the first here is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A coordinate is NaN or infinite.
    Position,
    /// The radius is negative, NaN or infinite. Minus zero is zero.
    Radius,
    /// A weight is NaN or infinite.
    Weight,
}

impl Fault {
    /// The error for the particle with this `index`.
    pub fn error(self, index: usize) -> Error {
        let what = match self {
            Self::Position => "a NaN or infinite position",
            Self::Radius => "a negative, NaN or infinite radius",
            Self::Weight => "a NaN or infinite weight",
        };
        let message = format!("particle {index} has {what}; remove or replace it");
        Error::new(ErrorKind::InvalidArgument, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_window_adds_up_to_one_and_is_centred_on_its_particle() {
        for window in [Window::Cic, Window::Tsc, Window::Pcs] {
            for f in [0.0, 0.3, 1.0] {
                let weight = |p: &[f64; 4]| p.iter().rev().fold(0.0, |sum, c| sum * f + c);
                let weights: Vec<f64> = window.pieces().iter().map(weight).collect();
                let centre: f64 =
                    weights.iter().zip(0..).map(|(w, i)| w * (f64::from(i) + 0.5)).sum();
                assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-15, "{window:?}");
                assert!(
                    (centre - f - (window.width() - 1) as f64 / 2.0).abs() < 1e-15,
                    "{window:?}"
                );
            }
        }
    }
}
