//! Turns a formula's program into steps on as few registers as its live values need.

use gridwave_hal::{BinaryOp, DType, Formula, Op, Program, Scalar};
use smallvec::{SmallVec, smallvec};

use super::access::Strided;
use super::kernels::{self, Kernel};
use super::product::{self, Product};

/// A scalar, stored as its node's type.
pub(super) struct Constant {
    bits: [u64; 2],
    size: usize,
}

impl Constant {
    fn new(scalar: Scalar, dtype: DType) -> Self {
        let (integer, re, im) = match scalar {
            Scalar::Int(value) => (value, value as f64, 0.0),
            Scalar::Real(value) => (value as i64, value, 0.0),
            Scalar::Complex(re, im) => (re as i64, re, im),
        };
        let bits = match dtype {
            DType::Bool | DType::U8 => bytemuck::cast([integer as u8; 16]),
            DType::I16 | DType::U16 => bytemuck::cast([integer as u16; 8]),
            DType::I32 | DType::U32 => bytemuck::cast([integer as u32; 4]),
            DType::I64 => bytemuck::cast([integer; 2]),
            DType::F32 | DType::ComplexF32 => bytemuck::cast([[re as f32, im as f32]; 2]),
            DType::F64 | DType::ComplexF64 => bytemuck::cast([re, im]),
        };
        Self { bits, size: dtype.size() }
    }

    /// The scalar as a grid that repeats it, for reading only.
    pub(super) fn strided(&self) -> Strided {
        Strided { start: self.bits.as_ptr().cast_mut().cast(), size: self.size, row: 0, column: 0 }
    }
}

pub(super) enum Action {
    Operand(usize),
    Constant(Constant),
    Value,
    /// A kernel and the registers of its arguments.
    Compute(Kernel, [usize; 3]),
    Multiply(Product, [usize; 3]),
}

/// How a node's values must lie for its readers, from the least demanding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    /// Each row is contiguous or repeats one value.
    RowsOrRepeats,
    /// Each row is contiguous.
    Rows,
    /// The rows also follow each other.
    Packed,
}

pub(super) struct Step {
    pub action: Action,
    /// Receives the result, and is none of the arguments.
    pub register: usize,
    pub demand: Demand,
    /// The size of the result's type, in bytes.
    pub size: usize,
}

pub(super) struct Code {
    /// The last one gives the result.
    pub steps: SmallVec<[Step; 4]>,
    pub registers: usize,
    /// The size of the widest type, in bytes.
    pub widest: usize,
    /// The size of the value that a callback receives, or 0 if it reads none.
    pub value_bytes: usize,
}

impl Code {
    pub(super) fn new(formula: &Formula) -> Self {
        let program = &formula.program;
        // The last node that reads each one. Nodes that the result does not need have none.
        let mut last_reader: SmallVec<[Option<usize>; 8]> = smallvec![None; program.len()];
        last_reader[formula.result()] = Some(program.len());
        let mut demands: SmallVec<[Demand; 8]> = smallvec![Demand::RowsOrRepeats; program.len()];
        demands[formula.result()] = Demand::Packed;
        for (id, node) in program.iter().enumerate().rev() {
            if last_reader[id].is_some() {
                let wanted = match as_product(program, node.op) {
                    Some(_) => [Demand::Rows, Demand::RowsOrRepeats, Demand::Packed],
                    None => [Demand::Packed; 3],
                };
                for (argument, demand) in node.op.arguments().zip(wanted) {
                    last_reader[argument].get_or_insert(id);
                    demands[argument] = demands[argument].max(demand);
                }
            }
        }

        let mut code = Self { steps: SmallVec::new(), registers: 0, widest: 0, value_bytes: 0 };
        let mut register_of: SmallVec<[usize; 8]> = smallvec![0; program.len()];
        let mut free: SmallVec<[usize; 8]> = SmallVec::new();
        for (id, node) in program.iter().enumerate() {
            if last_reader[id].is_none() {
                continue;
            }
            let action = match node.op {
                Op::Operand(slot) => Action::Operand(slot),
                Op::Scalar(slot) => {
                    Action::Constant(Constant::new(formula.scalars[slot], node.dtype))
                }
                Op::Value => {
                    code.value_bytes = node.dtype.size();
                    Action::Value
                }
                op => {
                    let mut arguments = op.arguments().map(|argument| register_of[argument]);
                    let arguments = std::array::from_fn(|_| arguments.next().unwrap_or(0));
                    match as_product(program, op) {
                        Some(product) => Action::Multiply(product, arguments),
                        None => Action::Compute(kernels::for_node(program, node), arguments),
                    }
                }
            };
            register_of[id] = free.pop().unwrap_or(code.registers);
            code.registers = code.registers.max(register_of[id] + 1);
            code.widest = code.widest.max(node.dtype.size());
            let (register, demand, size) = (register_of[id], demands[id], node.dtype.size());
            code.steps.push(Step { action, register, demand, size });
            for argument in node.op.arguments() {
                if last_reader[argument].take_if(|reader| *reader == id).is_some() {
                    free.push(register_of[argument]);
                }
            }
        }
        code
    }
}

fn as_product(program: &Program, op: Op) -> Option<Product> {
    let Op::Binary(BinaryOp::Mul, left, right) = op else { return None };
    product::for_types(program[left].dtype, program[right].dtype)
}

#[cfg(test)]
mod tests {
    use gridwave_hal::MAX_NODES;

    use super::*;

    #[test]
    fn a_long_chain_needs_three_registers() {
        let mut formula = Formula::identity(&[1], DType::F32);
        while formula.program.len() + 2 <= MAX_NODES {
            let sum = formula.result();
            let one = formula.push_scalar(Scalar::Real(1.0), DType::F32);
            formula.push(Op::Binary(BinaryOp::Add, sum, one), DType::F32);
        }
        assert_eq!(Code::new(&formula).registers, 3);
    }
}
