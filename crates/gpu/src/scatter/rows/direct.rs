//! Sends each value of many narrow rows straight to its bin, if a sample shows no crowd and no runs.
//!
//! The device itself heeds what the sample and the check find, so it never waits for the host.

use gridwave_hal::scatter::{Bins, OutOfRange};
use gridwave_hal::{DType, Result, View};

use super::atomic;
use super::columns::read;
use super::outlet::Outlet;
use super::scatter::Rows;
use crate::builder::{
    Bool, Int, Kernel, Memory, THREADS, Type, global_thread, group, guarded, select, thread, when,
};
use crate::check::{Finding, Flag, Subject, is_outvoted};
use crate::clear;
use crate::hooks::Hook;
use crate::scatter::crowds::{RUN_BITS, is_crowd, sampled};
use crate::scatter::picker::Picker;

/// With fewer rows, grouping them takes less time than waiting for a sample does.
const LEAST_ROWS: usize = 1 << 19;
/// In wider rows, grouping costs little beside the values.
const WIDEST: usize = 32;
/// With more rows than this for each bin, the sample could show a crowd by chance.
const DENSEST: usize = 128;
/// The values that a thread has in flight.
const UNROLL: usize = 4;
/// The rows that a thread checks.
const CHECKED: usize = 4;
/// The counter that is not zero if no row may be sent.
const VETO: usize = 0;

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
    let (counters, mut arguments) = (clear::zeros(gpu, DType::I32, &[1 + len])?, gpu.arguments());
    let kernel = Inspect {
        picker: Picker::bind(&mut arguments, bins, rows.size(), &[bins.axis]),
        rows: arguments.index(rows.len()),
        counters: arguments.write(&counters.buffer, Type::I32),
        mask: arguments.index(len - 1),
        unsuited: Flag::bind(&mut arguments, Finding::Unsuited, true),
    };
    gpu.launch_threads(kernel, arguments, rows.len().div_ceil(CHECKED))?;
    gpu.check(Subject::Index);
    let quiet = Bins { out_of_range: OutOfRange::Drop, ..bins.clone() };
    atomic::combine(&Rows { bins: &quiet, ..*rows }, |rows, counts| send(rows, counts, &counters))
}

fn send(rows: &Rows<'_>, counts: Option<&View>, counters: &View) -> Result<()> {
    let (&Rows { gpu, bins, values, .. }, mut arguments) = (rows, rows.gpu.arguments());
    let (outlet, sharing) = Outlet::bind(&mut arguments, rows, counts, usize::MAX);
    let kernel = Send {
        picker: Picker::bind(&mut arguments, bins, rows.size(), &[bins.axis]),
        count: arguments.index(rows.len() * sharing.threads),
        values: Hook::bind_lanes(&mut arguments, values, &sharing.axes, outlet.columns.lanes),
        outlet,
        counters: arguments.read(&counters.buffer, Type::I32),
    };
    gpu.launch(kernel, arguments, (rows.len() * sharing.threads).div_ceil(UNROLL * THREADS))
}

/// Checks every row's bin, and samples some.
#[derive(Hash)]
struct Inspect {
    picker: Picker,
    rows: Int,
    /// The [`VETO`], and then those of the bins.
    counters: Memory<Int>,
    mask: Int,
    unsuited: Flag,
}

impl Kernel for Inspect {
    const NAME: &str = "inspect_rows";

    fn build(&self) {
        let (run, last) = (global_thread(self.rows), self.rows - 1);
        let pick = |row: Int| self.picker.pick(&[row.min(last)], Type::I32);
        let checked = (0..CHECKED).map(|step| (group() * CHECKED + step) * THREADS + thread());
        let is_faulty = checked.fold(Bool::FALSE, |any, row| any | !pick(row).0);
        self.picker.report(is_faulty);
        let [repeats, is_crowded] = guarded(run.le(last >> RUN_BITS), [Bool::FALSE; 2], || {
            let [(exists, bin), (_, later)] = [0, 3].map(|step| pick(sampled(run, last) + step));
            let count = || self.counters.fetch_add((bin & self.mask) + 1, 1);
            [exists & bin.eq(later), is_crowd(guarded(exists, 0.into(), count))]
        });
        // The additions of neighbours to one bin would take turns.
        let is_unsuited = is_crowded | is_outvoted(repeats, THREADS / 2);
        self.unsuited.raise_if(is_unsuited);
        when(is_faulty | is_unsuited, || self.counters.raise(VETO, 1.into()));
    }
}

#[derive(Hash)]
struct Send {
    picker: Picker,
    /// The rows times the threads of each.
    count: Int,
    values: Hook,
    outlet: Outlet,
    counters: Memory<Int>,
}

impl Kernel for Send {
    const NAME: &str = "send_rows";

    fn build(&self) {
        when(self.counters.load(VETO).eq(0), || self.send());
    }
}

impl Send {
    fn send(&self) {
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
