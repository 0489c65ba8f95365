//! Casts between `f32` and the types that are stored in halves.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use gridwave_hal::DType;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::kernels::Kernel;
use crate::simd::vectorise;

pub(super) fn cast(from: DType, to: DType) -> Kernel {
    let half = if from.is_half() { from } else { to };
    let kernels: [Kernel; 2] = match half {
        DType::F16 => [widen::<f16, 1>, narrow::<f16, 1>],
        DType::BF16 => [widen::<bf16, 1>, narrow::<bf16, 1>],
        DType::ComplexF16 => [widen::<f16, 2>, narrow::<f16, 2>],
        _ => [widen::<bf16, 2>, narrow::<bf16, 2>],
    };
    kernels[usize::from(to.is_half())]
}

/// A [`Kernel`] for elements of so many `PARTS`.
unsafe fn widen<H, const PARTS: usize>(results: *mut u8, [halves, ..]: [*const u8; 3], len: usize)
where
    [H]: HalfFloatSliceExt,
{
    // SAFETY: the promise of a kernel's caller.
    let (results, halves) = unsafe {
        (
            from_raw_parts_mut(results.cast(), PARTS * len),
            from_raw_parts(halves.cast::<H>(), PARTS * len),
        )
    };
    vectorise(
        #[inline(always)]
        || halves.convert_to_f32_slice(results),
    );
}

/// The same the other way.
unsafe fn narrow<H, const PARTS: usize>(results: *mut u8, [singles, ..]: [*const u8; 3], len: usize)
where
    [H]: HalfFloatSliceExt,
{
    // SAFETY: the promise of a kernel's caller.
    let (results, singles) = unsafe {
        (
            from_raw_parts_mut(results.cast::<H>(), PARTS * len),
            from_raw_parts(singles.cast(), PARTS * len),
        )
    };
    vectorise(
        #[inline(always)]
        || results.convert_from_f32_slice(singles),
    );
}
