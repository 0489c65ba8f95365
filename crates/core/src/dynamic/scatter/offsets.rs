//! The index that the offsets of compressed sparse rows stand for.

use gridwave_hal::{BinaryOp, DType, Layout, Operand, Scalar};

use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::dynamic::types::{INTEGER, require_type};
use crate::error::{invalid, require};
use crate::{Device, Result};

/// The steps of the bisection in one pass over the values.
const STEPS: usize = 8;

/// The bin of each value, as `I32`, and the number of bins.
pub(super) fn bins_between(offsets: &Term) -> Result<(Tensor, usize)> {
    require_type(offsets.dtype(), INTEGER)?;
    let given = offsets.eval()?;
    require!(
        matches!(given.shape(), [1..=0x7fff_ffff]),
        "the offsets have shape {:?}; give one axis, with an entry more than there are bins",
        given.shape()
    );
    let starts =
        checked(&given.copy_to(&Device::cpu())?.term().cast(DType::I64).eval()?.to_vec()?)?;
    let (device, size, count) =
        (given.device(), starts.len() - 1, starts[starts.len() - 1] as usize);
    let table = Tensor::from_vec(starts, &[size + 1], device)?.view;

    // Each value finds the last bin that starts no later. A look past the table gives its end.
    let place = Term::operand(
        Operand { buffer: None, dtype: DType::U32, layout: Layout::contiguous(&[count]) },
        device,
    );
    let mut bins = Tensor::zeros(&[count], DType::U32, device)?;
    let steps = Vec::from_iter((0..size.next_power_of_two().ilog2()).rev().map(|bit| 1 << bit));
    for steps in steps.chunks(STEPS) {
        let step = |bin: Term, &step: &i64| {
            let next = &bin + &Term::scalar(Scalar::Int(step), DType::U32);
            next.entries_of(table.clone().into(), device)
                .binary(BinaryOp::LessEqual, &place)
                .select(&next, &bin)
        };
        bins = steps.iter().fold(bins.term(), step).eval()?;
    }
    bins.view.dtype = DType::I32;
    Ok((bins, size))
}

fn checked(offsets: &[i64]) -> Result<Vec<u32>> {
    require!(offsets[0] == 0, "the offsets start at {}; make the first 0", offsets[0]);
    if let Some(at) = offsets.windows(2).position(|pair| pair[1] < pair[0]) {
        let (from, to) = (offsets[at], offsets[at + 1]);
        return Err(invalid!(
            "the offsets fall from {from} to {to} at position {}; none may be under the one before",
            at + 1
        ));
    }
    let count = offsets[offsets.len() - 1];
    require!(i32::try_from(count).is_ok(), "the offsets span {count} values; use under 2^31");
    Ok(offsets.iter().map(|&offset| offset as u32).collect())
}
