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
