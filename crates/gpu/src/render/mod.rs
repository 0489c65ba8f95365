//! Prints a recorded kernel in the language of its device.

mod ptx;
mod wgsl;

use crate::builder::ir::Module;
use crate::{Language, Source};

/// The text of `module`, whose parameter block has `parameter_bytes` bytes.
pub fn render(module: &Module, language: Language, parameter_bytes: usize) -> Source {
    Source {
        name: module.name,
        text: match language {
            Language::Ptx(target) => ptx::text(module, target, parameter_bytes),
            Language::Wgsl { immediate_bytes } => {
                wgsl::text(module, parameter_bytes <= immediate_bytes)
            }
        },
        threads: module.threads,
        cluster: module.cluster,
        shared_bytes: module.shared.iter().map(|array| array.bytes()).sum(),
        writable: module.globals.iter().map(|global| global.writable).collect(),
        parameter_bytes,
    }
}
