//! The checks on shapes and axes that every operation shares.

use std::ops::{Bound, Range, RangeBounds};

use gridwave_hal::{DType, Formula, Layout, MAX_RANK, Shape, element_count};
use smallvec::SmallVec;

use crate::Result;
use crate::error::{invalid, require};

const BROADCAST_RULE: &str = "counting from the last axis, each length must match or be 1";

/// Distinct axes, counted from the front.
pub(crate) type Axes = SmallVec<[usize; 6]>;

/// The number of elements in `shape`, if an array may have that shape.
pub(crate) fn checked_len(shape: &[usize]) -> Result<usize> {
    let rank = shape.len();
    require!(rank <= MAX_RANK, "{rank} axes are more than the limit of {MAX_RANK}; merge some");
    element_count(shape)
        .ok_or_else(|| invalid!("the size of shape {shape:?} overflows; use a smaller shape"))
}

/// The bytes in a C-ordered array, if they can be addressed.
pub(crate) fn checked_bytes(shape: &[usize], dtype: DType) -> Result<usize> {
    element_count(&[checked_len(shape)?, dtype.size()]).ok_or_else(|| {
        invalid!("the size in bytes of {dtype} in shape {shape:?} overflows; use a smaller shape")
    })
}

/// `axis` counted from the front, where a negative one counts from the end.
pub(crate) fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    require!(rank > 0, "axis {axis} is out of range for an array with no axes; insert one first");
    let resolved = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    resolved.filter(|&resolved| resolved < rank).ok_or_else(|| {
        invalid!("axis {axis} is out of range for {rank} axes; use -{rank} to {}", rank - 1)
    })
}

/// [`resolve_axis`] for each of `axes`, which must be distinct.
pub(crate) fn resolve_axes(axes: &[isize], rank: usize) -> Result<Axes> {
    let mut resolved = Axes::new();
    for &axis in axes {
        let axis = resolve_axis(axis, rank)?;
        require!(!resolved.contains(&axis), "axis {axis} repeats in {axes:?}; list it once");
        resolved.push(axis);
    }
    Ok(resolved)
}

/// An axis of `shape` counted from the front, and the entries of it that `range` selects.
pub(crate) fn resolve_range(
    shape: &[usize],
    axis: isize,
    range: impl RangeBounds<usize>,
) -> Result<(usize, Range<usize>)> {
    let axis = resolve_axis(axis, shape.len())?;
    let length = shape[axis];
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    };
    require!(
        start <= end && end <= length,
        "{start}..{end} is not a range of axis {axis} of shape {shape:?}; keep within 0..{length}"
    );
    Ok((axis, start..end))
}

/// The shape that both stretch to by NumPy's rules.
pub(crate) fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = Shape::from_slice(longer);
    for (length, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        require!(
            *length == other || *length == 1 || other == 1,
            "shapes {a:?} and {b:?} do not broadcast together; {BROADCAST_RULE}"
        );
        if *length == 1 {
            *length = other;
        }
    }
    Ok(shape)
}

/// `layout` broadcast to `shape`.
pub(crate) fn stretched(layout: &Layout, shape: &[usize]) -> Result<Layout> {
    layout.broadcast(shape).ok_or_else(|| {
        invalid!("shape {:?} does not broadcast to {shape:?}; {BROADCAST_RULE}", layout.shape)
    })
}

/// `formula` over `shape`, with each operand broadcast to it.
pub(crate) fn stretched_formula(mut formula: Formula, shape: &[usize]) -> Result<Formula> {
    for operand in formula.operands.iter_mut().filter(|operand| operand.layout.shape[..] != *shape)
    {
        operand.layout = stretched(&operand.layout, shape)?;
    }
    formula.shape = shape.into();
    Ok(formula)
}
