//! The driver's functions, all resolved before any is called, and their failures as errors.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use gridwave_hal::{Error, ErrorKind, Process, Result};

use crate::library;
use crate::sys::{self, CUdevice, CUdeviceptr, Destructor, Object};

const OLDEST_MAJOR: u32 = 12;
const REMEDY: &str = "install an NVIDIA driver for CUDA 12 or later (release 525 or later), or \
                      use a wgpu or cpu device";

/// A `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Status(c_uint);

impl Status {
    pub(crate) const SUCCESS: Self = Self(sys::CUDA_SUCCESS);
    const OUT_OF_MEMORY: Self = Self(sys::CUDA_ERROR_OUT_OF_MEMORY);
    pub(crate) const NOT_READY: Self = Self(sys::CUDA_ERROR_NOT_READY);
    const NOT_INITIALIZED: Self = Self(sys::CUDA_ERROR_NOT_INITIALIZED);
    const NO_DEVICE: Self = Self(sys::CUDA_ERROR_NO_DEVICE);
}

/// Declares the table of functions. A test compares the size of each argument with cudarc's.
macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*);)*) => {
        /// The loaded driver.
        pub(crate) struct Api {
            $(pub(crate) $field: unsafe extern "C" fn($($argument),*) -> Status,)*
            describe: unsafe extern "C" fn(Status, *mut *const c_char) -> Status,
            pub(crate) process: Process,
        }

        #[test]
        fn the_signatures_are_those_of_the_header() {
            $({
                let function: unsafe fn($(tests::any!($argument)),*) -> _ = cudarc::driver::sys::$symbol;
                let sizes = [$(size_of::<$argument>()),*];
                assert_eq!(tests::Signature::sizes(function), sizes, stringify!($symbol));
            })*
        }

        impl Api {
            fn resolve(library: &'static libloading::Library) -> std::result::Result<Self, String> {
                // SAFETY: The types are those of the driver's header.
                unsafe {
                    Ok(Self {
                        $($field: library::function(library, stringify!($symbol))?,)*
                        describe: library::function(library, "cuGetErrorString")?,
                        process: Process::current(),
                    })
                }
            }
        }
    };
}

functions! {
    version = cuDriverGetVersion(*mut c_int);
    init = cuInit(c_uint);
    device_count = cuDeviceGetCount(*mut c_int);
    device = cuDeviceGet(*mut CUdevice, c_int);
    device_name = cuDeviceGetName(*mut c_char, c_int, CUdevice);
    device_attribute = cuDeviceGetAttribute(*mut c_int, c_uint, CUdevice);
    device_memory = cuDeviceTotalMem_v2(*mut usize, CUdevice);
    retain_context = cuDevicePrimaryCtxRetain(*mut Object, CUdevice);
    release_context = cuDevicePrimaryCtxRelease_v2(CUdevice);
    push_context = cuCtxPushCurrent_v2(Object);
    current_context = cuCtxGetCurrent(*mut Object);
    pop_context = cuCtxPopCurrent_v2(*mut Object);
    create_stream = cuStreamCreate(*mut Object, c_uint);
    destroy_stream = cuStreamDestroy_v2(Object);
    synchronize = cuStreamSynchronize(Object);
    query_stream = cuStreamQuery(Object);
    exchange_capture_mode = cuThreadExchangeStreamCaptureMode(*mut c_uint);
    is_capturing = cuStreamIsCapturing(Object, *mut c_uint);
    capture_info = cuStreamGetCaptureInfo_v2(
        Object, *mut c_uint, *mut u64, *mut Object, *mut *const Object,
        *mut usize
    );
    create_user_object = cuUserObjectCreate(*mut Object, *mut c_void, Destructor, c_uint, c_uint);
    give_to_graph = cuGraphRetainUserObject(Object, Object, c_uint, c_uint);
    create_event = cuEventCreate(*mut Object, c_uint);
    destroy_event = cuEventDestroy_v2(Object);
    record = cuEventRecord(Object, Object);
    query_event = cuEventQuery(Object);
    await_event = cuEventSynchronize(Object);
    wait_for_event = cuStreamWaitEvent(Object, Object, c_uint);
    allocate = cuMemAlloc_v2(*mut CUdeviceptr, usize);
    free = cuMemFree_v2(CUdeviceptr);
    memory_info = cuMemGetInfo_v2(*mut usize, *mut usize);
    allocate_host = cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    free_host = cuMemFreeHost(*mut c_void);
    upload = cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, Object);
    download = cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, Object);
    start_link = cuLinkCreate_v2(c_uint, *mut c_uint, *mut *mut c_void, *mut Object);
    add_to_link = cuLinkAddData_v2(
        Object, c_uint, *mut c_void, usize, *const c_char, c_uint, *mut c_uint, *mut *mut c_void
    );
    finish_link = cuLinkComplete(Object, *mut *mut c_void, *mut usize);
    destroy_link = cuLinkDestroy(Object);
    load_module = cuModuleLoadData(*mut Object, *const c_void);
    unload_module = cuModuleUnload(Object);
    function = cuModuleGetFunction(*mut Object, Object, *const c_char);
    set_function_attribute = cuFuncSetAttribute(Object, c_uint, c_int);
    launch = cuLaunchKernel(
        Object, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Object,
        *mut *mut c_void, *mut *mut c_void
    );
}

impl Api {
    /// The driver, loaded at the first call.
    pub(crate) fn get() -> Result<&'static Self> {
        static API: LazyLock<Result<Api>> = LazyLock::new(|| {
            Api::load().map_err(|cause| {
                let message = format!("the NVIDIA driver is not usable ({cause}); {REMEDY}");
                Error::new(ErrorKind::Unavailable, message)
            })
        });
        let api = API.as_ref().map_err(Error::clone)?;
        api.process.check().map(|()| api)
    }

    fn load() -> std::result::Result<Self, String> {
        let library = library::load(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })?;
        let api = Self::resolve(library)?;
        match api.cuda_version().0 {
            OLDEST_MAJOR.. => Ok(api),
            major => Err(format!("it is for CUDA {major}")),
        }
    }

    /// The newest version of CUDA that the driver runs: major and minor.
    pub(crate) fn cuda_version(&self) -> (u32, u32) {
        let mut version = 0;
        // SAFETY: The pointer is valid. A failure leaves a version that is refused.
        let _ = unsafe { (self.version)(&mut version) };
        let version = version.max(0).cast_unsigned();
        (version / 1000, version % 1000 / 10)
    }

    /// The visible devices, by index.
    pub(crate) fn devices(&self) -> Result<Vec<CUdevice>> {
        // SAFETY: The flags must be zero. Repeated calls are allowed.
        let status = unsafe { (self.init)(0) };
        if status == Status::NO_DEVICE {
            return Ok(Vec::new());
        } else if status != Status::SUCCESS {
            let cause = self.text(status);
            let remedy = match status {
                // This is also the answer if another library started the driver before a fork.
                Status::NOT_INITIALIZED => {
                    "if this process was forked, start it with the \"spawn\" method instead, and \
                     otherwise check that nvidia-smi works"
                }
                _ => "check that nvidia-smi works, or use a wgpu or cpu device",
            };
            let message = format!("the NVIDIA driver did not start ({cause}); {remedy}");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        let mut count = 0;
        // SAFETY: The pointer is valid.
        self.check("counting the devices", unsafe { (self.device_count)(&mut count) })?;
        let device = |index| {
            let mut device = 0;
            // SAFETY: The pointer is valid.
            self.check("finding a device", unsafe { (self.device)(&mut device, index) })?;
            Ok(device)
        };
        (0..count).map(device).collect()
    }

    pub(crate) fn product(&self, device: CUdevice) -> Result<String> {
        let mut name = [0_u8; 256];
        // SAFETY: The buffer is longer than stated.
        let status = unsafe { (self.device_name)(name.as_mut_ptr().cast(), 255, device) };
        self.check("reading the device's name", status)?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub(crate) fn attribute(&self, device: CUdevice, which: c_uint) -> Result<u32> {
        let mut value = 0;
        // SAFETY: The pointer is valid.
        let status = unsafe { (self.device_attribute)(&mut value, which, device) };
        self.check("reading the device's limits", status)?;
        Ok(value.max(0).cast_unsigned())
    }

    pub(crate) fn memory_bytes(&self, device: CUdevice) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: The pointer is valid.
        let status = unsafe { (self.device_memory)(&mut bytes, device) };
        self.check("reading the device's memory size", status)?;
        Ok(bytes)
    }

    /// The result of a call that was `doing` something.
    pub(crate) fn check(&self, doing: impl std::fmt::Display, status: Status) -> Result<()> {
        let (kind, remedy) = match status {
            Status::SUCCESS => return Ok(()),
            Status::OUT_OF_MEMORY => {
                (ErrorKind::OutOfMemory, "drop some arrays or stop other programs on the device")
            }
            _ => (ErrorKind::Device, "if later calls fail too, restart the process"),
        };
        Err(Error::new(
            kind,
            format!("CUDA failed while {doing} ({}); {remedy}", self.text(status)),
        ))
    }

    fn text(&self, status: Status) -> String {
        let mut text = ptr::null();
        // SAFETY: The driver gives a static C string, or null for a code that it does not know.
        let text = unsafe {
            let _ = (self.describe)(status, &mut text);
            if text.is_null() { c"unknown" } else { CStr::from_ptr(text) }
        };
        format!("error {}: {}", status.0, text.to_string_lossy())
    }
}

#[cfg(test)]
mod tests {
    /// A type that is left to inference.
    macro_rules! any {
        ($_:ty) => {
            _
        };
    }
    pub(super) use any;

    pub(super) trait Signature {
        /// The size of each argument.
        fn sizes(self) -> Vec<usize>;
    }

    macro_rules! signatures {
        () => {};
        ($first:ident $($rest:ident)*) => {
            impl<R, $first, $($rest),*> Signature for unsafe fn($first, $($rest),*) -> R {
                fn sizes(self) -> Vec<usize> {
                    vec![size_of::<$first>(), $(size_of::<$rest>()),*]
                }
            }
            signatures!($($rest)*);
        };
    }

    signatures!(A B C D E F G H I J K);
}
