//! Vectors of neighbouring reals or complex cells, in the widest instruction set of the processor.

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use num_complex::Complex;
use pulp::{Simd, WithSimd};

use crate::element::Element;
use crate::fft;

/// `f32` or `f64`.
pub(crate) trait Real: Element + fft::Real {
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

/// Work that is written once for every kind of vector.
pub(crate) trait WithLanes<T> {
    type Output;

    fn run<L: Lanes<T>>(self, lanes: L) -> Self::Output;
}

/// Proof that an instruction set is available, and its arithmetic on each lane of a vector.
pub(crate) trait Lanes<T>: Copy + Send + Sync {
    type Vector: Pod + Send + Sync;
    /// The reals in a vector.
    const REALS: usize = size_of::<Self::Vector>() / size_of::<T>();
    /// The complex numbers in a vector.
    const CELLS: usize = size_of::<Self::Vector>().div_ceil(2 * size_of::<T>());

    /// Compiles `work`, which must be inlined, for this instruction set.
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;
    fn splat(self, value: T) -> Self::Vector;
    fn splat_complex(self, value: Complex<T>) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a b + c`
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// Exchanges the parts of each cell.
    fn swap_parts(self, vector: Self::Vector) -> Self::Vector;
    fn sum_complex(self, vector: Self::Vector) -> Complex<T>;

    /// Copies the real (0) or imaginary (1) `part` of each cell over the other.
    #[inline(always)]
    fn duplicate(self, mut vector: Self::Vector, part: usize) -> Self::Vector
    where
        T: Pod,
    {
        for cell in cast_slice_mut::<_, [T; 2]>(std::slice::from_mut(&mut vector)) {
            *cell = [cell[part]; 2];
        }
        vector
    }

    /// The sums of the lanes of a vector of real parts and of one of imaginary parts.
    #[inline(always)]
    fn sum_parts(self, parts: [Self::Vector; 2]) -> Complex<T>
    where
        T: Pod,
    {
        let mut cells = parts;
        let [first, second] = &mut cells;
        let pairs = cast_slice_mut::<_, [T; 2]>(std::slice::from_mut(first));
        for (a, b) in
            pairs.iter_mut().zip(cast_slice_mut::<_, [T; 2]>(std::slice::from_mut(second)))
        {
            std::mem::swap(&mut a[1], &mut b[0]);
        }
        self.sum_complex(self.add(cells[0], cells[1]))
    }
}

/// The lanes of a vector.
#[inline(always)]
pub(crate) fn reals<T: Pod, V: Pod>(vector: &V) -> &[T] {
    cast_slice(std::slice::from_ref(vector))
}

/// The vector whose lanes are a function of their numbers.
#[inline(always)]
pub(crate) fn from_fn<T: Pod, V: Pod>(mut of_lane: impl FnMut(usize) -> T) -> V {
    let mut vector = V::zeroed();
    for (lane, value) in cast_slice_mut(std::slice::from_mut(&mut vector)).iter_mut().enumerate() {
        *value = of_lane(lane);
    }
    vector
}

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

/// An instruction set that pulp knows.
#[derive(Clone, Copy)]
struct Native<S>(S);

/// Arrays of `N` reals, for other processors. Pulp's own would emulate a fused multiply-add.
#[derive(Clone, Copy)]
pub(crate) struct Portable<const N: usize>;

macro_rules! reals {
    ($real:ty, $vector:ident, $splat:ident, $splat_complex:ident, $sum_complex:ident, $swap:ident,
     $add:ident, $sub:ident, $mul:ident, $mul_add:ident) => {
        impl Real for $real {
            fn with_lanes<Task: WithLanes<Self>>(task: Task) -> Task::Output {
                struct Adapter<Task>(Task);
                impl<Task: WithLanes<$real>> WithSimd for Adapter<Task> {
                    type Output = Task::Output;

                    fn with_simd<S: Simd>(self, simd: S) -> Task::Output {
                        if const { S::F64_LANES > 1 } {
                            self.0.run(Native(simd))
                        } else {
                            self.0.run(Portable::<4>)
                        }
                    }
                }
                fft::dispatch(Adapter(task))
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

        impl<S: Simd> Lanes<$real> for Native<S> {
            type Vector = S::$vector;

            #[inline(always)]
            fn enable<R>(self, work: impl FnOnce() -> R) -> R {
                self.0.vectorize(work)
            }
            #[inline(always)]
            fn splat(self, value: $real) -> S::$vector {
                self.0.$splat(value)
            }
            #[inline(always)]
            fn splat_complex(self, value: Complex<$real>) -> S::$vector {
                cast(self.0.$splat_complex(value))
            }
            #[inline(always)]
            fn add(self, a: S::$vector, b: S::$vector) -> S::$vector {
                self.0.$add(a, b)
            }
            #[inline(always)]
            fn sub(self, a: S::$vector, b: S::$vector) -> S::$vector {
                self.0.$sub(a, b)
            }
            #[inline(always)]
            fn mul(self, a: S::$vector, b: S::$vector) -> S::$vector {
                self.0.$mul(a, b)
            }
            #[inline(always)]
            fn mul_add(self, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                self.0.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn swap_parts(self, vector: S::$vector) -> S::$vector {
                cast(self.0.$swap(cast(vector)))
            }
            #[inline(always)]
            fn sum_complex(self, vector: S::$vector) -> Complex<$real> {
                self.0.$sum_complex(cast(vector))
            }
        }
    };
}

reals! {
    f32, f32s, splat_f32s, splat_c32s, reduce_sum_c32s, swap_re_im_c32s,
    add_f32s, sub_f32s, mul_f32s, mul_add_e_f32s
}
reals! {
    f64, f64s, splat_f64s, splat_c64s, reduce_sum_c64s, swap_re_im_c64s,
    add_f64s, sub_f64s, mul_f64s, mul_add_e_f64s
}

impl<T: Real, const N: usize> Lanes<T> for Portable<N>
where
    [T; N]: Pod,
{
    type Vector = [T; N];

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
    fn splat(self, value: T) -> [T; N] {
        [value; N]
    }
    fn splat_complex(self, value: Complex<T>) -> [T; N] {
        std::array::from_fn(|lane| if lane % 2 == 0 { value.re } else { value.im })
    }
    fn add(self, a: [T; N], b: [T; N]) -> [T; N] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }
    fn sub(self, a: [T; N], b: [T; N]) -> [T; N] {
        std::array::from_fn(|lane| a[lane] - b[lane])
    }
    fn mul(self, a: [T; N], b: [T; N]) -> [T; N] {
        std::array::from_fn(|lane| a[lane] * b[lane])
    }
    fn mul_add(self, a: [T; N], b: [T; N], c: [T; N]) -> [T; N] {
        std::array::from_fn(|lane| a[lane] * b[lane] + c[lane])
    }
    fn swap_parts(self, vector: [T; N]) -> [T; N] {
        std::array::from_fn(|lane| vector[lane ^ 1])
    }
    fn sum_complex(self, vector: [T; N]) -> Complex<T> {
        vector.chunks_exact(2).map(|parts| Complex::new(parts[0], parts[1])).sum()
    }
}

/// Compiles `$body` for the instruction set of `$lanes`.
macro_rules! enabled {
    ($lanes:expr, $body:expr) => {
        $lanes.enable(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(crate) use enabled;
