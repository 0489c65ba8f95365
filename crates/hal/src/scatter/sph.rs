//! The SPH kernels, and how finely they are sampled.

use std::f64::consts::PI;

/// On an axis where a radius is under this many cells, each cell is halved until it is not.
pub const LEAST_SAMPLES: f64 = 2.5;
/// The most halvings. A smaller radius is raised to fit, which `f32` could hardly tell apart.
pub const FINEST_SUBDIVISION: u32 = 14;

/// A radial profile of `q`, the distance over the support radius. It is zero from `q = 1` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SphKernel {
    /// `(1 - q)^4 (1 + 4 q)`
    WendlandC2,
    /// `(1 - q)^3 - 4 max(1/2 - q, 0)^3`
    CubicSpline,
}

impl SphKernel {
    /// The profile's integral over `rank` dimensions.
    pub fn integral(self, rank: usize) -> f64 {
        [2.0, 2.0 * PI, 4.0 * PI][rank - 1] * self.moment(rank - 1)
    }

    /// The variance along one of `rank` axes, for a radius of 1.
    pub fn variance(self, rank: usize) -> f64 {
        self.moment(rank + 1) / self.moment(rank - 1) / rank as f64
    }

    /// From this radius on every axis, in samples, their sum is within 5e-5 of the integral.
    pub fn smooth_radius(rank: usize) -> f64 {
        [16.0, 8.0, 6.5][rank - 1]
    }

    /// The integral of the profile times `q^power`, by Euler's beta function.
    fn moment(self, power: usize) -> f64 {
        let beta =
            |a: usize, b: usize| (1..b).fold(1.0 / a as f64, |p, i| p * i as f64 / (a + i) as f64);
        match self {
            Self::WendlandC2 => beta(power + 1, 5) + 4.0 * beta(power + 2, 5),
            Self::CubicSpline => beta(power + 1, 4) * (1.0 - 0.5f64.powi(power as i32 + 2)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_integrals_give_the_known_normalisations() {
        let known = [
            (SphKernel::WendlandC2.integral(2), PI / 7.0),
            (SphKernel::WendlandC2.integral(3), 2.0 * PI / 21.0),
            (SphKernel::CubicSpline.integral(3), PI / 16.0),
            (SphKernel::WendlandC2.variance(3), 1.0 / 15.0),
            (SphKernel::CubicSpline.variance(3), 3.0 / 40.0),
        ];
        for (computed, exact) in known {
            assert!((computed - exact).abs() < 1e-15, "{computed} for {exact}");
        }
    }
}
