//! Formulas and sinks: what every operation reads and writes.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{BinaryOp, Buffer, DType, Layout, Node, NodeId, Op, Program, Scalar, Shape, View};

/// Something that a formula reads at each index.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The memory to read. With none, the operand's value is the layout's position itself.
    pub buffer: Option<Buffer>,
    /// The type of the value: an integer type where there is no buffer.
    pub dtype: DType,
    /// Has the formula's shape, unless it is a table.
    pub layout: Layout,
}

impl Operand {
    /// The operand as an array, unless it is an index.
    pub fn view(&self) -> Option<View> {
        let buffer = self.buffer.clone()?;
        Some(View { buffer, dtype: self.dtype, layout: self.layout.clone() })
    }
}

impl From<View> for Operand {
    fn from(view: View) -> Self {
        Self { buffer: Some(view.buffer), dtype: view.dtype, layout: view.layout }
    }
}

/// A value for each index of a shape: a program with its operands and scalars.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formula {
    /// The index space.
    pub shape: Shape,
    /// The structure, which is all that a kernel is compiled for.
    pub program: Program,
    /// What [`Op::Operand`] refers to.
    pub operands: SmallVec<[Operand; 1]>,
    /// What [`Op::Scalar`] refers to.
    pub scalars: SmallVec<[Scalar; 2]>,
    /// What [`Op::Lookup`] refers to: arrays with one axis, of 1 to 2^31 entries.
    pub tables: Vec<Operand>,
}

impl Formula {
    /// A formula with no nodes yet.
    pub fn new(shape: &[usize]) -> Self {
        Self { shape: shape.into(), ..Self::default() }
    }

    /// The elements of an array.
    pub fn array(view: View) -> Self {
        let mut formula = Self::new(&view.layout.shape);
        formula.push_operand(view.into());
        formula
    }

    /// The same value at every index.
    pub fn constant(shape: &[usize], value: Scalar, dtype: DType) -> Self {
        let mut formula = Self::new(shape);
        formula.push_scalar(value, dtype);
        formula
    }

    /// The callback that passes its value on.
    pub fn identity(shape: &[usize], dtype: DType) -> Self {
        let mut formula = Self::new(shape);
        formula.push(Op::Value, dtype);
        formula
    }

    /// Appends a node, which becomes the result.
    pub fn push(&mut self, op: Op, dtype: DType) -> NodeId {
        self.program.push(Node { op, dtype });
        self.result()
    }

    /// Appends a node that reads `operand`.
    pub fn push_operand(&mut self, operand: Operand) -> NodeId {
        debug_assert_eq!(operand.layout.shape, self.shape);
        let dtype = operand.dtype;
        self.operands.push(operand);
        self.push(Op::Operand(self.operands.len() - 1), dtype)
    }

    /// Appends a node that reads `scalar`.
    pub fn push_scalar(&mut self, scalar: Scalar, dtype: DType) -> NodeId {
        self.scalars.push(scalar);
        self.push(Op::Scalar(self.scalars.len() - 1), dtype)
    }

    /// Appends a node that reads `table` at the node `index`.
    pub fn push_lookup(&mut self, table: &Operand, index: NodeId) -> NodeId {
        self.tables.push(table.clone());
        self.push(Op::Lookup(self.tables.len() - 1, index), table.dtype)
    }

    /// The operands, and then the tables.
    pub fn inputs(&self) -> impl Iterator<Item = &Operand> + Clone {
        self.operands.iter().chain(&self.tables)
    }

    /// The node that holds the result.
    pub fn result(&self) -> NodeId {
        self.program.len() - 1
    }

    /// The type of the result.
    pub fn dtype(&self) -> DType {
        self.program[self.result()].dtype
    }

    /// The array, if the formula only reads one.
    pub fn as_array(&self) -> Option<View> {
        match self.program[..] {
            [Node { op: Op::Operand(slot), .. }] => self.operands[slot].view(),
            _ => None,
        }
    }

    /// The same if it also widens the array's halves.
    pub fn as_stored(&self) -> Option<View> {
        match self.program[..] {
            [Node { op: Op::Operand(slot), dtype }, Node { op: Op::Cast(0), .. }]
                if dtype.is_half() =>
            {
                self.operands[slot].view()
            }
            _ => self.as_array(),
        }
    }

    /// Whether the formula only passes its value on.
    pub fn is_identity(&self) -> bool {
        matches!(self.program[..], [Node { op: Op::Value, .. }])
    }

    /// Whether `node` casts an array to its [narrower](DType::narrower) type.
    pub fn narrows(&self, node: Node) -> bool {
        let Op::Cast(argument) = node.op else { return false };
        let Node { op: Op::Operand(slot), dtype } = self.program[argument] else { return false };
        self.operands[slot].buffer.is_some() && dtype.narrower() == Some(node.dtype)
    }

    /// Whether an operand lies in `buffer`.
    pub fn reads(&self, buffer: &Buffer) -> bool {
        self.inputs().flat_map(|operand| &operand.buffer).any(|read| read.is(buffer))
    }

    /// The number of distinct buffers that the formula reads.
    pub fn arrays(&self) -> usize {
        let buffers = || self.inputs().filter_map(|operand| operand.buffer.as_ref());
        buffers().enumerate().filter(|(i, new)| !buffers().take(*i).any(|old| old.is(new))).count()
    }

    /// The formula's values in the type `dtype`, as by [`Op::Cast`].
    pub fn cast(mut self, dtype: DType) -> Self {
        if dtype != self.dtype() {
            self.push(Op::Cast(self.result()), dtype);
        }
        self
    }

    /// The formula times `factor`, which has its shape, and its type or the real form of that.
    pub fn times(mut self, factor: View) -> Self {
        let (value, dtype) = (self.result(), self.dtype());
        let factor = self.push_operand(factor.into());
        self.push(Op::Binary(BinaryOp::Mul, value, factor), dtype);
        self
    }

    /// The formula plus `term`, which has its shape and its type.
    pub fn plus(mut self, term: View) -> Self {
        let (value, dtype) = (self.result(), self.dtype());
        let term = self.push_operand(term.into());
        self.push(Op::Binary(BinaryOp::Add, value, term), dtype);
        self
    }

    /// The real or complex formula times a real number.
    pub fn scaled(mut self, factor: f64) -> Self {
        let (value, dtype) = (self.result(), self.dtype());
        if let Some(precision) = dtype.precision().filter(|_| factor != 1.0) {
            let factor = self.push_scalar(Scalar::Real(factor), precision.real());
            self.push(Op::Binary(BinaryOp::Mul, value, factor), dtype);
        }
        self
    }

    /// The formula whose result is `callback` applied to this one's. Both have one shape.
    pub fn then(mut self, callback: &Self) -> Self {
        let value = self.result();
        let mut moved: SmallVec<[NodeId; 8]> = SmallVec::new();
        for node in &callback.program {
            moved.push(match node.op {
                Op::Value => value,
                Op::Operand(slot) => self.push_operand(callback.operands[slot].clone()),
                Op::Scalar(slot) => self.push_scalar(callback.scalars[slot], node.dtype),
                Op::Lookup(table, index) => self.push_lookup(&callback.tables[table], moved[index]),
                op => self.push(op.map_arguments(|id| moved[id]), node.dtype),
            });
        }
        self
    }

    /// Repeats the formula along a new axis of this `length`, before `axis`.
    pub fn insert_axis(&mut self, axis: usize, length: usize) {
        self.shape.insert(axis, length);
        self.operands.iter_mut().for_each(|operand| operand.layout.insert_axis(axis, length, 0));
    }

    /// Keeps `count` entries of `axis`, as [`Layout::slice`] does.
    pub fn slice(&mut self, axis: usize, first: usize, count: usize, step: isize) {
        self.shape[axis] = count;
        self.operands.iter_mut().for_each(|operand| operand.layout.slice(axis, first, count, step));
    }

    /// The part of the formula inside `region`. Index operands keep their values.
    pub fn restricted(&self, region: &[Range<usize>]) -> Self {
        let mut part = self.clone();
        for (length, range) in part.shape.iter_mut().zip(region) {
            *length = range.len();
        }
        for operand in &mut part.operands {
            operand.layout.restrict(region);
        }
        part
    }
}

/// Where an operation's results go: through a callback, into an array of the callback's shape and
/// type. No two of the array's elements share a position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sink {
    /// Receives each result as [`Op::Value`].
    pub callback: Formula,
    /// Receives the callback's result.
    pub target: View,
}

impl Sink {
    /// Stores results as they are.
    pub fn array(target: View) -> Self {
        Self { callback: Formula::identity(&target.layout.shape, target.dtype), target }
    }

    /// Stores results in the target's type, which may be narrower than that of arithmetic.
    pub fn storing(target: View) -> Self {
        let results = Formula::identity(&target.layout.shape, target.dtype.widened());
        Self { callback: results.cast(target.dtype), target }
    }

    /// The target, if the sink is one that [`Self::storing`] gives.
    pub fn as_stored(&self) -> Option<&View> {
        let narrows = matches!(self.callback.program[..], [Node { op: Op::Value, .. }, Node { op: Op::Cast(0), dtype }] if dtype.is_half());
        (narrows || self.callback.is_identity()).then_some(&self.target)
    }

    /// The sink that first passes each result through `callback`.
    pub fn after(&self, callback: Formula) -> Self {
        Self { callback: callback.then(&self.callback), target: self.target.clone() }
    }

    /// Inserts an axis of length 1 before `axis`.
    pub fn insert_unit_axis(&mut self, axis: usize) {
        self.callback.insert_axis(axis, 1);
        self.target.layout.insert_axis(axis, 1, 0);
    }

    /// The part of the sink inside `region`.
    pub fn restricted(&self, region: &[Range<usize>]) -> Self {
        Self { callback: self.callback.restricted(region), target: self.target.restricted(region) }
    }
}
