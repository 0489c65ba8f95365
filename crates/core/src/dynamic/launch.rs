//! Hands formulas to a backend on its terms: none empty, too large, or in a type that it lacks.

use gridwave_hal::{
    BinaryOp, Buffer, DType, Formula, Op, Operation, Reduction, Scalar, Sink, View,
};

use crate::shape::{checked_bytes, stretched};
use crate::{Device, Error, ErrorKind, Result};

/// The unit in which any device can move data of any type.
const WORD: DType = DType::U32;

impl Device {
    /// A C-ordered array with arbitrary contents, for a result that is computed from `source`.
    pub(crate) fn allocate_for(
        &self,
        source: &Formula,
        shape: &[usize],
        dtype: DType,
    ) -> Result<View> {
        let first: Option<&Buffer> =
            source.operands.iter().find_map(|operand| operand.buffer.as_ref());
        self.allocate_like(first, shape, dtype)
    }

    /// A C-ordered array of zeros.
    pub(crate) fn allocate_zeros(&self, shape: &[usize], dtype: DType) -> Result<View> {
        let zeros = self.allocate(shape, dtype)?;
        let words = [checked_bytes(shape, dtype)?.div_ceil(WORD.size())];
        self.fill(&View::contiguous(zeros.buffer.clone(), WORD, &words), Scalar::Int(0))?;
        Ok(zeros)
    }

    /// Sets every element of `target` to `value`, even if the device cannot compute in its type.
    pub(crate) fn fill(&self, target: &View, value: Scalar) -> Result<()> {
        let (shape, dtype) = (&target.layout.shape, target.dtype);
        if self.computes_in(dtype) {
            return self.map(&Formula::constant(shape, value, dtype), target);
        }
        let (one, (integer, re, im)) = (self.allocate(&[], dtype)?, value.parts());
        let bits =
            if dtype == DType::I64 { [integer as u64, 0] } else { [re, im].map(f64::to_bits) };
        let bytes = &bytemuck::bytes_of(&bits)[..dtype.size()];
        self.call(|backend, queue| backend.upload(queue, &one.buffer, 0, bytes))?;
        self.copy(View { layout: stretched(&one.layout, shape)?, ..one }, target)
    }

    /// The values of `source` in a new C-ordered array.
    pub(crate) fn evaluate(&self, source: &Formula) -> Result<View> {
        let target = self.allocate_for(source, &source.shape, source.dtype())?;
        self.map(source, &target)?;
        Ok(target)
    }

    /// Copies between arrays of one shape and type, even if the device cannot compute in it.
    pub(crate) fn copy(&self, source: View, target: &View) -> Result<()> {
        self.map(&Formula::array(source), target)
    }

    /// Stores `source` in `target`, which has its shape and type.
    pub(crate) fn map(&self, source: &Formula, target: &View) -> Result<()> {
        if !self.computes_in(target.dtype)
            && let Some(array) = source.as_array()
        {
            if target.layout.is_empty() {
                return Ok(());
            }
            return self.copy(array.as_words(), &target.as_words());
        }
        self.require_types_of(source)?;
        if target.layout.is_empty() {
            return Ok(());
        }
        let source = if self.can_bind(&[source]) { source.clone() } else { self.split(source)? };
        Ok(self.execute(Operation::Map { source, target: target.clone() })?)
    }

    /// Calls `operation`, which turns `source` into values of `dtype` for `sink`, with formulas
    /// that the device can bind. If the sink is empty it is not called.
    pub(crate) fn launch(
        &self,
        source: &Formula,
        dtype: DType,
        sink: &Sink,
        operation: &dyn Fn(Formula, Sink) -> gridwave_hal::Result<()>,
    ) -> Result<()> {
        self.require_types_of(source)?;
        self.require_types_of(&sink.callback)?;
        if sink.target.layout.is_empty() {
            Ok(())
        } else if self.can_bind(&[source, &sink.callback]) {
            Ok(operation(source.clone(), sink.clone())?)
        } else if sink.callback.is_identity() {
            Ok(operation(self.split(source)?, sink.clone())?)
        } else {
            let results = self.allocate(&sink.callback.shape, dtype)?;
            self.launch(source, dtype, &Sink::array(results.clone()), operation)?;
            self.map(&Formula::array(results).then(&sink.callback), &sink.target)
        }
    }

    /// Passes zeros of `dtype` to `sink`.
    pub(crate) fn store_zeros(&self, dtype: DType, sink: &Sink) -> Result<()> {
        let zeros = Formula::constant(&sink.callback.shape, Scalar::Int(0), dtype);
        self.map(&zeros.then(&sink.callback), &sink.target)
    }

    /// A new array of `shape` with the sums of `source` along the axes on which that has length 1.
    /// A sum of nothing is zero.
    pub(crate) fn sum(&self, source: &Formula, shape: &[usize]) -> Result<View> {
        if source.shape.contains(&0) {
            self.require_types_of(source)?;
            return self.allocate_zeros(shape, source.dtype());
        }
        let sink = Sink::array(self.allocate(shape, source.dtype())?);
        self.reduce(Reduction::Sum, source, &sink)?;
        Ok(sink.target)
    }

    /// Combines `source`, which is not empty, along the axes on which `sink` has length 1.
    pub(crate) fn reduce(&self, reduction: Reduction, source: &Formula, sink: &Sink) -> Result<()> {
        self.launch(source, reduction.result(source.dtype()), sink, &|source, sink| {
            self.execute(Operation::Reduce { reduction, source, sink })
        })
    }

    /// Refuses a formula that computes in a type that the device lacks.
    pub(crate) fn require_types_of(&self, formula: &Formula) -> Result<()> {
        let program = &formula.program;
        // What is only narrowed, or read by a phase, is never computed in: its bits are enough.
        let computed = program.iter().filter(|&&node| {
            !(matches!(node.op, Op::Binary(BinaryOp::Phase, ..)) || formula.narrows(node))
        });
        let ids = computed.flat_map(|node| node.op.arguments()).chain([formula.result()]);
        ids.map(|id| program[id].dtype).try_for_each(|dtype| self.require_type(dtype))
    }

    /// Refuses a type that the device cannot compute in.
    pub(crate) fn require_type(&self, dtype: DType) -> Result<()> {
        if self.computes_in(dtype) {
            return Ok(());
        }
        let (narrower, names) = match dtype {
            DType::I64 => ("i32", "int32"),
            _ => ("single precision", "float32 or complex64"),
        };
        let message = format!(
            "{self} ({}) cannot compute in {dtype}; cast the inputs to {narrower} (in Python, astype {names}), or \
             use another device",
            self.product()
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    pub(crate) fn computes_in(&self, dtype: DType) -> bool {
        match dtype {
            DType::F64 | DType::ComplexF64 => self.supports_f64(),
            DType::I64 => self.supports_i64(),
            _ => true,
        }
    }
}
