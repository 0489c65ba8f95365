//! NumPy's meaning of each transform, stated as a backend's description of it.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Trigonometric, Window};
use gridwave_hal::{DType, Precision};

use crate::Result;
use crate::error::require;
use crate::options::{FftOptions, Norm, TransformType};
use crate::shape::checked_len;

const FFTN: FftKind = FftKind::Complex(Sign::Minus);
const IFFTN: FftKind = FftKind::Complex(Sign::Plus);
const RFFTN: FftKind = FftKind::RealToComplex(Sign::Minus);
const IRFFTN: FftKind = FftKind::ComplexToReal(Sign::Plus);
const HFFTN: FftKind = FftKind::ComplexToReal(Sign::Minus);
const IHFFTN: FftKind = FftKind::RealToComplex(Sign::Plus);

/// The constructors of an [`FftPlan`](crate::fft::FftPlan).
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Function {
    Fftn,
    Ifftn,
    Rfftn,
    Irfftn,
    Hfftn,
    Ihfftn,
    Filter,
    RealFilter,
    /// A cosine or sine transform, or else its inverse.
    Trigonometric {
        kind: Trigonometric,
        is_inverse: bool,
    },
}

impl Function {
    /// SciPy's `dctn`, `dstn`, `idctn` or `idstn`.
    pub(crate) fn trigonometric(
        is_sine: bool,
        is_inverse: bool,
        own: TransformType,
        options: &FftOptions,
    ) -> Self {
        let edge_power = options.is_orthogonal.unwrap_or(options.norm == Norm::Ortho).into();
        Self::Trigonometric {
            kind: Trigonometric { is_sine, number: own as u8, edge_power },
            is_inverse,
        }
    }

    /// Whether a complex input is transformed as two real ones.
    pub(super) fn takes_parts(self) -> bool {
        matches!(self, Self::Trigonometric { .. })
    }

    pub(super) fn kind(self) -> FftKind {
        match self {
            Self::Fftn => FFTN,
            Self::Ifftn => IFFTN,
            Self::Rfftn => RFFTN,
            Self::Irfftn => IRFFTN,
            Self::Hfftn => HFFTN,
            Self::Ihfftn => IHFFTN,
            Self::Filter => FftKind::Filter,
            Self::RealFilter => FftKind::RealFilter,
            Self::Trigonometric { kind, is_inverse } => {
                FftKind::Trigonometric(if is_inverse { kind.inverse() } else { kind })
            }
        }
    }
}

/// The filter for data of `dtype`.
pub(super) fn filter_kind(dtype: DType) -> FftKind {
    if dtype.is_complex() { FftKind::Filter } else { FftKind::RealFilter }
}

/// The transform of an input of `shape`. The spec's own shape is that of the input once cropped,
/// and it has no axes if the options select none.
pub(super) fn describe(
    function: Function,
    precision: Precision,
    shape: &[usize],
    options: &FftOptions,
) -> Result<FftSpec> {
    checked_len(shape)?;
    let (kind, axes) = (function.kind(), options.resolve_axes(shape)?);
    require!(
        !kind.is_halved() || !axes.is_empty(),
        "a real transform has no axis to halve; give one"
    );

    let mut spec = FftSpec {
        kind,
        precision,
        shape: shape.into(),
        axes: Default::default(),
        scale: 1.0,
        is_planned: false,
    };
    for (position, &axis) in axes.iter().enumerate() {
        let length = options.lengths.as_ref().map(|lengths| lengths[position]);
        let is_last = position + 1 == axes.len();
        let described = describe_axis(kind, axis, shape[axis], length, is_last)?;
        spec.shape[axis] = described.input.len;
        spec.axes.push(described);
    }
    if let Some(kept) = &options.kept {
        keep(&mut spec.axes, kept)?;
    }
    let (forward, inverse) = options.norm.factors(transform_size(&spec));
    spec.scale = match function {
        Function::Fftn | Function::Rfftn | Function::Hfftn => forward,
        Function::Trigonometric { is_inverse: false, .. } => forward,
        _ => inverse,
    };
    Ok(spec)
}

/// The number of values in one DFT of the batch.
pub(super) fn transform_size(spec: &FftSpec) -> f64 {
    spec.axes.iter().map(|axis| period(spec.kind, axis.length) as f64).product()
}

/// The length of the DFT that a transform of this `length` is.
pub(super) fn period(kind: FftKind, length: usize) -> usize {
    if let FftKind::Trigonometric(kind) = kind { kind.period(length) } else { length }
}

fn keep(axes: &mut [FftAxis], kept: &[usize]) -> Result<()> {
    let all = Vec::from_iter(axes.iter().map(|axis| axis.output.len));
    require!(
        kept.len() == all.len() && kept.iter().zip(&all).all(|(k, &n)| (1..=n).contains(k)),
        "{kept:?} results are to be kept, of {all:?} on the transformed axes; \
         give a count from 1 to all for each"
    );
    axes.iter_mut().zip(kept).for_each(|(axis, &count)| axis.output = Window::leading(count));
    Ok(())
}

fn describe_axis(
    kind: FftKind,
    axis: usize,
    entries: usize,
    length: Option<usize>,
    is_last: bool,
) -> Result<FftAxis> {
    let (length, inputs, outputs) = match kind {
        FftKind::ComplexToReal(_) if is_last => {
            let length = length.unwrap_or(2 * (entries - 1));
            require!(
                length > 0,
                "axis {axis} has one bin, so its default length is 0; set lengths"
            );
            (length, length / 2 + 1, length)
        }
        FftKind::RealToComplex(_) if is_last => {
            let length = length.unwrap_or(entries);
            (length, length, length / 2 + 1)
        }
        FftKind::Filter | FftKind::RealFilter => {
            let length = length.unwrap_or(entries);
            require!(
                length >= entries,
                "a filter only pads, but axis {axis} has {entries} entries for a length of \
                 {length}; slice the input"
            );
            (length, length, entries)
        }
        _ => {
            let length = length.unwrap_or(entries);
            if let FftKind::Trigonometric(kind) = kind {
                require!(
                    kind.period(length) > 0,
                    "axis {axis} has a length of 1, but a cosine transform of type 1 needs 2; use another type"
                );
            }
            (length, length, length)
        }
    };
    let (input, output) = (Window::leading(inputs.min(entries)), Window::leading(outputs));
    Ok(FftAxis { axis, length, input, output })
}
