//! The fine grid, cut into tiles that fit the cache.
//!
//! A point belongs to the tile of its first cell, and reaches from there into a halo on the high
//! side of each axis. Grids of fewer than three dimensions get leading axes of length 1, so the
//! axes are always planes, rows and columns.

use std::array;
use std::ops::Range;

use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose};

use super::reach::{NARROW, vectors_reached};
use crate::memory::CACHE_LINE;
use crate::simd::vectorise;

/// The shape of a tile for each number of dimensions, with columns in cache lines. Larger tiles
/// have less halo for their size, but the cells near one plane or row must fit the first-level
/// cache.
const TILES: [[usize; 3]; 3] = [[1, 1, 256], [1, 32, 16], [16, 16, 8]];

/// The most bins that the points of a tile are sorted into, and those along a strip.
pub(super) const MAX_BINS: usize = 256;
const STRIP_BINS: usize = 32;
/// The bits of a row and of a column that part a tile into boxes whose points come together, so that a narrow
/// kernel's planes stay in the first-level cache.
const BOX_BITS: [u32; 2] = [1, 2];

/// The rows of a plane by which the grid is prefetched.
const LOOKAHEAD_ROWS: usize = 4;

/// Rows that are a multiple of this many cache lines apart fall in few of the cache's sets.
const ALIASING_LINES: usize = 4;

/// A piece has up to so many points in one neighbourhood. A running sum of n random terms is off by about
/// `sqrt(n) / 7` epsilons, and the choice of the kernel allows for two.
const CROWD: usize = 100;
/// It has more only if the tolerance has room for the equal terms of so many neighbourhoods.
const NEIGHBOURHOODS_OF_A_CELL: usize = 4;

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

    #[inline(always)]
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
    /// The grid's shape in memory, with gaps after its rows and planes unless it is the caller's.
    pub stored: [usize; 3],
    /// The cells that a point touches.
    pub widths: [usize; 3],
    /// The reals in a cell.
    pub parts: usize,
    /// The cells in one of the processor's vectors: a power of two.
    pub vector_cells: usize,
    /// The reals from a row of the grid to the one that is prefetched while it moves.
    pub lookahead: usize,
    /// Whether tiles that overlap are added to the grid in a fixed order.
    pub is_ordered: bool,
    /// [`CROWD`], or as many as the grid has room for the rounding of.
    pub crowd: u16,
    /// The base-2 logarithms of a tile's lengths.
    bits: [u32; 3],
    /// The lowest bit of a cell in a tile that counts for its bin.
    bin_shift: u32,
    /// [`BOX_BITS`], or none.
    box_bits: [u32; 2],
    /// The number of tiles.
    counts: [usize; 3],
    /// The shape of the buffer that holds a tile with its halo, in whole cache lines.
    padded: [usize; 3],
}

impl Tiling {
    pub fn new(spec: &NufftSpec, grid: &FineGrid, vector_reals: usize) -> Self {
        let first_axis = 3 - grid.cells.len();
        let (mut cells, mut widths) = ([1; 3], [1; 3]);
        cells[first_axis..].copy_from_slice(&grid.cells);
        widths[first_axis..].fill(grid.kernel.width());

        let line = CACHE_LINE / spec.dtype().size();
        let has_gaps = !matches!(spec.purpose, Purpose::Gridding(_));
        let mut stored = cells;
        if has_gaps && first_axis < 2 && (cells[2] / line).is_multiple_of(ALIASING_LINES) {
            stored[2] += line;
        }
        if has_gaps && first_axis < 1 {
            stored[1] += 1;
        }
        let mut tile = TILES[grid.cells.len() - 1];
        tile[2] *= line;
        let mut tile: [usize; 3] =
            array::from_fn(|axis| tile[axis].min(cells[axis]).next_power_of_two());
        tile[2] = tile[2].max(line);
        let mut padded = array::from_fn(|axis| tile[axis] + widths[axis] - 1);
        padded[2] = tile[2] + (vectors_reached(widths[2], line) - 1) * line;
        let counts = array::from_fn(|axis| cells[axis].div_ceil(tile[axis]));
        let (bits, plain_terms) = (tile.map(usize::ilog2), grid.plain_terms(spec));
        let has_boxes = first_axis == 0 && widths[2] <= *NARROW.end();
        Self {
            first_axis,
            cells,
            stored,
            widths,
            parts: spec.parts(),
            vector_cells: vector_reals / spec.parts(),
            lookahead: LOOKAHEAD_ROWS * if first_axis < 2 { stored[2] * spec.parts() } else { 0 },
            is_ordered: spec.deterministic,
            crowd: (plain_terms / NEIGHBOURHOODS_OF_A_CELL)
                .clamp(plain_terms.min(CROWD), u16::MAX.into()) as u16,
            bits,
            box_bits: array::from_fn(|axis| {
                if has_boxes { BOX_BITS[axis].min(bits[axis + 1]) } else { 0 }
            }),
            bin_shift: tile[first_axis.min(1) + 1..].iter().product::<usize>().ilog2(),
            counts,
            padded,
        }
    }

    /// The tiling of a 2-D grid into strips of so many `lines`. Memory holds each row's modes.
    pub fn strips(spec: &NufftSpec, grid: &FineGrid, lines: usize) -> Self {
        let whole = Self::new(spec, grid, spec.parts());
        let line = CACHE_LINE / spec.precision.complex().size();
        Self {
            stored: [1, whole.cells[1], (spec.modes[1].div_ceil(line) | 1) * line],
            is_ordered: false,
            bits: [1, lines, whole.cells[2].next_power_of_two()].map(usize::ilog2),
            bin_shift: (whole.cells[2].next_power_of_two() / STRIP_BINS).max(1).ilog2(),
            counts: [1, whole.cells[1] / lines, 1],
            padded: [0; 3],
            ..whole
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

    /// Whether a point with this first `cell` reaches into the most vectors.
    #[inline(always)]
    pub fn is_wide(&self, cell: TileCell) -> bool {
        let shift = |column: TileCell| column & (self.vector_cells as TileCell - 1);
        let width = self.widths[2] as TileCell;
        shift(cell.wrapping_add(width - 1)) <= shift(width - 2)
    }

    /// The bin of a point with this first `cell`: narrow points come before wide ones, and each
    /// kind goes by box and plane in three dimensions, by row in two, and by column in a strip.
    #[inline(always)]
    pub fn bin_of(&self, cell: TileCell) -> u32 {
        let ([_, row, column], [row_bits, column_bits]) =
            (self.unpack(cell).map(u32::from), self.box_bits);
        let number = row >> (self.bits[1] - row_bits) << column_bits
            | column >> (self.bits[2] - column_bits);
        let within = u32::from(cell) >> self.bin_shift;
        let kind = u32::from(self.is_wide(cell)) << (row_bits + column_bits);
        ((kind | number) << self.line_bits()) | (within % (1 << self.line_bits()))
    }

    /// The bits of a bin that count planes, rows or columns.
    #[inline(always)]
    fn line_bits(&self) -> u32 {
        if self.first_axis == 0 { self.bits[0] } else { STRIP_BINS.ilog2() }
    }

    /// The bins of a tile, which are at most [`MAX_BINS`].
    pub fn bin_count(&self) -> usize {
        2 << (self.box_bits[0] + self.box_bits[1] + self.line_bits())
    }

    /// The first cell of the tile with this number.
    pub fn corner(&self, tile: u32) -> [usize; 3] {
        let [_, rows, columns] = self.counts.map(|count| count as u32);
        let index = [tile / columns / rows, tile / columns % rows, tile % columns];
        array::from_fn(|axis| (index[axis] as usize) << self.bits[axis])
    }

    /// Tiles of one colour do not overlap. On each axis the colours alternate, but for a third one
    /// where the halo would wrap onto the first tile with that tile's colour.
    pub fn colour(&self, tile: u32) -> usize {
        let corner = self.corner(tile);
        (0..3).fold(0, |colour, axis| {
            let index = corner[axis] >> self.bits[axis];
            let end = ((index + 1) << self.bits[axis]) + self.widths[axis] - 1;
            let wraps = index > 0 && index.is_multiple_of(2) && end > self.cells[axis];
            3 * colour + if wraps { 2 } else { index % 2 }
        })
    }

    /// Extends the `tiles` of some points, and their `cells` in them, by the next `axis`.
    #[inline(always)]
    pub fn locate(&self, axis: usize, firsts: &[usize], tiles: &mut [u32], cells: &mut [TileCell]) {
        let (bits, count) = (self.bits[axis], self.counts[axis] as u32);
        for ((&first, tile), cell) in firsts.iter().zip(tiles).zip(cells) {
            *tile = *tile * count + (first >> bits) as u32;
            *cell = *cell << bits | first as TileCell & ((1 << bits) - 1);
        }
    }

    /// The plane, row and column of a cell in its tile.
    #[inline(always)]
    pub fn unpack(&self, cell: TileCell) -> [TileCell; 3] {
        let [_, row_bits, column_bits] = self.bits;
        let line = cell >> column_bits;
        [line >> row_bits, line & ((1 << row_bits) - 1), cell & ((1 << column_bits) - 1)]
    }

    /// Numbers the cube of this `side`, a power of two, that each of a tile's `cells` lies in.
    pub fn find_cubes(&self, side: usize, cells: &[TileCell], numbers: &mut [TileCell]) {
        let (tiling, shift) = (*self, side.ilog2());
        let [_, row_bits, column_bits] = self.bits.map(|bits| bits.saturating_sub(shift));
        for (number, &cell) in numbers.iter_mut().zip(cells) {
            let [plane, row, column] = tiling.unpack(cell);
            *number =
                ((plane >> shift) << row_bits | row >> shift) << column_bits | column >> shift;
        }
    }

    /// The cells on one `axis` of a tile that points within `bounds` reach.
    #[inline(always)]
    pub fn reach(&self, bounds: Bounds, axis: usize) -> Range<usize> {
        bounds.low[axis].into()..usize::from(bounds.high[axis]) + self.widths[axis]
    }

    pub fn bounds(&self, cells: &[TileCell]) -> Bounds {
        vectorise(
            #[inline(always)]
            || {
                let mut bounds = Bounds::EMPTY;
                for cell in cells.iter().map(|&cell| self.unpack(cell)) {
                    bounds = bounds.union(Bounds { low: cell, high: cell });
                }
                bounds
            },
        )
    }

    /// Calls `visit` with each row of vectors that points within `bounds` reach in a tile's buffer,
    /// and with its plane and row there.
    #[inline(always)]
    pub fn for_each_row(&self, bounds: Bounds, mut visit: impl FnMut(Range<usize>, [usize; 2])) {
        let columns = self.reach(bounds, 2);
        let columns = self.vectors(columns.start)..self.vectors(columns.end - 1) + 1;
        let [plane_pitch, row_pitch] = self.pitches();
        for plane in self.reach(bounds, 0) {
            for row in self.reach(bounds, 1) {
                let start = plane * plane_pitch + row * row_pitch;
                visit(start + columns.start..start + columns.end, [plane, row]);
            }
        }
    }

    /// Calls `visit` with the reals of the same rows for this `tile`, in runs that do not wrap, and
    /// with the start of each in the periodic grid.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        tile: u32,
        bounds: Bounds,
        mut visit: impl FnMut(Range<usize>, usize),
    ) {
        let corner = self.corner(tile);
        let first_column = corner[2] + self.vectors(bounds.low[2].into()) * self.vector_cells;
        // A halo is shorter than the grid, so only the spare cells of a vector can wrap twice.
        let wrap =
            |index: usize, length: usize| if index < length { index } else { index - length };
        self.for_each_row(
            bounds,
            #[inline(always)]
            |vectors, [plane, row]| {
                let plane = wrap(corner[0] + plane, self.cells[0]) * self.stored[1];
                let row = (plane + wrap(corner[1] + row, self.cells[1])) * self.stored[2];
                let mut cells = vectors.start * self.vector_cells..vectors.end * self.vector_cells;
                let mut column = first_column;
                while !cells.is_empty() {
                    let end = cells.end.min(cells.start + self.cells[2] - column);
                    visit(cells.start * self.parts..end * self.parts, (row + column) * self.parts);
                    (cells.start, column) = (end, 0);
                }
            },
        );
    }
}
