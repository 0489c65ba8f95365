//! Results, as an evaluator hands them over.

use std::marker::PhantomData;
use std::slice;

use bytemuck::Pod;

use super::access::Strided;

/// Contiguous rows of values, which may be read for `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    grid: Strided,
    count: usize,
    columns: usize,
    values: PhantomData<&'a [u8]>,
}

impl<'a> Rows<'a> {
    /// # Safety
    ///
    /// The grid's rows are contiguous and aligned, and may be read for `'a`.
    pub(super) unsafe fn new(grid: Strided, count: usize, columns: usize) -> Self {
        Self { grid, count, columns, values: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn count(self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(crate) fn columns(self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub(crate) fn row<T: Pod>(self, row: usize) -> &'a [T] {
        assert!(row < self.count && size_of::<T>() == self.grid.size);
        // SAFETY: the promise to `new`.
        unsafe { slice::from_raw_parts(self.grid.at(row, 0).start.cast(), self.columns) }
    }

    /// The values as one row, if the rows follow each other.
    #[inline(always)]
    pub(crate) fn joined(self) -> Self {
        let follow = self.grid.row == self.columns as isize;
        if follow { Self { count: 1, columns: self.count * self.columns, ..self } } else { self }
    }

    /// The values in order, as rectangles of at most `len`.
    #[inline(always)]
    pub(crate) fn pieces(self, len: usize) -> impl Iterator<Item = Self> {
        let width = self.columns.clamp(1, len);
        let (height, across) = (len / width, self.columns.div_ceil(width));
        (0..self.count.div_ceil(height) * across).map(move |piece| {
            let (row, column) = (piece / across * height, piece % across * width);
            let (count, columns) = (height.min(self.count - row), width.min(self.columns - column));
            Self { grid: self.grid.at(row, column), count, columns, ..self }
        })
    }

    /// One of the rows.
    #[inline(always)]
    pub(crate) fn only(self, row: usize) -> Self {
        assert!(row < self.count);
        Self { grid: self.grid.at(row, 0), count: 1, ..self }
    }
}
