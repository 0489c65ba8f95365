//! Scatters whose time follows their values, however many bins there are.

use std::ops::Range;

use bytemuck::Pod;
use gridwave_hal::Result;

use super::accumulator::{Accumulator, Reader, Visit, visit_rows};
use super::fold::Spots;
use super::panels::{ACROSS, ALONG, OUT_OF_RANGE, Panel};
use super::rows::CACHED_BYTES;
use crate::device::Cpu;
use crate::eval::BLOCK;
use crate::memory::{Scratch, read_once};
use crate::threads;

/// Finding a key's states takes about as long as clearing and storing so many.
const SEARCH: usize = 12;
/// The nanoseconds that a bin outside the cache adds, when it is fetched ahead.
const MISS: usize = 8;

/// Whether so many `entries`, of a `run` of values each, are better off without states for all `keys`.
pub(super) fn is_sparse(entries: usize, keys: usize, run: usize) -> bool {
    entries.saturating_mul(SEARCH + 2 * run) < keys.saturating_mul(run)
}

/// Hands keys and their values to a visitor.
pub(super) type Source<'a> = dyn FnMut(&mut Visit) + 'a;

/// One thread's states for the keys that occur, in the order in which they first do.
pub(super) struct Touched {
    pub states: Scratch<u8>,
    keys: Scratch<u64>,
    /// A hash table of one more than each key's number, with linear probing.
    table: Scratch<u32>,
}

impl Touched {
    /// For up to so many `entries`, under 2^32, and so many `bytes` of states.
    pub fn new(cpu: &Cpu, entries: usize, bytes: usize) -> Result<Self> {
        let (states, keys) = (cpu.heap.scratch(bytes)?, cpu.heap.scratch(entries)?);
        Ok(Self { states, keys, table: cpu.heap.scratch(table_len(entries))? })
    }
}

fn table_len(entries: usize) -> usize {
    (3 * entries).next_power_of_two().max(2)
}

impl<V: Pod + Send> Accumulator<'_, V> {
    /// Whether values may go straight to their bins.
    pub fn needs_no_states(&self) -> bool {
        self.fold.is_exact() && !self.spec.is_fresh
    }

    /// Visits only the bins that receive a value. A thread takes a panel, or else reads all of its
    /// keys and takes the rows of some bins.
    pub fn by_values(&self) -> Result<()> {
        let entries = |panel: &Panel| self.panels.length * panel.width / self.run(panel);
        let (widest, panels) = (self.panels.panel(0), self.panels.count());
        let (run, most) = (self.run(&widest), entries(&widest));
        let is_cached = self.states(&widest).saturating_mul(size_of::<V>()) <= CACHED_BYTES;
        let each = run / 2 + if is_cached { 1 } else { MISS };
        let threads = threads::count_for(panels.saturating_mul(most * each));
        let parts = match self.rows(&self.panels.panel(panels - 1)) {
            Some(_) => (threads / panels).clamp(1, each.div_ceil(2)),
            None => 1,
        };
        let most = if self.needs_no_states() { 0 } else { most };
        let bytes = most * run * self.fold.state_bytes();
        let new_state = || Ok((self.reader()?, Touched::new(self.cpu, most, bytes)?));
        let tasks = panels * parts;
        threads::for_each(threads.min(tasks), 0..tasks, new_state, |(reader, touched), task| {
            let (panel, part) = (&self.panels.panel(task / parts), task % parts);
            let all = self.states(panel) / self.run(panel);
            let keys =
                all / parts * part..if part + 1 < parts { all / parts * (part + 1) } else { all };
            let source = &mut |visit: &mut Visit| match parts {
                1 => self.read(reader, panel, 0..self.panels.length, visit),
                _ => self.read_among(reader, panel, &keys, visit),
            };
            // SAFETY: these keys of the panel belong to this task.
            unsafe { self.combine_few(panel, keys.clone(), entries(panel), touched, source) };
        })
    }

    /// Visits the rows that have one of some `keys`, from whose first their own are counted.
    fn read_among(
        &self,
        reader: &mut Reader,
        panel: &Panel,
        keys: &Range<usize>,
        visit: &mut Visit,
    ) {
        let (mut kept, mut entries) = ([0; BLOCK], [0; BLOCK]);
        let (least, len, size) = (keys.start as u64, keys.len() as u64, self.panels.size as u64);
        let (line, all) = (panel.first_line(), 0..self.panels.length);
        let row = self.rows(panel).expect("only rows are shared out");
        self.for_each_block(reader, &line, all, |own, block, _| {
            let (mut count, mut is_whole) = (0, true);
            for (key, entry) in own.iter().map(read_once).zip(block.corner[ALONG]..) {
                (kept[count], entries[count]) = (key.wrapping_sub(least), entry);
                count += usize::from(kept[count] < len);
                is_whole &= key < size;
            }
            if !is_whole {
                self.note_out_of_range();
            }
            visit_rows(&kept[..count], entries.iter().map(|&entry| row(entry)), visit);
        });
    }

    /// Combines the `entries` of a `source` into the bins of some `keys`, from whose first its own
    /// are counted. Other bins stay as they are.
    ///
    /// # Safety
    ///
    /// No other thread uses the bins of these keys during the call.
    pub unsafe fn combine_few(
        &self,
        panel: &Panel,
        keys: Range<usize>,
        entries: usize,
        Touched { states, keys: found, table }: &mut Touched,
        source: &mut Source,
    ) {
        let mut starts = [std::ptr::null_mut(); BLOCK];
        if self.needs_no_states() {
            return source(&mut |own, values| {
                // SAFETY: these are bins of the keys, and the caller lends them.
                unsafe { self.fold.apply(values, self.spots(panel, &keys, own, &mut starts)) };
            });
        }
        let (bytes, table) =
            (self.run(panel) * self.fold.state_bytes(), &mut table[..table_len(entries)]);
        let (mut numbers, mut count) = ([0; BLOCK], 0);
        table.fill(0);
        source(&mut |own, values| {
            let (before, numbers) = (count, &mut numbers[..own.len()]);
            count = number(own, keys.len() as u64, table, found, count, numbers);
            self.fold.clear(&mut states[before * bytes..count * bytes]);
            if !self.fold.add(&mut states[..count * bytes], numbers, values) {
                self.note_out_of_range();
            }
        });
        for (own, states) in
            found[..count].chunks(BLOCK).zip(states[..count * bytes].chunks(BLOCK * bytes))
        {
            let spots = self.spots(panel, &keys, own, &mut starts);
            // SAFETY: as above.
            unsafe { self.fold.finish(states, spots, self.spec.is_fresh) };
        }
    }

    /// The bins of each of the `own` keys, which count from the first of `keys`. One that is not
    /// among those has none.
    fn spots<'s>(
        &self,
        panel: &Panel,
        keys: &Range<usize>,
        own: &[u64],
        starts: &'s mut [*mut u8],
    ) -> Spots<'s> {
        let (strides, run) = (&self.layout.strides, self.run(panel));
        assert!(keys.end * run <= self.states(panel));
        let (first, starts) =
            (self.target.at(panel.position(&self.layout)), &mut starts[..own.len()]);
        let is_whole = if run == panel.width {
            let per_key = strides[ALONG];
            locate(first, keys, own, starts, |key| key as isize * per_key)
        } else {
            let [_, columns] = self.panels.oriented(self.panels.size, panel.width);
            let [down, across] = self.panels.oriented(strides[ALONG], strides[ACROSS]);
            let position =
                |key| (key / columns) as isize * down + (key % columns) as isize * across;
            locate(first, keys, own, starts, position)
        };
        if !is_whole {
            self.note_out_of_range();
        }
        Spots { starts, run, stride: strides[ACROSS] }
    }
}

/// Gives false if one of the `own` keys was out of range.
fn locate<V>(
    first: *mut V,
    keys: &Range<usize>,
    own: &[u64],
    starts: &mut [*mut u8],
    position: impl Fn(usize) -> isize,
) -> bool {
    let (least, count, mut is_whole) = (keys.start, keys.len() as u64, true);
    for (start, key) in starts.iter_mut().zip(own.iter().map(read_once)) {
        is_whole &= key < count;
        *start = match key < count {
            true => first.wrapping_offset(position(least + key as usize)).cast(),
            false => std::ptr::null_mut(),
        };
    }
    is_whole
}

/// Gives each of the `keys` under `limit` its place among those `found`, of which there are `count`.
/// Returns their new count.
fn number(
    keys: &[u64],
    limit: u64,
    table: &mut [u32],
    found: &mut [u64],
    mut count: usize,
    numbers: &mut [u64],
) -> usize {
    let (mask, shift) = (table.len() - 1, u64::BITS - table.len().ilog2());
    for (number, key) in numbers.iter_mut().zip(keys.iter().map(read_once)) {
        let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize;
        *number = loop {
            match table[slot & mask] as usize {
                _ if key >= limit => break OUT_OF_RANGE,
                0 => {
                    found[count] = key;
                    count += 1;
                    table[slot & mask] = count as u32;
                    break count as u64 - 1;
                }
                next if found[next - 1] == key => break next as u64 - 1,
                _ => slot += 1,
            }
        };
    }
    count
}
