//! Gridwave's GPU kernels, written once for CUDA and wgpu.

mod driver;

pub use driver::{Binding, Capabilities, Driver, Language, MAX_PARAMETER_BYTES, Source};
