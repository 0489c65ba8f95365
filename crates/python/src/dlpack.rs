//! Borrows and lends memory through DLPack's capsules, of version 1 and of the older form.

use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;

use dlpark::DlpackFlags as Flags;
use dlpark::ffi::{
    DLDataType, DLDataTypeCode as Code, DLDevice, DLDeviceType as Place, DLManagedTensor as Legacy,
    DLManagedTensorVersioned as Versioned, DLPackVersion, DLTensor,
};
use gridwave::dynamic::hal::Reuse;
use gridwave::dynamic::{self, Offer};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::device::Device;
use crate::error::{Failure, Result};
use crate::types::DType;
use crate::values::Tensor;

/// Each type with DLPack's code for its kind, and NumPy's letter.
const KINDS: [(DType, Code, char); 14] = [
    (DType::Bool, Code::BOOL, 'b'),
    (DType::U8, Code::UINT, 'u'),
    (DType::I16, Code::INT, 'i'),
    (DType::U16, Code::UINT, 'u'),
    (DType::I32, Code::INT, 'i'),
    (DType::U32, Code::UINT, 'u'),
    (DType::I64, Code::INT, 'i'),
    (DType::F16, Code::FLOAT, 'f'),
    (DType::BF16, Code::BFLOAT, 'V'),
    (DType::F32, Code::FLOAT, 'f'),
    (DType::F64, Code::FLOAT, 'f'),
    (DType::ComplexF16, Code::COMPLEX, 'V'),
    (DType::ComplexF32, Code::COMPLEX, 'c'),
    (DType::ComplexF64, Code::COMPLEX, 'c'),
];

/// What the two forms share.
trait Managed: Sized + 'static {
    /// The names of a capsule before and after it is consumed.
    const NAMES: [&'static CStr; 2];

    fn new(dl_tensor: DLTensor, flags: Flags, deleter: unsafe extern "C" fn(*mut Self)) -> Self;
    /// None for a later major version, which may lay them out otherwise.
    fn contents(&self) -> Option<(&DLTensor, Flags)>;
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Legacy {
    const NAMES: [&'static CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(dl_tensor: DLTensor, _: Flags, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { dl_tensor, manager_ctx: ptr::null_mut(), deleter: Some(deleter) }
    }

    fn contents(&self) -> Option<(&DLTensor, Flags)> {
        Some((&self.dl_tensor, Flags::empty()))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&'static CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(dl_tensor: DLTensor, flags: Flags, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self {
            version: DLPackVersion { major: 1, minor: 0 },
            manager_ctx: ptr::null_mut(),
            deleter: Some(deleter),
            flags,
            dl_tensor,
        }
    }

    fn contents(&self) -> Option<(&DLTensor, Flags)> {
        (self.version.major == 1).then_some((&self.dl_tensor, self.flags))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

/// Gives a tensor back to its producer when dropped.
struct Owned<M: Managed>(*mut M);

// SAFETY: DLPack lets any thread call a deleter, and nothing else is done with the pointer.
unsafe impl<M: Managed> Send for Owned<M> {}
// SAFETY: As above.
unsafe impl<M: Managed> Sync for Owned<M> {}

impl<M: Managed> Drop for Owned<M> {
    fn drop(&mut self) {
        // SAFETY: The tensor lives until its deleter is called, which only this does.
        unsafe { (*self.0).deleter().into_iter().for_each(|delete| delete(self.0)) };
    }
}

/// The tensor in `capsule`, if that has this form and is not consumed.
///
/// # Safety
///
/// `capsule` must be a live object, and the GIL held.
unsafe fn peek<M: Managed>(capsule: *mut ffi::PyObject) -> Option<*mut M> {
    let name = M::NAMES[0].as_ptr();
    // SAFETY: Any object may be asked, and a valid capsule gives its pointer.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, name) == 1)
            .then(|| ffi::PyCapsule_GetPointer(capsule, name).cast())
    }
}

pub fn dtype_of(DLDataType { code, bits, lanes }: DLDataType) -> Option<DType> {
    let is_match =
        |kind: &&(DType, Code, char)| (kind.1, kind.0.size() * 8, 1) == (code, bits.into(), lanes);
    KINDS.iter().find(is_match).map(|kind| kind.0)
}

fn refusal(message: impl Into<String>) -> Failure {
    PyBufferError::new_err(message.into()).into()
}

/// Consumes a capsule. If the `owner_waits`, the caller orders the producer's stream after the
/// device's before the last handle goes. A `BufferError` means that a copy may be accepted.
#[pyfunction]
pub fn from_capsule(
    capsule: &Bound<'_, PyAny>,
    owner_waits: bool,
    is_read_only: bool,
) -> Result<Tensor> {
    // SAFETY: The capsule is alive, and the GIL is held.
    let forms = unsafe { (peek::<Versioned>(capsule.as_ptr()), peek::<Legacy>(capsule.as_ptr())) };
    let tensor = match forms {
        (Some(managed), _) => consume(capsule, managed, owner_waits),
        (_, Some(managed)) => consume(capsule, managed, owner_waits),
        _ => Err(refusal("this is no unused DLPack capsule; export the array again")),
    }?;
    Ok(Tensor { is_read_only: tensor.is_read_only || is_read_only, ..tensor })
}

fn consume<M: Managed>(
    capsule: &Bound<'_, PyAny>,
    managed: *mut M,
    owner_waits: bool,
) -> Result<Tensor> {
    // SAFETY: The capsule's name says what it holds, and the new name makes that ours.
    let (contents, owner) = unsafe {
        ffi::PyCapsule_SetName(capsule.as_ptr(), M::NAMES[1].as_ptr());
        ((*managed).contents(), Owned(managed))
    };
    let (found, flags) =
        contents.ok_or_else(|| refusal("the array is in a DLPack version after 1"))?;
    let device = match found.device.device_type {
        Place::CPU | Place::CUDAHOST => gridwave::Device::cpu(),
        Place::CUDA | Place::CUDAMANAGED => Device::cuda(capsule.py(), found.device.device_id)?.0,
        Place(other) => {
            return Err(refusal(format!(
                "the array is on DLPack's device type {other}; move it to the CPU or to CUDA"
            )));
        }
    };
    let DLDataType { code, bits, .. } = found.dtype;
    let dtype = dtype_of(found.dtype).ok_or_else(|| {
        refusal(format!(
            "Gridwave lacks DLPack's type {} of {bits} bits; convert the array",
            code.0
        ))
    })?;
    let rank = usize::try_from(found.ndim).map_err(|_| refusal("the array's rank is negative"))?;
    let numbers = |start: *mut i64| {
        // SAFETY: The shape, and the strides if there are any, have a number for each axis.
        (0..rank).map(move |axis| unsafe { *start.add(axis) })
    };
    // A negative length becomes one that is refused as too large.
    let shape = Vec::from_iter(numbers(found.shape).map(|length| length as usize));
    // CuPy divides a negative stride in bytes as an unsigned number. This undoes that.
    let size = dtype.size() as isize;
    let signed = |stride: i64| (stride as isize).wrapping_mul(size) / size;
    let strides =
        (!found.strides.is_null()).then(|| Vec::from_iter(numbers(found.strides).map(signed)));
    let address = found.data.expose_provenance().wrapping_add(found.byte_offset as usize);
    let offer =
        Offer { device: &device, dtype, shape: &shape, strides: strides.as_deref(), address };
    if !offer.is_aligned() {
        return Err(refusal(format!("the array at {address:#x} is not aligned; copy it")));
    }
    let reuse = if owner_waits { Reuse::AfterCall } else { Reuse::Unordered };
    // SAFETY: The producer vouches for the memory until its deleter is called.
    let array = unsafe { offer.accept(Arc::new(owner), reuse) }?;
    Ok(Tensor { array, is_read_only: flags.contains(Flags::READ_ONLY) })
}

/// A lent tensor, whose first field is what the consumer sees.
#[repr(C)]
struct Lent<M> {
    managed: M,
    _numbers: Vec<i64>,
    _loan: dynamic::Loan,
}

fn lend(tensor: &Tensor) -> Result<dynamic::Loan> {
    tensor.array.lend()?.ok_or_else(|| {
        let device = tensor.array.device();
        refusal(format!(
            "no other library can see {device}; copy with to_device(\"cpu\") or numpy()"
        ))
    })
}

fn kind_of(dtype: DType) -> (Code, char) {
    KINDS.iter().find(|kind| kind.0 == dtype).map(|kind| (kind.1, kind.2)).expect("all are listed")
}

/// A capsule for `tensor`. The caller orders the consumer's stream.
#[pyfunction]
pub fn to_capsule<'py>(
    py: Python<'py>,
    tensor: &Tensor,
    is_versioned: bool,
    is_copy: bool,
) -> Result<Bound<'py, PyAny>> {
    let mut flags = Flags::empty();
    flags.set(Flags::READ_ONLY, tensor.is_read_only);
    flags.set(Flags::IS_COPIED, is_copy);
    let wrap = if is_versioned { wrap::<Versioned> } else { wrap::<Legacy> };
    wrap(py, lend(tensor)?, flags)
}

fn wrap<M: Managed>(py: Python<'_>, loan: dynamic::Loan, flags: Flags) -> Result<Bound<'_, PyAny>> {
    unsafe extern "C" fn delete<M>(managed: *mut M) {
        // SAFETY: It is the first field of the box below, and a consumer deletes it once.
        drop(unsafe { Box::from_raw(managed.cast::<Lent<M>>()) });
    }

    unsafe extern "C" fn delete_if_unused<M: Managed>(capsule: *mut ffi::PyObject) {
        // SAFETY: Python calls this with the GIL, before it frees the capsule.
        drop(unsafe { peek::<M>(capsule) }.map(Owned));
    }

    let array = loan.array();
    let (rank, dtype) = (array.shape().len(), array.dtype());
    let lengths = array.shape().iter().map(|&length| length as i64);
    let numbers = Vec::from_iter(lengths.chain(array.strides().iter().map(|&step| step as i64)));
    let index = array.device().name().strip_prefix("cuda:").and_then(|index| index.parse().ok());
    let device_type = if index.is_some() { Place::CUDA } else { Place::CPU };
    let description = DLTensor {
        data: ptr::with_exposed_provenance_mut(loan.address()),
        device: DLDevice { device_type, device_id: index.unwrap_or(0) },
        ndim: rank as i32,
        dtype: DLDataType { code: kind_of(dtype).0, bits: 8 * dtype.size() as u8, lanes: 1 },
        shape: numbers.as_ptr().cast_mut(),
        strides: numbers[rank..].as_ptr().cast_mut(),
        byte_offset: 0,
    };
    let managed = M::new(description, flags, delete::<M>);
    let lent = Box::into_raw(Box::new(Lent { managed, _numbers: numbers, _loan: loan }));
    let owner = Owned(lent.cast::<M>());
    // SAFETY: The name is static, and the capsule takes over the tensor if it can be made.
    let capsule = unsafe {
        let made =
            ffi::PyCapsule_New(lent.cast(), M::NAMES[0].as_ptr(), Some(delete_if_unused::<M>));
        Bound::from_owned_ptr_or_err(py, made)?
    };
    std::mem::forget(owner);
    Ok(capsule)
}

/// A CPU tensor's memory for `numpy.asarray`. Before 2.2.5, NumPy's DLPack arrays are read-only.
#[pyclass(frozen, module = "gridwave._core")]
pub struct Loan {
    loan: dynamic::Loan,
    is_read_only: bool,
}

#[pymethods]
impl Loan {
    #[new]
    pub fn new(tensor: &Tensor) -> Result<Self> {
        let device = tensor.array.device();
        if !device.is_cpu() {
            return Err(refusal(format!("NumPy cannot see {device}; copy with numpy()")));
        }
        Ok(Self { loan: lend(tensor)?, is_read_only: tensor.is_read_only })
    }

    #[getter]
    pub fn address(&self) -> usize {
        self.loan.address()
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (array, interface) = (self.loan.array(), PyDict::new(py));
        let (size, letter) = (array.dtype().size(), kind_of(array.dtype()).1);
        let strides = array.strides().iter().map(|stride| stride * size as isize);
        let is_read_only = self.is_read_only || array.may_repeat_elements();
        interface.set_item(pyo3::intern!(py, "version"), 3)?;
        interface.set_item(pyo3::intern!(py, "typestr"), format!("={letter}{size}"))?;
        interface.set_item(pyo3::intern!(py, "shape"), PyTuple::new(py, array.shape())?)?;
        interface.set_item(pyo3::intern!(py, "strides"), PyTuple::new(py, strides)?)?;
        interface.set_item(pyo3::intern!(py, "data"), (self.loan.address(), is_read_only))?;
        Ok(interface)
    }
}
