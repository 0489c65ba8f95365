//! How many vectors a kernel reaches into.

/// The vectors that `width` neighbouring cells may reach into, with `cells` cells to a vector.
pub(super) const fn vectors_reached(width: usize, cells: usize) -> usize {
    (width + cells - 1).div_ceil(cells)
}

/// Evaluates `$body` with the constant `$N` equal to `$count`, a number of vectors that a kernel
/// reaches into. Counts that `$cells` cells to a vector rule out are not compiled.
macro_rules! with_vector_count {
    ($count:expr, $cells:expr, $N:ident => $body:expr) => {
        with_vector_count!($count, $cells, $N => $body; 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    };
    ($count:expr, $cells:expr, $N:ident => $body:expr; $($n:literal)*) => {
        match $count {
            $($n if const {
                $n <= $crate::nufft::reach::vectors_reached(gridwave_hal::nufft::MAX_WIDTH, $cells)
            } => {
                const $N: usize = $n;
                $body
            })*
            count => unreachable!("no kernel reaches into {count} vectors"),
        }
    };
}
pub(super) use with_vector_count;
