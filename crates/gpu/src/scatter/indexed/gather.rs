//! Picks entries along an axis by an index.

use gridwave_hal::scatter::Bins;
use gridwave_hal::{DType, Formula, Layout, Result, Shape, Sink, View};

use crate::Gpu;
use crate::builder::{Arguments, Bool, Kernel, THREADS, Type, group, thread, when};
use crate::compact::in_compact_pieces;
use crate::hooks::{Datum, Flat, Hook, StoreHook, in_pieces, is_too_wide, layouts};
use crate::scatter::picker::Picker;
use crate::scatter::range_check::{self, checked_first};
use crate::scatter::rows::lanes_of;

/// The entries that a thread has in flight.
const UNROLL: usize = 4;

#[derive(Hash)]
struct Gather {
    space: Flat,
    /// Which of the space's coordinates the bin replaces, unless the index has one entry there.
    replaced: Option<usize>,
    picker: Picker,
    bin_type: Type,
    /// Has the bin as its first coordinate.
    source: Hook,
    target: StoreHook,
    /// The type of the zero that an index with no bin gives. Without it the target stays as it is.
    filler: Option<DType>,
    /// The neighbours in a row that move together.
    lanes: usize,
}

impl Kernel for Gather {
    const NAME: &str = "gather_entries";

    fn build(&self) {
        let (count, mut any_out_of_range) = (self.space.count, Bool::FALSE);
        let first = group().cast(count.ty()) * (THREADS * UNROLL) + thread();
        let read = |step: usize| {
            let number = first + step * THREADS;
            let at = self.space.coordinates(number.min(count / self.lanes - 1) * self.lanes);
            let (exists, bin) = self.picker.pick(&at, self.bin_type);
            any_out_of_range = any_out_of_range | !exists;
            let others = at.iter().enumerate().filter(|&(place, _)| Some(place) != self.replaced);
            let from = Vec::from_iter([bin].into_iter().chain(others.map(|(_, &other)| other)));
            let (mut is_wanted, mut values) =
                (number.lt(count / self.lanes), self.source.read_lanes(&from));
            match self.filler.map(Datum::zero) {
                Some(zero) => {
                    values.iter_mut().for_each(|own| *own = Datum::Bool(exists).select(*own, zero))
                }
                None => is_wanted = is_wanted & exists,
            }
            (is_wanted, at, values)
        };
        for (is_wanted, at, values) in Vec::from_iter((0..UNROLL).map(read)) {
            when(is_wanted, || self.target.write_lanes(&at, &values));
        }
        self.picker.report(any_out_of_range);
    }
}

/// [`gridwave_hal::Operation::Gather`]
pub fn gather(gpu: &Gpu, bins: &Bins, source: &Formula, target: &View) -> Result<()> {
    // Each entry of the index costs at least a sector.
    let entries = bins.without_repeats().index.shape.iter().product::<usize>();
    let bytes = (2 * target.layout.len() * target.dtype.size()).max(32 * entries);
    let bins = &checked_first(gpu, bins, source.shape[bins.axis], bytes, false)?;
    pick(gpu, bins, source, target, Some(target.dtype))?;
    range_check::finish(gpu, bins);
    Ok(())
}

/// A gather that leaves the target as it is wherever the index picks nothing.
pub fn replace(gpu: &Gpu, bins: &Bins, source: &Formula, target: &View) -> Result<()> {
    pick(gpu, bins, source, target, None)
}

fn pick(
    gpu: &Gpu,
    bins: &Bins,
    source: &Formula,
    target: &View,
    filler: Option<DType>,
) -> Result<()> {
    let (device, axis, sink) = (gpu.capabilities(), bins.axis, Sink::array(target.clone()));
    let is_across = |other: usize| other != axis;
    if is_too_wide(device, &[source], None, &is_across) {
        let again = |given: &[Formula], sink: &Sink| {
            pick(gpu, &Bins { index: given[0].clone(), ..*bins }, &given[1], &sink.target, filler)
        };
        if let Some(done) =
            in_compact_pieces(gpu, &[&bins.index, source], &sink, &is_across, &again)
        {
            return done;
        }
    }
    in_pieces(device, &[source], None, is_across, |cuts| {
        let (index, source) = (cuts.formula(&bins.index), cuts.formula(source));
        let (sink, is_any) = (cuts.sink(&sink), |_| true);
        in_pieces(device, &[&index], Some(&sink), is_any, |cuts| {
            let bins = Bins { index: cuts.formula(&index).into_owned(), ..*bins };
            launch(gpu, &bins, &cuts.without(axis).formula(&source), &cuts.sink(&sink), filler)
        })
    })
}

fn launch(
    gpu: &Gpu,
    bins: &Bins,
    source: &Formula,
    sink: &Sink,
    filler: Option<DType>,
) -> Result<()> {
    let (shape, size) = (&bins.index.shape, source.shape[bins.axis]);
    // This keeps the axis from being merged with its neighbours.
    let apart = Layout::along(shape, bins.axis);
    let mut layouts = layouts([&bins.index, source], Some(sink));
    layouts.push(&apart);
    let mut arguments = gpu.arguments();
    let (space, count, axes) = Flat::bind(&mut arguments, shape, 0..shape.len(), &layouts);
    let others = axes.iter().copied().filter(|&axis| axis != bins.axis);
    let source_axes: Shape = [bins.axis].into_iter().chain(others).collect();
    let is_in_rows = bins.picks_rows() && axes.last().is_some_and(|&last| last != bins.axis);
    let lanes = if is_in_rows { lanes_of(source, &sink.target, &source_axes) } else { 1 };
    let kernel = Gather {
        space,
        replaced: axes.iter().position(|&axis| axis == bins.axis),
        picker: Picker::bind(&mut arguments, bins, size, &axes),
        bin_type: Arguments::index_type(size),
        source: Hook::bind_lanes(&mut arguments, source, &source_axes, lanes),
        target: StoreHook::bind_lanes(&mut arguments, sink, &axes, lanes),
        filler,
        lanes,
    };
    gpu.launch(kernel, arguments, count.div_ceil(THREADS * UNROLL * lanes))
}
