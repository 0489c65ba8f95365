//! Reductions along axes.

mod oracle;
mod shapes;
mod sums;
mod values;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    [shapes::cases(), values::cases(), sums::cases()].into_iter().flatten().collect()
}
