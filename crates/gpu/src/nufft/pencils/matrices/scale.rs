//! Brings `f32` values into the range of a [`matrix`](crate::builder::matrix) unit.

use crate::builder::{Int, Real, Type, warp};
use crate::exact::{biased_exponent, power_of_two};

/// The exponents that the largest of a warp's values, and a weight of 1, are given. Greater ones keep
/// more of the small values, but make the [`Scale::unit`] of tiny ones subnormal.
#[derive(Clone, Copy)]
pub struct Headroom {
    pub values: usize,
    pub weights: usize,
}

pub struct Scale {
    pub factor: Real,
    /// What a product of scaled values and scaled weights counts.
    pub unit: Real,
}

impl Headroom {
    pub fn weight_factor(self, ty: Type) -> f64 {
        if ty == Type::F32 { f64::from(1 << self.weights) } else { 1.0 }
    }

    /// For the `values` of the whole warp.
    pub fn scale(self, values: &[Real]) -> Scale {
        let one = values[0].like(1.0);
        if one.ty() == Type::F64 {
            return Scale { factor: one, unit: one };
        }
        let largest = values.iter().map(|value| value.abs()).reduce(Real::max).unwrap_or(one);
        let exponent =
            biased_exponent(warp::greatest(largest.bits())).max(self.values).min(254) - 127;
        let room = 0.5_f64.powi((self.values + self.weights) as i32);
        Scale {
            factor: power_of_two(Int::from(self.values) - exponent, Type::F32),
            unit: power_of_two(exponent, Type::F32) * room,
        }
    }
}
