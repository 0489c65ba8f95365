//! Scatters and gathers by an index, and deposits of particles.
//!
//! A software renderer runs each feature once. Most of what it runs is an `f32` sum in one
//! dimension, or a deposit in two, so that the cases share their kernels.

pub mod binning;
mod combines;
mod conservation;
mod crowds;
mod derived;
mod edges;
mod images;
mod layouts;
mod plans;
mod policies;
mod refusals;
pub mod scene;
pub mod scratch;
mod segments;
mod sums;
mod value;
mod windows;

use gridwave::{Array, Element};
use gridwave_support::{Number, Result};

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    let topics = [
        combines::cases(),
        layouts::cases(),
        policies::cases(),
        plans::cases(),
        segments::cases(),
        edges::cases(),
        derived::cases(),
        sums::cases(),
        windows::cases(),
        crowds::cases(),
        refusals::cases(),
        conservation::cases(),
        images::cases(),
        scratch::cases(),
    ];
    topics.into_iter().flatten().collect()
}

/// Checks that `run` gives the bits of `first` on each of several more calls.
fn assert_repeats<T: Element + Number>(
    first: &Array<T>,
    run: impl Fn() -> Result<Array<T>>,
) -> Result {
    let first = first.to_vec()?;
    let bits = |value: &T| [value.widen().re.to_bits(), value.widen().im.to_bits()];
    for round in 1..=2 {
        let again = run()?.to_vec()?;
        let differing = again.iter().zip(&first).filter(|(a, b)| bits(a) != bits(b)).count();
        assert_eq!(differing, 0, "values of {} differ in repeat {round}", first.len());
    }
    Ok(())
}
