//! Chooses the method of an indexed scatter.

mod gather;
mod tallied;

use gridwave_hal::scatter::{Bins, Combine, OutOfRange, ScatterSpec};
use gridwave_hal::{DType, Error, Formula, Layout, Op, Operand, Result, UnaryOp, View};

pub use self::gather::gather;
use super::range_check::checked_first;
use super::rows::{self, Plan, Rows};
use crate::{Gpu, map};

/// [`gridwave_hal::Operation::Scatter`]
pub fn scatter(
    gpu: &Gpu,
    spec: &ScatterSpec,
    bins: &Bins,
    plan: Option<&Plan>,
    values: &Formula,
    target: &View,
) -> Result<()> {
    let length = values.shape[bins.axis];
    if i32::try_from(length).is_err() {
        return Err(Error::unsupported(format!(
            "{length} values along the axis exceed a GPU's limit of {}; scatter them in chunks",
            i32::MAX
        )));
    }
    // A tally finds the last of whole numbers in half the time.
    if values.dtype().is_complex() && (spec.combine != Combine::Assign || plan.is_some()) {
        let mut bins = bins.clone();
        bins.index.insert_axis(values.shape.len(), 2);
        return scatter(gpu, spec, &bins, plan, &as_parts(values.clone()), &target.as_parts());
    }
    let rows = Rows::new(gpu, spec, bins, values, target);
    if let Some((plan, rows)) = plan.zip(rows).filter(|(plan, rows)| plan.suits(rows)) {
        return plan.reduce(&rows);
    }
    if target.dtype.is_half() {
        let sums = gpu.scratch(values.dtype(), &target.layout.shape)?;
        if !spec.is_fresh {
            map::map(gpu, &Formula::array(target.clone()).cast(sums.dtype), &sums)?;
        }
        scatter(gpu, spec, bins, None, values, &sums)?;
        return map::map(gpu, &Formula::array(sums).cast(target.dtype), target);
    }
    let rows = rows.filter(rows::merge::suits_atomics);
    if let Some(rows) = rows.filter(rows::direct::suits) {
        return rows::direct::scatter(&rows);
    }
    let elements = values.shape.iter().product::<usize>() + target.layout.len();
    let (size, bytes) =
        (target.layout.shape[bins.axis], elements.saturating_mul(target.dtype.size()));
    let may_wait = bins.out_of_range == OutOfRange::Report;
    let bins = &checked_first(gpu, bins, size, bytes, !spec.is_fresh)?;
    match rows.filter(rows::merge::suits_merging) {
        Some(rows) => rows::combine(&Rows { bins, ..rows }, rows::merge::launch),
        None => tallied::scatter(gpu, spec, bins, values, target, may_wait),
    }
}

/// The method of a scatter that launches the kernels with these `names`.
pub fn method<'a>(mut names: impl Iterator<Item = &'a str>) -> &'static str {
    match names.any(|name| name == rows::SEGMENT_KERNEL) {
        true => "sorted segments",
        false => "atomic operations on each bin",
    }
}

/// Complex `values` as real ones, with their parts along a further axis.
fn as_parts(mut values: Formula) -> Formula {
    if let Some(array) = values.as_array() {
        return Formula::array(array.as_parts());
    }
    let (rank, value) = (values.shape.len(), values.result());
    let real = values.dtype().precision().expect("the values are complex").real();
    values.insert_axis(rank, 2);
    let layout = Layout::along(&values.shape, rank);
    let part = values.push_operand(Operand { buffer: None, dtype: DType::I32, layout });
    let is_imaginary = values.push(Op::Cast(part), DType::Bool);
    let [re, im] = [UnaryOp::Re, UnaryOp::Im].map(|op| values.push(Op::Unary(op, value), real));
    values.push(Op::Select(is_imaginary, im, re), real);
    values
}
