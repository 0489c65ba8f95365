//! Devices, which stay open once Python has used them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use gridwave::dynamic;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::Result;
use crate::job;
use crate::queue::{self, Queue, live_stream};

/// Another library's arrays do not hold a device open, and reopening it would lose its kernels.
/// The lock is taken only with the GIL, so no fork can inherit it.
fn kept() -> MutexGuard<'static, Vec<gridwave::Device>> {
    static KEPT: Mutex<Vec<gridwave::Device>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The CPU or one GPU: "cpu", "cuda", "cuda:N", "wgpu" or "wgpu:N".
///
/// Making one loads that GPU's libraries, and raises UnavailableError with a remedy if it cannot.
/// Wherever a device is asked for, its name will do.
///
/// >>> device = gw.Device("cpu")
/// >>> device == "cpu", device.supports_float64
/// (True, True)
/// >>> device.synchronize()
/// >>> device.limit_pool(1 << 30)
/// >>> device.clear_caches()
/// >>> device.memory_usage()["pooled"]
/// 0
/// >>> device.release()
#[pyclass(frozen, from_py_object, module = "gridwave")]
#[derive(Clone)]
pub struct Device(pub gridwave::Device);

impl Device {
    /// The CUDA device with this `index`, quickly if it is known.
    pub fn cuda(py: Python<'_>, index: i32) -> Result<Self> {
        let number = |device: &gridwave::Device| device.name().strip_prefix("cuda:")?.parse().ok();
        let known = kept().iter().find(|device| number(device) == Some(index)).cloned();
        known.map_or_else(|| Self::new(py, &format!("cuda:{index}")), |device| Ok(Self(device)))
    }
}

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python<'_>, name: &str) -> Result<Self> {
        let device = job::run(py, || Ok(gridwave::Device::open(name)?))?;
        let mut kept = kept();
        if !kept.contains(&device) {
            kept.push(device.clone());
        }
        Ok(Self(device))
    }

    /// The full name, such as "cuda:0".
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The hardware's name.
    #[getter]
    fn product(&self) -> &str {
        self.0.product()
    }

    /// Whether the device computes in float64. Every device can store it.
    #[getter]
    fn supports_float64(&self) -> bool {
        self.0.supports_f64()
    }

    /// Whether the device computes in int64. Every device can store it.
    #[getter]
    fn supports_int64(&self) -> bool {
        self.0.supports_i64()
    }

    /// Waits for all queued work. Reading an array waits by itself, so this is for timing.
    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        job::run(py, || Ok(self.0.synchronize()?))
    }

    /// The bytes "in_use", their "peak", those "pooled" for reuse, and the count of "allocations".
    fn memory_usage(&self) -> std::collections::BTreeMap<&'static str, u64> {
        let usage = self.0.memory_usage();
        let bytes = [("in_use", usage.in_use), ("peak", usage.peak), ("pooled", usage.pooled)];
        let bytes = bytes.map(|(name, bytes)| (name, bytes as u64));
        bytes.into_iter().chain([("allocations", usage.allocations)]).collect()
    }

    /// Keeps at most `size` bytes of freed memory for reuse, and gives the rest back. What
    /// goes unused for about two seconds is given back in any case.
    fn limit_pool(&self, py: Python<'_>, size: usize) -> Result<()> {
        job::run(py, || {
            self.0.limit_pool(size);
            Ok(())
        })
    }

    /// Frees pooled memory, and forgets cached kernels and tables and the peak of memory use.
    fn clear_caches(&self, py: Python<'_>) -> Result<()> {
        job::run(py, || {
            self.0.clear_caches();
            Ok(())
        })
    }

    /// Lets the device close as soon as no Device, array or plan refers to it. Its name then opens
    /// it anew, which is the way back from a lost wgpu device.
    fn release(&self) {
        kept().retain(|device| *device != self.0);
        queue::forget(&self.0);
    }

    /// The handle of the CUDA stream that this thread's calls use on the device, or None.
    #[getter]
    fn _stream(&self) -> Option<usize> {
        self.0.raw_stream()
    }

    /// The queue on a `library`'s current CUDA stream, with memory from its allocator.
    fn _queue(&self, library: &Bound<'_, PyAny>, stream: usize, index: usize) -> Result<Queue> {
        queue::of_library(library, &self.0, stream, index)
    }

    /// Makes later work wait for what a live CUDA stream holds now.
    fn _follow(&self, py: Python<'_>, stream: usize) -> Result<()> {
        job::run(py, || Ok(self.0.follow(&live_stream(stream))?))
    }

    /// Makes later work on a live CUDA stream wait for what is queued now.
    fn _lead(&self, py: Python<'_>, stream: usize) -> Result<()> {
        job::run(py, || Ok(self.0.lead(&live_stream(stream))?))
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> bool {
        match other.cast::<Self>() {
            Ok(other) => self.0 == other.get().0,
            Err(_) => other.extract::<&str>().is_ok_and(|name| name == self.0.name()),
        }
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, self.0.name()).hash()
    }

    fn __getnewargs__(&self) -> (&str,) {
        (self.0.name(),)
    }

    fn __str__(&self) -> &str {
        self.0.name()
    }

    fn __repr__(&self) -> String {
        format!("Device('{}')", self.0)
    }
}

#[pyfunction]
pub fn list_devices(py: Python<'_>) -> Result<Vec<String>> {
    job::run(py, || Ok(gridwave::Device::list()))
}

/// The names of the GPUs of `family`, "cuda" or "wgpu", without those that the CPU emulates.
#[pyfunction]
pub fn hardware_gpus(py: Python<'_>, family: &str) -> Result<Vec<String>> {
    job::run(py, || Ok(dynamic::hardware_gpus(family)))
}
