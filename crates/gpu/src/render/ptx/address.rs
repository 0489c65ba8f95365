//! Addresses, as a register and a constant. The many accesses of an unrolled kernel then share a few
//! registers.

use super::listing::Operand;
use super::writer::{Writer, suffix};
use crate::builder::Type;
use crate::builder::ir::{Binary, Expression, Origin, Space, Value};

/// The constants that move out of an index. An index leaves this much room below the largest of its
/// type, so what remains cannot overflow, and the bytes fit the 24 bits that an instruction has.
const OFFSETS: std::ops::Range<i64> = -(1 << 18)..1 << 18;
/// Sums are searched for constants to this depth.
const DEPTH: usize = 6;

/// An integer as `rest + constant`.
#[derive(Clone, Copy)]
struct Sum {
    rest: Option<Operand>,
    constant: i64,
}

impl Writer<'_> {
    /// The state space and the address of a `byte` of an element, as an instruction takes them.
    pub fn address(&mut self, space: Space, index: Value, byte: usize) -> (&'static str, String) {
        let (base, offset) = self.base_and_offset(space, index);
        let name = if matches!(space, Space::Shared(_)) { "shared" } else { "global" };
        (name, format!("[{base}+{}]", offset + byte as i64))
    }

    pub fn base_and_offset(&mut self, space: Space, index: Value) -> (Operand, i64) {
        let size = self.module.element(space).size() as i64;
        let Sum { rest, constant } = self.split(index, DEPTH);
        let (start, mut offset) = (self.start_of(space), constant * size);
        let size = Operand::Constant(Type::I32, size);
        let base = match (space, index.ty.size()) {
            (Space::Shared(slot), bytes) => {
                offset += self.module.shared[..slot]
                    .iter()
                    .map(|array| array.bytes() as i64)
                    .sum::<i64>();
                let narrowed = |rest| self.instruction(Type::U32, "cvt.u32", "u64", &[rest]);
                let rest = if bytes == 8 { rest.map(narrowed) } else { rest };
                rest.map(|rest| self.instruction(Type::I32, "mad.lo", "s32", &[rest, size, start]))
            }
            (Space::Binding(_), bytes) => {
                // The assembler makes one instruction of these two, but two of a `mad.wide`.
                let (code, suffix) =
                    (if bytes == 8 { "mul.lo" } else { "mul.wide" }, suffix(index.ty));
                let distance =
                    rest.map(|rest| self.instruction(Type::I64, code, suffix, &[rest, size]));
                distance.map(|bytes| self.instruction(Type::I64, "add", "s64", &[start, bytes]))
            }
        };
        (base.unwrap_or(start), offset)
    }

    fn split(&mut self, value: Value, depth: usize) -> Sum {
        let whole = Sum { rest: Some(self.operand(value)), constant: 0 };
        let found = match (value.origin, self.definition(value).and_then(|found| found.expression))
        {
            (Origin::Constant(constant), _) => Some(Sum { rest: None, constant }),
            // Unsigned integers may wrap.
            (_, Some(Expression::Binary(op, a, b))) if depth > 0 && value.ty.is_signed() => {
                self.split_result(op, a, b, depth - 1).filter(|sum| sum.constant != 0)
            }
            _ => None,
        };
        found.filter(|sum| OFFSETS.contains(&sum.constant)).unwrap_or(whole)
    }

    fn split_result(&mut self, op: Binary, a: Value, b: Value, depth: usize) -> Option<Sum> {
        let (ty, own) = (a.ty, suffix(a.ty));
        if op == Binary::Mul {
            let (scaled, factor) = match (a.origin, b.origin) {
                (_, Origin::Constant(factor)) => (a, factor),
                (Origin::Constant(factor), _) => (b, factor),
                _ => return None,
            };
            let Sum { rest, constant } = self.split(scaled, depth);
            let rest = rest.map(|rest| {
                self.instruction(ty, "mul.lo", own, &[rest, Operand::Constant(ty, factor)])
            });
            return Some(Sum { rest, constant: constant.checked_mul(factor)? });
        }
        let (code, sign) = match op {
            Binary::Add => ("add", 1),
            Binary::Sub => ("sub", -1),
            _ => return None,
        };
        let (a, b) = (self.split(a, depth), self.split(b, depth));
        let rest = match (a.rest, b.rest) {
            (Some(a), Some(b)) => Some(self.instruction(ty, code, own, &[a, b])),
            (None, Some(b)) if sign < 0 => Some(self.instruction(ty, "neg", own, &[b])),
            (a, b) => a.or(b),
        };
        Some(Sum { rest, constant: a.constant + sign * b.constant })
    }
}
