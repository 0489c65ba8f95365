//! How far a kernel reaches, as the constants that its loops are compiled for.

use std::ops::RangeInclusive;

use gridwave_hal::nufft::MAX_WIDTH;

/// The rows of a kernel this wide are unrolled. Its cells fit the first-level cache many times over.
pub(super) const NARROW: RangeInclusive<usize> = 4..=8;

/// The vectors that `width` neighbouring cells may reach into, with `cells` cells to a vector.
pub(super) const fn vectors_reached(width: usize, cells: usize) -> usize {
    (width + cells - 1).div_ceil(cells)
}

/// Whether a kernel of this `width`, or with 0 of any, can reach into so many `vectors` of so many `cells`.
pub(super) const fn can_reach(width: usize, vectors: usize, cells: usize) -> bool {
    let widest = if width == 0 { MAX_WIDTH } else { width };
    width.div_ceil(cells) <= vectors && vectors <= vectors_reached(widest, cells)
}

/// Evaluates `$body` with the constant `$N` equal to `$count`, a number of vectors that a kernel
/// reaches into. Counts that `$cells` cells to a vector rule out are not compiled.
macro_rules! with_vector_count {
    ($count:expr, $cells:expr, $N:ident => $body:expr) => {
        with_vector_count!($count, $cells, $N => $body; 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    };
    ($count:expr, $cells:expr, $N:ident => $body:expr; $($n:literal)*) => {
        match $count {
            $($n if const { $crate::nufft::reach::can_reach(0, $n, $cells) } => {
                const $N: usize = $n;
                $body
            })*
            count => unreachable!("no kernel reaches into {count} vectors"),
        }
    };
}
pub(super) use with_vector_count;

/// The same for the `$width` of a [`NARROW`] kernel that reaches into `$N` vectors.
macro_rules! with_narrow_width {
    ($width:expr, $N:expr, $cells:expr, $W:ident => $body:expr) => {
        with_narrow_width!($width, $N, $cells, $W => $body; 4 5 6 7 8)
    };
    ($width:expr, $N:expr, $cells:expr, $W:ident => $body:expr; $($n:literal)*) => {
        match $width {
            $($n if const { $crate::nufft::reach::can_reach($n, $N, $cells) } => {
                const $W: usize = $n;
                $body
            })*
            width => unreachable!("a kernel {width} wide is not narrow"),
        }
    };
}
pub(super) use with_narrow_width;
