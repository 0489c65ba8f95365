//! The handle of a device.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, Weak};

use gridwave_cpu::Cpu;
use gridwave_hal::{self as hal, Backend, Properties, job};
use parking_lot::Mutex;

use super::address::{Address, DeviceKind};
use super::hardware::Hardware;
use crate::error::during;
use crate::{Error, ErrorKind, Result};

thread_local! {
    /// The devices whose queues this thread has entered, the latest last.
    static ENTERED: RefCell<Vec<Device>> = const { RefCell::new(Vec::new()) };
    /// Their number, which is quicker to read.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// The CPU or one GPU: where arrays live, and where the operations on them run.
///
/// A device has a default [`Queue`](crate::Queue), which any thread may add to. Clones are the same
/// device, and it stays open while a clone, an array or a plan refers to it.
///
/// ```
/// # use gridwave::Device;
/// let device = Device::open("cpu")?; // or "cuda", "cuda:1", "wgpu"
/// assert_eq!(device, Device::cpu());
/// assert!(device.is_cpu() && device.supports_f64() && device.has_fast_f64() && device.supports_i64());
/// println!("{} is a {}", device.name(), device.product());
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(super) hardware: Arc<Hardware>,
    /// This handle's default queue, unless that is the device's own.
    queue: Option<Arc<hal::Queue>>,
}

/// A snapshot of a device's memory pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// Bytes held by arrays, plans, tables and running operations.
    pub in_use: usize,
    /// The most bytes in use since the last [`Device::clear_caches`].
    pub peak: usize,
    /// Bytes kept for reuse.
    pub pooled: usize,
    /// How often the pool has had to ask the system or the driver for memory.
    pub allocations: u64,
}

impl Device {
    /// The host's processors and memory.
    pub fn cpu() -> Self {
        static CPU: LazyLock<Device> = LazyLock::new(|| {
            Device::new(Address::Cpu.to_string(), DeviceKind::Cpu, Box::new(Cpu::new()))
        });
        CPU.clone()
    }

    /// Opens `"cpu"`, `"cuda:N"` or `"wgpu:N"`; `"cuda"` and `"wgpu"` mean number 0. While a device
    /// is open, its name gives that same device.
    ///
    /// A GPU's libraries are loaded here. If one is missing, the error says what to install.
    ///
    /// ```
    /// # use gridwave::Device;
    /// let device = Device::open("cuda:99").unwrap_or_else(|error| {
    ///     eprintln!("using the CPU, since {error}");
    ///     Device::cpu()
    /// });
    /// assert_eq!(device.name(), "cpu");
    /// ```
    pub fn open(name: &str) -> Result<Self> {
        static GPUS: Mutex<Vec<(Address, Weak<Hardware>)>> = Mutex::new(Vec::new());
        during("device.open", || {
            let address: Address = name.parse()?;
            if address == Address::Cpu {
                return Ok(Self::cpu());
            }
            // The lock is held while opening, so that threads that race get one device.
            let mut gpus = GPUS.lock();
            gpus.retain(|(_, gpu)| gpu.strong_count() > 0);
            let mut known = gpus.iter().filter(|(known, _)| *known == address);
            if let Some(hardware) = known.find_map(|(_, gpu)| gpu.upgrade()) {
                hardware.process.check()?;
                return Ok(Self { hardware, queue: None });
            }
            let device = Self::new(address.to_string(), address.kind(), address.open()?);
            gpus.push((address, Arc::downgrade(&device.hardware)));
            Ok(device)
        })
    }

    /// The names of this machine's devices, `"cpu"` first. It loads the GPU libraries but opens no
    /// device. To learn why a GPU is absent, [`open`](Self::open) it and read the error.
    ///
    /// ```
    /// # use gridwave::Device;
    /// assert_eq!(Device::list()[0], "cpu");
    /// ```
    pub fn list() -> Vec<String> {
        Address::all().iter().map(Address::to_string).collect()
    }

    /// The full name, such as `"cuda:0"`.
    pub fn name(&self) -> &str {
        &self.hardware.name
    }

    /// The hardware's name, such as `"NVIDIA H100 80GB HBM3"`.
    pub fn product(&self) -> &str {
        &self.properties().product
    }

    /// The backend that drives the device.
    ///
    /// ```
    /// # use gridwave::{Device, DeviceKind};
    /// assert_eq!(Device::cpu().kind(), DeviceKind::Cpu);
    /// ```
    pub fn kind(&self) -> DeviceKind {
        self.hardware.kind
    }

    /// Whether this is the host, where work in pieces that fit its caches is fastest.
    pub fn is_cpu(&self) -> bool {
        self.kind() == DeviceKind::Cpu
    }

    /// Whether the device computes in `f64`. Every device can store, copy and transfer it.
    pub fn supports_f64(&self) -> bool {
        self.properties().f64
    }

    /// Whether `f64` is known to take at most a few times as long as `f32`, as on a CPU or a GPU for data
    /// centres. Most GPUs take 32 or 64 times as long, and wgpu does not tell.
    pub fn has_fast_f64(&self) -> bool {
        self.properties().fast_f64
    }

    /// Whether the device computes in `i64`. Every device can store, copy and transfer it.
    pub fn supports_i64(&self) -> bool {
        self.properties().i64
    }

    /// Waits for the work of all queues. Reading an array waits by itself, so this is for timing.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let device = Device::cpu();
    /// let start = std::time::Instant::now();
    /// let _ones = Array::full(&[1 << 20], 1.0_f32, &device)?;
    /// device.synchronize()?;
    /// println!("filled in {:?}", start.elapsed());
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn synchronize(&self) -> Result<()> {
        during("device.synchronize", || {
            Ok(self.call(|backend, queue| {
                backend.synchronize(queue)?;
                let Some(streams) = backend.streams() else { return Ok(()) };
                job::wait_for(|| Ok(streams.are_drained()?.then_some(())))?;
                backend.synchronize(&self.hardware.own_queue)
            })?)
        })
    }

    /// The state of the device's memory pool.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let _held = Array::<f32>::zeros(&[1000], &cpu)?;
    /// assert!(cpu.memory_usage().in_use >= 4000);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn memory_usage(&self) -> MemoryUsage {
        let gridwave_hal::MemoryUsage { in_use, peak, pooled, allocations } =
            self.backend().pool().usage();
        MemoryUsage { in_use, peak, pooled, allocations }
    }

    /// Keeps at most `bytes` of freed memory for reuse, and gives the rest back. The default is a
    /// quarter of the device's memory, and on the CPU at most 4 GiB. What goes unused while the
    /// device is idle for about two seconds is given back in any case.
    ///
    /// ```
    /// let cpu = gridwave::Device::cpu();
    /// cpu.limit_pool(64 << 20);
    /// assert!(cpu.memory_usage().pooled <= 64 << 20);
    /// ```
    pub fn limit_pool(&self, bytes: usize) {
        self.backend().pool().limit(bytes);
    }

    /// Frees pooled memory, and forgets cached kernels and tables and the peak of memory use.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// drop(Array::<f32>::zeros(&[1 << 20], &cpu)?);
    /// cpu.clear_caches();
    /// assert_eq!(cpu.memory_usage().pooled, 0);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn clear_caches(&self) {
        self.hardware.prepared.clear();
        self.hardware.ffts.clear();
        self.backend().clear_caches();
    }

    pub(crate) fn new(name: String, kind: DeviceKind, backend: Box<dyn Backend>) -> Self {
        Self { hardware: Arc::new(Hardware::new(name, kind, backend)), queue: None }
    }

    /// Another handle of the device, with this default `queue`.
    pub(crate) fn with_queue(&self, queue: hal::Queue) -> Self {
        Self { hardware: Arc::clone(&self.hardware), queue: Some(Arc::new(queue)) }
    }

    /// Has this thread's calls on the device use this handle's queue, until [`Self::leave`].
    pub(super) fn enter(&self) {
        ENTERED.with_borrow_mut(|entered| entered.push(self.clone()));
        DEPTH.set(DEPTH.get() + 1);
    }

    /// Undoes this thread's latest [`enter`](Self::enter) of this queue.
    pub(super) fn leave(&self) {
        let is_own =
            |other: &Self| other == self && std::ptr::eq(other.own_queue(), self.own_queue());
        let left = ENTERED.with_borrow_mut(|all| Some(all.remove(all.iter().rposition(is_own)?)));
        DEPTH.set(DEPTH.get() - usize::from(left.is_some()));
    }

    /// Hands `work` the backend, and the queue that this thread uses on the device.
    #[inline]
    pub(crate) fn on_queue<R>(&self, work: impl FnOnce(&dyn Backend, &hal::Queue) -> R) -> R {
        let entered = if DEPTH.get() == 0 { None } else { self.entered() };
        work(self.backend(), entered.as_ref().unwrap_or(self).own_queue())
    }

    /// The same for work that may last, during which the device is not idle.
    #[inline]
    pub(crate) fn call<R>(&self, work: impl FnOnce(&dyn Backend, &hal::Queue) -> R) -> R {
        let _busy = self.hardware.clock.busy();
        self.on_queue(work)
    }

    fn entered(&self) -> Option<Self> {
        ENTERED.with_borrow(|entered| entered.iter().rfind(|other| *other == self).cloned())
    }

    #[inline]
    pub(super) fn own_queue(&self) -> &hal::Queue {
        self.queue.as_deref().unwrap_or(&self.hardware.own_queue)
    }

    #[inline]
    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.hardware.backend
    }

    #[inline]
    pub(crate) fn properties(&self) -> &Properties {
        self.backend().properties()
    }

    /// The device rule. Each subject ends in its verb, as in "the values are".
    pub(crate) fn require_same(
        &self,
        subject: &str,
        other: &Self,
        other_subject: &str,
    ) -> Result<()> {
        if self == other {
            return Ok(());
        }
        let message =
            format!("{subject} on {self} but {other_subject} on {other}; move one with to_device");
        Err(Error::new(ErrorKind::DeviceMismatch, message))
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.hardware, &other.hardware)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.hardware).hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
