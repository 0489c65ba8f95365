//! Spreads values: each step adds a product to each tile of the window.

use gridwave_hal::{DType, Precision, View};
use smallvec::smallvec;

use super::scale::Headroom;
use super::stage::{Pass, Stage, Table};
use super::window;
use crate::Capabilities;
use crate::builder::matrix::{QUADS, Terms, member, multiply, quad};
use crate::builder::{Accumulator, Arguments, Bool, Int, Kernel, Real, Type, Var, select, when};
use crate::exact::word;
use crate::hooks::Coordinates;
use crate::nufft::batch::Batch;
use crate::nufft::pencils::Pencils;
use crate::nufft::pencils::spreading::{Spreading, Sums};
use crate::nufft::pencils::sweep::{Corner, Workload, is_same};
use crate::nufft::points::Points;

const HEADROOM: Headroom = Headroom { values: 14, weights: 10 };
/// The most steps of a piece in `f32`, whose additions then find their cells still in the cache.
const SINGLE_STEPS: usize = 12;

#[derive(Hash)]
pub struct Spread {
    pub spreading: Spreading,
    /// Whether each step's points are added up before they join the sums. In `f32` they must be.
    pub keeps_apart: bool,
}

/// A thread's sums of the [tile](window::tile) of one layer that has this `origin`.
struct Tile {
    origin: [usize; 2],
    sums: Var<[Real; 4]>,
}

impl Kernel for Spread {
    const NAME: &str = "spread_matrices";

    fn threads(&self) -> usize {
        self.spreading.sweep.pencils.warp_threads()
    }

    fn residents(&self) -> usize {
        window::residents(&self.spreading.sweep, self.spreading.sub_batch_len, 0)
    }

    fn build(&self) {
        let Spreading { sweep, sub_batch_len, blocks, .. } = &self.spreading;
        let (stage, values) =
            (Stage::new(sweep, HEADROOM), Table::new(sweep, self.item_rows() * sub_batch_len));
        let layers = Vec::from_iter((0..stage.own_layers(*sub_batch_len)).map(|_| self.tiles()));
        let corner = Var::new(sweep.corner(sweep.range().0));
        let block = blocks.as_ref().map(|blocks| (blocks, blocks.corner(sweep)));
        let moves = |moved: Corner| {
            let leaving = sweep.layers_passed(corner.get(), moved, Bool::from(sweep.along() == 0));
            self.retire(&stage, &layers, leaving, corner.get());
        };
        stage.walk(
            |index| self.spreading.values(index),
            |parts| stage_values(values, parts.chunks(sweep.points.parts())),
            |count, _| {
                stage.each_pass(count, &corner, moves, |pass| {
                    self.add(&stage, values, pass, &layers)
                })
            },
        );
        if let Some((blocks, goal)) = block {
            when(is_same(corner.get(), goal), || {
                for (own, tiles) in layers.iter().enumerate() {
                    let first = blocks.start(sweep, stage.item(own));
                    let index = |place: Coordinates| {
                        let sides = place.iter().zip(&sweep.pencils.window);
                        first
                            + sides
                                .fold(stage.layer(own), |outer, (&step, &side)| outer * side + step)
                    };
                    for tile in tiles {
                        drain(tile, |number, sum| {
                            blocks.sums.add_part(
                                index(self.place(tile, number)),
                                self.part(number),
                                sum,
                            )
                        });
                    }
                }
            });
        }
        self.retire(&stage, &layers, sweep.all_layers(), corner.get());
    }
}

impl Spread {
    fn is_real(&self) -> bool {
        self.spreading.sweep.points.parts() == 1
    }

    /// The rows that an item has in the table of values: its parts, and their unit.
    fn item_rows(&self) -> usize {
        self.spreading.sweep.points.parts() + 1
    }

    fn tile(&self) -> [usize; 2] {
        window::tile(self.spreading.sweep.points.dtype)
    }

    /// Where the tiles start down the rows, or else along them.
    fn starts(&self, axis: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.spreading.sweep.pencils.window[axis]).step_by(self.tile()[axis])
    }

    fn tiles(&self) -> Vec<Tile> {
        let zero = Real::constant(self.spreading.sweep.points.precision, 0.0);
        let origins = self.starts(0).flat_map(|row| self.starts(1).map(move |cell| [row, cell]));
        origins.map(|origin| Tile { origin, sums: Var::new([zero; 4]) }).collect()
    }

    /// Whether a thread holds two whole neighbouring cells of a tile. Otherwise the threads hold
    /// neighbouring parts, so that each atomic addition still fills its sectors.
    fn has_pairs(&self) -> bool {
        matches!(self.spreading.grid, Sums::Pairs(_) | Sums::RealPairs(_))
    }

    /// The cell along a tile's rows that this `half` of the quad's left factor stands for.
    fn cell(&self, half: usize) -> Int {
        if self.has_pairs() { quad() * 2 + half } else { quad() + half * QUADS }
    }

    /// The row of a tile, and the part, that a column of the right factor stands for.
    fn column(&self, pair: Int, half: Int) -> (Int, Int) {
        match self.has_pairs() {
            _ if self.is_real() => (pair * 2 + half, 0.into()),
            true => (pair, half),
            false => (pair / 2 + half * 2, pair % 2),
        }
    }

    /// The place in the window of the thread's sum with this `number`.
    fn place(&self, tile: &Tile, number: usize) -> Coordinates {
        let row = self.column(member(), (number % 2).into()).0;
        smallvec![row + tile.origin[0], self.cell(number / 2) + tile.origin[1]]
    }

    fn part(&self, number: usize) -> Int {
        self.column(member(), (number % 2).into()).1
    }

    fn add(&self, stage: &Stage<'_>, values: Table, pass: &Pass, layers: &[Vec<Tile>]) {
        let sweep = &self.spreading.sweep;
        let zero = Real::constant(sweep.points.precision, 0.0);
        let (row, part) = self.column(quad() / 2, quad() % 2);
        let down = self.starts(0).map(|start| stage.down(row + start, pass));
        let along = self
            .starts(1)
            .map(|start| [0, 1].map(|half| stage.along(self.cell(half) + start, pass)));
        let (down, along) = (Vec::from_iter(down), Vec::from_iter(along));
        for (item, layers) in layers.chunks(stage.own_layers(1)).enumerate() {
            let packet = values.packet(part + self.item_rows() * item, pass.first);
            let is_taken = |step: usize| pass.takes(member() * packet.len() + step);
            let taken = Vec::from_iter(
                packet.iter().enumerate().map(|(step, &own)| select(is_taken(step), own, zero)),
            );
            let right = Vec::from_iter(down.iter().map(|down| product(&taken, down)));
            let unit = match zero.ty() {
                Type::F32 => {
                    values.load((self.item_rows() * (item + 1) - 1).into(), pass.first, 0.into())
                }
                _ => zero.like(1.0),
            };
            for (own, tiles) in layers.iter().enumerate() {
                let deep = stage.deep(own, pass);
                for Tile { origin, sums } in tiles {
                    let left = &along[origin[1] / self.tile()[1]]
                        .each_ref()
                        .map(|along| product(along, &deep));
                    let right = &right[origin[0] / self.tile()[0]];
                    sums.set(if self.keeps_apart {
                        let (before, terms) = (sums.get(), multiply(left, right, [zero; 4]));
                        std::array::from_fn(|number| before[number] + terms[number] * unit)
                    } else {
                        multiply(left, right, sums.get())
                    });
                }
            }
        }
    }

    /// Moves those of the warp's `layers` that have a bit in `leaving` to the grid.
    fn retire(&self, stage: &Stage<'_>, layers: &[Vec<Tile>], leaving: Int, corner: Corner) {
        let sweep = &self.spreading.sweep;
        let cells = |tile: &Tile| {
            [0, 1, 2, 3].map(|number| sweep.in_plane(corner, &self.place(tile, number)))
        };
        let cells = Vec::from_iter(layers[0].iter().map(cells));
        for (own, tiles) in layers.iter().enumerate() {
            when(!(leaving >> stage.layer(own) & 1).eq(0), || {
                let plane =
                    sweep.first_cell(stage.item(own)) + sweep.plane_start(corner, stage.layer(own));
                tiles.iter().zip(&cells).for_each(|(tile, cells)| self.flush(tile, plane, cells));
            });
        }
    }

    /// Moves a `tile` to its `cells` in the `plane` that starts there.
    fn flush(&self, tile: &Tile, plane: Int, cells: &[Int; 4]) {
        let sums = tile.sums.get();
        let has_any = |sums: &[Real]| !sums.iter().fold(word(0), |any, sum| any | sum.bits()).eq(0);
        match self.spreading.grid {
            Sums::Pairs(grid) => {
                when(has_any(&sums), || grid.accumulate((plane + cells[0]) / 2, sums))
            }
            Sums::RealPairs(grid) => (0..2).for_each(|row| {
                let pair = [sums[row], sums[row + 2]];
                when(has_any(&pair), || grid.accumulate((plane + cells[row]) / 2, pair));
            }),
            _ => drain(tile, |number, sum| {
                self.spreading.add_part(plane + cells[number], self.part(number), sum)
            }),
        }
        tile.sums.set([sums[0].like(0.0); 4]);
    }
}

/// Puts the parts of the thread's value of each of the `items` into the `table`, scaled.
fn stage_values<'a>(table: Table, items: impl Iterator<Item = &'a [Real]>) {
    let (first, within) = table.own();
    let rows = items.flat_map(|parts| {
        let scale = HEADROOM.scale(parts);
        parts.iter().map(move |&part| part * scale.factor).chain([scale.unit])
    });
    for (row, value) in rows.enumerate().filter(|(_, own)| own.known().is_none()) {
        table.store(row.into(), first, within, value);
    }
}

/// Gives each sum of a `tile` that is not zero to `add`, with its number, and leaves zeros.
fn drain(tile: &Tile, add: impl Fn(usize, Real)) {
    let sums = tile.sums.get();
    sums.into_iter()
        .enumerate()
        .for_each(|(number, sum)| when(!sum.is_zero(), || add(number, sum)));
    tile.sums.set([sums[0].like(0.0); 4]);
}

fn product(one: &[Real], other: &[Real]) -> Terms {
    Terms::new(one.iter().zip(other).map(|(&a, &b)| a * b))
}

/// The floating sums of `grid`.
pub fn sums(arguments: &mut Arguments<'_>, grid: &View) -> Sums {
    let evens = [grid.layout.shape[grid.layout.rank() - 1], grid.layout.offset as usize];
    let has_pairs =
        arguments.capabilities().vector_atomics && evens.iter().all(|even| even % 2 == 0);
    match grid.dtype {
        DType::ComplexF32 if has_pairs => Sums::Pairs(arguments.write(&grid.buffer, Type::F32)),
        DType::F32 if has_pairs => Sums::RealPairs(arguments.write(&grid.buffer, Type::F32)),
        DType::ComplexF32 => {
            Sums::Floating(Accumulator::Parts(arguments.write(&grid.buffer, Type::F32)))
        }
        _ => Sums::Floating(arguments.accumulate(grid)),
    }
}

/// A step is one of the `plain_terms` of a sum, if it [is kept apart](Spread::keeps_apart).
pub fn workload(
    device: &Capabilities,
    points: &Points,
    pencils: &Pencils,
    batch: Batch<'_>,
    plain_terms: usize,
) -> Workload {
    let steps = if points.fullest_bin > plain_terms { plain_terms } else { usize::MAX };
    let most = if points.precision == Precision::Single { SINGLE_STEPS } else { usize::MAX };
    window::workload(device, points, pencils, batch, steps.min(most))
}
