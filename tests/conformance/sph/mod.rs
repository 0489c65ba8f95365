//! Projections, slices and volumes of smoothed particles.

mod cloud;
mod errors;
mod values;
mod views;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    [values::cases(), views::cases(), errors::cases()].into_iter().flatten().collect()
}
