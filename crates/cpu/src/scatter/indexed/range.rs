//! The check of an index, before a target is touched.

use std::sync::atomic::{AtomicBool, Ordering};

use gridwave_hal::scatter::Bins;
use gridwave_hal::{DType, Layout, Result};

use super::panels::Panels;
use crate::device::Cpu;
use crate::simd::vectorise;
use crate::threads;

/// The entries of each line in a task.
const TASK: usize = 1 << 16;

/// Whether every entry is under `size`.
pub(super) fn is_in_range(cpu: &Cpu, bins: &Bins, size: usize) -> Result<bool> {
    let bins = bins.without_repeats();
    let (index, mut layout) =
        (bins.index.clone().cast(DType::I64), Layout::contiguous(&bins.index.shape));
    let (count, panels) =
        (layout.len(), Panels::new(&bins, &index, &mut layout, std::iter::empty()));
    let tasks = (0..panels.count())
        .flat_map(|panel| (0..panels.length).step_by(TASK).map(move |first| (panel, first)));
    let is_right = AtomicBool::new(true);
    threads::try_for_each(threads::count_for(count / 4), tasks, |(panel, first)| {
        let (mut registers, entries) =
            (panels.index.registers(cpu)?, first..panels.length.min(first + TASK));
        panels.for_each_block(&panels.panel(panel), entries, |block, _| {
            let own = panels.bins(&mut registers, &mut [], block);
            // The top bit shows an entry that is negative, or past the last bin.
            let last = size as u64 - 1;
            let marks = vectorise(
                #[inline(always)]
                || own.iter().fold(0, |marks, &bin| marks | bin | last.wrapping_sub(bin)),
            );
            if marks >> 63 != 0 {
                is_right.store(false, Ordering::Relaxed);
            }
        });
        Ok(())
    })?;
    Ok(is_right.into_inner())
}
