//! The types and constants of the driver's header that Gridwave uses.
//!
//! They are not taken from cudarc, which builds for one version of CUDA only. A program that uses
//! cudarc could then not choose its own. The tests compare them with cudarc's.

use std::ffi::{c_int, c_uint, c_void};

pub(crate) type CUdevice = c_int;
pub(crate) type CUdeviceptr = u64;
/// A context, stream, event, linker, module, function, graph or user object.
pub(crate) type Object = *mut c_void;
pub(crate) type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

/// Declares each constant, with the place where cudarc has it.
macro_rules! constants {
    ($($($owner:ident::)?{ $($name:ident = $value:literal,)+ })+) => {
        $($(pub(crate) const $name: c_uint = $value;)+)+

        #[test]
        fn the_constants_are_those_of_the_header() {
            $({
                use cudarc::driver::sys$(::$owner)? as header;
                $(assert_eq!(header::$name as c_uint, $name, stringify!($name));)+
            })+
        }
    };
}

constants! {
    CUresult::{
        CUDA_SUCCESS = 0,
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_NOT_INITIALIZED = 3,
        CUDA_ERROR_NO_DEVICE = 100,
        CUDA_ERROR_NOT_READY = 600,
    }
    CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
        CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    }
    CUjit_option::{ CU_JIT_ERROR_LOG_BUFFER = 5, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6, }
    CUjitInputType::{ CU_JIT_INPUT_PTX = 1, }
    CUfunction_attribute::{
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
    }
    CUstream_flags::{ CU_STREAM_NON_BLOCKING = 1, }
    CUstreamCaptureMode::{ CU_STREAM_CAPTURE_MODE_RELAXED = 2, }
    CUstreamCaptureStatus::{ CU_STREAM_CAPTURE_STATUS_NONE = 0, }
    CUevent_flags::{ CU_EVENT_DISABLE_TIMING = 2, }
    CUuserObject_flags::{ CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1, }
    CUuserObjectRetain_flags::{ CU_GRAPH_USER_OBJECT_MOVE = 1, }
    { CU_MEMHOSTALLOC_DEVICEMAP = 2, }
}
