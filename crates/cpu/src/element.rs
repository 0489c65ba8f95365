//! The Rust types behind the element types.

use bytemuck::Pod;
use gridwave_hal::DType;
use num_complex::Complex;

/// The Rust type that holds elements of `DTYPE`. A bool is held as a `u8`.
pub(crate) trait Element: Pod + Send + Sync {
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {
        $(impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        })*
    };
}

elements!(u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64);
elements!(f32 => F32, f64 => F64, Complex<f32> => ComplexF32, Complex<f64> => ComplexF64);

/// An integer or real type, whose extremes are NaN if any value is.
pub(crate) trait Ordered: Element + PartialOrd {
    const LOWEST: Self;
    const HIGHEST: Self;

    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;

    #[inline(always)]
    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! ordered {
    ($($type:ty),*: $lowest:ident to $highest:ident, |$extreme:ident, $other:ident| $result:expr) => {
        $(impl Ordered for $type {
            const LOWEST: Self = Self::$lowest;
            const HIGHEST: Self = Self::$highest;

            #[inline(always)]
            fn least(self, $other: Self) -> Self {
                let $extreme = if $other < self { $other } else { self };
                $result
            }
            #[inline(always)]
            fn greatest(self, $other: Self) -> Self {
                let $extreme = if $other > self { $other } else { self };
                $result
            }
        })*
    };
}

ordered!(u8, i16, u16, i32, u32, i64: MIN to MAX, |extreme, other| extreme);
// Setting every bit gives a NaN, and is faster than choosing one.
ordered!(f32, f64: NEG_INFINITY to INFINITY, |extreme, other| {
    Self::from_bits(extreme.to_bits() | if other.is_nan() { !0 } else { 0 })
});
