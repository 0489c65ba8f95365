//! Moves blocks between strided memory and registers.

use std::slice;

use gridwave_hal::{DType, Layout, Operand, View};

use super::Patch;
use super::compile::Demand;
use crate::memory;

/// Rows shorter than this are not worth a loop of their own.
const SHORT_ROW: usize = 8;

/// A grid of elements of `size` bytes in memory. Strides are in elements.
#[derive(Clone, Copy, Default)]
pub(crate) struct Strided {
    pub start: *mut u8,
    pub size: usize,
    pub row: isize,
    pub column: isize,
}

/// Calls a function that is generic over the element type with a type of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $function:ident $arguments:tt) => {
        match $size {
            1 => $function::<u8> $arguments,
            2 => $function::<u16> $arguments,
            4 => $function::<u32> $arguments,
            8 => $function::<[u32; 2]> $arguments,
            _ => $function::<[u64; 2]> $arguments,
        }
    };
}

impl Strided {
    /// Contiguous rows that start `pitch` elements apart.
    pub(super) fn rows<T>(start: *mut T, pitch: usize) -> Self {
        Self { start: start.cast(), size: size_of::<T>(), row: pitch as isize, column: 1 }
    }

    /// The grid that starts at the given element of this one.
    pub(super) fn at(self, row: usize, column: usize) -> Self {
        let position = row as isize * self.row + column as isize * self.column;
        Self { start: self.start.wrapping_offset(position * self.size as isize), ..self }
    }

    /// Elements of `size` bytes that follow each other, in rows of `columns`.
    pub(super) fn packed(start: *mut u8, size: usize, columns: usize) -> Self {
        Self { start, size, row: columns as isize, column: 1 }
    }

    /// The grid, if it meets `demand` and is not better copied.
    pub(super) fn meeting(self, demand: Demand, rows: usize, columns: usize) -> Option<Self> {
        if (columns == 1 || self.column == 1) && (rows == 1 || self.row == columns as isize) {
            return Some(Self::packed(self.start, self.size, columns));
        }
        let meets = match self.column {
            0 => demand == Demand::RowsOrRepeats,
            1 => demand != Demand::Packed,
            _ => false,
        };
        (meets && columns >= SHORT_ROW).then_some(self)
    }

    /// The elements as `demand` wants them: where they are, or else packed at `place`.
    ///
    /// # Safety
    ///
    /// The grid may be read, and `place` is aligned, apart from it, and has room for it.
    pub(super) unsafe fn load(
        self,
        demand: Demand,
        rows: usize,
        columns: usize,
        place: *mut u8,
    ) -> Self {
        self.meeting(demand, rows, columns).unwrap_or_else(|| {
            let packed = Self::packed(place, self.size, columns);
            // SAFETY: the caller's promise.
            unsafe { self.copy_to(packed, rows, columns) };
            packed
        })
    }

    /// # Safety
    ///
    /// The grids are apart. This one may be read, and `target` written.
    pub(super) unsafe fn copy_to(self, target: Self, rows: usize, columns: usize) {
        // SAFETY: the caller's promise.
        unsafe { by_size!(self.size, copy(self, target, rows, columns)) };
    }
}

/// # Safety
///
/// The grids hold aligned elements of type `T` and are apart. `from` may be read and `to` written.
unsafe fn copy<T: Copy>(from: Strided, to: Strided, rows: usize, columns: usize) {
    let (mut from, mut to, mut rows, mut columns) = (from, to, rows, columns);
    if columns < SHORT_ROW && rows > columns {
        (from.row, from.column, to.row, to.column) = (from.column, from.row, to.column, to.row);
        (rows, columns) = (columns, rows);
    }
    for row in 0..rows {
        let (source, target) = (from.at(row, 0).start.cast::<T>(), to.at(row, 0).start.cast::<T>());
        // SAFETY: every access is to an element of this row.
        unsafe {
            match (from.column, to.column) {
                (1, 1) => target.copy_from_nonoverlapping(source, columns),
                (0, 1) => slice::from_raw_parts_mut(target, columns).fill(*source),
                (from, to) => {
                    for column in 0..columns as isize {
                        *target.offset(column * to) = *source.offset(column * from);
                    }
                }
            }
        }
    }
}

/// An array or an index, as an evaluator reaches it.
pub(super) struct Access {
    /// The start of the buffer, or null for an index.
    start: *mut u8,
    dtype: DType,
    pub layout: Layout,
}

// SAFETY: the pointer is into a buffer that the evaluator borrows, and writing is an unsafe method.
unsafe impl Send for Access {}
// SAFETY: as above.
unsafe impl Sync for Access {}

impl Access {
    pub(super) fn array(view: &View) -> Self {
        let start = memory::start(&view.buffer, view.layout.span(), view.dtype.size());
        Self { start, dtype: view.dtype, layout: view.layout.clone() }
    }

    pub(super) fn operand(Operand { buffer, dtype, layout }: &Operand) -> Self {
        let start =
            buffer.as_ref().map(|buffer| memory::start(buffer, layout.span(), dtype.size()));
        Self { start: start.unwrap_or_default(), dtype: *dtype, layout: layout.clone() }
    }

    /// The bytes that the array spans, or 0 for an index.
    pub(super) fn bytes(&self) -> usize {
        if self.start.is_null() { 0 } else { self.layout.span().len() * self.dtype.size() }
    }

    /// The position of the patch's corner. Panics unless the patch lies inside the layout.
    fn position(&self, Patch { corner, rows, columns }: &Patch) -> isize {
        let Layout { shape, strides, offset } = &self.layout;
        let (corner, shape) = (&corner[..], &shape[..]);
        assert!(corner.len() == shape.len() && corner.iter().zip(shape).all(|(i, n)| i < n));
        assert!([rows, columns].iter().all(|e| corner[e.axis] + e.count <= shape[e.axis]));
        offset + corner.iter().zip(strides).map(|(&i, stride)| i as isize * stride).sum::<isize>()
    }

    /// Where an array's patch lies.
    pub(super) fn strided(&self, patch: &Patch) -> Strided {
        let (size, strides) = (self.dtype.size(), &self.layout.strides);
        let start = self.start.wrapping_offset(self.position(patch) * size as isize);
        Strided { start, size, row: strides[patch.rows.axis], column: strides[patch.columns.axis] }
    }

    /// The values in `block` as `demand` wants them: where they are, or else packed at `place`.
    ///
    /// # Safety
    ///
    /// `place` is aligned, has room for the block, and is no part of this array.
    pub(super) unsafe fn load(&self, demand: Demand, block: &Patch, place: *mut u8) -> Strided {
        // SAFETY: the caller's promise, and the block lies in the layout and so in the buffer.
        unsafe {
            if !self.start.is_null() {
                return self.strided(block).load(
                    demand,
                    block.rows.count,
                    block.columns.count,
                    place,
                );
            }
            match self.dtype.size() {
                1 => self.indices(block, place, |index| index as u8),
                2 => self.indices(block, place, |index| index as u16),
                4 => self.indices(block, place, |index| index as u32),
                _ => self.indices(block, place, |index| index as i64),
            }
        }
        Strided::packed(place, self.dtype.size(), block.columns.count)
    }

    /// # Safety
    ///
    /// As for [`Self::load`].
    unsafe fn indices<T>(&self, block: &Patch, place: *mut u8, narrow: impl Fn(isize) -> T) {
        // SAFETY: the caller's promise.
        let values = unsafe { slice::from_raw_parts_mut(place.cast::<T>(), block.len()) };
        let [down, across] = [block.rows, block.columns].map(|e| self.layout.strides[e.axis]);
        let corner = self.position(block);
        for (row, values) in values.chunks_exact_mut(block.columns.count).enumerate() {
            let first = corner + row as isize * down;
            for (column, value) in values.iter_mut().enumerate() {
                *value = narrow(first + column as isize * across);
            }
        }
    }
}
