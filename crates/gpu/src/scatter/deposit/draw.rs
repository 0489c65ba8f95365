//! Adds the shelved particles of a tile in shared memory, and the tile then to the grid.
//!
//! Integers are added there four times as fast as real numbers, and exactly. So each share is rounded to
//! the last place of its own weight, and joins a sum of 64 bits whose point suits the largest weight.
//! Weights too light for that point are left to a further pass, which few tiles need.

use gridwave_hal::{Result, View};

use super::packing::{Packing, Unpacked};
use super::tiling::{Tiles, Tiling};
use crate::Gpu;
use crate::builder::{
    Bool, Int, Kernel, Memory, Real, Type, Var, barrier, for_each, group, pick, repeat_while,
    select, thread, when,
};
use crate::exact::{power_of_two, word};
use crate::hooks::Place;
use crate::scatter::particles::Cloud;
use crate::sort::shelves::{Collector, MOST_RUNS, Shelves};
use crate::wide::{Wide, signed_value};

/// The leading bit of a weight in its shares, and that of the largest weight in the sums.
const OWN_BITS: usize = 24;
const SUM_BITS: usize = 40;
/// With another batch, more particles than this could overflow a sum.
const MOST_PARTICLES: usize = 1 << 19;
/// The shared memory for each cell.
pub const CELL_BYTES: usize = 8;

/// The biased exponent of a finite `weight`, where that of zero and of the subnormal numbers is 0.
pub fn exponent_of(weight: Real) -> Int {
    (weight.magnitude() >> 23).cast(Type::I32).min(0xfe)
}

#[derive(Hash)]
struct Draw {
    collector: Collector,
    packing: Packing,
    tiles: Tiles,
    grid: Memory<Real>,
    place: Place,
}

impl Kernel for Draw {
    const NAME: &str = "draw_tiles";

    fn threads(&self) -> usize {
        self.collector.threads()
    }

    fn residents(&self) -> usize {
        3
    }

    fn build(&self) {
        let (channels, cells) =
            (self.packing.channels, self.tiles.sides().iter().product::<usize>());
        let (channel, piece) = (group() % channels, self.collector.piece(group() / channels));
        let (sums, lighter) = (Wide::shared(cells), Memory::<Int>::shared(Type::I32, 1));
        let top = Var::new(select(piece.may_have_items, self.collector.peak(channel), 0.into()));
        when(!top.get().eq(0), || {
            for_each(thread(), cells, self.threads(), |cell| sums.clear(cell))
        });
        repeat_while(
            || !top.get().eq(0),
            || {
                let (own_top, added) = (top.get(), Var::new(Int::from(0)));
                barrier();
                when(thread().eq(0), || lighter.store(0, 0.into()));
                let round = |records: Vec<(Bool, Vec<Int>)>| {
                    for (exists, words) in records {
                        let particle = self.packing.unpack(&words);
                        let weight = pick(channel, &particle.weights, particle.weights[0]);
                        let (exponent, is_here) = (
                            exponent_of(weight),
                            exists & particle.region.eq(piece.bin / MOST_RUNS),
                        );
                        let shift = exponent - own_top + (self.sum_bits() - OWN_BITS);
                        let is_drawn = (shift - 1).is_below((self.sum_bits() - OWN_BITS).into())
                            & !exponent.eq(0);
                        when(is_here & is_drawn, || self.add(sums, &particle, weight, shift));
                        when(is_here & shift.lt(1), || lighter.raise(0, exponent));
                    }
                };
                self.collector.each_round(&piece, self.unroll(), round, |count, is_last| {
                    added.add(count);
                    when(is_last | !added.get().lt(MOST_PARTICLES), || {
                        barrier();
                        when(!added.get().eq(0), || {
                            self.deliver(sums, piece.bin, channel, own_top)
                        });
                        added.set(0.into());
                    });
                });
                barrier();
                top.set(lighter.load(0));
            },
        );
    }
}

impl Draw {
    /// The particles that a thread has in flight.
    fn unroll(&self) -> usize {
        let stencil = &self.tiles.stencil;
        match stencil.window.width().pow(stencil.axes.len() as u32) {
            ..=4 => 4,
            5..=16 => 2,
            _ => 1,
        }
    }

    fn sum_bits(&self) -> usize {
        SUM_BITS - self.tiles.stencil.largest_share_bits()
    }

    /// The last place of the `weight` lies so many bits, the `shift`, above that of the `sums`.
    fn add(&self, sums: Wide, particle: &Unpacked, weight: Real, shift: Int) {
        let (stencil, sides) = (&self.tiles.stencil, self.tiles.sides());
        let units = Real::from_bits(
            weight.bits() & word(0x807f_ffff) | word((127 + OWN_BITS as u32) << 23),
        );
        let (half, shift) = (units.like(0.5).copysign(units), shift.cast(Type::U32));
        let weights = |axis: usize| {
            stencil.weights(axis, particle.fractions.get(axis).copied().unwrap_or(half))
        };
        let mut rows = vec![(0, units)];
        for (axis, &side) in sides.iter().enumerate().take(sides.len() - 1) {
            let own = weights(axis);
            let inner = |(cell, share): (usize, Real)| {
                own.iter()
                    .enumerate()
                    .map(move |(step, &weight)| (cell * side + step, share * weight))
            };
            rows = rows.into_iter().flat_map(inner).collect();
        }
        let columns = weights(sides.len() - 1);
        for (row, share) in rows {
            let amount = |(step, &weight): (usize, &Real)| {
                let own = (share * weight + half).truncate(Type::I32);
                let words = [
                    own.cast(Type::U32) << shift,
                    (own >> (word(32) - shift).cast(Type::I32)).cast(Type::U32),
                ];
                (particle.corner + (row * sides[sides.len() - 1] + step), words)
            };
            sums.add_all(&Vec::from_iter(columns.iter().enumerate().map(amount)));
        }
    }

    /// Moves the `sums` of a `tile`, whose largest weight has the exponent `top`, to the grid.
    fn deliver(&self, sums: Wide, tile: Int, channel: Int, top: Int) {
        let (stencil, sides, origins) =
            (&self.tiles.stencil, self.tiles.sides(), self.tiles.origins(tile));
        // Where each cell of a side lies in the grid, or -1.
        let table = |(axis, &side): (usize, &usize)| {
            let own = Memory::<Int>::shared(Type::I32, side);
            for_each(thread(), side, self.threads(), |step| {
                let (is_inside, cell) =
                    stencil.axes[axis].within(origins[axis] + step - (stencil.window.width() - 1));
                own.store(step, select(is_inside, cell, Int::constant(Type::I32, -1)));
            });
            own
        };
        let (tables, cells) =
            (Vec::from_iter(sides.iter().enumerate().map(table)), sides.iter().product::<usize>());
        barrier();
        let scale = power_of_two(top - 127, Type::F32);
        for_each(thread(), cells, self.threads(), |cell| {
            let (words, mut rest, mut at) = (sums.load(cell), cell.below(cells), vec![channel]);
            when(!(words[0] | words[1]).eq(0), || {
                sums.clear(cell);
                for (table, &side) in tables.iter().zip(&sides).rev() {
                    at.insert(1, table.load(rest % side));
                    rest = rest / side;
                }
                let sum =
                    signed_value(words, Type::F32) * 0.5_f64.powi(self.sum_bits() as i32) * scale;
                let exists = !at[1..].iter().fold(Int::from(0), |any, &own| any | own).lt(0);
                when(exists, || self.grid.accumulate(self.place.position(&at), sum));
            });
        });
    }
}

/// Adds the `shelves` of a `cloud` to `target`, in pieces of about `piece_len`.
pub fn draw(
    gpu: &Gpu,
    shelves: &Shelves,
    cloud: &Cloud,
    tiling: &Tiling,
    piece_len: usize,
    target: &View,
) -> Result<()> {
    let mut arguments = gpu.arguments();
    let (collector, groups) = shelves.collector(&mut arguments, piece_len);
    let (grid, layout) = arguments.array(target, Type::F32, |memory| memory);
    let kernel = Draw {
        collector,
        packing: Packing::new(tiling.window, cloud.axes.len(), cloud.channels()),
        tiles: tiling.bind(&mut arguments, cloud),
        grid,
        place: Place::bind(&mut arguments, &layout, &Vec::from_iter(0..layout.rank())),
    };
    gpu.launch(kernel, arguments, groups * cloud.channels())
}
