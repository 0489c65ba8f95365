//! The loads and stores that make an FFT a cosine or sine transform.

use gridwave_hal::Precision;
use gridwave_hal::fft::{Sign, Strand, Weave};

use super::numbers::Numbers;
use super::recipe::Roots;
use crate::builder::{Arguments, Bool, Complex, Int, Memory, Real, Type, select};

/// A [`Weave`] in a kernel.
#[derive(Hash)]
pub struct Woven {
    /// It holds twice the length.
    index: Type,
    length: Int,
    entries: Int,
    slots: Int,
    strands: [Option<Strided>; 2],
    turn: Option<(Sign, Roots<Int>)>,
    gain: Complex,
    edges: ([Option<Int>; 2], Real),
}

/// A [`Strand`] in a kernel.
#[derive(Clone, Copy, Hash)]
struct Strided {
    /// One more than the first entry, which may be -1.
    after_first: Int,
    step: isize,
    sign: Real,
    mirror: Option<(Int, Real)>,
}

/// Whether the array has some entry, that entry or else one that is safe to read, and a number for it.
pub type Entry = (Bool, Int, Real);

impl Woven {
    pub fn bind(
        numbers: &mut Numbers<'_, '_>,
        precision: Precision,
        (weave, roots): (Weave, Option<Roots>),
    ) -> Self {
        let constant = |value| Real::constant(precision, value);
        let mut strided = |Strand { first, step, sign, mirror }| Strided {
            after_first: numbers.number((first + 1) as usize),
            step,
            sign: constant(sign),
            mirror: mirror.map(|(sum, sign)| (numbers.number(sum), constant(sign))),
        };
        let strands = weave.strands.map(|strand| strand.map(&mut strided));
        let [re, im] = <[f64; 2]>::from(weave.gain).map(|part| match weave.gain.1 {
            0.0 => constant(part),
            _ => numbers.arguments.real(precision, part),
        });
        Self {
            index: Arguments::index_type(2 * (weave.length + 1)),
            length: numbers.number(weave.length),
            entries: numbers.number(weave.entries),
            slots: numbers.number(weave.slots),
            strands,
            turn: weave.turn.zip(roots).map(|((sign, _), roots)| (sign, numbers.roots(roots))),
            gain: Complex::new(re, im),
            edges: (
                weave.edges.0.map(|edge| edge.map(|slot| numbers.number(slot))),
                constant(weave.edges.1),
            ),
        }
    }

    /// The FFT's input at `slot`, from the entries that `read` gives.
    pub fn gather(
        &self,
        tables: Memory<Complex>,
        slot: Int,
        read: impl Fn(Int) -> Real,
    ) -> Complex {
        let zero = self.gain.re.like(0.0);
        let part = |(exists, entry, sign): Entry| select(exists, read(entry) * sign, zero);
        let [re, im] = self.entries_of(slot).map(|entry| entry.map_or(zero, part));
        self.weigh(tables, slot, Complex::new(re, im))
    }

    /// The entries that the FFT's result at `slot` gives, with their values.
    pub fn spread(
        &self,
        tables: Memory<Complex>,
        slot: Int,
        value: Complex,
    ) -> impl Iterator<Item = Entry> {
        let Complex { re, im } = self.weigh(tables, slot, value);
        let parts = self.entries_of(slot).into_iter().zip([re, im]);
        parts.filter_map(|(entry, part)| {
            entry.map(|(exists, entry, sign)| (exists, entry, part * sign))
        })
    }

    /// The value of an `entry`, from the real `result` in each slot, if the even entries come first.
    pub fn look_up(&self, entry: Int, result: impl Fn(Int) -> Real) -> Entry {
        let (sum, sign) =
            self.strands[0].and_then(|strand| strand.mirror).expect("the odd entries follow");
        let (is_even, last) = ((entry % 2).eq(0), entry.min(self.entries - 1));
        let value = result(select(is_even, last, sum - last) / 2);
        (entry.lt(self.entries), last, select(is_even, value, value * sign))
    }

    fn entries_of(&self, slot: Int) -> [Option<Entry>; 2] {
        let own = slot.min(self.slots - 1).cast(self.index);
        let locate = |Strided { after_first, step, sign, mirror }| {
            let distance = own * step.unsigned_abs();
            let entry =
                if step > 0 { distance + after_first - 1 } else { after_first - 1 - distance };
            let (entry, sign) = mirror.map_or((entry, sign), |(sum, other)| {
                let is_direct = entry.lt(self.length);
                let least = after_first.known().filter(|&after| after > 0);
                let entry = select(is_direct, entry, sum - entry);
                let bound = least.and(self.length.known());
                (
                    bound.map_or(entry, |length| entry.below(length as usize)),
                    select(is_direct, sign, other),
                )
            });
            let zero = Int::from(0);
            let exists = slot.lt(self.slots) & zero.le(entry) & entry.lt(self.entries);
            (exists, zero.max(entry).min(self.entries - 1), sign)
        };
        self.strands.map(|strand| strand.map(locate))
    }

    fn weigh(&self, tables: Memory<Complex>, slot: Int, value: Complex) -> Complex {
        let (edges, factor) = self.edges;
        let is_edge =
            edges.into_iter().flatten().fold(Bool::from(false), |any, edge| any | slot.eq(edge));
        let value = value * self.gain * select(is_edge, factor, factor.like(1.0));
        self.turn.map_or(value, |(sign, roots)| {
            value * roots.power(tables, slot.min(self.slots - 1)).with_sign(sign)
        })
    }
}
