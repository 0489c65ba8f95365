//! Loads machine code onto a device, and launches it.

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUdeviceptr, CUfunction, CUfunction_attribute, CUmodule};
use gridwave_gpu::{Binding, MAX_PARAMETER_BYTES, Source};
use gridwave_hal::{Error, ErrorKind, Result};

use crate::context::Context;
use crate::memory::Memory;

/// The pointers that fit beside the largest parameter block in a kernel's 4 KiB of arguments.
pub(crate) const MAX_BINDINGS: usize = (4096 - MAX_PARAMETER_BYTES) / size_of::<CUdeviceptr>();
/// A kernel must opt in to more dynamic shared memory than this.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

/// The arguments that a kernel takes.
pub(crate) struct Signature {
    name: &'static str,
    bindings: usize,
    parameter_bytes: usize,
}

impl Signature {
    pub(crate) fn of(source: &Source) -> Self {
        let Source { name, parameter_bytes, .. } = *source;
        Self { name, bindings: source.writable.len(), parameter_bytes }
    }

    /// The driver cannot count a launch's arguments, and would read past too few.
    pub(crate) fn check(&self, bindings: &[Binding<'_>], parameters: &[u8]) -> Result<()> {
        let expected = (self.bindings, self.parameter_bytes);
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
    module: CUmodule,
    function: CUfunction,
    signature: Signature,
    threads: u32,
    shared_bytes: u32,
}

// SAFETY: The driver's handles are not tied to a thread, and each use binds the context first.
unsafe impl Send for Kernel {}
// SAFETY: Nothing changes after loading, and the driver's functions are thread-safe.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Loads `image`, NVRTC's output for a `source` that is within the device's limits.
    pub(crate) fn load(context: &Arc<Context>, source: &Source, image: &[u8]) -> Result<Self> {
        let doing = format!("loading the kernel {}", source.name);
        let mut module = ptr::null_mut();
        // SAFETY: The image is whole, and the driver copies what it needs.
        context.call(&doing, |api, _| unsafe {
            (api.load_module)(&mut module, image.as_ptr().cast())
        })?;
        let mut kernel = Self {
            context: Arc::clone(context),
            module,
            function: ptr::null_mut(),
            signature: Signature::of(source),
            threads: source.threads as u32,
            shared_bytes: source.shared_bytes as u32,
        };
        let name = CString::new(source.name).unwrap_or_default();
        // SAFETY: The module is loaded, and both pointers are valid.
        context.call(&doing, |api, _| unsafe {
            (api.function)(&mut kernel.function, module, name.as_ptr())
        })?;
        if source.shared_bytes > DEFAULT_SHARED_BYTES {
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: The function is loaded.
            context.call(&doing, |api, _| unsafe {
                (api.set_function_attribute)(kernel.function, limit, source.shared_bytes as c_int)
            })?;
        }
        Ok(kernel)
    }

    pub(crate) fn launch(
        &self,
        groups: u32,
        bindings: &[Binding<'_>],
        parameters: &[u8],
    ) -> Result<()> {
        self.signature.check(bindings, parameters)?;
        let mut addresses: [CUdeviceptr; MAX_BINDINGS] = [0; _];
        for (address, Binding { memory, bytes }) in addresses.iter_mut().zip(bindings) {
            *address = memory.get::<Memory>().address(bytes.start, bytes.len())?;
        }
        // The driver takes a pointer to each argument's value.
        let mut arguments = [ptr::null_mut::<c_void>(); MAX_BINDINGS + 1];
        for (argument, address) in arguments.iter_mut().zip(&addresses[..bindings.len()]) {
            *argument = ptr::from_ref(address).cast_mut().cast();
        }
        arguments[bindings.len()] = parameters.as_ptr().cast_mut().cast();
        let Self { function, threads, shared_bytes, .. } = *self;
        let (arguments, extra) = (arguments.as_mut_ptr(), ptr::null_mut());
        let doing = format_args!("launching the kernel {}", self.signature.name);
        // SAFETY: The arguments match the signature, and the driver copies them before it returns.
        // Buffers and modules wait for the stream before they are freed.
        self.context.call(doing, |api, stream| unsafe {
            (api.launch)(
                function,
                groups,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream,
                arguments,
                extra,
            )
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: This owns the module.
        self.context.release(|api, _| unsafe { (api.unload_module)(self.module) });
    }
}
