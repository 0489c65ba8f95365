//! The description of a NUFFT, and the mathematics that chooses its parameters.

mod spec;

pub use spec::{ModeOrder, NufftKind, NufftPlan, NufftSpec, non_finite_point};
