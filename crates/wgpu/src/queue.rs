//! The ordered queue: batches of dispatches, transfers in pieces, and waiting.
//!
//! wgpu runs every `write_buffer` ahead of the next submission's commands. So an upload first
//! submits the open batch, and each batch can reuse the one buffer of parameter blocks.

use std::ops::Range;
use std::time::{Duration, Instant};

use gridwave_gpu::{Binding, MAX_PARAMETER_BYTES};
use gridwave_hal::Result;
use wgpu::{BufferSize, BufferUsages};

use crate::device::Device;
use crate::gate::Pass;
use crate::kernel::Kernel;
use crate::witness::Witness;

/// A longer batch saves little more, and keeps its buffers alive for longer.
const MAX_BATCH: usize = 64;
/// The largest offset alignment that a device may ask of a uniform buffer.
const PARAMETER_ALIGNMENT: usize = 256;
/// Transfers move this much at a time, as wgpu loses the device if it cannot stage a piece.
const PIECE_BYTES: usize = 8 << 20;
/// With this many submissions or staged bytes in flight, the host waits for the device.
const MAX_SUBMISSIONS: usize = 64;
const MAX_STAGED_BYTES: usize = 8 * PIECE_BYTES;
/// Waking from a sleep is slow next to a short kernel, so a wait spins for this long first.
const SPIN: Duration = Duration::from_millis(5);
const MAX_GROUPS_ON_AXIS: u32 = 65535;

struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    arguments: wgpu::BindGroup,
    groups: u32,
    /// Its part of the batch's immediate data.
    immediates: Range<usize>,
}

/// What was handed to wgpu since the device was last seen idle.
#[derive(Default)]
struct InFlight {
    submissions: usize,
    staged_bytes: usize,
}

pub(crate) struct Queue {
    device: Device,
    raw: wgpu::Queue,
    batch: Vec<Dispatch>,
    /// Its share of the work that a submission may have.
    load: f64,
    /// The batch's parameter blocks, and the uniform buffer that they go to.
    parameters: Vec<u8>,
    uniforms: wgpu::Buffer,
    /// Those that go with their dispatches instead, which spares a submission its staging buffer.
    immediates: Vec<u8>,
    /// Whether a submission is about to come anyway, so that an idle device waits for it.
    is_held: bool,
    /// Made at the start, so that results can be fetched from a full device.
    readback: wgpu::Buffer,
    /// Whether an upload awaits the next submission.
    has_writes: bool,
    in_flight: InFlight,
    /// False on a software adapter, which needs the core for itself.
    spins: bool,
    witness: Option<Witness>,
}

impl Queue {
    /// Vulkan and DirectX 12 lose the device when they end a submission, so they need no witness. A
    /// queue that `imitates_metal` has one anyway.
    pub(crate) fn new(device: Device, raw: wgpu::Queue, imitates_metal: bool) -> Result<Self> {
        let info = device.raw.adapter_info();
        let has_witness = imitates_metal || info.backend == wgpu::Backend::Metal;
        let uniform_bytes = MAX_BATCH * MAX_PARAMETER_BYTES.next_multiple_of(PARAMETER_ALIGNMENT);
        let target = BufferUsages::COPY_DST;
        Ok(Self {
            raw,
            batch: Vec::new(),
            load: 0.0,
            parameters: Vec::new(),
            immediates: Vec::new(),
            is_held: false,
            uniforms: device.buffer(uniform_bytes, target | BufferUsages::UNIFORM)?,
            readback: device.buffer(PIECE_BYTES, target | BufferUsages::MAP_READ)?,
            has_writes: false,
            in_flight: InFlight::default(),
            spins: info.device_type != wgpu::DeviceType::Cpu,
            witness: has_witness.then(|| Witness::new(&device)).transpose()?,
            device,
        })
    }

    /// The number of dispatches that await submission.
    pub(crate) fn batch_len(&self) -> usize {
        self.batch.len()
    }

    /// Keeps the next launches for one submission.
    pub(crate) fn hold_batch(&mut self) {
        self.is_held = true;
    }

    /// [`gridwave_gpu::Stream::make_room`]
    pub(crate) fn make_room(&mut self, share: f64) -> Result<()> {
        if self.load + share > 1.0 {
            self.flush()?;
        }
        self.load += share;
        Ok(())
    }

    /// Starts a kernel at once if the device is idle, and otherwise adds it to the batch.
    pub(crate) fn launch(
        &mut self,
        kernel: &Kernel,
        groups: u32,
        bindings: &[Binding<'_>],
        parameters: &[u8],
        pass: &Pass,
    ) -> Result<()> {
        let offset = self.parameters.len().next_multiple_of(PARAMETER_ALIGNMENT);
        let block = wgpu::BufferBinding {
            buffer: &self.uniforms,
            offset: offset as u64,
            size: BufferSize::new(parameters.len() as u64),
        };
        let block = Some(block).filter(|_| !kernel.has_immediates);
        let (arguments, start) =
            (kernel.bind(&self.device, bindings, block, pass)?, self.immediates.len());
        if kernel.has_immediates {
            self.immediates.extend_from_slice(parameters);
        } else {
            self.parameters.resize(offset, 0);
            self.parameters.extend_from_slice(parameters);
        }
        let (pipeline, immediates) = (kernel.pipeline.clone(), start..self.immediates.len());
        self.batch.push(Dispatch { pipeline, arguments, groups, immediates });
        let is_due = self.batch.len() == MAX_BATCH || !self.is_held && self.is_idle()?;
        if is_due { self.flush() } else { Ok(()) }
    }

    pub(crate) fn upload(&mut self, to: &wgpu::Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        if !self.batch.is_empty() {
            self.flush()?;
        }
        let (words, tail) = bytes.split_at(bytes.len() & !3);
        let mut last_word = [0; 4];
        last_word[..tail.len()].copy_from_slice(tail);
        let mut offset = offset as u64;
        for piece in words.chunks(PIECE_BYTES).chain((!tail.is_empty()).then_some(&last_word[..])) {
            self.device.queueing(|| self.raw.write_buffer(to, offset, piece))?;
            offset += piece.len() as u64;
            self.has_writes = true;
            // A staging buffer costs far more than its bytes when it is tiny.
            self.in_flight.staged_bytes += piece.len().max(64 << 10);
            if piece.len() == PIECE_BYTES || self.in_flight.staged_bytes >= MAX_STAGED_BYTES {
                self.flush()?;
            }
        }
        self.device.check()
    }

    pub(crate) fn download(
        &mut self,
        from: &wgpu::Buffer,
        mut offset: usize,
        bytes: &mut [u8],
    ) -> Result<()> {
        // Copies cover whole words, and mappings whole pairs of them.
        const ALIGNMENT: usize = wgpu::MAP_ALIGNMENT as usize;
        for piece in bytes.chunks_mut(PIECE_BYTES - ALIGNMENT) {
            let skipped = offset % ALIGNMENT;
            let length = (skipped + piece.len()).next_multiple_of(ALIGNMENT) as u64;
            let start = (offset - skipped) as u64;
            // A caller's buffer may end in half a pair.
            let copied = length.min(from.size().saturating_sub(start));
            let readback = self.readback.clone();
            self.submit(|encoder| {
                encoder.copy_buffer_to_buffer(from, start, &readback, 0, copied)
            })?;
            self.wait()?;
            self.device.read(&readback, length, |mapped| {
                piece.copy_from_slice(&mapped[skipped..][..piece.len()]);
            })?;
            offset += piece.len();
        }
        self.synchronize()
    }

    pub(crate) fn synchronize(&mut self) -> Result<()> {
        self.flush()?;
        self.wait()
    }

    /// Submits whatever is waiting, and tells whether all is done.
    pub(crate) fn is_drained(&mut self) -> Result<bool> {
        self.flush()?;
        self.is_idle()
    }

    /// Submits whatever is waiting, and has a later poll call `then` once that is done.
    pub(crate) fn when_done(&mut self, then: impl FnOnce() + Send + 'static) -> Result<()> {
        self.flush()?;
        self.raw.on_submitted_work_done(then);
        Ok(())
    }

    /// Submits whatever is waiting.
    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() && !self.has_writes {
            return self.device.check();
        }
        self.submit(|_| {})
    }

    fn encode_batch(&mut self) -> wgpu::CommandEncoder {
        let mut encoder = self.device.raw.create_command_encoder(&Default::default());
        if !self.parameters.is_empty() {
            self.raw.write_buffer(&self.uniforms, 0, &self.parameters);
            self.parameters.clear();
        }
        if !self.batch.is_empty() || self.witness.is_some() {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for Dispatch { pipeline, arguments, groups, immediates } in self.batch.drain(..) {
                let rows = groups.div_ceil(MAX_GROUPS_ON_AXIS).max(1);
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &arguments, &[]);
                if !immediates.is_empty() {
                    pass.set_immediates(0, &self.immediates[immediates]);
                }
                pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
            }
            self.witness.iter_mut().for_each(|witness| witness.attend(&mut pass));
            self.immediates.clear();
        }
        encoder
    }

    /// Submits the batch, and what `append` adds after it.
    pub(crate) fn submit(&mut self, append: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        (self.has_writes, self.is_held, self.load) = (false, false, 0.0);
        let submission = self.device.clone().queueing(|| {
            let mut encoder = self.encode_batch();
            append(&mut encoder);
            self.witness.iter().for_each(|witness| witness.report(&mut encoder));
            self.raw.submit([encoder.finish()])
        })?;
        submission.ok_or_else(|| self.device.fail("it refused a submission"))?;
        self.in_flight.submissions += 1;
        let InFlight { submissions, staged_bytes } = self.in_flight;
        if submissions >= MAX_SUBMISSIONS || staged_bytes >= MAX_STAGED_BYTES {
            self.wait()?;
        }
        Ok(())
    }

    /// Acts as if Metal had ended a submission of the batch before its first dispatch.
    pub(crate) fn abandon_batch(&mut self) -> Result<()> {
        self.batch.clear();
        self.witness.iter_mut().for_each(|witness| witness.submissions += 1);
        self.submit(|_| {})
    }

    fn is_idle(&mut self) -> Result<bool> {
        if self.in_flight.submissions > 0 && self.device.is_idle()? {
            self.witness.iter().try_for_each(|witness| witness.confirm(&self.device))?;
            self.in_flight = InFlight::default();
        }
        Ok(self.in_flight.submissions == 0)
    }

    fn wait(&mut self) -> Result<()> {
        let start = Instant::now();
        while !self.is_idle()? {
            if !self.spins || start.elapsed() > SPIN {
                self.device.wait()?;
            }
        }
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // wgpu's own drop waits only for a limited time. A failure has no one left to hear of it.
        self.device.wait().ok();
    }
}
