//! A gather that feeds a scatter, with no array between them: the gather is a formula of look-ups.

use gridwave_hal::scatter::OutOfRange;
use gridwave_hal::{BinaryOp, DType, Layout, Operand, Scalar, Shape, View};

use super::index::Index;
use super::plan::Plan;
use crate::dynamic::destination::Destination;
use crate::dynamic::reduce::Reducer;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::dynamic::types::{NUMBER, require_type};
use crate::error::{during, require};
use crate::options::{Combine, ScatterOptions};
use crate::shape::resolve_axis;
use crate::{Device, Result};

/// For each edge, the bin that it leads to and the entry of a source that it picks.
#[derive(Clone)]
pub struct Edges {
    /// Both are compact, and each has its number of bins.
    ends: [(Index, usize); 2],
    /// Whether no pick can have been dropped but by a fault that a graph could not report.
    is_checked: bool,
}

impl Edges {
    /// For `sizes` bins and entries. If it `sorts`, both indices become plans.
    pub fn new(
        indices: [&Term; 2],
        sizes: [usize; 2],
        options: &ScatterOptions,
        sorts: bool,
    ) -> Result<Self> {
        during("scatter.gather_add", || {
            let end = |side: usize| -> Result<_> {
                let index = Index::new(indices[side], options)?.compacted(sizes[side])?;
                Ok((if sorts { index.sort(sizes[side])? } else { index }, sizes[side]))
            };
            Ok(Self {
                ends: [end(0)?, end(1)?],
                is_checked: options.out_of_range == OutOfRange::Report,
            })
        })
    }

    /// With the axis and the determinism of the first plan.
    pub fn of_plans(plans: [&Plan; 2]) -> Self {
        Self { ends: plans.map(|plan| (plan.index.clone(), plan.size)), is_checked: false }
    }

    /// The same edges along another `axis`, and the other way round if they are `reversed`.
    pub fn turned(&self, axis: isize, is_reversed: bool) -> Self {
        let mut edges = self.clone();
        edges.ends.rotate_left(is_reversed.into());
        edges.ends[0].0.options.axis = axis;
        edges
    }

    /// The two indices, which must not be written. -1 stands for no bin.
    pub fn indices(&self) -> [Tensor; 2] {
        [0, 1].map(|side| Tensor::new(self.index(side), self.device()))
    }

    /// As [`crate::scatter::gather_add`].
    pub fn gather_add(&self, source: &Term, weights: Option<&Term>) -> Result<Tensor> {
        let (to, size) = &self.ends[0];
        during("scatter.gather_add", || {
            to.scatter_as(Combine::Add, &self.messages(source, weights)?, *size, source.dtype())
        })
    }

    /// The shape of that, if the `source` alone decides it, lies on this device, and nothing is empty.
    pub fn plain_shape(&self, source: &Tensor, weights: Option<&Tensor>) -> Option<Shape> {
        let (mut shape, edges) = (Shape::from_slice(source.shape()), &self.ends[0].0.formula.shape);
        let axis = resolve_axis(self.ends[0].0.options.axis, shape.len()).ok()?;
        let is_line = |own: &[usize]| {
            own.iter().product::<usize>() == edges[0]
                && (own.len() == 1 || own.len() == shape.len() && own[axis] == edges[0])
        };
        let is_plain = edges.len() == 1
            && edges[0] > 0
            && *edges == self.ends[1].0.formula.shape
            && weights.is_none_or(|own| is_line(own.shape()));
        let is_plain = is_plain && !shape.contains(&0) && source.device() == self.device();
        shape[axis] = self.ends[0].1;
        is_plain.then_some(shape)
    }

    /// The same sums, in place of the contents of a `destination` of such a shape.
    pub fn fill(
        &self,
        source: &Term,
        weights: Option<&Term>,
        destination: Destination<'_>,
    ) -> Result<()> {
        during("scatter.gather_add", || {
            self.ends[0].0.fill(Some(Combine::Add), &self.messages(source, weights)?, destination)
        })
    }

    fn messages(&self, source: &Term, weights: Option<&Term>) -> Result<Term> {
        let (dtype, rank) =
            (source.dtype().widened(), self.rank([source].into_iter().chain(weights))?);
        let (exists, mut messages) = self.picked(1, source, rank)?;
        if let Some(weights) = weights {
            require_type(weights.dtype().widened(), &[dtype])?;
            let weights = if weights.shape()?.len() == 1 {
                self.along(array_of(weights)?, rank)?
            } else {
                weights.clone()
            };
            messages = &messages * &weights.cast(dtype);
        }
        Ok(exists.select(&messages, &self.missing(&messages)))
    }

    /// The derivative of that in its weights: for each edge, the product of what `bins` and `source`
    /// hold at its ends. The `summed` axes get a length of 1.
    pub fn products(&self, bins: &Term, source: &Term, summed: &[isize]) -> Result<Tensor> {
        during("scatter.gather_add", || {
            require_type(bins.dtype(), &[source.dtype()])?;
            let rank = self.rank([bins, source])?;
            let ((has_bin, left), (has_entry, right)) =
                (self.picked(0, bins, rank)?, self.picked(1, source, rank)?);
            let products = has_bin
                .binary(BinaryOp::And, &has_entry)
                .select(&(&left * &right), &self.missing(&left));
            if summed.is_empty() {
                return products.cast(source.dtype()).eval();
            }
            let (sums, mut shape) =
                (products.reduce(Reducer::Sum, Some(summed))?, products.shape()?);
            for &axis in summed {
                shape[resolve_axis(axis, rank)?] = 1;
            }
            array_of(&sums.reshape(&shape)?.term().cast(source.dtype()))
        })
    }

    fn device(&self) -> &Device {
        &self.ends[0].0.device
    }

    fn index(&self, side: usize) -> View {
        self.ends[side].0.formula.as_array().expect("a compact index is an array")
    }

    /// The most axes among `others` and the indices, which must agree in their number of edges.
    fn rank<'a>(&self, others: impl IntoIterator<Item = &'a Term>) -> Result<usize> {
        let [own, picks] = [0, 1].map(|side| &self.ends[side].0.formula.shape);
        let ranks =
            others.into_iter().map(|other| Ok(other.shape()?.len())).collect::<Result<Vec<_>>>()?;
        let rank = ranks.into_iter().fold(own.len().max(picks.len()), usize::max);
        let back = rank - resolve_axis(self.ends[0].0.options.axis, rank)?;
        let edges = |shape: &[usize]| {
            shape.iter().rev().nth(if shape.len() == 1 { 0 } else { back - 1 }).copied()
        };
        require!(
            edges(own) == edges(picks),
            "the index has shape {own:?} but the picks {picks:?}; give each edge one of both"
        );
        Ok(rank)
    }

    /// An array with one axis lies along the chosen one, among `rank`.
    fn along(&self, mut array: Tensor, rank: usize) -> Result<Term> {
        if array.shape().len() == 1 {
            for _ in resolve_axis(self.ends[0].0.options.axis, rank)? + 1..rank {
                array = array.insert_axis(-1)?;
            }
        }
        Ok(array.term())
    }

    /// Whether each edge has an end on this `side`, and what `values` hold there.
    fn picked(&self, side: usize, values: &Term, rank: usize) -> Result<(Term, Term)> {
        require_type(values.dtype().widened(), NUMBER)?;
        let (Tensor { view: View { buffer, dtype, mut layout }, device }, size) =
            (array_of(values)?, self.ends[side].1);
        device.require_same("the source is", self.device(), "the index is")?;
        (layout.rank()..rank).for_each(|_| layout.insert_axis(0, 1, 0));
        let axis = resolve_axis(self.ends[0].0.options.axis, rank)?;
        require!(
            layout.shape[axis] == size,
            "the source has {} entries on axis {axis} but the picks are for {size}; make them agree",
            layout.shape[axis]
        );
        let picks = self.along(Tensor::new(self.index(side), &self.ends[side].0.device), rank)?;
        let exists = picks.like(0.0).binary(BinaryOp::LessEqual, &picks);
        if layout.is_empty() {
            layout.shape[axis] = 1;
            return Ok((exists, Tensor::zeros(&layout.shape, dtype.widened(), &device)?.term()));
        }
        let span = layout.span();
        require!(
            i32::try_from(span.len()).is_ok(),
            "the source spans {} elements; use under 2^31",
            span.len()
        );
        let table = View {
            buffer,
            dtype,
            layout: Layout { offset: span.start, ..Layout::contiguous(&[span.len()]) },
        };
        let stride = Term::scalar(Scalar::Int((layout.strides[axis] as u32).into()), DType::U32);
        (layout.shape[axis], layout.strides[axis], layout.offset) =
            (1, 0, layout.offset - span.start);
        let in_row = Term::operand(Operand { buffer: None, dtype: DType::U32, layout }, &device);
        let place = &(&picks.cast(DType::U32) * &stride) + &in_row;
        Ok((exists, place.entries_of(table.into(), &device).cast(dtype.widened())))
    }

    /// What an edge with no end gives, in the type of `like`.
    fn missing(&self, like: &Term) -> Term {
        let is_void = self.is_checked && like.dtype().precision().is_some();
        like.like(if is_void { f64::NAN } else { 0.0 }).cast(like.dtype())
    }
}

/// As [`crate::scatter::gather_add`].
pub fn gather_add(
    indices: [&Term; 2],
    source: &Term,
    weights: Option<&Term>,
    size: usize,
    options: &ScatterOptions,
) -> Result<Tensor> {
    let entries = during("scatter.gather_add", || {
        let shapes = indices
            .into_iter()
            .chain([source])
            .chain(weights)
            .map(Term::shape)
            .collect::<Result<Vec<_>>>()?;
        require!(!shapes[2].is_empty(), "the source has no axes; insert one to gather along");
        let rank = shapes.iter().map(Vec::len).fold(0, usize::max);
        Ok(shapes[2]
            .iter()
            .rev()
            .nth(rank - 1 - resolve_axis(options.axis, rank)?)
            .copied()
            .unwrap_or(1))
    })?;
    Edges::new(indices, [size, entries], options, false)?.gather_add(source, weights)
}

/// The array that `term` is, or else its values.
fn array_of(term: &Term) -> Result<Tensor> {
    let array =
        term.as_array().and_then(|(operand, device)| Some(Tensor::new(operand.view()?, device)));
    array.map_or_else(|| term.eval(), Ok)
}
