//! Sums of a grid in fixed point, which give the same bits in any order and need no float atomics.
//!
//! Each item's values are divided by a power of two near the largest. A cell's sum then takes the
//! grid's own memory and as much in a second array. With room for every point in one cell, that
//! leaves `60 - log2(points)` bits below the largest value in `f32`, and 32 more in `f64`. An item
//! with a value that is not finite becomes NaN throughout.

use gridwave_hal::{Buffer, DType, Error, Formula, Precision, Result, View};

use super::items::{Batch, Items};
use crate::builder::{
    Arguments, Complex, Int, Kernel, Memory, Real, THREADS, Type, global_thread, group, select,
    thread, when,
};
use crate::exact::{difference, flag, word};
use crate::hooks::{Hook, layouts};
use crate::{Capabilities, Gpu, map};

const FRACTION: f64 = (1u64 << 32) as f64;

/// The arrays beside a grid that is being summed.
pub struct FixedPoint {
    precision: Precision,
    /// The whole number that stands for a scaled value of 1.
    unit: f64,
    second: Buffer,
    /// For each item, the highest word of its largest part.
    largest: Buffer,
}

impl FixedPoint {
    /// Whether the grid is summed this way.
    pub fn is_used(device: &Capabilities, precision: Precision, deterministic: bool) -> bool {
        deterministic || !device.adds_atomically(precision)
    }

    /// Gets ready to add `values` to the zeroed `grid`, which starts its buffer.
    pub fn new(gpu: &Gpu, batch: Batch<'_>, values: &Formula, grid: &View) -> Result<Self> {
        let precision = grid.dtype.precision().expect("a grid is complex");
        if precision == Precision::Double && !gpu.capabilities().i64_atomics {
            return Err(Error::unsupported(
                "this device has no 64-bit atomics; use f32 or another device",
            ));
        }
        let (count, largest) =
            (values.shape[batch.sets.rank()], map::zeros(gpu, DType::U32, &[batch.len()])?);
        let mut arguments = gpu.arguments();
        let (items, axes) = Items::bind(&mut arguments, batch, &layouts([values], None));
        let kernel = FindLargest {
            count: arguments.index(count),
            blocks: arguments.index(count.div_ceil(THREADS)),
            items,
            values: Hook::bind(&mut arguments, values, &axes),
            largest: arguments.write(&largest.buffer, Type::U32),
        };
        gpu.launch(&kernel, arguments, count.div_ceil(THREADS) * batch.len())?;
        // A scaled part is under 4, and a weight may pass 1 by a little.
        let bits =
            8 * precision.real().size() as i32 - 4 - count.next_power_of_two().ilog2() as i32;
        let second = map::zeros(gpu, grid.dtype, &grid.layout.shape)?.buffer;
        Ok(Self { precision, unit: 2f64.powi(bits), second, largest: largest.buffer })
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>, grid: &View) -> FixedSums {
        let limbs = match (self.precision, arguments.capabilities().i64_atomics) {
            (Precision::Single, false) => Limbs::Carried,
            (Precision::Single, true) => Limbs::Joined,
            (Precision::Double, _) => Limbs::Apart,
        };
        let limb = if matches!(limbs, Limbs::Carried) { Type::U32 } else { Type::U64 };
        FixedSums {
            limbs,
            unit: arguments.real(self.precision, self.unit),
            arrays: [&grid.buffer, &self.second].map(|buffer| arguments.write(buffer, limb)),
            largest: arguments.read(&self.largest, Type::U32),
        }
    }

    /// Turns the sums into complex numbers, in place.
    pub fn finish(self, gpu: &Gpu, grid: &View, items: usize) -> Result<()> {
        let (cells, mut arguments) = (grid.layout.len(), gpu.arguments());
        let kernel = Finish {
            count: arguments.integer(Arguments::index_type(2 * cells), cells as i64),
            item_len: arguments.index(cells / items),
            sums: self.bind(&mut arguments, grid),
        };
        gpu.launch_threads(&kernel, arguments, cells)
    }
}

/// How the two arrays hold a part of a cell: a whole number and 32 bits of fraction.
#[derive(Hash)]
enum Limbs {
    /// In one `U64`. The first array has the real parts, and the second the imaginary ones.
    Joined,
    /// The first array has the whole numbers and the second the fractions, each in a signed `U64`.
    Apart,
    /// Likewise in words. These have no room above the fraction, so whoever overflows it carries.
    Carried,
}

/// The sums in a kernel.
#[derive(Hash)]
pub struct FixedSums {
    limbs: Limbs,
    unit: Real,
    arrays: [Memory<Int>; 2],
    largest: Memory<Int>,
}

impl FixedSums {
    /// The factor by which the values of `item` are multiplied before they are added up.
    pub fn scale(&self, item: Int) -> Real {
        self.power_of_two(self.infinite_exponent() - 1 - self.exponent(item))
    }

    pub fn add(&self, cell: Int, amount: Complex) {
        let [wholes, fractions] = self.arrays;
        for (number, part) in [amount.re, amount.im].into_iter().enumerate() {
            let (index, limb) = (cell * 2 + number, part.ty().unsigned());
            let (size, is_negative) = ((part * self.unit).abs(), part.lt(part.like(0.0)));
            let whole = size.truncate(limb);
            let fraction = ((size - Real::from_int(part.ty(), whole)) * FRACTION).truncate(limb);
            let signed = |limb: Int| select(is_negative, Int::from(0) - limb, limb);
            match self.limbs {
                Limbs::Joined => {
                    let joined = whole.cast(Type::U64) << 32 | fraction.cast(Type::U64);
                    self.arrays[number].fetch_add(cell, signed(joined));
                }
                Limbs::Apart => {
                    fractions.fetch_add(index, signed(fraction));
                    wholes.fetch_add(index, signed(whole));
                }
                Limbs::Carried => {
                    let negated = difference([word(0); 2], [fraction, whole]);
                    let [fraction, whole] = select(is_negative, negated, [fraction, whole]);
                    let carry =
                        flag((fractions.fetch_add(index, fraction) + fraction).lt(fraction));
                    wholes.fetch_add(index, whole + carry);
                }
            }
        }
    }

    /// The sum of the real part of `cell`, or of its imaginary part, in units.
    fn total(&self, cell: Int, part: usize) -> Real {
        let real = |limb: Int| Real::from_int(self.unit.ty(), limb);
        let joined = |[fraction, whole]: [Int; 2]| real(whole) + real(fraction) * FRACTION.recip();
        let limbs = || [1, 0].map(|array| self.arrays[array].load(cell * 2 + part));
        match self.limbs {
            Limbs::Joined => real(self.arrays[part].load(cell).cast(Type::I64)) * FRACTION.recip(),
            Limbs::Apart => joined(limbs().map(|limb| limb.cast(Type::I64))),
            Limbs::Carried => {
                let limbs = limbs();
                select(
                    limbs[1].lt(word(1 << 31)),
                    joined(limbs),
                    -joined(difference([word(0); 2], limbs)),
                )
            }
        }
    }

    fn exponent_bits(&self) -> usize {
        if self.unit.ty() == Type::F64 { 11 } else { 8 }
    }

    fn infinite_exponent(&self) -> Int {
        word((1 << self.exponent_bits()) - 1)
    }

    fn largest_exponent(&self, item: Int) -> Int {
        self.largest.load(item) >> (31 - self.exponent_bits())
    }

    /// The biased exponent of the item's divisor, whose reciprocal is a normal number too.
    fn exponent(&self, item: Int) -> Int {
        self.largest_exponent(item).max(1).min(self.infinite_exponent() - 2)
    }

    fn power_of_two(&self, biased: Int) -> Real {
        let limb = self.unit.ty().unsigned();
        Real::from_bits(biased.cast(limb) << (8 * limb.size() - 1 - self.exponent_bits()))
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
        let (item, point) = (group() / self.blocks, group() % self.blocks * THREADS + thread());
        let value = self.values.read(&self.items.at(item, point.min(self.count - 1))).complex();
        let magnitude = value.re.magnitude().max(value.im.magnitude());
        self.largest.raise(item, magnitude >> (8 * magnitude.ty().size() - 32));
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
            let is_spoilt = sums.largest_exponent(item).eq(sums.infinite_exponent());
            let [re, im] = [0, 1].map(|part| {
                let sum =
                    sums.total(cell, part) / sums.unit * sums.power_of_two(sums.exponent(item));
                select(is_spoilt, sum.like(f64::NAN).bits(), sum.bits())
            });
            let grid = sums.arrays[0];
            if matches!(sums.limbs, Limbs::Joined) {
                grid.store(cell, im.cast(Type::U64) << 32 | re.cast(Type::U64));
            } else {
                grid.store(cell * 2, re);
                grid.store(cell * 2 + 1, im);
            }
        });
    }
}
