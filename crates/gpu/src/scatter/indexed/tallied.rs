//! Any indexed scatter, as entries for each part of its target.

use gridwave_hal::scatter::{Bins, Combine, OutOfRange, ScatterSpec};
use gridwave_hal::{
    BinaryOp, DType, Formula, Layout, Op, Operand, Region, Result, Scalar, View, regions,
};

use super::gather;
use crate::hooks::{Cuts, can_bind_all, in_pieces};
use crate::scatter::combine::{Combiner, is_sparse, part_bins};
use crate::scatter::entries::{Entries, Indexed, Records};
use crate::{Gpu, clear};

/// Bins up to this size stay in the cache, whatever order their entries come in.
const CACHED_BINS: usize = 4 << 20;
/// Entries for so many neighbouring bins already come together, and need no partition.
const RUN: usize = 8;

pub fn scatter(
    gpu: &Gpu,
    spec: &ScatterSpec,
    bins: &Bins,
    values: &Formula,
    target: &View,
    may_wait: bool,
) -> Result<()> {
    let (length, mut combiner) = (values.shape[bins.axis], Combiner::new(gpu, *spec));
    combiner.may_wait = may_wait;
    for region in regions(&target.layout.shape, part_bins(gpu.capabilities())) {
        let (part, mut whole_lines) = (target.restricted(&region), region.clone());
        whole_lines[bins.axis] = 0..length;
        let values = values.restricted(&whole_lines);
        let mut entries = part_entries(bins, &region, &whole_lines, target, values.clone());
        if spec.combine == Combine::Assign {
            entries.values =
                counting(Layout { offset: 1, ..Layout::along(&values.shape, bins.axis) });
        }
        let (line, pieces) = (entries.range.len() * entries.stride, pieces(gpu, &entries)?);
        let line_entries = length * entries.stride;
        combiner.partitions =
            line > CACHED_BINS && entries.stride < RUN && 2 * line_entries >= line;
        combiner.is_scattered = entries.stride < 4;
        let (count, shape) = (values.shape.iter().product(), &part.layout.shape);
        if spec.combine != Combine::Assign {
            combiner.combine(pieces, &part)?;
        } else if is_sparse(count, part.layout.len())
            && can_bind_all(gpu.capabilities(), &[&values])
        {
            combiner.assign(pieces, &values, bins.axis, &part)?;
        } else {
            assign(
                gpu,
                combiner.greatest(pieces, shape)?,
                bins.axis,
                &values,
                &part,
                spec.is_fresh,
            )?;
        }
    }
    Ok(())
}

/// The entries for the `region` of `target`, from the `lines` of the index that pass through it.
fn part_entries(
    bins: &Bins,
    region: &Region,
    lines: &Region,
    target: &View,
    values: Formula,
) -> Indexed {
    let mut keys = target.restricted(region).layout;
    keys = Layout { shape: values.shape.clone(), ..Layout::contiguous(&keys.shape) };
    let stride = std::mem::take(&mut keys.strides[bins.axis]) as usize;
    Indexed {
        bins: Bins { index: bins.index.restricted(lines), ..*bins },
        values,
        keys: counting(keys),
        size: target.layout.shape[bins.axis],
        range: region[bins.axis].clone(),
        stride,
    }
}

/// The same `entries` in pieces that can each be bound, and partitioned in bounded memory.
fn pieces(gpu: &Gpu, entries: &Indexed) -> Result<Vec<Entries>> {
    let (device, mut pieces) = (gpu.capabilities(), Vec::new());
    let most = device.scratch_bytes() / Records::size(entries.values.dtype());
    for region in regions(&entries.values.shape, most) {
        let part = entries.mapped(|formula| formula.restricted(&region));
        let keep = |cuts: &Cuts| {
            let piece = part.mapped(|formula| cuts.formula(formula).into_owned());
            pieces.push(Entries::Indexed(piece));
            Ok(())
        };
        in_pieces(device, &[&part.bins.index, &part.values], None, |_| true, keep)?;
    }
    Ok(pieces)
}

/// Stores the values that `winners` name, counting from 1 along `axis`.
fn assign(
    gpu: &Gpu,
    winners: View,
    axis: usize,
    values: &Formula,
    target: &View,
    is_fresh: bool,
) -> Result<()> {
    // The keys are those of signed numbers, whose highest bit is flipped.
    let mut index = Formula::array(winners);
    let (key, offset) = (index.result(), index.push_scalar(Scalar::Int((1 << 31) + 1), DType::U32));
    index.push(Op::Binary(BinaryOp::Sub, key, offset), DType::U32);
    if is_fresh {
        clear::clear(gpu, &[target])?;
    }
    gather::replace(gpu, &Bins { index, axis, out_of_range: OutOfRange::Drop }, values, target)
}

/// The positions of `layout`, as `I32`.
fn counting(layout: Layout) -> Formula {
    let mut formula = Formula::new(&layout.shape);
    formula.push_operand(Operand { buffer: None, dtype: DType::I32, layout });
    formula
}
