//! The fine grid, cut into tiles that fit the cache.
//!
//! A point belongs to the tile of its first cell, and reaches from there into a halo on the high
//! side of each axis. Grids of fewer than three dimensions get leading axes of length 1, so the
//! axes are always planes, rows and columns.

use std::array;
use std::ops::Range;

use gridwave_hal::nufft::FineGrid;

use super::lanes::vectors_reached;
use crate::memory::CACHE_LINE;

/// Every length of the fine grid is a multiple of this, so that its rows are whole vectors.
pub(super) const CELL_MULTIPLE: usize = 8;

/// The shape of a tile for each number of dimensions, with columns in cache lines. Larger tiles
/// have less halo for their size, but the cells near one plane or row must fit the first-level
/// cache.
const TILES: [[usize; 3]; 3] = [[1, 1, 256], [1, 32, 16], [16, 16, 8]];

/// Rows that are a multiple of this many cache lines apart fall in few of the cache's sets.
const ALIASING_LINES: usize = 4;

/// A cell of a tile, as its number in C order.
pub(super) type TileCell = u16;

/// The smallest box that holds some cells of a tile.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    low: [TileCell; 3],
    high: [TileCell; 3],
}

impl Bounds {
    pub const EMPTY: Self = Self { low: [TileCell::MAX; 3], high: [0; 3] };

    pub fn union(self, other: Self) -> Self {
        Self {
            low: array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }
}

/// The shapes of a fine grid and of its tiles.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// The first axis that the grid really has.
    pub first_axis: usize,
    pub cells: [usize; 3],
    /// The grid's shape in memory, with gaps after its rows and planes.
    pub stored: [usize; 3],
    /// The cells that a point touches.
    pub widths: [usize; 3],
    /// The cells in one of the processor's vectors: a power of two.
    pub vector_cells: usize,
    /// The base-2 logarithms of a tile's lengths.
    bits: [u32; 3],
    /// The number of tiles.
    counts: [usize; 3],
    /// The shape of the buffer that holds a tile with its halo, in whole cache lines.
    padded: [usize; 3],
}

impl Tiling {
    /// The tiling for complex cells of `cell_bytes` bytes.
    pub fn new(grid: &FineGrid, cell_bytes: usize, vector_cells: usize) -> Self {
        let first_axis = 3 - grid.cells.len();
        let (mut cells, mut widths) = ([1; 3], [1; 3]);
        cells[first_axis..].copy_from_slice(&grid.cells);
        widths[first_axis..].fill(grid.kernel.width());

        let line = CACHE_LINE / cell_bytes;
        let mut stored = cells;
        if first_axis < 2 && (cells[2] / line).is_multiple_of(ALIASING_LINES) {
            stored[2] += line;
        }
        if first_axis < 1 {
            stored[1] += 1;
        }
        let mut tile = TILES[grid.cells.len() - 1];
        tile[2] *= line;
        let tile: [usize; 3] =
            array::from_fn(|axis| tile[axis].min(cells[axis]).next_power_of_two());
        let mut padded = array::from_fn(|axis| tile[axis] + widths[axis] - 1);
        padded[2] = tile[2] + (vectors_reached(widths[2], line) - 1) * line;
        let counts = array::from_fn(|axis| cells[axis].div_ceil(tile[axis]));
        Self {
            first_axis,
            cells,
            stored,
            widths,
            vector_cells,
            bits: tile.map(usize::ilog2),
            counts,
            padded,
        }
    }

    /// The whole vectors in so many cells.
    #[inline(always)]
    pub fn vectors(&self, cells: usize) -> usize {
        cells >> self.vector_cells.trailing_zeros()
    }

    /// The cells of the grid in memory, gaps included.
    pub fn grid_len(&self) -> usize {
        self.stored.iter().fold(1, |len, &length| len.saturating_mul(length))
    }

    pub fn tile_count(&self) -> usize {
        self.counts.iter().product()
    }

    /// The cells in the buffer of a tile.
    pub fn padded_len(&self) -> usize {
        self.padded.iter().product()
    }

    /// The distances between the planes and between the rows of that buffer, in vectors.
    #[inline(always)]
    pub fn pitches(&self) -> [usize; 2] {
        let row = self.vectors(self.padded[2]);
        [self.padded[1] * row, row]
    }

    /// The vectors of a row that a point reaches into at most. Some reach into one fewer.
    pub fn most_vectors(&self) -> usize {
        vectors_reached(self.widths[2], self.vector_cells)
    }

    /// Whether a point whose first cell is in this column reaches into the most vectors.
    #[inline(always)]
    pub fn is_wide(&self, column: usize) -> bool {
        let shift = |column: usize| column & (self.vector_cells - 1);
        shift(column + self.widths[2] - 1) <= shift(self.widths[2] - 2)
    }

    /// The points of a tile are sorted into bins: narrow points before wide ones, and each kind by
    /// plane in three dimensions, or by row in two.
    pub fn bins_per_tile(&self) -> usize {
        if self.first_axis < 2 { 2 << self.bits[self.first_axis] } else { 2 }
    }

    /// The bin of a point with this first `cell`, counting tile by tile.
    #[inline(always)]
    pub fn bin_of(&self, cell: [usize; 3]) -> usize {
        let tile = |axis: usize| cell[axis] >> self.bits[axis];
        let number = (tile(0) * self.counts[1] + tile(1)) * self.counts[2] + tile(2);
        let slices = self.bins_per_tile() / 2;
        let slice = cell[usize::from(self.first_axis > 0)] & (slices - 1);
        (2 * number + usize::from(self.is_wide(cell[2]))) * slices + slice
    }

    /// The first cell of the tile with this number.
    pub fn corner(&self, tile: usize) -> [usize; 3] {
        let [_, rows, columns] = self.counts;
        let index = [tile / columns / rows, tile / columns % rows, tile % columns];
        array::from_fn(|axis| index[axis] << self.bits[axis])
    }

    /// Where a cell of the grid lies in its tile.
    #[inline(always)]
    pub fn pack(&self, cell: [usize; 3]) -> TileCell {
        let inside = |axis: usize| cell[axis] & ((1 << self.bits[axis]) - 1);
        ((inside(0) << self.bits[1] | inside(1)) << self.bits[2] | inside(2)) as TileCell
    }

    /// The plane, row and column of a cell in its tile.
    #[inline(always)]
    pub fn unpack(&self, cell: TileCell) -> [TileCell; 3] {
        let [_, row_bits, column_bits] = self.bits;
        let line = cell >> column_bits;
        [line >> row_bits, line & ((1 << row_bits) - 1), cell & ((1 << column_bits) - 1)]
    }

    pub fn bounds(&self, cells: &[TileCell]) -> Bounds {
        let cells = cells.iter().map(|&cell| self.unpack(cell));
        cells.map(|cell| Bounds { low: cell, high: cell }).fold(Bounds::EMPTY, Bounds::union)
    }

    /// The planes, rows and vectors of a tile's buffer that points within `bounds` reach.
    #[inline(always)]
    fn reach(&self, bounds: Bounds) -> [Range<usize>; 3] {
        let (low, high) = (bounds.low.map(usize::from), bounds.high.map(usize::from));
        [
            low[0]..high[0] + self.widths[0],
            low[1]..high[1] + self.widths[1],
            self.vectors(low[2])..self.vectors(high[2] + self.widths[2] - 1) + 1,
        ]
    }

    /// Calls `visit` with each run of vectors that points within `bounds` reach in the buffer of
    /// the tile at `corner`, and with the start of the same run in the periodic grid.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        corner: [usize; 3],
        bounds: Bounds,
        mut visit: impl FnMut(Range<usize>, usize),
    ) {
        let [planes, rows, columns] = self.reach(bounds);
        let [plane_pitch, row_pitch] = self.pitches();
        let (row_length, grid_pitch) = (self.vectors(self.cells[2]), self.vectors(self.stored[2]));
        let first_column = self.vectors(corner[2]) + columns.start;
        let before_wrap = columns.len().min(row_length - first_column);
        // A halo is shorter than the grid, so nothing wraps twice.
        let wrap =
            |index: usize, length: usize| if index < length { index } else { index - length };
        for plane in planes {
            let grid_plane = wrap(corner[0] + plane, self.cells[0]) * self.stored[1];
            for row in rows.clone() {
                let grid_row = (grid_plane + wrap(corner[1] + row, self.cells[1])) * grid_pitch;
                let start = plane * plane_pitch + row * row_pitch + columns.start;
                visit(start..start + before_wrap, grid_row + first_column);
                if before_wrap < columns.len() {
                    visit(start + before_wrap..start + columns.len(), grid_row);
                }
            }
        }
    }
}
