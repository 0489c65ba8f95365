//! Spreads values onto the fine grid, adding them up in registers.
//!
//! The points are sorted into pencils that run along axis 0, and by their cell on that axis within
//! each. A workgroup takes a piece of the sorted list. Its threads own the columns of a window that
//! covers a pencil and its halo and is one kernel deep. As the points move along, each finished
//! plane is added to the grid. Pieces are equally long however the points cluster, and they bound
//! the number of terms in any one sum. In one dimension the window is a single plane.

use gridwave_hal::nufft::FineGrid;
use gridwave_hal::{Formula, Precision, Result, Shape, View};
use smallvec::smallvec;

use super::points::{Points, Sorted};
use super::sort::Bins;
use crate::builder::{
    Accumulator, Arguments, Bool, Complex, Int, Kernel, Memory, Packets, Real, Type, Var, barrier,
    for_each, group, select, thread, when,
};
use crate::hooks::{Flat, Hook, layouts};
use crate::{Gpu, map};

/// The points whose weights are in shared memory at once, each computed by one thread.
const STAGED: usize = 32;
/// The longest piece. Each piece ends by adding its whole window to the grid.
const LONGEST_PIECE: usize = 1024;
/// The pieces for each multiprocessor, below which they get shorter to keep the device busy.
const PIECES_PER_PROCESSOR: usize = 64;
/// The bytes of sums that a thread holds at most, unless one column has more.
const THREAD_BYTES: usize = 384;

/// The shape of the window.
#[derive(Clone, Debug, Hash)]
pub struct Pencils {
    /// The cells across, on each axis but the one along the pencils.
    window: Shape,
    /// The planes.
    depth: usize,
    /// The columns of each thread.
    columns: usize,
}

impl Pencils {
    pub fn new(precision: Precision, grid: &FineGrid) -> Self {
        let width = grid.kernel.width();
        match grid.cells.len() {
            1 => Self { window: smallvec![32], depth: 1, columns: 1 },
            2 => Self { window: smallvec![32], depth: width, columns: 1 },
            _ => {
                let room = THREAD_BYTES / (width * precision.complex().size());
                let window = smallvec![if width <= 6 { 8 } else { 16 }, 16];
                Self { window, depth: width, columns: 1 << room.clamp(1, 4).ilog2() }
            }
        }
    }

    pub fn bins(&self, grid: &FineGrid) -> Bins {
        let (rank, along) = (grid.cells.len(), grid.cells.len() - self.window.len());
        let across = self.window.iter().map(|cells| cells + 1 - grid.kernel.width());
        Bins {
            widths: std::iter::repeat_n(1, along).chain(across).collect(),
            nesting: (along..rank).chain(0..along).collect(),
        }
    }

    fn threads(&self) -> usize {
        self.window.iter().product::<usize>() / self.columns
    }
}

#[derive(Hash)]
struct Spread {
    pencils: Pencils,
    points: Sorted,
    order: Memory<Int>,
    piece_len: Int,
    pieces: Int,
    batch: Flat,
    values: Hook,
    /// The cells of one item's grid, in a type that can number those of all items.
    grid_len: Int,
    grid: Accumulator,
}

/// Shared memory for the staged points.
struct Stage {
    /// The planes to retire before each point, and the window's corner from then on.
    moves: Memory<[Int; 4]>,
    /// What all threads read: the value, and the weights along the pencil.
    common: Packets,
    common_pitch: usize,
    /// The weights of every cell across the window, on each axis in turn.
    across: Memory<Real>,
    across_pitch: usize,
}

/// The sums in a thread's registers, and where they belong.
struct Window {
    /// By column and plane.
    sums: Vec<Vec<Var<Complex>>>,
    /// Each column's place in the window, on each axis across.
    columns: Vec<Vec<Int>>,
    /// The grid's cell at the window's first corner, padded to three axes at the end.
    corner: Var<[Int; 3]>,
}

impl Kernel for Spread {
    const NAME: &str = "spread_pencils";

    fn threads(&self) -> usize {
        self.pencils.threads()
    }

    fn build(&self) {
        let (item, piece) = (group() / self.pieces, group() % self.pieces);
        let start = piece * self.piece_len;
        let end = (start + self.piece_len).min(self.points.count).cast(Type::I32);
        let (stage, window) = (self.declare_stage(), self.empty_window());
        for_each(start, end, STAGED, |first| {
            let staged = (end - first).min(STAGED);
            when(thread().lt(staged), || {
                let point = first + thread();
                self.stage_point(&stage, item, point, point.eq(start));
            });
            barrier();
            for_each(0, staged, 1, |slot| {
                let [planes, corner @ ..] = stage.moves.load(slot);
                when(!planes.eq(0), || {
                    self.retire(&window, item, planes);
                    window.corner.set(corner);
                });
                self.accumulate(&stage, &window, slot);
            });
            barrier();
        });
        self.retire(&window, item, self.pencils.depth.into());
    }
}

impl Spread {
    /// The number of axes along the pencils: 1, or 0 in one dimension.
    fn along(&self) -> usize {
        self.points.lengths.len() - self.pencils.window.len()
    }

    fn declare_stage(&self) -> Stage {
        let precision = self.points.precision;
        // Odd pitches keep the staging threads in different banks.
        let lanes = Packets::lanes(precision);
        let common_pitch = ((2 + self.pencils.depth).div_ceil(lanes) | 1) * lanes;
        let across_pitch = self.pencils.window.iter().sum::<usize>() | 1;
        Stage {
            moves: Memory::shared(Type::I32, STAGED),
            common: Packets::shared(precision, STAGED * common_pitch),
            common_pitch,
            across: Memory::shared(precision, STAGED * across_pitch),
            across_pitch,
        }
    }

    fn empty_window(&self) -> Window {
        let Pencils { ref window, depth, columns } = self.pencils;
        let row = window[window.len() - 1];
        let place = |column: usize| {
            let place = [thread() / row + column * (self.threads() / row), thread() % row];
            place[2 - window.len()..].to_vec()
        };
        let zero = |_| Var::new(Complex::zero(self.points.precision));
        Window {
            sums: (0..columns).map(|_| (0..depth).map(zero).collect()).collect(),
            columns: (0..columns).map(place).collect(),
            corner: Var::new([Int::from(0); 3]),
        }
    }

    /// The corner of the window in which `point` is added.
    fn corner(&self, point: Int) -> [Int; 3] {
        std::array::from_fn(|axis| match axis.checked_sub(self.along()) {
            None => self.points.cell(point, axis),
            Some(across) if across < self.pencils.window.len() => {
                let pencil = self.pencils.window[across] + 1 - self.points.width();
                self.points.cell(point, axis) / pencil * pencil
            }
            Some(_) => Int::from(0),
        })
    }

    fn stage_point(&self, stage: &Stage, item: Int, point: Int, is_first: Bool) {
        let (along, depth) = (self.along(), Int::from(self.pencils.depth));
        let (corner, before) = (self.corner(point), self.corner((point - 1).max(0)));
        let stays = (along..3).fold(!is_first, |all, axis| all & corner[axis].eq(before[axis]));
        let planes = select(stays, (corner[0] - before[0]).min(depth), depth);
        stage.moves.store(thread(), [planes, corner[0], corner[1], corner[2]]);

        let at = [&self.batch.coordinates(item)[..], &[self.order.load(point)]].concat();
        let value = self.values.read(&at).complex();
        let mut common = vec![value.re, value.im];
        common.extend((0..along).flat_map(|axis| self.points.weights(point, axis)));
        stage.common.store(thread() * stage.common_pitch, &common);

        let mut row = thread() * stage.across_pitch;
        for (axis, &cells) in (along..).zip(&self.pencils.window) {
            for cell in 0..cells {
                stage.across.store(row + cell, value.re.like(0.0));
            }
            let first = row + self.points.cell(point, axis) - corner[axis];
            for (cell, weight) in self.points.weights(point, axis).into_iter().enumerate() {
                stage.across.store(first + cell, weight);
            }
            row = row + cells;
        }
    }

    fn accumulate(&self, stage: &Stage, window: &Window, slot: Int) {
        let common =
            stage.common.load(slot * stage.common_pitch, 2 + self.along() * self.pencils.depth);
        let value = Complex::new(common[0], common[1]);
        let weight = |axis: usize, cell: Int| {
            let row: usize = self.pencils.window[..axis].iter().sum();
            stage.across.load(slot * stage.across_pitch + row + cell)
        };
        // All of a thread's columns share their place on the last axis.
        let last = self.pencils.window.len() - 1;
        let value = value * weight(last, window.columns[0][last]);
        for (sums, place) in window.sums.iter().zip(&window.columns) {
            let value = (0..last).fold(value, |value, axis| value * weight(axis, place[axis]));
            for (plane, sum) in sums.iter().enumerate() {
                sum.add(common.get(2 + plane).map_or(value, |&weight| value * weight));
            }
        }
    }

    /// Adds the first `planes` planes to the grid, and moves the others up.
    fn retire(&self, window: &Window, item: Int, planes: Int) {
        let (corner, along) = (window.corner.get(), self.along());
        for_each(0, planes, 1, |plane| {
            for (sums, place) in window.sums.iter().zip(&window.columns) {
                let steps = std::iter::repeat_n(&plane, along).chain(place);
                let axes = corner.iter().zip(steps).zip(&self.points.lengths);
                // A window may be wider than the grid. Its far cells get only zero weights.
                let cell = axes.fold(
                    Int::constant(self.grid_len.ty(), 0),
                    |index, ((&first, &step), &length)| {
                        index * length + (first + step).wrap(length).min(length - 1)
                    },
                );
                let sum = sums[0].get();
                when(!(sum.re.is_zero() & sum.im.is_zero()), || {
                    self.grid.add(item * self.grid_len + cell, sum);
                });
                for pair in sums.windows(2) {
                    pair[0].set(pair[1].get());
                }
                sums[sums.len() - 1].set(Complex::zero(self.points.precision));
            }
        });
    }
}

/// Fills the C-ordered `grid` with `values`, spread.
pub fn spread(
    gpu: &Gpu,
    points: &Points,
    pencils: &Pencils,
    values: &Formula,
    grid: &View,
) -> Result<()> {
    map::clear(gpu, grid)?;
    let (device, last) = (gpu.capabilities(), values.shape.len() - 1);
    let mut arguments = gpu.arguments();
    let layouts = layouts([values], None);
    let (batch, items, mut axes) = Flat::bind(&mut arguments, &values.shape, 0..last, &layouts);
    axes.push(last);

    // At worst each point retires the whole window, with a loop for each part of each sum.
    let iterations = 2 + pencils.depth * (1 + 4 * pencils.columns);
    let busy = points.count * items / (device.processors * PIECES_PER_PROCESSOR);
    let piece_len = busy.min(device.max_iterations / iterations).clamp(STAGED, LONGEST_PIECE);
    let piece_len = piece_len - piece_len % STAGED;
    let pieces = points.count.div_ceil(piece_len);
    let cell_type = Arguments::index_type(2 * grid.layout.len());
    let kernel = Spread {
        pencils: pencils.clone(),
        points: Sorted::bind(&mut arguments, points),
        order: arguments.read(&points.order, Type::I32),
        piece_len: arguments.index(piece_len),
        pieces: arguments.index(pieces),
        batch,
        values: Hook::bind(&mut arguments, values, &axes),
        grid_len: arguments.integer(cell_type, (grid.layout.len() / items) as i64),
        grid: arguments.accumulate(&grid.buffer, points.precision)?,
    };
    gpu.launch(&kernel, arguments, pieces * items)
}
