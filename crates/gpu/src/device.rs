//! One GPU: its driver, its memory and its caches.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use gridwave_hal::idle::IdleClock;
use gridwave_hal::{
    Block, Buffer, Cache, Error, ErrorKind, Foreign, Handle, Pool, Properties, Queue, Result,
    Reuse, job,
};

use crate::compilation::Compilation;
use crate::memory::{Allocation, Origin, memory_of};
use crate::{Capabilities, Driver, Stream, backlog};

const KERNEL_CACHE_BYTES: usize = 64 << 20;
const TABLE_CACHE_BYTES: usize = 512 << 20;
/// Launches that wait for their kernels hold at most one part in so many of the device's memory.
const BACKLOG_SHARE: usize = 128;

/// Memory comes in multiples of this, so that kernels may bind it in whole packets.
pub const GRANULE: usize = 256;

/// A CUDA or wgpu device as a Gridwave backend.
pub struct Device {
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) properties: Properties,
    pub(crate) pool: Pool<Handle>,
    pub(crate) kernels: Cache<Vec<u8>, Arc<Compilation>>,
    pub(crate) kernels_written: AtomicUsize,
    pub(crate) kernels_in_f64: Arc<AtomicUsize>,
    /// Whatever depends on sizes alone, such as twiddle factors.
    pub(crate) tables: Cache<Vec<u8>, Handle>,
}

impl Device {
    pub(crate) fn with_properties(driver: impl Driver, properties: Properties) -> Self {
        let driver = Arc::new(driver);
        let [asked, watched] = [(); 2].map(|()| Arc::downgrade(&driver));
        let clock = IdleClock::new(move || asked.upgrade().is_none_or(|one| one.is_drained()));
        clock.hurry_when(move || watched.upgrade().is_some_and(|one| one.is_short_of_memory()));
        Self {
            properties,
            // Idle memory is lost to other libraries in the process, so most is given back.
            pool: Pool::new(driver.capabilities().memory_bytes / 4, &clock),
            kernels: Cache::new(KERNEL_CACHE_BYTES),
            kernels_written: AtomicUsize::new(0),
            kernels_in_f64: Arc::default(),
            tables: Cache::ageing(TABLE_CACHE_BYTES, &clock).mostly_within(TABLE_CACHE_BYTES / 4),
            driver,
        }
    }

    /// The driver, if it is a `D`.
    pub fn driver<D: Driver>(&self) -> Option<&D> {
        (&*self.driver as &dyn Any).downcast_ref()
    }

    /// A buffer that owns `memory`, a handle of the driver's that can be bound up to `bytes`.
    pub fn wrap(&self, memory: Handle, bytes: usize) -> Buffer {
        Allocation::buffer(Block::unpooled(memory, bytes), Origin::Kept)
    }

    /// Takes the driver's memory out of a unique `buffer`, if `accepts` says so. The later work of
    /// `queue` follows all work on it.
    pub fn unwrap(
        &self,
        queue: &Queue,
        mut buffer: Buffer,
        accepts: impl FnOnce(&Handle) -> bool,
    ) -> Result<std::result::Result<Handle, Buffer>> {
        self.acquire(queue, memory_of(&buffer))?;
        let own = buffer.get_mut::<Allocation>().filter(|own| matches!(own.origin, Origin::Kept));
        let block = own.and_then(|own| Arc::get_mut(&mut own.block));
        Ok(block.filter(|block| accepts(block)).and_then(Block::take_out).ok_or(buffer))
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        self.driver.capabilities()
    }

    /// Memory for the later work of `queue`, from its allocator or else from the pool.
    pub(crate) fn buffer(&self, queue: &Queue, bytes: usize) -> Result<Buffer> {
        backlog::make_room(bytes, self.capabilities().memory_bytes / BACKLOG_SHARE)?;
        match self.new_buffer(queue, bytes) {
            Err(error) if error.kind == ErrorKind::OutOfMemory && job::defers() => {
                backlog::flush().and_then(|()| self.new_buffer(queue, bytes))
            }
            outcome => outcome,
        }
    }

    fn new_buffer(&self, queue: &Queue, bytes: usize) -> Result<Buffer> {
        let stream = self.driver.stream(queue);
        let Some(allocator) = &queue.allocator else {
            let suits = |memory: &Handle| stream.is_ready_for(memory);
            let block = self.pool.take(bytes, suits, |bytes| self.driver.allocate(bytes))?;
            return Ok(Allocation::buffer(block, Origin::Kept));
        };
        if bytes > self.capabilities().memory_bytes {
            return Err(Error::out_of_memory(bytes));
        }
        let size = bytes.max(1).next_multiple_of(GRANULE);
        let mut memory = self.pool.making_room(|| allocator.allocate(size))?;
        memory.reuse = Reuse::OnStream(queue.stream.clone());
        let origin = Origin::Provided {
            allocator: Arc::clone(allocator),
            owner: Arc::clone(memory.owner()),
            is_reserved: allocator.serves_graphs() && stream.is_capturing()?,
        };
        let start = memory.addresses().start;
        let memory = self.driver.adopt(memory, start..start + size)?;
        Ok(Allocation::buffer(Block::unpooled(memory, size), origin))
    }

    /// [`gridwave_hal::Backend::adopt`]
    pub(crate) fn borrow(&self, queue: &Queue, memory: Foreign) -> Result<(Buffer, usize)> {
        // Kernels take a buffer's start to be aligned, and touch only the elements of their views.
        let (bytes, alignment) = (memory.addresses(), self.capabilities().binding_alignment);
        let skipped = bytes.start % alignment;
        let widened = bytes.start - skipped..bytes.end.next_multiple_of(alignment);
        let is_brief = matches!(memory.reuse, Reuse::AfterCall);
        let (size, origin) = (widened.len(), if is_brief { Origin::Brief } else { Origin::Kept });
        let block = Block::unpooled(self.driver.adopt(memory, widened)?, size);
        if !is_brief {
            self.acquire(queue, &block)?;
        }
        Ok((Allocation::buffer(block, origin), skipped))
    }

    /// Puts the later work of `queue` after every use of `memory` so far, and before every later one.
    pub(crate) fn acquire(&self, queue: &Queue, memory: &Handle) -> Result<()> {
        let stream = self.driver.stream(queue);
        backlog::flush()?;
        stream.acquire(memory)?;
        if stream.is_capturing()? { Ok(()) } else { stream.finish() }
    }

    /// The stream of `queue`, unless it is capturing a graph, which cannot hold such an `action`.
    pub(crate) fn waitable<'a>(&'a self, queue: &'a Queue, action: &str) -> Result<&'a dyn Stream> {
        let stream = self.driver.stream(queue);
        match stream.is_capturing()? {
            false => Ok(stream),
            true => Err(Error::unsupported(format!(
                "{action} involves the host, which a CUDA graph cannot capture; do it before or \
                 after the capture"
            ))),
        }
    }
}
