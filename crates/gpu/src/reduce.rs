//! Sums along axes, as a tree: a few terms for each thread, then a workgroup, then more launches.
//!
//! No partial sum has many terms, which keeps `f32` totals accurate, and no atomics make the order
//! vary from run to run.

use gridwave_hal::{BinaryOp, DType, Formula, Result, Sink};

use crate::Gpu;
use crate::builder::{
    Complex, Int, Kernel, Memory, Real, THREADS, Traced, Var, barrier, for_each, group, select,
    thread, when,
};
use crate::hooks::{Datum, Flat, Hook, Outlet, in_pieces, layouts};

/// Loads that a thread has in flight.
const UNROLL: usize = 4;
/// The most terms that one thread adds up. More would save launches and cost accuracy.
const MAX_TERMS: usize = 128;

/// A workgroup sums one chunk of the terms of `THREADS / team` outputs.
#[derive(Hash)]
struct Sum {
    dtype: DType,
    outputs: Flat,
    terms: Flat,
    /// The threads that share an output: a power of two.
    team: usize,
    /// Whether a team's threads are neighbours, as suits terms that are neighbours in memory.
    team_is_adjacent: bool,
    chunks: Int,
    chunk_len: Int,
    source: Hook,
    /// Has the chunk as its last coordinate.
    sink: Outlet,
}

impl Kernel for Sum {
    const NAME: &str = "sum_along_axes";

    fn build(&self) {
        match Datum::Int(Int::from(0)).cast(self.dtype) {
            Datum::Complex(zero) => self.sum::<Complex>(zero, Datum::complex),
            Datum::Real(zero) => self.sum::<Real>(zero, Datum::real),
            zero => self.sum::<Int>(zero.int(), Datum::int),
        }
    }
}

impl Sum {
    fn sum<T: Traced + Into<Datum>>(&self, zero: T, typed: fn(Datum) -> T) {
        let add = |a: T, b: T| typed(a.into().binary(BinaryOp::Add, b.into()));
        let teams = THREADS / self.team;
        let (team, member, spacing) = match self.team_is_adjacent {
            true => (thread() / self.team, thread() % self.team, 1),
            false => (thread() % teams, thread() / teams, teams),
        };
        let chunk = group() % self.chunks;
        let output = (group() / self.chunks).cast(self.outputs.count.ty()) * teams + team;
        let mut at = self.outputs.coordinates(output);

        let total = Var::new(zero);
        let start = chunk.cast(self.terms.count.ty()) * self.chunk_len;
        let end = (start + self.chunk_len).min(self.terms.count);
        for_each(start + member, end, self.team * UNROLL, |first| {
            let terms = (0..UNROLL).map(|step| {
                let index = first + step * self.team;
                let at = [&at[..], &self.terms.coordinates(index)].concat();
                select(index.lt(end), typed(self.source.read(&at)), zero)
            });
            total.set(add(total.get(), terms.reduce(add).unwrap_or(zero)));
        });

        let partial = Memory::<T>::shared(zero.lanes()[0].ty, THREADS);
        for half in (0..self.team.ilog2()).rev().map(|level| 1 << level) {
            when(member.lt(2 * half) & !member.lt(half), || partial.store(thread(), total.get()));
            barrier();
            when(member.lt(half), || {
                total.set(add(total.get(), partial.load(thread() + half * spacing)));
            });
        }
        at.push(chunk);
        when(member.eq(0) & output.lt(self.outputs.count), || self.sink.write(&at, total.get()));
    }
}

/// Sums `source` along the axes on which `sink` has length 1.
pub fn sum(gpu: &Gpu, source: &Formula, sink: &Sink) -> Result<()> {
    let is_kept = |axis: usize| sink.callback.shape[axis] != 1;
    in_pieces(gpu.capabilities(), &[source], Some(sink), is_kept, |cuts| {
        sum_piece(gpu, &cuts.formula(source), &cuts.sink(sink))
    })
}

fn sum_piece(gpu: &Gpu, source: &Formula, sink: &Sink) -> Result<()> {
    let (shape, kept_shape) = (&source.shape, &sink.callback.shape);
    let rank = shape.len();
    let is_kept = |axis: &usize| kept_shape[*axis] != 1;
    let outputs: usize = kept_shape.iter().product();
    let terms = shape.iter().product::<usize>() / outputs;

    let innermost = (0..rank).rfind(|&axis| shape[axis] > 1);
    let team_is_adjacent = !innermost.is_some_and(|axis| is_kept(&axis));
    // Where outputs are neighbours in memory, a warp's worth of them go side by side.
    let widest = if team_is_adjacent { 1 } else { outputs.next_power_of_two().min(32) };
    let team = terms.div_ceil(UNROLL).next_power_of_two().min(THREADS / widest);
    let chunk_len = team * MAX_TERMS;
    let chunks = terms.div_ceil(chunk_len);

    // Every sink gets a last axis for the chunk.
    let partial = match chunks {
        1 => None,
        _ => Some(gpu.scratch(source.dtype(), &[&kept_shape[..], &[chunks]].concat())?),
    };
    let mut sink = sink.clone();
    sink.insert_unit_axis(rank);
    let first_sink = partial.clone().map_or_else(|| sink.clone(), Sink::array);

    let mut arguments = gpu.arguments();
    let kept = (0..rank).filter(is_kept);
    let (outputs_space, _, mut sink_axes) =
        Flat::bind(&mut arguments, shape, kept, &layouts([source], Some(&first_sink)));
    let summed = (0..rank).filter(|axis| !is_kept(axis));
    let (terms_space, _, summed) =
        Flat::bind(&mut arguments, shape, summed, &layouts([source], None));
    let source_axes = [&sink_axes[..], &summed].concat();
    sink_axes.push(rank);
    let kernel = Sum {
        dtype: source.dtype(),
        outputs: outputs_space,
        terms: terms_space,
        team,
        team_is_adjacent,
        chunks: arguments.index(chunks),
        chunk_len: chunk_len.into(),
        source: Hook::bind(&mut arguments, source, &source_axes),
        sink: Outlet::bind(&mut arguments, &first_sink, &sink_axes),
    };
    gpu.launch(&kernel, arguments, outputs.div_ceil(THREADS / team) * chunks)?;
    partial.map_or(Ok(()), |partial| sum(gpu, &Formula::array(partial), &sink))
}
