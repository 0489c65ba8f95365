//! Threads, variables and control flow.

use std::marker::PhantomData;
use std::ops::Add;

use smallvec::SmallVec;

use super::ir::{Expression, Lanes, Origin, Register, Statement, Type, Value};
use super::trace::{block, emit, fresh, module, pure, register};
use super::{Bool, Int, Traced};

/// The thread's number in its workgroup.
pub fn thread() -> Int {
    let value = Value { ty: Type::I32, origin: Origin::Thread };
    Int::from_lanes(&[value]).below(module(|module| module.threads))
}

/// The workgroup's number.
pub fn group() -> Int {
    Int::from_lanes(&[Value { ty: Type::I32, origin: Origin::Group }])
}

/// The thread's number in the whole launch, in the type of `count`, which it may pass.
pub fn global_thread(count: Int) -> Int {
    group().cast(count.ty()) * module(|module| module.threads) + thread()
}

/// Waits for the whole workgroup, and makes its writes to shared memory visible.
pub fn barrier() {
    emit(Statement::Barrier);
}

/// `if_true` or `if_false`, both of which are evaluated.
pub fn select<T: Traced>(condition: Bool, if_true: T, if_false: T) -> T {
    if let Some(known) = condition.known() {
        return if known { if_true } else { if_false };
    }
    let (if_true, if_false) = if_true.align(if_false);
    let choose = |(a, b): (Value, Value)| {
        if a == b { a } else { pure(a.ty, Expression::Select(condition.0, a, b)) }
    };
    T::from_lanes(&if_true.lanes().into_iter().zip(if_false.lanes()).map(choose).collect::<Lanes>())
}

/// `values[index]`, or `otherwise` if there is no such value. Registers cannot be indexed, so this
/// costs a selection for each value.
pub fn pick<T: Traced>(index: Int, values: &[T], otherwise: T) -> T {
    values.iter().enumerate().fold(otherwise, |rest, (i, &value)| select(index.eq(i), value, rest))
}

/// Runs `body` where `condition` holds. Values leave it only through a [`Var`] or memory.
pub fn when(condition: Bool, body: impl FnOnce()) {
    match condition.known() {
        Some(true) => body(),
        Some(false) => {}
        None => emit(Statement::If(condition.0, block(body))),
    }
}

/// What `body` gives where `condition` holds, and `otherwise` elsewhere, without running it there.
pub fn guarded<T: Traced>(condition: Bool, otherwise: T, body: impl FnOnce() -> T) -> T {
    match condition.known() {
        Some(true) => body(),
        Some(false) => otherwise,
        None => {
            let result = Var::new(otherwise);
            when(condition, || result.set(body()));
            result.get()
        }
    }
}

/// Runs `body` for as long as `condition` gives true.
fn repeat_while(condition: impl FnOnce() -> Bool, body: impl FnOnce()) {
    let statements = block(|| {
        emit(Statement::BreakUnless(condition().0));
        body();
    });
    emit(Statement::Loop(statements));
}

/// A run-time loop over `start`, `start + step` and so on, up to but without `end`.
pub fn for_each(start: impl Into<Int>, end: impl Into<Int>, step: usize, body: impl FnOnce(Int)) {
    let (start, end) = start.into().align(end.into());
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

/// A mutable value in registers. It keeps the type of its first value.
pub struct Var<T> {
    registers: SmallVec<[(Register, Type); 2]>,
    holds: PhantomData<T>,
}

impl<T: Traced> Var<T> {
    pub fn new(initial: T) -> Self {
        let declare = |value: Value| {
            let register = register();
            emit(Statement::Declare(register, value));
            (register, value.ty)
        };
        Self { registers: initial.lanes().into_iter().map(declare).collect(), holds: PhantomData }
    }

    pub fn get(&self) -> T {
        let read = |&(register, ty): &(Register, Type)| fresh(ty, Expression::Read(register));
        T::from_lanes(&self.registers.iter().map(read).collect::<Lanes>())
    }

    pub fn set(&self, value: T) {
        for (&(register, ty), value) in self.registers.iter().zip(value.lanes()) {
            assert_eq!(ty, value.ty, "a variable keeps its type");
            emit(Statement::Assign(register, value));
        }
    }

    pub fn add(&self, amount: T)
    where
        T: Add<Output = T>,
    {
        self.set(self.get() + amount);
    }
}
