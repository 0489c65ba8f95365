//! The handler through which XLA runs a [routine](crate::routines), without Python.
//!
//! A call's only attribute is the routine's name. When XLA loads a program, the routine becomes the
//! state of that call, so that it and its plans live as long as the program can run.

mod abi;
mod context;

use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use gridwave::dynamic::hal::Reuse;
use gridwave::dynamic::{DType, Offer, Tensor};
use gridwave::{Device, Error, ErrorKind, Result};
use pyo3::ffi;
use pyo3::prelude::*;

use self::abi::{Buffers, Frame, Headed, NewError, Opaque, State, TypeInfo};
use self::context::Context;
use crate::job;
use crate::routines::{self, Run, Work};

/// By XLA's numbers.
const TYPES: [(c_int, DType); 13] = [
    (1, DType::Bool),
    (3, DType::I16),
    (4, DType::I32),
    (5, DType::I64),
    (6, DType::U8),
    (7, DType::U16),
    (8, DType::U32),
    (10, DType::F16),
    (11, DType::F32),
    (12, DType::F64),
    (15, DType::ComplexF32),
    (16, DType::BF16),
    (18, DType::ComplexF64),
];

/// The number that XLA gives the type of the state, on the CPU and on CUDA.
static STATE_TYPES: [AtomicI64; 2] = [const { AtomicI64::new(0) }; 2];

/// The handler for a platform, and the number and the description of its state's type.
#[pyfunction]
pub fn xla_capsules(py: Python<'_>, is_cuda: bool) -> PyResult<[Bound<'_, PyAny>; 3]> {
    unsafe extern "C" fn delete(state: Opaque) {
        // SAFETY: It is the box that `instantiate` made, which XLA deletes once.
        job::run_outside(|| drop(unsafe { Box::from_raw(state.cast::<Arc<Work>>()) }));
    }
    let handler: abi::Function<Frame> = if is_cuda { handle::<true> } else { handle::<false> };
    let description = Box::into_raw(Box::new(TypeInfo::new(delete)));
    // SAFETY: What the capsules point to lives for good.
    let capsule = |pointer| unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(pointer, std::ptr::null(), None))
    };
    Ok([
        capsule(handler as Opaque)?,
        capsule(STATE_TYPES[usize::from(is_cuda)].as_ptr().cast())?,
        capsule(description.cast())?,
    ])
}

unsafe extern "C" fn handle<const IS_CUDA: bool>(frame: *mut Headed<Frame>) -> Opaque {
    let state_type = &STATE_TYPES[usize::from(IS_CUDA)];
    // SAFETY: XLA passes a frame of the version that the metadata name, which is valid for the call.
    unsafe {
        let extension = (*frame).extension;
        if !extension.is_null() && (*extension).kind == abi::METADATA_EXTENSION {
            let metadata = (*extension).metadata;
            ((*metadata).version, (*metadata).traits) = (Headed::new(abi::VERSION), 0);
            // An older XLA has no room for it, and goes on to refuse the version.
            if (*metadata).size > std::mem::offset_of!(abi::Metadata, state_type) {
                (*metadata).state_type = state_type.load(Ordering::Relaxed);
            }
            return null_mut();
        }
        let frame = &(*frame).fields;
        let context = Context { api: &(*frame.api).fields, raw: frame.context };
        let state = State {
            context: frame.context,
            stage: abi::INSTANTIATE,
            kind: state_type.as_ptr(),
            state: null_mut(),
        };
        let work = || match frame.stage {
            abi::EXECUTE => {
                let routine = &**context.call(context.api.state, state)?.state.cast::<Arc<Work>>();
                let run = |device: &Device| execute(routine, frame, device);
                job::run_outside(
                    || if IS_CUDA { context.on_cuda(run) } else { run(&Device::cpu()) },
                )
            }
            _ => {
                let routine = Box::into_raw(Box::new(routine_of(frame)?)).cast();
                context.call(context.api.set_state, State { state: routine, ..state }).map(drop)
            }
        };
        let (message, code) = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => return null_mut(),
            Ok(Err(error)) => (error.to_string(), code_of(error.kind())),
            Err(_) => ("Gridwave panicked, which is a bug in it".to_owned(), abi::INTERNAL),
        };
        let message = CString::new(message).unwrap_or_default();
        (context.api.create_error)(&mut Headed::new(NewError { message: message.as_ptr(), code }))
    }
}

fn code_of(kind: ErrorKind) -> c_int {
    match kind {
        ErrorKind::InvalidArgument | ErrorKind::DeviceMismatch | ErrorKind::Unsupported => {
            abi::INVALID_ARGUMENT
        }
        ErrorKind::OutOfMemory => abi::RESOURCE_EXHAUSTED,
        _ => abi::INTERNAL,
    }
}

fn refusal(message: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// # Safety
///
/// The frame must be valid.
unsafe fn routine_of(frame: &Frame) -> Result<Arc<Work>> {
    let attributes = &frame.attributes.fields;
    // SAFETY: The caller's promise, and the check of the attribute's kind.
    let name = unsafe {
        (attributes.count == 1 && *attributes.kinds == abi::STRING_ATTRIBUTE)
            .then(|| slice::from_raw_parts((**attributes.items).start, (**attributes.items).len))
    };
    name.and_then(|name| routines::find(str::from_utf8(name).ok()?)).ok_or_else(|| {
        refusal("this program was traced in another process; trace it again in this one")
    })
}

/// # Safety
///
/// The frame must be valid, with buffers on the `device`.
unsafe fn execute(routine: &Work, frame: &Frame, device: &Device) -> Result<()> {
    // SAFETY: The caller's promise.
    let (inputs, outputs) = unsafe {
        (arrays(&frame.arguments.fields, device)?, arrays(&frame.results.fields, device)?)
    };
    let [output] = &outputs[..] else { return Err(refusal("a routine has one result")) };
    // SAFETY: XLA gives each result memory of its own, in C order.
    let result = routine(&unsafe { Run::compiled(&inputs, output) })?;
    if result.shape() != output.shape() {
        return Err(refusal(
            "the arrays' shapes do not fit together; call the function outside jit for details",
        ));
    }
    // SAFETY: As above. It does nothing if the result is there already.
    unsafe { output.assign_through(&result.term()) }
}

/// # Safety
///
/// As for [`execute`]. The arrays must not outlast the call.
unsafe fn arrays(buffers: &Buffers, device: &Device) -> Result<Vec<Tensor>> {
    let array = |number| {
        // SAFETY: The caller's promise.
        unsafe {
            let buffer = &(**buffers.items.add(number)).fields;
            let shape = Vec::from_iter(
                (0..buffer.rank as usize).map(|axis| *buffer.lengths.add(axis) as usize),
            );
            let known = TYPES.iter().find(|known| known.0 == buffer.dtype);
            let dtype = known.ok_or_else(|| refusal("Gridwave lacks an array's type"))?.1;
            let address = buffer.data.expose_provenance();
            Offer { device, dtype, shape: &shape, strides: None, address }
                .accept(Arc::new(()), Reuse::AfterCall)
        }
    };
    (0..buffers.count as usize).map(array).collect()
}
