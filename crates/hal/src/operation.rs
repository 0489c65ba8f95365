//! Everything that a backend can be asked to compute.

use crate::nufft::NufftCall;
use crate::resample::Resampling;
use crate::scatter::{Bins, DepositSpec, Footprint, Particles, ScatterSpec};
use crate::{Buffer, DType, Formula, Handle, Layout, Product, Reduction, Scalar, Sink, View};

/// One computation, which fills or changes one array.
///
/// Whoever makes one guarantees:
///
/// - All handles came from one device, and types, shapes and limits are as documented.
/// - No formula or target is empty.
/// - The formulas read the target's buffer only through the target's very layout and type, and only
///   in a map or in an FFT whose input and output shapes are equal.
///
/// It does not guarantee that the arrays stay as they are. Another thread or library may write any
/// bits to an input or a target at any moment: between two loads, two launches, or a check and the
/// work behind it. The results are then unspecified, or [`crate::Error::input_changed`], but the
/// operation must stay in bounds, end, and not panic. So **no reading of the caller's memory vouches
/// for another**: whatever decides an address or the length of a loop is bounded from the very value
/// that is used, or comes from the backend's own copy. A bool is any byte, and true unless zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[allow(clippy::large_enum_variant, reason = "boxing would allocate in every call")]
pub enum Operation {
    /// Stores `source` in `target`, which has its shape and type.
    Map { source: Formula, target: View },
    /// Combines `source` along the axes on which `sink` has length 1. On the others the two agree.
    Reduce { reduction: Reduction, source: Formula, sink: Sink },
    /// Multiplies matrices.
    Matmul(Product),
    /// Fills the C-ordered `target` with the real or complex `source`, read at one of `coordinates`
    /// on each of its last axes. Those are real, in the source's precision and the target's shape.
    /// The source's other axes are the target's too, with a stride of 0 where it does not vary.
    Resample { spec: Resampling, source: View, coordinates: Vec<Formula>, target: View },
    /// Transforms `source` into `sink`. Filters, and only they, have a `response`.
    Fft { plan: Handle, source: Formula, response: Option<Formula>, sink: Sink },
    /// Transforms `source` into `sink`, in bounded scratch memory. One side has the shape
    /// `[batch.., points]` and the other `[batch.., modes..]`; both are complex in the plan's
    /// precision. The formulas may read as many arrays as in any other operation.
    Nufft { plan: Handle, call: NufftCall, source: Formula, sink: Sink },
    /// Combines `values` into the bins of `target` that `bins` picks. The values have the index's
    /// shape, and the target has that but any length on the index's axis. Their type is the target's,
    /// [widened](DType::widened). A `plan` comes from [`crate::Backend::plan_scatter`] for this index.
    ///
    /// An index that must be reported gives [`crate::Error::out_of_range`], and a target that is not
    /// fresh stays as it was.
    Scatter { spec: ScatterSpec, bins: Bins, plan: Option<Handle>, values: Formula, target: View },
    /// Fills `target`, which has the index's shape, with the entries of `source` that `bins` picks,
    /// and zeros for dropped ones. The source differs in shape only on the index's axis. It fails as
    /// a scatter does.
    Gather { bins: Bins, source: Formula, target: View },
    /// Adds real `weights` of the shape `[channels, particles]` to `target`, which has their type
    /// and the shape `[channels, cells..]`. A bad particle gives [`crate::scatter::Fault::error`]
    /// for the lowest index, and a target that is not fresh stays as it was.
    Deposit { spec: DepositSpec, particles: Box<Particles>, weights: Formula, target: View },
    /// The transpose of a deposit with a window: from a real `grid` of the shape
    /// `[channels, cells..]` into `target`, of the shape `[channels, particles]`. It gives the same
    /// error for a bad position.
    Sample { particles: Box<Particles>, grid: View, target: View },
}

/// Something in an operation that may differ between its runs.
pub(crate) enum Variable<'a> {
    Array { buffer: &'a mut Buffer, dtype: DType, layout: &'a mut Layout },
    Scalar(&'a mut Scalar),
}

impl Operation {
    /// The kind of operation, in a word.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Map { .. } => "map",
            Self::Reduce { .. } => "reduce",
            Self::Matmul(_) => "matmul",
            Self::Resample { .. } => "resample",
            Self::Fft { .. } => "fft",
            Self::Nufft { .. } => "nufft",
            Self::Scatter { .. } => "scatter",
            Self::Gather { .. } => "gather",
            Self::Deposit { .. } => "deposit",
            Self::Sample { .. } => "sample",
        }
    }

    /// The array that it writes.
    pub fn target(&self) -> &View {
        match self {
            Self::Reduce { sink, .. }
            | Self::Matmul(Product { sink, .. })
            | Self::Fft { sink, .. }
            | Self::Nufft { sink, .. } => &sink.target,
            Self::Map { target, .. }
            | Self::Resample { target, .. }
            | Self::Scatter { target, .. }
            | Self::Gather { target, .. }
            | Self::Deposit { target, .. }
            | Self::Sample { target, .. } => target,
        }
    }

    /// Shows `visit` every array and scalar, always in the same order.
    pub(crate) fn for_each_variable(&mut self, visit: &mut impl FnMut(Variable<'_>)) {
        match self {
            Self::Map { source, target } => {
                in_formulas([source], visit);
                in_view(target, visit);
            }
            Self::Reduce { source, sink, .. } | Self::Nufft { source, sink, .. } => {
                in_formulas([source, &mut sink.callback], visit);
                in_view(&mut sink.target, visit);
            }
            Self::Matmul(Product { left, right, sink }) => {
                in_formulas([left, right, &mut sink.callback], visit);
                in_view(&mut sink.target, visit);
            }
            Self::Resample { spec, source, coordinates, target } => {
                spec.outside.iter_mut().for_each(|value| visit(Variable::Scalar(value)));
                in_formulas(coordinates, visit);
                in_view(source, visit);
                in_view(target, visit);
            }
            Self::Fft { source, response, sink, .. } => {
                in_formulas([source, &mut sink.callback].into_iter().chain(response), visit);
                in_view(&mut sink.target, visit);
            }
            Self::Scatter { bins, values: other, target, .. }
            | Self::Gather { bins, source: other, target } => {
                in_formulas([&mut bins.index, other], visit);
                in_view(target, visit);
            }
            Self::Deposit { particles, weights, target, .. } => {
                in_particles(particles, visit);
                in_formulas([weights], visit);
                in_view(target, visit);
            }
            Self::Sample { particles, grid, target } => {
                in_particles(particles, visit);
                in_view(grid, visit);
                in_view(target, visit);
            }
        }
    }
}

fn in_view(View { buffer, dtype, layout }: &mut View, visit: &mut impl FnMut(Variable<'_>)) {
    visit(Variable::Array { buffer, dtype: *dtype, layout });
}

fn in_formulas<'a>(
    formulas: impl IntoIterator<Item = &'a mut Formula>,
    visit: &mut impl FnMut(Variable<'_>),
) {
    for Formula { operands, scalars, tables, .. } in formulas {
        for operand in operands.iter_mut().chain(tables) {
            if let Some(buffer) = &mut operand.buffer {
                visit(Variable::Array {
                    buffer,
                    dtype: operand.dtype,
                    layout: &mut operand.layout,
                });
            }
        }
        scalars.iter_mut().for_each(|scalar| visit(Variable::Scalar(scalar)));
    }
}

fn in_particles(particles: &mut Particles, visit: &mut impl FnMut(Variable<'_>)) {
    in_formulas(&mut particles.positions, visit);
    if let Footprint::Sph(_, radii) = &mut particles.footprint {
        in_formulas([radii], visit);
    }
}
