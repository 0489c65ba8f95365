//! The expression IR: the structure of a formula, without its arrays and scalars.

use crate::DType;

/// The most nodes in a user's expression.
pub const MAX_NODES: usize = 4096;

/// The position of an earlier node in its [`Program`].
pub type NodeId = usize;

/// A function of one value. The result has the argument's type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Of a signed integer (wrapping), real or complex value.
    Neg,
    /// Of a signed integer (wrapping) or real value, or the real modulus of a complex one, which
    /// does not overflow on the way.
    Abs,
    /// Of a complex value.
    Conj,
    /// The real part of a complex value.
    Re,
    /// The imaginary part of a complex value.
    Im,
    /// Of a real value.
    Sqrt,
    /// Of a real or complex value.
    Exp,
    /// Of a real value.
    Sin,
    /// Of a real value.
    Cos,
    /// Of a real value.
    Floor,
    /// The nearest whole number to a real value, and the even one of two.
    Round,
    /// `exp(x) - 1` of a real value, accurate near 0.
    ExpM1,
    /// Of a real value. Like the other logarithms, it is minus infinity at 0 and NaN below.
    Ln,
    /// `ln(1 + x)` of a real value, accurate near 0.
    Ln1p,
    /// Of a real value, and exact at powers of two.
    Log2,
    /// Of a real value.
    Log10,
    /// Of a bool.
    Not,
}

/// A function of two values of one type. The result has that type unless stated.
///
/// Integer arithmetic wraps, and is defined on `I32`, `U32` and `I64`. The narrow types are only
/// read, cast, selected and stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// Of integer, real or complex values.
    Add,
    /// Of integer, real or complex values.
    Sub,
    /// Of integer, real or complex values, or a complex left value times a real right one.
    Mul,
    /// Of real or complex values, or a complex left value over a real right one. A complex divisor
    /// is scaled first, so that its squared modulus does not overflow. The quotient of integers is
    /// rounded towards zero, and is 0 for a divisor of 0.
    Div,
    /// The exact remainder of integer or real values, with the sign of the left. For a divisor of 0 it
    /// is 0 or NaN.
    Rem,
    /// The lesser of two integer or real values. NaN if either is.
    Min,
    /// Likewise, the greater.
    Max,
    /// The magnitude of the left real value with the sign bit of the right.
    CopySign,
    /// The left real value to the power of the right, with the special cases of C's `pow`.
    Pow,
    /// The angle of the point whose `y` is the left real value and whose `x` is the right, with the
    /// special cases of C's `atan2`.
    Atan2,
    /// The complex value with these real and imaginary parts.
    Complex,
    /// The product of two finite real values less its whole turns: an angle from `-pi` to `pi`, in
    /// the node's own real type. Each value may have either precision, and the product is exact, so
    /// only the angle is rounded. It is also off by up to 1e-31 of the product. A device without
    /// `f64` can still hand this operation `F64` operands and scalars.
    Phase,
    /// A bool, of integer or real values. False if either is NaN.
    Less,
    /// A bool, of integer or real values. False if either is NaN.
    LessEqual,
    /// A bool, of integer, real or complex values. False if either is NaN.
    Equal,
    /// Of bools.
    And,
    /// Of bools.
    Or,
}

/// How a node gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The element of this operand at the current index.
    Operand(usize),
    /// This scalar.
    Scalar(usize),
    /// The value that the operation hands to a store callback or a filter's response.
    Value,
    /// The entry of this table at a `U32` node, or the last entry if there is no such one.
    Lookup(usize, NodeId),
    /// A function of one node.
    Unary(UnaryOp, NodeId),
    /// A function of two nodes.
    Binary(BinaryOp, NodeId, NodeId),
    /// The second node where the first is true, and otherwise the third.
    Select(NodeId, NodeId, NodeId),
    /// A conversion to this node's type, as Rust's `as`: integers wrap, and reals truncate and
    /// saturate with NaN as 0. Anything but a complex value becomes a bool by being non-zero, and
    /// a complex value with a zero imaginary part. A complex value becomes only another one. A half
    /// is the nearest, and the even one of two.
    Cast(NodeId),
}

impl Op {
    /// The nodes that this one reads.
    pub fn arguments(self) -> impl Iterator<Item = NodeId> {
        let (ids, count) = match self {
            Self::Operand(_) | Self::Scalar(_) | Self::Value => ([0; 3], 0),
            Self::Lookup(_, a) | Self::Unary(_, a) | Self::Cast(a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) => ([a, b, c], 3),
        };
        ids.into_iter().take(count)
    }

    /// The same operation on other nodes.
    pub fn map_arguments(self, new: impl Fn(NodeId) -> NodeId) -> Self {
        match self {
            Self::Operand(_) | Self::Scalar(_) | Self::Value => self,
            Self::Lookup(table, a) => Self::Lookup(table, new(a)),
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Cast(a) => Self::Cast(new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
        }
    }
}

/// One typed step of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// How the value is computed.
    pub op: Op,
    /// The type of the value.
    pub dtype: DType,
}

/// Nodes in the order of evaluation. The last one is the result.
pub type Program = smallvec::SmallVec<[Node; 4]>;
