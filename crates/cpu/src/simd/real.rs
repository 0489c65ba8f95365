//! The two types of reals, and the way from each to its vectors.

use gridwave_hal::Precision;
use num_traits::Float;
use pulp::{Simd, WithSimd};
use rustfft::FftNum;

use super::dispatch::dispatch;
use super::lanes::{Lanes, WithLanes};
use super::native::Native;
use super::portable::Portable;
use crate::element::Element;

/// `f32` or `f64`.
pub(crate) trait Real: Element + FftNum + Float {
    /// The nearest value.
    fn of(value: f64) -> Self;
    /// Runs `task` with the best vectors that the processor has.
    fn with_lanes<Task: WithLanes<Self>>(task: Task) -> Task::Output;
    /// Whether the value is from +0 up to, but not including, 1.
    fn is_fraction(self) -> bool;
    /// Rounds towards zero.
    ///
    /// # Safety
    ///
    /// The result fits an `i32`.
    unsafe fn to_index(self) -> isize;
}

macro_rules! reals {
    ($($real:ty),*) => {$(
        impl Real for $real {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn with_lanes<Task: WithLanes<Self>>(task: Task) -> Task::Output {
                struct Adapter<Task>(Task);
                impl<Task: WithLanes<$real>> WithSimd for Adapter<Task> {
                    type Output = Task::Output;

                    #[inline(always)]
                    fn with_simd<S: Simd>(self, simd: S) -> Task::Output {
                        if const { S::F64_LANES > 1 } {
                            self.0.run(Native(simd))
                        } else if const { Task::FALLS_BACK_TO_SCALARS } {
                            self.0.run(Portable::<1>)
                        } else {
                            self.0.run(Portable::<4>)
                        }
                    }
                }
                dispatch(Adapter(task))
            }

            #[inline(always)]
            fn is_fraction(self) -> bool {
                self.to_bits() < Self::to_bits(1.0)
            }

            #[inline(always)]
            unsafe fn to_index(self) -> isize {
                // SAFETY: the caller's promise.
                unsafe { self.to_int_unchecked() }
            }
        }
    )*};
}

reals!(f32, f64);

/// The complex numbers of `T` in this processor's vectors.
pub(crate) fn native_cells<T: Real>() -> usize {
    struct Ask;
    impl<T> WithLanes<T> for Ask {
        type Output = usize;

        fn run<L: Lanes<T>>(self, _: L) -> usize {
            L::CELLS
        }
    }
    T::with_lanes(Ask)
}

/// The lanes of the vectors in [`vectorised!`], which is 1 if the processor has none.
pub(crate) fn lane_count(precision: Precision) -> usize {
    struct Ask;
    impl<T> WithLanes<T> for Ask {
        type Output = usize;
        const FALLS_BACK_TO_SCALARS: bool = true;

        fn run<L: Lanes<T>>(self, _: L) -> usize {
            L::REALS
        }
    }
    match precision {
        Precision::Single => f32::with_lanes(Ask),
        Precision::Double => f64::with_lanes(Ask),
    }
}

/// Runs `$body` with `$simd` as the widest vectors of this processor, `L`, or else single reals. It
/// is compiled once for each, with everything that it inlines. The listed variables are passed in,
/// and `T` is the type of the reals.
macro_rules! vectorised {
    (|$simd:ident, $($name:ident: $type:ty),*| $body:expr) => {{
        struct Work<'a, T: $crate::simd::Real> { $($name: $type),* }
        impl<'a, T: $crate::simd::Real> $crate::simd::WithLanes<T> for Work<'a, T> {
            type Output = ();
            const FALLS_BACK_TO_SCALARS: bool = true;

            #[inline(always)]
            fn run<L: $crate::simd::Lanes<T>>(self, $simd: L) {
                let Self { $($name),* } = self;
                $crate::simd::align_stack();
                $body
            }
        }
        T::with_lanes(Work::<T> { $($name),* })
    }};
}
pub(crate) use vectorised;

#[cfg(all(test, target_arch = "aarch64"))]
mod tests {
    use super::*;

    #[test]
    fn arm_uses_neon() {
        assert_eq!([Precision::Single, Precision::Double].map(lane_count), [4, 2]);
    }
}
