//! The jobs of `gridwave-imaging`.

pub mod motion;
pub mod mri;
pub mod optics;
pub mod sph;
