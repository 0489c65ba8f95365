//! One launch of a kernel as plain data, and its submission with the arguments of a run.

use std::ops::Range;
use std::sync::Arc;

use gridwave_hal::{
    Arguments, Block, Buffer, DType, Handle, Precision, Queue, Result, Scalar, job,
};
use smallvec::SmallVec;

use crate::backlog::{self, Waiting};
use crate::compilation::{Compilation, Compiled};
use crate::memory::Allocation;
use crate::work::parts;
use crate::{Binding, Driver, Stream};

/// A range of a buffer, which may be a slot.
#[derive(Clone)]
pub struct Bound {
    pub buffer: Buffer,
    pub bytes: Range<usize>,
}

/// The place in a parameter block of a scalar that each run gives.
#[derive(Clone)]
pub struct Blank {
    pub bytes: Range<usize>,
    /// Its number among the run's scalars.
    pub slot: usize,
    pub dtype: DType,
}

/// All that a kernel is passed. Only [`crate::builder::Arguments`] makes one, for the kernel that was
/// built from its stand-ins.
pub struct Launch {
    pub groups: usize,
    /// About how often a thread goes round its innermost loops.
    pub turns: usize,
    pub buffers: SmallVec<[Bound; 8]>,
    pub parameters: SmallVec<[u8; 256]>,
    pub blanks: SmallVec<[Blank; 2]>,
}

impl Launch {
    /// Queues `kernel`, which was written for this launch's recipe, on a driver's `queue`, or
    /// leaves that to the backlog.
    pub fn submit(
        &self,
        driver: &Arc<dyn Driver>,
        queue: &Queue,
        kernel: &Arc<Compilation>,
        arguments: &Arguments,
    ) -> Result<()> {
        job::proceed()?;
        let mut parameters = SmallVec::<[u8; 256]>::from_slice(&self.parameters);
        for Blank { bytes, slot, dtype } in &self.blanks {
            let value = encoded(arguments.scalars[*slot], *dtype);
            parameters[bytes.clone()].copy_from_slice(&value[..bytes.len()]);
        }
        let ranges = self.buffers.iter().map(|bound| {
            let (buffer, offset) = resolve(&bound.buffer, arguments);
            (
                &buffer.get::<Allocation>().block,
                offset + bound.bytes.start..offset + bound.bytes.end,
            )
        });
        let extent = [self.groups, self.turns];
        if !backlog::is_blocked(kernel) {
            return queue_kernel(driver.stream(queue), kernel, extent, ranges, parameters);
        }
        let (memory, ranges): (Vec<_>, Vec<_>) =
            ranges.map(|(block, bytes)| (Arc::clone(block), bytes)).unzip();
        let (driver, queue, own, blocks) =
            (Arc::clone(driver), queue.clone(), Arc::clone(kernel), memory.clone());
        let submit = Box::new(move || {
            let stream = driver.stream(&queue);
            queue_kernel(stream, &own, extent, blocks.iter().zip(ranges), parameters)
                .and(stream.finish())
        });
        backlog::defer(kernel, Waiting { memory, submit })
    }

    /// Has the graph that `stream` is capturing keep the launch's kernel and memory.
    pub fn keep_with_graph(
        &self,
        stream: &dyn Stream,
        kernel: &Compilation,
        arguments: &Arguments,
    ) -> Result<()> {
        // A launch that waited could miss the capture.
        backlog::flush()?;
        let buffers = self.buffers.iter().map(|bound| resolve(&bound.buffer, arguments).0);
        let memory = Vec::from_iter(buffers.filter_map(|one| one.get::<Allocation>().for_graph()));
        stream.keep_with_graph(Box::new((kernel.finish()?.handle.clone(), memory)))
    }
}

/// Queues a [`Launch`] whose slots and blanks are filled, in parts if it is more than one submission may have.
fn queue_kernel<'a>(
    stream: &dyn Stream,
    kernel: &Compilation,
    [groups, turns]: [usize; 2],
    ranges: impl Iterator<Item = (&'a Arc<Block<Handle>>, Range<usize>)>,
    mut parameters: SmallVec<[u8; 256]>,
) -> Result<()> {
    let bindings: SmallVec<[_; 8]> =
        ranges.map(|(memory, bytes)| Binding { memory, bytes }).collect();
    let (Compiled { handle, work }, device) = (kernel.finish()?, kernel.capabilities());
    // SAFETY: The builder's kernels reach memory only through the layouts and lengths that were bound
    // with it, and the driver checks each binding against its buffer. No scalar of a run decides an
    // address without being bounded, as no element of an array does.
    let launch =
        |groups, parameters: &[u8]| unsafe { stream.launch(handle, groups, &bindings, parameters) };
    let Some(most) = device.submission_work else { return launch(groups, &parameters) };
    let share = work.total(turns) / most;
    parts(groups, share, device.processors).try_for_each(|(first, count)| {
        parameters[..8].copy_from_slice(bytemuck::bytes_of(&[count as i32, first as i32]));
        stream.make_room(share * count as f64)?;
        launch(count, &parameters)
    })
}

/// The memory that `buffer` is or stands for, and the byte at which it starts there.
pub fn resolve<'a>(buffer: &'a Buffer, arguments: &'a Arguments) -> (&'a Buffer, usize) {
    let Buffer::Slot(slot) = buffer else { return (buffer, 0) };
    let argument = &arguments.buffers[slot.number];
    (&argument.buffer, argument.offset)
}

/// A scalar's bytes in a parameter block, and then some to spare.
fn encoded(scalar: Scalar, dtype: DType) -> [u8; 16] {
    let (integer, re, im) = scalar.parts();
    match dtype.precision() {
        Some(Precision::Single) => bytemuck::cast([re as f32, im as f32, 0.0, 0.0]),
        Some(Precision::Double) => bytemuck::cast([re, im]),
        None => bytemuck::cast([integer, 0]),
    }
}
