//! Contiguous arrays that formulas see as views, and the inner loops as slices.

use std::marker::PhantomData;
use std::slice;

use bytemuck::{Pod, cast_slice};
use gridwave_hal::{DType, Formula, Result, Sink, View};

use crate::device::Cpu;
use crate::map::map;
use crate::memory::{self, Shared};
use crate::simd::Real;

/// The values of a formula in C order. An array that has that order is not copied.
pub(super) struct Input(View);

impl Input {
    pub fn new(cpu: &Cpu, formula: &Formula) -> Result<Self> {
        if let Some(view) = formula.as_array().filter(|view| view.layout.is_contiguous()) {
            return Ok(Self(view));
        }
        let view = cpu.heap.array(formula.dtype(), &formula.shape)?;
        map(cpu, formula, &view)?;
        Ok(Self(view))
    }

    pub fn view(&self) -> View {
        self.0.clone()
    }

    pub fn len(&self) -> usize {
        self.0.layout.len()
    }

    /// The length of the last axis.
    pub fn row_len(&self) -> usize {
        self.0.layout.shape[self.0.layout.rank() - 1]
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn elements<T: Pod>(&self) -> &[T] {
        memory::elements(&self.0)
    }

    /// The same as reals, if they are complex.
    pub fn reals<T: Real>(&self) -> &[T] {
        if self.dtype().is_complex() {
            cast_slice(self.elements::<[T; 2]>())
        } else {
            self.elements()
        }
    }
}

/// The coordinates of `points` on each axis.
pub(super) fn coordinates(cpu: &Cpu, points: &[View]) -> Result<Vec<Input>> {
    points.iter().map(|axis| Input::new(cpu, &Formula::array(axis.clone()))).collect()
}

/// A contiguous array that only this operation uses: its own scratch, or its target.
pub(super) struct Output(View);

impl Output {
    /// An array with any contents, aligned to a cache line.
    pub fn scratch(cpu: &Cpu, dtype: DType, shape: &[usize]) -> Result<Self> {
        cpu.heap.array(dtype, shape).map(Self)
    }

    /// The target of a sink that the caller alone fills, if it is contiguous and has no callback.
    fn target(sink: &Sink) -> Option<Self> {
        let is_plain = sink.callback.is_identity() && sink.target.layout.is_contiguous();
        is_plain.then(|| Self(sink.target.clone()))
    }

    /// Passes the values whose reals `fill` writes on to `sink`, in its target if they need no more work.
    pub fn fill<T: Real>(
        cpu: &Cpu,
        dtype: DType,
        sink: &Sink,
        fill: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<()> {
        if let Some(mut target) = Self::target(sink) {
            return fill(target.reals());
        }
        let mut values = Self::scratch(cpu, dtype, &sink.callback.shape)?;
        fill(values.reals())?;
        map(cpu, &Formula::array(values.view()).then(&sink.callback), &sink.target)
    }

    /// For a formula or a sink, which must be done with it before the next [`Self::reals`].
    pub fn view(&self) -> View {
        self.0.clone()
    }

    pub fn reals<T: Real>(&mut self) -> &mut [T] {
        let parts = self.0.dtype.size() / size_of::<T>();
        let first = match parts {
            1 => memory::first_element::<T>(&self.0),
            _ => memory::first_element::<[T; 2]>(&self.0).cast(),
        };
        // SAFETY: the elements lie in the buffer, and are aligned and ours alone.
        unsafe { slice::from_raw_parts_mut(first, self.0.layout.len() * parts) }
    }
}

/// A slice whose elements several threads fill, in an order that no split of it follows.
pub(super) struct Scattered<'a, T> {
    start: Shared<T>,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Copy> Scattered<'a, T> {
    pub fn new(elements: &'a mut [T]) -> Self {
        Self { start: Shared(elements.as_mut_ptr()), len: elements.len(), borrow: PhantomData }
    }

    /// The elements from `start` on.
    pub fn skip(&self, start: usize) -> Self {
        let start = start.min(self.len);
        Self {
            start: Shared(self.start.0.wrapping_add(start)),
            len: self.len - start,
            borrow: PhantomData,
        }
    }

    /// The same elements, `N` at a time.
    #[inline(always)]
    pub fn chunks<const N: usize>(&self) -> Scattered<'a, [T; N]> {
        Scattered { start: Shared(self.start.0.cast()), len: self.len / N, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn as_ptr(&self) -> *const T {
        self.start.0
    }

    /// # Safety
    ///
    /// No other thread may write to the same `index`.
    #[inline(always)]
    pub unsafe fn write(&self, index: usize, value: T) {
        assert!(index < self.len);
        // SAFETY: the element is in the borrowed slice, and the caller has it alone.
        unsafe { self.start.0.add(index).write(value) };
    }
}
