//! WGSL, with wgpu's extensions where a kernel needs them. Every operand is a name or a literal, so
//! none needs brackets.

use crate::builder::ir::{
    Atomic, Binary, Element, Expression, Module, Origin, Routine, Space, Statement, Type, Unary,
    Value, Warp,
};

const MUL_HIGH: &str = include_str!("mul_high.wgsl");
const LANES: [&str; 4] = ["x", "y", "z", "w"];

pub fn text(module: &Module, has_immediates: bool) -> String {
    let mut code = String::new();
    for (number, routine) in module.routines.iter().enumerate() {
        function(module, number, routine, &mut code);
    }
    // No API says which threads form a subgroup, so those that exchange values are numbered by theirs.
    let (inputs, thread) = match module.has_exchanges {
        true => (
            "@builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) size: u32, \
             @builtin(subgroup_invocation_id) lane: u32",
            "subgroup * size + lane",
        ),
        false => ("@builtin(local_invocation_index) local: u32", "local"),
    };
    code += &format!(
        "@compute @workgroup_size({})\nfn {}({inputs}, \
         @builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {{\n",
        module.threads, module.name,
    );
    code += "  if (id.x + id.y * grid.x >= u32(parameters.p0)) { return; }\n";
    code += &format!("  let thread = i32({thread});\n  let group = i32(id.x + id.y * grid.x);\n");
    block(module, &module.body, 1, &mut code);
    let extension = if module.types.contains(&Type::F64) { "enable wgpu_f64;\n" } else { "" };
    let library = if code.contains("mul_high(") { MUL_HIGH } else { "" };
    [extension, &declarations(module, has_immediates), library, &code, "}\n"].concat()
}

fn declarations(module: &Module, has_immediates: bool) -> String {
    let element = |space: Space| {
        let name = type_name(module.element(space));
        if module.atomic.contains(&space) { format!("atomic<{name}>") } else { name }
    };
    let mut text = String::from("struct Parameters {");
    for (slot, &ty) in module.parameters.iter().enumerate() {
        text += &format!(" p{slot}: {},", scalar_name(ty));
    }
    text += " }\n";
    for (slot, global) in module.globals.iter().enumerate() {
        let space = Space::Binding(slot);
        let access = if global.writable { "read_write" } else { "read" };
        text += &format!("@group(0) @binding({slot}) var<storage, {access}> ");
        text += &format!("{}: array<{}>;\n", array(space), element(space));
    }
    let uniform = format!("@group(0) @binding({}) var<uniform>", module.globals.len());
    text += if has_immediates { "var<immediate>" } else { &uniform };
    text += " parameters: Parameters;\n";
    for (slot, shared) in module.shared.iter().enumerate().filter(|(_, shared)| shared.len > 0) {
        let (space, len) = (Space::Shared(slot), shared.len);
        text += &format!("var<workgroup> {}: array<{}, {len}>;\n", array(space), element(space));
    }
    text
}

fn function(module: &Module, number: usize, routine: &Routine, out: &mut String) {
    let [a, b] = routine.inputs.map(|input| format!("{}: {}", value(input), scalar_name(input.ty)));
    let result = Element { ty: routine.results[0].ty, lanes: routine.results.len() };
    *out += &format!("fn {}{number}({a}, {b}) -> {} {{\n", routine.name, type_name(result));
    block(module, &routine.body, 1, out);
    *out += &format!("  return {};\n}}\n", whole(&routine.results));
}

fn block(module: &Module, statements: &[Statement], depth: usize, out: &mut String) {
    let indent = "  ".repeat(depth);
    for statement in statements {
        out.extend([&indent, &line(module, statement), "\n"]);
        if let Statement::If(_, body) | Statement::Loop(body) = statement {
            block(module, body, depth + 1, out);
            out.extend([&indent, "}\n"]);
        }
    }
}

/// A statement, or the line that opens its block.
fn line(module: &Module, statement: &Statement) -> String {
    match *statement {
        // WGSL's exchange may fail for no reason.
        Statement::Let(register, _, Expression::Swap(space, index, values)) => format!(
            "var v{register} = {expected}; loop {{ \
             let swap = atomicCompareExchangeWeak(&{}, {}); v{register} = swap.old_value; \
             if (swap.exchanged || v{register} != {expected}) {{ break; }} }}",
            place(space, index),
            list(&values),
            expected = value(values[0]),
        ),
        Statement::Let(register, ty, computed) => {
            format!("let v{register} = {};", expression(module, ty, computed))
        }
        Statement::Declare(register, a) => format!("var v{register} = {};", value(a)),
        Statement::Assign(register, a) => format!("v{register} = {};", value(a)),
        Statement::Store(space, index, ref lanes) if module.atomic.contains(&space) => {
            format!("atomicStore(&{}, {});", place(space, index), whole(lanes))
        }
        Statement::Store(space, index, ref lanes) => {
            format!("{} = {};", place(space, index), whole(lanes))
        }
        Statement::AtomicAddVector(..) => unreachable!("WGSL has no atomics on vectors"),
        Statement::Multiply(..)
        | Statement::WarpBarrier
        | Statement::Release(..)
        | Statement::Prefetch(..)
        | Statement::Send(..)
        | Statement::ClusterBarrier => {
            unreachable!("only PTX has it")
        }
        Statement::If(condition, _) => format!("if ({}) {{", value(condition)),
        Statement::Loop(_) => "loop {".into(),
        Statement::BreakUnless(condition) => format!("if (!{}) {{ break; }}", value(condition)),
        Statement::Barrier => "workgroupBarrier();".into(),
    }
}

fn expression(module: &Module, ty: Type, expression: Expression) -> String {
    match expression {
        Expression::Unary(op, a) => unary(op, ty, &value(a)),
        Expression::Binary(op, a, b) => binary(op, a.ty, &value(a), &value(b)),
        Expression::MulAdd(a, b, c) => format!("fma({})", list(&[a, b, c])),
        Expression::Select(condition, a, b) => format!("select({})", list(&[b, a, condition])),
        Expression::Call(number, a, b) => {
            format!("{}{number}({})", module.routines[number].name, list(&[a, b]))
        }
        Expression::Load(space, index) if module.atomic.contains(&space) => {
            format!("atomicLoad(&{})", place(space, index))
        }
        Expression::Load(space, index) => place(space, index),
        Expression::Lane(vector, lane) => format!("{}.{}", value(vector), LANES[lane]),
        Expression::Read(register) => format!("v{register}"),
        Expression::Warp(Warp::Exchange(bits), a) => {
            format!("subgroupShuffleXor({}, {bits}u)", value(a))
        }
        Expression::LoadRun(..) | Expression::Acquire(..) | Expression::Warp(..) => {
            unreachable!("only PTX has it")
        }
        Expression::Swap(..) => unreachable!("it takes a statement of its own"),
        Expression::Atomic(op, space, index, a) => {
            let function = match op {
                Atomic::Add => "atomicAdd",
                Atomic::Max => "atomicMax",
                Atomic::And => "atomicAnd",
                Atomic::Or => "atomicOr",
            };
            format!("{function}(&{}, {})", place(space, index), value(a))
        }
    }
}

fn unary(op: Unary, to: Type, a: &str) -> String {
    let function = match op {
        Unary::Neg => return format!("-{a}"),
        Unary::Not => return format!("!{a}"),
        Unary::Cast => &scalar_name(to),
        Unary::Bitcast => &format!("bitcast<{}>", scalar_name(to)),
        Unary::WidenHalf => unreachable!("not every adapter converts halves"),
        Unary::Abs => "abs",
        Unary::Sqrt => "sqrt",
        Unary::InverseSqrt => "inverseSqrt",
        Unary::Floor => "floor",
        Unary::Round => "round",
        Unary::CountOnes => "countOneBits",
    };
    format!("{function}({a})")
}

fn binary(op: Binary, ty: Type, a: &str, b: &str) -> String {
    let symbol = match op {
        Binary::MulHigh => return format!("mul_high({a}, {b})"),
        Binary::Min => return format!("min({a}, {b})"),
        Binary::Max => return format!("max({a}, {b})"),
        Binary::PackHalves => unreachable!("not every adapter converts halves"),
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::Div => "/",
        Binary::And if ty == Type::Bool => "&&",
        Binary::Or if ty == Type::Bool => "||",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::ShiftLeft => "<<",
        Binary::ShiftRight => ">>",
        Binary::Less => "<",
        Binary::LessEqual => "<=",
        Binary::Equal => "==",
    };
    format!("{a} {symbol} {b}")
}

fn value(Value { ty, origin }: Value) -> String {
    let constant = match origin {
        Origin::Register(register) => return format!("v{register}"),
        Origin::Parameter(slot) => return format!("parameters.p{slot}"),
        Origin::Thread => return "thread".into(),
        Origin::Group => return "group".into(),
        Origin::Constant(constant) => constant,
    };
    let real = f64::from_bits(constant as u64);
    let signed = |digits| if real.is_sign_negative() { format!("({digits})") } else { digits };
    match ty {
        Type::Bool => (constant != 0).to_string(),
        // The shortest digits that give this very number of the type.
        Type::F32 => signed(format!("{:?}f", real as f32)),
        Type::F64 => signed(format!("{real:?}lf")),
        Type::I32 if constant >= 0 => format!("{constant}i"),
        Type::U32 => format!("{constant}u"),
        Type::U64 => format!("{}lu", constant as u64),
        // The most negative number has no literal.
        _ if constant == i64::MIN => format!("i64({} - 1)", constant + 1),
        _ => format!("{}({constant})", scalar_name(ty)),
    }
}

fn list(values: &[Value]) -> String {
    Vec::from_iter(values.iter().copied().map(value)).join(", ")
}

/// A scalar, or the vector of several.
fn whole(lanes: &[Value]) -> String {
    match *lanes {
        [scalar] => value(scalar),
        _ => format!(
            "{}({})",
            type_name(Element { ty: lanes[0].ty, lanes: lanes.len() }),
            list(lanes)
        ),
    }
}

fn place(space: Space, index: Value) -> String {
    format!("{}[{}]", array(space), value(index))
}

fn array(space: Space) -> String {
    match space {
        Space::Binding(slot) => format!("global{slot}"),
        Space::Shared(slot) => format!("shared{slot}"),
    }
}

fn scalar_name(ty: Type) -> String {
    format!("{ty:?}").to_lowercase()
}

fn type_name(Element { ty, lanes }: Element) -> String {
    if lanes == 1 { scalar_name(ty) } else { format!("vec{lanes}<{}>", scalar_name(ty)) }
}
