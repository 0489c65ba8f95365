//! Strided arrays in buffers.

use std::ops::Range;

use crate::{Buffer, DType, Layout};

/// A strided array in a buffer. Every position of the layout lies inside the buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The memory.
    pub buffer: Buffer,
    /// The element type.
    pub dtype: DType,
    /// Positions, in elements of `dtype` from the start of the buffer.
    pub layout: Layout,
}

impl View {
    /// A C-ordered array at the start of `buffer`.
    pub fn contiguous(buffer: Buffer, dtype: DType, shape: &[usize]) -> Self {
        Self { buffer, dtype, layout: Layout::contiguous(shape) }
    }

    /// The part of the array inside `region`.
    pub fn restricted(&self, region: &[Range<usize>]) -> Self {
        let mut part = self.clone();
        part.layout.restrict(region);
        part
    }

    /// The same memory as `U32` words, with those of each element along a further axis.
    pub fn as_words(&self) -> Self {
        self.divided(DType::U32)
    }

    /// A complex array as a real one, with the parts of each element along a further axis.
    pub fn as_parts(&self) -> Self {
        self.divided(self.dtype.part())
    }

    fn divided(&self, dtype: DType) -> Self {
        let (pieces, mut layout) = (self.dtype.size() / dtype.size(), self.layout.clone());
        for step in layout.strides.iter_mut().chain([&mut layout.offset]) {
            *step *= pieces as isize;
        }
        layout.insert_axis(layout.rank(), pieces, 1);
        Self { buffer: self.buffer.clone(), dtype, layout }
    }

    /// A real array as the complex numbers that its neighbours along `axis` form, if every such
    /// pair is aligned in memory.
    pub fn as_pairs(&self, axis: usize) -> Option<Self> {
        let dtype = self.dtype.paired()?;
        let mut layout = self.layout.clone();
        let is_packed = layout.strides[axis] == 1 && layout.shape[axis].is_multiple_of(2);
        (layout.shape[axis], layout.strides[axis]) = (layout.shape[axis] / 2, 2);
        for step in layout.strides.iter_mut().chain([&mut layout.offset]) {
            *step = (is_packed && *step % 2 == 0).then_some(*step / 2)?;
        }
        Some(Self { buffer: self.buffer.clone(), dtype, layout })
    }
}
