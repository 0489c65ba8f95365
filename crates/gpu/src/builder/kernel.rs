//! What a kernel is, and how it becomes a module of the IR.

use std::hash::Hash;

use gridwave_hal::{Error, Result};

use super::ir::{Global, Module, Type};
use super::recorder::record;
use crate::Capabilities;

/// The usual size of a workgroup, which every device allows.
pub const THREADS: usize = 256;

/// A kernel's recipe: its compile-time choices, and stand-ins for its [`Arguments`](super::Arguments).
///
/// The hash of the recipe is the key of the compiled kernel, so `build` reads nothing else.
pub trait Kernel: Hash + Send + 'static {
    /// The entry point's name, which profilers show.
    const NAME: &'static str;

    /// Threads in a workgroup.
    fn threads(&self) -> usize {
        THREADS
    }

    /// The workgroups that should fit on a multiprocessor at once, which caps CUDA's registers.
    fn residents(&self) -> usize {
        1
    }

    /// The workgroups in a [cluster](super::cluster). A launch has whole ones.
    fn cluster(&self) -> usize {
        1
    }

    /// Records what one thread does.
    fn build(&self);
}

/// Runs `kernel.build()`, and checks that the device can run what it recorded. The `globals` and the
/// `parameters` are the signature of its arguments.
pub fn trace<K: Kernel>(
    kernel: &K,
    device: &Capabilities,
    globals: &[Global],
    parameters: &[Type],
) -> Result<Module> {
    let types = parameters.iter().copied().chain(globals.iter().map(|g| g.element.ty)).collect();
    let module = Module {
        name: K::NAME,
        threads: kernel.threads(),
        residents: kernel.residents(),
        cluster: kernel.cluster(),
        globals: globals.to_vec(),
        parameters: parameters.to_vec(),
        types,
        ..Module::default()
    };
    let module = record(module, device, || kernel.build());

    let types = &module.types;
    if types.contains(&Type::F64) && !device.f64 {
        return Err(Error::unsupported("this device has no f64; use f32 or another device"));
    }
    if (types.contains(&Type::I64) || types.contains(&Type::U64)) && !device.i64 {
        return Err(Error::unsupported(
            "this device has no 64-bit integers; use i32, and fewer than 2^31 elements",
        ));
    }
    Ok(module)
}
