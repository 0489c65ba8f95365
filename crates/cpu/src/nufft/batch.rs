//! Cuts a batch into groups of items that fit the cache, and shares out the threads.

use gridwave_hal::fft::Sign;
use gridwave_hal::nufft::NufftKind;
use gridwave_hal::{Formula, Region, Result, Sink, regions};
use parking_lot::Mutex;

use super::lanes::Real;
use super::transform::Plan;
use crate::{Cpu, threads};

/// Small items are grouped up to this much scratch, which hides the cost of starting a transform.
const GROUP_BYTES: usize = 256 << 10;
/// The most scratch that threads with groups of their own may hold together.
const SCRATCH_BYTES: usize = 512 << 20;
/// What threads that share one group achieve, given their waits and their separate caches.
const SHARED_EFFICIENCY: f64 = 0.8;

impl<T: Real> Plan<T> {
    pub fn run(
        &self,
        cpu: &Cpu,
        kind: NufftKind,
        sign: Sign,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let values = if kind == NufftKind::Type1 { source } else { &sink.callback };
        let batch = &values.shape[..values.shape.len() - 1];
        let transform = |group: Region| {
            let (source, sink) = (source.restricted(&group), sink.restricted(&group));
            match kind {
                NufftKind::Type1 => self.type1(cpu, sign, &source, &sink),
                NufftKind::Type2 => self.type2(cpu, sign, &source, &sink),
            }
        };
        let group_items = (GROUP_BYTES / self.item_bytes()).max(1);
        let mut groups = regions(batch, group_items);
        let threads = self.threads_across(batch.iter().product(), groups.size_hint().0);
        if threads == 1 {
            return groups.try_for_each(transform);
        }
        let outcome = Mutex::new(Ok(()));
        let groups = groups.take_while(|_| outcome.lock().is_ok());
        threads::for_each(
            threads,
            groups,
            || Ok(()),
            |(), group| {
                if let Err(error) = transform(group) {
                    *outcome.lock() = Err(error);
                }
            },
        )?;
        outcome.into_inner()
    }

    /// The scratch of one item: its grid, as much again for the FFT, and a copy of its values.
    fn item_bytes(&self) -> usize {
        let cells = self.stencil.tiling.grid_len().saturating_mul(2);
        cells.saturating_add(self.stencil.points.len).saturating_mul(2 * size_of::<T>())
    }

    /// The threads that each take whole groups, or 1 if it is faster for all to share each group.
    fn threads_across(&self, items: usize, groups: usize) -> usize {
        let nanoseconds = self.cost.total() * items as f64;
        let room = SCRATCH_BYTES / self.item_bytes().max(GROUP_BYTES);
        let across = threads::count_for(nanoseconds as usize).min(room).max(1);
        let within = threads::count_for(nanoseconds as usize / groups);
        let speedup_across = groups as f64 / groups.div_ceil(across) as f64;
        if speedup_across > (within as f64 * SHARED_EFFICIENCY).max(1.0) { across } else { 1 }
    }
}
