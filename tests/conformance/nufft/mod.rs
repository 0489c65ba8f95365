//! NUFFTs of all three types, and gridding.

mod accuracy;
mod completion;
pub mod coordinates;
mod determinism;
mod edges;
mod exact;
mod gradients;
mod gridding;
mod operators;
mod options;
pub mod plan;
pub mod problem;
mod promise;
mod reuse;
mod scratch;
mod sets;
pub mod subject;
mod type3;
mod type3_edges;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    let sweeps = [edges::cases(), promise::cases()].into_iter().flatten();
    // These choose for themselves what a software renderer runs: each feature once.
    let features = [
        type3::cases(),
        type3_edges::cases(),
        options::cases(),
        reuse::cases(),
        sets::cases(),
        operators::cases(),
        gridding::cases(),
        gradients::cases(),
        determinism::cases(),
        scratch::cases(),
    ];
    sweeps.map(|cases| cases.dealt(2)).chain(features.into_iter().flatten()).collect()
}
