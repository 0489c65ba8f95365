//! Angles that stay exact when they are many turns long.

use std::f64::consts::{PI, TAU};

/// What `TAU` lacks of 2 pi.
pub const TAU_TAIL: f64 = 2.449_293_598_294_706_4e-16;

/// [`crate::BinaryOp::Phase`] on the host. It has no branches, so that loops over it vectorise.
#[inline(always)]
pub fn phase(a: f64, b: f64) -> f64 {
    let less_turns = |angle: f64| {
        let turns = (angle * (1.0 / TAU)).round_ties_even();
        (-turns).mul_add(TAU_TAIL, (-turns).mul_add(TAU, angle))
    };
    let product = a * b;
    // The product's rounding error is an angle too, and may carry the sum past half a turn.
    let angle = less_turns(less_turns(product) + a.mul_add(b, -product));
    if angle.abs() <= 2.0 * PI { angle } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_angle_of_a_long_product_keeps_every_digit() {
        for (a, b) in [(0.3, -2.0), (1e8 / 3.0, 1e7 / 7.0), (-123_456.789, 98_765.432_1)] {
            let product: f64 = a * b;
            let ((sin, cos), rest) = (product.sin_cos(), f64::mul_add(a, b, -product));
            let exact = sin.atan2(cos) + rest;
            assert!((phase(a, b) - exact).abs() < 1e-15, "{a} x {b}: {} for {exact}", phase(a, b));
        }
    }

    #[test]
    fn a_product_that_overflows_still_gives_an_angle() {
        for a in [1e20, 1e150, f64::MAX] {
            assert!(phase(a, -a).abs() <= TAU, "{a}: {}", phase(a, -a));
        }
    }
}
