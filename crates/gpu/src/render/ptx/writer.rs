//! What is known of each value of the IR while a function is written.

use super::listing::{Bank, Listing, Operand};
use crate::builder::Type;
use crate::builder::ir::{Expression, Module, Origin, Register, Space, Value};

pub struct Writer<'a> {
    pub module: &'a Module,
    /// [`crate::PtxTarget::architecture`]
    pub architecture: u32,
    pub listing: Listing,
    /// By the IR's register.
    results: Vec<Option<Definition>>,
    parameters: Vec<Operand>,
    /// The thread's number and the workgroup's.
    numbers: Vec<Operand>,
    /// The address of each binding, and then that of shared memory.
    addresses: Vec<Operand>,
    /// The label of the innermost open block.
    pub block: usize,
    /// That of the innermost open loop.
    pub repetition: usize,
}

/// Where a register of the IR is held, and how it was computed.
#[derive(Clone, Copy)]
pub struct Definition {
    /// The lanes of a vector are the registers from this one on.
    pub operand: Operand,
    pub expression: Option<Expression>,
    pub block: usize,
}

/// The type as the suffix of an instruction.
pub fn suffix(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "pred",
        Type::U8 => "u8",
        Type::U16 => "u16",
        Type::I32 => "s32",
        Type::U32 => "u32",
        Type::I64 => "s64",
        Type::U64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, architecture: u32) -> Self {
        let (listing, results, parameters, numbers, addresses) = Default::default();
        Self {
            module,
            architecture,
            listing,
            results,
            parameters,
            numbers,
            addresses,
            block: 0,
            repetition: 0,
        }
    }

    /// One that has loaded the arguments of the entry point.
    pub fn of_kernel(module: &'a Module, architecture: u32) -> Self {
        let (mut writer, mut offset) = (Self::new(module, architecture), 0usize);
        let listing = &mut writer.listing;
        for &ty in &module.parameters {
            offset = offset.next_multiple_of(ty.size());
            let (code, place) = (suffix(ty), format_args!("[parameters+{offset}]"));
            writer.parameters.push(listing.fresh(
                Bank::of(ty),
                format_args!("ld.param.{code}"),
                place,
            ));
            offset += ty.size();
        }
        for slot in 0..module.globals.len() {
            let given = listing.fresh(
                Bank::Double,
                format_args!("ld.param.u64"),
                format_args!("[global{slot}]"),
            );
            writer.addresses.push(listing.fresh(
                Bank::Double,
                format_args!("cvta.to.global.u64"),
                format_args!("{given}"),
            ));
        }
        let [thread, group, shared] = ["%tid.x", "%ctaid.x", "shared"]
            .map(|name| listing.fresh(Bank::Word, format_args!("mov.u32"), format_args!("{name}")));
        writer.numbers = vec![thread, group];
        writer.addresses.push(shared);
        writer
    }

    pub fn define(&mut self, register: Register, operand: Operand, expression: Option<Expression>) {
        self.results.resize(self.results.len().max(register + 1), None);
        self.results[register] = Some(Definition { operand, expression, block: self.block });
    }

    pub fn definition(&self, value: Value) -> Option<Definition> {
        let Origin::Register(register) = value.origin else { return None };
        self.results[register]
    }

    pub fn held(&self, register: Register) -> Operand {
        self.results[register].expect("a register is assigned before it is read").operand
    }

    pub fn operand(&self, Value { ty, origin }: Value) -> Operand {
        match origin {
            Origin::Register(register) => self.held(register),
            Origin::Parameter(slot) => self.parameters[slot],
            Origin::Thread => self.numbers[0],
            Origin::Group => self.numbers[1],
            Origin::Constant(constant) => Operand::Constant(ty, constant),
        }
    }

    /// The operand, moved to a register if it is a constant.
    pub fn in_register(&mut self, operand: Operand) -> Operand {
        let Operand::Constant(ty, _) = operand else { return operand };
        self.instruction(ty, "mov", Bank::of(ty).type_name(), &[operand])
    }

    /// The address of a binding, or of the start of all shared memory.
    pub fn start_of(&self, space: Space) -> Operand {
        self.addresses
            [if let Space::Binding(slot) = space { slot } else { self.addresses.len() - 1 }]
    }

    /// The result, of the type `ty`, of the pure instruction `code.suffix`.
    pub fn instruction(
        &mut self,
        ty: Type,
        code: &str,
        suffix: &str,
        sources: &[Operand],
    ) -> Operand {
        let (bank, code) = (Bank::of(ty), format_args!("{code}.{suffix}"));
        match sources {
            [a] => self.listing.pure(bank, code, format_args!("{a}")),
            [a, b] => self.listing.pure(bank, code, format_args!("{a}, {b}")),
            [a, b, c] => self.listing.pure(bank, code, format_args!("{a}, {b}, {c}")),
            _ => unreachable!("an instruction has one to three sources"),
        }
    }
}
