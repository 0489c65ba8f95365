//! Integers, with the range of values that each can take.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Rem, Shl, Shr, Sub};

use super::ir::{Binary, Expression, Lanes, Origin, Type, Unary, Value};
use super::recorder::{Traced, pure};
use super::{Bool, guarded, select};

/// An integer of any width.
///
/// Signed integers are indices: they never overflow, and `/` and `%` take only non-negative ones.
/// An `I32` widens when it meets an `I64`, or when a result is known to need it. Unsigned integers
/// are bits, and wrap. A constant takes the type of the other operand.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Int {
    pub(super) value: Value,
    /// Where known.
    bounds: Option<Bounds>,
}

/// The least and the greatest value that an integer can take.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
struct Bounds {
    least: i64,
    most: i64,
}

impl Bounds {
    fn exactly(value: i64) -> Self {
        Self { least: value, most: value }
    }
}

impl Int {
    /// `value`, wrapped into the type.
    pub fn constant(ty: Type, value: i64) -> Self {
        let value = match ty {
            Type::I32 => i64::from(value as i32),
            Type::I64 | Type::U64 => value,
            _ => value & ((1 << (8 * ty.size())) - 1),
        };
        let bounds = (ty != Type::U64).then_some(Bounds::exactly(value));
        Self { value: Value { ty, origin: Origin::Constant(value) }, bounds }
    }

    /// The narrowest signed type that holds `value`.
    pub fn type_for(value: i64) -> Type {
        if i32::try_from(value).is_ok() { Type::I32 } else { Type::I64 }
    }

    pub fn ty(self) -> Type {
        self.value.ty
    }

    /// The value, if it is known while the kernel is built.
    pub fn known(self) -> Option<i64> {
        match self.value.origin {
            Origin::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Promises that the value lies in `0..end`.
    pub fn below(self, end: usize) -> Self {
        let Bounds { least, most } = self.bounds.unwrap_or(Bounds { least: 0, most: i64::MAX });
        self.within(Some(Bounds { least: least.max(0), most: most.min(end as i64 - 1) }))
    }

    fn within(self, bounds: Option<Bounds>) -> Self {
        match bounds {
            _ if self.known().is_some() => self,
            Some(Bounds { least, most }) if least == most => Self::constant(self.ty(), least),
            _ => Self { bounds, ..self },
        }
    }

    /// The value in another integer type, wrapped as by Rust's `as`.
    pub fn cast(self, ty: Type) -> Self {
        if ty == self.ty() {
            return self;
        }
        if let Some(value) = self.known() {
            return Self::constant(ty, value);
        }
        // Some shader compilers extend by the result's signedness, so that changes in its own step.
        if ty.size() == 8 && self.ty().size() < 8 && ty.is_signed() != self.ty().is_signed() {
            return self.cast(if ty.is_signed() { Type::U64 } else { Type::I64 }).cast(ty);
        }
        let fits = |value| Self::constant(ty, value).bounds == Some(Bounds::exactly(value));
        let cast = Self::from_lanes(&[pure(ty, Expression::Unary(Unary::Cast, self.value))]);
        cast.within(self.bounds.filter(|&Bounds { least, most }| fits(least) && fits(most)))
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.apply(Binary::Min, other.into())
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.apply(Binary::Max, other.into())
    }

    /// The upper half of the product of two `U32`.
    pub fn mul_high(self, other: Self) -> Self {
        self.apply(Binary::MulHigh, other)
    }

    /// The number of set bits in a `U32`, as an index.
    pub fn count_ones(self) -> Self {
        let ones = pure(Type::U32, Expression::Unary(Unary::CountOnes, self.value));
        Self::from_lanes(&[ones]).cast(Type::I32)
    }

    /// The remainder by `period` of a value under twice that, without a division.
    pub fn wrap(self, period: impl Into<Self>) -> Self {
        let period = period.into();
        let wrapped = select(self.lt(period), self, self - period);
        period.known().map_or(wrapped, |period| wrapped.below(period as usize))
    }

    /// The remainder by `period`, from 0 up, of any value. The division is skipped where it can be.
    pub fn modulo(self, period: Self) -> Self {
        guarded(!self.is_below(period), self, || {
            let (is_negative, minus_one) = (self.lt(0), Self::constant(Type::I32, -1));
            let rest = select(is_negative, minus_one - self, self) % period;
            select(is_negative, period - 1 - rest, rest)
        })
    }

    /// Whether the value lies in `0..end`.
    pub fn is_below(self, end: Self) -> Bool {
        let (value, end) = self.unify(end);
        value.cast(value.ty().unsigned()).lt(end.cast(end.ty().unsigned()))
    }

    pub fn lt(self, other: impl Into<Self>) -> Bool {
        self.compare(Binary::Less, other.into())
    }

    pub fn le(self, other: impl Into<Self>) -> Bool {
        self.compare(Binary::LessEqual, other.into())
    }

    pub fn eq(self, other: impl Into<Self>) -> Bool {
        self.compare(Binary::Equal, other.into())
    }

    /// Both values in one type.
    fn unify(self, other: Self) -> (Self, Self) {
        let adapts = |int: Self| int.ty() == Type::I32 && int.known().is_some();
        let ty = match (self.ty(), other.ty()) {
            (ty, _) if adapts(other) => ty,
            (_, ty) if adapts(self) => ty,
            (Type::I32, Type::I64) | (Type::I64, Type::I32) => Type::I64,
            (left, right) => {
                assert_eq!(left, right, "integers of these types do not mix");
                left
            }
        };
        (self.cast(ty), other.cast(ty))
    }

    fn compare(self, op: Binary, other: Self) -> Bool {
        let (a, b) = self.unify(other);
        if let (Some(a), Some(b)) = (a.bounds, b.bounds) {
            let (always, never) = match op {
                Binary::Less => (a.most < b.least, a.least >= b.most),
                Binary::LessEqual => (a.most <= b.least, a.least > b.most),
                _ => (a.least == b.most && a.most == b.least, a.most < b.least || a.least > b.most),
            };
            if always || never {
                return always.into();
            }
        }
        Bool::compare(op, a.value, b.value)
    }

    fn apply(self, op: Binary, other: Self) -> Self {
        let (a, b) = self.unify(other);
        let bounds = if a.ty().is_signed() { result_bounds(op, a.bounds, b.bounds) } else { None };
        let is_wide =
            |Bounds { least, most }| [least, most].map(Self::type_for).contains(&Type::I64);
        let ty = if bounds.is_some_and(is_wide) { Type::I64 } else { a.ty() };
        let (a, b) = (a.cast(ty), b.cast(ty));
        if let (Some(a), Some(b)) = (a.known(), b.known()) {
            return Self::constant(ty, fold(op, ty, a, b));
        }
        if let Some(simple) = simplify(op, a, b) {
            return simple.within(bounds.or(simple.bounds));
        }
        // Unsigned division is cheaper, and the operands are not negative.
        let working = if op == Binary::Div { ty.unsigned() } else { ty };
        let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight);
        let (a, b) = (a.cast(working), b.cast(if is_shift { Type::U32 } else { working }));
        let result = pure(working, Expression::Binary(op, a.value, b.value));
        Self::from_lanes(&[result]).cast(ty).within(bounds)
    }
}

fn fold(op: Binary, ty: Type, a: i64, b: i64) -> i64 {
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHigh => ((a as u64 * b as u64) >> 32) as i64,
        Binary::Div => a / b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::ShiftLeft => a << b,
        Binary::ShiftRight if ty == Type::U64 => (a as u64 >> b) as i64,
        Binary::ShiftRight => a >> b,
        Binary::Less | Binary::LessEqual | Binary::Equal | Binary::PackHalves => {
            unreachable!("these are not operations on integers")
        }
    }
}

/// A cheaper form of `a op b`, where there is one.
fn simplify(op: Binary, a: Int, b: Int) -> Option<Int> {
    use Binary::{Add, And, Div, Max, Min, Mul, MulHigh, Or, ShiftLeft, ShiftRight, Sub};
    let zero = Int::constant(a.ty(), 0);
    let order = a.bounds.zip(b.bounds).map(|(a, b)| a.most.cmp(&b.least));
    let (is_less, is_at_most) =
        (order.is_some_and(|o| o.is_lt()), order.is_some_and(|o| o.is_le()));
    Some(match (op, a.known(), b.known()) {
        (Add | Sub | Or | ShiftLeft | ShiftRight, _, Some(0)) | (Mul | Div, _, Some(1)) => a,
        (Add | Or, Some(0), _) | (Mul, Some(1), _) => b,
        (Mul | MulHigh | And, _, Some(0)) => zero,
        (Mul | MulHigh | And | Div | ShiftLeft | ShiftRight, Some(0), _) => zero,
        (Div, ..) if is_less => zero,
        (Min, ..) if is_at_most => a,
        (Max, ..) if is_at_most => b,
        (Div, _, Some(n)) if n.count_ones() == 1 => a >> n.trailing_zeros() as usize,
        (Div, _, Some(n)) => return small_quotient(a, n),
        _ => return None,
    })
}

/// `a / divisor` as a product and a shift, if `a` is small enough for that to be exact in 32 bits.
fn small_quotient(a: Int, divisor: i64) -> Option<Int> {
    let most = a.bounds.filter(|bounds| a.ty() == Type::I32 && bounds.least >= 0)?.most;
    let factor = |shift: usize| (1 << shift) / divisor + 1;
    let shift =
        (0..31).find(|&shift| (factor(shift) * divisor - (1 << shift)) * most < 1 << shift)?;
    (factor(shift) * most <= i32::MAX.into()).then(|| (a * factor(shift) as usize) >> shift)
}

fn result_bounds(op: Binary, a: Option<Bounds>, b: Option<Bounds>) -> Option<Bounds> {
    let b = b?;
    if op == Binary::And && b.least >= 0 {
        return Some(Bounds { least: 0, most: b.most });
    }
    let a = a?;
    let is_b_positive = b.least > 0;
    let exact = |a: i64, b: i64| match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Div if is_b_positive => Some(a / b),
        Binary::Min | Binary::Max | Binary::ShiftRight => Some(fold(op, Type::I64, a, b)),
        _ => None,
    };
    // Each of these operations is monotonic in each operand, so its extremes lie at the corners.
    let corners = [(a.least, b.least), (a.least, b.most), (a.most, b.least), (a.most, b.most)];
    let empty = Bounds { least: i64::MAX, most: i64::MIN };
    corners.into_iter().try_fold(empty, |Bounds { least, most }, (a, b)| {
        exact(a, b).map(|corner| Bounds { least: least.min(corner), most: most.max(corner) })
    })
}

impl From<usize> for Int {
    fn from(value: usize) -> Self {
        Self::constant(Self::type_for(value as i64), value as i64)
    }
}

impl Traced for Int {
    const LANES: usize = 1;

    fn lanes(self) -> Lanes {
        [self.value][..].into()
    }

    fn from_lanes(lanes: &[Value]) -> Self {
        match lanes[0].origin {
            Origin::Constant(value) => Self::constant(lanes[0].ty, value),
            _ => Self { value: lanes[0], bounds: None },
        }
    }

    fn align(self, other: Self) -> (Self, Self) {
        self.unify(other)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<T: Into<Int>> $name<T> for Int {
            type Output = Int;

            fn $method(self, other: T) -> Int {
                self.apply(Binary::$op, other.into())
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div,
    BitAnd bitand And, BitOr bitor Or, Shl shl ShiftLeft, Shr shr ShiftRight,
}

impl<T: Into<Int>> Rem<T> for Int {
    type Output = Int;

    /// It shares the work of the quotient.
    fn rem(self, other: T) -> Int {
        let (a, b) = self.unify(other.into());
        match (a.known(), b.known()) {
            (Some(a_known), Some(b_known)) => Self::constant(a.ty(), a_known % b_known),
            _ if a.bounds.zip(b.bounds).is_some_and(|(a, b)| a.most < b.least) => a,
            (_, Some(n)) if n.count_ones() == 1 => a & (n - 1) as usize,
            _ => {
                let rest = (a - a / b * b).cast(a.ty());
                let bounds = b.bounds.filter(|_| a.ty().is_signed());
                Self::from_lanes(&[rest.value])
                    .within(bounds.map(|b| Bounds { least: 0, most: b.most - 1 }))
            }
        }
    }
}
