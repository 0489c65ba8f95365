//! Transforms lines that are too long to bind, by shorter transforms and maps, which can both be cut.
//!
//! Every kind becomes a complex transform in scratch memory. A length with a divisor takes a step of Cooley and
//! Tukey's, and any other Bluestein's convolution.

use std::ops::Range;

use gridwave_hal::fft::{
    Circle, Embedding, FftAxis, FftKind, FftSpec, Run, Sign, Weave, Window, next_smooth, unit_root,
};
use gridwave_hal::{
    BinaryOp, Buffer, DType, Formula, Layout, NodeId, Op, Operand, Precision, Result, Scalar, Sink,
    UnaryOp, View,
};

use super::geometry::is_smooth;
use super::plan::plan;
use super::run::run;
use crate::map::map;
use crate::{Capabilities, Gpu, clear};

/// Bluestein's tables take up to so many times a line.
const TABLE_LINES: usize = 4;
/// Its convolution's slots are numbered in 31 bits.
const LONGEST: usize = 1 << 29;

/// Whether one plan's passes could not bind a line of this transform, or its tables.
pub fn applies(device: &Capabilities, precision: Precision, kind: FftKind, along: FftAxis) -> bool {
    let (kind, length) = match kind {
        FftKind::Trigonometric(own) => {
            let Embedding { kind, along, .. } = own.embedding(along);
            (kind, along.length)
        }
        _ => (kind, along.length),
    };
    let packed = if kind.is_halved() && length % 2 == 0 { length / 2 } else { length };
    length <= LONGEST && !fits(device, precision, packed)
}

fn fits(device: &Capabilities, precision: Precision, length: usize) -> bool {
    let lines = if is_smooth(length) { 1 } else { TABLE_LINES };
    device.binds_whole((lines * length * precision.complex().size()) as f64)
}

/// The lines along one `axis` of some arrays.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub gpu: &'a Gpu<'a>,
    pub precision: Precision,
    pub axis: usize,
}

impl Lines<'_> {
    /// A transform of any `kind` but a filter.
    pub fn transform(
        self,
        kind: FftKind,
        along: FftAxis,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        if let FftKind::Trigonometric(own) = kind {
            return self.woven(own.embedding(along), source, sink);
        }
        let results = self.of_kind(kind, self.placed(source, along.input, along.length)?)?;
        along.output.runs(along.length).try_for_each(|(entry, slots)| {
            let entries = self.part_of_sink(sink, entry, slots.len(), 1);
            map(self.gpu, &self.part(&results, &slots).then(&entries.callback), &entries.target)
        })
    }

    fn woven(
        self,
        Embedding { kind, along, weaves: [input, output] }: Embedding,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let slots = self.zeros(source, along.length)?;
        for part in 0..2 {
            for Run { slots: own, entry, step, sign } in input.runs(part, 0..input.entries) {
                let (mut entries, mut target) =
                    (source.clone(), self.within(&slots, &own).as_parts());
                entries.slice(self.axis, entry, own.len(), step);
                target.layout = Layout {
                    offset: target.layout.offset + part as isize,
                    ..target.layout.select(&Vec::from_iter(0..source.shape.len()))
                };
                map(self.gpu, &entries.scaled(sign), &target)?;
            }
        }
        let given = self.within(&slots, &(0..input.slots));
        map(self.gpu, &self.weighed(Formula::array(given.clone()), input)?, &given)?;
        let results = self.of_kind(kind, slots)?.cast(self.precision.complex());
        let results = self.weighed(self.part(&results, &(0..output.slots)), output)?;
        for (part, op) in [UnaryOp::Re, UnaryOp::Im].into_iter().enumerate() {
            for Run { slots, entry, step, sign } in output.runs(part, 0..output.entries) {
                let (mut values, entries) = (
                    self.part(&results, &slots),
                    self.part_of_sink(sink, entry, slots.len(), step),
                );
                values.push(Op::Unary(op, values.result()), self.precision.real());
                map(self.gpu, &values.scaled(sign).then(&entries.callback), &entries.target)?;
            }
        }
        Ok(())
    }

    /// The results for all the `slots`, which are spoilt. A half spectrum is the first of those.
    fn of_kind(self, kind: FftKind, slots: View) -> Result<Formula> {
        let (length, complex) = (slots.layout.shape[self.axis], slots.dtype);
        let sign = match kind {
            FftKind::Complex(sign) | FftKind::RealToComplex(sign) => return self.dft(slots, sign),
            FftKind::ComplexToReal(sign) => sign,
            _ => unreachable!("the others are made of these"),
        };
        // Each bin also stands for its mirror image, unless it is its own.
        for bin in [Some(0), (length % 2 == 0).then_some(length / 2)].into_iter().flatten() {
            let own = self.within(&slots, &(bin..bin + 1));
            map(self.gpu, &real_part(Formula::array(own.clone())).scaled(0.5).cast(complex), &own)?;
        }
        Ok(real_part(self.dft(slots, sign)?).scaled(2.0))
    }

    /// The DFT of the C-ordered `slots`, which are spoilt.
    fn dft(self, slots: View, sign: Sign) -> Result<Formula> {
        let (length, fits) = (slots.layout.shape[self.axis], |length| {
            fits(self.gpu.capabilities(), self.precision, length)
        });
        if fits(length) {
            return self
                .plainly(&Formula::array(slots.clone()), sign, &slots)
                .map(|()| Formula::array(slots));
        }
        let splits = |&rows: &usize| length % rows == 0 && fits(rows) && fits(length / rows);
        let Some(rows) = (2..=length.isqrt()).find(splits) else {
            return self.convolved(slots, sign);
        };
        // Slot `row * columns + column` becomes the result `row + column * rows`.
        let as_matrix = |array: &View, steps: [usize; 2]| {
            let (mut matrix, stride) = (array.clone(), array.layout.strides[self.axis]);
            matrix.layout.slice(self.axis, 0, length / rows, steps[1] as isize);
            matrix.layout.insert_axis(self.axis, rows, stride * steps[0] as isize);
            matrix
        };
        let matrix = as_matrix(&slots, [length / rows, 1]);
        let mut turned = Formula::array(matrix.clone());
        self.plainly(&turned, sign, &matrix)?;
        let (value, of_rows) = (turned.result(), Self { axis: self.axis + 1, ..self });
        let [row, column] = [self, of_rows].map(|lines| lines.index(&mut turned));
        let exponent = turned.push(Op::Binary(BinaryOp::Mul, row, column), DType::U32);
        self.turn(&mut turned, [value, exponent], sign, length)?;
        let results = self.gpu.scratch(slots.dtype, &slots.layout.shape)?;
        of_rows
            .plainly(&turned, sign, &as_matrix(&results, [1, rows]))
            .map(|()| Formula::array(results))
    }

    /// The same by Bluestein's convolution with a chirp.
    fn convolved(self, slots: View, sign: Sign) -> Result<Formula> {
        let (shape, length) = (&slots.layout.shape, slots.layout.shape[self.axis]);
        let padded = next_smooth(2 * length - 1, &[2, 3, 5]).expect("the length is bounded");
        let table = self.table(&("chirp", length, sign), || {
            let circle = Circle::new(2 * length);
            (0..length)
                .map(|j| circle.at_square(j))
                .flat_map(|(cos, sin)| [cos, sin * sign.value()])
                .collect()
        })?;
        let alone = Self { axis: 0, ..self };
        let mut conjugate = Formula::array(View::contiguous(table.clone(), slots.dtype, &[length]));
        conjugate.push(Op::Unary(UnaryOp::Conj, 0), slots.dtype);
        let kernel = alone.placed(&conjugate, Window::leading(length), padded)?;
        conjugate.slice(0, length - 1, length - 1, -1);
        map(self.gpu, &conjugate, &alone.within(&kernel, &(padded + 1 - length..padded)))?;
        let response = alone.dft(kernel, Sign::Minus)?.as_array().expect("its length is smooth");

        let chirp =
            View { buffer: table, dtype: slots.dtype, layout: Layout::along(shape, self.axis) };
        let signal = self.placed(
            &Formula::array(slots.clone()).times(chirp.clone()),
            Window::leading(length),
            padded,
        )?;
        let spectrum = self.dft(signal, Sign::Minus)?.as_array().expect("its length is smooth");
        let response =
            View { layout: Layout::along(&spectrum.layout.shape, self.axis), ..response };
        map(
            self.gpu,
            &Formula::array(spectrum.clone()).times(response).scaled((padded as f64).recip()),
            &spectrum,
        )?;
        // The caller's callback may need every other binding.
        map(
            self.gpu,
            &self.part(&self.dft(spectrum, Sign::Plus)?, &(0..length)).times(chirp),
            &slots,
        )?;
        Ok(Formula::array(slots))
    }

    /// A complex transform that fits one plan.
    fn plainly(self, source: &Formula, sign: Sign, target: &View) -> Result<()> {
        let (length, Self { gpu, precision, axis }) = (source.shape[self.axis], self);
        let along = FftAxis {
            axis,
            length,
            input: Window::leading(length),
            output: Window::leading(length),
        };
        let spec = FftSpec {
            kind: FftKind::Complex(sign),
            precision,
            shape: source.shape.clone(),
            axes: [along][..].into(),
            scale: 1.0,
            is_planned: false,
        };
        run(gpu, &*plan(gpu, &spec)?, source, None, 1.0, &Sink::array(target.clone()))
    }

    /// The complex `slots` times the factors of a weave.
    fn weighed(
        self,
        mut slots: Formula,
        Weave { turn, gain: (re, im), edges: (edges, factor), .. }: Weave,
    ) -> Result<Formula> {
        let (complex, value, slot) = (slots.dtype(), slots.result(), self.index(&mut slots));
        let mut gain = slots.push_scalar(Scalar::Complex(re, im), complex);
        for edge in edges.into_iter().flatten() {
            let edge = slots.push_scalar(Scalar::Int(edge as i64), DType::U32);
            let is_edge = slots.push(Op::Binary(BinaryOp::Equal, slot, edge), DType::Bool);
            let own = slots.push_scalar(Scalar::Complex(re * factor, im * factor), complex);
            gain = slots.push(Op::Select(is_edge, own, gain), complex);
        }
        let value = slots.push(Op::Binary(BinaryOp::Mul, value, gain), complex);
        turn.map_or(Ok(()), |(sign, order)| self.turn(&mut slots, [value, slot], sign, order))
            .map(|()| slots)
    }

    /// Makes the result of `formula` its `value` times the root of this `order` to the power `exponent`, which is less.
    fn turn(
        self,
        formula: &mut Formula,
        [value, exponent]: [NodeId; 2],
        sign: Sign,
        order: usize,
    ) -> Result<()> {
        let (side, complex) = (order.isqrt() + 1, self.precision.complex());
        let buffer = self.table(&("roots", order, sign), || {
            let exponents = (0..side).chain((0..side).map(|coarse| coarse * side));
            exponents
                .map(|own| unit_root(own, order))
                .flat_map(|(cos, sin)| [cos, sin * sign.value()])
                .collect()
        })?;
        let (divisor, tables) = (
            formula.push_scalar(Scalar::Int(side as i64), DType::U32),
            View::contiguous(buffer, complex, &[2 * side]),
        );
        let [fine, coarse] = [(BinaryOp::Rem, 0), (BinaryOp::Div, side)].map(|(op, first)| {
            let (table, entry) = (
                Self { axis: 0, ..self }.within(&tables, &(first..first + side)),
                formula.push(Op::Binary(op, exponent, divisor), DType::U32),
            );
            formula.push_lookup(&table.into(), entry)
        });
        let root = formula.push(Op::Binary(BinaryOp::Mul, fine, coarse), complex);
        formula.push(Op::Binary(BinaryOp::Mul, value, root), complex);
        Ok(())
    }

    /// The device's buffer of the `reals` that this `key` names.
    fn table(self, key: &(&str, usize, Sign), reals: impl FnOnce() -> Vec<f64>) -> Result<Buffer> {
        let table = self.gpu.cached(&(key, self.precision), |gpu| {
            let reals = reals();
            Ok((gpu.table(self.precision, &reals)?, reals.len() * self.precision.real().size()))
        });
        table.map(|buffer| Buffer::clone(&buffer))
    }

    /// Adds a node for the index along the lines.
    fn index(self, formula: &mut Formula) -> NodeId {
        let layout = Layout::along(&formula.shape, self.axis);
        formula.push_operand(Operand { buffer: None, dtype: DType::U32, layout })
    }

    /// Complex lines of this `length`, which hold the `entries` in their `window`, and elsewhere zeros.
    fn placed(self, entries: &Formula, window: Window, length: usize) -> Result<View> {
        let slots = self.zeros(entries, length)?;
        for (entry, own) in window.runs(length) {
            let values = self.part(entries, &(entry..entry + own.len())).cast(slots.dtype);
            map(self.gpu, &values, &self.within(&slots, &own))?;
        }
        Ok(slots)
    }

    fn zeros(self, like: &Formula, length: usize) -> Result<View> {
        let mut shape = like.shape.clone();
        shape[self.axis] = length;
        clear::zeros(self.gpu, self.precision.complex(), &shape)
    }

    fn part(self, formula: &Formula, range: &Range<usize>) -> Formula {
        let mut part = formula.clone();
        part.slice(self.axis, range.start, range.len(), 1);
        part
    }

    fn within(self, array: &View, range: &Range<usize>) -> View {
        let mut part = array.clone();
        part.layout.slice(self.axis, range.start, range.len(), 1);
        part
    }

    fn part_of_sink(self, sink: &Sink, first: usize, count: usize, step: isize) -> Sink {
        let mut part = sink.clone();
        part.callback.slice(self.axis, first, count, step);
        part.target.layout.slice(self.axis, first, count, step);
        part
    }
}

fn real_part(mut formula: Formula) -> Formula {
    formula.push(Op::Unary(UnaryOp::Re, formula.result()), formula.dtype().part());
    formula
}
