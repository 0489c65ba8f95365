//! An index that is sorted once, by the first run that gains from it.

use std::ops::Range;
use std::sync::OnceLock;

use gridwave_hal::{Result, View};

use crate::device::Cpu;
use crate::eval::BLOCK;
use crate::memory::{Scratch, elements};
use crate::scatter::buckets::{Buckets, List, distribute};
use crate::threads;

/// The most bits that one pass sorts by.
const DIGIT_BITS: u32 = 11;

/// [`gridwave_hal::Backend::plan_scatter`]
pub(crate) struct Plan {
    index: View,
    size: usize,
    /// Whether the bins never fall, and the entries without one come last.
    pub(super) is_sorted: bool,
    segments: OnceLock<Segments>,
}

/// The entries of each bin that has any.
pub(super) struct Segments {
    /// The entries by their bins and then their numbers, unless they lie so already.
    pub order: Option<Scratch<u32>>,
    pub bins: Scratch<u32>,
    /// The place in that order where each begins, and then where the last ends.
    pub starts: Scratch<u32>,
}

impl Segments {
    pub fn places(&self, segment: usize) -> Range<usize> {
        self.starts[segment] as usize..self.starts[segment + 1] as usize
    }
}

impl Plan {
    pub(crate) fn new(index: &View, size: usize) -> Option<Self> {
        u32::try_from(index.layout.len()).ok()?;
        let is_sorted = elements::<u32>(index).is_sorted();
        Some(Self { index: index.clone(), size, is_sorted, segments: OnceLock::new() })
    }

    /// Whether it is that of so many `entries` and bins.
    pub(super) fn is_of(&self, entries: usize, size: usize) -> bool {
        (self.index.layout.len(), self.size) == (entries, size)
    }

    pub(super) fn segments(&self, cpu: &Cpu) -> Result<&Segments> {
        if let Some(segments) = self.segments.get() {
            return Ok(segments);
        }
        let index = elements::<u32>(&self.index);
        let segments = if self.is_sorted {
            let count = index.partition_point(|&bin| (bin as usize) < self.size);
            cut(cpu, &index[..count], |&bin| bin, None)?
        } else {
            let pairs = self.sorted_pairs(cpu, index)?;
            let pairs = &pairs[..pairs.partition_point(|&[bin, _]| (bin as usize) < self.size)];
            let mut order = cpu.heap.scratch(pairs.len())?;
            order.iter_mut().zip(pairs).for_each(|(own, &[_, entry])| *own = entry);
            cut(cpu, pairs, |&[bin, _]| bin, Some(order))?
        };
        Ok(self.segments.get_or_init(|| segments))
    }

    /// The bin and the number of each entry. One without a bin gets the one after the last.
    fn sorted_pairs(&self, cpu: &Cpu, index: &[u32]) -> Result<Scratch<[u32; 2]>> {
        let (count, size) = (index.len(), self.size as u32);
        let (mut pairs, mut spare) = (cpu.heap.scratch(count)?, cpu.heap.scratch(count)?);
        for ((pair, &bin), entry) in pairs.iter_mut().zip(index).zip(0..) {
            *pair = [bin.min(size), entry];
        }
        let bits = size.ilog2() + 1;
        let (step, threads) =
            (bits.div_ceil(bits.div_ceil(DIGIT_BITS)), threads::count_for(4 * count));
        for shift in (0..bits).step_by(step as usize) {
            let digit = |&[bin, _]: &[u32; 2]| (bin >> shift) as usize % (1 << step);
            let mut buckets = Buckets::count(cpu, threads, 0..count, 1 << step, &|own, counts| {
                pairs[own].iter().for_each(|pair| counts[digit(pair)] += 1);
                Ok(())
            })?;
            let list = List::new(&mut spare, 1);
            buckets.place(&|own, cursors| {
                for block in pairs[own].chunks(BLOCK) {
                    // SAFETY: `distribute` gives places in the list, each to one thread.
                    let put = |number: usize, place: *mut _| unsafe { *place = block[number] };
                    distribute(block.iter().map(digit), cursors, list, 1, put);
                }
                Ok(())
            })?;
            std::mem::swap(&mut pairs, &mut spare);
        }
        Ok(pairs)
    }
}

/// The segments of `items` that are sorted by their `bin`.
fn cut<T>(
    cpu: &Cpu,
    items: &[T],
    bin: impl Fn(&T) -> u32,
    order: Option<Scratch<u32>>,
) -> Result<Segments> {
    let runs = || items.chunk_by(|earlier, later| bin(earlier) == bin(later));
    let count = runs().count();
    let (mut bins, mut starts) = (cpu.heap.scratch(count)?, cpu.heap.scratch(count + 1)?);
    starts[0] = 0;
    for (segment, run) in runs().enumerate() {
        (bins[segment], starts[segment + 1]) = (bin(&run[0]), starts[segment] + run.len() as u32);
    }
    Ok(Segments { order, bins, starts })
}
