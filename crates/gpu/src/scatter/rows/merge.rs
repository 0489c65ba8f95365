//! Scatters rows straight into their target, in a time that follows their number.
//!
//! A workgroup takes a tile of the rows and some of their columns. It groups the rows by bin, and its
//! teams of threads walk equal shares of that order. So each bin gets one atomic operation from each
//! tile, however crowded it is, which also bounds the rounding of its sum.

use gridwave_hal::scatter::Combine;
use gridwave_hal::{DType, Result, View, even_piece};

use super::columns::read;
use super::fold::{MOST_ADDITIONS, States};
use super::grouping::{Grouping, ROW_BYTES};
use super::outlet::Outlet;
use super::scatter::Rows;
use crate::Capabilities;
use crate::builder::{
    Bool, Int, Kernel, Memory, THREADS, Type, Var, barrier, for_each, group, repeat_while, select,
    thread, when,
};
use crate::hooks::Hook;
use crate::scatter::entries::no_key;
use crate::scatter::picker::Picker;
use crate::scatter::range_check;

/// The rows that each thread may bring to a tile.
const DEPTHS: [usize; 4] = [1, 4, 8, 16];
/// The most rows that a team walks.
const LONGEST_WALK: usize = 128;
/// The most threads that share a row.
const WIDEST_TEAM: usize = 32;
/// With more tiles, the sum of a bin that is in all of them could be rounded too often.
const MOST_TILES: usize = MOST_ADDITIONS - LONGEST_WALK - 12;
/// The rows that a thread has in flight.
const UNROLL: usize = 4;
/// The least neighbours that a team adds to at once. The sectors at both ends cost as much as whole ones.
const ATOMIC_RUN: usize = 24;
/// From so many rows for each bin on, it costs little to tally the bins in scratch.
const DENSE: usize = 8;
/// Below so many values, the time of a scatter is that of its launches.
const FEW_VALUES: usize = 1 << 19;

#[derive(Hash)]
struct Merge {
    picker: Picker,
    rows: Int,
    /// One of [`DEPTHS`].
    depth: usize,
    /// The threads of a team, the places that it walks, and the workgroups that share a tile.
    team: Int,
    walk: Int,
    bands: Int,
    values: Hook,
    outlet: Outlet,
}

impl Kernel for Merge {
    const NAME: &str = "merge_rows";

    fn build(&self) {
        let (first_row, team) = (group() / self.bands * (self.depth * THREADS), self.team);
        let grouping = Grouping::new(&self.keys(first_row));
        let places = self.outlet.columns.of(group() % self.bands * team + thread() % team);
        let start = thread() / team * self.walk;
        let end = start + self.walk;

        // The first run may go on from the team before, and then waits for that team's sum.
        let [run, head] =
            [(); 2].map(|()| States::new(self.outlet.fold, self.outlet.columns.each()));
        let (key, earlier) = (Var::new(no_key()), grouping.at(start - 1).1);
        let has_head = Var::new(Bool::FALSE);
        let seen = States::new(self.outlet.fold, self.outlet.look(&places, no_key()).len());
        for_each(start, end, UNROLL, |first| {
            let entries = (0..UNROLL).map(|step| {
                let (row, own) = grouping.at(first + step);
                let values = read(&self.values, &places, first_row + row);
                ((first + step).lt(end), own, values, self.outlet.look(&places, own))
            });
            for (exists, own, values, bits) in Vec::from_iter(entries) {
                when(exists, || {
                    let before = key.get();
                    when(!own.eq(before), || {
                        when(!before.lt(0) & !before.eq(earlier), || {
                            self.outlet.deliver(before, &places, &run.get(), &seen.get())
                        });
                        when(!before.lt(0) & before.eq(earlier), || {
                            head.set(run.get());
                            has_head.set(Bool::TRUE);
                        });
                        run.set(std::iter::repeat(self.outlet.fold.empty()));
                        seen.set(bits);
                        key.set(own);
                    });
                    run.merge(values.into_iter().map(|value| self.outlet.fold.single(value)));
                });
            }
        });

        // Each round doubles the teams that a last run reaches back over.
        let (key, board, keys) =
            (key.get(), run.board(), Memory::<Int>::shared(Type::I32, THREADS));
        keys.store(thread(), key);
        board.show(&run);
        barrier();
        let distance = Var::new(team);
        repeat_while(
            || distance.get().lt(THREADS),
            || {
                let other = thread() - distance.get();
                when(!other.lt(0) & keys.load(other.max(0)).eq(key), || run.merge(board.of(other)));
                barrier();
                board.show(&run);
                barrier();
                distance.add(distance.get());
            },
        );
        when(has_head.get(), || {
            head.merge(board.of(thread() - team));
            self.outlet.deliver(earlier, &places, &head.get(), &self.outlet.look(&places, earlier));
        });
        when(!key.lt(0) & !grouping.at(end).1.eq(key), || {
            self.outlet.deliver(key, &places, &run.get(), &seen.get())
        });
    }
}

impl Merge {
    /// The bins of the thread's rows, or -1.
    fn keys(&self, first_row: Int) -> Vec<Int> {
        let rows = (0..self.depth).map(|step| first_row + thread() + step * THREADS);
        let picks = Vec::from_iter(
            rows.map(|row| (row, self.picker.pick(&[row.min(self.rows - 1)], Type::I32))),
        );
        self.picker.report(picks.iter().fold(Bool::FALSE, |any, &(_, (exists, _))| any | !exists));
        let key =
            |(row, (exists, bin)): (Int, _)| select(row.lt(self.rows) & exists, bin, no_key());
        picks.into_iter().map(key).collect()
    }
}

/// The depths whose tiles fit beside the states of the teams.
fn depths(device: &Capabilities) -> impl Iterator<Item = usize> {
    let room = (device.shared_bytes / THREADS - 20) / ROW_BYTES;
    DEPTHS.into_iter().filter(move |&depth| depth <= room)
}

/// Whether atomic operations in the target can give the result, and would not be wasted.
pub fn suits_atomics(rows: &Rows<'_>) -> bool {
    let (device, dtype, spec) = (rows.gpu.capabilities(), rows.values.dtype(), rows.spec);
    let is_dense = rows.len() >= DENSE * rows.size();
    let has_atomics = dtype.size() == 4 || device.i64_atomics;
    match (spec.combine, dtype.precision()) {
        (Combine::Add | Combine::Mean, Some(precision)) => {
            let is_allowed = !spec.deterministic && (spec.is_fresh || spec.combine == Combine::Add);
            device.adds_atomically(precision) && is_allowed
        }
        (Combine::Add, None) => has_atomics,
        (Combine::Min | Combine::Max, _) => has_atomics && !(spec.is_fresh && is_dense),
        _ => false,
    }
}

/// Of rows that suit those.
pub fn suits_merging(rows: &Rows<'_>) -> bool {
    let is_dense = rows.len() >= DENSE * rows.size();
    let most_rows = depths(rows.gpu.capabilities()).max().unwrap_or(0) * THREADS * MOST_TILES;
    let is_sum = matches!(rows.spec.combine, Combine::Add | Combine::Mean);
    let is_accurate = !is_sum || rows.values.dtype() != DType::F32 || rows.len() <= most_rows;
    // Grouping costs more than a tally unless several values share it.
    is_accurate && !(is_dense && rows.run() < 4 && rows.len() * rows.width() > FEW_VALUES)
}

/// One pass of a [`combine`](super::atomic::combine).
pub fn launch(rows: &Rows<'_>, counts: Option<&View>) -> Result<()> {
    let &Rows { gpu, bins, values, .. } = rows;
    let (device, dtype, mut arguments) = (gpu.capabilities(), values.dtype(), gpu.arguments());
    let (outlet, sharing) = Outlet::bind(&mut arguments, rows, counts, ATOMIC_RUN);

    let tiles = |depth: usize| rows.len().div_ceil(depth * THREADS);
    let depths = Vec::from_iter(depths(device).filter(|&depth| dtype.size() == 4 || depth <= 8));
    let depth = depths.iter().copied().find(|&depth| tiles(depth) <= MOST_TILES);
    let depth = depth.unwrap_or(depths[depths.len() - 1]);
    // Wide teams group each tile less often, and narrow ones keep a small scatter's walks short.
    let busy = (tiles(depth) * sharing.threads / (4 * device.processors)).max(8);
    let widest = if rows.run() > 1 { (LONGEST_WALK / depth).min(WIDEST_TEAM).min(busy) } else { 1 };
    let team = even_piece(sharing.threads, widest);
    let (bands, walk) =
        (sharing.threads.div_ceil(team), (depth * THREADS).div_ceil(THREADS / team));

    let kernel = Merge {
        picker: Picker::bind(&mut arguments, bins, rows.size(), &[bins.axis]),
        rows: arguments.index(rows.len()),
        depth,
        team: arguments.index(team),
        walk: arguments.index(walk),
        bands: arguments.index(bands),
        values: Hook::bind_lanes(&mut arguments, values, &sharing.axes, outlet.columns.lanes),
        outlet,
    };
    gpu.launch(kernel, arguments, tiles(depth) * bands)?;
    range_check::finish(gpu, bins);
    Ok(())
}
