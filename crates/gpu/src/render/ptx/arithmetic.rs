//! The instructions of arithmetic. Each states its rounding, so the assembler fuses nothing further,
//! and results do not change with the driver.

use super::listing::{Bank, Operand};
use super::writer::{Writer, suffix};
use crate::builder::Type;
use crate::builder::ir::{Binary, Expression, Unary, Value};

/// Two factors, and whether their product is negated.
struct Product {
    factors: [Value; 2],
    is_negated: bool,
    /// Greater for a later one.
    number: usize,
}

impl Writer<'_> {
    pub fn unary(&mut self, op: Unary, ty: Type, a: Value) -> Operand {
        let (source, own) = (self.operand(a), suffix(ty));
        let (code, suffix) = match op {
            Unary::Cast => return self.cast(ty, a.ty, source),
            Unary::Bitcast => return self.in_register(source),
            Unary::WidenHalf => ("cvt.f32", "f16"),
            Unary::Neg => ("neg", own),
            Unary::Not => ("not", own),
            Unary::Abs => ("abs", own),
            Unary::Sqrt => ("sqrt.rn", own),
            Unary::InverseSqrt => ("rsqrt.approx.ftz", own),
            Unary::Floor => ("cvt.rmi", &*format!("{own}.{own}")),
            Unary::Round => ("cvt.rni", &*format!("{own}.{own}")),
            Unary::CountOnes => ("popc", "b32"),
        };
        self.instruction(ty, code, suffix, &[source])
    }

    fn cast(&mut self, to: Type, from: Type, source: Operand) -> Operand {
        let code = match (to.is_real(), from.is_real()) {
            // A narrow integer fills its register with zeros.
            (false, false) if Bank::of(to) == Bank::of(from) && to.size() >= from.size() => {
                return source;
            }
            (true, true) if to == Type::F64 => "cvt",
            (true, _) => "cvt.rn",
            (false, true) => "cvt.rzi",
            (false, false) => "cvt",
        };
        self.instruction(to, code, &format!("{}.{}", suffix(to), suffix(from)), &[source])
    }

    pub fn binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Operand {
        if ty.is_real()
            && matches!(op, Binary::Add | Binary::Sub)
            && let Some(fused) = self.fused_sum(a, b, op == Binary::Sub)
        {
            return fused;
        }
        let (own, bits) = (suffix(a.ty), Bank::of(ty).type_name());
        let either = |real, integer| (if ty.is_real() { real } else { integer }, own);
        let (code, suffix) = match op {
            Binary::Add => either("add.rn", "add"),
            Binary::Sub => either("sub.rn", "sub"),
            Binary::Mul => either("mul.rn", "mul.lo"),
            Binary::Div => either("div.rn", "div"),
            Binary::MulHigh => ("mul.hi", own),
            Binary::Min => ("min", own),
            Binary::Max => ("max", own),
            Binary::And => ("and", bits),
            Binary::Or => ("or", bits),
            Binary::ShiftLeft => ("shl", bits),
            Binary::ShiftRight => ("shr", own),
            Binary::Less => ("setp.lt", own),
            Binary::LessEqual => ("setp.le", own),
            Binary::Equal => ("setp.eq", own),
            Binary::PackHalves => {
                return self.instruction(
                    ty,
                    "cvt.rn.f16x2",
                    own,
                    &[self.operand(b), self.operand(a)],
                );
            }
        };
        self.instruction(ty, code, suffix, &[self.operand(a), self.operand(b)])
    }

    pub fn mul_add(&mut self, ty: Type, sources: [Operand; 3]) -> Operand {
        self.instruction(ty, "fma.rn", suffix(ty), &sources)
    }

    pub fn select(&mut self, ty: Type, condition: Operand, a: Operand, b: Operand) -> Operand {
        if ty != Type::Bool {
            return self.instruction(ty, "selp", suffix(ty), &[a, b, condition]);
        }
        let otherwise = self.instruction(ty, "not", "pred", &[condition]);
        let cases = [(condition, a), (otherwise, b)].map(|(holds, value)| {
            let value = self.in_register(value);
            self.instruction(ty, "and", "pred", &[holds, value])
        });
        self.instruction(ty, "or", "pred", &cases)
    }

    /// `a + b`, or `a - b` if it `subtracts`, as one instruction with a product on either side. Of
    /// two it takes the later, which is the less likely to be needed for itself.
    fn fused_sum(&mut self, a: Value, b: Value, subtracts: bool) -> Option<Operand> {
        let left = self.product(a, false).map(|product| (product, b, subtracts));
        let right = self.product(b, subtracts).map(|product| (product, a, false));
        let (product, term, negates_term) =
            left.into_iter().chain(right).max_by_key(|(product, ..)| product.number)?;
        let [first, second] = product.factors;
        let sources = [(first, product.is_negated), (second, false), (term, negates_term)];
        let sources = sources.map(|(value, is_negated)| match self.operand(value) {
            source if is_negated => self.instruction(a.ty, "neg", suffix(a.ty), &[source]),
            source => source,
        });
        Some(self.mul_add(a.ty, sources))
    }

    /// The product that `value` is. One from an outer block does not count: its factors would have
    /// to stay in registers all the while.
    fn product(&self, value: Value, is_negated: bool) -> Option<Product> {
        let definition = self.definition(value).filter(|found| found.block == self.block)?;
        match (definition.expression?, definition.operand) {
            (Expression::Unary(Unary::Neg, inner), _) => self.product(inner, !is_negated),
            (Expression::Binary(Binary::Mul, a, b), Operand::Register(_, number)) => {
                Some(Product { factors: [a, b], is_negated, number })
            }
            _ => None,
        }
    }
}
