//! Control flow, variables, memory and calls.

use super::listing::{Bank, Operand, list};
use super::writer::{Writer, suffix};
use crate::builder::Type;
use crate::builder::ir::{Atomic, Expression, Origin, Routine, Space, Statement, Value};

/// The widest access that there is.
const PACKET_BYTES: usize = 16;

impl Writer<'_> {
    pub fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    /// Writes the body of `routine` here, and gives its results.
    pub fn inline(&mut self, routine: &Routine, inputs: [Operand; 2]) -> Vec<Operand> {
        for (input, operand) in routine.inputs.into_iter().zip(inputs) {
            let Origin::Register(register) = input.origin else { unreachable!("it is a register") };
            let operand = self.in_register(operand);
            self.define(register, operand, None);
        }
        self.statements(&routine.body);
        routine.results.iter().map(|&result| self.operand(result)).collect()
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(register, ty, expression) => {
                let result = self.expression(ty, expression);
                self.define(register, result, Some(expression));
            }
            Statement::Declare(register, initial) => {
                let variable = self.listing.register(Bank::of(initial.ty));
                self.define(register, variable, None);
                self.assign(variable, initial.ty, self.operand(initial));
            }
            Statement::Assign(register, a) => {
                self.assign(self.held(register), a.ty, self.operand(a))
            }
            Statement::Store(space, index, ref lanes) => {
                self.write("st", self.cache_hint(space), space, index, lanes)
            }
            Statement::AtomicAddVector(space, index, ref lanes) => {
                self.write("red", ".add", space, index, lanes);
            }
            Statement::Multiply(register, ref matrices) => {
                let result = self.multiply(matrices);
                self.define(register, result, None);
            }
            Statement::If(condition, ref body) => {
                let label = self.listing.name();
                self.leave_unless(condition, label);
                self.nested(label, body);
                self.listing.effect(format_args!("after{label}:"));
            }
            Statement::Loop(ref body) => {
                let label = self.listing.name();
                let outer = std::mem::replace(&mut self.repetition, label);
                self.listing.effect(format_args!("again{label}:"));
                self.nested(label, body);
                self.listing.effect(format_args!("bra again{label};\nafter{label}:"));
                self.repetition = outer;
            }
            Statement::BreakUnless(condition) => self.leave_unless(condition, self.repetition),
            Statement::Barrier => self.listing.effect(format_args!("bar.sync 0;")),
            Statement::WarpBarrier => self.listing.effect(format_args!("bar.warp.sync -1;")),
            Statement::Prefetch(space, index) => {
                let (_, address) = self.address(space, index, 0);
                self.listing.effect(format_args!("prefetch.global.L2 {address};"));
            }
            Statement::Send(space, [rank, index], ref lanes) => {
                let (base, offset) = self.base_and_offset(space, index);
                // The base alone may lie outside shared memory, where it cannot be mapped.
                let own = self.instruction(
                    Type::I32,
                    "add",
                    "s32",
                    &[base, Operand::Constant(Type::I32, offset)],
                );
                let rank = self.operand(rank);
                let mapped =
                    self.instruction(Type::U32, "mapa.shared::cluster", "u32", &[own, rank]);
                let operands =
                    Vec::from_iter(lanes.iter().map(|&lane| self.in_register(self.operand(lane))));
                let (shape, list) = typed_list(lanes[0].ty, &operands);
                self.listing.effect(format_args!("st.shared::cluster{shape} [{mapped}], {list};"));
            }
            // A relaxed arrival would let a send overtake the loads before it, even after `bar.sync`.
            Statement::ClusterBarrier => {
                self.listing.effect(format_args!("barrier.cluster.arrive;\nbarrier.cluster.wait;"))
            }
            Statement::Release(space, index) => {
                let (_, address) = self.address(space, index, 0);
                self.listing.effect(format_args!("red.release.gpu.global.add.s32 {address}, 1;"));
            }
        }
    }

    fn nested(&mut self, label: usize, body: &[Statement]) {
        let (outer, start) = (std::mem::replace(&mut self.block, label), self.listing.open_block());
        self.statements(body);
        self.listing.close_block(start);
        self.block = outer;
    }

    fn leave_unless(&mut self, condition: Value, label: usize) {
        let condition = self.in_register(self.operand(condition));
        self.listing.effect(format_args!("@!{condition} bra after{label};"));
    }

    fn assign(&mut self, variable: Operand, ty: Type, value: Operand) {
        self.listing.effect(format_args!("mov.{} {variable}, {value};", Bank::of(ty).type_name()));
    }

    fn expression(&mut self, ty: Type, expression: Expression) -> Operand {
        let bank = Bank::of(ty);
        match expression {
            Expression::Unary(op, a) => self.unary(op, ty, a),
            Expression::Binary(op, a, b) => self.binary(op, ty, a, b),
            Expression::MulAdd(a, b, c) => self.mul_add(ty, [a, b, c].map(|one| self.operand(one))),
            Expression::Select(condition, a, b) => {
                self.select(ty, self.operand(condition), self.operand(a), self.operand(b))
            }
            Expression::Call(number, a, b) => {
                self.call(number, [a, b].map(|one| self.operand(one)))
            }
            Expression::Load(space, index) => {
                self.load(space, index, self.module.element(space).lanes)
            }
            Expression::LoadRun(space, index, lanes) => self.load(space, index, lanes),
            Expression::Acquire(space, index) => {
                let (_, address) = self.address(space, index, 0);
                self.listing.fresh(
                    bank,
                    format_args!("ld.acquire.gpu.global.s32"),
                    format_args!("{address}"),
                )
            }
            Expression::Warp(op, a) => self.together(op, a),
            Expression::Lane(vector, lane) => match self.operand(vector) {
                Operand::Register(bank, first) => Operand::Register(bank, first + lane),
                Operand::Constant(..) => unreachable!("no vector is a constant"),
            },
            Expression::Read(register) => {
                let (bits, variable) = (bank.type_name(), self.held(register));
                self.listing.fresh(bank, format_args!("mov.{bits}"), format_args!("{variable}"))
            }
            Expression::Atomic(op, space, index, a) => {
                let (code, suffix) = match op {
                    Atomic::Add if ty.is_real() => ("add", suffix(ty)),
                    Atomic::Add => ("add", suffix(ty.unsigned())),
                    Atomic::Max => ("max", suffix(ty)),
                    Atomic::And => ("and", bank.type_name()),
                    Atomic::Or => ("or", bank.type_name()),
                };
                let ((space, address), a) = (self.address(space, index, 0), self.operand(a));
                // The assembler would wait for the old value, even if nothing reads it.
                let unread = format!("red.{space}.{code}.{suffix} {address}, {a};");
                let code = format_args!("atom.{space}.{code}.{suffix}");
                self.listing.fresh_or(bank, code, format_args!("{address}, {a}"), unread)
            }
            Expression::Swap(space, index, values) => {
                let (space, address) = self.address(space, index, 0);
                let ([expected, new], bits) =
                    (values.map(|one| self.operand(one)), bank.type_name());
                let old = self.listing.register(bank);
                self.listing.effect(format_args!(
                    "atom.{space}.cas.{bits} {old}, {address}, {expected}, {new};"
                ));
                old
            }
        }
    }

    /// Registers that follow one another.
    pub fn vector(&mut self, ty: Type, lanes: usize) -> Vec<Operand> {
        (0..lanes).map(|_| self.listing.register(Bank::of(ty))).collect()
    }

    fn load(&mut self, space: Space, index: Value, lanes: usize) -> Operand {
        let element = self.module.element(space);
        let is_constant =
            matches!(space, Space::Binding(slot) if !self.module.globals[slot].writable);
        let (lanes, cache) = (self.vector(element.ty, lanes), if is_constant { ".nc" } else { "" });
        let hint = self.cache_hint(space);
        for (number, packet) in lanes.chunks(PACKET_BYTES / element.ty.size()).enumerate() {
            let (space, address) = self.address(space, index, number * PACKET_BYTES);
            let (shape, list) = typed_list(element.ty, packet);
            self.listing.effect(format_args!("ld.{space}{hint}{cache}{shape} {list}, {address};"));
        }
        lanes[0]
    }

    fn cache_hint(&self, space: Space) -> &'static str {
        let is_streamed =
            matches!(space, Space::Binding(slot) if self.module.globals[slot].is_streamed);
        if is_streamed { ".cs" } else { "" }
    }

    fn write(&mut self, code: &str, op: &str, space: Space, index: Value, lanes: &[Value]) {
        let operands =
            Vec::from_iter(lanes.iter().map(|&lane| self.in_register(self.operand(lane))));
        for (number, packet) in operands.chunks(PACKET_BYTES / lanes[0].ty.size()).enumerate() {
            let (space, address) = self.address(space, index, number * PACKET_BYTES);
            let (shape, list) = typed_list(lanes[0].ty, packet);
            self.listing.effect(format_args!("{code}.{space}{op}{shape} {address}, {list};"));
        }
    }

    fn call(&mut self, number: usize, inputs: [Operand; 2]) -> Operand {
        let routine = &self.module.routines[number];
        let ty = routine.results[0].ty;
        let (lanes, bits) = (self.vector(ty, routine.results.len()), Bank::of(ty).type_name());
        if !routine.is_rare {
            for (&lane, result) in lanes.iter().zip(self.inline(routine, inputs)) {
                self.assign(lane, ty, result);
            }
            return lanes[0];
        }
        let (name, bytes) = (routine.name, lanes.len() * ty.size());
        self.listing.effect(format_args!("{{ .param .align 8 .b8 given[{bytes}];"));
        for (slot, input) in inputs.into_iter().enumerate() {
            self.listing.effect(format_args!(
                ".param .{bits} taken{slot}; st.param.{bits} [taken{slot}], {input};"
            ));
        }
        self.listing.effect(format_args!("call (given), {name}{number}, (taken0, taken1);"));
        for (slot, lane) in lanes.iter().enumerate() {
            self.listing
                .effect(format_args!("ld.param.{bits} {lane}, [given+{}];", slot * ty.size()));
        }
        self.listing.effect(format_args!("}}"));
        lanes[0]
    }
}

/// The suffixes and the operand of an access to these `lanes`.
fn typed_list(ty: Type, lanes: &[Operand]) -> (String, String) {
    let list = list(lanes);
    match lanes.len() {
        1 => (format!(".{}", suffix(ty)), list),
        count => (format!(".v{count}.{}", suffix(ty)), format!("{{{list}}}")),
    }
}
