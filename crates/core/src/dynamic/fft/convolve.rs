//! Linear convolution and correlation, as filters whose zero padding is never stored.

use std::ops::Range;

use gridwave_hal::fft::{FftAxis, FftSpec, Window, next_smooth};
use gridwave_hal::{Formula, Precision, Shape, UnaryOp};

use super::plan::Plan;
use super::spec::{filter_kind, halves_of_filter, transform_size};
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::{Source, Term};
use crate::dynamic::types::{INEXACT, precision_among, require_type};
use crate::error::{during, invalid, require};
use crate::options::ConvolveMode;
use crate::shape::{Axes, broadcast_shapes, stretched, stretched_formula};
use crate::{Device, Result};

/// As [`crate::fft::convolve`].
pub fn convolve(a: &Term, b: &Term, axes: Option<&[isize]>, mode: ConvolveMode) -> Result<Tensor> {
    during("fft.convolve", || Inputs::new(a, b, axes)?.convolve(mode))
}

/// As [`crate::fft::correlate`].
pub fn correlate(a: &Term, b: &Term, axes: Option<&[isize]>, mode: ConvolveMode) -> Result<Tensor> {
    let b = &b.unary(UnaryOp::Conj);
    during("fft.correlate", || Inputs::new(a, b, axes)?.with_second_reversed().convolve(mode))
}

/// Two formulas of one rank on one device, neither of them empty on `axes`.
struct Inputs {
    device: Device,
    precision: Precision,
    a: Formula,
    b: Formula,
    axes: Axes,
}

impl Inputs {
    fn new(a: &Term, b: &Term, axes: Option<&[isize]>) -> Result<Self> {
        let precision = precision_among(a.dtype(), INEXACT)?;
        require_type(b.dtype(), &[a.dtype()])?;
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
        Ok(Self { device, precision, a, b, axes })
    }

    fn with_second_reversed(mut self) -> Self {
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
        // Convolution commutes, and the spectrum that is stored should be that of the fewer items.
        if batch_of_b.iter().product::<usize>() > batch_of_a.iter().product() {
            std::mem::swap(&mut self.a, &mut self.b);
        }
        for &axis in &self.axes {
            shape[axis] = self.a.shape[axis];
        }

        let kind = filter_kind(self.a.dtype());
        let axes = self.axes.iter().zip(kept).map(|(&axis, kept)| self.padded_axis(axis, kept));
        let axes = axes.collect::<Result<_>>()?;
        let mut spec =
            FftSpec { kind, precision: self.precision, shape, axes, scale: 1.0, is_planned: false };
        spec.scale = transform_size(&spec).recip();
        self.filter(spec)
    }

    /// Filters the first input with the spectrum of the second.
    fn filter(self, spec: FftSpec) -> Result<Tensor> {
        let Self { device, a, b, .. } = self;
        let (mut of_kernel, _) = halves_of_filter(&spec);
        of_kernel.shape = b.shape.clone();
        for axis in &mut of_kernel.axes {
            axis.input = Window::leading(b.shape[axis.axis]);
        }
        let mut filter = Plan::from_spec(spec, &device)?;
        let mut factor = Plan::from_spec(of_kernel, &device)?.run_formula(b)?;
        let spectrum_shape = filter.spec.spectrum_shape();
        factor.layout = stretched(&factor.layout, &spectrum_shape)?;
        filter.set_response(Formula::identity(&spectrum_shape, factor.dtype).times(factor));
        Ok(Tensor { view: filter.run_formula(stretched_formula(a, &filter.spec.shape)?)?, device })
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

    /// The shortest fast circular convolution in which nothing wraps onto the `kept` entries.
    fn padded_axis(&self, axis: usize, kept: Range<usize>) -> Result<FftAxis> {
        let (n, m) = (self.a.shape[axis], self.b.shape[axis]);
        let least = kept.end.max(n + m - 1 - kept.start).max(n).max(m);
        // An even length lets a real transform run as a complex one of half the length.
        let even = next_smooth(least.div_ceil(2), &[2, 3, 5]).and_then(|half| half.checked_mul(2));
        let length = if least == 1 { Some(1) } else { even };
        let length = length.ok_or_else(|| {
            invalid!("the padded length for {n} and {m} entries overflows; use shorter inputs")
        })?;
        let output = Window { len: kept.len(), start: kept.start, rotation: 0 };
        Ok(FftAxis { axis, length, input: Window::leading(n), output })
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

/// `formula` with axes of length 1 in front, up to `rank`.
fn with_rank(formula: Formula, rank: usize) -> Result<Formula> {
    let added = std::iter::repeat_n(&1, rank - formula.shape.len());
    let shape: Shape = added.chain(&formula.shape).copied().collect();
    stretched_formula(formula, &shape)
}
