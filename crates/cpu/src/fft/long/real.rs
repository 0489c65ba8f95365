//! Long real transforms: the steps of [`crate::fft::real`], as formulas.

use gridwave_hal::fft::Window;
use gridwave_hal::{BinaryOp, DType, Formula, Layout, NodeId, Op, Operand, Result, Scalar, Shape};
use gridwave_hal::{Sink, UnaryOp, View};

use super::LongTransform;
use super::axis::{Axis, table};
use crate::Cpu;
use crate::fft::schedule::{as_complex, keeping_real_part};
use crate::fft::step::Recipe;
use crate::fft::{Job, real};
use crate::map::map;

pub(super) fn twiddles(cpu: &Cpu, recipe: Recipe) -> Result<View> {
    table(cpu, recipe.precision, &[real::bins(recipe.length)], |k| real::twiddle(recipe, k))
}

/// From real values to the half spectrum.
pub(super) fn forward(
    long: &LongTransform,
    job: Job,
    axis: Axis,
    input: Window,
    output: Window,
) -> Result<()> {
    let Some(twiddles) = &long.twiddles else {
        return long.run_complex(Job { source: &as_complex(job), ..job }, axis, input, output);
    };
    let (half, dtype) = (long.recipe.core_length(), twiddles.dtype);
    let values = axis.padded(job.cpu, job.source, input, 2 * half)?;
    let (mut pairs, even, odd) =
        both(axis.sliced(&values, 0, half, 2), &axis.sliced(&values, 1, half, 2));
    pairs.push(Op::Binary(BinaryOp::Complex, even, odd), dtype);

    // The spectrum of the pairs, with its first entry repeated at the end.
    let spectrum = job.cpu.heap.array(dtype, &axis.resized(&pairs.shape, half + 1))?;
    let part = |range| spectrum.restricted(&axis.region(&pairs.shape, range));
    let (sink, whole) = (&Sink::array(part(0..half)), Window::leading(half));
    long.run_complex(Job { source: &pairs, sink, ..job }, axis, whole, whole)?;
    map(job.cpu, &Formula::array(part(0..1)), &part(half..half + 1))?;
    let results = untangled(long.recipe, twiddles, &Formula::array(spectrum), axis, half + 1);
    axis.crop(job.cpu, &results, output, job.sink)
}

/// From the half spectrum to real values.
pub(super) fn backward(
    long: &LongTransform,
    job: Job,
    axis: Axis,
    input: Window,
    output: Window,
) -> Result<()> {
    let Some(twiddles) = &long.twiddles else {
        // Each bin but the first stands for its conjugate too, which doubles its real part.
        let source = &with_real_bin(job.source.clone(), axis, 0, 0.5);
        let job = Job { source, sink: &keeping_real_part(job), scale: 2.0 * job.scale, ..job };
        return long.run_complex(job, axis, input, output);
    };
    let half = long.recipe.core_length();
    let bins = axis.padded(job.cpu, job.source, input, half + 1)?;
    let bins = with_real_bin(with_real_bin(bins, axis, 0, 1.0), axis, half, 1.0);
    let source = &untangled(long.recipe, twiddles, &bins, axis, half);

    // The axis goes last in memory, where the pairs can be read back as real values.
    let laid_out = |length: usize| {
        let mut shape: Shape = axis.resized(&source.shape, length);
        shape[axis.0..].rotate_left(1);
        let mut layout = Layout::contiguous(&shape);
        layout.shape[axis.0..].rotate_right(1);
        layout.strides[axis.0..].rotate_right(1);
        layout
    };
    let pairs =
        View { layout: laid_out(half), ..job.cpu.heap.array(twiddles.dtype, &source.shape)? };
    let values = View { dtype: job.precision.real(), layout: laid_out(2 * half), ..pairs.clone() };
    let whole = Window::leading(half);
    long.run_complex(Job { source, sink: &Sink::array(pairs), ..job }, axis, whole, whole)?;
    axis.crop(job.cpu, &Formula::array(values), output, job.sink)
}

/// A formula that computes two, and the nodes of their results.
fn both(first: Formula, second: &Formula) -> (Formula, NodeId, NodeId) {
    let first_result = first.result();
    let formula = first.then(second);
    let second_result = formula.result();
    (formula, first_result, second_result)
}

/// The first `count` entries that the rule gives for a `spectrum` of `h + 1` entries.
fn untangled(
    recipe: Recipe,
    twiddles: &View,
    spectrum: &Formula,
    axis: Axis,
    count: usize,
) -> Formula {
    let dtype = twiddles.dtype;
    let reversed = axis.sliced(spectrum, recipe.core_length(), count, -1);
    let (mut formula, a, b) = both(axis.sliced(spectrum, 0, count, 1), &reversed);
    let b = formula.push(Op::Unary(UnaryOp::Conj, b), dtype);
    formula.push(Op::Binary(BinaryOp::Add, a, b), dtype);
    let mut formula = formula.scaled(real::weight(recipe.form));
    let (even, twiddles) = (formula.result(), axis.spread(twiddles, &formula.shape));
    formula.push(Op::Binary(BinaryOp::Sub, a, b), dtype);
    let mut formula = formula.times(twiddles);
    formula.push(Op::Binary(BinaryOp::Add, even, formula.result()), dtype);
    formula
}

/// `bins`, with the one numbered `bin` replaced by its real part times `factor`.
fn with_real_bin(mut bins: Formula, axis: Axis, bin: usize, factor: f64) -> Formula {
    let (value, dtype) = (bins.result(), bins.dtype());
    let real = dtype.precision().expect("bins are complex").real();
    bins.push(Op::Unary(UnaryOp::Re, value), real);
    let mut bins = bins.scaled(factor);
    let replacement = bins.push(Op::Cast(bins.result()), dtype);
    let layout = Layout::along(&bins.shape, axis.0);
    let index = bins.push_operand(Operand { buffer: None, dtype: DType::I64, layout });
    let bin = bins.push_scalar(Scalar::Int(bin as i64), DType::I64);
    let is_bin = bins.push(Op::Binary(BinaryOp::Equal, index, bin), DType::Bool);
    bins.push(Op::Select(is_bin, replacement, value), dtype);
    bins
}
