//! Turns an expression's graph into a formula, and finds its shape, its device and its mistakes.

use std::collections::HashMap;

use gridwave_hal::{DType, Formula, MAX_NODES, NodeId, Op, Operand, Shape};
use smallvec::{SmallVec, smallvec};

use super::graph::{Kind, ScopeId, Term};
use crate::error::{during, invalid, require};
use crate::shape::{broadcast_shapes, checked_len, stretched_formula};
use crate::{Device, Result};

/// The nodes of a formula that are frequencies, each with its axis.
pub(super) type Frequencies = Vec<(NodeId, usize)>;

/// An operation's input: a formula, and the device of the arrays that it reads.
pub(crate) struct Source {
    pub(crate) device: Device,
    pub(crate) formula: Formula,
}

/// A formula whose operands still have shapes of their own.
pub(super) struct Flat<'a> {
    /// The device of the arrays, if there are any.
    pub(super) device: Option<&'a Device>,
    pub(super) formula: Formula,
    pub(super) frequencies: Frequencies,
    scope: Option<ScopeId>,
    /// The node that reads each operand.
    readers: SmallVec<[NodeId; 8]>,
    value: Option<NodeId>,
}

impl Term {
    /// As [`Expr::shape`](crate::Expr::shape).
    pub fn shape(&self) -> Result<Vec<usize>> {
        during("expr.shape", || Ok(self.flatten(None)?.broadcast()?.shape.to_vec()))
    }

    /// As [`Expr::device`](crate::Expr::device).
    pub fn device(&self) -> Result<Option<&Device>> {
        during("expr.device", || Ok(self.flatten(None)?.device))
    }

    /// The expression as an input, in the shape that its arrays broadcast to.
    pub(crate) fn to_source(&self) -> Result<Source> {
        let flat = self.flatten(None)?;
        let device = flat.device.cloned().ok_or_else(|| {
            invalid!("the expression reads no array, so it has no device; assign it to an array")
        })?;
        Ok(Source { device, formula: flat.broadcast()? })
    }

    /// The same for an input that joins others on `device`, and so may be only a scalar. The two
    /// subjects name it and them in an error.
    pub(crate) fn to_formula_on(
        &self,
        device: &Device,
        subject: &str,
        others: &str,
    ) -> Result<Formula> {
        let flat = self.flatten(None)?;
        flat.device.unwrap_or(device).require_same(subject, device, others)?;
        flat.broadcast()
    }

    /// The formula of a term built from a formula of `shape`, whose size is already checked.
    pub(crate) fn reflatten(&self, shape: &[usize]) -> Result<Formula> {
        stretched_formula(self.walk(None, usize::MAX)?.formula, shape)
    }

    /// Only the placeholders of `scope` may appear.
    pub(super) fn flatten(&self, scope: Option<ScopeId>) -> Result<Flat<'_>> {
        self.walk(scope, MAX_NODES)
    }

    /// Visits each distinct node after its arguments, on a stack of its own, as graphs can be deep.
    fn walk(&self, scope: Option<ScopeId>, limit: usize) -> Result<Flat<'_>> {
        let (formula, frequencies) = (Formula::default(), Frequencies::new());
        let mut flat =
            Flat { device: None, formula, frequencies, scope, readers: smallvec![], value: None };
        let mut shared: HashMap<usize, NodeId> = HashMap::new();
        // Each term on the path from the root, with the number of its arguments entered so far.
        let mut path: SmallVec<[(&Term, usize); 16]> = smallvec![(self, 0)];
        let mut finished: SmallVec<[NodeId; 16]> = smallvec![];
        while let Some((term, entered)) = path.pop() {
            if let Some(argument) = term.arguments().get(entered) {
                path.push((term, entered + 1));
                match shared.get(&argument.identity()) {
                    Some(&id) => finished.push(id),
                    None => path.push((argument, 0)),
                }
                continue;
            }
            let first_argument = finished.len() - entered;
            let id = flat.push(term, &finished[first_argument..])?;
            finished.truncate(first_argument);
            finished.push(id);
            if term.may_be_shared() && !path.is_empty() {
                shared.insert(term.identity(), id);
            }
            require!(
                flat.formula.program.len() <= limit,
                "the expression has more than {limit} nodes; eval a part of it first"
            );
        }
        Ok(flat)
    }
}

impl<'a> Flat<'a> {
    /// The formula in the shape that its operands broadcast to.
    pub(super) fn broadcast(self) -> Result<Formula> {
        let mut shapes = self.formula.operands.iter().map(|operand| &operand.layout.shape);
        let shape = shapes.try_fold(Shape::new(), |all, one| broadcast_shapes(&all, one))?;
        checked_len(&shape)?;
        stretched_formula(self.formula, &shape)
    }

    fn push(&mut self, term: &'a Term, arguments: &[NodeId]) -> Result<NodeId> {
        let dtype = term.dtype();
        Ok(match term.kind() {
            Kind::Array(operand, device) => {
                let first = self.device.get_or_insert(device);
                first.require_same("one array is", device, "another is")?;
                self.read(operand)
            }
            Kind::Lookup(table, device) => {
                let first = self.device.get_or_insert(device);
                first.require_same("one array is", device, "a table is")?;
                self.formula.push_lookup(table, arguments[0])
            }
            Kind::Index(_, scope) | Kind::Value(scope) if Some(*scope) != self.scope => {
                return Err(invalid!(
                    "a callback's value or position is used outside the expression that it \
                     returns; compute sums and other arrays before the call"
                ));
            }
            Kind::Index(operand, _) => self.read(operand),
            Kind::Value(_) => {
                *self.value.get_or_insert_with(|| self.formula.push(Op::Value, dtype))
            }
            // Equal scalars are not merged: the program, and so the kernel, would depend on values.
            Kind::Scalar(scalar) => self.formula.push_scalar(*scalar, dtype),
            Kind::Frequency(axis) => {
                self.frequencies.push((arguments[0], *axis));
                arguments[0]
            }
            Kind::Apply(_) if term.reach().is_wrapped_index() => {
                let wider = if dtype == DType::I32 { "i64 or " } else { "" };
                return Err(invalid!(
                    "arithmetic on a callback's index overflows {dtype}; \
                     first cast the index to {wider}a real type, or to u32 if it is to wrap"
                ));
            }
            Kind::Apply(op) => self.formula.push(with_arguments(*op, arguments), dtype),
            Kind::Invalid(error) => return Err(error.clone()),
        })
    }

    /// The one node that reads `operand`.
    fn read(&mut self, operand: &Operand) -> NodeId {
        let operands = &mut self.formula.operands;
        if let Some(slot) = operands.iter().position(|known| is_same(known, operand)) {
            return self.readers[slot];
        }
        let op = Op::Operand(operands.len());
        operands.push(operand.clone());
        self.readers.push(self.formula.push(op, operand.dtype));
        self.formula.result()
    }
}

fn is_same(a: &Operand, b: &Operand) -> bool {
    let same_memory = match (&a.buffer, &b.buffer) {
        (Some(a), Some(b)) => a.is(b),
        (a, b) => a.is_none() && b.is_none(),
    };
    same_memory && a.dtype == b.dtype && a.layout == b.layout
}

fn with_arguments(op: Op, ids: &[NodeId]) -> Op {
    match op {
        Op::Binary(op, ..) => Op::Binary(op, ids[0], ids[1]),
        Op::Select(..) => Op::Select(ids[0], ids[1], ids[2]),
        op => op.map_arguments(|_| ids[0]),
    }
}
