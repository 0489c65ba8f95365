//! Where a usual array of another library lies.

use dlpark::TensorRef;
use dlpark::ffi::{DLDeviceType as Place, DLTensor};
use dlpark::python::consumer::exchange::ExchangeApi;
use gridwave::dynamic::hal::Shape;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::dlpack::dtype_of;
use crate::types::DType;

/// The usual types, by their numbers in the package.
pub const TYPES: [DType; 9] = {
    use DType::{BF16, ComplexF16, ComplexF32, ComplexF64, F16, F32, F64, I32, I64};
    [F32, F64, ComplexF32, ComplexF64, I32, I64, F16, BF16, ComplexF16]
};

/// That of an array in C order.
pub struct Location {
    pub address: usize,
    pub shape: Shape,
    pub dtype: DType,
    /// That of its CUDA device, or -1 on the host.
    pub index: i32,
    /// Its library's current one on that device.
    pub stream: usize,
}

impl Location {
    /// From the tuple that one of the package's libraries gives.
    pub fn told(found: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (address, lengths, kind, index, stream): (_, Bound<'_, PyTuple>, usize, _, _) =
            found.extract()?;
        let shape = lengths.iter().map(|length| length.extract()).collect::<PyResult<_>>()?;
        Ok(Self { address, shape, dtype: TYPES[kind], index, stream })
    }

    /// By the C functions of DLPack's exchange, if the array's type has them and it is usual.
    pub fn exchanged(array: &Bound<'_, PyAny>) -> Option<Self> {
        let read = |view: &DLTensor, stream: *mut _| {
            // SAFETY: The producer has just filled the view, which is valid for this call.
            let view = unsafe { TensorRef::from_raw(view) }.ok()?;
            let index = match view.device().device_type {
                Place::CPU => -1,
                Place::CUDA => view.device().device_id,
                _ => return None,
            };
            let dtype = dtype_of(view.dtype()).filter(|dtype| TYPES.contains(dtype))?;
            let start = Some(view.data_ptr().expose_provenance()).filter(|&start| start != 0)?;
            view.is_compact().ok()?.then(|| Self {
                address: start + view.byte_offset() as usize,
                shape: view.shape().iter().map(|&length| length as usize).collect(),
                dtype,
                index,
                stream: <*mut _>::expose_provenance(stream),
            })
        };
        let exchange = ExchangeApi::from_object(array.as_borrowed()).ok()??;
        exchange.with_tensor_view_no_sync(array.as_borrowed(), read).ok()?
    }
}
