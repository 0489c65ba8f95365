//! How each reduction totals its terms.

use std::marker::PhantomData;
use std::ops::Add;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex;

use super::fold::{Rule, in_lanes};
use crate::element::Ordered;
use crate::eval::Rows;

/// Single-precision values are added in double precision.
pub(super) struct Sum<T>(PhantomData<T>);

impl<T> Sum<T> {
    pub(super) const RULE: Self = Self(PhantomData);
}

macro_rules! sums {
    ($($term:ty => $total:ty, $lanes:literal, $zero:expr, $widen:expr, $add:expr;)*) => {
        $(impl Rule for Sum<$term> {
            type Term = $term;
            type Total = $total;
            type Result = $total;
            const EMPTY: $total = $zero;

            #[inline(always)]
            fn single(term: $term, _: usize) -> $total {
                $widen(term)
            }
            #[inline(always)]
            fn merge(earlier: $total, later: $total) -> $total {
                $add(earlier, later)
            }
            fn finish(total: $total) -> $total {
                total
            }
            #[inline(always)]
            fn extend(total: $total, rows: Rows, _: usize) -> $total {
                $add(total, in_lanes::<Self, $lanes>(rows))
            }
        })*
    };
}

sums! {
    u32 => u32, 16, 0, u32::from, u32::wrapping_add;
    i64 => i64, 16, 0, i64::from, i64::wrapping_add;
    f32 => f64, 16, 0.0, f64::from, Add::add;
    f64 => f64, 16, 0.0, f64::from, Add::add;
    Complex<f32> => Complex<f64>, 8, Complex::ZERO, widen_complex, Add::add;
    Complex<f64> => Complex<f64>, 8, Complex::ZERO, Complex::from, Add::add;
}

#[inline(always)]
fn widen_complex(z: Complex<f32>) -> Complex<f64> {
    Complex::new(z.re.into(), z.im.into())
}

/// The norm of values of so many single-precision `PARTS`, whose squares always fit an `f64`.
pub(super) struct Norm<const PARTS: usize>;

impl<const PARTS: usize> Rule for Norm<PARTS>
where
    [f32; PARTS]: Pod,
{
    type Term = [f32; PARTS];
    type Total = f64;
    type Result = f64;
    const EMPTY: f64 = 0.0;

    #[inline(always)]
    fn single(parts: Self::Term, _: usize) -> f64 {
        parts.iter().map(|&part| f64::from(part) * f64::from(part)).sum()
    }
    #[inline(always)]
    fn merge(earlier: f64, later: f64) -> f64 {
        earlier + later
    }
    fn finish(total: f64) -> f64 {
        total.sqrt()
    }
    #[inline(always)]
    fn extend(total: f64, rows: Rows, _: usize) -> f64 {
        total + in_lanes::<Self, 16>(rows)
    }
}

/// The norm of values of so many double-precision `PARTS`. As in Blue's algorithm, the squares of
/// small, ordinary and large values have a total each, at a scale that keeps them in range.
pub(super) struct WideNorm<const PARTS: usize>;

/// The largest ordinary value, 2^450, and the inverse of the smallest.
const ORDINARY: f64 = f64::from_bits((1023 + 450) << 52);
/// 2^600, which brings any other value into that range or near it.
const RESCALE: f64 = f64::from_bits((1023 + 600) << 52);

impl<const PARTS: usize> Rule for WideNorm<PARTS>
where
    [f64; PARTS]: Pod,
{
    type Term = [f64; PARTS];
    type Total = [f64; 3];
    type Result = f64;
    const EMPTY: [f64; 3] = [0.0; 3];

    #[inline(always)]
    fn single(parts: Self::Term, _: usize) -> [f64; 3] {
        let mut total = [-0.0; 3];
        for part in parts {
            let (is_small, is_large) = (part.abs() < 1.0 / ORDINARY, part.abs() > ORDINARY);
            let square =
                |counts: bool, scale: f64| (if counts { part } else { 0.0 } * scale).powi(2);
            let ordinary = square(!(is_small | is_large), 1.0);
            let squares = [square(is_small, RESCALE), ordinary, square(is_large, 1.0 / RESCALE)];
            total = Self::merge(total, squares);
        }
        total
    }
    #[inline(always)]
    fn merge(earlier: [f64; 3], later: [f64; 3]) -> [f64; 3] {
        [earlier[0] + later[0], earlier[1] + later[1], earlier[2] + later[2]]
    }
    fn finish([small, ordinary, large]: [f64; 3]) -> f64 {
        if ordinary.is_nan() || small + large == 0.0 {
            return ordinary.sqrt();
        }
        (small.sqrt() / RESCALE).hypot(ordinary.sqrt()).hypot(large.sqrt() * RESCALE)
    }
    #[inline(always)]
    fn extend(total: [f64; 3], rows: Rows, _: usize) -> [f64; 3] {
        Self::merge(total, in_lanes::<Self, 4>(rows))
    }
}

/// The least or greatest value.
pub(super) struct Bound<T, const IS_GREATEST: bool>(PhantomData<T>);

impl<T, const IS_GREATEST: bool> Bound<T, IS_GREATEST> {
    pub(super) const RULE: Self = Self(PhantomData);
}

impl<T: Ordered, const IS_GREATEST: bool> Rule for Bound<T, IS_GREATEST> {
    type Term = T;
    type Total = T;
    type Result = T;
    const EMPTY: T = if IS_GREATEST { T::LOWEST } else { T::HIGHEST };

    #[inline(always)]
    fn single(term: T, _: usize) -> T {
        term
    }
    #[inline(always)]
    fn merge(earlier: T, later: T) -> T {
        if IS_GREATEST { earlier.greatest(later) } else { earlier.least(later) }
    }
    fn finish(total: T) -> T {
        total
    }
    #[inline(always)]
    fn extend(total: T, rows: Rows, _: usize) -> T {
        Self::merge(total, in_lanes::<Self, 16>(rows))
    }
}

/// Where the least or greatest value first lies.
pub(super) struct Position<T, const IS_GREATEST: bool>(PhantomData<T>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Candidate<T> {
    position: i64,
    /// Twice, to fill whole words whatever its size.
    value: [T; 2],
}

impl<T: Ordered, const IS_GREATEST: bool> Position<T, IS_GREATEST> {
    pub(super) const RULE: Self = Self(PhantomData);

    #[inline(always)]
    fn beats(later: T, earlier: Candidate<T>) -> bool {
        let [earlier, _] = earlier.value;
        let is_beyond = if IS_GREATEST { later > earlier } else { later < earlier };
        is_beyond | (later.is_unordered() & !earlier.is_unordered())
    }
}

impl<T: Ordered, const IS_GREATEST: bool> Rule for Position<T, IS_GREATEST> {
    type Term = T;
    type Total = Candidate<T>;
    type Result = i64;
    /// If nothing beats this, all terms are equal and the first wins.
    const EMPTY: Candidate<T> =
        Candidate { position: 0, value: [Bound::<T, IS_GREATEST>::EMPTY; 2] };

    #[inline(always)]
    fn single(term: T, position: usize) -> Candidate<T> {
        Candidate { position: position as i64, value: [term; 2] }
    }
    #[inline(always)]
    fn merge(earlier: Candidate<T>, later: Candidate<T>) -> Candidate<T> {
        let [value, _] = later.value;
        std::hint::select_unpredictable(Self::beats(value, earlier), later, earlier)
    }
    fn finish(total: Candidate<T>) -> i64 {
        total.position
    }
    /// Finds the extreme with vectors, and looks for its position only if it is the best so far.
    #[inline(always)]
    fn extend(total: Candidate<T>, rows: Rows, first: usize) -> Candidate<T> {
        let extreme = in_lanes::<Bound<T, IS_GREATEST>, 16>(rows);
        if Self::beats(extreme, total) {
            for row in 0..rows.count() {
                if let Some(column) = find(rows.row(row), extreme) {
                    return Self::single(extreme, first + row * rows.columns() + column);
                }
            }
        }
        total
    }
}

/// The position of the first of `terms` that is `wanted` or NaN.
#[inline(always)]
fn find<T: Ordered>(terms: &[T], wanted: T) -> Option<usize> {
    const STRIDE: usize = 16;
    let matches = |&term: &T| (term == wanted) | term.is_unordered();
    let mut skipped = 0;
    for chunk in terms.as_chunks::<STRIDE>().0 {
        if chunk.iter().fold(false, |any, term| any | matches(term)) {
            break;
        }
        skipped += STRIDE;
    }
    Some(skipped + terms[skipped..].iter().position(matches)?)
}
