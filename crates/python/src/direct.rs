//! The usual call: one ordinary array in, and a new one of its library out.
//!
//! Whatever is unusual gives `None`, and the package then takes its general way, which also explains
//! what is wrong.

use std::sync::Arc;

use gridwave::dynamic::hal::{Layout, Reuse, Shape, Strides};
use gridwave::dynamic::{Destination, Offer, Tensor};
use numpy::{
    Complex32, Complex64, PyArrayDescrMethods, PyArrayDyn, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::error::Result;
use crate::types::DType;
use crate::{job, queue};

/// The types, by their numbers in the package.
const TYPES: [DType; 4] = [DType::F32, DType::F64, DType::ComplexF32, DType::ComplexF64];

/// A larger result on the host comes from Gridwave's pool, which spares the faults of fresh pages.
const HOST_BYTES: usize = 256 << 10;

/// An argument, for the length of a call.
pub struct Input<'a, 'py> {
    pub tensor: Tensor,
    array: &'a Bound<'py, PyAny>,
    /// None for NumPy.
    library: Option<&'a Bound<'py, PyAny>>,
    queue: Option<gridwave::Queue>,
}

impl<'a, 'py> Input<'a, 'py> {
    /// `array`, which belongs to the package's `library` if that is not `None`.
    pub fn new(
        library: &'a Bound<'py, PyAny>,
        array: &'a Bound<'py, PyAny>,
    ) -> Result<Option<Self>> {
        if let Ok(host) = array.cast_exact::<PyUntypedArray>() {
            return Ok(of_numpy(host).map(|tensor| Self {
                tensor,
                array,
                library: None,
                queue: None,
            }));
        }
        let py = array.py();
        if library.is_none() {
            return Ok(None);
        }
        let found = library.call_method1(intern!(py, "locate"), (array,))?;
        if found.is_none() {
            return Ok(None);
        }
        let (address, lengths, dtype, index, stream): (_, Bound<'_, PyTuple>, usize, i32, _) =
            found.extract()?;
        let shape: Shape =
            lengths.iter().map(|length| length.extract()).collect::<PyResult<_>>()?;
        let device = if index < 0 { gridwave::Device::cpu() } else { Device::cuda(py, index)?.0 };
        let queue =
            (index >= 0).then(|| queue::of_library(library, &device, stream, index as usize));
        let queue = queue.transpose()?.map(|queue| queue.0);
        let tensor = at(Offer {
            device: &device,
            dtype: TYPES[dtype],
            shape: &shape,
            strides: None,
            address,
        });
        Ok(tensor.map(|tensor| Self { tensor, array, library: Some(library), queue }))
    }

    /// A new array of the input's library, which `fill` writes all of.
    pub fn result(
        &self,
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(Destination<'_>) -> gridwave::Result<()> + Send,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let (py, device) = (self.array.py(), self.tensor.device());
        let bytes = shape.iter().try_fold(dtype.size(), |bytes, &length| bytes.checked_mul(length));
        let most = if device.is_cpu() { HOST_BYTES } else { isize::MAX as usize };
        let kind = TYPES.iter().position(|&known| known == dtype);
        let Some(kind) = kind.filter(|_| bytes.is_some_and(|bytes| (1..=most).contains(&bytes)))
        else {
            return Ok(None);
        };
        let (array, address) = match self.library {
            None => new_numpy(py, dtype, shape),
            Some(library) => {
                let is_alike = (dtype, shape) == (self.tensor.dtype(), self.tensor.shape());
                let lengths = (!is_alike).then(|| PyTuple::new(py, shape)).transpose()?;
                let arguments = (self.array, lengths, kind);
                let made = library.call_method1(intern!(py, "empty"), arguments)?;
                let Some(made) = made.extract()? else { return Ok(None) };
                made
            }
        };
        let Some(output) = at(Offer { device, dtype, shape, strides: None, address }) else {
            return Ok(None);
        };
        // SAFETY: The array is new and in C order.
        let (queue, output) = (&self.queue, unsafe { Destination::through(output) });
        job::run(py, || match queue {
            Some(queue) => Ok(queue.scope(|| fill(output))?),
            None => Ok(fill(output)?),
        })?;
        Ok(Some(array))
    }
}

/// The C-ordered array that a library has told of, and that the caller holds on to.
fn at(offer: Offer<'_>) -> Option<Tensor> {
    if offer.address == 0 || !offer.is_aligned() || offer.shape.contains(&0) {
        return None;
    }
    let first = std::ptr::with_exposed_provenance(offer.address);
    // SAFETY: The library vouches for the memory while its array lives, which outlasts the call.
    unsafe {
        match offer.device.is_cpu() {
            true => Some(Tensor::borrowed(first, offer.dtype, Layout::contiguous(offer.shape))),
            false => offer.accept(Arc::new(()), Reuse::AfterCall).ok(),
        }
    }
}

fn of_numpy(array: &Bound<'_, PyUntypedArray>) -> Option<Tensor> {
    let kind = array.dtype();
    let dtype = TYPES[b"fdFD".iter().position(|&letter| letter == kind.char())?];
    let size = dtype.size() as isize;
    let is_usual =
        kind.is_native_byteorder() == Some(true) && array.is_aligned() && !array.is_empty();
    let step = |&bytes: &isize| (bytes % size == 0).then_some(bytes / size);
    let strides: Strides = array.strides().iter().map(step).collect::<Option<_>>()?;
    let layout = Layout { shape: array.shape().into(), strides, offset: 0 };
    let is_usual = is_usual && layout.rank() <= gridwave::dynamic::hal::MAX_RANK;
    // SAFETY: The elements are aligned, and NumPy keeps them in place while the caller holds the array.
    is_usual.then(|| unsafe {
        Tensor::borrowed(
            (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast(),
            dtype,
            layout,
        )
    })
}

/// An array with arbitrary contents, and their address.
fn new_numpy<'py>(py: Python<'py>, dtype: DType, shape: &[usize]) -> (Bound<'py, PyAny>, usize) {
    fn new<'py, T: numpy::Element>(py: Python<'py>, shape: &[usize]) -> (Bound<'py, PyAny>, usize) {
        // SAFETY: The elements are numbers, and nothing reads them before they are written.
        let array = unsafe { PyArrayDyn::<T>::new(py, shape, false) };
        let address = numpy::PyArrayMethods::data(&array).expose_provenance();
        (array.into_any(), address)
    }
    match dtype {
        DType::F32 => new::<f32>(py, shape),
        DType::F64 => new::<f64>(py, shape),
        DType::ComplexF32 => new::<Complex32>(py, shape),
        _ => new::<Complex64>(py, shape),
    }
}
