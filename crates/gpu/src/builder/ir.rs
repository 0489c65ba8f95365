//! What the builder records and the renderers print: structured code in single assignment form.

use foldhash::{HashMap, HashSet};
use gridwave_hal::Precision;
use smallvec::SmallVec;

/// The type of a scalar. `U8` and `U16` exist only in PTX, and only to be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    U8,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Type {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 => 1,
            Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// The unsigned type that holds this one's bits.
    pub fn unsigned(self) -> Self {
        if self.size() == 8 { Self::U64 } else { Self::U32 }
    }
}

impl From<Precision> for Type {
    fn from(precision: Precision) -> Self {
        match precision {
            Precision::Single => Self::F32,
            Precision::Double => Self::F64,
        }
    }
}

/// What one index of a memory holds: a scalar, or a vector of 2 or 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub ty: Type,
    pub lanes: usize,
}

impl Element {
    pub fn size(self) -> usize {
        self.ty.size() * self.lanes
    }
}

/// Numbers both single assignments and variables.
pub type Register = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Register(Register),
    /// A field of the parameter block.
    Parameter(usize),
    /// The thread's number in its workgroup.
    Thread,
    /// The workgroup's number.
    Group,
    /// An integer, or the bits of a real number as an `f64`.
    Constant(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub ty: Type,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    Sqrt,
    InverseSqrt,
    Floor,
    /// To the even one of two.
    Round,
    /// Of a `U32`, in that type.
    CountOnes,
    /// A conversion to the result's type. A real argument must be within its range.
    Cast,
    /// The same bits in the result's type.
    Bitcast,
    /// The `F32` with the value of the `f16` in the lower bits of a `U32`. Only PTX has it.
    WidenHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The upper half of the product of two `U32`.
    MulHigh,
    Div,
    Min,
    Max,
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Equal,
    /// The `U32` that holds the nearest `f16` to each of two `F32`, the first in its lower bits. Only
    /// PTX has it.
    PackHalves,
}

/// What the threads of a warp do together, with a `U32`. WGSL has only the exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Warp {
    /// Gives the value of the thread whose number differs in these bits.
    Exchange(usize),
    Greatest,
    /// Gives a bit for each thread's `Bool`.
    Votes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Max,
    And,
    Or,
}

/// An array that a kernel indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Binding(usize),
    Shared(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// `a * b + c`, with one rounding where the device can.
    MulAdd(Value, Value, Value),
    Select(Value, Value, Value),
    /// The routine with this number. Several results are a vector.
    Call(usize, Value, Value),
    /// A whole element, which may be a vector.
    Load(Space, Value),
    /// So many scalars of an array of them, as a vector that is aligned. Only PTX has it.
    LoadRun(Space, Value, usize),
    /// A counter, with all that was written before each [`Statement::Release`] that it counts. Only PTX has it.
    Acquire(Space, Value),
    Warp(Warp, Value),
    /// One scalar of a vector.
    Lane(Value, usize),
    /// The present value of a variable.
    Read(Register),
    /// Gives the old value.
    Atomic(Atomic, Space, Value, Value),
    /// If the element at an index is the first value, it becomes the second. Gives the old value.
    Swap(Space, Value, [Value; 2]),
}

pub type Lanes = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub enum Statement {
    Let(Register, Type, Expression),
    Declare(Register, Value),
    Assign(Register, Value),
    Store(Space, Value, Lanes),
    /// Adds a vector of `f32` in one atomic operation.
    AtomicAddVector(Space, Value, Lanes),
    /// Makes the register a vector: a thread's share of a warp's product of the first two matrices, plus
    /// the third. Factors in words are pairs of `f16`.
    Multiply(Register, [Lanes; 3]),
    If(Value, Vec<Statement>),
    Loop(Vec<Statement>),
    BreakUnless(Value),
    Barrier,
    WarpBarrier,
    /// Adds 1 to a counter, once all earlier writes can be seen. This and the rest exist only in PTX.
    Release(Space, Value),
    /// Asks for the line of an element in the second-level cache.
    Prefetch(Space, Value),
    /// A store to the shared memory of a workgroup of the cluster: its rank, and the index.
    Send(Space, [Value; 2], Lanes),
    ClusterBarrier,
}

/// The declaration of a bound buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    pub element: Element,
    pub writable: bool,
    /// Whether each element is touched once, so that caches should drop it first.
    pub is_streamed: bool,
}

/// The declaration of an array in shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    pub element: Element,
    pub len: usize,
}

impl Shared {
    /// Every array starts on a boundary that suits any element.
    pub fn bytes(self) -> usize {
        (self.element.size() * self.len).next_multiple_of(32)
    }
}

/// A function of two real numbers, which touches no memory.
#[derive(Debug)]
pub struct Routine {
    pub name: &'static str,
    /// Whether it seldom runs.
    pub is_rare: bool,
    pub inputs: [Value; 2],
    pub body: Vec<Statement>,
    pub results: Lanes,
}

/// A whole kernel.
#[derive(Debug, Default)]
pub struct Module {
    pub name: &'static str,
    pub threads: usize,
    pub residents: usize,
    pub cluster: usize,
    pub globals: Vec<Global>,
    /// The first is the number of workgroups. Where launches are cut, the second is that of the first workgroup.
    pub parameters: Vec<Type>,
    pub shared: Vec<Shared>,
    /// Every type that the kernel declares or computes in.
    pub types: HashSet<Type>,
    /// The arrays that atomic operations touch.
    pub atomic: HashSet<Space>,
    /// Whether the threads of a subgroup exchange values.
    pub has_exchanges: bool,
    /// For each type, the shared array through which threads stand in for a warp.
    pub boards: HashMap<Type, Space>,
    /// Each calls only earlier ones.
    pub routines: Vec<Routine>,
    pub body: Vec<Statement>,
}

impl Module {
    pub fn element(&self, space: Space) -> Element {
        match space {
            Space::Binding(slot) => self.globals[slot].element,
            Space::Shared(slot) => self.shared[slot].element,
        }
    }
}

impl Expression {
    fn has_effect(self) -> bool {
        matches!(self, Self::Atomic(..) | Self::Swap(..))
    }

    fn operands(self) -> Lanes {
        match self {
            Self::Read(_) => Lanes::new(),
            Self::Unary(_, a)
            | Self::Load(_, a)
            | Self::LoadRun(_, a, _)
            | Self::Acquire(_, a)
            | Self::Lane(a, _)
            | Self::Warp(_, a) => [a][..].into(),
            Self::Binary(_, a, b) | Self::Call(_, a, b) | Self::Atomic(_, _, a, b) => {
                [a, b][..].into()
            }
            Self::Select(a, b, c) | Self::MulAdd(a, b, c) | Self::Swap(_, a, [b, c]) => {
                [a, b, c][..].into()
            }
        }
    }
}

/// Drops the assignments that nothing reads. `live` holds the origins that later code reads.
pub fn prune(block: &mut Vec<Statement>, live: &mut HashSet<Origin>) {
    block.reverse();
    block.retain_mut(|statement| {
        let read = match statement {
            Statement::Let(register, _, expression) => {
                if !expression.has_effect() && !live.contains(&Origin::Register(*register)) {
                    return false;
                }
                expression.operands()
            }
            Statement::Declare(_, a)
            | Statement::Assign(_, a)
            | Statement::BreakUnless(a)
            | Statement::Prefetch(_, a)
            | Statement::Release(_, a) => [*a][..].into(),
            Statement::Store(_, index, lanes) | Statement::AtomicAddVector(_, index, lanes) => {
                lanes.iter().copied().chain([*index]).collect()
            }
            Statement::Send(_, place, lanes) => lanes.iter().chain(&*place).copied().collect(),
            Statement::If(condition, body) => {
                prune(body, live);
                [*condition][..].into()
            }
            Statement::Loop(body) => {
                prune(body, live);
                Lanes::new()
            }
            Statement::Multiply(_, matrices) => matrices.iter().flatten().copied().collect(),
            Statement::Barrier | Statement::WarpBarrier | Statement::ClusterBarrier => Lanes::new(),
        };
        live.extend(read.iter().map(|value| value.origin));
        true
    });
    block.reverse();
}
