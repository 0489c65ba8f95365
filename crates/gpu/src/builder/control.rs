//! What integers steer: threads, loops and choices by an index.

use std::ops::Add;

use super::ir::{Origin, Statement, Type, Value};
use super::recorder::{block, capabilities, emit, module};
use super::{Bool, Int, Traced, Var, select};

/// The thread's number in its workgroup.
pub fn thread() -> Int {
    let value = Value { ty: Type::I32, origin: Origin::Thread };
    Int::from_lanes(&[value]).below(module(|module| module.threads))
}

/// The workgroup's number.
pub fn group() -> Int {
    let [own, first] = [Origin::Group, Origin::Parameter(1)]
        .map(|origin| Int::from_lanes(&[Value { ty: Type::I32, origin }]));
    if capabilities().submission_work.is_some() { own + first } else { own }
}

/// The thread's number in the whole launch, in the type of `count`, which it may pass.
pub fn global_thread(count: Int) -> Int {
    group().cast(count.ty()) * module(|module| module.threads) + thread()
}

/// Waits for the whole workgroup, and makes its writes to shared memory visible.
pub fn barrier() {
    emit(Statement::Barrier);
}

/// `values[index]`, or `otherwise` if there is no such value. Registers cannot be indexed, so this
/// costs a selection for each value.
pub fn pick<T: Traced>(index: Int, values: &[T], otherwise: T) -> T {
    values.iter().enumerate().fold(otherwise, |rest, (i, &value)| select(index.eq(i), value, rest))
}

/// Runs `body` for as long as `condition` gives true.
pub fn repeat_while(condition: impl FnOnce() -> Bool, body: impl FnOnce()) {
    let statements = block(|| {
        emit(Statement::BreakUnless(condition().0));
        body();
    });
    emit(Statement::Loop(statements));
}

/// A run-time loop over `start`, `start + step` and so on, up to but without `end`.
pub fn for_each(
    start: impl Into<Int>,
    end: impl Into<Int>,
    step: impl Into<Int>,
    body: impl FnOnce(Int),
) {
    let ((start, end), step) = (start.into().align(end.into()), step.into());
    let counter = Var::new(start);
    repeat_while(
        || counter.get().lt(end),
        || {
            let index = counter.get();
            body(index);
            counter.set(index + step);
        },
    );
}

/// The sum of `count` terms in their order, by a run-time loop unless it `is_unrolled`.
pub fn sum_of<T>(count: usize, is_unrolled: bool, zero: T, term: impl Fn(Int) -> T) -> T
where
    T: Traced + Add<Output = T>,
{
    if is_unrolled {
        return (0..count).fold(zero, |total, step| total + term(step.into()));
    }
    let total = Var::new(zero);
    for_each(0, count, 1, |step| total.add(term(step)));
    total.get()
}
