//! A wgpu device as a driver of the shared kernels.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gridwave_gpu::{Binding, Capabilities, Driver, Mailbox, Mark, Report, Source, Stream};
use gridwave_hal::{Error, ErrorKind, Handle, Result};
use parking_lot::Mutex;
use wgpu::BufferUsages;

use crate::adapters;
use crate::device::Device;
use crate::exit;
use crate::flusher::Flusher;
use crate::gate::{Owned, Pass, object};
use crate::kernel::{self, Kernel};
use crate::mailbox::Place;
use crate::profile::Profile;
use crate::queue::Queue;

/// No device holds this much, so such a request lacks memory and not merely a higher limit.
const BEYOND_ANY_DEVICE: u64 = 1 << 40;

/// One wgpu device.
pub struct Wgpu {
    open: Owned<Open>,
    capabilities: Capabilities,
    checks_bounds: bool,
    /// Those that are not in use.
    mailboxes: Mutex<Vec<Place>>,
}

struct Open {
    /// A device that the caller also uses has none, as nothing is left waiting there.
    flusher: Option<Flusher>,
    queue: Arc<Mutex<Queue>>,
    device: Device,
}

impl Wgpu {
    /// The adapters' product names, by index: real GPUs first, and each of them once.
    pub fn list() -> Result<Vec<String>> {
        Ok(adapters::all()?.iter().map(|adapter| adapter.get_info().name).collect())
    }

    /// How many of the first adapters are real GPUs. The CPU emulates the others.
    pub fn hardware_count() -> Result<usize> {
        let kinds = adapters::all()?.iter().map(|adapter| adapter.get_info().device_type);
        Ok(kinds.take_while(|&kind| kind != wgpu::DeviceType::Cpu).count())
    }

    /// Opens a new logical device on the adapter `index`.
    pub fn open(index: usize, profile: Profile) -> Result<Self> {
        let (pass, all) = (Pass::take()?, adapters::all()?);
        let adapter = all.get(index).ok_or_else(|| no_adapter(index, all.len()))?;
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: profile.features(adapter),
            required_limits: profile.limits(adapter),
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request).map_err(|error| {
            let name = adapter.get_info().name;
            let remedy = "free some of its memory, update its driver or choose another device";
            Error::new(ErrorKind::Unavailable, format!("cannot open {name} ({error}); {remedy}"))
        })?;
        exit::precede_driver();
        let mut capabilities = adapters::capabilities(adapter, &device);
        profile.adjust(&mut capabilities);
        let device = Device::new(device);
        let queue = Queue::new(device.clone(), queue, profile.imitates_metal())?;
        let queue = Arc::new(Mutex::new(queue));
        let open = Open { flusher: Some(Flusher::start(Arc::clone(&queue))?), queue, device };
        let (open, checks_bounds) = (Owned::new(open, &pass), profile.checks_bounds());
        Ok(Self { open, capabilities, checks_bounds, mailboxes: Mutex::default() })
    }

    /// Works on the caller's `device` and `queue`, which came from `adapter`.
    pub fn share(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
    ) -> Result<Self> {
        let pass = Pass::take()?;
        exit::precede_driver();
        let capabilities = adapters::capabilities(adapter, device);
        adapters::require_baseline(&capabilities)?;
        let device = Device::shared(device.clone());
        let queue = Arc::new(Mutex::new(Queue::new(device.clone(), queue.clone(), false)?));
        let open = Owned::new(Open { flusher: None, queue, device }, &pass);
        let checks_bounds = cfg!(debug_assertions);
        Ok(Self { open, capabilities, checks_bounds, mailboxes: Mutex::default() })
    }

    /// The caller's `buffer` as this device's memory.
    pub fn adopt_buffer(&self, buffer: wgpu::Buffer) -> Result<Handle> {
        let refuse = |why: String| Error::new(ErrorKind::InvalidArgument, why);
        let (usage, size) = (buffer.usage(), buffer.size());
        if !usage.contains(BufferUsages::STORAGE | BufferUsages::COPY_SRC) || size % 4 != 0 {
            return Err(refuse(format!(
                "the buffer has {size} bytes and {usage:?}; give it a multiple of 4 bytes, and the \
                 usages STORAGE and COPY_SRC"
            )));
        }
        self.call(|open, pass| {
            kernel::try_binding(&open.device, &buffer).map_err(|error| {
                refuse(format!(
                    "the device cannot bind the buffer ({error}); make it on that device"
                ))
            })?;
            Ok(Handle::new(Owned::new(buffer, pass)))
        })
    }

    /// The buffer behind `memory`. Work that is submitted from now on follows Gridwave's.
    pub fn buffer_of(&self, memory: &Handle) -> Result<wgpu::Buffer> {
        self.call(|open, pass| {
            open.queue.lock().flush()?;
            Ok(wgpu::Buffer::clone(&*object(memory, pass)?))
        })
    }

    /// Loses the device, as a reset of its driver would. For tests.
    pub fn lose(&self) {
        let destroy = |open: &Open, _: &Pass| {
            open.device.raw.destroy();
            Ok(())
        };
        self.call(destroy).ok();
    }

    /// Ends a submission in silence, as Metal would. For tests.
    pub fn interrupt(&self) -> Result<()> {
        self.call(|open, _| open.queue.lock().abandon_batch())
    }

    /// Does `work` with the driver, which stays up meanwhile.
    fn call<R>(&self, work: impl FnOnce(&Open, &Pass) -> Result<R>) -> Result<R> {
        let pass = Pass::take()?;
        let open = self.open.get(&pass)?;
        work(&open, &pass)
    }
}

impl Driver for Wgpu {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn stream<'a>(&'a self, _: &'a gridwave_hal::Queue) -> &'a dyn Stream {
        self
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.call(|Open { device, queue, .. }, pass| {
            let limit = device.raw.limits().max_buffer_size;
            if bytes as u64 >= BEYOND_ANY_DEVICE {
                return Err(Error::out_of_memory(bytes));
            } else if bytes as u64 > limit {
                return Err(Error::unsupported(format!(
                    "an array of {bytes} bytes is past this device's limit of {limit}; split it"
                )));
            }
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let buffer = device.buffer(bytes, usage).or_else(|_| {
                // Queued work may be all that keeps some freed buffers alive.
                queue.lock().synchronize()?;
                device.buffer(bytes, usage)
            });
            match buffer {
                Ok(buffer) => Ok(Handle::new(Owned::new(buffer, pass))),
                Err(error) if error.kind == ErrorKind::OutOfMemory => {
                    Err(Error::out_of_memory(bytes))
                }
                Err(error) => Err(error),
            }
        })
    }

    fn is_drained(&self) -> bool {
        let Some(pass) = Pass::try_take() else { return false };
        // A device that has failed runs nothing more.
        let Ok(open) = self.open.get(&pass) else { return true };
        open.queue.try_lock().is_some_and(|mut queue| queue.is_drained().unwrap_or(true))
    }

    unsafe fn compile(&self, source: &Source) -> Result<Handle> {
        source.dump("wgsl");
        source.check_limits(&self.capabilities)?;
        self.call(|open, pass| {
            // SAFETY: The caller vouches for the source.
            let kernel = unsafe { Kernel::compile(&open.device, source, self.checks_bounds) };
            exit::precede_driver();
            Ok(Handle::new(Owned::new(kernel?, pass)))
        })
    }
}

impl Stream for Wgpu {
    fn upload(&self, memory: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        self.call(|open, pass| open.queue.lock().upload(&*object(memory, pass)?, offset, bytes))?;
        self.finish()
    }

    fn download(&self, memory: &Handle, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.call(|open, pass| open.queue.lock().download(&*object(memory, pass)?, offset, bytes))
    }

    fn mailbox(&self) -> Result<Box<dyn Mailbox + '_>> {
        self.call(|open, pass| {
            let idle = self.mailboxes.lock().pop();
            let mut place = idle.map_or_else(|| Place::new(&open.device, pass), Ok)?;
            place.open(&mut open.queue.lock(), pass)?;
            Ok(Box::new(Taken { place: Some(place), home: self }) as _)
        })
    }

    fn synchronize(&self) -> Result<()> {
        self.call(|open, _| open.queue.lock().synchronize())
    }

    fn mark(&self) -> Result<Mark<'_>> {
        let is_done = Arc::new(AtomicBool::new(false));
        let note = Arc::clone(&is_done);
        let note = move || note.store(true, Ordering::Relaxed);
        self.call(|open, _| open.queue.lock().when_done(note))?;
        // Polling delivers the callbacks of transfers too, which only the queue's holder awaits.
        let is_idle = |open: &Open, _: &Pass| {
            let _held = open.queue.lock();
            open.device.is_idle()
        };
        Ok(Box::new(move || Ok(self.call(is_idle)? || is_done.load(Ordering::Relaxed))))
    }

    unsafe fn launch(
        &self,
        kernel: &Handle,
        groups: usize,
        bindings: &[Binding<'_>],
        parameters: &[u8],
    ) -> Result<()> {
        let groups = Source::check_groups(groups)?;
        self.call(|Open { queue, flusher, .. }, pass| {
            let mut queue = queue.lock();
            queue.launch(&*object(kernel, pass)?, groups, bindings, parameters, pass)?;
            if let Some(flusher) = flusher.as_ref().filter(|_| queue.batch_len() == 1) {
                flusher.request();
            }
            Ok(())
        })
    }

    fn make_room(&self, share: f64) -> Result<()> {
        self.call(|open, _| open.queue.lock().make_room(share))
    }

    fn finish(&self) -> Result<()> {
        self.call(|open, _| if open.flusher.is_none() { open.queue.lock().flush() } else { Ok(()) })
    }
}

/// A place that goes back to its device when dropped.
struct Taken<'a> {
    place: Option<Place>,
    home: &'a Wgpu,
}

const UNTIL_DROPPED: &str = "the place is taken only at the drop";

impl Mailbox for Taken<'_> {
    fn memory(&self) -> &Handle {
        &self.place.as_ref().expect(UNTIL_DROPPED).words
    }

    fn seal(&mut self) -> Result<()> {
        let place = self.place.as_mut().expect(UNTIL_DROPPED);
        self.home.call(|open, pass| place.seal(&mut open.queue.lock(), pass))
    }

    fn poll(&mut self) -> Result<Option<Report>> {
        let place = self.place.as_mut().expect(UNTIL_DROPPED);
        self.home.call(|open, pass| place.poll(&open.device, &mut open.queue.lock(), pass))
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.home.mailboxes.lock().extend(self.place.take());
    }
}

fn no_adapter(index: usize, count: usize) -> Error {
    let message = match count {
        0 => "wgpu found no adapter; install your GPU's Vulkan, Metal or DirectX 12 driver, or \
              Mesa's software Vulkan (mesa-vulkan-drivers on Debian), or use the cpu device"
            .to_owned(),
        count => format!("there is no wgpu:{index}; the last adapter is wgpu:{}", count - 1),
    };
    Error::new(ErrorKind::Unavailable, message)
}
