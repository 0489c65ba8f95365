//! One vectorised loop for each operation and type.

use std::slice;

use gridwave_hal::{BinaryOp, DType, Node, Op, Program, UnaryOp};
use num_complex::Complex;
use num_traits::Float;

use super::cast::Convert;
use super::elementary::{ANGLE_RANGE, ATAN_RANGE, EXP_RANGE, atan2, exp, exp_m1, sin_cos};
use super::halves;
use super::logarithm::{Base, ln_1p, log};
use crate::element::Ordered;
use crate::simd::vectorise;

/// Writes `len` results to its first argument, from as many elements at each of its sources.
///
/// # Safety
///
/// The pointers are aligned and hold the kernel's types, and the results overlap no source.
pub(super) type Kernel = unsafe fn(*mut u8, [*const u8; 3], usize);

/// The kernel that applies a closure to each element.
macro_rules! kernel {
    (|$($name:ident: $type:ty),+| $body:expr) => {{
        #[inline(always)]
        fn each<R>(results: &mut [R], $($name: &[$type],)+ f: impl Fn($($type),+) -> R) {
            $(let $name = &$name[..results.len()];)+
            for index in 0..results.len() {
                results[index] = f($($name[index]),+);
            }
        }
        |results, [$($name,)+ ..], len| {
            // SAFETY: the promise of a kernel's caller.
            let (results, $($name),+) = unsafe {(
                slice::from_raw_parts_mut(results.cast(), len),
                $(slice::from_raw_parts($name.cast::<$type>(), len)),+
            )};
            vectorise(
                #[inline(always)]
                || each(results, $($name,)+ #[inline(always)] |$($name),+| $body),
            )
        }
    }};
}

/// The kernel of a function that has a `$fast` form for arguments that are `$in_range`.
macro_rules! ranged_kernel {
    (|$($name:ident),+: $type:ty| $fast:expr, if $in_range:expr, else $exact:expr) => {
        |results, sources, len| {
            let (fast, [$($name,)+ ..]): (Kernel, _) = (kernel!(|$($name: $type),+| $fast), sources);
            // SAFETY: the promise of a kernel's caller.
            let (results, $($name),+) = unsafe {
                fast(results, sources, len);
                let results = slice::from_raw_parts_mut(results.cast::<$type>(), len);
                (results, $(slice::from_raw_parts($name.cast::<$type>(), len)),+)
            };
            let in_range = |index: usize| {
                $(let $name = $name[index];)+
                $in_range
            };
            if !(0..len).fold(true, |all, index| all & in_range(index)) {
                for index in (0..len).filter(|&index| !in_range(index)) {
                    $(let $name = $name[index];)+
                    results[index] = $exact;
                }
            }
        }
    };
}

/// Evaluates `$body` with `$alias` as the Rust type that the list gives for `$dtype`.
macro_rules! typed {
    ($dtype:expr, $alias:ident in [$($($variant:ident)|+ => $type:ty),+], $body:expr) => {
        match $dtype {
            $($(DType::$variant)|+ => {
                type $alias = $type;
                $body
            })+
            #[allow(unreachable_patterns)]
            other => unreachable!("the operation is not defined on {other}"),
        }
    };
}

/// As [`typed`], for every type that is not complex.
macro_rules! plain {
    ($dtype:expr, $alias:ident, $body:expr) => {
        typed!($dtype, $alias in [
            Bool | U8 => u8, I16 => i16, U16 => u16, I32 => i32, U32 => u32, I64 => i64,
            F32 => f32, F64 => f64
        ], $body)
    };
}

/// As [`typed`], for the type of a real value or of the parts of a complex one.
macro_rules! real {
    ($dtype:expr, $alias:ident, $body:expr) => {
        typed!($dtype, $alias in [F32 | ComplexF32 => f32, F64 | ComplexF64 => f64], $body)
    };
}

/// The kernel of a `node` of `program` that has arguments and is no [`super::arithmetic`].
pub(super) fn for_node(program: &Program, node: &Node) -> Kernel {
    let dtype = |id: usize| program[id].dtype;
    match node.op {
        Op::Unary(op, a) => unary(op, dtype(a)),
        Op::Binary(BinaryOp::Phase, a, b) => phase(dtype(a), dtype(b), node.dtype),
        Op::Binary(op, a, b) if dtype(a).is_complex() => complex_binary(op, dtype(a), dtype(b)),
        Op::Binary(op, a, _) if dtype(a) == DType::Bool => logical(op),
        Op::Binary(op, a, _) => binary(op, dtype(a)),
        Op::Select(..) => select(node.dtype),
        Op::Cast(a) => cast(dtype(a), node.dtype),
        Op::Operand(_) | Op::Scalar(_) | Op::Value | Op::Lookup(..) => {
            unreachable!("a read has no kernel")
        }
    }
}

fn unary(op: UnaryOp, dtype: DType) -> Kernel {
    let (is_integer, is_complex) = (dtype.precision().is_none(), dtype.is_complex());
    match op {
        UnaryOp::Not => kernel!(|a: u8| u8::from(a == 0)),
        UnaryOp::Neg if is_integer => {
            typed!(dtype, T in [I16 => i16, I32 => i32, I64 => i64], kernel!(|a: T| a.wrapping_neg()))
        }
        UnaryOp::Abs if is_integer => {
            typed!(dtype, T in [I16 => i16, I32 => i32, I64 => i64], kernel!(|a: T| a.wrapping_abs()))
        }
        UnaryOp::Neg if is_complex => real!(dtype, T, kernel!(|a: Complex<T>| -a)),
        UnaryOp::Abs if is_complex => real!(dtype, T, kernel!(|a: Complex<T>| modulus(a))),

        UnaryOp::Neg => real!(dtype, T, kernel!(|a: T| -a)),
        UnaryOp::Abs => real!(dtype, T, kernel!(|a: T| a.abs())),

        UnaryOp::Conj => real!(dtype, T, kernel!(|a: Complex<T>| a.conj())),
        UnaryOp::Re => real!(dtype, T, kernel!(|a: Complex<T>| a.re)),
        UnaryOp::Im => real!(dtype, T, kernel!(|a: Complex<T>| a.im)),
        UnaryOp::Sqrt => real!(dtype, T, kernel!(|a: T| a.sqrt())),
        UnaryOp::Floor => real!(dtype, T, kernel!(|a: T| a.floor())),
        UnaryOp::Round => real!(dtype, T, kernel!(|a: T| a.round_ties_even())),
        UnaryOp::Exp | UnaryOp::ExpM1 | UnaryOp::Sin | UnaryOp::Cos => elementary(op, dtype),
        UnaryOp::Ln | UnaryOp::Ln1p | UnaryOp::Log2 | UnaryOp::Log10 => logarithm(op, dtype),
    }
}

fn elementary(op: UnaryOp, dtype: DType) -> Kernel {
    real!(dtype, T, {
        const POWER: T = EXP_RANGE as T;
        const ANGLE: T = ANGLE_RANGE as T;
        #[inline(always)]
        fn complex_exp(a: Complex<T>) -> Complex<T> {
            let (modulus, (sin, cos)) = (exp(a.re), sin_cos(a.im));
            Complex::new((modulus * cos) as T, (modulus * sin) as T)
        }
        fn far(angle: T) -> Complex<T> {
            let (sin, cos) = libm::sincos(Into::<f64>::into(angle));
            Complex::new(cos as T, sin as T)
        }
        fn far_exp(a: Complex<T>) -> Complex<T> {
            if a.im.is_finite() && a.im.abs() > ANGLE { far(a.im) * a.re.exp() } else { a.exp() }
        }
        match op {
            UnaryOp::Sin => {
                ranged_kernel!(|a: T| sin_cos(a).0 as T, if a.abs() <= ANGLE, else far(a).im)
            }
            UnaryOp::Cos => {
                ranged_kernel!(|a: T| sin_cos(a).1 as T, if a.abs() <= ANGLE, else far(a).re)
            }
            UnaryOp::ExpM1 => {
                ranged_kernel!(|a: T| exp_m1(a) as T, if a.abs() <= POWER, else a.exp_m1())
            }
            _ if dtype.is_complex() => ranged_kernel!(
                |a: Complex<T>| complex_exp(a),
                if (a.re.abs() <= POWER) & (a.im.abs() <= ANGLE), else far_exp(a)
            ),
            _ => ranged_kernel!(|a: T| exp(a) as T, if a.abs() <= POWER, else a.exp()),
        }
    })
}

fn logarithm(op: UnaryOp, dtype: DType) -> Kernel {
    real!(dtype, T, {
        #[inline(always)]
        fn is_usual(a: T) -> bool {
            (T::MIN_POSITIVE..T::INFINITY).contains(&a)
        }
        match op {
            UnaryOp::Ln => ranged_kernel!(|a: T| log(a, Base::E) as T, if is_usual(a), else a.ln()),
            UnaryOp::Log2 => {
                ranged_kernel!(|a: T| log(a, Base::TWO) as T, if is_usual(a), else a.log2())
            }
            UnaryOp::Log10 => {
                ranged_kernel!(|a: T| log(a, Base::TEN) as T, if is_usual(a), else a.log10())
            }
            _ => ranged_kernel!(|a: T| ln_1p(a) as T, if is_usual(a + 1.0), else a.ln_1p()),
        }
    })
}

// Some of the conversions are from a type to itself.
#[allow(clippy::useless_conversion)]
fn binary(op: BinaryOp, dtype: DType) -> Kernel {
    macro_rules! wrapping {
        ($method:ident) => {
            typed!(dtype, T in [I32 | U32 => u32, I64 => u64], kernel!(|a: T, b: T| a.$method(b)))
        };
    }
    macro_rules! dividing {
        ($method:ident) => {
            typed!(dtype, T in [I32 => i32, U32 => u32, I64 => i64], {
                kernel!(|a: T, b: T| if b == 0 { 0 } else { a.$method(b) })
            })
        };
    }
    match op {
        BinaryOp::Div => dividing!(wrapping_div),
        BinaryOp::Rem if dtype.precision().is_none() => dividing!(wrapping_rem),
        BinaryOp::Rem => real!(dtype, T, kernel!(|a: T, b: T| a % b)),
        BinaryOp::Add => wrapping!(wrapping_add),
        BinaryOp::Sub => wrapping!(wrapping_sub),
        BinaryOp::Mul => wrapping!(wrapping_mul),
        BinaryOp::Min => plain!(dtype, T, kernel!(|a: T, b: T| a.least(b))),
        BinaryOp::Max => plain!(dtype, T, kernel!(|a: T, b: T| a.greatest(b))),
        BinaryOp::CopySign => real!(dtype, T, kernel!(|a: T, b: T| a.copysign(b))),
        BinaryOp::Pow => real!(dtype, T, kernel!(|a: T, b: T| a.powf(b))),
        BinaryOp::Atan2 => real!(
            dtype,
            T,
            ranged_kernel!(
                |a, b: T| atan2(a, b) as T, if ATAN_RANGE.contains(&f64::from(a.abs() + b.abs())),
                else a.atan2(b)
            )
        ),
        BinaryOp::Complex => real!(dtype, T, kernel!(|a: T, b: T| Complex::new(a, b))),
        BinaryOp::Less => plain!(dtype, T, kernel!(|a: T, b: T| u8::from(a < b))),
        BinaryOp::LessEqual => plain!(dtype, T, kernel!(|a: T, b: T| u8::from(a <= b))),
        BinaryOp::Equal => plain!(dtype, T, kernel!(|a: T, b: T| u8::from(a == b))),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Phase => {
            unreachable!("{op:?} has no such kernel on {dtype}")
        }
    }
}

/// Another library's bool may be any byte.
fn logical(op: BinaryOp) -> Kernel {
    match op {
        BinaryOp::And | BinaryOp::Min => kernel!(|a: u8, b: u8| u8::from((a != 0) & (b != 0))),
        BinaryOp::Or | BinaryOp::Max => kernel!(|a: u8, b: u8| u8::from((a | b) != 0)),
        BinaryOp::Less => kernel!(|a: u8, b: u8| u8::from((a == 0) & (b != 0))),
        BinaryOp::LessEqual => kernel!(|a: u8, b: u8| u8::from((a == 0) | (b != 0))),
        BinaryOp::Equal => kernel!(|a: u8, b: u8| u8::from((a == 0) == (b == 0))),
        _ => unreachable!("{op:?} is not defined on bools"),
    }
}

// Some of the conversions are from a type to itself.
#[allow(clippy::unnecessary_cast)]
fn phase(left: DType, right: DType, result: DType) -> Kernel {
    real!(
        left,
        A,
        real!(
            right,
            B,
            real!(result, T, {
                kernel!(|a: A, b: B| gridwave_hal::phase(a as f64, b as f64) as T)
            })
        )
    )
}

fn complex_binary(op: BinaryOp, left: DType, right: DType) -> Kernel {
    real!(left, T, {
        type C = Complex<T>;
        match (op, right.is_complex()) {
            (BinaryOp::Add, true) => kernel!(|a: C, b: C| a + b),
            (BinaryOp::Sub, true) => kernel!(|a: C, b: C| a - b),

            (BinaryOp::Div, true) => kernel!(|a: C, b: C| quotient(a, b)),
            (BinaryOp::Div, false) => kernel!(|a: C, b: T| a / b),
            (BinaryOp::Equal, true) => kernel!(|a: C, b: C| u8::from(a == b)),
            _ => unreachable!("{op:?} is not defined on {left} and {right}"),
        }
    })
}

fn select(dtype: DType) -> Kernel {
    typed!(dtype, T in [
        Bool | U8 => u8, I16 | U16 | F16 | BF16 => u16, I64 | F64 => u64,
        I32 | U32 | F32 | ComplexF16 | ComplexBF16 => u32,
        ComplexF32 => Complex<f32>, ComplexF64 => Complex<f64>
    ], kernel!(|condition: u8, a: T, b: T| if condition != 0 { a } else { b }))
}

// Some of the pairs of types are a type and itself.
#[allow(clippy::unnecessary_cast)]
fn cast(from: DType, to: DType) -> Kernel {
    if from.is_half() || to.is_half() {
        halves::cast(from, to)
    } else if from.is_complex() {
        real!(from, A, real!(to, B, kernel!(|a: Complex<A>| Complex::new(a.re as B, a.im as B))))
    } else if from == DType::Bool && to.is_complex() {
        real!(to, B, kernel!(|a: u8| Complex::new(a.min(1) as B, 0.0)))
    } else if from == DType::Bool {
        plain!(to, B, kernel!(|a: u8| a.min(1) as B))
    } else if to.is_complex() {
        plain!(from, A, real!(to, B, kernel!(|a: A| Complex::new(a as B, 0.0))))
    } else if to == DType::Bool {
        plain!(from, A, kernel!(|a: A| u8::from(a != A::default())))
    } else {
        plain!(from, A, plain!(to, B, kernel!(|a: A| Convert::<B>::convert(a))))
    }
}

/// Scales by the larger part, so that nothing overflows or underflows. It has no branches.
#[inline(always)]
fn modulus<T: Float>(z: Complex<T>) -> T {
    let (re, im) = (z.re.abs(), z.im.abs());
    let (large, small) = if re < im { (im, re) } else { (re, im) };
    let ratio = if small == T::zero() { small } else { small / large };
    let modulus = large * (T::one() + ratio * ratio).sqrt();
    if re.is_infinite() | im.is_infinite() { T::infinity() } else { modulus }
}

/// Smith's division, which divides through by the larger part of the divisor.
#[inline(always)]
fn quotient<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let turned = |z: Complex<T>| Complex::new(z.im, -z.re);
    let (a, b) = if b.re.abs() < b.im.abs() { (turned(a), turned(b)) } else { (a, b) };
    let ratio = if b.im == T::zero() { b.im } else { b.im / b.re };
    // Halving is exact where it applies, and keeps the sums finite.
    let half = T::one() / (T::one() + T::one());
    let scale = if b.re.abs() > T::max_value() * half { half } else { T::one() };
    let (re, im) = (a.re * scale, a.im * scale);
    let divisor = b.re * scale + b.im * scale * ratio;
    Complex::new((re + im * ratio) / divisor, (im - re * ratio) / divisor)
}
