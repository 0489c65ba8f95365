//! An adapter's memory, processors and speed, none of which wgpu tells.

use gridwave_gpu::Capabilities;
use wgpu::{Adapter, AdapterInfo, DeviceType};

/// What its own API says, or else a size that is typical of its kind.
pub(crate) fn memory_bytes(adapter: &Adapter) -> usize {
    let is_discrete = adapter.get_info().device_type == DeviceType::DiscreteGpu;
    let bytes = reported_memory(adapter).unwrap_or(if is_discrete { 8 << 30 } else { 4 << 30 });
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

/// No API tells it. A rough number serves, as it only decides how finely work is cut.
pub(crate) fn processors(info: &AdapterInfo) -> usize {
    let grade = info.name.strip_prefix("Apple M").map(|rest| rest.split(' ').nth(1));
    match (grade, info.device_type) {
        (Some(Some("Ultra")), _) => 72,
        (Some(Some("Max")), _) => 36,
        (Some(Some("Pro")), _) => 18,
        (Some(_), _) => 10,
        (_, DeviceType::DiscreteGpu) => 128,
        (_, DeviceType::Cpu) => std::thread::available_parallelism().map_or(1, usize::from),
        _ => 16,
    }
}

/// [`Capabilities::submission_work`]. Any GPU may drive a display. The slowest integrated ones do 2e11 operations a second.
pub(crate) fn submission_work(info: &AdapterInfo, memory_bytes: usize) -> Option<f64> {
    match info.device_type {
        DeviceType::Cpu => None,
        DeviceType::DiscreteGpu => Some(Capabilities::work_of_card(memory_bytes)),
        _ => Some(2e9 * processors(info) as f64),
    }
}

#[cfg(target_vendor = "apple")]
fn reported_memory(adapter: &Adapter) -> Option<u64> {
    use objc2_metal::MTLDevice;
    // SAFETY: The handle is live while `adapter` is borrowed, and the query changes nothing.
    let adapter = unsafe { adapter.as_hal::<wgpu::hal::api::Metal>() }?;
    Some(adapter.raw_device().recommendedMaxWorkingSetSize())
}

#[cfg(not(target_vendor = "apple"))]
fn reported_memory(adapter: &Adapter) -> Option<u64> {
    #[cfg(windows)]
    // SAFETY: The handle is live while `adapter` is borrowed, and the query changes nothing.
    if let Some(own) = unsafe { adapter.as_hal::<wgpu::hal::api::Dx12>() } {
        // SAFETY: As above.
        let sizes = unsafe { own.raw_adapter().GetDesc1() }.ok()?;
        let is_discrete = adapter.get_info().device_type == DeviceType::DiscreteGpu;
        let shared = if is_discrete { 0 } else { sizes.SharedSystemMemory };
        return Some((sizes.DedicatedVideoMemory + shared) as u64);
    }
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: The handles are live while `adapter` is borrowed, and the query changes nothing.
    let memory = unsafe {
        let adapter = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        let instance = adapter.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(adapter.raw_physical_device())
    };
    let heaps = memory.memory_heaps_as_slice().iter();
    heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apple_gpu_is_known_by_its_grade() {
        let of = |name: &str| {
            let info = AdapterInfo::new(DeviceType::IntegratedGpu, wgpu::Backend::Metal);
            processors(&AdapterInfo { name: name.into(), ..info })
        };
        let names =
            ["Apple M1", "Apple M4 Pro", "Apple M2 Max", "Apple M3 Ultra", "Intel Iris Pro"];
        assert_eq!(names.map(of), [10, 18, 36, 72, 16]);
    }
}
