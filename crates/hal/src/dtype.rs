//! Element types and scalar values.

use std::fmt;
use std::hash::{Hash, Hasher};

/// The width of a real number, or of each part of a complex one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `f32`
    Single,
    /// `f64`
    Double,
}

impl Precision {
    /// The real type of this precision.
    pub fn real(self) -> DType {
        match self {
            Self::Single => DType::F32,
            Self::Double => DType::F64,
        }
    }

    /// The complex type of this precision.
    pub fn complex(self) -> DType {
        match self {
            Self::Single => DType::ComplexF32,
            Self::Double => DType::ComplexF64,
        }
    }
}

/// An element type, named as in Rust. A `Bool` is one byte that holds 0 or 1. The
/// [halves](Self::is_half) are only stored, selected, and cast to and from their [widened](Self::widened) type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    F16,
    BF16,
    F32,
    F64,
    ComplexF16,
    ComplexBF16,
    ComplexF32,
    ComplexF64,
}

impl DType {
    /// Bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::ComplexF16 | Self::ComplexBF16 => 4,
            Self::I64 | Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The precision of a real or complex type.
    pub fn precision(self) -> Option<Precision> {
        match self {
            Self::F32 | Self::ComplexF32 => Some(Precision::Single),
            Self::F64 | Self::ComplexF64 => Some(Precision::Double),
            _ => None,
        }
    }

    /// For a type that a device may lack: the one of half its width, to which every device can cast an array of it.
    pub fn narrower(self) -> Option<Self> {
        match self {
            Self::I64 => Some(Self::I32),
            Self::F64 => Some(Self::F32),
            Self::ComplexF64 => Some(Self::ComplexF32),
            _ => None,
        }
    }

    /// Whether its numbers, or their parts, are floats of 16 bits. Such a type has no [`Precision`].
    pub fn is_half(self) -> bool {
        self.widened() != self
    }

    /// The type in which its values are computed.
    pub fn widened(self) -> Self {
        match self {
            Self::F16 | Self::BF16 => Self::F32,
            Self::ComplexF16 | Self::ComplexBF16 => Self::ComplexF32,
            _ => self,
        }
    }

    /// The complex type whose parts have this one.
    pub fn paired(self) -> Option<Self> {
        match self {
            Self::F16 => Some(Self::ComplexF16),
            Self::BF16 => Some(Self::ComplexBF16),
            Self::F32 => Some(Self::ComplexF32),
            Self::F64 => Some(Self::ComplexF64),
            _ => None,
        }
    }

    /// The type of each part of a complex type, or else itself.
    pub fn part(self) -> Self {
        [Self::F16, Self::BF16, Self::F32, Self::F64]
            .into_iter()
            .find(|part| part.paired() == Some(self))
            .unwrap_or(self)
    }

    /// Whether it is a complex type that arithmetic is done in.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::ComplexF32 | Self::ComplexF64)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::ComplexF16 => "Complex<f16>",
            Self::ComplexBF16 => "Complex<bf16>",
            Self::ComplexF32 => "Complex<f32>",
            Self::ComplexF64 => "Complex<f64>",
        })
    }
}

/// A value passed at launch. The node that reads it gives its exact type. Scalars are equal if
/// their bits are.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    /// Any integer, or a bool as 0 or 1.
    Int(i64),
    /// An `f32` or `f64`.
    Real(f64),
    /// The real and imaginary parts.
    Complex(f64, f64),
    /// In a description, the one with this number among the arguments of a run.
    Slot(usize),
}

impl Scalar {
    /// The value as an integer, and as a real and an imaginary part. A slot gives zeros.
    pub fn parts(self) -> (i64, f64, f64) {
        match self {
            Self::Int(value) => (value, value as f64, 0.0),
            Self::Real(value) => (value as i64, value, 0.0),
            Self::Complex(re, im) => (re as i64, re, im),
            Self::Slot(_) => (0, 0.0, 0.0),
        }
    }

    fn bits(self) -> [u64; 3] {
        match self {
            Self::Int(value) => [0, value as u64, 0],
            Self::Real(value) => [1, value.to_bits(), 0],
            Self::Complex(re, im) => [2, re.to_bits(), im.to_bits()],
            Self::Slot(number) => [3, number as u64, 0],
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}
