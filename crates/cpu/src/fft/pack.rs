//! Complex numbers in SIMD lanes, with real and imaginary parts in separate vectors.

use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
use gridwave_hal::fft::{Sign, unit_root};
use num_complex::Complex;
use num_traits::Float;
use pulp::{Arch, Simd, WithSimd};
use rustfft::FftNum;

/// `f32` or `f64`, with its vectors in the instruction set `S`.
pub(crate) trait Real: FftNum + Float + Pod {
    type Vector<S: Simd>: Pod;

    /// The nearest value.
    fn of(value: f64) -> Self;
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    fn sum<S: Simd>(simd: S, terms: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    fn difference<S: Simd>(simd: S, terms: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    fn product<S: Simd>(simd: S, factors: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    /// `a + b c`
    fn plus_product<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    /// `a - b c`
    fn minus_product<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn negative<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self::Vector<S>;
    /// Complex values as their real and imaginary parts, in an order that only `join` knows.
    fn split<S: Simd>(simd: S, values: Row<Self, S>) -> Row<Self, S>;
    fn join<S: Simd>(simd: S, parts: Row<Self, S>) -> Row<Self, S>;
}

macro_rules! real {
    ($type:ty, $vector:ident: $splat:ident $add:ident $sub:ident $mul:ident $mul_add:ident
     $negate_mul_add:ident $neg:ident $deinterleave:ident $interleave:ident) => {
        impl Real for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }
            #[inline(always)]
            fn sum<S: Simd>(simd: S, [a, b]: [S::$vector; 2]) -> S::$vector {
                simd.$add(a, b)
            }
            #[inline(always)]
            fn difference<S: Simd>(simd: S, [a, b]: [S::$vector; 2]) -> S::$vector {
                simd.$sub(a, b)
            }
            #[inline(always)]
            fn product<S: Simd>(simd: S, [a, b]: [S::$vector; 2]) -> S::$vector {
                simd.$mul(a, b)
            }
            #[inline(always)]
            fn plus_product<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(b, c, a)
            }
            #[inline(always)]
            fn minus_product<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$negate_mul_add(b, c, a)
            }
            #[inline(always)]
            fn negative<S: Simd>(simd: S, vector: S::$vector) -> S::$vector {
                simd.$neg(vector)
            }
            #[inline(always)]
            fn split<S: Simd>(simd: S, values: [S::$vector; 2]) -> [S::$vector; 2] {
                simd.$deinterleave(values)
            }
            #[inline(always)]
            fn join<S: Simd>(simd: S, parts: [S::$vector; 2]) -> [S::$vector; 2] {
                simd.$interleave(parts)
            }
        }
    };
}

real!(f32, f32s: splat_f32s add_f32s sub_f32s mul_f32s mul_add_e_f32s
    negate_mul_add_e_f32s neg_f32s deinterleave_shfl_f32s interleave_shfl_f32s);
real!(f64, f64s: splat_f64s add_f64s sub_f64s mul_f64s mul_add_e_f64s
    negate_mul_add_e_f64s neg_f64s deinterleave_shfl_f64s interleave_shfl_f64s);

/// `exp(sign 2 pi i numerator / denominator)`, rounded once.
pub(super) fn root<T: Real>(sign: Sign, numerator: usize, denominator: usize) -> Complex<T> {
    let (cos, sin) = unit_root(numerator, denominator);
    Complex::new(T::of(cos), T::of(sign.value() * sin))
}

/// A pack in memory: its real parts, then its imaginary parts.
pub(crate) type Row<T, S> = [<T as Real>::Vector<S>; 2];

/// One complex number in each lane.
#[derive(Clone, Copy)]
pub(super) struct Pack<T: Real, S: Simd> {
    pub simd: S,
    re: T::Vector<S>,
    im: T::Vector<S>,
}

impl<T: Real, S: Simd> Pack<T, S> {
    pub(super) const LANES: usize = size_of::<T::Vector<S>>() / size_of::<T>();

    #[inline(always)]
    pub(super) fn new(simd: S, [re, im]: Row<T, S>) -> Self {
        Self { simd, re, im }
    }

    #[inline(always)]
    pub(super) fn splat(simd: S, value: &Complex<T>) -> Self {
        Self { simd, re: value.re.splat(simd), im: value.im.splat(simd) }
    }

    #[inline(always)]
    pub(super) fn row(self) -> Row<T, S> {
        [self.re, self.im]
    }

    #[inline(always)]
    pub(super) fn conj(self) -> Self {
        Self { im: T::negative(self.simd, self.im), ..self }
    }

    /// `self - i other` and `self + i other`.
    #[inline(always)]
    pub(super) fn with_turned(self, other: Self) -> (Self, Self) {
        let Self { simd, re, im } = self;
        (
            Self {
                simd,
                re: T::sum(simd, [re, other.im]),
                im: T::difference(simd, [im, other.re]),
            },
            Self {
                simd,
                re: T::difference(simd, [re, other.im]),
                im: T::sum(simd, [im, other.re]),
            },
        )
    }

    #[inline(always)]
    pub(super) fn scaled(self, factor: T) -> Self {
        let (Self { simd, re, im }, factor) = (self, factor.splat(self.simd));
        Self { simd, re: T::product(simd, [re, factor]), im: T::product(simd, [im, factor]) }
    }

    /// `self + factor other`
    #[inline(always)]
    pub(super) fn plus_scaled(self, other: Self, factor: T) -> Self {
        let (simd, factor) = (self.simd, factor.splat(self.simd));
        let re = T::plus_product(simd, [self.re, other.re, factor]);
        Self { simd, re, im: T::plus_product(simd, [self.im, other.im, factor]) }
    }

    /// `self - factor other`
    #[inline(always)]
    pub(super) fn minus_scaled(self, other: Self, factor: T) -> Self {
        let (simd, factor) = (self.simd, factor.splat(self.simd));
        let re = T::minus_product(simd, [self.re, other.re, factor]);
        Self { simd, re, im: T::minus_product(simd, [self.im, other.im, factor]) }
    }

    #[inline(always)]
    pub(super) fn times(self, factor: &Complex<T>) -> Self {
        self * Self::splat(self.simd, factor)
    }
}

impl<T: Real, S: Simd> Mul for Pack<T, S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        Self {
            simd,
            re: T::minus_product(simd, [T::product(simd, [re, other.re]), im, other.im]),
            im: T::plus_product(simd, [T::product(simd, [im, other.re]), re, other.im]),
        }
    }
}

impl<T: Real, S: Simd> Add for Pack<T, S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        Self { simd, re: T::sum(simd, [re, other.re]), im: T::sum(simd, [im, other.im]) }
    }
}

impl<T: Real, S: Simd> Sub for Pack<T, S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        let re = T::difference(simd, [re, other.re]);
        Self { simd, re, im: T::difference(simd, [im, other.im]) }
    }
}

#[cfg(test)]
thread_local! {
    /// Whether this thread emulates the widest vectors, which few test machines have.
    pub(crate) static IS_EMULATING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Runs `work` with the widest instruction set of this processor.
#[inline(always)]
pub(crate) fn dispatch<W: WithSimd>(work: W) -> W::Output {
    #[cfg(test)]
    if IS_EMULATING.get() {
        return pulp::Scalar512b.vectorize(work);
    }
    Arch::new().dispatch(work)
}

/// Makes the calling function align its stack frame. The vectors that it spills would otherwise
/// straddle cache lines.
#[inline(always)]
pub(super) fn align_stack() {
    #[repr(align(64))]
    struct Aligned(#[allow(dead_code)] u8);
    std::hint::black_box(&mut std::mem::MaybeUninit::<Aligned>::uninit());
}

/// Runs `$body` with `$simd` as the widest instruction set of this processor, `S`. It is compiled
/// once for each, with everything that it inlines. The listed variables are passed in, and `T` is
/// the type of the reals.
macro_rules! vectorised {
    (|$simd:ident, $($name:ident: $type:ty),*| $body:expr) => {{
        struct Work<'a, T: Real> { $($name: $type),* }
        impl<'a, T: Real> pulp::WithSimd for Work<'a, T> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: pulp::Simd>(self, $simd: S) {
                let Self { $($name),* } = self;
                $crate::fft::pack::align_stack();
                $body
            }
        }
        $crate::fft::pack::dispatch(Work::<T> { $($name),* })
    }};
}
pub(super) use vectorised;
