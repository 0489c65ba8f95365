//! Scatters by an index, deposits of particles, and their gathers.
//!
//! No step is atomic. Threads fill private sums, or own a part of the target, and sums meet in an
//! order that the input alone decides.

mod buckets;
mod deposit;
mod indexed;
#[cfg(test)]
mod tests;

pub(crate) use self::deposit::{deposit, sample};
pub(crate) use self::indexed::{Plan, gather, scatter};
