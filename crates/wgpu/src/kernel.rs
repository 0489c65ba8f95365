//! Compiles WGSL to a pipeline, and binds its arguments.

use std::sync::Arc;

use gridwave_gpu::{Binding, Source};
use gridwave_hal::{Error, ErrorKind, Result};
use wgpu::{BufferBindingType, BufferSize, ShaderRuntimeChecks};

use crate::device::Device;
use crate::gate::{Pass, object};

const PACKET_BYTES: u64 = 16;

/// A compiled kernel.
pub(crate) struct Kernel {
    pub(crate) pipeline: wgpu::ComputePipeline,
    /// Whether its parameters are immediate data, and not a binding.
    pub(crate) has_immediates: bool,
    layout: wgpu::BindGroupLayout,
    name: &'static str,
    writable: Vec<bool>,
}

impl Kernel {
    /// # Safety
    ///
    /// As for [`gridwave_gpu::Driver::compile`]. Unless it `checks_bounds`, every launch must be safe
    /// as [`gridwave_gpu::Stream::launch`] demands.
    pub(crate) unsafe fn compile(
        device: &Device,
        source: &Source,
        checks_bounds: bool,
    ) -> Result<Self> {
        let name = source.name;
        let text = wgpu::ShaderSource::Wgsl(source.text.as_str().into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(name), source: text };
        let checks = ShaderRuntimeChecks {
            bounds_checks: checks_bounds,
            force_loop_bounding: checks_bounds,
            int_div_checks: checks_bounds,
            ..ShaderRuntimeChecks::checked()
        };
        let has_immediates = source.parameter_bytes <= immediate_bytes(&device.raw);
        let mut module = None;
        let kernel = device.create(|device| {
            // SAFETY: The caller vouches for the loops and the indices.
            let shader = unsafe { device.create_shader_module_trusted(descriptor, checks) };
            let layout = bind_group_layout(device, source, has_immediates);
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                immediate_size: if has_immediates { source.parameter_bytes as u32 } else { 0 },
                ..Default::default()
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: Some(&pipeline_layout),
                module: module.insert(shader),
                entry_point: Some(name),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            Self { pipeline, has_immediates, layout, name, writable: source.writable.clone() }
        });
        kernel.map_err(|Error { kind, message }| {
            let info = module.map(|module| pollster::block_on(module.get_compilation_info()));
            let notes = info.into_iter().flat_map(|info| info.messages);
            let notes: String = notes.map(|note| note.message).collect();
            Error::new(kind, format!("the kernel {name} did not compile: {message}{notes}"))
        })
    }

    /// The bind group for one launch.
    pub(crate) fn bind(
        &self,
        device: &Device,
        bindings: &[Binding<'_>],
        parameters: Option<wgpu::BufferBinding<'_>>,
        pass: &Pass,
    ) -> Result<wgpu::BindGroup> {
        let buffers = bindings.iter().map(|binding| object(binding.memory, pass));
        let buffers: Vec<Arc<wgpu::Buffer>> = buffers.collect::<Result<_>>()?;
        self.check_aliasing(&buffers)?;
        let storage = buffers.iter().zip(bindings).map(|(buffer, Binding { bytes, .. })| {
            // A caller's buffer may end inside a packet, after its last element.
            let (offset, end) = (bytes.start as u64, bytes.end as u64);
            let end = if end < buffer.size() + PACKET_BYTES { end.min(buffer.size()) } else { end };
            let size = BufferSize::new(end.saturating_sub(offset));
            wgpu::BufferBinding { buffer, offset, size }
        });
        let resources = storage.chain(parameters).map(wgpu::BindingResource::Buffer);
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let (label, layout) = (Some(self.name), &self.layout);
        let descriptor = wgpu::BindGroupDescriptor { label, layout, entries: &entries };
        device.create(|device| device.create_bind_group(&descriptor))
    }

    /// wgpu would find this fault only at submission, and then discard the whole batch.
    fn check_aliasing(&self, buffers: &[Arc<wgpu::Buffer>]) -> Result<()> {
        let bound = |as_writable: bool| {
            let all = buffers.iter().zip(&self.writable);
            all.filter(move |(_, writable)| **writable == as_writable).map(|(buffer, _)| buffer)
        };
        if bound(true).any(|written| bound(false).any(|read| read == written)) {
            let fault = "binds one buffer as both writable and read-only";
            return Err(Error::new(ErrorKind::Device, format!("the kernel {} {fault}", self.name)));
        }
        Ok(())
    }
}

/// [`gridwave_gpu::Language::Wgsl::immediate_bytes`]
pub(crate) fn immediate_bytes(device: &wgpu::Device) -> usize {
    let has_any = device.features().contains(wgpu::Features::IMMEDIATES);
    if has_any { device.limits().max_immediate_size as usize } else { 0 }
}

/// Fails unless kernels of `device` can bind `buffer`.
pub(crate) fn try_binding(device: &Device, buffer: &wgpu::Buffer) -> Result<()> {
    let first_word = wgpu::BufferBinding { buffer, offset: 0, size: BufferSize::new(4) };
    let entries =
        [wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::Buffer(first_word) }];
    device
        .create(|device| {
            let layout =
                &layout_of(device, "probe", [BufferBindingType::Storage { read_only: false }]);
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
        })
        .map(drop)
}

fn bind_group_layout(
    device: &wgpu::Device,
    source: &Source,
    has_immediates: bool,
) -> wgpu::BindGroupLayout {
    let storage = source.writable.iter();
    let storage = storage.map(|writable| BufferBindingType::Storage { read_only: !writable });
    layout_of(
        device,
        source.name,
        storage.chain((!has_immediates).then_some(BufferBindingType::Uniform)),
    )
}

fn layout_of(
    device: &wgpu::Device,
    name: &str,
    buffers: impl IntoIterator<Item = BufferBindingType>,
) -> wgpu::BindGroupLayout {
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some(name),
        entries: &entries,
    })
}
