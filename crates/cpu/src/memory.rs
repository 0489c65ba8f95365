//! Pooled host memory: the buffers of arrays, and typed scratch.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::slice;
use std::sync::LazyLock;

use bytemuck::Pod;
use gridwave_hal::idle::IdleClock;
use gridwave_hal::{
    Argument, Block, Buffer, DType, Error, MemoryUsage, Pool, PoolControl, Result, View,
    element_count,
};

pub(crate) use crate::allocation::{CACHE_LINE, Shared};
use crate::allocation::{Memory, pointer_to};

/// Bounds idle memory. Reuse saves page faults, which cost more than a transform of the same data.
const MAX_IDLE_BYTES: u64 = 4 << 30;

/// The most memory that the process can use. Systems that overcommit grant more, and then end it.
static HOST_BYTES: LazyLock<usize> = LazyLock::new(|| {
    [physical_bytes(), container_bytes()].into_iter().flatten().min().unwrap_or(usize::MAX)
});

/// The limit of the Linux container that the process runs in, if it has one.
fn container_bytes() -> Option<usize> {
    let limit =
        cfg!(target_os = "linux").then(|| std::fs::read_to_string("/sys/fs/cgroup/memory.max"));
    limit?.ok()?.trim().parse().ok()
}

#[cfg(unix)]
fn physical_bytes() -> Option<usize> {
    // SAFETY: `sysconf` only reads a system constant.
    let query = |name| usize::try_from(unsafe { libc::sysconf(name) }).ok();
    Some(query(libc::_SC_PHYS_PAGES)?.saturating_mul(query(libc::_SC_PAGESIZE)?))
}

#[cfg(windows)]
fn physical_bytes() -> Option<usize> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: It fills in the structure, which states its own length.
    let is_known = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
    usize::try_from(status.ullTotalPhys).ok().filter(|_| is_known)
}

#[cfg(not(any(unix, windows)))]
fn physical_bytes() -> Option<usize> {
    None
}

/// A device's source of memory. What it hands out has any contents, and starts on a cache line
/// unless it may become a `Vec`.
pub(crate) struct Heap(Pool<Memory>);

impl Heap {
    pub(crate) fn new() -> Self {
        Self(Pool::new(
            MAX_IDLE_BYTES.min(*HOST_BYTES as u64 / 4) as usize,
            &IdleClock::new(|| true),
        ))
    }

    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer> {
        self.block(bytes, None).map(Buffer::new)
    }

    /// A buffer that can become a `Vec` of `dtype`, if `source` is a caller's `Vec` or slice.
    #[inline]
    pub(crate) fn buffer_like(
        &self,
        bytes: usize,
        dtype: DType,
        source: &Buffer,
    ) -> Result<Buffer> {
        let is_callers = match source {
            Buffer::Owned(_) => source.get::<Block<Memory>>().vector_alignment().is_some(),
            _ => true,
        };
        let part = dtype.precision().map_or(dtype, |precision| precision.real());
        self.block(bytes, is_callers.then_some(part.size())).map(Buffer::new)
    }

    /// A C-ordered array.
    pub(crate) fn array(&self, dtype: DType, shape: &[usize]) -> Result<View> {
        let bytes = element_count(shape).unwrap_or(usize::MAX).saturating_mul(dtype.size());
        Ok(View::contiguous(self.buffer(bytes)?, dtype, shape))
    }

    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Scratch<T>> {
        const { assert!(align_of::<T>() <= CACHE_LINE) };
        let block = self.block(len.saturating_mul(size_of::<T>()), None)?;
        Ok(Scratch { block, len, element: PhantomData })
    }

    pub(crate) fn pool(&self) -> &dyn PoolControl {
        &self.0
    }

    pub(crate) fn clear(&self) {
        self.0.clear();
    }

    #[inline]
    fn block(&self, bytes: usize, vector_alignment: Option<usize>) -> Result<Block<Memory>> {
        let suits = |memory: &Memory| memory.vector_alignment() == vector_alignment;
        self.0.take(bytes, suits, |bytes| {
            let MemoryUsage { in_use, pooled, .. } = self.0.usage();
            let fits = bytes <= HOST_BYTES.saturating_sub(in_use + pooled);
            let memory = fits.then(|| Memory::new(bytes, vector_alignment));
            memory.flatten().ok_or_else(|| Error::out_of_memory(bytes))
        })
    }
}

/// Fails if the host could never hold `len` elements of `dtype`.
pub(crate) fn check_fits(dtype: DType, len: usize) -> Result<()> {
    let bytes = len.saturating_mul(dtype.size());
    let fits = bytes < (*HOST_BYTES).min(isize::MAX as usize);
    if fits { Ok(()) } else { Err(Error::out_of_memory(bytes)) }
}

/// A slice that goes back to the pool when dropped.
pub(crate) struct Scratch<T> {
    block: Block<Memory>,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Scratch<T> {
    /// The memory as a buffer, so that formulas can read it.
    pub(crate) fn into_buffer(self) -> Buffer {
        Buffer::new(self.block)
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block is ours, aligned, initialised and long enough, and any bits are a `T`.
        unsafe { slice::from_raw_parts(self.block.start.0.cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed uniquely.
        unsafe { slice::from_raw_parts_mut(self.block.start.0.cast(), self.len) }
    }
}

/// The start of `buffer`. Panics unless it holds the elements of `size` bytes at `positions`.
#[inline]
pub(crate) fn start(buffer: &Buffer, positions: Range<isize>, size: usize) -> *mut u8 {
    let (start, bytes) = match buffer {
        Buffer::Borrowed(memory) => {
            (pointer_to(memory.addresses().start), memory.addresses().len())
        }
        _ => {
            let block: &Block<Memory> = buffer.get();
            (block.start.0, block.size())
        }
    };
    let end = (positions.end as usize).checked_mul(size);
    let inside = positions.start >= 0 && end.is_some_and(|end| end <= bytes);
    assert!(inside, "positions {positions:?} lie outside a buffer of {bytes} bytes");
    start
}

/// The start of a slot. Panics unless its `argument` holds so many `bytes` from there.
#[inline]
pub(crate) fn slot_start(argument: &Argument, bytes: usize) -> *mut u8 {
    bytes_at(&argument.buffer, argument.offset, bytes)
}

impl Shared<u8> {
    /// The buffer of `view`, which holds every position of its layout, whatever their type.
    pub(crate) fn bytes_of(view: &View) -> Self {
        Self(start(&view.buffer, view.layout.span(), view.dtype.size()))
    }
}

impl<T> Shared<T> {
    /// The buffer of `view`, which holds every position of its layout.
    pub(crate) fn buffer_of(view: &View) -> Self {
        assert_eq!(size_of::<T>(), view.dtype.size());
        Self(Shared::bytes_of(view).0.cast())
    }

    #[inline(always)]
    pub(crate) fn at(&self, position: isize) -> *mut T {
        self.0.wrapping_offset(position)
    }
}

/// The elements of an array that an operation reads, by their positions. They may change meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a, T> {
    first: Shared<T>,
    /// The position of the first, and the number of positions from there to the last.
    span: (isize, usize),
    view: PhantomData<&'a View>,
}

impl<'a, T: Pod> Reader<'a, T> {
    /// A `T` is an element of the `view`, or one of its parts, and positions count those.
    pub(crate) fn new(view: &'a View) -> Self {
        let (span, parts) = (view.layout.span(), view.dtype.size() / size_of::<T>());
        let start = span.start * parts as isize;
        let first = Shared(Shared::bytes_of(view).0.cast::<T>().wrapping_offset(start));
        Self { first, span: (start, span.len() * parts), view: PhantomData }
    }

    pub(crate) fn of_slice(elements: &'a [T]) -> Self {
        let first = Shared(elements.as_ptr().cast_mut());
        Self { first, span: (0, elements.len()), view: PhantomData }
    }

    /// The position after the last element.
    pub(crate) fn end(&self) -> isize {
        self.span.0 + self.span.1 as isize
    }

    /// The address of a position, which need not be in the array.
    #[inline(always)]
    pub(crate) fn at(&self, position: isize) -> *const T {
        self.first.at(position.wrapping_sub(self.span.0))
    }

    /// So many elements that follow each other. Panics unless they lie in the array.
    #[inline(always)]
    pub(crate) fn run(&self, position: isize, len: usize) -> &'a [T] {
        let skipped = position.wrapping_sub(self.span.0) as usize;
        assert!(skipped < self.span.1 && len <= self.span.1 - skipped);
        // SAFETY: the buffer holds the span, aligned, and any bits are a `T`.
        unsafe { slice::from_raw_parts(self.at(position), len) }
    }

    #[inline(always)]
    pub(crate) fn read(&self, position: isize) -> T {
        self.run(position, 1)[0]
    }
}

/// The first element of a contiguous view of `T`s.
pub(crate) fn first_element<T>(view: &View) -> *mut T {
    assert!(view.layout.is_contiguous() && view.dtype.size() == size_of::<T>());
    let start = start(&view.buffer, view.layout.span(), size_of::<T>());
    start.cast::<T>().wrapping_offset(view.layout.offset)
}

/// The elements of a contiguous array that an operation reads. They may change meanwhile.
pub(crate) fn elements<T: Pod>(view: &View) -> &[T] {
    // SAFETY: the elements lie in the buffer and are aligned, and any bits are a `T`.
    unsafe { slice::from_raw_parts(first_element(view), view.layout.len()) }
}

/// Reads an element of the caller's memory that is checked and then becomes an address. After a
/// plain read, the compiler would be free to load it again for the second use.
#[inline(always)]
pub(crate) fn read_once<T: Pod>(element: &T) -> T {
    // SAFETY: the pointer comes from a reference.
    unsafe { std::ptr::read_volatile(element) }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// The same for `len` elements from `first` on.
#[inline(always)]
pub(crate) fn prefetch_run<T>(first: *const T, len: usize) {
    (0..len).step_by(CACHE_LINE / size_of::<T>()).for_each(|at| prefetch(first.wrapping_add(at)));
}

#[inline]
fn bytes_at(buffer: &Buffer, offset: usize, len: usize) -> *mut u8 {
    start(buffer, offset as isize..(offset + len) as isize, 1).wrapping_add(offset)
}

pub(crate) fn upload(buffer: &Buffer, offset: usize, bytes: &[u8]) {
    // SAFETY: the range is in the buffer, which the backend's caller lends to this call alone.
    unsafe { bytes_at(buffer, offset, bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) };
}

pub(crate) fn download(buffer: &Buffer, offset: usize, bytes: &mut [u8]) {
    // SAFETY: the range is in the buffer, and any bits are bytes.
    unsafe { bytes_at(buffer, offset, bytes.len()).copy_to(bytes.as_mut_ptr(), bytes.len()) };
}

#[cfg(test)]
mod tests {
    use gridwave_hal::ErrorKind;

    use super::*;
    use crate::allocation::HUGE_PAGE;

    #[test]
    fn blocks_of_any_size_start_on_a_cache_line() {
        let heap = Heap::new();
        for len in [0, 1, 1000, 3 * HUGE_PAGE] {
            assert_eq!(heap.scratch::<u8>(len).unwrap().as_ptr().addr() % CACHE_LINE, 0);
        }
    }

    #[test]
    fn requests_beyond_the_host_are_refused() {
        let heap = Heap::new();
        for bytes in [HOST_BYTES.saturating_add(1), usize::MAX / 2, usize::MAX] {
            assert_eq!(heap.buffer(bytes).unwrap_err().kind, ErrorKind::OutOfMemory);
        }
    }
}
