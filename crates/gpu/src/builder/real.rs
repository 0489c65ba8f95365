//! Real numbers.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::ir::{Binary, Expression, Lanes, Origin, Type, Unary, Value};
use super::recorder::{Traced, pure};
use super::{Bool, Int, Var};

/// An `F32` or `F64`. Precisions never mix without a [`Real::cast`].
///
/// A product with the constant 0 is 0 whatever the other factor, which prunes padded transforms.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Real(pub(super) Value);

impl Real {
    /// A finite constant. It is rounded to its type only when it is printed.
    pub fn constant(ty: impl Into<Type>, value: f64) -> Self {
        Self(Value { ty: ty.into(), origin: Origin::Constant(value.to_bits() as i64) })
    }

    /// The nearest real number to `int`.
    pub fn from_int(ty: Type, int: Int) -> Self {
        match int.known() {
            Some(value) => Self::constant(ty, value as f64),
            None => Self(pure(ty, Expression::Unary(Unary::Cast, int.value))),
        }
    }

    /// The real number with these bits.
    pub fn from_bits(bits: Int) -> Self {
        let ty = if bits.ty().size() == 8 { Type::F64 } else { Type::F32 };
        // WGSL refuses a constant expression that is not finite.
        let bits = if bits.known().is_some() { Var::new(bits).get() } else { bits };
        Self(pure(ty, Expression::Unary(Unary::Bitcast, bits.value)))
    }

    /// [`Unary::WidenHalf`]
    pub fn from_half(bits: Int) -> Self {
        Self(pure(Type::F32, Expression::Unary(Unary::WidenHalf, bits.value)))
    }

    /// The nearest `f16` to this `f32` in the lower bits, and to the `upper` in the others, on a device that packs halves.
    pub fn halves_with(self, upper: Self) -> Int {
        Int::from_lanes(&[pure(Type::U32, Expression::Binary(Binary::PackHalves, self.0, upper.0))])
    }

    pub fn ty(self) -> Type {
        self.0.ty
    }

    /// The value, if it is known while the kernel is built.
    pub fn known(self) -> Option<f64> {
        match self.0.origin {
            Origin::Constant(bits) => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    }

    /// A constant of this value's type.
    pub fn like(self, value: f64) -> Self {
        Self::constant(self.ty(), value)
    }

    pub fn cast(self, ty: Type) -> Self {
        match self.known() {
            Some(value) => Self::constant(ty, value),
            None if ty == self.ty() => self,
            None => Self(pure(ty, Expression::Unary(Unary::Cast, self.0))),
        }
    }

    /// Rounds towards zero. The result is arbitrary if it does not fit in `ty`.
    pub fn truncate(self, ty: Type) -> Int {
        Int::from_lanes(&[pure(ty, Expression::Unary(Unary::Cast, self.0))])
    }

    pub fn bits(self) -> Int {
        let ty = self.ty().unsigned();
        match self.known() {
            Some(value) if ty == Type::U32 => Int::constant(ty, (value as f32).to_bits().into()),
            Some(value) => Int::constant(ty, value.to_bits() as i64),
            None => Int::from_lanes(&[pure(ty, Expression::Unary(Unary::Bitcast, self.0))]),
        }
    }

    /// The bits without the sign, which order magnitudes with NaN above infinity. Tests on them
    /// survive shader compilers that assume finite values.
    pub fn magnitude(self) -> Int {
        let sign = self.like(-0.0).bits();
        self.bits() & (sign - 1)
    }

    pub fn is_nan(self) -> Bool {
        self.like(f64::INFINITY).bits().lt(self.magnitude())
    }

    pub fn is_infinite(self) -> Bool {
        self.like(f64::INFINITY).bits().eq(self.magnitude())
    }

    pub fn is_zero(self) -> Bool {
        self.magnitude().eq(0)
    }

    /// Arbitrary if either side is NaN, as are the other comparisons.
    pub fn lt(self, other: Self) -> Bool {
        Bool::compare(Binary::Less, self.0, other.0)
    }

    pub fn le(self, other: Self) -> Bool {
        Bool::compare(Binary::LessEqual, self.0, other.0)
    }

    pub fn eq(self, other: Self) -> Bool {
        Bool::compare(Binary::Equal, self.0, other.0)
    }

    pub fn abs(self) -> Self {
        self.function(Unary::Abs, f64::abs)
    }

    pub fn sqrt(self) -> Self {
        self.function(Unary::Sqrt, f64::sqrt)
    }

    /// `1 / sqrt(self)` for a normal `f32`, to a few units in the last place, and much faster than
    /// either step.
    pub fn inverse_sqrt(self) -> Self {
        assert!(self.ty() == Type::F32);
        self.function(Unary::InverseSqrt, |value| value.sqrt().recip())
    }

    pub fn floor(self) -> Self {
        self.function(Unary::Floor, f64::floor)
    }

    pub fn round(self) -> Self {
        self.function(Unary::Round, f64::round_ties_even)
    }

    pub fn copysign(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(size), Some(sign)) => self.like(size.copysign(sign)),
            _ => Self::from_bits(self.magnitude() | (other.bits() & self.like(-0.0).bits())),
        }
    }

    /// Arbitrary if either side is NaN, as is [`Self::max`].
    pub fn min(self, other: Self) -> Self {
        self.apply(Binary::Min, other)
    }

    pub fn max(self, other: Self) -> Self {
        self.apply(Binary::Max, other)
    }

    /// `self * factor + term`, with one rounding on a device that [rounds
    /// exactly](crate::Capabilities::rounds_exactly).
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(pure(self.ty(), Expression::MulAdd(self.0, factor.0, term.0)))
    }

    fn function(self, op: Unary, on_host: fn(f64) -> f64) -> Self {
        match self.known().map(on_host).filter(|value| value.is_finite()) {
            Some(value) => self.like(value),
            None => Self(pure(self.ty(), Expression::Unary(op, self.0))),
        }
    }

    fn apply(self, op: Binary, other: Self) -> Self {
        use Binary::{Add, Div, Mul, Sub};
        assert_eq!(self.ty(), other.ty(), "precisions do not mix");
        match (op, self.known(), other.known()) {
            (Add, Some(a), Some(b)) => self.like(a + b),
            (Sub, Some(a), Some(b)) => self.like(a - b),
            (Mul, Some(a), Some(b)) => self.like(a * b),
            (Binary::Max, Some(a), Some(b)) => self.like(a.max(b)),
            (Add | Sub, _, Some(0.0)) | (Mul | Div, _, Some(1.0)) | (Mul, Some(0.0), _) => self,
            (Add, Some(0.0), _) | (Mul, Some(1.0), _) | (Mul, _, Some(0.0)) => other,
            (Sub, Some(0.0), _) | (Mul, Some(-1.0), _) => -other,
            (Mul, _, Some(-1.0)) => -self,
            _ => Self(pure(self.ty(), Expression::Binary(op, self.0, other.0))),
        }
    }
}

impl Traced for Real {
    const LANES: usize = 1;

    fn lanes(self) -> Lanes {
        [self.0][..].into()
    }

    fn from_lanes(lanes: &[Value]) -> Self {
        Self(lanes[0])
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        self.function(Unary::Neg, f64::neg)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident,)*) => {$(
        impl $name for Real {
            type Output = Real;

            fn $method(self, other: Real) -> Real {
                self.apply(Binary::$name, other)
            }
        }

        impl $name<f64> for Real {
            type Output = Real;

            fn $method(self, other: f64) -> Real {
                self.apply(Binary::$name, self.like(other))
            }
        }
    )*};
}

operators! { Add add, Sub sub, Mul mul, Div div, }
