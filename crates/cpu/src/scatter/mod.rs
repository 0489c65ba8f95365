//! Scatters by an index, deposits of particles, and their gathers.
//!
//! No step is atomic. Threads fill private sums, or own a part of the target, and sums meet in an
//! order that the input alone decides.

mod buckets;
mod deposit;
mod indexed;
#[cfg(test)]
mod tests;

use gridwave_hal::{DType, Formula, Op, View};

pub(crate) use self::deposit::{deposit, sample};
pub(crate) use self::indexed::{gather, scatter};
use crate::memory;

/// `formula` with results of the type `dtype`.
fn converted(formula: &Formula, dtype: DType) -> Formula {
    let mut formula = formula.clone();
    if formula.dtype() != dtype {
        formula.push(Op::Cast(formula.result()), dtype);
    }
    formula
}

/// Memory that several threads use, of which each writes only a part of its own.
#[derive(Clone, Copy)]
struct Shared<T>(*mut T);

// SAFETY: following the pointer is unsafe, and whoever does so keeps the threads apart.
unsafe impl<T: Send> Send for Shared<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// The buffer of `view`, which holds every position of its layout.
    fn buffer_of(view: &View) -> Self {
        assert_eq!(size_of::<T>(), view.dtype.size());
        Self(memory::start(&view.buffer, view.layout.span(), size_of::<T>()).cast())
    }

    #[inline(always)]
    fn at(&self, position: isize) -> *mut T {
        self.0.wrapping_offset(position)
    }
}
