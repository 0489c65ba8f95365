//! Loads machine code onto a device, and launches it.

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use gridwave_gpu::{Binding, MAX_PARAMETER_BYTES, Source};
use gridwave_hal::{Error, ErrorKind, Result};

use crate::context::{Context, Raw};
use crate::event::StreamRef;
use crate::order::Uses;
use crate::sys::{
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as MAX_SHARED_BYTES,
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED as ALLOWS_LARGE_CLUSTERS, CUdeviceptr,
};

/// The pointers that fit beside the largest parameter block in a kernel's 4 KiB of arguments.
pub(crate) const MAX_BINDINGS: usize = (4096 - MAX_PARAMETER_BYTES) / size_of::<CUdeviceptr>();
/// A kernel must opt in to more dynamic shared memory than this.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;
/// And to more workgroups in a cluster than this.
pub(crate) const PORTABLE_CLUSTER: usize = 8;

/// The arguments that a kernel takes.
pub(crate) struct Signature {
    name: &'static str,
    /// For each binding.
    writable: Vec<bool>,
    parameter_bytes: usize,
}

impl Signature {
    pub(crate) fn of(source: &Source) -> Self {
        let Source { name, parameter_bytes, .. } = *source;
        Self { name, writable: source.writable.clone(), parameter_bytes }
    }

    /// The driver cannot count a launch's arguments, and would read past too few.
    pub(crate) fn check(&self, bindings: &[Binding<'_>], parameters: &[u8]) -> Result<()> {
        let expected = (self.writable.len(), self.parameter_bytes);
        let given = (bindings.len(), parameters.len());
        if given == expected {
            return Ok(());
        }
        let name = self.name;
        let message =
            format!("the kernel {name} takes {expected:?} buffers and bytes, not {given:?}");
        Err(Error::new(ErrorKind::Device, message))
    }
}

pub(crate) struct Kernel {
    context: Arc<Context>,
    pub(crate) uses: Uses,
    module: Raw,
    function: Raw,
    signature: Signature,
    threads: u32,
    shared_bytes: u32,
}

impl Kernel {
    /// Loads `image`, the machine code of a `source` that is within the device's limits.
    pub(crate) fn load(context: &Arc<Context>, source: &Source, image: &[u8]) -> Result<Self> {
        let doing = format!("loading the kernel {}", source.name);
        let (mut module, image) = (ptr::null_mut(), image.as_ptr().cast());
        // SAFETY: The image is whole, and the driver copies what it needs.
        context.call(&doing, |api| unsafe { (api.load_module)(&mut module, image) })?;
        let mut kernel = Self {
            context: Arc::clone(context),
            uses: Uses::default(),
            module: Raw(module),
            function: Raw(ptr::null_mut()),
            signature: Signature::of(source),
            threads: source.threads as u32,
            shared_bytes: source.shared_bytes as u32,
        };
        let name = CString::new(source.name).unwrap_or_default();
        // SAFETY: The module is loaded, and both pointers are valid.
        context.call(&doing, |api| unsafe {
            (api.function)(&mut kernel.function.0, module, name.as_ptr())
        })?;
        let requests = [
            (source.shared_bytes > DEFAULT_SHARED_BYTES)
                .then_some((MAX_SHARED_BYTES, source.shared_bytes as c_int)),
            (source.cluster > PORTABLE_CLUSTER).then_some((ALLOWS_LARGE_CLUSTERS, 1)),
        ];
        for (attribute, value) in requests.into_iter().flatten() {
            // SAFETY: The function is loaded.
            context.call(&doing, |api| unsafe {
                (api.set_function_attribute)(kernel.function.0, attribute, value)
            })?;
        }
        Ok(kernel)
    }

    /// Queues the kernel. `address` gives that of a binding, and is told whether it is written.
    ///
    /// # Safety
    ///
    /// As for [`gridwave_gpu::Stream::launch`]. The kernel and the memory must outlive the work.
    pub(crate) unsafe fn launch(
        &self,
        stream: &StreamRef,
        groups: u32,
        bindings: &[Binding<'_>],
        address: impl Fn(&Binding<'_>, bool) -> Result<CUdeviceptr>,
        parameters: &[u8],
    ) -> Result<()> {
        self.signature.check(bindings, parameters)?;
        let mut addresses: [CUdeviceptr; MAX_BINDINGS] = [0; _];
        for (slot, binding) in bindings.iter().enumerate() {
            addresses[slot] = address(binding, self.signature.writable[slot])?;
        }
        // The driver takes a pointer to each argument's value.
        let mut arguments = [ptr::null_mut::<c_void>(); MAX_BINDINGS + 1];
        for (argument, address) in arguments.iter_mut().zip(&addresses[..bindings.len()]) {
            *argument = ptr::from_ref(address).cast_mut().cast();
        }
        arguments[bindings.len()] = parameters.as_ptr().cast_mut().cast();
        let Self { function: Raw(function), threads, shared_bytes: shared, .. } = *self;
        let (arguments, extra, stream) = (arguments.as_mut_ptr(), ptr::null_mut(), stream.raw());
        let doing = format_args!("launching the kernel {}", self.signature.name);
        // SAFETY: The arguments match the signature, and the driver copies them before it returns.
        self.context.queue(doing, |api| unsafe {
            (api.launch)(function, groups, 1, 1, threads, 1, 1, shared, stream, arguments, extra)
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        if self.context.check_process().is_ok() {
            self.uses.wait_except(None);
        }
        // SAFETY: This owns the module.
        self.context.call("freeing", |api| unsafe { (api.unload_module)(self.module.0) }).ok();
    }
}
