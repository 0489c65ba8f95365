//! Gathers by an index along an axis.

use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gridwave_hal::scatter::{Bins, OutOfRange};
use gridwave_hal::{DType, Formula, Layout, Op, Operand, Region, Result, Scalar, View, regions};

use super::panels::{ACROSS, ALONG, Panels};
use super::rows::{CACHED_BYTES, NARROW, fetch_row, rows_ahead, update_row};
use crate::device::Cpu;
use crate::eval::BLOCK;
use crate::memory::{Reader, Shared, prefetch, read_once};
use crate::{map, threads};

/// The elements in a task: enough to hide its start, and few enough to stay in the cache.
const TASK: usize = 1 << 15;
/// The most entries in one, each of which may miss the cache.
const TASK_ROWS: usize = 1 << 12;
/// How many entries ahead the source is fetched.
const AHEAD: usize = 32;

/// An expression is computed only where it is picked, from the gathers of its operands.
pub(crate) fn gather(cpu: &Cpu, bins: &Bins, source: &Formula, target: &View) -> Result<bool> {
    if let [node] = &source.program[..]
        && let Op::Operand(slot) = node.op
    {
        return gather_operand(cpu, bins, &source.operands[slot], target);
    }
    // A one that is gathered with the others becomes zero where the index is dropped.
    let layout = Layout { offset: 1, ..Layout::along(&source.shape, usize::MAX) };
    let mut source = source.clone();
    let value = source.result();
    let one = source.push_operand(Operand { buffer: None, dtype: DType::U8, layout });
    let is_picked = source.push(Op::Cast(one), DType::Bool);
    let zero = source.push_scalar(Scalar::Int(0), target.dtype);
    source.push(Op::Select(is_picked, value, zero), target.dtype);

    let is_whole = AtomicBool::new(true);
    let threads = threads::count_for(target.layout.len().saturating_mul(source.operands.len()));
    let tasks = regions(&target.layout.shape, TASK.min(16 * TASK / source.operands.len()));
    threads::try_for_each(threads, tasks, |region: Region| {
        let bins = Bins { index: bins.index.restricted(&region), ..*bins };
        let mut lines = region.clone();
        lines[bins.axis] = 0..source.shape[bins.axis];
        let mut part = source.restricted(&lines);
        part.shape = bins.index.shape.clone();
        for operand in &mut part.operands {
            let picked = cpu.heap.array(operand.dtype, &part.shape)?;
            is_whole.fetch_and(gather_operand(cpu, &bins, operand, &picked)?, Ordering::Relaxed);
            *operand = picked.into();
        }
        map::map(cpu, &part, &target.restricted(&region))
    })?;
    Ok(is_whole.into_inner())
}

fn gather_operand(cpu: &Cpu, bins: &Bins, source: &Operand, target: &View) -> Result<bool> {
    macro_rules! with_type {
        ($type:ty, $narrow:expr) => {
            match source.view().as_ref().map(Reader::<$type>::new) {
                Some(array) => pick(cpu, bins, &source.layout, target, array),
                None => pick(cpu, bins, &source.layout, target, $narrow as fn(isize) -> $type),
            }
        };
    }
    match source.dtype.size() {
        1 => with_type!(u8, (|position| position as u8)),
        2 => with_type!(u16, (|position| position as u16)),
        4 => with_type!(u32, (|position| position as u32)),
        8 => with_type!([u32; 2], (|position| bytemuck::cast(position as u64))),
        _ => with_type!([u64; 2], (|_| unreachable!("an index operand is an integer"))),
    }
}

/// An operand's values by their positions.
trait Source<V>: Copy + Sync {
    fn read(self, position: isize) -> V;

    fn fetch(self, _position: isize) {}

    /// So many values that follow each other, if they lie in memory.
    fn run(&self, _position: isize, _len: usize) -> Option<&[V]> {
        None
    }
}

impl<V: Pod + Send> Source<V> for Reader<'_, V> {
    fn read(self, position: isize) -> V {
        Reader::read(&self, position)
    }

    fn fetch(self, position: isize) {
        prefetch(self.at(position));
    }

    fn run(&self, position: isize, len: usize) -> Option<&[V]> {
        Some(Reader::run(self, position, len))
    }
}

impl<V> Source<V> for fn(isize) -> V {
    fn read(self, position: isize) -> V {
        self(position)
    }
}

fn pick<V: Pod + Send>(
    cpu: &Cpu,
    bins: &Bins,
    layout: &Layout,
    target: &View,
    source: impl Source<V>,
) -> Result<bool> {
    let index = bins.index.clone().cast(DType::I64);
    let (mut from, mut to) = (layout.clone(), target.layout.clone());
    let panels = Panels::new(bins, &index, &mut from, [&mut to].into_iter());
    let (results, any_out_of_range) = (Shared::<V>::buffer_of(target), AtomicBool::new(false));
    let (length, step) = (panels.length, (TASK / panels.width).min(TASK_ROWS));
    let segments = length.div_ceil(step);
    let [to_row, to_column] = panels.oriented(to.strides[ALONG], to.strides[ACROSS]);
    let [from_row, from_column] = panels.oriented(0, from.strides[ACROSS]);
    let rows = target.layout.len() / if panels.shares_index { panels.width } else { 1 };
    let per_row = if layout.span().len() * size_of::<V>() > CACHED_BYTES { 4 } else { 1 };
    threads::for_each(
        threads::count_for(target.layout.len() / 4 + per_row * rows),
        0..panels.count() * segments,
        || Ok((panels.index.registers(cpu)?, cpu.heap.scratch(BLOCK)?)),
        |(registers, wrapped), task| {
            let (panel, start) = (panels.panel(task / segments), task % segments * step);
            let line = panel.first_line();
            let keyed = if panels.shares_index { &line } else { &panel };
            panels.for_each_block(keyed, start..length.min(start + step), |block, line| {
                let line = line as isize;
                let mut row = Row {
                    size: panels.size as u64,
                    from: panel.position(&from) + line * from.strides[ACROSS],
                    per_bin: from.strides[ALONG],
                    from_column,
                    to: results.at(panel.position(&to)
                        + line * to.strides[ACROSS]
                        + block.corner[ALONG] as isize * to.strides[ALONG]),
                    to_column,
                };
                let (bins, mut is_whole) = (panels.bins(registers, wrapped, block), true);
                if panels.shares_index {
                    // SAFETY: the rows lie in both layouts, and belong to this task.
                    is_whole = unsafe { row.copy(source, bins, panel.width, to_row) };
                }
                for bins in bins.chunks(block.columns.count).filter(|_| !panels.shares_index) {
                    // SAFETY: as above.
                    is_whole &= unsafe { row.pick(source, bins) };
                    (row.from, row.to) = (row.from + from_row, row.to.wrapping_offset(to_row));
                }
                if !is_whole && !any_out_of_range.load(Ordering::Relaxed) {
                    any_out_of_range.store(true, Ordering::Relaxed);
                }
            });
        },
    )?;
    Ok(bins.out_of_range != OutOfRange::Report || !any_out_of_range.into_inner())
}

/// A row of a block: where it starts in the source, for bin 0, and in the target, and its strides.
#[derive(Clone, Copy)]
struct Row<V> {
    size: u64,
    from: isize,
    per_bin: isize,
    from_column: isize,
    to: *mut V,
    to_column: isize,
}

impl<V: Pod> Row<V> {
    /// Fills a column from each of `bins`. Gives false if one was out of range.
    ///
    /// # Safety
    ///
    /// These columns of the target may be written.
    unsafe fn pick(self, source: impl Source<V>, bins: &[u64]) -> bool {
        let is_one_line = (self.per_bin, self.from_column, self.to_column) == (1, 0, 1);
        if let Some(line) = is_one_line.then(|| source.run(self.from, self.size as usize)).flatten()
        {
            // SAFETY: the caller's promise.
            return pick_from(line, bins, unsafe {
                slice::from_raw_parts_mut(self.to, bins.len())
            });
        }
        let position = |bin: u64, column: usize| {
            let start = self.from + column as isize * self.from_column;
            start.wrapping_add((bin as isize).wrapping_mul(self.per_bin))
        };
        let mut is_whole = true;
        for (column, bin) in bins.iter().map(read_once).enumerate() {
            if let Some(&later) = bins.get(column + AHEAD) {
                source.fetch(position(later, column + AHEAD));
            }
            is_whole &= bin < self.size;
            // SAFETY: the caller's promise.
            unsafe {
                *self.to.offset(column as isize * self.to_column) =
                    if bin < self.size { source.read(position(bin, column)) } else { V::zeroed() };
            }
        }
        is_whole
    }

    /// As [`Self::pick`] for rows of so many `columns`, each with one of the `bins`. They lie `pitch`
    /// apart in the target.
    ///
    /// # Safety
    ///
    /// As there.
    unsafe fn copy(
        self,
        source: impl Source<V>,
        bins: &[u64],
        columns: usize,
        pitch: isize,
    ) -> bool {
        let (is_contiguous, size) =
            ((self.from_column, self.to_column) == (1, 1), self.size as usize);
        let table =
            usize::try_from(self.per_bin).ok().filter(|_| is_contiguous).and_then(|per_bin| {
                Some((source.run(self.from, (size - 1) * per_bin + columns)?, per_bin))
            });
        let results = (0..).map(|number| self.to.wrapping_offset(number * pitch));
        if let Some((table, per_bin)) = table {
            if columns <= NARROW && (per_bin, pitch) == (columns, columns as isize) {
                // SAFETY: the caller's promise.
                let results = unsafe { slice::from_raw_parts_mut(self.to, bins.len() * columns) };
                return match columns {
                    1 => pick_from(table, bins, results),
                    2 => pick_from::<[V; 2]>(cast_slice(table), bins, cast_slice_mut(results)),
                    3 => pick_from::<[V; 3]>(cast_slice(table), bins, cast_slice_mut(results)),
                    4 => pick_from::<[V; 4]>(cast_slice(table), bins, cast_slice_mut(results)),
                    ..=8 => pick_narrow::<8, V>(table, columns, bins, results),
                    _ => pick_narrow::<NARROW, V>(table, columns, bins, results),
                };
            }
            // SAFETY: the caller's promise.
            let results = results.map(|to| unsafe { slice::from_raw_parts_mut(to, columns) });
            let table = Table { values: table, size: self.size, per_bin, columns };
            return match columns < NARROW {
                true => table.copy::<true>(bins, results),
                false => table.copy::<false>(bins, results),
            };
        }
        let mut is_whole = true;
        for (bin, to) in bins.iter().map(read_once).zip(results) {
            let start = (bin < self.size).then(|| self.from + bin as isize * self.per_bin);
            is_whole &= start.is_some();
            for column in 0..columns as isize {
                let read = |start| source.read(start + column * self.from_column);
                // SAFETY: the caller's promise.
                unsafe { *to.offset(column * self.to_column) = start.map_or(V::zeroed(), read) };
            }
        }
        is_whole
    }
}

/// A contiguous row for each of so many bins.
#[derive(Clone, Copy)]
struct Table<'a, V> {
    values: &'a [V],
    size: u64,
    per_bin: usize,
    columns: usize,
}

impl<'a, V: Pod> Table<'a, V> {
    /// Copies the row of each of `bins`. Gives false if one was out of range.
    fn copy<const IS_NARROW: bool>(
        self,
        bins: &[u64],
        results: impl Iterator<Item = &'a mut [V]>,
    ) -> bool {
        let Self { values, size, per_bin, columns } = self;
        let is_cached = size_of_val(values) <= CACHED_BYTES;
        let ahead = if is_cached { bins.len() } else { rows_ahead(columns * size_of::<V>()) };
        let mut is_whole = true;
        for (number, (bin, result)) in bins.iter().map(read_once).zip(results).enumerate() {
            if let Some(&later) = bins.get(number + ahead) {
                let start = values.as_ptr().wrapping_add((later as usize).wrapping_mul(per_bin));
                fetch_row::<IS_NARROW, V>(start, columns);
            }
            if bin < size {
                let row = &values[bin as usize * per_bin..][..columns];
                match IS_NARROW {
                    true => update_row::<true, V, V>(result, row, &|_, value| value),
                    false => result.copy_from_slice(row),
                }
            } else {
                is_whole = false;
                result.fill(V::zeroed());
            }
        }
        is_whole
    }
}

/// Picks a result from `line` for each of `bins`. Gives false if one was out of range.
fn pick_from<V: Pod>(line: &[V], bins: &[u64], results: &mut [V]) -> bool {
    assert!(!line.is_empty());
    let (last, mut most) = (line.len() as u64 - 1, 0);
    let mut pick = |bin: &u64| {
        let bin = read_once(bin);
        most = most.max(bin);
        line[bin.min(last) as usize]
    };
    let later = bins.get(AHEAD..).filter(|_| size_of_val(line) > CACHED_BYTES).unwrap_or(&[]);
    for ((result, bin), &later) in results.iter_mut().zip(bins).zip(later) {
        prefetch(line.as_ptr().wrapping_add(later as usize));
        *result = pick(bin);
    }
    for (result, bin) in results[later.len()..].iter_mut().zip(&bins[later.len()..]) {
        *result = pick(bin);
    }
    if most > last {
        let strays = results.iter_mut().zip(bins).filter(|(_, bin)| **bin > last);
        strays.for_each(|(result, _)| *result = V::zeroed());
    }
    most <= last
}

/// The same for rows of up to `N` `columns`. It copies `N` values wherever both arrays have so many, and
/// the next row overwrites the excess.
fn pick_narrow<const N: usize, V: Pod>(
    table: &[V],
    columns: usize,
    bins: &[u64],
    results: &mut [V],
) -> bool {
    let (size, mut is_whole) = ((table.len() / columns) as u64, true);
    let ahead = if size_of_val(table) > CACHED_BYTES { AHEAD } else { bins.len() };
    for (number, bin) in bins.iter().map(read_once).enumerate() {
        if let Some(&later) = bins.get(number + ahead) {
            let start = table.as_ptr().wrapping_add((later as usize).wrapping_mul(columns));
            fetch_row::<true, V>(start, columns);
        }
        let (from, to) =
            (&table[bin.min(size) as usize * columns..], &mut results[number * columns..]);
        match (from.first_chunk::<N>(), to.first_chunk_mut()) {
            (Some(from), Some(to)) => *to = *from,
            _ if bin < size => to[..columns].copy_from_slice(&from[..columns]),
            _ => {
                is_whole = false;
                to[..columns].fill(V::zeroed());
            }
        }
    }
    is_whole
}
