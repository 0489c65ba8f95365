//! Vectors of eight `f32`s. A kernel's rows are too short for wider ones to pay.

use bytemuck::Pod;

pub(super) const LANES: usize = 8;

/// Proof that an instruction set is available, and its arithmetic on each lane of a vector.
pub(super) trait Octets: Copy {
    type Vector: Pod;

    /// Compiles `work`, which must be inlined, for this instruction set.
    fn enable(self, work: impl FnOnce());
    fn splat(self, value: f32) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a b + c`
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sqrt(self, a: Self::Vector) -> Self::Vector;
    fn sum(self, a: Self::Vector) -> f32;
    /// Adds `scale` times each lane to its cell.
    fn add_scaled(self, cells: &mut [f64; LANES], values: &Self::Vector, scale: f64);
}

/// Evaluates `$body` with `$octets` as the best vectors of this processor.
macro_rules! with_octets {
    ($octets:ident => $body:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some($octets) = pulp::x86::V3::try_new() {
                break 'done $body;
            }
            let $octets = $crate::scatter::deposit::octets::Portable;
            break 'done $body;
        }
    };
}
pub(super) use with_octets;

/// Arrays, which the compiler vectorises as well as it can.
#[derive(Clone, Copy)]
pub(super) struct Portable;

type Array = [f32; LANES];

impl Octets for Portable {
    type Vector = Array;

    fn enable(self, work: impl FnOnce()) {
        work();
    }
    fn splat(self, value: f32) -> Array {
        [value; LANES]
    }
    fn add(self, a: Array, b: Array) -> Array {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }
    fn sub(self, a: Array, b: Array) -> Array {
        std::array::from_fn(|lane| a[lane] - b[lane])
    }
    fn mul(self, a: Array, b: Array) -> Array {
        std::array::from_fn(|lane| a[lane] * b[lane])
    }
    fn mul_add(self, a: Array, b: Array, c: Array) -> Array {
        self.add(self.mul(a, b), c)
    }
    fn max(self, a: Array, b: Array) -> Array {
        std::array::from_fn(|lane| a[lane].max(b[lane]))
    }
    fn sqrt(self, a: Array) -> Array {
        a.map(f32::sqrt)
    }
    fn sum(self, a: Array) -> f32 {
        a.iter().sum()
    }
    fn add_scaled(self, cells: &mut [f64; LANES], values: &Array, scale: f64) {
        *cells = std::array::from_fn(|lane| cells[lane] + scale * f64::from(values[lane]));
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m128, __m256d};

    use bytemuck::{cast, cast_ref};
    use pulp::x86::V3;
    use pulp::{Simd, f32x8};

    use super::{LANES, Octets};

    impl Octets for V3 {
        type Vector = f32x8;

        #[inline(always)]
        fn enable(self, work: impl FnOnce()) {
            self.vectorize(work);
        }
        #[inline(always)]
        fn splat(self, value: f32) -> f32x8 {
            self.splat_f32s(value)
        }
        #[inline(always)]
        fn add(self, a: f32x8, b: f32x8) -> f32x8 {
            self.add_f32s(a, b)
        }
        #[inline(always)]
        fn sub(self, a: f32x8, b: f32x8) -> f32x8 {
            self.sub_f32s(a, b)
        }
        #[inline(always)]
        fn mul(self, a: f32x8, b: f32x8) -> f32x8 {
            self.mul_f32s(a, b)
        }
        #[inline(always)]
        fn mul_add(self, a: f32x8, b: f32x8, c: f32x8) -> f32x8 {
            self.mul_add_f32s(a, b, c)
        }
        #[inline(always)]
        fn max(self, a: f32x8, b: f32x8) -> f32x8 {
            self.max_f32s(a, b)
        }
        #[inline(always)]
        fn sqrt(self, a: f32x8) -> f32x8 {
            self.sqrt_f32s(a)
        }
        #[inline(always)]
        fn sum(self, a: f32x8) -> f32 {
            self.reduce_sum_f32s(a)
        }
        #[inline(always)]
        fn add_scaled(self, cells: &mut [f64; LANES], values: &f32x8, scale: f64) {
            let (scale, halves) =
                (self.avx._mm256_set1_pd(scale), cast_ref::<_, [[f32; 4]; 2]>(values));
            let old: [__m256d; 2] = cast(*cells);
            let low = self.avx._mm256_cvtps_pd(cast::<_, __m128>(halves[0]));
            let high = self.avx._mm256_cvtps_pd(cast::<_, __m128>(halves[1]));
            let fma = self.fma;
            *cells = cast([
                fma._mm256_fmadd_pd(low, scale, old[0]),
                fma._mm256_fmadd_pd(high, scale, old[1]),
            ]);
        }
    }
}
