//! MRI reconstruction.

mod calibration;
mod cardiac;
mod density;
mod dynamics;
mod operators;
mod scan;
mod solver;
mod units;

use crate::harness::{Cases, slow_and_sampled};

/// These are compositions of operations that other topics cover, and would compile hundreds of
/// kernels. A software renderer runs each operator and the solver once, and the whole job.
pub fn cases() -> Vec<Cases> {
    let slow = [calibration::cases(), density::cases(), dynamics::cases(), units::cases()];
    let sampled = [operators::cases(), solver::cases(), cardiac::cases()];
    slow_and_sampled(slow.into_iter().flatten(), sampled.into_iter().flatten())
}
