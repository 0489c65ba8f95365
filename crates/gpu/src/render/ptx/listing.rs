//! The instructions of one function, without those that repeat another or that nothing reads.

use std::fmt::{self, Arguments, Display};

use foldhash::HashMap;

use crate::builder::Type;

/// A kind of register. Registers are plain bits, so reading them as another type costs nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bank {
    Predicate,
    Word,
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(Bank, usize),
    /// As in [`crate::builder::ir::Origin::Constant`].
    Constant(Type, i64),
}

struct Line {
    text: String,
    /// The register that it assigns, and what takes its place if nothing reads that.
    result: Option<(usize, String)>,
}

#[derive(Default)]
pub struct Listing {
    lines: Vec<Line>,
    /// Registers and labels are numbered together.
    names: usize,
    /// The results of the pure instructions in the open blocks, by their text.
    known: HashMap<String, Operand>,
    /// Those texts, in their order.
    history: Vec<String>,
}

impl Bank {
    const ALL: [Self; 3] = [Self::Predicate, Self::Word, Self::Double];

    pub fn of(ty: Type) -> Self {
        match ty.size() {
            _ if ty == Type::Bool => Self::Predicate,
            8 => Self::Double,
            _ => Self::Word,
        }
    }

    pub fn type_name(self) -> &'static str {
        ["pred", "b32", "b64"][self as usize]
    }

    fn prefix(self) -> &'static str {
        ["%p", "%r", "%d"][self as usize]
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(bank, number) => write!(f, "{}{number}", bank.prefix()),
            Self::Constant(Type::F32, bits) => {
                write!(f, "0f{:08X}", (f64::from_bits(bits as u64) as f32).to_bits())
            }
            Self::Constant(Type::F64, bits) => write!(f, "0d{bits:016X}"),
            Self::Constant(Type::U64 | Type::I64, integer) => write!(f, "{integer:#x}"),
            Self::Constant(_, integer) => write!(f, "{integer}"),
        }
    }
}

impl Listing {
    /// A number that no register or label has yet.
    pub fn name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    pub fn register(&mut self, bank: Bank) -> Operand {
        Operand::Register(bank, self.name())
    }

    /// A line that always stays.
    pub fn effect(&mut self, line: Arguments<'_>) {
        self.lines.push(Line { text: line.to_string(), result: None });
    }

    /// The result of an instruction that runs here, unless nothing reads it.
    pub fn fresh(&mut self, bank: Bank, code: Arguments<'_>, sources: Arguments<'_>) -> Operand {
        self.fresh_or(bank, code, sources, String::new())
    }

    /// The same, with a line for the case that it is `unread`.
    pub fn fresh_or(
        &mut self,
        bank: Bank,
        code: Arguments<'_>,
        sources: Arguments<'_>,
        unread: String,
    ) -> Operand {
        let result = self.register(bank);
        self.lines.push(Line {
            text: format!("{code} {result}, {sources};"),
            result: Some((self.names, unread)),
        });
        result
    }

    /// The same for an instruction whose result, if an open block has it already, is still good.
    pub fn pure(&mut self, bank: Bank, code: Arguments<'_>, sources: Arguments<'_>) -> Operand {
        let key = format!("{code} {sources}");
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let result = self.fresh(bank, code, sources);
        self.history.push(key.clone());
        self.known.insert(key, result);
        result
    }

    /// Gives what [`Self::close_block`] takes.
    pub fn open_block(&self) -> usize {
        self.history.len()
    }

    pub fn close_block(&mut self, start: usize) {
        for key in self.history.drain(start..) {
            self.known.remove(&key);
        }
    }

    /// The function's body, with its braces.
    pub fn finish(mut self) -> String {
        // A register that only one line assigns is read only after it, also in a loop.
        let mut is_read = vec![false; self.names + 1];
        for Line { text, result } in self.lines.iter_mut().rev() {
            if let Some((_, unread)) = result.take().filter(|result| !is_read[result.0]) {
                *text = unread;
            }
            for name in text.split('%').skip(1) {
                let digits = name[1..].bytes().take_while(u8::is_ascii_digit);
                is_read[digits.fold(0, |number, digit| 10 * number + usize::from(digit - b'0'))] =
                    true;
            }
        }
        let mut text = String::from("{\n");
        for bank in Bank::ALL {
            text += &format!(".reg .{} {}<{}>;\n", bank.type_name(), bank.prefix(), is_read.len());
        }
        text.extend(
            self.lines
                .iter()
                .filter(|line| !line.text.is_empty())
                .flat_map(|line| [&line.text, "\n"]),
        );
        text + "ret;\n}\n"
    }
}

/// The `operands`, with commas between them.
pub fn list(operands: &[Operand]) -> String {
    Vec::from_iter(operands.iter().map(Operand::to_string)).join(", ")
}
