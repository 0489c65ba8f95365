//! Devices and faults for the package's own tests.

use gridwave::dynamic::testing;
use pyo3::prelude::*;

use crate::device::Device;
use crate::error::Result;
use crate::job;

/// A further logical device with its own memory. "wgpu-baseline" has no optional feature.
#[pyfunction]
pub fn open_separate(py: Python<'_>, name: &str) -> Result<Device> {
    job::run(py, || {
        Ok(Device(match name {
            "wgpu-baseline" => testing::open_wgpu_profile("baseline"),
            _ => testing::open_separate(name),
        }?))
    })
}

#[pyfunction]
pub fn ration_memory(device: Device, requests: Option<u64>) {
    testing::ration_memory(&device.0, requests);
}
