//! Turns a formula's program into steps on as few registers as its live values need.

use gridwave_hal::{Arguments, Buffer, DType, Formula, Op, Scalar};
use smallvec::{SmallVec, smallvec};

use super::access::{Access, Strided};
use super::arithmetic::{self, Arithmetic};
use super::kernels::{self, Kernel};
use super::registers::RegisterSize;
use super::space::BLOCK;
use crate::memory::CACHE_LINE;

/// A scalar, stored as its node's type.
#[derive(Clone)]
pub(super) struct Constant {
    bits: [u64; 2],
    dtype: DType,
    /// Its number among the scalars of a run, if that gives it.
    slot: Option<usize>,
}

impl Constant {
    fn new(scalar: Scalar, dtype: DType) -> Self {
        let (integer, re, im) = scalar.parts();
        let bits = match dtype {
            DType::Bool | DType::U8 => bytemuck::cast([integer as u8; 16]),
            // The only half that is a scalar is zero.
            DType::I16 | DType::U16 | DType::F16 | DType::BF16 => {
                bytemuck::cast([integer as u16; 8])
            }
            DType::I32 | DType::U32 | DType::ComplexF16 | DType::ComplexBF16 => {
                bytemuck::cast([integer as u32; 4])
            }
            DType::I64 => bytemuck::cast([integer; 2]),
            DType::F32 | DType::ComplexF32 => bytemuck::cast([[re as f32, im as f32]; 2]),
            DType::F64 | DType::ComplexF64 => bytemuck::cast([re, im]),
        };
        let slot = if let Scalar::Slot(number) = scalar { Some(number) } else { None };
        Self { bits, dtype, slot }
    }

    /// The scalar as a grid that repeats it, for reading only.
    pub(super) fn strided(&self) -> Strided {
        let start = self.bits.as_ptr().cast_mut().cast();
        Strided { start, size: self.dtype.size(), row: 0, column: 0 }
    }
}

#[derive(Clone)]
pub(super) enum Action {
    Operand(usize),
    Constant(Constant),
    Value,
    /// A table, its number among the buffers of a run if that gives it, and the register of the index.
    Lookup(Box<Access>, Option<usize>, usize),
    /// A kernel and the registers of its arguments.
    Compute(Kernel, SmallVec<[usize; 3]>),
    Arithmetic(Arithmetic, [usize; 2]),
}

#[derive(Clone)]
pub(super) struct Step {
    pub action: Action,
    /// Receives the result, and is none of the arguments.
    pub register: usize,
    /// The size of the result's type, in bytes.
    pub size: usize,
}

#[derive(Clone)]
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
        for (id, node) in program.iter().enumerate().rev() {
            if last_reader[id].is_some() {
                for argument in node.op.arguments() {
                    last_reader[argument].get_or_insert(id);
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
                Op::Lookup(table, index) => {
                    let table = &formula.tables[table];
                    let (access, slot) = match table.buffer {
                        Some(Buffer::Slot(slot)) => {
                            (Access::unbound(table.dtype, &table.layout), Some(slot.number))
                        }
                        _ => (Access::operand(table), None),
                    };
                    Action::Lookup(Box::new(access), slot, register_of[index])
                }
                op => {
                    let arguments: SmallVec<_> = op.arguments().map(|id| register_of[id]).collect();
                    match arithmetic::for_op(program, op) {
                        Some(kernel) => Action::Arithmetic(kernel, [arguments[0], arguments[1]]),
                        None => Action::Compute(kernels::for_node(program, node), arguments),
                    }
                }
            };
            register_of[id] = free.pop().unwrap_or(code.registers);
            code.registers = code.registers.max(register_of[id] + 1);
            code.widest = code.widest.max(node.dtype.size());
            code.steps.push(Step { action, register: register_of[id], size: node.dtype.size() });
            for argument in node.op.arguments() {
                if last_reader[argument].take_if(|reader| *reader == id).is_some() {
                    free.push(register_of[argument]);
                }
            }
        }
        code
    }

    /// Gives the constants and the tables that are slots their values.
    pub(super) fn bind(&mut self, arguments: &Arguments) {
        for step in &mut self.steps {
            match &mut step.action {
                Action::Constant(constant @ Constant { slot: Some(_), .. }) => {
                    let value = arguments.scalars[constant.slot.unwrap_or_default()];
                    *constant = Constant::new(value, constant.dtype);
                }
                Action::Lookup(table, Some(slot), _) => table.bind(&arguments.buffers[*slot]),
                _ => {}
            }
        }
    }

    pub(super) fn register_size(&self) -> RegisterSize {
        RegisterSize { count: self.registers, bytes: self.registers * self.register_bytes() }
    }

    /// The spare line keeps registers out of each other's cache sets.
    pub(super) fn register_bytes(&self) -> usize {
        BLOCK * self.widest + CACHE_LINE
    }
}

#[cfg(test)]
mod tests {
    use gridwave_hal::{BinaryOp, MAX_NODES};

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
