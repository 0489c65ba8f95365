//! Products of many small matrices.
//!
//! A thread owns a few rows of one column of a result. It reads its column of the right factor
//! straight from memory, beside its neighbours, and the rows of the left from shared memory, where
//! all of them read the same address.

use gridwave_hal::{DType, Formula, Product, Reduction, Result, Sink, even_piece};

use crate::builder::{
    Complex, Int, Kernel, Memory, Real, THREADS, Traced, Var, barrier, for_each, group, select,
    thread, when,
};
use crate::hooks::{Datum, Flat, Hook, StoreHook, in_pieces, is_too_wide, layouts};
use crate::{Gpu, reduce};

/// The bytes of a thread's sums: more reuse each load more, and take more registers.
const SUM_BYTES: usize = 128;
const MAX_ROWS: usize = 16;
/// The widest tile. Narrow ones make more workgroups, and stage the left factor more often.
const MAX_WIDTH: usize = 96;
const SHARED_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 32;
/// Loads of the right factor that a thread has in flight.
const UNROLL: usize = 8;

/// How the results are cut into tiles, and those dealt to workgroups.
#[derive(Clone, Copy, Hash)]
struct Tiling {
    rows: usize,
    width: usize,
    /// In a workgroup.
    tiles: usize,
    /// The entries of the inner axis that are staged at a time: a power of two.
    depth: usize,
}

impl Tiling {
    fn new([rows, inner, columns]: [usize; 3], dtype: DType) -> Self {
        let rows = even_piece(rows, MAX_ROWS.min(SUM_BYTES / dtype.size()));
        let width = even_piece(columns, MAX_WIDTH);
        // The fewest tiles that fill most of their last warp.
        let fills = |tiles: &usize| (tiles * width).next_multiple_of(32) * 7 <= tiles * width * 8;
        let enough = 64_usize.div_ceil(width)..=THREADS / width;
        let tiles = enough.into_iter().find(fills).unwrap_or(THREADS / width);
        let room = SHARED_BYTES / (tiles * rows.next_multiple_of(2) * dtype.size());
        let depth = inner.next_power_of_two().min(MAX_DEPTH).min(1 << room.ilog2());
        Self { rows, width, tiles, depth }
    }
}

#[derive(Hash)]
struct Multiply {
    dtype: DType,
    tiling: Tiling,
    batch: Flat,
    /// The rows, the inner length and the columns.
    lengths: [Int; 3],
    /// The tiles along the rows and the columns of one result.
    grid: [Int; 2],
    left: Hook,
    right: Hook,
    target: StoreHook,
}

impl Kernel for Multiply {
    const NAME: &str = "multiply_matrices";

    fn threads(&self) -> usize {
        (self.tiling.tiles * self.tiling.width).next_multiple_of(32)
    }

    fn build(&self) {
        if self.dtype.is_complex() {
            // In this order, each product joins its sum in one fused operation.
            self.multiply(Datum::complex, |sum: Complex, a, b| {
                Complex::new(sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re)
            });
        } else {
            self.multiply(Datum::real, |sum: Real, a, b| sum + a * b);
        }
    }
}

impl Multiply {
    fn multiply<T: Traced + Into<Datum>>(&self, typed: fn(Datum) -> T, add: fn(T, T, T) -> T) {
        let Tiling { rows, width, tiles, depth } = self.tiling;
        let [row_count, inner, column_count] = self.lengths;
        let zero = typed(Datum::zero(self.dtype));
        let (slot, lane) = ((thread() / width).min(tiles - 1), thread() % width);
        let tile = group().cast(self.batch.count.ty()) * tiles + slot;
        let column = tile % self.grid[1] * width + lane;
        let first_row = tile / self.grid[1] % self.grid[0] * rows;
        let matrix = tile / self.grid[1] / self.grid[0];
        let batch = self.batch.coordinates(matrix);
        let at = |place: [Int; 2]| [&batch[..], &place].concat();
        let (last_row, own_column) = (row_count - 1, column.min(column_count - 1));

        // An even pitch lets neighbouring rows be read as one vector.
        let pitch = rows.next_multiple_of(2);
        let staged = Memory::<T>::shared(zero.lanes()[0].ty, tiles * depth * pitch);
        let place = |step: Int, row: Int| (step * tiles + slot) * pitch + row;
        let sums: Vec<_> = (0..rows).map(|_| Var::new(zero)).collect();
        let is_used = thread().lt(tiles * width);
        for_each(0, inner, depth, |start| {
            barrier();
            for_each(select(is_used, lane, (rows * depth).into()), rows * depth, width, |entry| {
                let (row, step) = (entry / depth, entry % depth);
                let source = [(first_row + row).min(last_row), (start + step).min(inner - 1)];
                let value = typed(self.left.read(&at(source)));
                staged.store(place(step, row), select((start + step).lt(inner), value, zero));
            });
            barrier();
            let unroll = UNROLL.min(depth);
            for_each(0, (inner - start).min(depth), unroll, |first| {
                let factor = |step: Int| {
                    let value = self.right.read(&at([(start + step).min(inner - 1), own_column]));
                    (step, select((start + step).lt(inner), typed(value), zero))
                };
                let factors: Vec<_> = (0..unroll).map(|step| factor(first + step)).collect();
                for (row, sum) in sums.iter().enumerate() {
                    let term = |sum, &(step, b)| add(sum, staged.load(place(step, row.into())), b);
                    sum.set(factors.iter().fold(sum.get(), term));
                }
            });
        });

        when(is_used & matrix.lt(self.batch.count) & column.lt(column_count), || {
            let result = |(row, sum): (usize, &Var<T>)| {
                let row = first_row + row;
                self.target.prepare(row.lt(row_count), &at([row.min(last_row), column]), sum.get())
            };
            self.target.commit(sums.iter().enumerate().map(result).collect::<Vec<_>>());
        });
    }
}

/// [`gridwave_hal::Operation::Matmul`]
pub fn matmul(gpu: &Gpu, product @ Product { left, right, sink }: &Product) -> Result<()> {
    let is_free = |axis| axis + 2 != left.shape.len();
    if !product.suits_tiles()
        || is_too_wide(gpu.capabilities(), &[left, right], Some(sink), &is_free)
    {
        return reduce::reduce(gpu, Reduction::Sum, &product.terms(), sink);
    }
    in_pieces(gpu.capabilities(), &[left, right], Some(sink), is_free, |cuts| {
        launch(gpu, &cuts.formula(left), &cuts.formula(right), &cuts.sink(sink))
    })
}

fn launch(gpu: &Gpu, left: &Formula, right: &Formula, sink: &Sink) -> Result<()> {
    let (shape, dtype) = (&left.shape, sink.target.dtype);
    let axes @ [row, inner, column] = [3, 2, 1].map(|from_end| shape.len() - from_end);
    let lengths = axes.map(|axis| shape[axis]);
    let tiling = Tiling::new(lengths, dtype);
    let grid = [shape[row].div_ceil(tiling.rows), shape[column].div_ceil(tiling.width)];

    let mut arguments = gpu.arguments();
    arguments.expect_turns(lengths[1].div_ceil(UNROLL));
    let layouts = layouts([left, right], Some(sink));
    let (batch, matrices, batch_axes) = Flat::bind(&mut arguments, shape, 0..row, &layouts);
    let along = |matrix: [usize; 2]| [&batch_axes[..], &matrix].concat();
    let kernel = Multiply {
        dtype,
        tiling,
        batch,
        lengths: lengths.map(|length| arguments.index(length)),
        grid: grid.map(|count| arguments.index(count)),
        left: Hook::bind(&mut arguments, left, &along([row, inner])),
        right: Hook::bind(&mut arguments, right, &along([inner, column])),
        target: StoreHook::bind(&mut arguments, sink, &along([row, column])),
    };
    gpu.launch(kernel, arguments, (matrices * grid[0] * grid[1]).div_ceil(tiling.tiles))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tiling_fits_the_baseline_limits() {
        for dtype in [DType::F32, DType::ComplexF32, DType::ComplexF64] {
            for (rows, columns) in (1..40).flat_map(|m| (3..300).map(move |n| (m, n))) {
                let Tiling { rows, width, tiles, depth } = Tiling::new([rows, 99, columns], dtype);
                let bytes = tiles * depth * rows.next_multiple_of(2) * dtype.size();
                assert!(tiles * width <= THREADS && bytes <= SHARED_BYTES, "{rows} x {columns}");
            }
        }
    }
}
