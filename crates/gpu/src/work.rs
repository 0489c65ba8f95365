//! Estimates the work of a launch, for a device whose system ends a submission that runs for long.

use gridwave_hal::even_piece;

use crate::builder::ir::{Expression, Module, Space, Statement, Type};

/// What an operation counts if it is in slow `f64`, and if it reaches device memory.
const DOUBLE: f64 = 16.0;
const ACCESS: f64 = 64.0;
/// The turns of a kernel's loops, unless its launch expects more. Most take a bounded share of their data.
pub const USUAL_TURNS: usize = 64;

/// The simple operations of a workgroup, as if it took every branch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    once: f64,
    /// Those in loops, however deep.
    each_turn: f64,
}

impl Work {
    pub fn of(module: &Module, has_fast_f64: bool) -> Self {
        let Self { once, each_turn } = Self::of_block(module, &module.body, has_fast_f64);
        Self { once: once * module.threads as f64, each_turn: each_turn * module.threads as f64 }
    }

    /// With so many `turns` of the innermost loops in all.
    pub fn total(self, turns: usize) -> f64 {
        self.once + self.each_turn * turns as f64
    }

    fn of_block(module: &Module, block: &[Statement], has_fast_f64: bool) -> Self {
        let (plain, inner) = (
            |once| Self { once, each_turn: 0.0 },
            |body: &[Statement]| Self::of_block(module, body, has_fast_f64),
        );
        let of_statement = |statement: &Statement| match statement {
            Statement::If(_, body) => inner(body),
            Statement::Loop(body) => Self { once: 0.0, each_turn: inner(body).total(1) },
            Statement::Let(_, _, Expression::Call(number, ..)) => {
                plain(inner(&module.routines[*number].body).total(1))
            }
            Statement::Store(Space::Binding(_), ..)
            | Statement::AtomicAddVector(..)
            | Statement::Let(
                _,
                _,
                Expression::Load(Space::Binding(_), _)
                | Expression::Atomic(..)
                | Expression::Swap(..),
            ) => plain(ACCESS),
            Statement::Let(_, Type::F64, _) if !has_fast_f64 => plain(DOUBLE),
            _ => plain(1.0),
        };
        block.iter().map(of_statement).fold(Self::default(), |sum, own| Self {
            once: sum.once + own.once,
            each_turn: sum.each_turn + own.each_turn,
        })
    }
}

/// The first workgroup and the number of them in each part of a launch of so many `groups`, each of which is this
/// `share` of a submission. A part with fewer than the device's `processors` would be no shorter.
pub fn parts(groups: usize, share: f64, processors: usize) -> impl Iterator<Item = (usize, usize)> {
    let step = even_piece(groups.max(1), (share.recip() as usize).max(processors));
    (0..groups.max(1)).step_by(step).map(move |first| (first, step.min(groups - first)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_launch_is_cut_and_no_finer_than_the_device() {
        let cut = |groups, share| Vec::from_iter(parts(groups, share, 8));
        assert_eq!(cut(1000, 0.0), [(0, 1000)]);
        assert_eq!(cut(1000, 1.0 / 400.0), [(0, 334), (334, 334), (668, 332)]);
        assert_eq!(cut(15, 3.0), [(0, 8), (8, 7)]);
    }
}
