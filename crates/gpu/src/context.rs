//! What an operation's host code talks to. The same code either records its launches, when the
//! operation is prepared, or makes them at once, when they depend on data.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use gridwave_hal::{Buffer, DType, Error, Handle, Precision, Queue, Result, View, element_count};

use crate::builder::{Arguments, Kernel};
use crate::check::{self, Subject};
use crate::kernels::{self, Key};
use crate::memory::{Allocation, memory_of};
use crate::recording::{Checkpoint, Recording, Step};
use crate::{Capabilities, Device, Stream, backlog};

static OWN_QUEUE: LazyLock<Queue> = LazyLock::new(Queue::default);

/// A device, for the length of one operation.
pub struct Gpu<'a> {
    device: &'a Device,
    mode: Mode<'a>,
}

enum Mode<'a> {
    Recording(RefCell<Recording>),
    Launching(&'a Queue),
}

impl<'a> Gpu<'a> {
    /// Launches on `queue` at once.
    pub fn on(device: &'a Device, queue: &'a Queue) -> Self {
        Self { device, mode: Mode::Launching(queue) }
    }

    /// The same on the device's own stream and pool, for what outlives a call and is in no graph.
    pub fn lasting_on(device: &'a Device) -> Self {
        Self::on(device, &OWN_QUEUE)
    }

    /// What `work` asks of the device, on buffers that are so many `slots`. There is nothing if it
    /// needs their data.
    pub fn record(
        device: &'a Device,
        slots: usize,
        is_careful: bool,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Option<Recording>> {
        let gpu =
            Self { device, mode: Mode::Recording(RefCell::new(Recording::new(slots, is_careful))) };
        let outcome = work(&gpu);
        let Mode::Recording(recording) = gpu.mode else { unreachable!("the mode is fixed") };
        let recording = Some(recording.into_inner()).filter(|recording| !recording.needs_data);
        recording.map(|recording| outcome.map(|()| recording)).transpose()
    }

    /// As [`lasting_on`](Self::lasting_on).
    pub fn lasting(&self) -> Self {
        Self::lasting_on(self.device)
    }

    pub fn capabilities(&self) -> &'a Capabilities {
        self.device.capabilities()
    }

    /// The start of a launch.
    pub fn arguments(&self) -> Arguments<'a> {
        Arguments::new(self.capabilities())
    }

    /// Queues `groups` workgroups of `kernel`, which is built and compiled on its first use.
    pub fn launch<K: Kernel>(
        &self,
        kernel: K,
        arguments: Arguments<'_>,
        groups: usize,
    ) -> Result<()> {
        arguments.check(groups)?;
        let kernel = kernels::find(self.device, kernel, &arguments)?;
        let (launch, driver, none) =
            (arguments.finish(groups), &self.device.driver, Default::default());
        match &self.mode {
            Mode::Recording(recording) => {
                // Recording goes on meanwhile.
                backlog::compile(&kernel)?;
                recording.borrow_mut().steps.push(Step { kernel, launch });
                Ok(())
            }
            Mode::Launching(queue) => {
                let stream = driver.stream(queue);
                if stream.is_capturing()? {
                    launch.keep_with_graph(stream, &kernel, &none)?;
                    return launch.submit(driver, queue, &kernel, &none);
                }
                launch.submit(driver, queue, &kernel, &none).and(stream.finish())
            }
        }
    }

    /// Queues a thread for each of `count` items, and some more to fill the last workgroup.
    pub fn launch_threads<K: Kernel>(
        &self,
        kernel: K,
        arguments: Arguments<'_>,
        count: usize,
    ) -> Result<()> {
        let groups = count.div_ceil(kernel.threads());
        self.launch(kernel, arguments, groups)
    }

    pub fn buffer(&self, bytes: usize) -> Result<Buffer> {
        match &self.mode {
            Mode::Recording(recording) => recording.borrow_mut().scratch(bytes),
            Mode::Launching(queue) => self.device.buffer(queue, bytes),
        }
    }

    /// A C-ordered array with arbitrary contents.
    pub fn scratch(&self, dtype: DType, shape: &[usize]) -> Result<View> {
        let bytes = element_count(shape).and_then(|count| count.checked_mul(dtype.size()));
        let bytes = bytes.ok_or_else(|| Error::out_of_memory(usize::MAX))?;
        Ok(View::contiguous(self.buffer(bytes)?, dtype, shape))
    }

    /// Whether the steps must suit any data. Otherwise they may find it [unsuited](check::Finding).
    pub fn is_careful(&self) -> bool {
        !matches!(&self.mode, Mode::Recording(recording) if !recording.borrow().is_careful)
    }

    /// Has the host read the [flags](check::Flag) that the launches so far have raised.
    pub fn check(&self, subject: Subject) {
        self.record_check(|recording| {
            recording.subject = Some(subject);
            recording.checkpoints.push(Checkpoint { after: recording.steps.len(), stop: None });
        });
    }

    /// Makes the later launches wait for the last check, if there is one.
    pub fn await_check(&self) {
        self.record_check(|Recording { checkpoints, steps, .. }| {
            checkpoints.last_mut().map(|last| last.stop.get_or_insert(steps.len()));
        });
    }

    fn record_check(&self, change: impl FnOnce(&mut Recording)) {
        let Mode::Recording(recording) = &self.mode else {
            unreachable!("an operation with flags needs no data to choose its steps")
        };
        change(&mut recording.borrow_mut());
    }

    /// [`gridwave_hal::Backend::upload`]
    pub fn upload(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let stream = self.host_stream("a copy to the device")?;
        backlog::flush_users_of(&buffer.get::<Allocation>().block)?;
        stream.upload(memory_of(buffer), offset, bytes)
    }

    /// Waits for queued work, then fills `bytes` from the byte `offset` of `buffer`.
    pub fn download(&self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let stream = self.host_stream("reading a result")?;
        backlog::flush()?;
        stream.wait_if_watched()?;
        stream.download(memory_of(buffer), offset, bytes)?;
        check::heed(self.device.driver.take_alarm())
    }

    /// Waits for queued work, and gives the first `len` words of `buffer`.
    pub fn read_words(&self, buffer: &Buffer, len: usize) -> Result<Vec<u32>> {
        let mut words = vec![0; len];
        self.download(buffer, 0, bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    /// A buffer that holds `values`, rounded to `precision`.
    pub fn table(&self, precision: Precision, values: &[f64]) -> Result<Buffer> {
        /// Values in one upload, which bounds the host's copy.
        const PIECE: usize = 1 << 20;
        let size = precision.real().size();
        let buffer = self.buffer(values.len() * size)?;
        for (number, piece) in values.chunks(PIECE).enumerate() {
            let bytes: Vec<u8> = match precision {
                Precision::Single => piece.iter().flat_map(|&x| (x as f32).to_le_bytes()).collect(),
                Precision::Double => piece.iter().flat_map(|x| x.to_le_bytes()).collect(),
            };
            self.upload(&buffer, number * PIECE * size, &bytes)?;
        }
        Ok(buffer)
    }

    /// The device's `T` for `key`. If it has none, `make` gives it and its weight in bytes.
    pub fn cached<T: Any + Send + Sync>(
        &self,
        key: &impl Hash,
        make: impl FnOnce(&Self) -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        let key = Key::of(&(TypeId::of::<T>(), key));
        let make = || make(&self.lasting()).map(|(made, bytes)| (Handle::new(made), bytes));
        self.device.tables.get_or_make(key.bytes(), make).map(Handle::into_arc)
    }

    /// The stream for an `action` in which the host takes part, which ends a recording.
    fn host_stream(&self, action: &str) -> Result<&dyn Stream> {
        match &self.mode {
            Mode::Launching(queue) => self.device.waitable(queue, action),
            Mode::Recording(recording) => {
                recording.borrow_mut().needs_data = true;
                Err(Error::unsupported(format!("{action} cannot be prepared")))
            }
        }
    }
}
