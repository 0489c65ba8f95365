//! The loads and stores that make an FFT a cosine or sine transform.

use gridwave_hal::Precision;
use gridwave_hal::fft::{Sign, Strand, Weave};

use super::numbers::Numbers;
use super::recipe::{Form, Pass, Roots};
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

/// The tiles of the last pass of a long type 3. Four neighbouring entries come from a slot and its mirror image, so a tile
/// takes some digits from each end, and then has whole runs of entries.
#[derive(Clone, Copy, Hash)]
pub struct Mirrored {
    digits: usize,
    /// The lines that a tile has from each end, and their length.
    lines: usize,
    length: usize,
}

impl Mirrored {
    /// Unless a tile would reach from one item into the next.
    pub fn of(Pass { output, digits, geometry, .. }: &Pass) -> Option<Self> {
        let (lines, length) = (geometry.extents[0] / 2, geometry.extents[1]);
        let suits = output.form == Form::Unwoven && *digits > 1 && lines > 0;
        (suits && digits.is_multiple_of(2 * lines)).then_some(Self {
            digits: *digits,
            lines,
            length,
        })
    }

    /// That of the line with this `number` in its item.
    pub fn digit(self, number: Int) -> Int {
        let lowest = number / (2 * self.lines) * self.lines;
        self.first_digit(lowest, (number / self.lines % 2).eq(0)) + number % self.lines
    }

    /// The line of the tile that has a `slot`, and its place there.
    pub fn place(self, slot: Int) -> [Int; 2] {
        [self.line(slot % self.digits), slot / self.digits]
    }

    /// Those that the thread with this `place` in the line of a `digit` stores. Its neighbours store theirs.
    pub fn entries(self, digit: Int, place: Int) -> [Int; 2] {
        let lowest = digit.min(Int::from(self.digits - 1) - digit) / self.lines * self.lines;
        let row = place.min(Int::from(self.length - 1) - place);
        let first = (row * self.digits + self.first_digit(lowest, row.eq(place)))
            .cast(Arguments::index_type(2 * self.digits * self.length));
        [0, 2 * self.lines].map(|step| first * 4 + self.line(digit) + step)
    }

    fn line(self, digit: Int) -> Int {
        digit % self.lines + select(digit.lt(self.digits / 2), Int::from(0), self.lines.into())
    }

    /// That of one end of the tile with this `lowest` digit.
    fn first_digit(self, lowest: Int, is_lower: Bool) -> Int {
        select(is_lower, lowest, Int::from(self.digits - self.lines) - lowest)
    }
}
