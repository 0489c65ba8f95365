//! Products of real and complex values, read and written where they lie.
//!
//! Most callbacks multiply by a scalar, a table or another array. Copying those into registers
//! first would cost more than the multiplication.

use std::ops::Mul;
use std::slice;

use gridwave_hal::DType;
use num_complex::Complex;

use super::access::Strided;
use super::vectorise;

/// Takes the grids of the results and of both factors, and the numbers of rows and columns.
///
/// # Safety
///
/// The grids hold the kernel's types, and the results overlap neither factor. Every row is
/// contiguous, but that the second factor may repeat one value along each.
pub(super) type Product = unsafe fn([Strided; 3], usize, usize);

/// The kernel for factors of these types, unless they are integers.
pub(super) fn for_types(left: DType, right: DType) -> Option<Product> {
    Some(match (left, right) {
        (DType::F32, _) => product::<f32, f32>,
        (DType::F64, _) => product::<f64, f64>,
        (DType::ComplexF32, DType::F32) => product::<Complex<f32>, f32>,
        (DType::ComplexF64, DType::F64) => product::<Complex<f64>, f64>,
        (DType::ComplexF32, _) => product::<Complex<f32>, Complex<f32>>,
        (DType::ComplexF64, _) => product::<Complex<f64>, Complex<f64>>,
        _ => return None,
    })
}

/// # Safety
///
/// That of a [`Product`].
unsafe fn product<A: Mul<B, Output = A> + Copy, B: Copy>(
    grids: [Strided; 3],
    rows: usize,
    columns: usize,
) {
    let is_one_row = grids.iter().all(|grid| grid.row == grid.column * columns as isize);
    let (rows, columns) = if is_one_row { (1, rows * columns) } else { (rows, columns) };
    let [results, left, right] = grids;
    vectorise(
        #[inline(always)]
        || {
            for row in 0..rows {
                // SAFETY: the caller's promise.
                unsafe {
                    let results =
                        slice::from_raw_parts_mut(results.at(row, 0).start.cast::<A>(), columns);
                    let left = slice::from_raw_parts(left.at(row, 0).start.cast::<A>(), columns);
                    let factors = right.at(row, 0).start.cast::<B>();
                    if right.column == 0 {
                        times_one(results, left, *factors);
                    } else {
                        times_each(results, left, slice::from_raw_parts(factors, columns));
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn times_one<A: Mul<B, Output = A> + Copy, B: Copy>(results: &mut [A], values: &[A], factor: B) {
    for (result, &value) in results.iter_mut().zip(values) {
        *result = value * factor;
    }
}

#[inline(always)]
fn times_each<A: Mul<B, Output = A> + Copy, B: Copy>(
    results: &mut [A],
    values: &[A],
    factors: &[B],
) {
    for ((result, &value), &factor) in results.iter_mut().zip(values).zip(factors) {
        *result = value * factor;
    }
}
