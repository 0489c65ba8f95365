//! Serves a launch whose single items are spread over more of an array than can be bound, such as
//! the columns of a large matrix. Some items at a time are copied side by side.

use gridwave_hal::{DType, Formula, Layout, Result, Shape, Sink, View, regions};

use crate::hooks::{Cuts, arrays, can_bind, item_of};
use crate::{Gpu, map};

/// Calls `launch` on pieces whose arrays can all be bound. Gives none if one item is too large.
pub fn in_compact_pieces(
    gpu: &Gpu,
    formulas: &[&Formula],
    sink: &Sink,
    free: &dyn Fn(usize) -> bool,
    launch: &dyn Fn(&[Formula], &Sink) -> Result<()>,
) -> Option<Result<()>> {
    let bytes = |(layout, dtype): (&Layout, DType)| item_of(layout, free).len() * dtype.size();
    let largest = arrays(formulas, Some(sink)).map(bytes).max()?;
    let device = gpu.capabilities();
    let items = device.binds_whole(largest as f64).then(|| device.scratch_bytes() / largest)?;
    let lengths = sink.callback.shape.iter().enumerate();
    let batch =
        Shape::from_iter(lengths.map(|(axis, &length)| if free(axis) { length } else { 1 }));
    Some(regions(&batch, items).try_for_each(|region| {
        let cuts = Cuts::from_iter(region.into_iter().enumerate().filter(|cut| free(cut.0)));
        let pieces = formulas.iter().map(|whole| compact(gpu, cuts.formula(whole).into_owned()));
        let (pieces, sink) = (pieces.collect::<Result<Vec<_>>>()?, cuts.sink(sink).into_owned());
        let (callback, target) = (compact(gpu, sink.callback)?, sink.target);
        if can_bind(gpu.capabilities(), &target.layout, target.dtype) {
            return launch(&pieces, &Sink { callback, target });
        }
        let results = gpu.scratch(target.dtype, &target.layout.shape)?;
        launch(&pieces, &Sink { callback, target: results.clone() })?;
        map::map(gpu, &Formula::array(results), &target)
    }))
}

/// The formula with a C-ordered copy in place of each array that cannot be bound.
fn compact(gpu: &Gpu, mut formula: Formula) -> Result<Formula> {
    for operand in &mut formula.operands {
        if let Some(view) = operand.view() {
            *operand = bindable(gpu, view)?.into();
        }
    }
    Ok(formula)
}

/// The array itself if it can be bound, and otherwise a C-ordered copy.
pub fn bindable(gpu: &Gpu, array: View) -> Result<View> {
    if can_bind(gpu.capabilities(), &array.layout, array.dtype) {
        return Ok(array);
    }
    let copy = gpu.scratch(array.dtype, &array.layout.shape)?;
    // Words can be moved even if the device cannot compute in the array's type.
    let units = |view: &View| if view.dtype.size() > 4 { view.as_words() } else { view.clone() };
    map::map(gpu, &Formula::array(units(&array)), &units(&copy)).map(|()| copy)
}
