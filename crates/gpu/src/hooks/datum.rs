//! The values of a formula's nodes, and the meaning of each operation on them.

use gridwave_hal::{BinaryOp, DType, UnaryOp};

use crate::builder::{Bool, Complex, Int, Real, Type, select};
use crate::elementary;
use crate::exact::{Decoded, joined, words_of};

/// The type that holds an element, or each of its parts, in registers.
pub fn register_type(dtype: DType) -> Type {
    match dtype {
        DType::Bool | DType::U8 | DType::I16 | DType::U16 | DType::I32 => Type::I32,
        // These are held as their bits.
        DType::F16 | DType::BF16 => Type::I32,
        DType::U32 | DType::ComplexF16 | DType::ComplexBF16 => Type::U32,
        DType::I64 => Type::I64,
        DType::F32 | DType::ComplexF32 => Type::F32,
        DType::F64 | DType::ComplexF64 => Type::F64,
    }
}

/// A value of any element type.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Datum {
    Bool(Bool),
    Int(Int),
    Real(Real),
    Complex(Complex),
    /// The words of an `F64` on a device that cannot compute in it. Only a phase and a cast to `F32` read them.
    Words([Int; 2]),
}

impl From<Int> for Datum {
    fn from(value: Int) -> Self {
        Self::Int(value)
    }
}

impl From<Real> for Datum {
    fn from(value: Real) -> Self {
        Self::Real(value)
    }
}

impl From<Complex> for Datum {
    fn from(value: Complex) -> Self {
        Self::Complex(value)
    }
}

impl Datum {
    pub fn zero(dtype: DType) -> Self {
        Self::Int(0.into()).cast(dtype)
    }

    /// An integer, or a bool as 0 or 1.
    pub fn int(self) -> Int {
        match self {
            Self::Int(value) => value,
            Self::Bool(value) => select(value, Int::from(1), Int::from(0)),
            _ => unreachable!("{self:?} is no integer"),
        }
    }

    pub fn real(self) -> Real {
        let Self::Real(value) = self else { unreachable!("{self:?} is not real") };
        value
    }

    /// A complex value, or a real one with a zero imaginary part.
    pub fn complex(self) -> Complex {
        if let Self::Complex(value) = self { value } else { self.real().into() }
    }

    /// [`BinaryOp::Phase`], in the real type `dtype`.
    pub fn phase(self, other: Self, dtype: DType) -> Self {
        let [own, other] = [self, other].map(|number| Decoded::new(&number.words()));
        own.phase(other, register_type(dtype)).into()
    }

    /// The bits of an integer or a real number, the lowest word first.
    pub fn words(self) -> Vec<Int> {
        match self {
            Self::Words(words) => words.to_vec(),
            Self::Real(real) => words_of(real.bits()),
            _ => words_of(self.int()),
        }
    }

    /// The value of the type `dtype` with these [`Self::words`].
    pub fn from_words(words: &[Int], dtype: DType) -> Self {
        Self::from_bits(joined(words), dtype)
    }

    /// The same as one unsigned integer.
    pub fn bits(self) -> Int {
        match self {
            Self::Real(real) => real.bits(),
            _ => self.int().cast(self.int().ty().unsigned()),
        }
    }

    pub fn from_bits(bits: Int, dtype: DType) -> Self {
        let ty = register_type(dtype);
        if ty.is_real() { Real::from_bits(bits).into() } else { bits.cast(ty).into() }
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        match (op, self) {
            (UnaryOp::Not, Self::Bool(a)) => Self::Bool(!a),
            (UnaryOp::Neg, Self::Int(a)) => negated(a).into(),
            (UnaryOp::Abs, Self::Int(a)) => select(a.lt(0), negated(a), a).into(),
            (UnaryOp::Neg, Self::Real(a)) => (-a).into(),
            (UnaryOp::Abs, Self::Real(a)) => a.abs().into(),
            (UnaryOp::Sqrt, Self::Real(a)) => a.sqrt().into(),
            (UnaryOp::Exp, Self::Real(a)) => elementary::exp(a).into(),
            (UnaryOp::ExpM1, Self::Real(a)) => elementary::exp_m1(a).into(),
            (UnaryOp::Ln, Self::Real(a)) => elementary::ln(a).into(),
            (UnaryOp::Ln1p, Self::Real(a)) => elementary::ln_1p(a).into(),
            (UnaryOp::Log2, Self::Real(a)) => elementary::log2(a).into(),
            (UnaryOp::Log10, Self::Real(a)) => elementary::log10(a).into(),
            (UnaryOp::Floor, Self::Real(a)) => a.floor().into(),
            (UnaryOp::Round, Self::Real(a)) => elementary::round(a).into(),
            (UnaryOp::Sin, Self::Real(a)) => elementary::cos_sin(a).im.into(),
            (UnaryOp::Cos, Self::Real(a)) => elementary::cos_sin(a).re.into(),
            (UnaryOp::Neg, Self::Complex(a)) => (-a).into(),
            (UnaryOp::Abs, Self::Complex(a)) => modulus(a).into(),
            (UnaryOp::Conj, Self::Complex(a)) => a.conj().into(),
            (UnaryOp::Re, Self::Complex(a)) => a.re.into(),
            (UnaryOp::Im, Self::Complex(a)) => a.im.into(),
            (UnaryOp::Exp, Self::Complex(a)) => {
                let power = elementary::cos_sin(a.im) * elementary::exp(a.re);
                // An infinite modulus times a zero sine would be NaN.
                Complex::new(power.re, select(a.im.is_zero(), a.im, power.im)).into()
            }
            _ => unreachable!("{op:?} is not defined on {self:?}"),
        }
    }

    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::{Add, And, Div, Equal, Less, LessEqual, Max, Min, Mul, Or, Sub};
        // Shader compilers may assume that there are no NaNs.
        let ordered = |a: Real, b: Real| !a.is_nan() & !b.is_nan();
        let equal = |a: Real, b: Real| ordered(a, b) & a.eq(b);
        let nan_or = |a: Real, b: Real, value| select(a.is_nan(), a, select(b.is_nan(), b, value));
        match (op, self, other) {
            (And, Self::Bool(a), Self::Bool(b)) => Self::Bool(a & b),
            (Or, Self::Bool(a), Self::Bool(b)) => Self::Bool(a | b),
            (Add, Self::Int(a), Self::Int(b)) => wrapping(a, b, |a, b| a + b).into(),
            (Sub, Self::Int(a), Self::Int(b)) => wrapping(a, b, |a, b| a - b).into(),
            (Mul, Self::Int(a), Self::Int(b)) => wrapping(a, b, |a, b| a * b).into(),
            (Div, Self::Int(a), Self::Int(b)) => divided(a, b).0.into(),
            (BinaryOp::Rem, Self::Int(a), Self::Int(b)) => divided(a, b).1.into(),
            (BinaryOp::Rem, Self::Real(a), Self::Real(b)) => elementary::remainder(a, b).into(),
            (Min, Self::Int(a), Self::Int(b)) => a.min(b).into(),
            (Max, Self::Int(a), Self::Int(b)) => a.max(b).into(),
            (Less, Self::Int(a), Self::Int(b)) => Self::Bool(a.lt(b)),
            (LessEqual, Self::Int(a), Self::Int(b)) => Self::Bool(a.le(b)),
            (Equal, Self::Int(a), Self::Int(b)) => Self::Bool(a.eq(b)),
            (Add, Self::Real(a), Self::Real(b)) => (a + b).into(),
            (Sub, Self::Real(a), Self::Real(b)) => (a - b).into(),
            (Mul, Self::Real(a), Self::Real(b)) => (a * b).into(),
            (Div, Self::Real(a), Self::Real(b)) => elementary::quotient(a, b).into(),
            (Min, Self::Real(a), Self::Real(b)) => nan_or(a, b, a.min(b)).into(),
            (Max, Self::Real(a), Self::Real(b)) => nan_or(a, b, a.max(b)).into(),
            (BinaryOp::CopySign, Self::Real(a), Self::Real(b)) => a.copysign(b).into(),
            (BinaryOp::Pow, Self::Real(a), Self::Real(b)) => elementary::pow(a, b).into(),
            (BinaryOp::Atan2, Self::Real(a), Self::Real(b)) => elementary::atan2(a, b).into(),
            (BinaryOp::Complex, Self::Real(a), Self::Real(b)) => Complex::new(a, b).into(),
            (Less, Self::Real(a), Self::Real(b)) => Self::Bool(ordered(a, b) & a.lt(b)),
            (LessEqual, Self::Real(a), Self::Real(b)) => Self::Bool(ordered(a, b) & a.le(b)),
            (Equal, Self::Real(a), Self::Real(b)) => Self::Bool(equal(a, b)),
            (Mul, Self::Complex(a), Self::Real(b)) => (a * b).into(),
            (Div, Self::Complex(a), Self::Real(b)) => {
                Complex::new(elementary::quotient(a.re, b), elementary::quotient(a.im, b)).into()
            }
            (Add, Self::Complex(a), Self::Complex(b)) => (a + b).into(),
            (Sub, Self::Complex(a), Self::Complex(b)) => (a - b).into(),
            (Mul, Self::Complex(a), Self::Complex(b)) => (a * b).into(),
            (Div, Self::Complex(a), Self::Complex(b)) => quotient(a, b).into(),
            (Equal, Self::Complex(a), Self::Complex(b)) => {
                Self::Bool(equal(a.re, b.re) & equal(a.im, b.im))
            }
            _ => unreachable!("{op:?} is not defined on {self:?} and {other:?}"),
        }
    }

    pub fn select(self, if_true: Self, if_false: Self) -> Self {
        let Self::Bool(condition) = self else { unreachable!("{self:?} is no condition") };
        match (if_true, if_false) {
            (Self::Bool(a), Self::Bool(b)) => Self::Bool(select(condition, a, b)),
            (Self::Int(a), Self::Int(b)) => select(condition, a, b).into(),
            (Self::Real(a), Self::Real(b)) => select(condition, a, b).into(),
            (a, b) => select(condition, a.complex(), b.complex()).into(),
        }
    }

    pub fn cast(self, dtype: DType) -> Self {
        let ty = register_type(dtype);
        match self {
            Self::Words(words) if dtype == DType::F32 => super::narrowing::single(words).into(),
            Self::Words(_) => self,
            Self::Complex(a) => Complex::new(a.re.cast(ty), a.im.cast(ty)).into(),
            _ if dtype.is_complex() => {
                let real = dtype.precision().map_or(dtype, |precision| precision.real());
                self.cast(real).complex().into()
            }
            Self::Real(a) if ty.is_real() => a.cast(ty).into(),
            Self::Real(a) if dtype == DType::Bool => Self::Bool(!a.is_zero()),
            Self::Real(a) => saturated(a, dtype).into(),
            _ if ty.is_real() => Real::from_int(ty, self.int()).into(),
            _ => {
                let int = self.int();
                match dtype {
                    DType::Bool => Self::Bool(!int.eq(0)),
                    DType::U8 => (int.cast(ty) & 0xff).into(),
                    DType::U16 => (int.cast(ty) & 0xffff).into(),
                    DType::I16 => (((int.cast(ty) & 0xffff) + 0x8000) % 0x10000 - 0x8000).into(),
                    _ => int.cast(ty).into(),
                }
            }
        }
    }
}

/// The builder takes signed integers never to overflow, so a user's arithmetic is done unsigned.
fn wrapping(a: Int, b: Int, op: impl Fn(Int, Int) -> Int) -> Int {
    let bits = a.ty().unsigned();
    op(a.cast(bits), b.cast(bits)).cast(a.ty())
}

fn negated(a: Int) -> Int {
    wrapping(Int::constant(a.ty(), 0), a, |a, b| a - b)
}

/// The quotient towards zero and the remainder, or zeros for a divisor of 0.
fn divided(a: Int, b: Int) -> (Int, Int) {
    let (ty, bits) = (a.ty(), a.ty().unsigned());
    let signed = |like: Int, value: Int| select(like.lt(0), negated(value), value);
    let dividend = select(b.eq(0), Int::constant(ty, 0), signed(a, a)).cast(bits);
    let divisor = signed(b, b).cast(bits).max(1);
    let (quotient, rest) = ((dividend / divisor).cast(ty), (dividend % divisor).cast(ty));
    (signed(b, signed(a, quotient)), signed(a, rest))
}

/// Rust's `as` from a real number to an integer.
fn saturated(a: Real, dtype: DType) -> Int {
    let (least, most) = match dtype {
        DType::U8 => (0, u8::MAX.into()),
        DType::I16 => (i16::MIN.into(), i16::MAX.into()),
        DType::U16 => (0, u16::MAX.into()),
        DType::I32 => (i32::MIN.into(), i32::MAX.into()),
        DType::U32 => (0, u32::MAX.into()),
        _ => (i64::MIN, i64::MAX),
    };
    let ty = register_type(dtype);
    let limit = |value| Int::constant(ty, value);
    let below = select(a.like(most as f64).le(a), limit(most), a.truncate(ty));
    select(a.is_nan(), limit(0), select(a.le(a.like(least as f64)), limit(least), below))
}

/// The parts of `a` by magnitude, and whether the real part is the larger.
fn by_magnitude(a: Complex) -> (Real, Real, Bool) {
    let is_wide = a.im.magnitude().le(a.re.magnitude());
    (select(is_wide, a.re, a.im), select(is_wide, a.im, a.re), is_wide)
}

/// Zero if both are. The comparison, unlike a test of the bits, reads subnormal numbers as the
/// division does.
fn ratio_of_parts(smaller: Real, larger: Real) -> Real {
    select(larger.eq(larger.like(0.0)), larger, elementary::quotient(smaller, larger))
}

/// `|a|`, without squaring a large or small part.
fn modulus(a: Complex) -> Real {
    let (larger, smaller, _) = by_magnitude(a);
    let ratio = ratio_of_parts(smaller, larger);
    let scaled = larger * (ratio * ratio + 1.0).sqrt();
    // An infinite part decides the result even beside a NaN, which orders as the larger.
    let finite = select(larger.is_infinite(), larger, scaled);
    select(smaller.is_infinite(), smaller, finite).abs()
}

/// `a / b` by Smith's method, which divides through by the divisor's larger part.
fn quotient(a: Complex, b: Complex) -> Complex {
    let (larger, smaller, is_wide) = by_magnitude(b);
    let ratio = ratio_of_parts(smaller, larger);
    let one = ratio.like(1.0);
    let numerator = a * select(is_wide, Complex::new(one, -ratio), Complex::new(ratio, -one));
    let denominator = larger + smaller * ratio;
    Complex::new(
        elementary::quotient(numerator.re, denominator),
        elementary::quotient(numerator.im, denominator),
    )
}
