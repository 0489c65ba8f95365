//! Devices for Gridwave's own tests. This module is outside the API and may change at any time.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::address::{Address, DeviceKind, cuda, wgpu};
use super::handle::Device;
use crate::Result;
use crate::error::during;

/// Tells apart the logical devices on one piece of hardware.
static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(2);

/// A further logical device on the hardware called `name`, with a name of its own.
pub fn open_separate(name: &str) -> Result<Device> {
    during("device.open", || {
        let address: Address = name.parse()?;
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        Ok(Device::new(format!("{address}#{number}"), address.kind(), address.open()?))
    })
}

/// The first wgpu adapter in a `profile` of its driver's, such as `baseline`.
pub fn open_wgpu_profile(profile: &str) -> Result<Device> {
    let name = format!("wgpu-{profile}:0#{}", NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
    during("device.open", || Ok(Device::new(name, DeviceKind::Wgpu, wgpu::open_profile(profile)?)))
}

/// The first CUDA device, with the instructions and the limits of a card of `sm_<architecture>`.
pub fn open_cuda_held_to(architecture: u32) -> Result<Device> {
    let name = format!("cuda-sm_{architecture}:0#{}", NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
    during("device.open", || {
        Ok(Device::new(name, DeviceKind::Cuda, cuda::open_held_to(architecture)?))
    })
}

/// A device that compiles every kernel for `sm_<architecture>` and runs none.
pub fn open_cuda_compiler(architecture: u32) -> Result<Device> {
    let name = format!("cuda-compiler:sm_{architecture}");
    during("device.open", || {
        Ok(Device::new(name, DeviceKind::Cuda, cuda::open_compiler(architecture)?))
    })
}

/// After so many further `requests` for memory, `device` acts as if it were full. None ends that.
pub fn ration_memory(device: &Device, requests: Option<u64>) {
    device.backend().pool().ration(requests);
}

/// The kernels that `device` has written for its driver to compile.
pub fn kernels_written(device: &Device) -> usize {
    device.backend().kernels_written()
}

/// Those of them that compute in `f64`.
pub fn kernels_in_f64(device: &Device) -> usize {
    device.backend().kernels_in_f64()
}

/// Whether its NUFFTs may take matrix products, in both precisions.
pub fn has_matrix_units(device: &Device) -> bool {
    device.properties().matrix_units && device.has_fast_f64()
}
