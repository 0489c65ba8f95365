//! Linear convolution and correlation, as filters whose zero padding is never stored.

use std::ops::Range;

use gridwave_hal::fft::{FftAxis, FftSpec, Window, next_smooth};
use gridwave_hal::{
    DType, Formula, Layout, MAX_RANK, Op, Precision, Shape, Sink, UnaryOp, View, element_count,
    unravel,
};

use super::blocks::{self, Extent, Run};
use super::plan::Plan;
use super::spec::{filter_kind, transform_size};
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::{Source, Term};
use crate::dynamic::types::{INEXACT, precision_among, require_type};
use crate::error::{during, invalid, require};
use crate::options::ConvolveMode;
use crate::shape::{Axes, broadcast_shapes, checked_len, stretched, stretched_formula};
use crate::{Device, Result};

/// As [`crate::fft::convolve`].
pub fn convolve(a: &Term, b: &Term, axes: Option<&[isize]>, mode: ConvolveMode) -> Result<Tensor> {
    during("fft.convolve", || Inputs::new(a, b, axes)?.convolve(mode))
}

/// As [`crate::fft::correlate`].
pub fn correlate(a: &Term, b: &Term, axes: Option<&[isize]>, mode: ConvolveMode) -> Result<Tensor> {
    during("fft.correlate", || Inputs::new(a, b, axes)?.with_second_mirrored().convolve(mode))
}

/// Two formulas of one rank on one device, neither of them empty on `axes`.
struct Inputs {
    device: Device,
    precision: Precision,
    /// The type of the result, which is a half if both inputs are.
    stored: DType,
    a: Formula,
    b: Formula,
    axes: Axes,
}

impl Inputs {
    fn new(a: &Term, b: &Term, axes: Option<&[isize]>) -> Result<Self> {
        let dtype = a.dtype().widened();
        let (precision, stored) = (
            precision_among(dtype, INEXACT)?,
            if a.dtype() == b.dtype() { a.dtype() } else { dtype },
        );
        require_type(b.dtype().widened(), &[dtype])?;
        let (a, b) = (a.cast(dtype), b.cast(dtype));
        let (Source { device, formula: a }, second) = (a.to_source()?, b.to_source()?);
        device.require_same("the first input is", &second.device, "the second is")?;
        let b = second.formula;
        device.require_types_of(&a).and(device.require_types_of(&b))?;
        let rank = a.shape.len().max(b.shape.len());
        let (a, b) = (with_rank(a, rank)?, with_rank(b, rank)?);
        let axes = crate::axes::resolve(axes, rank)?;
        require!(!axes.is_empty(), "there are no axes; give one, or multiply the arrays");
        require!(
            axes.iter().all(|&axis| a.shape[axis] > 0 && b.shape[axis] > 0),
            "shapes {:?} and {:?} have a length of 0 on axes {axes:?}; \
             only batch axes may be empty",
            a.shape,
            b.shape
        );
        Ok(Self { device, precision, stored, a, b, axes })
    }

    /// Reverses and conjugates it.
    fn with_second_mirrored(mut self) -> Self {
        if self.b.dtype().is_complex() {
            self.b.push(Op::Unary(UnaryOp::Conj, self.b.result()), self.b.dtype());
        }
        for operand in &mut self.b.operands {
            for &axis in &self.axes {
                let length = self.b.shape[axis];
                operand.layout.slice(axis, length - 1, length, -1);
            }
        }
        self
    }

    fn convolve(mut self, mode: ConvolveMode) -> Result<Tensor> {
        if mode == ConvolveMode::Valid {
            self.require_one_to_cover_the_other()?;
        }
        let (batch_of_a, batch_of_b) = (self.batch_shape(&self.a), self.batch_shape(&self.b));
        let mut shape = broadcast_shapes(&batch_of_a, &batch_of_b).map_err(|_| {
            let (a, b, axes) = (&self.a.shape, &self.b.shape, &self.axes);
            invalid!(
                "shapes {a:?} and {b:?} differ off axes {axes:?}; make lengths equal or 1 there"
            )
        })?;
        let kept: Vec<_> = self.axes.iter().map(|&axis| self.kept(axis, mode)).collect();
        self.axes.iter().zip(&kept).for_each(|(&axis, kept)| shape[axis] = kept.len());
        // Convolution commutes, and the spectrum that is stored should be the smaller.
        let size = |batch: &Shape, input: &Formula| {
            (batch.iter().product::<usize>(), element_count(&input.shape))
        };
        if size(&batch_of_b, &self.b) > size(&batch_of_a, &self.a) {
            std::mem::swap(&mut self.a, &mut self.b);
        }
        let extent = |(&axis, kept): (&usize, _)| Extent {
            data: self.a.shape[axis],
            kernel: self.b.shape[axis],
            kept,
        };
        let extents = Vec::from_iter(self.axes.iter().zip(kept).map(extent));
        let in_blocks = blocks::lengths(&extents, checked_len(&shape)?)
            .filter(|_| shape.len() + extents.len() <= MAX_RANK);
        let (lengths, runs): (Vec<_>, Vec<_>) = match in_blocks {
            Some(lengths) => extents
                .iter()
                .zip(lengths)
                .map(|(extent, length)| (length, extent.runs(length)))
                .unzip(),
            None => extents
                .iter()
                .map(|extent| Ok((padded_length(extent)?, vec![extent.whole()])))
                .collect::<Result<_>>()?,
        };

        let target = self.device.allocate_for(&self.a, &shape, self.stored)?;
        self.axes.iter().zip(&extents).for_each(|(&axis, extent)| shape[axis] = extent.data);
        let (data, counts) =
            (stretched_formula(self.a.clone(), &shape)?, Vec::from_iter(runs.iter().map(Vec::len)));
        self.device.compiling_together(|| {
            let factor = self.spectrum_of_kernel(&lengths)?;
            (0..counts.iter().product()).try_for_each(|number| {
                let runs = Vec::from_iter(
                    runs.iter().zip(unravel(number, &counts)).map(|(runs, own)| &runs[own]),
                );
                self.filter(data.clone(), factor.clone(), target.clone(), &lengths, &runs)
            })
        })?;
        Ok(Tensor { view: target, device: self.device })
    }

    /// The filter of an input of `shape` at these `lengths`, with the `windows` of each axis.
    fn spec(
        &self,
        shape: &Shape,
        lengths: &[usize],
        windows: impl Fn(usize) -> [Window; 2],
    ) -> FftSpec {
        let axis = |(number, (&axis, &length))| {
            let [input, output] = windows(number);
            FftAxis { axis, length, input, output }
        };
        let (kind, axes) = (
            filter_kind(self.a.dtype()),
            self.axes.iter().zip(lengths).enumerate().map(axis).collect(),
        );
        let spec = FftSpec {
            kind,
            precision: self.precision,
            shape: shape.clone(),
            axes,
            scale: 1.0,
            is_planned: false,
        };
        FftSpec { scale: transform_size(&spec).recip(), ..spec }
    }

    fn spectrum_of_kernel(&self, lengths: &[usize]) -> Result<View> {
        let shape = &self.b.shape;
        let filter =
            self.spec(shape, lengths, |number| [Window::leading(shape[self.axes[number]]); 2]);
        let [spec, _] = filter.halves_of_filter();
        Plan::from_spec(spec, &self.device)?.run_formula(self.b.clone())
    }

    /// Filters one of the `runs` on each axis of the `data`, into their part of the `target`.
    fn filter(
        &self,
        mut data: Formula,
        mut factor: View,
        mut target: View,
        lengths: &[usize],
        runs: &[&Run],
    ) -> Result<()> {
        let mut counted = 0;
        for (axis, run) in self.axes.iter().zip(runs) {
            // The blocks are a further axis of the batch, in front of the convolved ones.
            let (axis, place) =
                (axis + counted, self.axes.iter().min().map_or(0, |first| first + counted));
            let cut = |layout: &mut Layout, start, len| {
                let step = run.output.len as isize * layout.strides[axis];
                layout.slice(axis, start, len, 1);
                if run.count > 1 {
                    layout.insert_axis(place, run.count, step);
                }
            };
            data.operands
                .iter_mut()
                .for_each(|operand| cut(&mut operand.layout, run.starts[0], run.input.len));
            cut(&mut target.layout, run.starts[1], run.output.len);
            data.shape[axis] = run.input.len;
            if run.count > 1 {
                data.shape.insert(place, run.count);
                factor.layout.insert_axis(place, 1, 0);
                counted += 1;
            }
        }
        let mut spec =
            self.spec(&data.shape, lengths, |number| [runs[number].input, runs[number].output]);
        spec.axes.iter_mut().for_each(|along| along.axis += counted);
        let spectrum_shape = spec.spectrum_shape();
        let mut filter = Plan::from_spec(spec, &self.device)?;
        factor.layout = stretched(&factor.layout, &spectrum_shape)?;
        filter.set_response(Formula::identity(&spectrum_shape, factor.dtype).times(factor));
        filter.execute(data, Sink::storing(target))
    }

    /// The entries of the full convolution along `axis` that `mode` keeps.
    fn kept(&self, axis: usize, mode: ConvolveMode) -> Range<usize> {
        let (n, m) = (self.a.shape[axis], self.b.shape[axis]);
        match mode {
            ConvolveMode::Full => 0..n + m - 1,
            ConvolveMode::Same => (m - 1) / 2..(m - 1) / 2 + n,
            ConvolveMode::Valid => n.min(m) - 1..n.max(m),
        }
    }

    /// As in SciPy, an axis on which either input has one entry is left out of the comparison.
    fn require_one_to_cover_the_other(&self) -> Result<()> {
        let (a, b) = (&self.a.shape, &self.b.shape);
        let lengths = self.axes.iter().map(|&axis| (a[axis], b[axis]));
        let mut lengths = lengths.filter(|&(n, m)| n > 1 && m > 1);
        require!(
            lengths.clone().all(|(n, m)| n >= m) || lengths.all(|(n, m)| n <= m),
            "neither of the shapes {a:?} and {b:?} covers the other on axes {:?}; use another mode",
            self.axes
        );
        Ok(())
    }

    /// The shape of `input` with a length of 1 on the convolved axes.
    fn batch_shape(&self, input: &Formula) -> Shape {
        let mut shape = input.shape.clone();
        self.axes.iter().for_each(|&axis| shape[axis] = 1);
        shape
    }
}

/// That of the shortest fast circular convolution in which nothing wraps onto the kept entries.
fn padded_length(&Extent { data: n, kernel: m, ref kept }: &Extent) -> Result<usize> {
    let least = kept.end.max(n + m - 1 - kept.start).max(n).max(m);
    // An even length lets a real transform run as a complex one of half the length.
    let even = next_smooth(least.div_ceil(2), &[2, 3, 5]).and_then(|half| half.checked_mul(2));
    let length = if least == 1 { Some(1) } else { even };
    length.ok_or_else(|| {
        invalid!("the padded length for {n} and {m} entries overflows; use shorter inputs")
    })
}

/// `formula` with axes of length 1 in front, up to `rank`.
fn with_rank(formula: Formula, rank: usize) -> Result<Formula> {
    let added = std::iter::repeat_n(&1, rank - formula.shape.len());
    let shape: Shape = added.chain(&formula.shape).copied().collect();
    stretched_formula(formula, &shape)
}
