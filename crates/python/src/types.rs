//! NumPy's names for the element types, and the way from such a name to generic code.

pub use gridwave::__bindings::{DType, Precision};

use crate::error::{Failure, Result, choose, wrong_type};

const NAMES: [(&str, DType); 11] = [
    ("bool", DType::Bool),
    ("uint8", DType::U8),
    ("int16", DType::I16),
    ("uint16", DType::U16),
    ("int32", DType::I32),
    ("uint32", DType::U32),
    ("int64", DType::I64),
    ("float32", DType::F32),
    ("float64", DType::F64),
    ("complex64", DType::ComplexF32),
    ("complex128", DType::ComplexF64),
];

pub fn name(dtype: DType) -> &'static str {
    NAMES.iter().find(|named| named.1 == dtype).expect("every type has a name").0
}

pub fn parse(name: &str) -> Result<DType> {
    choose("dtype", name, &NAMES)
}

pub fn precision(is_double: bool) -> Precision {
    if is_double { Precision::Double } else { Precision::Single }
}

/// The error for values of the type `given`, where one of the types `due` is needed.
pub fn refusal(given: DType, due: &[DType]) -> Failure {
    let due = Vec::from_iter(due.iter().map(|&dtype| name(dtype))).join(" or ");
    wrong_type(format!("got {} where {due} is needed; convert it with astype", name(given)))
}

/// The Rust type of a [`DType`].
#[rustfmt::skip]
macro_rules! element {
    (Bool) => { bool }; (U8) => { u8 }; (I16) => { i16 }; (U16) => { u16 };
    (I32) => { i32 }; (U32) => { u32 }; (I64) => { i64 }; (F32) => { f32 }; (F64) => { f64 };
    (ComplexF32) => { gridwave::Complex<f32> }; (ComplexF64) => { gridwave::Complex<f64> };
}

/// Evaluates `body`, a [`Result`], with `T` as the Rust type of `dtype`, if that is in the group.
macro_rules! dispatch {
    ($dtype:expr, $T:ident: Element => $body:expr) => {
        dispatch!($dtype, $T: [Bool U8 I16 U16 I32 U32 I64 F32 F64 ComplexF32 ComplexF64] => $body)
    };
    ($dtype:expr, $T:ident: Pixel => $body:expr) => {
        dispatch!($dtype, $T: [Bool U8 I16 U16 I32 U32 I64 F32 F64] => $body)
    };
    ($dtype:expr, $T:ident: Number => $body:expr) => {
        dispatch!($dtype, $T: [I32 U32 I64 F32 F64 ComplexF32 ComplexF64] => $body)
    };
    ($dtype:expr, $T:ident: Ordered => $body:expr) => {
        dispatch!($dtype, $T: [I32 U32 I64 F32 F64] => $body)
    };
    ($dtype:expr, $T:ident: Inexact => $body:expr) => {
        dispatch!($dtype, $T: [F32 F64 ComplexF32 ComplexF64] => $body)
    };
    ($dtype:expr, $T:ident: Complex => $body:expr) => {
        dispatch!($dtype, $T: [ComplexF32 ComplexF64] => $body)
    };
    ($dtype:expr, $T:ident: Real => $body:expr) => {
        dispatch!($dtype, $T: [F32 F64] => $body)
    };
    ($dtype:expr, $T:ident: Integer => $body:expr) => {
        dispatch!($dtype, $T: [I32 U32 I64] => $body)
    };
    ($dtype:expr, $T:ident: [$($variant:ident)+] => $body:expr) => {
        match $dtype {
            $($crate::types::DType::$variant => {
                type $T = $crate::types::element!($variant);
                $body
            })+
            #[allow(unreachable_patterns)]
            other => Err($crate::types::refusal(other, &[$($crate::types::DType::$variant),+])),
        }
    };
}

/// An object in one of the two precisions.
#[derive(Clone)]
pub enum Either<S, D> {
    Single(S),
    Double(D),
}

/// Evaluates `body` on what an [`Either`] holds. With `=> wrap`, the result is an `Either` again.
macro_rules! either {
    ($either:expr, $inner:pat => wrap $body:expr) => {
        match $either {
            $crate::types::Either::Single($inner) => $crate::types::Either::Single($body),
            $crate::types::Either::Double($inner) => $crate::types::Either::Double($body),
        }
    };
    ($either:expr, $inner:pat => $body:expr) => {
        match $either {
            $crate::types::Either::Single($inner) => $body,
            $crate::types::Either::Double($inner) => $body,
        }
    };
}

/// The [`Either`] that `body` makes with `T` as `f32`, or as `f64` if it `is_double`.
macro_rules! in_precision {
    ($is_double:expr, $T:ident => $body:expr) => {
        if $is_double {
            type $T = f64;
            $crate::types::Either::Double($body)
        } else {
            type $T = f32;
            $crate::types::Either::Single($body)
        }
    };
}

pub(crate) use {dispatch, either, element, in_precision};
