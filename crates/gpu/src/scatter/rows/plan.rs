//! Sorts an index once, and lists the pieces in which its [`segments`] are reduced.

use std::ops::Range;

use gridwave_hal::scatter::Combine;
use gridwave_hal::{Buffer, DType, Formula, Layout, Result, View, even_piece};

use super::scatter::Rows;
use super::segments::{self, LONGEST, Level, PIECE_WORDS, Segments};
use crate::builder::{
    Arguments, Int, Kernel, Memory, Type, Var, global_thread, repeat_while, select, when,
};
use crate::hooks::Hook;
use crate::sort::{MAX_COUNT, radix};
use crate::{Gpu, clear, map};

/// With more bins than this for each row, only the bins in use have segments.
const SPARSE: usize = 2;
/// A new target of up to so many elements is filled sooner by the segments than by a launch of its own.
const SMALL_TARGET: usize = 1 << 20;
/// The rows of a piece of a segment that is cut.
const CUT: usize = 1024;
/// Shuffled values of more bytes leave the cache, where each costs a whole sector and more.
const CACHED_BYTES: usize = 40 << 20;
const SECTOR_BYTES: usize = 32;

/// All places count words of the `table`.
pub struct Plan {
    table: Buffer,
    order: Option<usize>,
    /// Segments for all bins, and for those in use. There is at least one of the two.
    dense: Option<Segments>,
    sparse: Option<Segments>,
    middling: Range<usize>,
    /// For each launch, its long pieces and the partial results that they leave.
    levels: Vec<(Range<usize>, usize)>,
}

impl Plan {
    /// [`gridwave_hal::Backend::plan_scatter`]
    pub fn new(gpu: &Gpu, index: &View, size: usize) -> Result<Option<Self>> {
        let (rows, mut words) = (index.layout.len(), 0);
        let mut reserve = |len: usize| {
            words += len;
            words - len
        };
        let dense = (size <= SMALL_TARGET.max(SPARSE * rows)).then(|| Segments {
            count: size,
            starts: reserve(size + 1),
            bins: None,
        });
        let sparse = (size > SPARSE * rows).then(|| Segments {
            count: rows,
            starts: reserve(rows + 1),
            bins: Some(reserve(rows)),
        });
        // The pieces of cut segments follow the long ones, launch by launch.
        let [middling, long] =
            [LONGEST[0], LONGEST[1] / 2].map(|least| reserve(rows / least * PIECE_WORDS));
        let order = reserve(0);
        let most_bytes = (4 * (order + rows)).max(8 * rows);
        if size.max(order + rows) > MAX_COUNT || !gpu.capabilities().binds_whole(most_bytes as f64)
        {
            return Ok(None);
        }

        let (pairs, is_sorted) = sorted_pairs(gpu, index, size)?;
        let table = gpu.buffer(4 * (order + if is_sorted { 0 } else { rows }))?;
        if !is_sorted {
            let numbers = Layout { offset: 1, ..Layout::contiguous(&[rows, 2]).select(&[0]) };
            let place = Layout { offset: order as isize, ..Layout::contiguous(&[rows]) };
            let view = |buffer: &Buffer, layout| View {
                buffer: buffer.clone(),
                dtype: DType::I32,
                layout,
            };
            map::map(gpu, &Formula::array(view(&pairs, numbers)), &view(&table, place))?;
        }
        for segments in [dense, sparse].into_iter().flatten() {
            let mut arguments = gpu.arguments();
            let kernel = Locate {
                pairs: arguments.read(&pairs, Type::I32),
                rows: arguments.index(rows),
                size: arguments.index(size),
                segments: Bound::bind(&mut arguments, &table, segments),
            };
            gpu.launch_threads(kernel, arguments, segments.count + 1)?;
        }

        let counts = clear::zeros(gpu, DType::I32, &[3 + rows / LONGEST[2] * PIECE_WORDS])?.buffer;
        let (segments, mut arguments) =
            (sparse.or(dense).expect("one suits any size"), gpu.arguments());
        let kernel = List {
            segments: Bound::bind(&mut arguments, &table, segments),
            lists: [middling, long].map(|list| arguments.index(list)),
            counts: arguments.write(&counts, Type::I32),
        };
        gpu.launch_threads(kernel, arguments, segments.count)?;
        let found = gpu.read_words(&counts, 3 + rows / LONGEST[2] * PIECE_WORDS)?;
        let [middling_words, long_words, cut_words] =
            [0, 1, 2].map(|tier| found[tier] as usize * PIECE_WORDS);

        let mut cut = bytemuck::cast_slice::<u32, Piece>(&found[3..3 + cut_words]).to_vec();
        let (mut levels, mut pieces, mut start) = (Vec::new(), Vec::new(), long);
        while levels.is_empty() || !cut.is_empty() {
            let partials = cut_once(&mut cut, &mut pieces);
            let end = long + long_words + pieces.len() * PIECE_WORDS;
            levels.push((std::mem::replace(&mut start, end)..end, partials));
        }
        gpu.upload(&table, 4 * (long + long_words), bytemuck::cast_slice(&pieces))?;
        let (order, middling) =
            ((!is_sorted).then_some(order), middling..middling + middling_words);
        Ok(Some(Self { table, order, dense, sparse, middling, levels }))
    }

    /// Whether its segments are the best way to scatter `rows`.
    pub fn suits(&self, rows: &Rows<'_>) -> bool {
        let (device, size) = (rows.gpu.capabilities(), rows.values.dtype().size());
        let [bytes, target_bytes] =
            [rows.len(), rows.size()].map(|count| count * rows.width() * size);
        let is_wasteful =
            self.order.is_some() && 2 * rows.run() * size < SECTOR_BYTES && bytes > CACHED_BYTES;
        let has_bindings = rows.values.arrays() + 4 <= device.max_bindings;
        // Atomic operations on bins that stay in the cache are then the faster.
        has_bindings
            && (rows.spec.deterministic
                || rows.spec.combine == Combine::Mean
                || !is_wasteful
                || target_bytes > CACHED_BYTES)
    }

    pub fn reduce(&self, rows: &Rows<'_>) -> Result<()> {
        let fills = rows.spec.is_fresh && rows.target.layout.len() <= SMALL_TARGET;
        let segments = if fills { self.dense.or(self.sparse) } else { self.sparse.or(self.dense) };
        if rows.spec.is_fresh && segments.is_some_and(|segments| segments.bins.is_some()) {
            clear::clear(rows.gpu, &[rows.target])?;
        }
        let mut level = Level {
            table: &self.table,
            order: self.order,
            segments,
            lists: [self.middling.clone(), 0..0],
            partials: 0,
        };
        let mut values = rows.values.clone();
        for (long, partials) in &self.levels {
            (level.lists[1], level.partials) = (long.clone(), *partials);
            if let Some(results) = segments::reduce(&Rows { values: &values, ..*rows }, &level)? {
                values = Formula::array(results);
            }
            (level.order, level.segments, level.lists[0]) = (None, None, 0..0);
        }
        Ok(())
    }
}

/// As it is [listed](PIECE_WORDS).
type Piece = [i32; PIECE_WORDS];

/// Adds the `pieces` of the `segments` for one launch, and leaves those of their partial results for
/// the next. Gives the number of these results.
fn cut_once(segments: &mut Vec<Piece>, pieces: &mut Vec<Piece>) -> usize {
    let mut partials = 0;
    for whole @ [start, end, bin, total] in std::mem::take(segments) {
        let (len, first) = ((end - start) as usize, partials);
        if len <= LONGEST[2] {
            pieces.push(whole);
            continue;
        }
        let step = even_piece(len, CUT);
        for from in (start..end).step_by(step) {
            pieces.push([from, end.min(from + step as i32), !partials, total]);
            partials += 1;
        }
        segments.push([first, partials, bin, total]);
    }
    partials as usize
}

/// Each bin and its row in the order of the bins, with `size` for none, and whether they were so.
fn sorted_pairs(gpu: &Gpu, index: &View, size: usize) -> Result<(Buffer, bool)> {
    let (rows, mut arguments) = (index.layout.len(), gpu.arguments());
    let (pairs, falls) = (gpu.buffer(8 * rows)?, clear::zeros(gpu, DType::I32, &[1])?.buffer);
    let kernel = Pair {
        index: Hook::bind(&mut arguments, &Formula::array(index.clone()), &[0]),
        rows: arguments.index(rows),
        size: arguments.index(size),
        pairs: arguments.write(&pairs, Type::I32),
        falls: arguments.write(&falls, Type::I32),
    };
    gpu.launch_threads(kernel, arguments, rows)?;
    let is_sorted = gpu.read_words(&falls, 1)? == [0];
    Ok((if is_sorted { pairs } else { radix::sort(gpu, pairs, rows, size + 1)? }, is_sorted))
}

#[derive(Hash)]
struct Pair {
    index: Hook,
    rows: Int,
    size: Int,
    pairs: Memory<[Int; 2]>,
    /// Becomes 1 if a bin is below the one before.
    falls: Memory<Int>,
}

impl Kernel for Pair {
    const NAME: &str = "pair_rows";

    fn build(&self) {
        let row = global_thread(self.rows);
        when(row.lt(self.rows), || {
            let [before, own] = [(row - 1).max(0), row].map(|row| {
                let bin = self.index.read(&[row]).int();
                select(bin.is_below(self.size), bin, self.size)
            });
            self.pairs.store(row, [own, row]);
            when(own.lt(before), || self.falls.raise(0, 1.into()));
        });
    }
}

/// [`Segments`] in a kernel.
#[derive(Hash)]
struct Bound {
    table: Memory<Int>,
    count: Int,
    starts: Int,
    bins: Option<Int>,
}

impl Bound {
    fn bind(arguments: &mut Arguments<'_>, table: &Buffer, segments: Segments) -> Self {
        let [count, starts] = [segments.count, segments.starts].map(|value| arguments.index(value));
        let bins = segments.bins.map(|bins| arguments.index(bins));
        Self { table: arguments.write(table, Type::I32), count, starts, bins }
    }
}

/// Finds where each segment starts, by bisection. Of those that have a bin in common, all but the last
/// are then empty.
#[derive(Hash)]
struct Locate {
    pairs: Memory<[Int; 2]>,
    rows: Int,
    size: Int,
    segments: Bound,
}

impl Kernel for Locate {
    const NAME: &str = "locate_segments";

    fn build(&self) {
        let Bound { table, count, starts, bins } = self.segments;
        let (number, bin_at) = (global_thread(count), |place: Int| self.pairs.load(place)[0]);
        when(number.le(count), || {
            let own = || select(number.lt(count), bin_at(number.min(count - 1)), self.size);
            let bin = if bins.is_some() { own() } else { number };
            let [low, high] = [0.into(), self.rows].map(Var::new);
            repeat_while(
                || low.get().lt(high.get()),
                || {
                    let middle = low.get() + (high.get() - low.get()) / 2;
                    let is_before = bin_at(middle).lt(bin);
                    low.set(select(is_before, middle + 1, low.get()));
                    high.set(select(is_before, high.get(), middle));
                },
            );
            table.store(starts + number, low.get());
            bins.into_iter()
                .for_each(|bins| when(number.lt(count), || table.store(bins + number, bin)));
        });
    }
}

/// Lists the segments that are not short.
#[derive(Hash)]
struct List {
    segments: Bound,
    lists: [Int; 2],
    /// The lengths of the two lists and of that of the segments to cut, which follows them.
    counts: Memory<Int>,
}

impl Kernel for List {
    const NAME: &str = "list_segments";

    fn build(&self) {
        let Bound { table, count, starts, bins } = self.segments;
        let number = global_thread(count);
        when(number.lt(count), || {
            let [start, end] = [0, 1].map(|step| table.load(starts + number + step));
            let piece =
                [start, end, bins.map_or(number, |bins| table.load(bins + number)), end - start];
            let lists = [(table, self.lists[0]), (table, self.lists[1]), (self.counts, 3.into())];
            for (tier, (memory, list)) in lists.into_iter().enumerate() {
                let most = LONGEST.get(tier + 1).copied().unwrap_or(MAX_COUNT);
                when(!piece[3].le(LONGEST[tier]) & piece[3].le(most), || {
                    let first = list + self.counts.fetch_add(tier, 1) * PIECE_WORDS;
                    (0..PIECE_WORDS).for_each(|word| memory.store(first + word, piece[word]));
                });
            }
        });
    }
}
