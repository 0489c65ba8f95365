//! The reals of grids that several threads add to.

use std::mem::replace;

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::simd::{Lanes, Real};
use crate::threads;

/// The part of the grid behind one lock: small enough that threads seldom wait, and that it is
/// still in cache after it has been cleared.
const SLAB_BYTES: [usize; 2] = [4 << 10, 32 << 10];
/// Within those bounds, there are at least so many.
const SLABS: usize = 128;

/// Each slab is cleared when it is first locked, which saves a pass over memory.
pub(super) struct Slabs<'a, T> {
    slabs: Vec<Mutex<Slab<'a, T>>>,
    /// A slab has 2 to this power reals.
    bits: u32,
    /// The address of the first.
    start: usize,
}

#[repr(align(64))]
struct Slab<'a, T> {
    cells: &'a mut [T],
    is_stale: bool,
}

/// One thread's access to the slabs. It holds one lock at a time, which rules out a deadlock.
pub(super) struct Adder<'s, 'a, T> {
    slabs: &'s Slabs<'a, T>,
    held: Option<(usize, MutexGuard<'s, Slab<'a, T>>)>,
}

impl<'a, T: Real> Slabs<'a, T> {
    pub fn new(grids: &'a mut [T]) -> Self {
        let bytes = (size_of_val(grids) / SLABS).clamp(SLAB_BYTES[0], SLAB_BYTES[1]);
        let bits = (bytes / size_of::<T>()).ilog2();
        let slab = |cells| Mutex::new(Slab { cells, is_stale: true });
        Self {
            start: grids.as_ptr().addr(),
            slabs: grids.chunks_mut(1 << bits).map(slab).collect(),
            bits,
        }
    }

    /// What prefetches the real with this `number`.
    #[inline(always)]
    pub fn address(&self, number: usize) -> *const T {
        std::ptr::without_provenance::<T>(self.start).wrapping_add(number)
    }

    pub fn adder(&self) -> Adder<'_, 'a, T> {
        Adder { slabs: self, held: None }
    }

    /// Clears the slabs that nothing was added to.
    pub fn finish(self, threads: usize) -> Result<()> {
        let stale = self.slabs.into_iter().map(Mutex::into_inner).filter(|slab| slab.is_stale);
        let stale: Vec<_> = stale.map(|slab| slab.cells).collect();
        let threads = threads.min(threads::count_for((stale.len() << self.bits) / 2));
        let clear = |(): &mut (), cells| bytemuck::fill_zeroes(cells);
        threads::for_each_apart(threads, stale.into_iter(), || Ok(()), clear)
    }

    fn lock(&self, number: usize) -> MutexGuard<'_, Slab<'a, T>> {
        let mut slab = threads::lock_briefly(&self.slabs[number]);
        if replace(&mut slab.is_stale, false) {
            bytemuck::fill_zeroes(slab.cells);
        }
        slab
    }
}

impl<T: Real> Adder<'_, '_, T> {
    /// Adds `sums` to the cells from `start` on, and leaves zeros in their place.
    #[inline(always)]
    pub fn drain<L: Lanes<T>>(&mut self, lanes: L, mut sums: &mut [T], mut start: usize) {
        while !sums.is_empty() {
            let (slabs, number) = (self.slabs, start >> self.slabs.bits);
            self.held.take_if(|(held, _)| *held != number);
            let (_, slab) = self.held.get_or_insert_with(|| (number, slabs.lock(number)));
            let cells = &mut slab.cells[start - (number << slabs.bits)..];
            let part;
            (part, sums) = sums.split_at_mut(cells.len().min(sums.len()));
            start += part.len();
            drain(lanes, part, cells);
        }
    }
}

/// Adds `sums` to the leading `cells`, and leaves zeros in their place.
#[inline(always)]
fn drain<T: Real, L: Lanes<T>>(lanes: L, sums: &mut [T], cells: &mut [T]) {
    let whole = sums.len() / L::REALS * L::REALS;
    let ((sums, last_sums), (cells, last_cells)) =
        (sums.split_at_mut(whole), cells.split_at_mut(whole));
    for (cells, sums) in cast_slice_mut(cells).iter_mut().zip(cast_slice_mut(sums)) {
        *cells = lanes.add(*cells, replace(sums, Zeroable::zeroed()));
    }
    for (cell, sum) in last_cells.iter_mut().zip(last_sums) {
        *cell = *cell + replace(sum, Zeroable::zeroed());
    }
}
