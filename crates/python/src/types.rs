//! NumPy's names for the element types.

use gridwave::dynamic::Scalar;
pub use gridwave::dynamic::{DType, Precision};
use pyo3::prelude::*;

pub const NAMES: [(&str, DType); 14] = [
    ("bool", DType::Bool),
    ("uint8", DType::U8),
    ("int16", DType::I16),
    ("uint16", DType::U16),
    ("int32", DType::I32),
    ("uint32", DType::U32),
    ("int64", DType::I64),
    ("float16", DType::F16),
    ("bfloat16", DType::BF16),
    ("float32", DType::F32),
    ("float64", DType::F64),
    ("complex32", DType::ComplexF16),
    ("complex64", DType::ComplexF32),
    ("complex128", DType::ComplexF64),
];

pub fn name(dtype: DType) -> &'static str {
    NAMES.iter().find(|named| named.1 == dtype).expect("every type has a name").0
}

pub fn precision(is_double: bool) -> Precision {
    if is_double { Precision::Double } else { Precision::Single }
}

/// A `number` that fits `dtype`.
pub fn scalar(number: &Bound<'_, PyAny>, dtype: DType) -> PyResult<Scalar> {
    let part = |name: &str| number.getattr(name)?.extract::<f64>();
    Ok(match dtype.precision() {
        Some(_) if dtype.is_complex() => Scalar::Complex(part("real")?, part("imag")?),
        Some(_) => Scalar::Real(number.extract()?),
        None => Scalar::Int(number.extract()?),
    })
}
