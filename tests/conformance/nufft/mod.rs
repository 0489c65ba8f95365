//! NUFFTs of all three types, and gridding.

mod accuracy;
mod coherent;
mod completion;
pub mod coordinates;
mod determinism;
mod edges;
mod exact;
mod floors;
mod gradients;
mod gridding;
mod matrices;
mod operators;
mod options;
mod oversized;
pub mod plan;
pub mod problem;
mod promise;
mod real;
mod reuse;
mod scratch;
mod sets;
mod shuffled;
pub mod subject;
mod type3;
mod type3_edges;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    let topics = [
        edges::cases(),
        promise::cases(),
        coherent::cases(),
        floors::cases(),
        type3::cases(),
        type3_edges::cases(),
        matrices::cases(),
        options::cases(),
        oversized::cases(),
        real::cases(),
        reuse::cases(),
        sets::cases(),
        shuffled::cases(),
        operators::cases(),
        gridding::cases(),
        gradients::cases(),
        determinism::cases(),
        scratch::cases(),
    ];
    topics.into_iter().flatten().collect()
}
