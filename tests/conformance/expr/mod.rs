//! Elementwise expressions, against the host's arithmetic.

mod casts;
mod complex_functions;
mod function;
mod inexact;
mod integers;
mod real_functions;
mod structure;

use crate::harness::{BASELINE, Cases, Need};

pub fn cases() -> Vec<Cases> {
    let topics = [
        inexact::cases(),
        real_functions::cases(),
        complex_functions::cases(),
        integers::cases(),
        casts::cases(),
        structure::cases(),
    ];
    let mut cases: Vec<Cases> = topics.into_iter().flatten().collect();
    // The profiles differ only in their types, so a software renderer runs the common ones once.
    for case in cases.iter_mut().flat_map(|cases| &mut cases.0) {
        let is_wide = |need: &Need| matches!(need, Need::F64 | Need::I64);
        case.needs.extend((!case.needs.iter().any(is_wide)).then_some(BASELINE));
    }
    cases
}

/// Every ordered pair of `values`, as two lists.
fn pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).unzip()
}
