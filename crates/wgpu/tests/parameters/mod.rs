//! Where a kernel that is written by hand finds its parameters.

use gridwave_gpu::{Driver, Language};
use gridwave_wgpu::Wgpu;

/// The start of their declaration, if they take 16 bytes and follow so many `bindings`.
pub fn space(gpu: &Wgpu, bindings: usize) -> String {
    match gpu.capabilities().language {
        Language::Wgsl { immediate_bytes: 16.. } => "var<immediate>".into(),
        _ => format!("@group(0) @binding({bindings}) var<uniform>"),
    }
}
