//! Sums along axes.
//!
//! The terms of each sum are cut into pieces of a fixed length, whose totals are summed in the same
//! way. The order of additions therefore depends on shapes and strides alone, and no running total
//! is long. Single-precision values are added in double precision.

use gridwave_hal::{DType, Formula, Layout, Op, Result, Shape, Sink};
use num_complex::Complex;

use smallvec::SmallVec;

use crate::element::Element;
use crate::eval::{BLOCK, Evaluator, Extent, Patch, Registers, merge_axes, unravel, vectorise};
use crate::{Cpu, threads};

/// The terms in a piece, where they lie along rows and where each row holds one term of many sums.
const PIECE_ALONG: usize = 1 << 15;
const PIECE_ACROSS: usize = 1 << 10;
/// The most sums in a task. Long rows read memory well, and their totals must stay in cache.
const WIDTH: usize = 2 * BLOCK;
/// Independent running totals along a row: enough to fill the vector units.
const LANES: usize = 16;

/// A type that can be summed.
trait Term: Element {
    type Total: Element + Default;
    fn widen(self) -> Self::Total;
    fn add(a: Self::Total, b: Self::Total) -> Self::Total;
}

macro_rules! terms {
    ($($type:ty => $total:ty, $widen:expr, $add:expr;)*) => {
        $(impl Term for $type {
            type Total = $total;
            #[inline(always)]
            fn widen(self) -> $total {
                $widen(self)
            }
            #[inline(always)]
            fn add(a: $total, b: $total) -> $total {
                $add(a, b)
            }
        })*
    };
}

terms! {
    u32 => u32, u32::from, u32::wrapping_add;
    i64 => i64, i64::from, i64::wrapping_add;
    f32 => f64, f64::from, std::ops::Add::add;
    f64 => f64, f64::from, std::ops::Add::add;
    Complex<f32> => Complex<f64>, widen_complex, std::ops::Add::add;
    Complex<f64> => Complex<f64>, Complex::from, std::ops::Add::add;
}

#[inline(always)]
fn widen_complex(z: Complex<f32>) -> Complex<f64> {
    Complex::new(z.re.into(), z.im.into())
}

pub(crate) fn sum(cpu: &Cpu, source: &Formula, sink: &Sink) -> Result<()> {
    match source.dtype() {
        DType::I32 | DType::U32 => sum_of::<u32>(cpu, source, sink),
        DType::I64 => sum_of::<i64>(cpu, source, sink),
        DType::F32 => sum_of::<f32>(cpu, source, sink),
        DType::F64 => sum_of::<f64>(cpu, source, sink),
        DType::ComplexF32 => sum_of::<Complex<f32>>(cpu, source, sink),
        DType::ComplexF64 => sum_of::<Complex<f64>>(cpu, source, sink),
        other => unreachable!("sums are not defined on {other}"),
    }
}

fn sum_of<T: Term>(cpu: &Cpu, source: &Formula, sink: &Sink) -> Result<()> {
    let sums = &sink.target.layout.shape;
    let (kept, summed): (Shape, Shape) = (0..sums.len()).partition(|&axis| sums[axis] != 1);
    let mut narrow = Formula::identity(sums, T::Total::DTYPE);
    if T::Total::DTYPE != source.dtype() {
        narrow.push(Op::Cast(0), source.dtype());
    }
    let sink = sink.after(narrow);

    let terms: usize = summed.iter().map(|&axis| source.shape[axis]).product();
    let along_rows = terms_lie_along_rows(source, sums);
    let piece = if along_rows { PIECE_ALONG } else { PIECE_ACROSS };
    let cut = Cut { kept, summed, terms, piece, along_rows };
    if terms <= piece {
        return sum_pieces::<T>(cpu, source, &sink, &cut);
    }
    // The pieces' totals take the place of the first summed axis.
    let mut shape = sums.clone();
    shape[cut.summed[0]] = terms.div_ceil(piece);
    let totals = cpu.heap.array(T::Total::DTYPE, &shape)?;
    sum_pieces::<T>(cpu, source, &Sink::array(totals.clone()), &cut)?;
    sum(cpu, &Formula::array(totals), &sink)
}

/// Whether the operands' memory runs along a summed axis more than along a kept one.
fn terms_lie_along_rows(source: &Formula, sums: &[usize]) -> bool {
    let arrays = source.operands.iter().filter(|operand| operand.buffer.is_some());
    let distance = |axis: &usize| -> usize {
        arrays.clone().map(|operand| operand.layout.strides[*axis].unsigned_abs()).sum()
    };
    let axes = (0..sums.len()).rev().filter(|&axis| source.shape[axis] > 1);
    axes.min_by_key(distance).is_none_or(|axis| sums[axis] == 1)
}

/// How the terms are cut into pieces.
struct Cut {
    kept: Shape,
    summed: Shape,
    /// In each sum.
    terms: usize,
    /// The terms in a whole piece.
    piece: usize,
    along_rows: bool,
}

/// Writes the total of each piece to `sink`, whose first summed axis counts the pieces.
fn sum_pieces<T: Term>(cpu: &Cpu, source: &Formula, sink: &Sink, cut: &Cut) -> Result<()> {
    let (mut reader, mut writer) = (Evaluator::new(source), Evaluator::sink(sink));
    // Both index spaces start with the kept axes. The reader's ends with the terms, and the
    // writer's with the pieces.
    let order: Shape = cut.kept.iter().chain(&cut.summed).copied().collect();
    let mut space = Layout {
        strides: source.shape.iter().map(|_| 0).collect(),
        offset: 0,
        shape: source.shape.clone(),
    };
    let mut layouts: SmallVec<[_; 4]> = reader.layouts().chain([&mut space]).collect();
    let readers = layouts.len();
    layouts.extend(writer.layouts());
    layouts.iter_mut().for_each(|layout| **layout = layout.select(&order));
    let kept = merge_axes(&mut layouts, 0..cut.kept.len());
    let summed_axes = kept.len()..kept.len() + cut.summed.len();
    let summed = merge_axes(&mut layouts[..readers], summed_axes.clone());
    merge_axes(&mut layouts[readers..], summed_axes);
    drop(layouts);

    let last = kept.len() - 1;
    let width = if cut.along_rows { (cut.piece / cut.terms).clamp(1, WIDTH) } else { WIDTH };
    let mut grid = kept.clone();
    grid[last] = kept[last].div_ceil(width);
    grid.push(cut.terms.div_ceil(cut.piece));

    let elements: usize = source.shape.iter().product();
    let threads = threads::count_for(elements.saturating_mul(source.program.len()) / 4);
    let new_state = || {
        Ok((reader.registers(cpu)?, writer.registers(cpu)?, cpu.heap.scratch::<T::Total>(width)?))
    };
    threads::for_each(threads, 0..grid.iter().product(), new_state, |state, task| {
        let (reading, writing, totals) = state;
        let mut corner = grid.clone();
        unravel(task, &grid, &mut corner);
        corner[last] *= width;
        let sums = Extent { axis: last, count: width.min(kept[last] - corner[last]) };
        let totals = &mut totals[..sums.count];
        totals.fill(T::Total::default());

        let mut index: Shape = corner[..=last].iter().chain(&summed).copied().collect();
        let axis = index.len() - 1;
        let mut term = corner[last + 1] * cut.piece;
        let end = cut.terms.min(term + cut.piece);
        while term < end {
            unravel(term, &summed, &mut index[last + 1..]);
            let count = (end - term).min(summed[summed.len() - 1] - index[axis]);
            let terms = Extent { axis, count };
            let (rows, columns) = if cut.along_rows { (sums, terms) } else { (terms, sums) };
            let patch = Patch { corner: index.clone(), rows, columns };
            accumulate::<T>(&reader, reading, &patch, cut.along_rows, totals);
            term += count;
        }
        let patch = Patch { corner, rows: Extent { axis: last + 1, count: 1 }, columns: sums };
        // SAFETY: each task has sums or a piece of its own.
        unsafe { writer.write(writing, &patch, totals, 0) };
    })
}

/// Adds the terms in `patch` to the `totals` of its rows or of its columns.
fn accumulate<T: Term>(
    reader: &Evaluator,
    registers: &mut Registers,
    patch: &Patch,
    along_rows: bool,
    totals: &mut [T::Total],
) {
    patch.for_each_block(|block, row, column| {
        let rows = reader.block::<T>(registers, block).chunks_exact(block.columns.count);
        vectorise(
            #[inline(always)]
            || {
                if along_rows {
                    for (total, terms) in totals[row..].iter_mut().zip(rows) {
                        *total = T::add(*total, row_total(terms));
                    }
                } else {
                    for terms in rows {
                        add_to(&mut totals[column..], terms);
                    }
                }
            },
        );
    });
}

#[inline(always)]
fn add_to<T: Term>(totals: &mut [T::Total], terms: &[T]) {
    for (total, term) in totals.iter_mut().zip(terms) {
        *total = T::add(*total, term.widen());
    }
}

#[inline(always)]
fn row_total<T: Term>(terms: &[T]) -> T::Total {
    let (groups, rest) = terms.as_chunks::<LANES>();
    let mut total = T::Total::default();
    if !groups.is_empty() {
        let mut lanes = [total; LANES];
        for group in groups {
            add_to(&mut lanes, group);
        }
        total = lanes.into_iter().fold(total, T::add);
    }
    rest.iter().fold(total, |total, term| T::add(total, term.widen()))
}

#[cfg(test)]
mod tests {
    use gridwave_hal::{Backend, View};

    use super::*;

    fn sums(cpu: &Cpu, terms: &View, shape: &[usize]) -> Vec<f64> {
        let sink = Sink::array(cpu.heap.array(DType::F64, shape).unwrap());
        sum(cpu, &Formula::array(terms.clone()), &sink).unwrap();
        let mut sums = vec![0.0; sink.target.layout.len()];
        cpu.download(&sink.target.buffer, 0, bytemuck::cast_slice_mut(&mut sums)).unwrap();
        sums
    }

    #[test]
    fn sums_along_any_axes_are_right_and_the_same_on_one_thread() {
        let (cpu, shape) = (Cpu::new(), [1100, 3, 1, 1030]);
        let terms = cpu.heap.array(DType::F64, &shape).unwrap();
        let values: Vec<f64> =
            (0..terms.layout.len()).map(|i| 1.0 / (1 + i % 977) as f64).collect();
        cpu.upload(&terms.buffer, 0, bytemuck::cast_slice(&values)).unwrap();
        for axes in 0..8 {
            let kept = |bit: usize, length| if axes >> bit & 1 == 1 { 1 } else { length };
            let kept = [kept(0, shape[0]), kept(1, shape[1]), 1, kept(2, shape[3])];
            let strides = Layout::contiguous(&kept).broadcast(&shape).unwrap().strides;
            let (mut expected, mut index) = (vec![0.0; kept.iter().product()], shape);
            for (number, value) in values.iter().enumerate() {
                unravel(number, &shape, &mut index);
                expected
                    [index.iter().zip(&strides).map(|(i, &s)| i * s as usize).sum::<usize>()] +=
                    value;
            }
            let found = sums(&cpu, &terms, &kept);
            assert!(
                found.iter().zip(&expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-9),
                "{kept:?}"
            );
            assert!(found == threads::alone(|| sums(&cpu, &terms, &kept)), "{kept:?}");
        }
    }
}
