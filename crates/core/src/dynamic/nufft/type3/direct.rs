//! A type 3 as its definition: one sum over a formula of the shape `[batch.., outputs, inputs]`.

use gridwave_hal::{BinaryOp, Formula, Reduction, Sink};

use crate::dynamic::nufft::batch::Batch;
use crate::dynamic::nufft::points::Points;
use crate::dynamic::nufft::waves::{phase, total, wave};
use crate::dynamic::term::{Scope, Term};
use crate::{Result, Sign};

/// Sums `source`, which lies at the first of `sides`, for each point of the second.
pub(super) fn sum(
    sides: [&Points; 2],
    sign: Sign,
    batch: &Batch,
    source: &Formula,
    sink: &Sink,
) -> Result<()> {
    let (device, complex) = (&sides[0].device, source.dtype());
    let precision = complex.precision().expect("the values are complex");
    let [inputs, outputs] = sides.map(Points::count);
    // Each value is read once for every output, so an expression is worth computing first.
    let is_array = source.as_array().is_some();
    for (region, part) in batch.parts(if is_array { 0 } else { inputs * complex.size() }) {
        let (mut values, rank) = (source.restricted(&region), region.len());
        if !is_array {
            values = Formula::array(device.evaluate(&values)?);
        }
        values.insert_axis(rank, outputs);

        let coordinates =
            |side: &Points, axis: usize, place: usize, length: usize| -> Result<Term> {
                let mut view = part.of_points(&side.axes[axis])?;
                view.layout.insert_axis(place, length, 0);
                Ok(Term::operand(view.into(), device))
            };
        let angle = |axis: usize| -> Result<Term> {
            let x = coordinates(sides[0], axis, rank, outputs)?;
            Ok(phase(&x, &coordinates(sides[1], axis, rank + 1, inputs)?, precision))
        };
        let angles = (0..sides[0].axes.len()).map(angle).collect::<Result<Vec<_>>>()?;
        let wave = wave(&total(angles).expect("there is an axis"), sign);
        let scope = Scope::new(&values.shape);
        let term = scope.value(complex).binary(BinaryOp::Mul, &wave);
        let terms = values.then(&scope.close(&term, device, "the plan is")?);

        let mut sink = sink.restricted(&region);
        sink.insert_unit_axis(rank + 1);
        device.reduce(Reduction::Sum, &terms, &sink)?;
    }
    Ok(())
}
