//! The usual call: one ordinary array in, and a new one of its library out.
//!
//! Whatever is unusual gives `None`, and the package then takes its general way, which also explains
//! what is wrong.

use std::sync::Arc;

use gridwave::dynamic::hal::{Layout, Reuse, Strides};
use gridwave::dynamic::{Destination, Offer, Tensor};
use numpy::ndarray::ArrayViewD;
use numpy::{
    Complex32, Complex64, PyArrayDescrMethods, PyArrayDyn, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyList, PyTuple};
use smallvec::SmallVec;

use crate::device::Device;
use crate::dlpack::Loan;
use crate::error::Result;
use crate::location::{Location, TYPES};
use crate::types::DType;
use crate::{job, queue, values};

/// A larger result on the host comes from Gridwave's pool, which spares the faults of fresh pages.
const HOST_BYTES: usize = 256 << 10;

/// The halves that scatters by an index keep, and those that FFTs do.
pub const HALVES: &[DType] = &[DType::F16, DType::BF16];
pub const STORED: &[DType] = &[DType::F16, DType::BF16, DType::ComplexF16];

/// An argument, for the length of a call.
pub struct Input<'a, 'py> {
    pub tensor: Tensor,
    array: &'a Bound<'py, PyAny>,
    /// The package's object for the array's library.
    library: &'a Bound<'py, PyAny>,
    owner: Owner,
    queue: Option<gridwave::Queue>,
}

/// Whose array an argument is, and so its result.
#[derive(PartialEq)]
enum Owner {
    NumPy,
    Gridwave,
    Other,
}

impl<'a, 'py> Input<'a, 'py> {
    /// A real or complex `array`, which belongs to the package's `library` if that is not `None`.
    pub fn new(
        library: &'a Bound<'py, PyAny>,
        array: &'a Bound<'py, PyAny>,
    ) -> Result<Option<Self>> {
        Self::keeping(&[], library, array)
    }

    /// The same, or one of the halves that an operation `keeps` as they are.
    pub fn keeping(
        keeps: &[DType],
        library: &'a Bound<'py, PyAny>,
        array: &'a Bound<'py, PyAny>,
    ) -> Result<Option<Self>> {
        let suits = |dtype: DType| dtype.precision().is_some() || keeps.contains(&dtype);
        Ok(Self::of_any_type(library, array)?.filter(|own| suits(own.tensor.dtype())))
    }

    /// Another array of the same class, which lies on the same device.
    pub fn companion(&self, array: &Bound<'py, PyAny>) -> Result<Option<Tensor>> {
        let is_alike = array.get_type().is(self.array.get_type());
        let other = if is_alike { Input::of_any_type(self.library, array)? } else { None };
        Ok(other.map(|other| other.tensor).filter(|other| other.device() == self.tensor.device()))
    }

    fn of_any_type(
        library: &'a Bound<'py, PyAny>,
        array: &'a Bound<'py, PyAny>,
    ) -> Result<Option<Self>> {
        let (py, of) =
            (array.py(), |owner, queue, tensor| Self { tensor, array, library, owner, queue });
        if let Ok(host) = array.cast_exact::<PyUntypedArray>() {
            return Ok(of_numpy(host).map(|tensor| of(Owner::NumPy, None, tensor)));
        }
        if library.is_none() {
            return Ok(None);
        }
        let found = library.call_method1(intern!(py, "locate"), (array,))?;
        if found.is_none() {
            return Ok(None);
        }
        if let Ok(own) = found.cast_exact::<values::Tensor>() {
            return Ok(Some(of(Owner::Gridwave, None, own.get().array.clone())));
        }
        let location = if found.is_instance_of::<PyBool>() {
            Location::exchanged(array)
        } else {
            Some(Location::told(&found)?)
        };
        let Some(Location { address, shape, dtype, index, stream }) = location else {
            return Ok(None);
        };
        let device = if index < 0 { gridwave::Device::cpu() } else { Device::cuda(py, index)?.0 };
        let queue =
            (index >= 0).then(|| queue::of_library(library, &device, stream, index as usize));
        let queue = queue.transpose()?.map(|queue| queue.0);
        let tensor = at(Offer { device: &device, dtype, shape: &shape, strides: None, address });
        Ok(tensor.map(|tensor| of(Owner::Other, queue, tensor)))
    }

    /// The first array of a `points` argument of the `library`, and each coordinate.
    pub fn points(
        library: &'a Bound<'py, PyAny>,
        points: &'a Bound<'py, PyAny>,
        arrays: &'a mut SmallVec<[Bound<'py, PyAny>; 3]>,
    ) -> Result<Option<(Self, Vec<Tensor>)>> {
        let Ok(tuple) = points.cast_exact::<PyTuple>() else {
            let Some(whole) = Self::new(library, points)? else { return Ok(None) };
            let axes = match *whole.tensor.shape() {
                [_] => vec![whole.tensor.clone()],
                [rows @ 1..=3, _] => {
                    let row = |row| whole.tensor.index_axis(0, row);
                    (0..rows).map(row).collect::<gridwave::Result<_>>()?
                }
                _ => return Ok(None),
            };
            return Ok(Some((whole, axes)).filter(|(whole, _)| whole.is_real()));
        };
        arrays.extend(tuple.iter().take(4));
        let (arrays, mut inputs): (&'a [_], Vec<Self>) = (arrays, Vec::new());
        for array in arrays.iter().take(3) {
            let is_alike = array.get_type().is(arrays[0].get_type());
            inputs.extend(if is_alike { Self::new(library, array)? } else { None });
        }
        let axes = Vec::from_iter(inputs.iter().map(|input| input.tensor.clone()));
        let agree = |first: &Self| {
            let is_like = |axis: &Tensor| {
                (axis.dtype(), axis.shape(), axis.device())
                    == (first.tensor.dtype(), first.tensor.shape(), first.tensor.device())
            };
            axes.len() == tuple.len() && axes.iter().all(is_like) && axes[0].shape().len() == 1
        };
        let first = inputs.into_iter().next().filter(|first| first.is_real() && agree(first));
        Ok(first.map(|first| (first, axes)))
    }

    fn is_real(&self) -> bool {
        matches!(self.tensor.dtype(), DType::F32 | DType::F64)
    }

    /// Does `work` on the input's queue.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> gridwave::Result<T> + Send) -> Result<T> {
        let queue = &self.queue;
        job::run(self.array.py(), || match queue {
            Some(queue) => Ok(queue.scope(work)?),
            None => Ok(work()?),
        })
    }

    /// A new array of the input's library, which `fill` writes all of.
    pub fn result(
        &self,
        dtype: DType,
        shape: &[usize],
        fill: impl FnOnce(Destination<'_>) -> gridwave::Result<()> + Send,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let Self { tensor, array, library, owner, .. } = self;
        let (py, device) = (array.py(), tensor.device());
        let bytes = shape.iter().try_fold(dtype.size(), |bytes, &length| bytes.checked_mul(length));
        let bytes = bytes.filter(|bytes| (1..=isize::MAX as usize).contains(bytes));
        let kind = TYPES.iter().position(|&known| known == dtype);
        let Some((kind, bytes)) = kind.zip(bytes) else { return Ok(None) };
        if *owner == Owner::Gridwave || device.is_cpu() && bytes > HOST_BYTES {
            let made = self.run(|| Tensor::written_by(fill, shape, dtype, device))?;
            let made = values::Tensor::from(made);
            return Ok(Some(match owner {
                Owner::NumPy => new_numpy(py, dtype, shape, Some(Loan::new(&made)?))?.0,
                _ => library.call_method1(intern!(py, "give"), (made,))?,
            }));
        }
        let (array, address) = if *owner == Owner::NumPy {
            new_numpy(py, dtype, shape, None)?
        } else {
            let is_alike = (dtype, shape) == (tensor.dtype(), tensor.shape());
            let lengths = (!is_alike).then(|| PyTuple::new(py, shape)).transpose()?;
            let made = library.call_method1(intern!(py, "empty"), (array, lengths, kind))?;
            let Some(made) = made.extract()? else { return Ok(None) };
            made
        };
        let Some(output) = at(Offer { device, dtype, shape, strides: None, address }) else {
            return Ok(None);
        };
        // SAFETY: The array is new and in C order.
        let output = unsafe { Destination::through(output) };
        self.run(|| fill(output))?;
        Ok(Some(array))
    }
}

/// One of Python's own integers, or a tuple or a list of them.
pub fn integers<T: TryFrom<i64>>(given: &Bound<'_, PyAny>) -> Option<SmallVec<[T; 4]>> {
    let exact = |item: &Bound<'_, PyAny>| {
        item.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()?.try_into().ok()
    };
    match (given.cast_exact::<PyTuple>(), given.cast_exact::<PyList>()) {
        (Ok(tuple), _) => tuple.iter_borrowed().map(|item| exact(&item)).collect(),
        (_, Ok(list)) => list.iter().map(|item| exact(&item)).collect(),
        _ => Some([exact(given)?].into_iter().collect()),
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

/// The `array` of reals, complex numbers or signed integers, while the caller holds on to it.
fn of_numpy(array: &Bound<'_, PyUntypedArray>) -> Option<Tensor> {
    let dtype = match (array.dtype().char(), array.dtype().itemsize()) {
        (b'f', _) => DType::F32,
        (b'd', _) => DType::F64,
        (b'F', _) => DType::ComplexF32,
        (b'D', _) => DType::ComplexF64,
        (b'i' | b'l' | b'q', 4) => DType::I32,
        (b'l' | b'q', 8) => DType::I64,
        _ => return None,
    };
    let (kind, size) = (array.dtype(), dtype.size() as isize);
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

/// A C-ordered array and its address: on a `loan` of just such memory, or else with any contents.
fn new_numpy<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    loan: Option<Loan>,
) -> Result<(Bound<'py, PyAny>, usize)> {
    let loan = loan.map(|loan| Bound::new(py, loan)).transpose()?;
    fn new<'py, T: numpy::Element>(
        py: Python<'py>,
        shape: &[usize],
        loan: Option<Bound<'py, Loan>>,
    ) -> (Bound<'py, PyAny>, usize) {
        // SAFETY: The elements are numbers, and nothing reads new ones before they are written. A loan
        // holds those of the shape, and the array keeps it.
        let array = unsafe {
            match loan {
                None => PyArrayDyn::<T>::new(py, shape, false),
                Some(loan) => {
                    let first = std::ptr::with_exposed_provenance(loan.get().address());
                    let view = ArrayViewD::from_shape_ptr(shape, first);
                    PyArrayDyn::borrow_from_array(&view, loan.into_any())
                }
            }
        };
        let address = numpy::PyArrayMethods::data(&array).expose_provenance();
        (array.into_any(), address)
    }
    Ok(match dtype {
        DType::F32 => new::<f32>(py, shape, loan),
        DType::F64 => new::<f64>(py, shape, loan),
        DType::ComplexF32 => new::<Complex32>(py, shape, loan),
        _ => new::<Complex64>(py, shape, loan),
    })
}
