//! Finds a submission that the system has ended early.
//!
//! Metal ends one that runs too long, and wgpu then reports it as done. So the last dispatch of each
//! adds 1 to a count, which the host compares with its own before it trusts a result.

use gridwave_hal::Result;
use wgpu::BufferUsages;

use crate::device::Device;

const TEXT: &str = "@group(0) @binding(0) var<storage, read_write> count: u32;
    @compute @workgroup_size(1) fn witness() { count += 1u; }";
const BYTES: u64 = wgpu::MAP_ALIGNMENT;

pub(crate) struct Witness {
    pipeline: wgpu::ComputePipeline,
    arguments: wgpu::BindGroup,
    count: wgpu::Buffer,
    /// That of the count, which the host can map.
    copy: wgpu::Buffer,
    /// The host's count.
    pub(crate) submissions: u32,
}

impl Witness {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        let buffer = |usage| device.buffer(BYTES as usize, usage);
        let count = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        let copy = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        device.create(|device| {
            let source = wgpu::ShaderSource::Wgsl(TEXT.into());
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            let resource = count.as_entire_binding();
            let arguments = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
            });
            Self { pipeline, arguments, count, copy, submissions: 0 }
        })
    }

    /// Ends the `pass` of a submission. wgpu gives each pass a command buffer, which Metal ends as a whole.
    pub(crate) fn attend(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.arguments, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        self.submissions = self.submissions.wrapping_add(1);
    }

    /// Ends the submission itself.
    pub(crate) fn report(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.count, 0, &self.copy, 0, BYTES);
    }

    /// Ends the use of an idle `device` unless every submission ran to its end.
    pub(crate) fn confirm(&self, device: &Device) -> Result<()> {
        let counted: u32 =
            device.read(&self.copy, BYTES, |bytes| bytemuck::pod_read_unaligned(&bytes[..4]))?;
        if counted == self.submissions {
            return Ok(());
        }
        Err(device.fail("the system ended its work early, as it does when a kernel runs too long"))
    }
}
