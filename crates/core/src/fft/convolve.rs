//! Linear convolution and correlation, as filters whose zero padding is never stored.

use std::ops::Range;

use gridwave_hal::fft::{FftAxis, FftSpec, Window, next_smooth};
use gridwave_hal::{Formula, Precision, Shape};

use super::spec::{filter_kind, halves_of_filter, transform_size};
use super::transform::Transform;
use crate::array::Tensor;
use crate::element::sealed::Precise;
use crate::error::{during, invalid, require};
use crate::expr::{Source, Term};
use crate::shape::{Axes, broadcast_shapes, stretched, stretched_formula};
use crate::{Array, Device, Inexact, IntoAxes, IntoExpr, Result};

/// The part of a convolution or correlation to keep, for inputs of lengths `n` and `m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvolveMode {
    /// All `n + m - 1` values.
    Full,
    /// The middle `n` values: the length of the first input.
    Same,
    /// The `|n - m| + 1` values that no padding reaches. One input must be at least as long as the
    /// other on every axis.
    Valid,
}

/// The linear convolution of `a` and `b` along `axes`, as SciPy's `fftconvolve` defines it.
///
/// The shapes are aligned at their last axes, and the other axes broadcast.
///
/// ```
/// use gridwave::fft::{self, ConvolveMode};
/// use gridwave::{Array, Device};
///
/// let signals = Array::from_slice(&[1.0_f64, 2.0, 3.0, 0.0, 1.0, 0.0], &[2, 3], &Device::cpu())?;
/// let kernel = Array::from_slice(&[1.0, -1.0], &[2], &Device::cpu())?;
/// let steps = fft::convolve(&signals, &kernel, -1, ConvolveMode::Valid)?;
/// assert_eq!(steps.to_vec()?.iter().map(|x| x.round()).collect::<Vec<_>>(), [1., 1., 1., -1.]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn convolve<T: Inexact>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
    axes: impl IntoAxes,
    mode: ConvolveMode,
) -> Result<Array<T>> {
    during("fft.convolve", || {
        let inputs = Inputs::new(&a.into_expr().term, &b.into_expr().term, axes.listed())?;
        inputs.convolve(mode, T::Real::PRECISION).map(Array::typed)
    })
}

/// The cross-correlation of `a` with `b` along `axes`, as SciPy's `correlate` defines it: the
/// [convolution](convolve) of `a` with `b` reversed and conjugated.
///
/// Entry `k` of the full result is the sum over `i` of `a[i + k - (m - 1)] * conj(b[i])`, where `b`
/// has `m` entries.
///
/// ```
/// # use gridwave::fft::ConvolveMode;
/// # use gridwave::{Array, Device, fft};
/// # let cpu = Device::cpu();
/// let signal = Array::from_slice(&[0.0_f32, 0.0, 1.0, 2.0, 0.0], &[5], &cpu)?;
/// let pulse = Array::from_slice(&[1.0, 2.0], &[2], &cpu)?;
/// let matches = fft::correlate(&signal, &pulse, 0, ConvolveMode::Valid)?;
/// assert_eq!(matches.expr().argmax::<i32>(0)?.item()?, 2);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn correlate<T: Inexact>(
    a: impl IntoExpr<Element = T>,
    b: impl IntoExpr<Element = T>,
    axes: impl IntoAxes,
    mode: ConvolveMode,
) -> Result<Array<T>> {
    during("fft.correlate", || {
        let inputs = Inputs::new(&a.into_expr().term, &b.into_expr().conj().term, axes.listed())?;
        inputs.with_second_reversed().convolve(mode, T::Real::PRECISION).map(Array::typed)
    })
}

/// Two formulas of one rank on one device, neither of them empty on `axes`.
struct Inputs {
    device: Device,
    a: Formula,
    b: Formula,
    axes: Axes,
}

impl Inputs {
    fn new(a: &Term, b: &Term, axes: Option<&[isize]>) -> Result<Self> {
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
        Ok(Self { device, a, b, axes })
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

    fn convolve(mut self, mode: ConvolveMode, precision: Precision) -> Result<Tensor> {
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
        let mut spec = FftSpec { kind, precision, shape, axes, scale: 1.0 };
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
        let mut filter = Transform::from_spec(spec, &device)?;
        let mut factor = Transform::from_spec(of_kernel, &device)?.run(b)?.view;
        let spectrum_shape = filter.spec.spectrum_shape();
        factor.layout = stretched(&factor.layout, &spectrum_shape)?;
        filter.response = Some(Formula::identity(&spectrum_shape, factor.dtype).times(factor));
        filter.run(stretched_formula(a, &filter.spec.shape)?)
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
