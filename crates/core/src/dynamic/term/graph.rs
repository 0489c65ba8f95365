//! The graph behind an expression, with its types known at run time.

use std::sync::Arc;

use gridwave_hal::{BinaryOp, DType, Op, Operand, Scalar, UnaryOp};
use smallvec::{SmallVec, smallvec};

use super::reach::Reach;
use crate::error::invalid;
use crate::{Device, Error};

/// Tells one call of a callback from every other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ScopeId(pub u64);

/// An [`Expr`](crate::Expr) of any type: a node and all that it reads. Clones share it.
#[derive(Clone)]
pub struct Term(Arc<Node>);

struct Node {
    kind: Kind,
    dtype: DType,
    reach: Reach,
    arguments: SmallVec<[Term; 3]>,
}

pub(super) enum Kind {
    /// An array on a device.
    Array(Operand, Device),
    /// The index of the element that a callback is handed.
    Index(Operand, ScopeId),
    /// The element that a callback is handed.
    Value(ScopeId),
    /// The entry of a table on a device, at its argument.
    Lookup(Operand, Device),
    /// Its argument, which is the frequency of that element along this axis.
    Frequency(usize),
    Scalar(Scalar),
    /// A function of the node's arguments, in their order. The op's own node numbers mean nothing.
    Apply(Op),
    /// A mistake, which waits for evaluation so that building an expression cannot fail.
    Invalid(Error),
}

impl Term {
    pub(super) fn leaf(kind: Kind, dtype: DType) -> Self {
        let reach = match kind {
            Kind::Scalar(Scalar::Int(value)) => Reach::of_constant(value),
            _ => Reach::of_data(dtype),
        };
        Self::bounded_leaf(kind, dtype, reach)
    }

    pub(super) fn bounded_leaf(kind: Kind, dtype: DType, reach: Reach) -> Self {
        Self(Arc::new(Node { kind, dtype, reach, arguments: SmallVec::new() }))
    }

    /// The same values, marked as a callback's frequency along `axis`.
    pub(crate) fn marked_as_frequency(self, axis: usize) -> Self {
        let (kind, dtype, reach) = (Kind::Frequency(axis), self.dtype(), self.reach());
        Self(Arc::new(Node { kind, dtype, reach, arguments: smallvec![self] }))
    }

    pub(crate) fn operand(operand: Operand, device: &Device) -> Self {
        let dtype = operand.dtype;
        Self::leaf(Kind::Array(operand, device.clone()), dtype)
    }

    /// The entries of `table` at these `U32` values, as in [`Op::Lookup`].
    pub(crate) fn entries_of(&self, table: Operand, device: &Device) -> Self {
        let (dtype, reach) = (table.dtype, Reach::of_data(table.dtype));
        let kind = Kind::Lookup(table, device.clone());
        Self(Arc::new(Node { kind, dtype, reach, arguments: smallvec![self.clone()] }))
    }

    /// The same value at every index.
    pub fn scalar(scalar: Scalar, dtype: DType) -> Self {
        Self::leaf(Kind::Scalar(scalar), dtype)
    }

    pub(crate) fn invalid(error: Error, dtype: DType) -> Self {
        Self::leaf(Kind::Invalid(error), dtype)
    }

    pub(crate) fn apply<'a>(
        op: Op,
        dtype: DType,
        arguments: impl IntoIterator<Item = &'a Self>,
    ) -> Self {
        let arguments: SmallVec<[Self; 3]> = arguments.into_iter().cloned().collect();
        let reach = Reach::of_result(op, dtype, |place| arguments[place].reach());
        Self(Arc::new(Node { kind: Kind::Apply(op), dtype, reach, arguments }))
    }

    pub(crate) fn unary(&self, op: UnaryOp) -> Self {
        let dtype = self.dtype();
        let result = match (op, dtype.precision()) {
            (UnaryOp::Conj, _) if !dtype.is_complex() => return self.clone(),
            (UnaryOp::Abs, _) if dtype == DType::U32 => return self.clone(),
            (UnaryOp::Neg, _) if dtype == DType::U32 => {
                return Self::scalar(Scalar::Int(0), dtype).binary(BinaryOp::Sub, self);
            }
            (UnaryOp::Abs | UnaryOp::Re | UnaryOp::Im, Some(precision)) => precision.real(),
            _ => dtype,
        };
        Self::apply(Op::Unary(op, 0), result, [self])
    }

    /// Both sides have one type, or one is complex and the other real in the same precision.
    pub(crate) fn binary(&self, op: BinaryOp, right: &Self) -> Self {
        let dtype = self.dtype();
        let is_mixed = dtype != right.dtype();
        let result = match op {
            BinaryOp::Mul | BinaryOp::Div if dtype.is_complex() => dtype,
            BinaryOp::Mul if is_mixed => return right.binary(op, self),
            _ if is_mixed => return self.to_complex().binary(op, &right.to_complex()),
            BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Equal => DType::Bool,
            BinaryOp::Complex => complex_form(dtype),
            _ => dtype,
        };
        Self::apply(Op::Binary(op, 0, 0), result, [self, right])
    }

    pub(crate) fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        Self::apply(Op::Select(0, 0, 0), if_true.dtype(), [self, if_true, if_false])
    }

    /// As [`Expr::cast`](crate::Expr::cast).
    pub fn cast(&self, dtype: DType) -> Self {
        let from = self.dtype();
        if from == dtype {
            self.clone()
        } else if from.is_complex() && !dtype.widened().is_complex() {
            let remedy = "take re(), im() or abs() first";
            let error = invalid!("a cast of {from} to {dtype} would drop a part; {remedy}");
            Self::invalid(error, dtype)
        } else {
            Self::apply(Op::Cast(0), dtype, [self])
        }
    }

    /// A real or complex term as a complex one.
    pub(crate) fn to_complex(&self) -> Self {
        self.cast(complex_form(self.dtype()))
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The array and its device, if the term only reads one.
    pub(crate) fn as_array(&self) -> Option<(&Operand, &Device)> {
        if let Kind::Array(operand, device) = self.kind() { Some((operand, device)) } else { None }
    }

    /// The value, if the term is only a scalar.
    pub(crate) fn as_scalar(&self) -> Option<Scalar> {
        if let Kind::Scalar(value) = self.kind() { Some(*value) } else { None }
    }

    pub(crate) fn as_operand(&self) -> Option<&Operand> {
        match self.kind() {
            Kind::Array(operand, _) | Kind::Index(operand, _) => Some(operand),
            _ => None,
        }
    }

    /// The same for clones, and different for any other living term.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// False only if a walk over a graph can reach this term by one path at most.
    pub(super) fn may_be_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Whether integer arithmetic on indices or on narrow data may need a wider type than this.
    pub fn outgrows_its_type(&self) -> bool {
        self.reach().outgrows_its_type()
    }

    pub(super) fn reach(&self) -> Reach {
        self.0.reach
    }

    pub(super) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub(super) fn arguments(&self) -> &[Self] {
        &self.0.arguments
    }
}

fn complex_form(dtype: DType) -> DType {
    dtype.precision().map_or(dtype, |precision| precision.complex())
}

// The drop that the compiler writes recurses, and a long chain would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        while let Some(argument) = self.arguments.pop() {
            if let Some(mut node) = Arc::into_inner(argument.0) {
                self.arguments.append(&mut node.arguments);
            }
        }
    }
}
