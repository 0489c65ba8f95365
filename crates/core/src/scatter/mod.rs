//! Scatters by an index, and deposits of particles on a grid, each with its matching gather.
//!
//! | from | to bins or cells | and back |
//! |---|---|---|
//! | values with an integer index | [`scatter`], [`scatter_into`], [`bincount`], [`argmin`], [`argmax`], [`logsumexp`] | [`gather`], [`softmax`] |
//! | entries of a source, which a second index picks | [`gather_add`] | the same, with the indices swapped |
//! | either, with a fixed index | [`ScatterPlan`] | [`ScatterPlan::gather`] |
//! | weights of [`Particles`] | [`deposit`], [`deposit_into`] | [`sample`] |
//!
//! Every input may be an [`Expr`](crate::Expr), which is computed as it is read. An `f32` sum stays
//! within 1e-4 of its sum of magnitudes however crowded its bin is. Its last bits may differ between
//! runs, unless the options ask for determinism.

mod deposit;
mod derived;
mod indexed;
mod particles;
mod plan;

pub use deposit::{deposit, deposit_into, sample};
pub use derived::{argmax, argmin, logsumexp, softmax};
pub use indexed::{bincount, gather, gather_add, scatter, scatter_into};
pub use particles::Particles;
pub use plan::ScatterPlan;

pub use crate::options::{Combine, DepositOptions, OutOfRange, ScatterOptions, Window};
