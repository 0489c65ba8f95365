//! The bins that points are sorted into.

use gridwave_hal::Shape;
use gridwave_hal::nufft::FineGrid;

use crate::builder::{Arguments, Int, Type};

/// Boxes of first cells, and their order.
pub struct Bins {
    /// A bin's length on each axis, in cells.
    pub widths: Shape,
    /// The axes, from the one whose bins are farthest apart in the order.
    pub nesting: Shape,
    /// Each bin is cut into so many parts along an axis, which are sorted as bins of their own.
    pub parts: usize,
    pub cut_axis: usize,
}

impl Bins {
    /// The distance between neighbouring bins on each axis, and the number of bins, all uncut.
    pub fn strides(&self, grid: &FineGrid) -> (Shape, usize) {
        let (mut strides, mut count) = (self.widths.clone(), 1usize);
        for &axis in self.nesting.iter().rev() {
            strides[axis] = count;
            count = count.saturating_mul(grid.cells[axis].div_ceil(self.widths[axis]));
        }
        (strides, count)
    }

    /// The parts of all the bins of a set.
    pub fn count(&self, grid: &FineGrid) -> usize {
        self.strides(grid).1.saturating_mul(self.parts)
    }

    /// The most parts whose points reach one cell with a kernel of this `width`. The last bin of an axis may be short.
    pub fn reaching(&self, width: usize) -> usize {
        let along = |&bin: &usize| if bin == 1 { width } else { (width - 1).div_ceil(bin) + 2 };
        self.parts * self.widths.iter().map(along).product::<usize>()
    }

    /// The bits of a [key](Binning::key) below its bin.
    pub fn place_bits(&self) -> usize {
        place_bits(&self.widths)
    }
}

fn place_bits(widths: &[usize]) -> usize {
    widths.iter().product::<usize>().next_power_of_two().ilog2() as usize
}

/// The [`Bins`] of one set in a kernel.
#[derive(Hash)]
pub struct Binning {
    widths: Shape,
    nesting: Shape,
    strides: Vec<Int>,
    parts: Int,
    cut_axis: usize,
}

impl Binning {
    pub fn bind(arguments: &mut Arguments<'_>, bins: &Bins, grid: &FineGrid) -> Self {
        let mut strides =
            Vec::from_iter(bins.strides(grid).0.iter().map(|&own| arguments.index(own)));
        strides[bins.nesting[bins.nesting.len() - 1]] = 1.into();
        Self {
            widths: bins.widths.clone(),
            nesting: bins.nesting.clone(),
            strides,
            parts: arguments.index(bins.parts),
            cut_axis: bins.cut_axis,
        }
    }

    /// The bin of a point with these first `cells`.
    pub fn bin(&self, cells: &[Int]) -> Int {
        let axes = cells.iter().zip(&self.widths).zip(&self.strides);
        let bin =
            axes.fold(Int::from(0), |bin, ((&cell, &width), &stride)| bin + cell / width * stride);
        let width = self.widths[self.cut_axis];
        bin * self.parts + cells[self.cut_axis] % width * self.parts / width
    }

    /// Its bin and its place there in one word, which must have room for both.
    pub fn key(&self, cells: &[Int]) -> Int {
        let axes = cells.iter().zip(&self.widths);
        let place = axes.fold(Int::from(0), |outer, (&cell, &width)| outer * width + cell % width);
        self.bin(cells).cast(Type::U32) << place_bits(&self.widths) | place.cast(Type::U32)
    }

    pub fn bin_of_key(&self, key: Int) -> Int {
        (key >> place_bits(&self.widths)).cast(Type::I32)
    }

    pub fn cells_of_key(&self, key: Int) -> Vec<Int> {
        let mut place = key.cast(Type::I32) & ((1 << place_bits(&self.widths)) - 1);
        let (mut bin, mut cells) = (self.bin_of_key(key) / self.parts, self.strides.clone());
        for &axis in &self.nesting {
            (cells[axis], bin) = (bin / self.strides[axis], bin % self.strides[axis]);
        }
        for (cell, &width) in cells.iter_mut().zip(&self.widths).rev() {
            (*cell, place) = (*cell * width + place % width, place / width);
        }
        cells
    }
}
