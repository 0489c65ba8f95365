//! Cuts a formula that reads more than one kernel can bind into several that fit.

use std::cmp::Reverse;

use gridwave_hal::{Formula, Node, Op, Operand, Region, View};
use smallvec::SmallVec;

use super::term::Term;
use crate::shape::stretched;
use crate::{Device, Result};

/// The operands and scalars whose layouts and values fit a GPU kernel's parameter block.
const MAX_OPERANDS: usize = 24;
const MAX_SCALARS: usize = 96;

/// A node of the formula being split, with the distinct operands and scalars that it depends on.
struct Part {
    term: Term,
    leaves: Vec<Term>,
}

impl Part {
    fn leaf(term: Term) -> Self {
        Self { leaves: vec![term.clone()], term }
    }

    fn joined(node: Node, parts: &[Option<Part>], tables: &[Operand], device: &Device) -> Self {
        let arguments = || node.op.arguments().flat_map(|id| &parts[id]);
        let mut leaves: Vec<_> = arguments().flat_map(|part| part.leaves.clone()).collect();
        leaves.sort_by_key(Term::identity);
        leaves.dedup_by_key(|leaf| leaf.identity());
        let term = match (node.op, arguments().next()) {
            (Op::Lookup(table, _), Some(index)) => {
                leaves.push(Term::operand(tables[table].clone(), device));
                index.term.entries_of(tables[table].clone(), device)
            }
            (op, _) => Term::apply(op, node.dtype, arguments().map(|part| &part.term)),
        };
        Self { term, leaves }
    }
}

impl Device {
    /// Whether one operation may read all of `formulas`.
    pub(crate) fn can_bind(&self, formulas: &[&Formula]) -> bool {
        let scalars = formulas.iter().map(|formula| formula.scalars.len()).sum();
        self.has_room(formulas.iter().flat_map(|formula| formula.inputs()), scalars)
    }

    /// Computes some of `formulas` into arrays, the most demanding first, until one operation may
    /// read them all.
    pub(crate) fn fit_together(&self, formulas: &mut [&mut Formula]) -> Result<()> {
        formulas.sort_by_key(|formula| Reverse(formula.operands.len() + formula.scalars.len()));
        for number in 0..formulas.len() {
            if !self.can_bind(&formulas.iter().map(|formula| &**formula).collect::<Vec<_>>()) {
                *formulas[number] = Formula::array(self.evaluate_distinct(formulas[number])?);
            }
        }
        Ok(())
    }

    /// A formula with the values of `source` that the device can bind. Whenever a node would need
    /// too much, its most demanding argument is computed into a temporary array.
    pub(super) fn split(&self, source: &Formula) -> Result<Formula> {
        let mut last_reader = vec![0; source.program.len()];
        for (id, node) in source.program.iter().enumerate() {
            node.op.arguments().for_each(|argument| last_reader[argument] = id);
        }
        let mut parts: Vec<Option<Part>> = Vec::with_capacity(source.program.len());
        for (id, node) in source.program.iter().enumerate() {
            let part = match node.op {
                Op::Operand(slot) => Part::leaf(Term::operand(source.operands[slot].clone(), self)),
                Op::Scalar(slot) => Part::leaf(Term::scalar(source.scalars[slot], node.dtype)),
                op => loop {
                    let part = Part::joined(*node, &parts, &source.tables, self);
                    if self.can_bind_leaves(&part.leaves) {
                        break part;
                    }
                    let demand = |&id: &usize| parts[id].as_ref().map(|part| part.leaves.len());
                    let largest = op.arguments().max_by_key(demand);
                    if let Some(part) = largest.and_then(|id| parts[id].as_mut()) {
                        *part = Part::leaf(self.precompute(&part.term, &source.shape)?);
                    }
                },
            };
            parts.push(Some(part));
            // Letting go of a part frees the temporary arrays that only it reads.
            for argument in node.op.arguments().filter(|&argument| last_reader[argument] == id) {
                parts[argument] = None;
            }
        }
        let result = parts.pop().flatten().expect("no node reads the last one");
        result.term.reflatten(&source.shape)
    }

    fn precompute(&self, term: &Term, shape: &[usize]) -> Result<Term> {
        Ok(Term::operand(self.evaluate_distinct(&term.reflatten(shape)?)?.into(), self))
    }

    /// The values of `formula` as an array, which is broadcast on the axes where they do not vary.
    fn evaluate_distinct(&self, formula: &Formula) -> Result<View> {
        let shape = &formula.shape;
        let varies = |axis: usize| formula.operands.iter().any(|o| o.layout.strides[axis] != 0);
        let distinct: Region =
            (0..shape.len()).map(|axis| 0..if varies(axis) { shape[axis] } else { 1 }).collect();
        let values = self.evaluate(&formula.restricted(&distinct))?;
        Ok(View { layout: stretched(&values.layout, shape)?, ..values })
    }

    fn can_bind_leaves(&self, leaves: &[Term]) -> bool {
        let operands = leaves.iter().filter_map(Term::as_operand);
        self.has_room(operands.clone(), leaves.len() - operands.count())
    }

    fn has_room<'a>(&self, operands: impl Iterator<Item = &'a Operand>, scalars: usize) -> bool {
        let mut buffers = SmallVec::<[_; MAX_OPERANDS]>::new();
        for (earlier, operand) in operands.enumerate() {
            if earlier == MAX_OPERANDS {
                return false;
            }
            // A complex array and the view of its real parts are bound apart.
            let Some(buffer) = &operand.buffer else { continue };
            if !buffers.iter().any(|&(seen, dtype)| buffer.is(seen) && dtype == operand.dtype) {
                buffers.push((buffer, operand.dtype));
            }
        }
        scalars <= MAX_SCALARS && buffers.len() <= self.properties().max_arrays
    }
}
