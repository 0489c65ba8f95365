//! What the threads of a warp do together, on a device with [matrix units](crate::Capabilities::matrix_units).
//!
//! In WGSL, neighbouring threads stand in for a warp through shared memory. That is slow, and serves
//! to test such kernels on any device. So the whole workgroup must reach each of these calls.

use super::ir::{Expression, Shared, Space, Statement, Type, Warp};
use super::recorder::{capabilities, emit, fresh, module};
use super::{
    Bool, Int, Memory, Real, Traced, Var, barrier, for_each, ir, select, subgroup, thread, when,
};

/// The threads of a warp.
pub const WARP: usize = 32;

/// The thread's number in its warp.
pub fn lane() -> Int {
    thread() % WARP
}

/// The warp's number in its workgroup.
pub fn number() -> Int {
    thread() / WARP
}

/// Waits for the warp, and makes its writes to shared memory visible.
pub fn wait() {
    if capabilities().is_ptx() { emit(Statement::WarpBarrier) } else { barrier() }
}

/// Runs `body` in the warps where `condition` holds, and perhaps in others.
pub fn at_least_when(condition: Bool, body: impl FnOnce()) {
    when(condition | Bool::from(!capabilities().is_ptx()), body);
}

/// The `value` of the thread whose lane differs in these `bits`.
pub fn exchange(value: Real, bits: usize) -> Real {
    match bits < subgroup::threads() {
        true => subgroup::exchange_real(value, bits),
        false => show(&[value])((lane() | bits) - (lane() & bits), 0),
    }
}

/// The greatest of the threads' `U32`.
pub fn greatest(value: Int) -> Int {
    match capabilities().is_ptx() {
        true => together(Warp::Greatest, value.value),
        false => combined(value, Int::max),
    }
}

/// A `U32` with the bit of each lane whose `vote` is true.
pub fn votes(vote: Bool) -> Int {
    if capabilities().is_ptx() {
        return together(Warp::Votes, vote.0);
    }
    let [zero, one] = [0, 1].map(|bit| Int::constant(Type::U32, bit));
    combined(select(vote, one << lane().cast(Type::U32), zero), |a, b| a | b)
}

fn together(op: Warp, value: ir::Value) -> Int {
    Int::from_lanes(&[fresh(Type::U32, Expression::Warp(op, value))])
}

fn combined(value: Int, combine: fn(Int, Int) -> Int) -> Int {
    let (shown, result) = (show(&[value]), Var::new(value));
    for_each(0, WARP, 1, |lane| result.set(combine(result.get(), shown(lane, 0))));
    result.get()
}

/// Shows the thread's scalar `values` to its warp, until the next call. The result takes a lane, and
/// the number of one of its values.
pub(super) fn show<T: Traced>(values: &[T]) -> impl Fn(Int, usize) -> T + use<T> {
    let (ty, count) = (values[0].lanes()[0].ty, values.len());
    let board = Memory::<T>::at(module(|module| {
        *module.boards.entry(ty).or_insert_with(|| {
            module.shared.push(Shared { element: ir::Element { ty, lanes: 1 }, len: 0 });
            Space::Shared(module.shared.len() - 1)
        })
    }));
    board.reserve(count * module(|module| module.threads));
    barrier();
    values.iter().enumerate().for_each(|(own, &value)| board.store(thread() * count + own, value));
    barrier();
    move |lane, own| board.load((number() * WARP + lane) * count + own)
}
