//! What a filter's response does when every frequency changes its sign, as far as its form shows.

use gridwave_hal::{BinaryOp, DType, Formula, Op, UnaryOp};

/// How a real number depends on that sign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parity {
    Zero,
    Even,
    Odd,
    Unknown,
}

use Parity::{Even, Odd, Unknown, Zero};

/// The parities of a value's real and imaginary parts.
pub(super) type Parts = [Parity; 2];

/// The spectrum of real data.
pub(super) const HERMITIAN: Parts = [Even, Odd];

impl Parity {
    /// Of a sum, and of a choice that is itself even.
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Zero, only) | (only, Zero) => only,
            _ if self == other => self,
            _ => Unknown,
        }
    }

    fn times(self, other: Self) -> Self {
        match (self, other) {
            (Zero, _) | (_, Zero) => Zero,
            (Unknown, _) | (_, Unknown) => Unknown,
            _ if self == other => Even,
            _ => Odd,
        }
    }

    /// Of a function that ignores its argument's sign.
    fn magnitude(self) -> Self {
        if self == Unknown { Unknown } else { Even }
    }

    /// Of any other function.
    fn function(self) -> Self {
        if matches!(self, Zero | Even) { Even } else { Unknown }
    }
}

pub(super) fn is_hermitian([re, im]: Parts) -> bool {
    matches!((re, im), (Zero | Even, Zero | Odd))
}

/// The parts of `formula`'s result. `known` gives those of its value and its operands, and may give
/// those of any other node.
pub(super) fn parts_of(formula: &Formula, known: impl Fn(usize) -> Option<Parts>) -> Parts {
    let mut all: Vec<Parts> = Vec::with_capacity(formula.program.len());
    for (id, node) in formula.program.iter().enumerate() {
        let derived = || match node.op {
            Op::Operand(_) | Op::Value => [Unknown; 2],
            Op::Scalar(slot) => {
                let (_, re, im) = formula.scalars[slot].parts();
                [re, im].map(|part| if part == 0.0 { Zero } else { Even })
            }
            Op::Cast(a) if node.dtype.precision().is_some() => all[a],
            Op::Cast(a) => [all[a][0].function(), Zero],
            Op::Lookup(_, a) => {
                let part = all[a][0].function();
                [part, if node.dtype.is_complex() { part } else { Zero }]
            }
            Op::Unary(op, a) => unary(op, all[a], node.dtype),
            Op::Binary(op, a, b) => binary(op, all[a], all[b]),
            Op::Select(condition, a, b) => {
                let choice = all[condition][0].function();
                [0, 1].map(|part| choice.times(all[a][part].plus(all[b][part])))
            }
        };
        all.push(known(id).unwrap_or_else(derived));
    }
    all[formula.result()]
}

fn unary(op: UnaryOp, [re, im]: Parts, result: DType) -> Parts {
    match op {
        UnaryOp::Neg | UnaryOp::Conj | UnaryOp::Sin => [re, im],
        UnaryOp::Re => [re, Zero],
        UnaryOp::Im => [im, Zero],
        UnaryOp::Abs | UnaryOp::Cos => [re.magnitude().times(im.magnitude()), Zero],
        UnaryOp::Exp if result.is_complex() => {
            [im.magnitude(), im].map(|part| part.times(re.function()))
        }
        _ => [re.function(), Zero],
    }
}

fn binary(op: BinaryOp, a: Parts, b: Parts) -> Parts {
    let product =
        [a[0].times(b[0]).plus(a[1].times(b[1])), a[0].times(b[1]).plus(a[1].times(b[0]))];
    match op {
        BinaryOp::Add | BinaryOp::Sub => [a[0].plus(b[0]), a[1].plus(b[1])],
        BinaryOp::Mul => product,
        // A quotient is a product with the conjugate, over a squared modulus.
        BinaryOp::Div => product.map(|part| part.times(b[0].magnitude().times(b[1].magnitude()))),
        BinaryOp::Complex => [a[0], b[0]],
        _ => {
            [[a, b].as_flattened().iter().fold(Even, |all, part| all.times(part.function())), Zero]
        }
    }
}
