//! MRI reconstruction.

mod calibration;
mod cardiac;
mod operators;
mod scan;
mod solver;

use crate::harness::{Cases, Need};

/// These are compositions of operations that other topics cover, and would compile hundreds of
/// kernels. A software renderer runs only the whole job.
pub fn cases() -> Vec<Cases> {
    let parts = [operators::cases(), calibration::cases(), solver::cases()].into_iter().flatten();
    parts.map(|cases| cases.needing(Need::Speed)).chain(cardiac::cases()).collect()
}
