//! Sums of a grid in fixed point, which give the same bits in any order and need no float atomics.
//!
//! Each item's values are divided by a power of two near the largest. A cell's sum then takes the
//! grid's own memory and as much in a second array. With room for every point in one cell, that
//! leaves `60 - log2(points)` bits below the largest value in `f32`, and 32 more in `f64`. There the
//! second array and half of the additions are spared if the tolerance allows. An item with a value that is
//! not finite becomes NaN throughout.

use gridwave_hal::{Buffer, DType, Formula, Precision, Result, View};

use super::batch::{Batch, Items};
use crate::builder::{
    Arguments, Int, Kernel, Memory, Real, THREADS, Type, global_thread, group, select, thread, when,
};
use crate::exact::{Decoded, power_of_two, word, words_of};
use crate::hooks::{Hook, layouts};
use crate::wide::{WORD, Wide};
use crate::{Capabilities, Gpu, clear};

/// A word over the golden ratio. Its multiples cover all words evenly.
const GOLDEN_TURN: u32 = 0x9e37_79b9;
/// The same over the silver ratio.
const SILVER_TURN: u32 = 0x6a09_e667;

/// The values that a thread searches for the largest, all of which it asks for together.
const SEARCHED: usize = 8;

/// The part of the tolerance that the rounding to whole units may take, even if one value dwarfs all others.
const ROUNDING_SHARE: f64 = 0.25;

/// Bounds on what is added to an item's grid.
pub struct Load {
    /// The points that reach one cell.
    pub terms: usize,
    /// Those to all cells.
    pub additions: f64,
    /// [`gridwave_hal::nufft::FineGrid::room_for_noise`]
    pub noise: f64,
}

impl Load {
    /// The unit of sums with no fractions, if it is fine enough. The rms error of an addition is at most half of one.
    fn whole_unit(&self) -> Option<f64> {
        Some(unit_for(self.terms))
            .filter(|unit| 0.5 * self.additions.sqrt() / unit <= ROUNDING_SHARE * self.noise)
    }
}

/// The unit that leaves room for so many `terms`. A scaled part is under 4, and a weight may pass 1 by a little.
fn unit_for(terms: usize) -> f64 {
    2f64.powi(60 - terms.next_power_of_two().ilog2() as i32)
}

/// The arrays beside a grid that is being summed.
pub struct FixedPoint {
    precision: Precision,
    /// The whole number that stands for a scaled value of 1.
    unit: f64,
    second: Option<Buffer>,
    /// For each item, the highest word of its largest part.
    largest: Buffer,
}

impl FixedPoint {
    /// Whether the grid is summed this way.
    pub fn is_used(device: &Capabilities, precision: Precision, deterministic: bool) -> bool {
        deterministic || !device.adds_atomically(precision)
    }

    /// Gets ready to add `values` to the zeroed `grid`, which starts its buffer.
    pub fn new(
        gpu: &Gpu,
        batch: Batch<'_>,
        values: &Formula,
        grid: &View,
        load: Load,
    ) -> Result<Self> {
        let precision = grid.dtype.precision().expect("a grid is complex");
        let (count, largest) =
            (values.shape[batch.sets.rank()], clear::zeros(gpu, DType::U32, &[batch.len()])?);
        let mut arguments = gpu.arguments();
        let (items, axes) = Items::bind(&mut arguments, batch, &layouts([values], None));
        let kernel = FindLargest {
            count: arguments.index(count),
            blocks: arguments.index(count.div_ceil(SEARCHED * THREADS)),
            items,
            values: Hook::bind(&mut arguments, values, &axes),
            largest: arguments.write(&largest.buffer, Type::U32),
        };
        gpu.launch(kernel, arguments, count.div_ceil(SEARCHED * THREADS) * batch.len())?;
        let whole = load.whole_unit().filter(|_| precision == Precision::Double);
        let second = whole.is_none().then(|| clear::zeros(gpu, grid.dtype, &grid.layout.shape));
        let (unit, second) =
            (whole.unwrap_or(unit_for(count)), second.transpose()?.map(|own| own.buffer));
        Ok(Self { precision, unit, second, largest: largest.buffer })
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>, grid: &View) -> FixedSums {
        FixedSums {
            unit: arguments.real(self.precision, self.unit),
            arrays: [&grid.buffer]
                .into_iter()
                .chain(&self.second)
                .map(|buffer| Wide::bind(arguments, buffer))
                .collect(),
            largest: arguments.read(&self.largest, Type::U32),
        }
    }

    /// Turns the sums into complex numbers, in place.
    pub fn finish(self, gpu: &Gpu, grid: &View, items: usize) -> Result<()> {
        let (cells, mut arguments) = (grid.layout.len(), gpu.arguments());
        let kernel = Finish {
            count: arguments.integer(Arguments::index_type(4 * cells), cells as i64),
            item_len: arguments.index(cells / items),
            sums: self.bind(&mut arguments, grid),
        };
        gpu.launch_threads(kernel, arguments, cells)
    }
}

/// The sums in a kernel.
#[derive(Hash)]
pub struct FixedSums {
    unit: Real,
    /// In `f32`, the real parts and the imaginary ones. In `f64`, the whole numbers of both parts,
    /// and perhaps 32 bits of their fractions.
    arrays: Vec<Wide>,
    largest: Memory<Int>,
}

impl FixedSums {
    /// The factor by which the values of `item` are multiplied before they are added up.
    pub fn scale(&self, item: Int) -> Real {
        power_of_two(Int::from(0) - self.exponent(item), self.unit.ty())
    }

    /// Adds the `amount` of a `piece` to the real `part` if that is 0, and else to the imaginary one. Without fractions each piece
    /// rounds at a threshold of its own, or the equal amounts of a vast crowd, far below the largest value, would
    /// all lose the same.
    pub fn add(&self, cell: Int, part: Int, amount: Real, piece: Int) {
        let units = amount * self.unit;
        // Just under half a unit at most, so that zero stays zero.
        let dither =
            |turns: Int| Real::from_int(amount.ty(), turns.cast(Type::I32)) * (0.9999 / WORD);
        let spun = piece.cast(Type::U32) * word(GOLDEN_TURN);
        match self.arrays[..] {
            _ if amount.ty() == Type::F32 => (0..2).for_each(|own| {
                when(part.eq(own), || self.arrays[own].add_real(cell, units + dither(spun)))
            }),
            [wholes, fractions] => {
                wholes.add_real(cell * 2 + part, units.floor());
                fractions.add_real(cell * 2 + part, (units - units.floor()) * WORD);
            }
            _ => self.arrays[0].add_real(
                cell * 2 + part,
                units + dither(spun + cell.cast(Type::U32) * word(SILVER_TURN)),
            ),
        }
    }

    /// The sum of the real part of `cell`, or of its imaginary part, in units.
    fn total(&self, cell: Int, part: usize) -> Real {
        if self.unit.ty() == Type::F32 {
            return self.arrays[part].load_real(cell, Type::F32);
        }
        let numbers =
            self.arrays.iter().rev().map(|sums| sums.load_real(cell * 2 + part, Type::F64));
        numbers.fold(self.unit.like(0.0), |fraction, whole| whole + fraction * WORD.recip())
    }

    fn largest(&self, item: Int) -> Decoded {
        let dtype = if self.unit.ty() == Type::F64 { DType::F64 } else { DType::F32 };
        Decoded::from_magnitude(self.largest.load(item), dtype)
    }

    /// That of the item's divisor, whose reciprocal is a normal number too.
    fn exponent(&self, item: Int) -> Int {
        self.largest(item).exponent.min(if self.unit.ty() == Type::F64 { 1022 } else { 126 })
    }
}

#[derive(Hash)]
struct FindLargest {
    count: Int,
    /// The workgroups that cover the points.
    blocks: Int,
    items: Items,
    values: Hook,
    largest: Memory<Int>,
}

impl Kernel for FindLargest {
    const NAME: &str = "find_largest";

    fn build(&self) {
        let (item, first) =
            (group() / self.blocks, group() % self.blocks * (SEARCHED * THREADS) + thread());
        let magnitudes = (0..SEARCHED).map(|step| {
            let point = (first + step * THREADS).min(self.count - 1);
            let value = self.values.read(&self.items.at(item, point)).complex();
            let magnitude = value.re.magnitude().max(value.im.magnitude());
            (magnitude >> (8 * magnitude.ty().size() - 32)).cast(Type::U32)
        });
        self.largest.raise(item, magnitudes.fold(word(0), Int::max));
    }
}

#[derive(Hash)]
struct Finish {
    count: Int,
    item_len: Int,
    sums: FixedSums,
}

impl Kernel for Finish {
    const NAME: &str = "finish_sums";

    fn build(&self) {
        let (sums, cell) = (&self.sums, global_thread(self.count));
        when(cell.lt(self.count), || {
            let item = cell / self.item_len;
            let (ty, is_finite) = (sums.unit.ty(), sums.largest(item).is_finite);
            let words = [0, 1].map(|part| {
                let sum =
                    sums.total(cell, part) / sums.unit * power_of_two(sums.exponent(item), ty);
                words_of(select(is_finite, sum.bits(), sum.like(f64::NAN).bits()))
            });
            let pairs = words.concat();
            for (number, pair) in pairs.chunks(2).enumerate() {
                sums.arrays[0].store(cell * (pairs.len() / 2) + number, [pair[0], pair[1]]);
            }
        });
    }
}
