//! Reduces the sorted rows of each bin, with no atomic operation and always in one order.
//!
//! A thread takes some columns of a short segment. Several threads share those of a longer one, and
//! meet in shared memory. The longest are cut into pieces, whose results are the rows of a further launch.

use std::ops::Range;

use gridwave_hal::scatter::Combine;
use gridwave_hal::{BinaryOp, Buffer, Formula, Result, Sink, View};

use super::columns::{Columns, Place, read};
use super::fold::{Fold, States};
use super::scatter::Rows;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, THREADS, Type, Var, barrier, for_each, group, guarded,
    repeat_while, select, thread, when,
};
use crate::hooks::{Datum, Hook, StoreHook};

pub const SEGMENT_KERNEL: &str = Reduce::NAME;
/// The longest segments that one thread takes, that 8 share, and that 32 share.
pub const LONGEST: [usize; 3] = [16, 128, 2048];
const SHARER_BITS: [usize; 3] = [0, 3, 5];
/// A piece is listed as its first row, its end, its bin or else the complement of its row among the
/// partial results, and the length of the whole segment.
pub const PIECE_WORDS: usize = 4;
/// The least neighbours in a row that are read at once, which nearly fill a sector.
const LEAST_RUN: usize = 6;
/// The rows that a thread has in flight.
const UNROLL: usize = 4;

/// The pieces of one launch. All places count words of the plan's `table`.
pub struct Level<'a> {
    pub table: &'a Buffer,
    /// The row at each place, unless the rows are in order.
    pub order: Option<usize>,
    /// The short segments are among these.
    pub segments: Option<Segments>,
    /// The lists of the middling pieces and of the long ones.
    pub lists: [Range<usize>; 2],
    /// The rows of partial results that it leaves.
    pub partials: usize,
}

/// Segments that lie end to end.
#[derive(Clone, Copy)]
pub struct Segments {
    pub count: usize,
    /// Where each starts, and then where the last ends.
    pub starts: usize,
    /// The bin of each, unless that is its number. An empty one then stands for no bin.
    pub bins: Option<usize>,
}

/// The workgroups that take pieces of one kind.
#[derive(Clone, Copy, Hash)]
struct Tier {
    first_group: Int,
    /// The place of the list, and its pieces.
    list: Int,
    count: Int,
}

#[derive(Hash)]
struct Reduce {
    fold: Fold,
    table: Memory<Int>,
    order: Option<Int>,
    /// [`Segments`]
    starts: Int,
    bins: Option<Int>,
    /// From short to long. The long ones start first.
    tiers: [Tier; 3],
    columns: Columns,
    /// Up to `2^this` neighbouring threads take neighbouring columns.
    across_bits: Int,
    /// Whether a row's values lie apart, so that neighbouring threads take neighbouring pieces.
    is_transposed: bool,
    /// A type that counts the threads of all rows.
    item_type: Type,
    values: Hook,
    old: Option<Hook>,
    target: StoreHook,
    partials: Option<StoreHook>,
}

impl Kernel for Reduce {
    const NAME: &str = "reduce_segments";

    fn build(&self) {
        let choose = |each: &dyn Fn(usize) -> Int| {
            let is_from = |tier: usize| self.tiers[tier].first_group.le(group());
            select(is_from(0), each(0), select(is_from(1), each(1), each(2)))
        };
        let (sharer_bits, count) =
            (choose(&|tier| SHARER_BITS[tier].into()), choose(&|tier| self.tiers[tier].count));
        let across_bits = self.across_bits.min(Int::from(THREADS.ilog2() as usize) - sharer_bits);
        let [sharers, across] = [sharer_bits, across_bits].map(|bits| Int::from(1) << bits);
        let sharer = thread() >> across_bits & (sharers - 1);
        let groups_before =
            (group() - choose(&|tier| self.tiers[tier].first_group)).cast(self.item_type);
        let within =
            (thread() >> (across_bits + sharer_bits) << across_bits) + (thread() & (across - 1));
        let item = groups_before * (Int::from(THREADS) >> sharer_bits) + within;
        let (piece, column) = match self.is_transposed {
            true => (item % count, item / count),
            false => (item / self.columns.threads, item % self.columns.threads),
        };
        let (places, is_listed) = (self.columns.of(column), !sharer_bits.eq(0));
        let list = choose(&|tier| self.tiers[tier].list);
        let [start, end, destination, total] =
            self.piece(piece.min(count - 1).cast(Type::I32), is_listed, list);
        let is_wanted = piece.lt(count) & (is_listed | total.le(LONGEST[0]));

        // The bin's old values travel beside its rows.
        let row = select(is_wanted & !total.eq(0), destination.max(0), 0.into());
        let old = self.old.as_ref().map(|old| read(old, &places, row));
        let states = States::new(self.fold, self.columns.each());
        let start = if self.fold.combine == Combine::Assign { start.max(end - 1) } else { start };
        for_each(start + sharer, select(is_wanted, end, start), sharers * UNROLL, |first| {
            let places_in_order = (0..UNROLL).map(|step| first + sharers * step);
            let row = |place: Int| self.order.map_or(place, |order| self.table.load(order + place));
            let rows = Vec::from_iter(
                places_in_order.map(|place| (place.lt(end), row(place.min(end - 1)))),
            );
            let loaded =
                Vec::from_iter(rows.iter().map(|&(_, row)| read(&self.values, &places, row)));
            for ((exists, _), values) in rows.into_iter().zip(loaded) {
                states.merge(
                    values
                        .into_iter()
                        .map(|value| select(exists, self.fold.single(value), self.fold.empty())),
                );
            }
        });

        let (board, distance) = (states.board(), Var::new(sharers >> 1));
        repeat_while(
            || !distance.get().eq(0),
            || {
                board.show(&states);
                barrier();
                when(sharer.lt(distance.get()), || {
                    states.merge(board.of(thread() + (distance.get() << across_bits)))
                });
                barrier();
                distance.set(distance.get() >> 1);
            },
        );
        let fills = Bool::from(self.old.is_none() && self.bins.is_none());
        when(is_wanted & sharer.eq(0) & (fills | !total.eq(0)), || {
            let states = states.get();
            for (place, first) in places.iter().zip((0..).step_by(self.columns.lanes)) {
                let (own, old) =
                    (&states[first..][..self.columns.lanes], old.as_ref().map(|old| &old[first..]));
                when(place.exists, || self.deliver(place, own, old, [destination, total]));
            }
        });
    }
}

impl Reduce {
    /// The words of the piece with this `number`: in a `list`, or else among the segments.
    fn piece(&self, number: Int, is_listed: Bool, list: Int) -> [Int; PIECE_WORDS] {
        let listed = guarded(is_listed, [number; PIECE_WORDS], || {
            std::array::from_fn(|word| self.table.load(list + number * PIECE_WORDS + word))
        });
        guarded(!is_listed, listed, || {
            let [start, end] = [0, 1].map(|step| self.table.load(self.starts + number + step));
            [
                start,
                end,
                self.bins.map_or(number, |bins| self.table.load(bins + number)),
                end - start,
            ]
        })
    }

    fn deliver(
        &self,
        place: &Place,
        states: &[Int],
        old: Option<&[Datum]>,
        [destination, total]: [Int; 2],
    ) {
        let Fold { combine, dtype } = self.fold;
        let is_partial = Bool::from(self.partials.is_some()) & destination.lt(0);
        if let Some(partials) = &self.partials {
            let values = Vec::from_iter(states.iter().map(|&state| self.fold.value(state)));
            when(is_partial, || {
                partials.write_lanes(&place.in_row(Int::from(0) - destination - 1), &values)
            });
        }
        when(!is_partial, || {
            let at = place.in_row(destination);
            let result = |(lane, &state): (usize, &Int)| match (combine, old) {
                (Combine::Mean, _) => self
                    .fold
                    .value(state)
                    .binary(BinaryOp::Div, Datum::Int(total.max(1)).cast(dtype)),
                (Combine::Add | Combine::Min | Combine::Max, Some(old)) => {
                    self.fold.value(self.fold.merge(self.fold.single(old[lane]), state))
                }
                _ => Datum::Bool(total.eq(0)).select(Datum::zero(dtype), self.fold.value(state)),
            };
            self.target.write_lanes(&at, &Vec::from_iter(states.iter().enumerate().map(result)));
        });
    }
}

/// Reduces the pieces of a `level`, and gives the partial results if it leaves any.
pub fn reduce(rows: &Rows<'_>, level: &Level<'_>) -> Result<Option<View>> {
    let &Rows { gpu, spec, bins, values, target } = rows;
    let (dtype, mut shape, mut arguments) = (values.dtype(), values.shape.clone(), gpu.arguments());
    shape[bins.axis] = level.partials;
    let partials = (level.partials > 0).then(|| gpu.scratch(dtype, &shape)).transpose()?;
    let (columns, sharing) =
        Columns::bind(&mut arguments, rows, partials.as_ref(), true, LEAST_RUN);
    let (axes, lanes, is_transposed) =
        (&sharing.axes, columns.lanes, rows.run() == 1 && rows.width() > 1);

    let segments = level.segments.unwrap_or(Segments { count: 0, starts: 0, bins: None });
    let [middling, long] = level.lists.clone().map(|list| (list.start, list.len() / PIECE_WORDS));
    let (mut groups, mut most_items) = (0, 0);
    let mut tiers =
        [(2, long), (1, middling), (0, (0, segments.count))].map(|(tier, (list, count))| {
            let [first_group, list, pieces] =
                [groups, list, count].map(|value| arguments.index(value));
            groups += (count * sharing.threads).div_ceil(THREADS >> SHARER_BITS[tier]);
            most_items = most_items.max(count * sharing.threads);
            Tier { first_group, list, count: pieces }
        });
    tiers.reverse();
    let across = if is_transposed { 1 } else { sharing.threads.min(32) };
    let sink = |target: &View| Sink {
        callback: Formula::identity(&target.layout.shape, dtype).cast(target.dtype),
        target: target.clone(),
    };
    let old = Formula::array(target.clone()).cast(dtype);
    let kernel = Reduce {
        fold: Fold { combine: spec.combine, dtype },
        table: arguments.read(level.table, Type::I32),
        order: level.order.map(|order| arguments.index(order)),
        starts: arguments.index(segments.starts),
        bins: segments.bins.map(|bins| arguments.index(bins)),
        tiers,
        across_bits: arguments.index(across.ilog2() as usize),
        is_transposed,
        item_type: Arguments::index_type(most_items),
        values: Hook::bind_lanes(&mut arguments, values, axes, lanes),
        old: (!spec.is_fresh).then(|| Hook::bind_lanes(&mut arguments, &old, axes, lanes)),
        target: StoreHook::bind_lanes(&mut arguments, &sink(target), axes, lanes),
        partials: partials
            .as_ref()
            .map(|all| StoreHook::bind_lanes(&mut arguments, &sink(all), axes, lanes)),
        columns,
    };
    gpu.launch(kernel, arguments, groups).map(|()| partials)
}
