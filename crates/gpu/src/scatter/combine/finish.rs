//! Turns what the passes left in each bin into the target's value.

use gridwave_hal::scatter::{Combine, ScatterSpec};
use gridwave_hal::{BinaryOp, Buffer, DType, Formula, Layout, Result, Sink, View};

use super::renumber::Slots;
use crate::builder::{
    Arguments, Bool, Int, Kernel, Memory, Real, Type, Var, for_each, global_thread, select, when,
};
use crate::exact::{Decoded, add, flag, word};
use crate::hooks::{Datum, Flat, Hook, StoreHook, layouts};
use crate::order::{from_order_key, order_key};
use crate::wide::{Wide, signed_value};
use crate::{Gpu, clear};

/// The bins after their passes, by [`super::rules::Rule`].
pub enum Tallies<'a> {
    /// The words of the greatest order key, the lowest first.
    Extremes {
        is_min: bool,
        keys: Vec<Buffer>,
    },
    Integers(Buffer),
    Floating(Buffer),
    Fixed {
        largest: Buffer,
        limbs: Buffer,
    },
    /// The order key of a place among the `values`, counting from 1 along `axis`.
    Winners {
        keys: Buffer,
        values: &'a Formula,
        axis: usize,
    },
}

/// The same in a kernel.
#[derive(Hash)]
enum Bound {
    Extremes {
        is_min: bool,
        keys: Vec<Memory<Int>>,
    },
    Integers(Wide),
    Floating(Memory<Real>),
    Fixed {
        largest: Memory<Int>,
        limbs: Wide,
    },
    /// With the coordinate that a winner replaces, and the last winner.
    Winners {
        keys: Memory<Int>,
        values: Box<Hook>,
        place: usize,
        last: Int,
    },
}

#[derive(Hash)]
struct Finish {
    dtype: DType,
    is_mean: bool,
    space: Flat,
    /// The number of bins, which are the elements of the space unless they have `owners`.
    bins: Int,
    owners: Option<Memory<Int>>,
    tallies: Bound,
    counts: Option<Wide>,
    /// The target's own values, unless it is fresh.
    old: Option<Hook>,
    target: StoreHook,
}

impl Kernel for Finish {
    const NAME: &str = "finish_bins";

    fn build(&self) {
        let bin = global_thread(self.bins);
        let element = self.owners.map_or(bin, |owners| owners.load(bin.min(self.bins - 1)) - 1);
        when(bin.lt(self.bins) & !element.lt(0), || {
            let at = self.space.coordinates(element);
            let zero = Datum::zero(self.dtype);
            let old = self.old.as_ref().map(|old| old.read(&at));
            let count = self.counts.map(|counts| counts.load(bin)[0]);
            let (is_new, value) = match &self.tallies {
                Bound::Extremes { is_min, keys } => {
                    self.extreme(*is_min, &Vec::from_iter(keys.iter().map(|k| k.load(bin))), old)
                }
                Bound::Winners { keys, values, place, last } => {
                    let (key, mut from) = (keys.load(bin), at.clone());
                    from.drain(*place..at.len().min(place + 1));
                    from.push(((key & word(0x7fff_ffff)).cast(Type::I32) - 1).max(0).min(*last));
                    (!key.eq(0), values.read(&from))
                }
                _ if self.is_mean => (Bool::TRUE, self.sum(bin, count)),
                _ => {
                    let sum = self.sum(bin, None);
                    let is_zero = Datum::Bool(self.is_zero(sum));
                    (
                        Bool::TRUE,
                        old.map_or(sum, |old| is_zero.select(old, old.binary(BinaryOp::Add, sum))),
                    )
                }
            };
            let is_new = count.map_or(is_new, |count| is_new & !count.eq(0));
            self.target.write(&at, Datum::Bool(is_new).select(value, old.unwrap_or(zero)));
        });
    }
}

impl Finish {
    /// Adding such a sum would still turn minus zero into zero.
    fn is_zero(&self, sum: Datum) -> Bool {
        if let Datum::Real(sum) = sum { sum.is_zero() } else { Bool::FALSE }
    }

    /// Whether the bin's extreme, which has this `key`, beats the `old` value, and that extreme.
    fn extreme(&self, is_min: bool, key: &[Int], old: Option<Datum>) -> (Bool, Datum) {
        let beats = |other: &[Int]| {
            key.iter()
                .zip(other)
                .fold(Bool::FALSE, |lower, (&own, &other)| other.lt(own) | other.eq(own) & lower)
        };
        let is_new = match old {
            Some(old) => beats(&order_key(&old.words(), self.dtype, is_min)),
            None if self.counts.is_some() => Bool::TRUE,
            None => beats(&[word(0); 2]),
        };
        (is_new, Datum::from_words(&from_order_key(key, self.dtype, is_min), self.dtype))
    }

    /// The bin's sum, over `count` if there is one.
    fn sum(&self, bin: Int, count: Option<Int>) -> Datum {
        let count = count.map(|count| count.max(1));
        let divided = |sum: Real| count.map_or(sum, |count| sum / Real::from_int(sum.ty(), count));
        let limb = |sums: Wide, limb: usize| sums.load(self.bins * limb + bin);
        match self.tallies {
            Bound::Floating(sums) => Datum::Real(divided(sums.load(bin))).cast(self.dtype),
            Bound::Integers(sums) => {
                let higher = if self.dtype.size() == 8 { limb(sums, 1) } else { [word(0); 2] };
                let total = total(limb(sums, 0), higher);
                let words =
                    count.map_or([total[0], total[1]], |count| floor_quotient(total, count));
                Datum::from_words(&words[..self.dtype.size() / 4], self.dtype)
            }
            Bound::Fixed { largest, limbs } => {
                let (top, limbs) = (
                    Decoded::from_magnitude(largest.load(bin), self.dtype),
                    [0, 1].map(|l| limb(limbs, l)),
                );
                let ty = Type::from(
                    self.dtype.precision().expect("only real numbers have a fixed point"),
                );
                let sum = divided(signed_value(total(limbs[0], limbs[1]), ty) * 0.5f64.powi(63))
                    * top.power_of_two(ty);
                let [has_negative, has_positive] = limbs.map(|limb| !limb[0].eq(0));
                let bits = |value: f64| sum.like(value).bits();
                let infinity = select(has_negative, bits(f64::NEG_INFINITY), bits(f64::INFINITY));
                let is_nan = top.magnitude.eq(word(0x7fff_ffff)) | has_negative & has_positive;
                Real::from_bits(select(
                    top.is_finite,
                    sum.bits(),
                    select(is_nan, bits(f64::NAN), infinity),
                ))
                .into()
            }
            Bound::Extremes { .. } | Bound::Winners { .. } => unreachable!("these are not summed"),
        }
    }
}

/// The three words of `lower + higher * 2^32`, both of which are signed.
fn total(lower: [Int; 2], higher: [Int; 2]) -> [Int; 3] {
    let (middle, carry) = add(lower[1], higher[0]);
    [lower[0], middle, higher[1] + carry - (lower[1] >> 31)]
}

/// The two lowest words of a signed `total` over `count`, rounded down, by long division.
fn floor_quotient(total: [Int; 3], count: Int) -> [Int; 2] {
    // For a negative total, the quotient is the complement of that of the complement.
    let is_negative = !total[2].lt(word(1 << 31));
    let complement = |part: Int| select(is_negative, word(!0) - part, part);
    let state = Var::new(total.map(complement));
    for_each(0, 64, 1, |_| {
        let [low, high, rest] = state.get();
        let rest = rest << 1 | high >> 31;
        let fits = count.le(rest);
        state.set([low << 1 | flag(fits), high << 1 | low >> 31, select(fits, rest - count, rest)]);
    });
    let [low, high, _] = state.get();
    [low, high].map(complement)
}

pub fn finish(
    gpu: &Gpu,
    spec: &ScatterSpec,
    tallies: &Tallies,
    counts: Option<&Buffer>,
    slots: Option<&Slots>,
    target: &View,
) -> Result<()> {
    if slots.is_some() && spec.is_fresh {
        clear::clear(gpu, &[target])?;
    }
    let (sink, shape) = (Sink::array(target.clone()), &target.layout.shape);
    let apart;
    let (mut arguments, mut layouts) = (gpu.arguments(), layouts([], Some(&sink)));
    if let Tallies::Winners { values, axis, .. } = tallies {
        apart = Layout::along(shape, *axis);
        layouts.extend(values.operands.iter().map(|operand| &operand.layout).chain([&apart]));
    }
    let (space, elements, axes) = Flat::bind(&mut arguments, shape, 0..shape.len(), &layouts);
    let count = slots.map_or(elements, |slots| slots.len);
    let kernel = Finish {
        dtype: target.dtype,
        is_mean: spec.combine == Combine::Mean,
        space,
        bins: arguments.index(count),
        owners: slots.map(|slots| arguments.read(&slots.owners, Type::I32)),
        tallies: tallies.bind(&mut arguments, &axes),
        counts: counts.map(|counts| Wide::bind(&mut arguments, counts)),
        old: (!spec.is_fresh)
            .then(|| Hook::bind(&mut arguments, &Formula::array(target.clone()), &axes)),
        target: StoreHook::bind(&mut arguments, &sink, &axes),
    };
    gpu.launch_threads(kernel, arguments, count)
}

impl Tallies<'_> {
    fn bind(&self, arguments: &mut Arguments<'_>, axes: &[usize]) -> Bound {
        match self {
            &Self::Winners { ref keys, values, axis } => {
                let others = axes.iter().copied().filter(|&other| other != axis);
                Bound::Winners {
                    keys: arguments.read(keys, Type::U32),
                    values: Hook::bind(arguments, values, &Vec::from_iter(others.chain([axis])))
                        .into(),
                    place: axes.iter().position(|&other| other == axis).unwrap_or(axes.len()),
                    last: arguments.index(values.shape[axis] - 1),
                }
            }
            Self::Extremes { is_min, keys } => Bound::Extremes {
                is_min: *is_min,
                keys: keys.iter().map(|key| arguments.read(key, Type::U32)).collect(),
            },
            Self::Integers(limbs) => Bound::Integers(Wide::bind(arguments, limbs)),
            Self::Floating(sums) => Bound::Floating(arguments.read(sums, Type::F64)),
            Self::Fixed { largest, limbs } => Bound::Fixed {
                largest: arguments.read(largest, Type::U32),
                limbs: Wide::bind(arguments, limbs),
            },
        }
    }
}
