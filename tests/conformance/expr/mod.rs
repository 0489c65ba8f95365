//! Elementwise expressions, against the host's arithmetic.

mod casts;
mod inexact;
mod integers;
mod structure;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    let topics = [inexact::cases(), integers::cases(), casts::cases(), structure::cases()];
    topics.into_iter().flatten().collect()
}

/// Every ordered pair of `values`, as two lists.
fn pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).unzip()
}
