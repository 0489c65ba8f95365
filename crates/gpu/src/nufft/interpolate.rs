//! Interpolates the fine grid at the points, with a thread for each.
//!
//! Neighbouring threads have neighbouring points, so nearly every load hits the cache.

use gridwave_hal::{Result, Sink, View};

use super::points::{Points, Sorted};
use crate::Gpu;
use crate::builder::{
    Arguments, Complex, Int, Kernel, Memory, Real, THREADS, Type, Var, for_each, group, pick,
    thread, when,
};
use crate::hooks::{Flat, Outlet, layouts};

/// An axis is a run-time loop if unrolling it would make more loads than this in a row.
const UNROLLED_LOADS: usize = 100;

#[derive(Hash)]
struct Interpolate {
    points: Sorted,
    order: Memory<Int>,
    /// The workgroups that cover the points.
    blocks: Int,
    batch: Flat,
    /// The cells of one item's grid, in a type that can number those of all items.
    grid_len: Int,
    grid: Memory<Complex>,
    values: Outlet,
}

/// The cells that a point touches on one axis.
struct Footprint {
    first: Int,
    length: Int,
    /// The distance between cells in the grid.
    stride: Int,
    weights: Vec<Real>,
}

impl Kernel for Interpolate {
    const NAME: &str = "interpolate_grid";

    fn build(&self) {
        let item = group() / self.blocks;
        let point = group() % self.blocks * THREADS + thread();
        when(point.lt(self.points.count), || {
            let lengths = &self.points.lengths;
            let one = Int::constant(self.grid_len.ty(), 1);
            let footprint = |axis: usize| Footprint {
                first: self.points.cell(point, axis),
                length: lengths[axis],
                stride: lengths[axis + 1..].iter().fold(one, |stride, &length| stride * length),
                weights: self.points.weights(point, axis),
            };
            let footprints: Vec<_> = (0..lengths.len()).map(footprint).collect();
            let value = self.sum(&footprints, item * self.grid_len);
            let at = [&self.batch.coordinates(item)[..], &[self.order.load(point)]].concat();
            self.values.write(&at, value);
        });
    }
}

impl Interpolate {
    /// The weighted sum over the remaining axes, in the part of the grid that starts at `base`.
    fn sum(&self, footprints: &[Footprint], base: Int) -> Complex {
        let Some((Footprint { first, length, stride, weights }, inner)) = footprints.split_first()
        else {
            return self.grid.load(base);
        };
        let term = |step: Int| {
            let cells = self.sum(inner, base + (*first + step).wrap(*length) * *stride);
            cells * pick(step, weights, weights[0])
        };
        let zero = Complex::zero(self.points.precision);
        if weights.len().pow(footprints.len() as u32) <= UNROLLED_LOADS {
            return (0..weights.len()).fold(zero, |total, step| total + term(step.into()));
        }
        let total = Var::new(zero);
        for_each(0, weights.len(), 1, |step| total.add(term(step)));
        total.get()
    }
}

/// Writes the values of the C-ordered `grid` at the points.
pub fn interpolate(gpu: &Gpu, points: &Points, grid: &View, values: &Sink) -> Result<()> {
    let shape = &values.callback.shape;
    let mut arguments = gpu.arguments();
    let layouts = layouts([], Some(values));
    let (batch, items, mut axes) = Flat::bind(&mut arguments, shape, 0..shape.len() - 1, &layouts);
    axes.push(shape.len() - 1);
    let (blocks, cell_type) =
        (points.count.div_ceil(THREADS), Arguments::index_type(grid.layout.len()));
    let kernel = Interpolate {
        points: Sorted::bind(&mut arguments, points),
        order: arguments.read(&points.order, Type::I32),
        blocks: arguments.index(blocks),
        batch,
        grid_len: arguments.integer(cell_type, (grid.layout.len() / items) as i64),
        grid: arguments.read(&grid.buffer, points.precision),
        values: Outlet::bind(&mut arguments, values, &axes),
    };
    gpu.launch(&kernel, arguments, blocks * items)
}
