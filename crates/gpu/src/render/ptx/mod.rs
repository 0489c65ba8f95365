//! PTX, which NVIDIA's driver assembles with no other compiler.
//!
//! The assembler allocates registers, schedules, unrolls and hoists. Two things that a C compiler
//! would have done before it are done here: products fuse with the sums that use them, and the
//! constant part of an index moves into the instruction's offset.

mod address;
mod arithmetic;
mod listing;
mod statements;
mod warp;
mod writer;

use self::listing::{Bank, Operand};
use self::writer::Writer;
use crate::PtxTarget;
use crate::builder::ir::{Module, Routine};

/// A workgroup of up to so many threads fits, however many registers they take.
const THREADS_WITH_ALL_REGISTERS: usize = 256;

pub fn text(module: &Module, target: PtxTarget, parameter_bytes: usize) -> String {
    let PtxTarget { version: (major, minor), architecture } = target;
    let mut text = format!(".version {major}.{minor}\n.target sm_{architecture}\n");
    text += ".address_size 64\n.extern .shared .align 32 .b8 shared[];\n";
    for (number, routine) in module.routines.iter().enumerate().filter(|(_, one)| one.is_rare) {
        text += &function(module, architecture, number, routine);
    }
    text += &format!(".visible .entry {}(", module.name);
    for slot in 0..module.globals.len() {
        text += &format!(".param .u64 global{slot}, ");
    }
    text += &format!(".param .align 16 .b8 parameters[{parameter_bytes}])\n");
    // These cap the registers, so that the workgroups fit. Code that is to be linked also takes them
    // as leave to use that many, where the assembler would have aimed at more workgroups.
    if module.threads > THREADS_WITH_ALL_REGISTERS || module.residents > 1 {
        text += &format!(".maxntid {}, 1, 1\n.minnctapersm {}\n", module.threads, module.residents);
    }
    if module.cluster > 1 {
        text += &format!(".explicitcluster\n.reqnctapercluster {}, 1, 1\n", module.cluster);
    }
    let mut writer = Writer::of_kernel(module, architecture);
    writer.statements(&module.body);
    text + &writer.listing.finish()
}

/// A routine that is called, not inlined.
fn function(module: &Module, architecture: u32, number: usize, routine: &Routine) -> String {
    let (mut writer, bank) = (Writer::new(module, architecture), Bank::of(routine.inputs[0].ty));
    let bits = bank.type_name();
    let inputs = [0, 1].map(|slot| {
        writer.listing.fresh(bank, format_args!("ld.param.{bits}"), format_args!("[input{slot}]"))
    });
    let results: Vec<Operand> = writer.inline(routine, inputs);
    let size = routine.results[0].ty.size();
    for (lane, result) in results.iter().enumerate() {
        writer.listing.effect(format_args!("st.param.{bits} [results+{}], {result};", lane * size));
    }
    format!(
        ".func (.param .align 8 .b8 results[{}]) {}{number}(.param .{bits} input0, .param .{bits} \
         input1)\n{}",
        results.len() * size,
        routine.name,
        writer.listing.finish()
    )
}
