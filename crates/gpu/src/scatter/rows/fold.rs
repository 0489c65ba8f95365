//! How the values of a bin become one in a thread's registers, or in shared memory.

use gridwave_hal::scatter::Combine;
use gridwave_hal::{BinaryOp, DType};

use crate::builder::{Int, Memory, THREADS, Type, Var, thread};
use crate::hooks::Datum;
use crate::order::Order;

/// The longest chain of roundings in an `f32` sum that stays within 1e-4 of the sum of magnitudes.
pub const MOST_ADDITIONS: usize = 1677;

/// Its state is a word or two, which are zero before the first value.
#[derive(Clone, Copy, Hash)]
pub struct Fold {
    pub combine: Combine,
    pub dtype: DType,
}

impl Fold {
    pub fn state_type(self) -> Type {
        if self.dtype.size() == 8 { Type::U64 } else { Type::U32 }
    }

    pub fn empty(self) -> Int {
        Int::constant(self.state_type(), 0)
    }

    pub fn single(self, value: Datum) -> Int {
        self.order().map_or_else(|| value.bits(), |order| order.key(value))
    }

    /// An assignment keeps either.
    pub fn merge(self, a: Int, b: Int) -> Int {
        match self.combine {
            Combine::Add | Combine::Mean => {
                self.single(self.value(a).binary(BinaryOp::Add, self.value(b)))
            }
            Combine::Min | Combine::Max | Combine::Assign => a.max(b),
        }
    }

    pub fn value(self, state: Int) -> Datum {
        self.order().map_or_else(|| Datum::from_bits(state, self.dtype), |order| order.value(state))
    }

    fn order(self) -> Option<Order> {
        let is_reversed = self.combine == Combine::Min;
        matches!(self.combine, Combine::Min | Combine::Max)
            .then_some(Order { dtype: self.dtype, is_reversed })
    }
}

/// A state for each of a thread's columns.
pub struct States {
    fold: Fold,
    own: Vec<Var<Int>>,
}

impl States {
    pub fn new(fold: Fold, columns: usize) -> Self {
        Self { fold, own: (0..columns).map(|_| Var::new(fold.empty())).collect() }
    }

    pub fn get(&self) -> Vec<Int> {
        self.own.iter().map(Var::get).collect()
    }

    pub fn set(&self, states: impl IntoIterator<Item = Int>) {
        self.own.iter().zip(states).for_each(|(own, state)| own.set(state));
    }

    pub fn merge(&self, states: impl IntoIterator<Item = Int>) {
        self.set(self.get().into_iter().zip(states).map(|(a, b)| self.fold.merge(a, b)));
    }

    /// Shared memory in which each thread can show its states to the others.
    pub fn board(&self) -> Board {
        Board(self.own.iter().map(|_| Memory::shared(self.fold.state_type(), THREADS)).collect())
    }
}

pub struct Board(Vec<Memory<Int>>);

impl Board {
    pub fn show(&self, states: &States) {
        self.0.iter().zip(states.get()).for_each(|(memory, state)| memory.store(thread(), state));
    }

    pub fn of(&self, thread: Int) -> Vec<Int> {
        self.0.iter().map(|memory| memory.load(thread)).collect()
    }
}
