//! The fine grids of a batch in a kernel.

use gridwave_hal::View;

use super::batch::Batch;
use crate::Capabilities;
use crate::builder::{Arguments, Bool, Complex, Int, Memory, Real, select};
use crate::memory::bytes_of;

/// Where each item's cells lie in the buffer of a C-ordered array.
#[derive(Clone, Copy, Hash)]
pub struct Grids {
    start: Int,
    /// The cells of one item, in a type that can number the words of all.
    pub len: Int,
    /// Those that the buffer has, if it is only a section.
    held: Option<Int>,
}

impl Grids {
    /// Whether kernels can use this array as their grids.
    pub fn suits(device: &Capabilities, array: &View) -> bool {
        array.layout.is_contiguous() && bytes_of(&array.buffer) <= device.max_binding_bytes
    }

    pub fn bind(arguments: &mut Arguments<'_>, grids: &View, batch: Batch<'_>) -> Self {
        let [first, len] = batch.section.unwrap_or([0, grids.layout.len() / batch.len()]);
        let ty = Arguments::index_type(4 * len.max(grids.layout.span().end as usize));
        Self {
            start: arguments.integer(ty, grids.layout.offset as i64 - first as i64),
            len: arguments.integer(ty, len as i64),
            held: batch.section.map(|_| arguments.integer(ty, grids.layout.len() as i64)),
        }
    }

    /// Whether the buffer has this place.
    pub fn holds(&self, cell: Int) -> Bool {
        self.held.map_or(Bool::TRUE, |held| cell.is_below(held))
    }

    /// The value at a place in the buffer, or zero if it lacks that.
    pub fn load(&self, cells: Cells, cell: Int) -> Complex {
        let value = cells.load(select(self.holds(cell), cell, Int::constant(cell.ty(), 0)));
        select(self.holds(cell), value, Complex::zero(value.re.ty()))
    }

    pub fn first_cell(&self, item: Int) -> Int {
        self.start + item * self.len
    }
}

/// The memory of cells or values. The builder drops all work on the imaginary parts of real ones.
#[derive(Clone, Copy, Hash)]
pub enum Cells {
    Complex(Memory<Complex>),
    Real(Memory<Real>),
}

impl Cells {
    pub fn bind(arguments: &mut Arguments<'_>, grids: &View) -> Self {
        let precision = grids.dtype.precision().expect("a grid is inexact");
        match grids.dtype.is_complex() {
            true => Self::Complex(arguments.read(&grids.buffer, precision)),
            false => Self::Real(arguments.read(&grids.buffer, precision)),
        }
    }

    pub fn bind_target(arguments: &mut Arguments<'_>, array: &View) -> Self {
        let precision = array.dtype.precision().expect("it is inexact");
        match array.dtype.is_complex() {
            true => Self::Complex(arguments.write(&array.buffer, precision)),
            false => Self::Real(arguments.write(&array.buffer, precision)),
        }
    }

    pub fn store(self, cell: Int, value: Complex) {
        match self {
            Self::Complex(cells) => cells.store(cell, value),
            Self::Real(cells) => cells.store(cell, value.re),
        }
    }

    pub fn load(self, cell: Int) -> Complex {
        match self {
            Self::Complex(cells) => cells.load(cell),
            Self::Real(cells) => cells.load(cell).into(),
        }
    }
}
