//! Whole imaging jobs, built on the public API of [`gridwave`] alone.
//!
//! Like any operation there, each job runs on the device that holds its inputs.

mod checks;
pub mod motion;
pub mod mri;
pub mod optics;
pub mod sph;
