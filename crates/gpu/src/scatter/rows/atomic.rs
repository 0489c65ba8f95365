//! The launches that each combine takes, when rows reach their bins by atomic operations.

use gridwave_hal::scatter::{Bins, Combine, OutOfRange, ScatterSpec};
use gridwave_hal::{DType, Formula, Layout, Result, Scalar, Shape, View};

use super::scatter::Rows;
use crate::clear;

/// `launch` makes one pass over some rows, whose sums it first divides by any counts.
pub fn combine(
    rows: &Rows<'_>,
    launch: impl Fn(&Rows<'_>, Option<&View>) -> Result<()>,
) -> Result<()> {
    let &Rows { gpu, spec, bins, values, target } = rows;
    let checked = Bins { out_of_range: OutOfRange::Drop, ..bins.clone() };
    let later = Rows {
        bins: if bins.out_of_range == OutOfRange::Report { &checked } else { bins },
        ..*rows
    };
    let adding = |bins, values, target| Rows {
        spec: ScatterSpec { combine: Combine::Add, ..spec },
        bins,
        values,
        target,
        gpu,
    };
    match spec.combine {
        Combine::Mean => {
            let (column, counts) =
                (bins.without_repeats(), gpu.scratch(DType::U32, &[rows.size()])?);
            clear::clear(gpu, &[target, &counts])?;
            let mut shape = Shape::from_elem(1, values.shape.len());
            shape[bins.axis] = rows.size();
            let tallies = View { layout: Layout::contiguous(&shape), ..counts.clone() };
            let ones = Formula::constant(&column.index.shape, Scalar::Int(1), DType::U32);
            launch(&adding(&column, &ones, &tallies), None)?;
            launch(&later, Some(&counts))
        }
        // A bin that receives nothing is zero. Any other starts as one of its own values, so a bin
        // with only one needs no atomic operation.
        Combine::Min | Combine::Max if spec.is_fresh => {
            clear::clear(gpu, &[target])?;
            let assigning = ScatterSpec { combine: Combine::Assign, ..spec };
            launch(&Rows { spec: assigning, ..*rows }, None)?;
            launch(&later, None)
        }
        _ => {
            if spec.is_fresh {
                clear::clear(gpu, &[target])?;
            }
            launch(rows, None)
        }
    }
}
