//! Scatters, deposits and their gathers, of any types.

mod action;
mod deposit;
mod edges;
mod index;
mod indexed;
mod offsets;
mod particles;
mod plan;

pub use action::Action;
pub use deposit::{deposit, deposit_into, deposit_over, sample};
pub use edges::{Edges, gather_add};
pub use indexed::{bincount, fill, gather, scatter_into};
pub use particles::Particles;
pub use plan::Plan;
