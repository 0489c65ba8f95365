//! The launches that each combine takes, when rows reach their bins by atomic operations.

use gridwave_hal::scatter::{Bins, Combine, OutOfRange, ScatterSpec};
use gridwave_hal::{DType, Formula, Layout, Result, Scalar, Shape, View};

use super::scatter::Rows;
use crate::clear;

/// One pass over some rows, whose sums are first divided by any counts.
pub type Launch = fn(&Rows<'_>, Option<&View>) -> Result<()>;

pub fn combine(rows: &Rows<'_>, launch: Launch) -> Result<()> {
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
        // A bin that receives nothing is zero, but any other must start below all values.
        Combine::Min | Combine::Max if spec.is_fresh => {
            clear::clear(gpu, &[target])?;
            let (shape, dtype) = (&values.shape, values.dtype());
            let bits = Formula::constant(
                shape,
                Scalar::Int(last_bits(spec.combine, dtype)),
                bits_type(dtype),
            );
            let assigning = ScatterSpec { combine: Combine::Assign, ..spec };
            launch(&Rows { spec: assigning, values: &bits, ..*rows }, None)?;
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

fn bits_type(dtype: DType) -> DType {
    if dtype.size() == 8 { DType::I64 } else { DType::U32 }
}

/// The bits of the value that every other one beats, as a least or a greatest.
fn last_bits(combine: Combine, dtype: DType) -> i64 {
    let [least, greatest] = match dtype {
        DType::F32 => [f32::NEG_INFINITY, f32::INFINITY].map(|end| end.to_bits().into()),
        DType::F64 => [f64::NEG_INFINITY, f64::INFINITY].map(|end| end.to_bits() as i64),
        DType::I32 => [i32::MIN, i32::MAX].map(i64::from),
        DType::U32 => [0, u32::MAX.into()],
        _ => [i64::MIN, i64::MAX],
    };
    if combine == Combine::Min { greatest } else { least }
}
