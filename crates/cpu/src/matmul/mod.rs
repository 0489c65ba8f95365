//! Products of matrices.

use gridwave_hal::{BinaryOp, Formula, Op, Reduction, Result, Sink, View};

use crate::Cpu;

pub(crate) fn matmul(cpu: &Cpu, left: &Formula, right: &Formula, target: &View) -> Result<()> {
    let (rank, mut left, mut right) = (left.shape.len(), left.clone(), right.clone());
    left.insert_axis(rank, right.shape[rank - 1]);
    right.insert_axis(rank - 2, left.shape[rank - 2]);
    let factor = right.result();
    let value = right.push(Op::Value, target.dtype);
    right.push(Op::Binary(BinaryOp::Mul, value, factor), target.dtype);
    let mut sink = Sink::array(target.clone());
    sink.insert_unit_axis(rank - 1);
    crate::reduce::reduce(cpu, Reduction::Sum, &left.then(&right), &sink)
}
