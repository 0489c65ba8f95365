//! Sends each value of many narrow rows straight to its bin, if a sample shows no crowd and no runs.

use gridwave_hal::scatter::{Bins, OutOfRange};
use gridwave_hal::{DType, Result, View};

use super::atomic;
use super::columns::read;
use super::outlet::Outlet;
use super::scatter::Rows;
use crate::builder::{
    Int, Kernel, Memory, THREADS, Type, barrier, global_thread, group, select, thread, when,
};
use crate::check::{Finding, Flag, Subject};
use crate::clear;
use crate::hooks::Hook;
use crate::scatter::crowds::{RUN_BITS, is_crowd, sampled};
use crate::scatter::picker::Picker;
use crate::scatter::range_check;

/// With fewer rows, grouping them takes less time than waiting for a sample does.
const LEAST_ROWS: usize = 1 << 19;
/// In wider rows, grouping costs little beside the values.
const WIDEST: usize = 32;
/// With more rows than this for each bin, the sample could show a crowd by chance.
const DENSEST: usize = 128;
/// The values that a thread has in flight.
const UNROLL: usize = 4;

pub fn suits(rows: &Rows<'_>) -> bool {
    let (len, width) = (rows.len(), rows.width());
    let fits = (2..=WIDEST).contains(&width) && rows.run() == width && len * width < 1 << 30;
    // Only a call that reports waits for the device at all.
    let may_wait = rows.bins.out_of_range == OutOfRange::Report && !rows.gpu.is_careful();
    fits && (LEAST_ROWS..=DENSEST * rows.size()).contains(&len) && may_wait
}

pub fn scatter(rows: &Rows<'_>) -> Result<()> {
    let (&Rows { gpu, bins, .. }, runs) = (rows, rows.len().div_ceil(1 << RUN_BITS));
    // Bins that share a counter only seem more crowded.
    let len = rows.size().min(4 * runs).next_power_of_two();
    let (counters, mut arguments) = (clear::zeros(gpu, DType::I32, &[len])?, gpu.arguments());
    let quiet = Bins { out_of_range: OutOfRange::Drop, ..bins.clone() };
    let kernel = Sample {
        picker: Picker::bind(&mut arguments, &quiet, rows.size(), &[bins.axis]),
        rows: arguments.index(rows.len()),
        counters: arguments.write(&counters.buffer, Type::I32),
        mask: arguments.index(len - 1),
        unsuited: Flag::bind(&mut arguments, Finding::Unsuited, true),
    };
    gpu.launch_threads(kernel, arguments, runs)?;
    range_check::launch(gpu, bins, rows.size())?;
    gpu.check(Subject::Index);
    atomic::combine(&Rows { bins: &quiet, ..*rows }, launch)
}

fn launch(rows: &Rows<'_>, counts: Option<&View>) -> Result<()> {
    let (&Rows { gpu, bins, values, .. }, mut arguments) = (rows, rows.gpu.arguments());
    gpu.await_check();
    let (outlet, sharing) = Outlet::bind(&mut arguments, rows, counts, usize::MAX);
    let kernel = Send {
        picker: Picker::bind(&mut arguments, bins, rows.size(), &[bins.axis]),
        count: arguments.index(rows.len() * sharing.threads),
        values: Hook::bind_lanes(&mut arguments, values, &sharing.axes, outlet.columns.lanes),
        outlet,
    };
    gpu.launch(kernel, arguments, (rows.len() * sharing.threads).div_ceil(UNROLL * THREADS))
}

#[derive(Hash)]
struct Sample {
    picker: Picker,
    rows: Int,
    counters: Memory<Int>,
    mask: Int,
    unsuited: Flag,
}

impl Kernel for Sample {
    const NAME: &str = "sample_rows";

    fn build(&self) {
        let (run, last) = (global_thread(self.rows), self.rows - 1);
        let repeats = Memory::<Int>::shared(Type::I32, 1);
        when(thread().eq(0), || repeats.store(0, 0.into()));
        barrier();
        when(run.le(last >> RUN_BITS), || {
            let row = sampled(run, last);
            let [(exists, bin), (_, later)] =
                [row, (row + 3).min(last)].map(|own| self.picker.pick(&[own], Type::I32));
            when(exists, || {
                self.unsuited.raise_if(is_crowd(self.counters.fetch_add(bin & self.mask, 1)));
                // The additions of neighbours to one bin would take turns.
                when(bin.eq(later), || {
                    self.unsuited.raise_if(repeats.fetch_add(0, 1).eq(THREADS / 2))
                });
            });
        });
    }
}

#[derive(Hash)]
struct Send {
    picker: Picker,
    /// The rows times the threads of each.
    count: Int,
    values: Hook,
    outlet: Outlet,
}

impl Kernel for Send {
    const NAME: &str = "send_rows";

    fn build(&self) {
        let Outlet { fold, columns, .. } = &self.outlet;
        let entries = (0..UNROLL).map(|step| {
            let number = group() * (UNROLL * THREADS) + thread() + step * THREADS;
            let own = number.min(self.count - 1);
            let (row, places) = (own / columns.threads, columns.of(own % columns.threads));
            let (exists, bin) = self.picker.pick(&[row], Type::I32);
            let states = Vec::from_iter(
                read(&self.values, &places, row).into_iter().map(|value| fold.single(value)),
            );
            let seen = self.outlet.look(&places, select(exists, bin, 0.into()));
            (exists & number.lt(self.count), bin, places, states, seen)
        });
        for (exists, bin, places, states, seen) in Vec::from_iter(entries) {
            when(exists, || self.outlet.deliver(bin, &places, &states, &seen));
        }
    }
}
