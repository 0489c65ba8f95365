//! Transforms one line in each SIMD lane.
//!
//! A *group* is as many lines as a vector has lanes, stored as one row for each slot. Every lane
//! does the same arithmetic with the same twiddles, so the butterflies are scalar code on vectors.

mod butterflies;
mod copy;
mod stages;
mod transpose;

use bytemuck::cast_slice_mut;
use gridwave_hal::Precision;
use pulp::{Arch, Simd, WithSimd};

pub(super) use self::copy::{clear, gather, scatter};
pub(super) use self::stages::Stages;
use super::pack::{Real, vectorised};
use super::real;
use super::tile::Tile;
use super::transform::Transform;

/// The largest group. Past the second-level cache, single lines are faster.
const MAX_GROUP_BYTES: usize = 1 << 20;

/// The lines in a group.
pub(super) fn count(precision: Precision) -> usize {
    struct Count(Precision);
    impl WithSimd for Count {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            if self.0 == Precision::Single { S::F32_LANES } else { S::F64_LANES }
        }
    }
    Arch::new().dispatch(Count(precision))
}

/// Whether rows of so many neighbouring `lines` of `length` are best transformed in lanes.
pub(super) fn suit(precision: Precision, length: usize, lines: usize) -> bool {
    let lanes = count(precision);
    let fills_lanes = lanes > 1 && lines >= lanes;
    let fits = length * lanes * precision.complex().size() <= MAX_GROUP_BYTES;
    fills_lanes && fits && stages::radices(length).is_some()
}

/// Turns the tile's input slots into output slots.
pub(super) fn transform<T: Real>(tile: &mut Tile<T>, stages: &Stages<T>) {
    let transform = tile.transform;
    for group in tile.groups() {
        vectorised!(|simd,
                     group: &'a mut [num_complex::Complex<T>],
                     transform: &'a Transform<T>,
                     stages: &'a Stages<T>| {
            let (rows, Transform { recipe, twiddles, .. }) = (cast_slice_mut(group), transform);
            real::prepare(simd, rows, *recipe, twiddles, |slot| stages.order[slot] as usize);
            stages.run(simd, rows);
            real::finish(simd, rows, *recipe, twiddles);
        });
    }
}
