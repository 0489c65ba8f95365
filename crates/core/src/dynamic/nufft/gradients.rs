//! Gradients with respect to points.
//!
//! Every case is that of a loss `Re sum_j w[j] G(f)[j]`, where `G(f)[j] = sum_k f[k] exp(i s k.x_j)`
//! has its outputs at the points. Its derivative on axis `a` is `-s Im(w[j] G(k_a f)[j])`.

use gridwave_hal::{BinaryOp, DType, Formula, Layout, Op, Region, Scalar, Sink, UnaryOp, View};

use super::batch::Batch;
use super::mapping::Mapping;
use crate::dynamic::input::Values;
use crate::dynamic::site::Site;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::shape::{broadcast_shapes, checked_len, stretched_formula};
use crate::{Result, Sign};

/// Which side of the caller's transform the points are on.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Inputs,
    Outputs,
}

/// The gradients of one transform.
pub(super) struct Gradients<'a> {
    /// `G`: the caller's transform, or its transpose if the points are its inputs.
    pub mapping: Mapping,
    pub sign: Sign,
    pub role: Role,
    /// The shape of the points' own sets, which the result keeps.
    pub sets: &'a [usize],
    pub dimensions: usize,
    /// `k_a` in a callback over the inputs of `G`, for the axis `a`.
    pub coordinate: &'a dyn Fn(&Site, usize) -> Term,
}

impl Gradients<'_> {
    /// An array of the shape `[axes, sets.., points]`, from the caller's `input` and the `cotangent`
    /// of its output. The axes are one batch, as small transforms are bound by their launches.
    pub fn compute(&self, input: &Term, cotangent: &Term) -> Result<Tensor> {
        let Mapping { device, precision, from, to, .. } = &self.mapping;
        let cotangent = (&cotangent.unary(UnaryOp::Conj), "the cotangent is");
        let (summed, weights) = match self.role {
            Role::Outputs => ((input, from.subject), cotangent),
            Role::Inputs => (cotangent, (input, to.subject)),
        };
        let (summed, one_batch) = self.mapping.accept(Values::Term(summed.0), from, summed.1)?;
        let (weights, other_batch) = self.mapping.accept(Values::Term(weights.0), to, weights.1)?;
        let batch = self.mapping.joined(&broadcast_shapes(&one_batch, &other_batch)?)?;
        let batch = [&[self.dimensions], &batch[..]].concat();
        let stretch = |formula, item: &[usize]| {
            let shape = [&batch[..], item].concat();
            checked_len(&shape)?;
            stretched_formula(formula, &shape)
        };
        let summed = stretch(summed, &from.shape)?;
        let store = self.weighing(stretch(weights, &to.shape)?, precision.real());

        let site = from.site(&summed.shape, summed.dtype());
        let index = site.scope.index(0, DType::I32);
        let coordinate = (1..self.dimensions).fold((self.coordinate)(&site, 0), |earlier, axis| {
            let number = Term::scalar(Scalar::Int(axis as i64), DType::I32);
            index.binary(BinaryOp::Less, &number).select(&earlier, &(self.coordinate)(&site, axis))
        });
        let times = site.value().binary(BinaryOp::Mul, &coordinate);
        let source = summed.then(&site.scope.close(&times, device, "the plan is")?);
        let shape = [&[self.dimensions], self.sets, &to.shape].concat();
        let total = self.sum_over_batch(&batch, &source, &store)?;
        Ok(Tensor::new(View { layout: Layout::contiguous(&shape), ..total }, device))
    }

    /// The callback `-s Im(weights * value)`.
    fn weighing(&self, mut weights: Formula, real: DType) -> Formula {
        let (weight, complex) = (weights.result(), weights.dtype());
        let value = weights.push(Op::Value, complex);
        let product = weights.push(Op::Binary(BinaryOp::Mul, value, weight), complex);
        weights.push(Op::Unary(UnaryOp::Im, product), real);
        weights.scaled(if self.sign == Sign::Plus { -1.0 } else { 1.0 })
    }

    /// Transforms `source` through `store`, and adds up the items that share a set of points.
    fn sum_over_batch(&self, batch: &[usize], source: &Formula, store: &Formula) -> Result<View> {
        let Mapping { device, to, .. } = &self.mapping;
        let (real, count) = (store.dtype(), to.shape[0]);
        let units = vec![1; batch.len() - 1 - self.sets.len()];
        let kept = [&batch[..1], &units, self.sets, &[count]].concat();
        if kept[..] == store.shape[..] {
            let total = device.allocate(&kept, real)?;
            self.mapping
                .execute(source, &Sink { callback: store.clone(), target: total.clone() })?;
            return Ok(total);
        }
        let total = device.allocate_zeros(&kept, real)?;
        for (region, part) in Batch::whole(batch).parts(count * real.size()) {
            let terms = device.allocate(&part.shape_with(&[count]), real)?;
            let sink = Sink { callback: store.restricted(&region), target: terms.clone() };
            self.mapping.execute_part(&part, &source.restricted(&region), &sink)?;

            let own = region.iter().zip(&kept).map(|(r, &n)| if n == 1 { 0..1 } else { r.clone() });
            let target = total.restricted(&own.collect::<Region>());
            let mut sum = Formula::array(device.sum(&Formula::array(terms), &target.layout.shape)?);
            let (new, old) = (sum.result(), sum.push_operand(target.clone().into()));
            sum.push(Op::Binary(BinaryOp::Add, old, new), real);
            device.map(&sum, &target)?;
        }
        Ok(total)
    }
}
