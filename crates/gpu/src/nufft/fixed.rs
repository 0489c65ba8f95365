//! Sums of a grid in fixed point, which give the same bits in any order and need no float atomics.
//!
//! Each item's values are divided by a power of two near the largest. A part of a cell is then a
//! whole number in the grid's own memory, and 32 bits of fraction in a second array. With room for
//! every point in one cell, that leaves `60 - log2(points)` bits below the largest value in `f32`,
//! and 32 more in `f64`. An item with a value that is not finite becomes NaN throughout.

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
    fractions: Buffer,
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
        let fractions = map::zeros(gpu, grid.dtype, &grid.layout.shape)?.buffer;
        Ok(Self { precision, unit: 2f64.powi(bits), fractions, largest: largest.buffer })
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>, grid: &View) -> FixedSums {
        let limb = Type::from(self.precision).unsigned();
        FixedSums {
            unit: arguments.real(self.precision, self.unit),
            wholes: arguments.write(&grid.buffer, limb),
            fractions: arguments.write(&self.fractions, limb),
            largest: arguments.read(&self.largest, Type::U32),
        }
    }

    /// Turns the sums into complex numbers, in place.
    pub fn finish(self, gpu: &Gpu, grid: &View, items: usize) -> Result<()> {
        let (parts, mut arguments) = (2 * grid.layout.len(), gpu.arguments());
        let kernel = Finish {
            count: arguments.index(parts),
            item_len: arguments.index(parts / items),
            sums: self.bind(&mut arguments, grid),
        };
        gpu.launch_threads(&kernel, arguments, parts)
    }
}

/// The sums in a kernel.
#[derive(Hash)]
pub struct FixedSums {
    unit: Real,
    wholes: Memory<Int>,
    fractions: Memory<Int>,
    largest: Memory<Int>,
}

impl FixedSums {
    /// The factor by which the values of `item` are multiplied before they are added up.
    pub fn scale(&self, item: Int) -> Real {
        self.power_of_two(self.infinite_exponent() - 1 - self.exponent(item))
    }

    pub fn add(&self, cell: Int, amount: Complex) {
        for (index, part) in [(cell * 2, amount.re), (cell * 2 + 1, amount.im)] {
            let limb = part.ty().unsigned();
            let (size, is_negative) = ((part * self.unit).abs(), part.lt(part.like(0.0)));
            let whole = size.truncate(limb);
            let fraction = ((size - Real::from_int(part.ty(), whole)) * FRACTION).truncate(limb);
            if limb == Type::U64 {
                let signed = |limb: Int| select(is_negative, Int::from(0) - limb, limb);
                self.fractions.fetch_add(index, signed(fraction));
                self.wholes.fetch_add(index, signed(whole));
            } else {
                // A word has no room above the fraction, so whoever overflows it carries.
                let negated = difference([word(0); 2], [fraction, whole]);
                let [fraction, whole] = select(is_negative, negated, [fraction, whole]);
                let carry =
                    flag((self.fractions.fetch_add(index, fraction) + fraction).lt(fraction));
                self.wholes.fetch_add(index, whole + carry);
            }
        }
    }

    fn total(&self, index: Int) -> Real {
        let (ty, limbs) = (self.unit.ty(), [self.fractions.load(index), self.wholes.load(index)]);
        let real = |[fraction, whole]: [Int; 2]| {
            Real::from_int(ty, whole) + Real::from_int(ty, fraction) * FRACTION.recip()
        };
        if ty == Type::F64 {
            return real(limbs.map(|limb| limb.cast(Type::I64)));
        }
        select(limbs[1].lt(word(1 << 31)), real(limbs), -real(difference([word(0); 2], limbs)))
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
        let (sums, index) = (&self.sums, global_thread(self.count));
        when(index.lt(self.count), || {
            let item = index / self.item_len;
            let part = sums.total(index) / sums.unit * sums.power_of_two(sums.exponent(item));
            let is_spoilt = sums.largest_exponent(item).eq(sums.infinite_exponent());
            sums.wholes.store(index, select(is_spoilt, part.like(f64::NAN).bits(), part.bits()));
        });
    }
}
