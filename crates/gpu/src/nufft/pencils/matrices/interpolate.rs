//! Interpolates: a product sums each row of a layer for each point, and the threads then weigh the rows.
//!
//! A product takes 8 rows in two parts. Those of a real grid are 8 more rows.

use gridwave_hal::{Result, Sink, View};

use super::scale::{Headroom, Scale};
use super::stage::{Pass, Stage, Table};
use super::window::{self, step_len};
use crate::Gpu;
use crate::builder::matrix::{MEMBERS, QUADS, Terms, member, multiply, quad};
use crate::builder::warp::{self, WARP, lane};
use crate::builder::{
    Complex, Int, Kernel, Packets, Real, Var, barrier, for_each, select, thread, when,
};
use crate::hooks::{StoreHook, layouts};
use crate::nufft::batch::Batch;
use crate::nufft::grid::Cells;
use crate::nufft::pencils::Pencils;
use crate::nufft::pencils::sweep::{Corner, Sweep};
use crate::nufft::points::Points;

const HEADROOM: Headroom = Headroom { values: 4, weights: 2 };

#[derive(Hash)]
struct Interpolate {
    sweep: Sweep,
    sub_batch_len: usize,
    grid: Cells,
    values: StoreHook,
}

/// A thread's share of a plane.
struct Layer {
    /// For each band of rows and each step's length of cells along them, the terms of both parts.
    tiles: Vec<Vec<[Vec<Var<Real>>; 2]>>,
    unit: Var<Real>,
}

impl Kernel for Interpolate {
    const NAME: &str = "interpolate_matrices";

    fn threads(&self) -> usize {
        self.sweep.pencils.warp_threads()
    }

    fn residents(&self) -> usize {
        window::residents(&self.sweep, self.sub_batch_len, self.sweep.along())
    }

    fn build(&self) {
        let (sweep, warps, parts) = (&self.sweep, self.threads() / WARP, self.sweep.points.parts());
        // Each warp leaves its share of the parts of each item.
        let (stage, shares) =
            (Stage::new(sweep, HEADROOM), Table::new(sweep, parts * warps * self.sub_batch_len));
        let layers =
            Vec::from_iter((0..stage.own_layers(self.sub_batch_len)).map(|_| self.layer()));
        // No pencil has this corner.
        let corner = Var::new([Int::from(0), Int::from(i32::MAX as usize), Int::from(0)]);
        let zero = Complex::zero(sweep.points.precision);
        let ahead = Vec::from_iter(self.cells(corner.get()).iter().map(|_| Var::new(zero)));
        let moves = |moved: Corner| match sweep.along() {
            0 => self.jump(&layers, moved),
            _ => self.slide(&stage, &layers, &ahead, [corner.get(), moved]),
        };
        stage.walk(
            |_| Vec::new(),
            |_| (),
            |count, index| {
                stage.each_pass(count, &corner, moves, |pass| {
                    self.weigh(&stage, pass, &layers, shares)
                });
                barrier();
                let (first, within) = shares.own();
                let results = (0..self.sub_batch_len).map(|member| {
                    let [re, im] = [0, 1].map(|part| {
                        let share = |warp: usize| {
                            shares.load(
                                (parts * (member + warp) + part % parts).into(),
                                first,
                                within,
                            )
                        };
                        (1..warps).map(share).fold(share(0), |sum, share| sum + share)
                    });
                    let (item, exists) = sweep.member(member);
                    let at = sweep.value_at(item, index);
                    self.values.prepare(
                        exists & thread().lt(count),
                        &at,
                        sweep.points.value(Complex::new(re, im)),
                    )
                });
                self.values.commit(Vec::from_iter(results));
            },
        );
    }
}

impl Interpolate {
    /// The terms of a thread in a product.
    fn terms(&self) -> usize {
        Packets::lanes(self.sweep.points.precision)
    }

    /// `make` for each tile, with its first row and its first cell.
    fn tiles<T>(&self, make: impl Fn(usize, usize) -> T) -> Vec<Vec<T>> {
        let (window, len) = (&self.sweep.pencils.window, step_len(self.sweep.points.precision));
        let band = |row| (0..window[1]).step_by(len).map(|cell| make(row, cell)).collect();
        (0..window[0]).step_by(window::band(self.sweep.points.dtype)).map(band).collect()
    }

    fn layer(&self) -> Layer {
        let zero = || Var::new(Real::constant(self.sweep.points.precision, 0.0));
        let tiles =
            self.tiles(|_, _| [(); 2].map(|()| (0..self.terms()).map(|_| zero()).collect()));
        Layer { tiles, unit: zero() }
    }

    /// For each tile in turn and each of the thread's terms, the indices of its two parts' cells within a plane.
    fn cells(&self, corner: Corner) -> Vec<[Int; 2]> {
        let tile = |row: usize, cell: usize| {
            let index = |term: usize, part: usize| {
                self.sweep
                    .in_plane(corner, &[self.row(row, part), member() + (cell + MEMBERS * term)])
            };
            Vec::from_iter((0..self.terms()).map(|term| [0, 1].map(|part| index(term, part))))
        };
        self.tiles(tile).concat().concat()
    }

    /// The thread's row in a `part` of the band that starts at `first`.
    fn row(&self, first: usize, part: usize) -> Int {
        quad() + (first + part * (window::band(self.sweep.points.dtype) - QUADS))
    }

    /// A term with these `cells`, in the plane that starts at `first`.
    fn load(&self, first: Int, cells: [Int; 2]) -> Complex {
        let [one, other] = cells.map(|cell| self.grid.load(first + cell));
        if self.sweep.points.parts() == 1 { Complex::new(one.re, other.re) } else { one }
    }

    /// Loads each item's plane at the window's new `corner`.
    fn jump(&self, layers: &[Layer], corner: Corner) {
        let cells = self.cells(corner);
        let plane = |item: usize| {
            Vec::from_iter(cells.iter().map(|&cell| self.load(self.sweep.first_cell(item), cell)))
        };
        for (layer, values) in layers.iter().zip(Vec::from_iter((0..layers.len()).map(plane))) {
            layer.fill(&values, &scale_of(&values));
        }
    }

    /// Takes in the planes that the window reaches on its way between two corners. The warp's next one is
    /// always loaded `ahead`.
    fn slide(
        &self,
        stage: &Stage<'_>,
        layers: &[Layer],
        ahead: &[Var<Complex>],
        [before, corner]: [Corner; 2],
    ) {
        let (sweep, cells) = (&self.sweep, self.cells(corner));
        let (depth, warps) = (sweep.pencils.depth, self.threads() / WARP);
        let fetch = |plane: Int| {
            let first = sweep.first_cell(0) + sweep.start_of_plane(plane);
            ahead.iter().zip(&cells).for_each(|(value, &cell)| value.set(self.load(first, cell)));
        };
        let goes_on = sweep.is_same_pencil(before, corner) & corner[0].le(before[0] + depth);
        let start = select(goes_on, before[0] + depth, corner[0]);
        when(!goes_on, || fetch(start + (warp::number() + warps - start % warps).wrap(warps)));
        for_each(start, corner[0] + depth, 1, |plane| {
            let is_own = (plane % warps).eq(warp::number());
            warp::at_least_when(is_own, || {
                let values = Vec::from_iter(ahead.iter().map(Var::get));
                let scale = scale_of(&values);
                for (own, layer) in layers.iter().enumerate() {
                    when((plane % depth).eq(stage.layer(own)), || layer.fill(&values, &scale));
                }
                when(is_own, || fetch(plane + warps));
            });
        });
    }

    /// Leaves the warp's `shares` of the points of a `pass`.
    fn weigh(&self, stage: &Stage<'_>, pass: &Pass, layers: &[Layer], shares: Table) {
        // A product has 8 points, so a step has one or two. Their points alternate.
        let (terms, zero) = (self.terms(), Real::constant(self.sweep.points.precision, 0.0));
        let (products, window) = (terms / 2, &self.sweep.pencils.window);
        let right = |product: usize| {
            let weight =
                |cell: usize| stage.along_at(member() + cell, pass, quad() * products + product);
            let weights = Vec::from_iter((0..window[1]).step_by(MEMBERS).map(weight));
            Vec::from_iter(weights.chunks(terms).map(|own| Terms::new(own.iter().copied())))
        };
        let right = Vec::from_iter((0..products).map(right));
        let parts = self.sweep.points.parts();
        // By band of rows, then by part and point.
        let down = Vec::from_iter(
            (0..window[0]).step_by(window::band(self.sweep.points.dtype)).map(|first| {
                let weights = Vec::from_iter(
                    (0..2 / parts).flat_map(|part| stage.down(self.row(first, part), pass)),
                );
                weights.repeat(parts)
            }),
        );
        for (item, layers) in layers.chunks(layers.len() / self.sub_batch_len).enumerate() {
            let mut rows = vec![vec![zero; 2 * terms]; down.len()];
            for (own, layer) in layers.iter().enumerate() {
                let unit = if products == 1 { zero.like(1.0) } else { layer.unit.get() };
                let deep =
                    Vec::from_iter(stage.deep(own, pass).into_iter().map(|weight| weight * unit));
                for (band, rows) in layer.tiles.iter().zip(&mut rows) {
                    let left = band.iter().map(|tile| {
                        tile.each_ref().map(|part| Terms(part.iter().map(Var::get).collect()))
                    });
                    let left = Vec::from_iter(left);
                    for (product, right) in right.iter().enumerate() {
                        let sums = left
                            .iter()
                            .zip(right)
                            .fold([zero; 4], |sums, (left, right)| multiply(left, right, sums));
                        for (number, sum) in sums.into_iter().enumerate() {
                            let point = number % 2 * products + product;
                            let row = &mut rows[number / 2 * terms + point];
                            *row = *row + sum * deep[point];
                        }
                    }
                }
            }
            let total = |own: usize| {
                let bands = rows.iter().zip(&down);
                let terms = bands.flat_map(|(rows, down)| {
                    rows.iter().zip(down).skip(own).step_by(parts * terms)
                });
                terms.fold(zero, |sum, (&row, &weight)| sum + row * weight)
            };
            let (number, sum) = across_quads((0..parts * terms).map(total).collect());
            let (row, within) = (
                (warp::number() + item) * parts + number / terms,
                member() * terms + number % terms,
            );
            let is_first = (quad() % (QUADS / (parts * terms))).eq(0);
            when(pass.takes(within) & is_first, || shares.store(row, pass.first, within, sum));
        }
    }
}

impl Layer {
    /// From the `values` of the thread's cells.
    fn fill(&self, values: &[Complex], scale: &Scale) {
        self.unit.set(scale.unit);
        for (tile, values) in
            self.tiles.iter().flatten().zip(values.chunks(self.tiles[0][0][0].len()))
        {
            for (part, variables) in tile.iter().enumerate() {
                let terms =
                    Terms::new(values.iter().map(|own| [own.re, own.im][part] * scale.factor));
                variables.iter().zip(terms.0).for_each(|(variable, term)| variable.set(term));
            }
        }
    }
}

fn scale_of(values: &[Complex]) -> Scale {
    HEADROOM.scale(&Vec::from_iter(values.iter().flat_map(|value| [value.re, value.im])))
}

/// The sum over all quads of one of the `values`, and its number. Each exchange halves those that a
/// thread is left with.
fn across_quads(mut values: Vec<Real>) -> (Int, Real) {
    let number = quad() / (QUADS / values.len());
    for bit in [4, 2, 1].map(|quads| quads * MEMBERS) {
        let (lower, upper) = if values.len() > 1 {
            values.split_at(values.len() / 2)
        } else {
            (&values[..], &values[..])
        };
        let pair = |(&lower, &upper): (&Real, &Real)| {
            let [kept, given] = select((lane() & bit).eq(0), [lower, upper], [upper, lower]);
            kept + warp::exchange(given, bit)
        };
        values = lower.iter().zip(upper).map(pair).collect();
    }
    (number, values[0])
}

/// Writes the values of the C-ordered `grid` at the points.
pub fn interpolate(
    gpu: &Gpu,
    points: &Points,
    pencils: &Pencils,
    grid: &View,
    batch: Batch<'_>,
    values: &Sink,
) -> Result<()> {
    let (mut arguments, layouts) = (gpu.arguments(), layouts([], Some(values)));
    let (device, Points { dtype, grid: fine, .. }) = (gpu.capabilities(), points);
    let pencils =
        &window::for_interpolation(device, *dtype, fine, pencils).expect("the choice priced it");
    let workload = window::workload(device, points, pencils, batch, usize::MAX);
    let (sweep, axes, groups) =
        Sweep::bind(&mut arguments, points, pencils, grid, batch, workload, &layouts);
    let kernel = Interpolate {
        sweep,
        sub_batch_len: workload.sub_batch_len,
        grid: Cells::bind(&mut arguments, grid),
        values: StoreHook::bind(&mut arguments, values, &axes),
    };
    gpu.launch(kernel, arguments, groups)
}
