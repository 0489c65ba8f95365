//! The driver for a real device.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use gridwave_gpu::{Capabilities, Driver, Source};
use gridwave_hal::{
    Error, ErrorKind, Foreign, ForeignStream, Handle, Queue, Result, Reuse, Streams,
};

use crate::api::Api;
use crate::card::Card;
use crate::compiler::Compiler;
use crate::context::Context;
use crate::graph;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::order::Progress;
use crate::pinned::Pinned;
use crate::stream::Stream;
use crate::sys::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
    CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT as HAS_WATCHDOG,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE as CACHE_BYTES,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK as SHARED_BYTES,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN as SHARED_BYTES_ON_REQUEST,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as PROCESSORS,
    CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO as F64_SLOWNESS,
};

/// A device is short of memory if less than one part in so many is free.
const SHORT: usize = 16;

/// One CUDA device, with a stream of its own.
pub struct Cuda {
    context: Arc<Context>,
    own: Stream,
    /// Those of the further streams that have been opened.
    others: Mutex<Vec<Weak<Progress>>>,
    /// Made by the first check that a graph captures.
    alarm: OnceLock<Arc<Pinned>>,
    compiler: Compiler,
    capabilities: Capabilities,
}

impl Cuda {
    /// The visible devices' product names, by index. This makes no context.
    pub fn list() -> Result<Vec<String>> {
        let api = Api::get()?;
        api.devices()?.into_iter().map(|device| api.product(device)).collect()
    }

    /// Opens a new stream in the primary context of the device `index`.
    pub fn open(index: usize) -> Result<Self> {
        Self::open_as(index, Ok)
    }

    /// The same with the instructions and the limits of an earlier `architecture`, such as 75. For tests.
    pub fn open_held_to(index: usize, architecture: u32) -> Result<Self> {
        let message = format!("cuda:{index} cannot stand in for sm_{architecture}");
        Self::open_as(index, |card| {
            card.held_to(architecture).ok_or(Error::new(ErrorKind::Unavailable, message))
        })
    }

    fn open_as(index: usize, change: impl FnOnce(Card) -> Result<Card>) -> Result<Self> {
        let api = Api::get()?;
        let devices = api.devices()?;
        let device = *devices.get(index).ok_or_else(|| no_device(index, devices.len()))?;
        let attribute = |which| api.attribute(device, which);
        let architecture = 10 * attribute(MAJOR)? + attribute(MINOR)?;
        let card = Card {
            product: api.product(device)?,
            architecture,
            memory_bytes: api.memory_bytes(device)?,
            processors: attribute(PROCESSORS)? as usize,
            shared_bytes: attribute(SHARED_BYTES_ON_REQUEST)?.max(attribute(SHARED_BYTES)?)
                as usize,
            cache_bytes: attribute(CACHE_BYTES)? as usize,
            f64_slowness: attribute(F64_SLOWNESS)?,
            has_watchdog: attribute(HAS_WATCHDOG)? != 0,
        };
        let (card, context) = (change(card)?, Arc::new(Context::open(api, device)?));
        Ok(Self {
            own: Stream::open(&context, None)?,
            others: Mutex::default(),
            alarm: OnceLock::new(),
            context,
            capabilities: card.capabilities(api.cuda_version()),
            compiler: Compiler::new(architecture, api.cuda_version()),
        })
    }

    /// What keeps `memory` alive, if another library lent it.
    pub fn lender(memory: &Handle) -> Option<&Foreign> {
        memory.get::<Memory>().lender.as_ref()
    }

    /// The address of `memory`, whose drop then neither frees it nor waits for its work.
    pub fn disown(memory: &Handle) -> u64 {
        memory.get::<Memory>().disown()
    }

    fn stream_of<'a>(&'a self, stream: &'a Option<Handle>) -> &'a Stream {
        stream.as_ref().map_or(&self.own, Handle::get)
    }
}

impl Driver for Cuda {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn stream<'a>(&'a self, queue: &'a Queue) -> &'a dyn gridwave_gpu::Stream {
        self.stream_of(&queue.stream)
    }

    fn streams(&self) -> Option<&dyn Streams> {
        Some(self)
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // The driver calls an absurd size an invalid value.
        if bytes > self.capabilities.memory_bytes {
            return Err(Error::out_of_memory(bytes));
        }
        Memory::allocate(&self.context, bytes).map(Handle::new)
    }

    fn adopt(&self, memory: Foreign, widened: Range<usize>) -> Result<Handle> {
        let home = match &memory.reuse {
            Reuse::OnStream(stream) => Some(Arc::clone(&self.stream_of(stream).progress)),
            _ => None,
        };
        Ok(Handle::new(Memory::adopt(&self.context, memory, widened, home)))
    }

    fn address(&self, memory: &Handle) -> Option<usize> {
        memory.get::<Memory>().address(0, 0).ok().map(|address| address as usize)
    }

    fn is_drained(&self) -> bool {
        if self.context.check_process().is_ok() {
            graph::collect();
        }
        self.own.progress.is_done().unwrap_or(true)
    }

    fn is_short_of_memory(&self) -> bool {
        self.context.free_bytes().is_ok_and(|free| free < self.capabilities.memory_bytes / SHORT)
    }

    fn alarm(&self) -> Result<Handle> {
        let words = match self.alarm.get() {
            Some(words) => words,
            None => {
                Pinned::zeros(&self.context).map(|new| self.alarm.get_or_init(|| Arc::new(new)))?
            }
        };
        Ok(Handle::new(Memory::of_host(&self.context, words)))
    }

    fn take_alarm(&self) -> u32 {
        let Some(Ok([word, ..])) = self.alarm.get().map(|alarm| alarm.words()) else { return 0 };
        if word.load(Ordering::Relaxed) == 0 { 0 } else { word.swap(0, Ordering::Relaxed) }
    }

    unsafe fn compile(&self, source: &Source) -> Result<Handle> {
        self.context.check_process()?;
        source.check_limits(&self.capabilities)?;
        let code = self.compiler.compile(&self.context, source)?;
        Kernel::load(&self.context, source, &code).map(Handle::new)
    }
}

impl Streams for Cuda {
    fn open(&self, foreign: Option<ForeignStream>) -> Result<Handle> {
        let stream = Stream::open(&self.context, foreign)?;
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        others.retain(|other| other.strong_count() > 0);
        others.push(Arc::downgrade(&stream.progress));
        Ok(Handle::new(stream))
    }

    fn are_drained(&self) -> Result<bool> {
        self.context.check_process()?;
        let others = self.others.lock().unwrap_or_else(PoisonError::into_inner).clone();
        others.iter().filter_map(Weak::upgrade).try_fold(true, |all, one| Ok(all && one.is_done()?))
    }

    fn raw(&self, queue: &Queue) -> usize {
        self.stream_of(&queue.stream).raw()
    }

    fn follow(&self, queue: &Queue, stream: &ForeignStream) -> Result<()> {
        self.stream_of(&queue.stream).order_with(stream, false)
    }

    fn lead(&self, queue: &Queue, stream: &ForeignStream) -> Result<()> {
        self.stream_of(&queue.stream).order_with(stream, true)
    }
}

fn no_device(index: usize, count: usize) -> Error {
    let message = match count {
        0 => "no CUDA device is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use a wgpu \
              or cpu device"
            .to_owned(),
        _ => format!(
            "there is no cuda:{index}; the last visible device is cuda:{}, so choose a lower index \
             or check CUDA_VISIBLE_DEVICES",
            count - 1
        ),
    };
    Error::new(ErrorKind::Unavailable, message)
}
