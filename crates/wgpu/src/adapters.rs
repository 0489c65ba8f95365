//! Finds the adapters, and says what a device opened on one can do.

use std::sync::LazyLock;

use gridwave_gpu::{Capabilities, Language};
use gridwave_hal::{Error, Local, Result};
use wgpu::{Adapter, AdapterInfo, Backend, DeviceType, Features, Limits};

use crate::gate::Pass;
use crate::{capacity, exit, kernel};

/// Every adapter, in the order of their indices. The list is made once and lives for ever, so an
/// index keeps its meaning, and no Vulkan instance is destroyed while another thread makes one.
pub(crate) fn all() -> Result<&'static [Adapter]> {
    static ADAPTERS: LazyLock<Local<Vec<Adapter>>> = LazyLock::new(|| {
        // An exit that starts now waits for the driver to load.
        exit::precede_driver();
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(descriptor.with_env());
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
        exit::precede_driver();
        Local::new(in_order(adapters.into_iter().map(|one| (one.get_info(), one)).collect()))
    });
    let _pass = Pass::take()?;
    Local::get(&ADAPTERS).map(Vec::as_slice)
}

/// Puts real GPUs first, and keeps one entry for a GPU that several APIs or drivers offer.
fn in_order<A>(mut adapters: Vec<(AdapterInfo, A)>) -> Vec<A> {
    adapters.sort_by_cached_key(|(info, _)| {
        let kind = match info.device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu | DeviceType::Other => 2,
            DeviceType::Cpu => 3,
        };
        // Only Vulkan has f64.
        (kind, info.backend != Backend::Vulkan, info.device_pci_bus_id.clone(), info.name.clone())
    });
    let mut seen = Vec::new();
    adapters.retain(|(info, _)| {
        let is_new = !seen.iter().any(|earlier| is_same_gpu(earlier, info));
        seen.push(info.clone());
        is_new
    });
    adapters.into_iter().map(|(_, adapter)| adapter).collect()
}

fn is_same_gpu(a: &AdapterInfo, b: &AdapterInfo) -> bool {
    let same_product = (a.vendor, a.device) == (b.vendor, b.device);
    let same_slot = !a.device_pci_bus_id.is_empty() && a.device_pci_bus_id == b.device_pci_bus_id;
    same_product && (a.backend != b.backend || same_slot)
}

/// What `device`, opened on `adapter`, can do.
pub(crate) fn capabilities(adapter: &Adapter, device: &wgpu::Device) -> Capabilities {
    let (info, limits, features) = (adapter.get_info(), device.limits(), device.features());
    let max_threads =
        limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    // The parameter block is a buffer too.
    let buffers = limits.max_buffers_and_acceleration_structures_per_shader_stage.saturating_sub(1);
    let max_bindings = limits.max_storage_buffers_per_shader_stage.min(buffers).min(64);
    let max_binding_bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
    let memory_bytes = capacity::memory_bytes(adapter);
    Capabilities {
        processors: capacity::processors(&info),
        submission_work: capacity::submission_work(&info, memory_bytes),
        product: info.name,
        language: Language::Wgsl { immediate_bytes: kernel::immediate_bytes(device) },
        memory_bytes,
        max_threads: max_threads as usize,
        shared_bytes: limits.max_compute_workgroup_storage_size as usize,
        max_bindings: max_bindings as usize,
        max_buffer_bytes: usize::try_from(limits.max_buffer_size).unwrap_or(usize::MAX),
        max_binding_bytes: (max_binding_bytes.min(i32::MAX as u64) & !255) as usize,
        binding_alignment: limits.min_storage_buffer_offset_alignment.max(16) as usize,
        binds_ranges_apart: false,
        // Mesa's software Vulkan silently ends an invocation's loops after 65535 iterations.
        max_iterations: if info.device_type == DeviceType::Cpu { 20_000 } else { 1 << 30 },
        f64: features.contains(Features::SHADER_F64),
        i64: features.contains(Features::SHADER_INT64),
        f32_atomics: features.contains(Features::SHADER_FLOAT32_ATOMIC),
        f64_atomics: false,
        i64_atomics: features
            .contains(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS),
        vector_atomics: false,
        fast_f64: false,
        subgroup_threads: match features.contains(Features::SUBGROUP) {
            true => info.subgroup_min_size as usize,
            false => 1,
        },
        matrix_units: false,
        max_cluster: 1,
        coherent_bytes: 0,
    }
}

/// Refuses a device with less than WebGPU's default limits, for which every kernel has a variant.
pub(crate) fn require_baseline(device: &Capabilities) -> Result<()> {
    let least = Limits::default();
    let needs = [
        (device.max_threads, least.max_compute_invocations_per_workgroup, "threads in a workgroup"),
        (
            device.shared_bytes,
            least.max_compute_workgroup_storage_size,
            "bytes of workgroup storage",
        ),
        (device.max_bindings, least.max_storage_buffers_per_shader_stage, "storage buffers"),
    ];
    match needs.into_iter().find(|&(given, needed, _)| given < needed as usize) {
        None => Ok(()),
        Some((given, needed, what)) => Err(Error::unsupported(format!(
            "the device allows {given} {what}, of the {needed} that are needed; \
             request it with Limits::default() or the adapter's limits"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_gpus_come_first_and_each_appears_once() {
        let adapter = |label, device_type, backend, device, slot: &str| {
            let device_pci_bus_id = slot.to_owned();
            let info = AdapterInfo::new(device_type, backend);
            (AdapterInfo { device, device_pci_bus_id, ..info }, label)
        };
        let found = vec![
            adapter("software", DeviceType::Cpu, Backend::Vulkan, 0, ""),
            adapter("first through DX12", DeviceType::DiscreteGpu, Backend::Dx12, 7, ""),
            adapter("integrated", DeviceType::IntegratedGpu, Backend::Dx12, 3, ""),
            adapter("twin", DeviceType::DiscreteGpu, Backend::Vulkan, 7, "0000:02:00.0"),
            adapter("first", DeviceType::DiscreteGpu, Backend::Vulkan, 7, "0000:01:00.0"),
            adapter("first again", DeviceType::DiscreteGpu, Backend::Vulkan, 7, "0000:01:00.0"),
        ];
        assert_eq!(in_order(found), ["first", "twin", "integrated", "software"]);
    }
}
