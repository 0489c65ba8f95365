//! Where a tile meets the arrays: the loads, the response and the stores of a pass.
//!
//! A place in a line of the tile is an index on each of the pass's axes.

use gridwave_hal::{Formula, Precision, Sink};
use smallvec::SmallVec;

use super::numbers::{Entries, Numbers};
use super::real::{Reader, Symmetry};
use super::recipe::{Form, Halved, Pass, Reach};
use super::weave::{Entry, Mirrored, Woven};
use crate::builder::{Arguments, Bool, Complex, Int, Memory, Real, select, when};
use crate::hooks::{Coordinates, Datum, Flat, Hook, Prepared, StoreHook, layouts};

/// What one launch of a pass works on.
pub struct Arrays<'a> {
    pub source: &'a Formula,
    pub response: Option<&'a Formula>,
    pub scale: f64,
    pub sink: &'a Sink,
    /// Whether caches should drop the source, and the target, to keep other arrays.
    pub streams: [bool; 2],
}

/// A [`Port`] in a kernel, with the sign of the transform that a half spectrum there belongs to.
#[derive(Hash)]
struct End {
    form: Form,
    sides: SmallVec<[Entries; 3]>,
    sign: Real,
    weave: Option<Woven>,
}

#[derive(Hash)]
pub struct Ends {
    pub precision: Precision,
    pub tables: Memory<Complex>,
    /// The batch times the pass's digits.
    pub lines: Int,
    /// The axes that are not in the tile.
    batch: Flat,
    digits: Int,
    mirrored: Option<Mirrored>,
    done: Int,
    /// 1 or 0.
    digits_are_adjacent: Int,
    /// On each axis, the length of the complex transform and that of the response.
    lengths: Coordinates,
    bins: Coordinates,
    halved: Option<Halved<Int>>,
    input: End,
    output: End,
    source: Hook,
    response: Option<Hook>,
    scale: Real,
    pub sink: StoreHook,
}

/// Neighbouring items of the batch, whose lines are numbered by themselves.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub number: Int,
    pub items: Int,
}

/// A value for the sink, and where it goes if it is `wanted`.
pub struct Output {
    pub wanted: Bool,
    pub at: Coordinates,
    pub value: Datum,
}

/// Where a line of the tile lies in the arrays.
pub struct Line {
    pub exists: Bool,
    pub digit: Int,
    batch: Coordinates,
}

impl Ends {
    /// Also gives the number of lines.
    pub fn bind(
        arguments: &mut Arguments<'_>,
        pass: &Pass,
        tables: Memory<Complex>,
        Arrays { source, response, scale, sink, streams }: Arrays<'_>,
    ) -> (Self, usize) {
        let (precision, is_general) = (pass.geometry.precision, pass.reach == Reach::General);
        arguments.is_general = is_general;
        let (ports, shape) = ([&pass.input, &pass.output], &source.shape);
        let layouts = layouts([source].into_iter().chain(response), Some(sink));
        let batch_axes = (0..shape.len()).filter(|&axis| pass.is_batch(axis));
        let (batch, items, mut axes) = Flat::bind(arguments, shape, batch_axes, &layouts);
        axes.extend(pass.axes.iter().map(|in_tile| in_tile.axis));

        // A pass that only unpacks has a digit for each bin.
        let are_constants = pass.reach == Reach::Exact || !is_general && !pass.steps.is_empty();
        let mut numbers = Numbers { arguments, are_constants };
        let [digits, done] = [pass.digits, pass.done].map(|count| numbers.number(count));
        numbers.are_constants = !is_general;
        let digits_are_adjacent = numbers.number(pass.digits_are_adjacent.into());

        numbers.are_constants = pass.reach == Reach::Exact;
        let signs = [pass.signs.input, pass.signs.output];
        let mirrored = Mirrored::of(pass);
        let [input, output] = [0, 1].map(|end| End {
            form: match ports[end].form {
                Form::Unwoven if pass.digits > 1 && mirrored.is_none() => Form::Pairs,
                form => form,
            },
            sides: ports[end].sides.iter().map(|&side| numbers.side(side)).collect(),
            sign: match is_general {
                true => numbers.arguments.real(precision, signs[end].value()),
                false => Real::constant(precision, signs[end].value()),
            },
            weave: ports[end].weave.map(|weave| Woven::bind(&mut numbers, precision, weave)),
        });
        let needs_symmetry =
            ports.iter().any(|port| port.form != Form::Complex && port.form != Form::Real);
        let halved = pass.halved.filter(|_| needs_symmetry || response.is_some());
        let halved = halved.map(|halved| numbers.halved(halved));
        let lines = items * pass.digits;
        let ends = Self {
            precision,
            tables,
            batch,
            digits,
            mirrored,
            done,
            digits_are_adjacent,
            lengths: pass.axes.iter().map(|axis| numbers.number(axis.length)).collect(),
            bins: pass.axes.iter().map(|axis| numbers.number(axis.bins)).collect(),
            halved,
            input,
            output,
            lines: arguments.index(lines),
            source: arguments.streaming(streams[0], |own| Hook::bind(own, source, &axes)),
            response: response.map(|response| Hook::bind(arguments, response, &axes)),
            scale: match scale {
                1.0 if !is_general => Real::constant(precision, 1.0),
                _ => arguments.real(precision, scale),
            },
            sink: arguments.streaming(streams[1], |own| StoreHook::bind(own, sink, &axes)),
        };
        (ends, lines)
    }

    /// The line with this `number` in the launch or in a `chunk`, or else another.
    pub fn line(&self, chunk: Option<Chunk>, number: Int) -> Line {
        let (items, lines) = chunk
            .map_or((self.batch.count, self.lines), |own| (own.items, own.items * self.digits));
        let (item, digit) = if self.digits.known() == Some(1) {
            (number, Int::from(0))
        } else {
            let (last, are_adjacent) = (number.min(lines - 1), self.digits_are_adjacent.eq(1));
            let (outer, inner) = match are_adjacent.known() {
                Some(true) => (last / self.digits, last % self.digits),
                _ => {
                    let period = select(are_adjacent, self.digits, items);
                    (last / period, last % period)
                }
            };
            let digit = select(are_adjacent, inner, outer);
            let digit = self.digits.known().map_or(digit, |digits| digit.below(digits as usize));
            let digit = self.mirrored.map_or(digit, |tiles| tiles.digit(digit));
            (select(are_adjacent, outer, inner), digit.cast(self.digits.ty()))
        };
        let item = chunk.map_or(item, |own| own.number * items + item);
        let exists = number.lt(lines) & chunk.map_or(Bool::TRUE, |_| item.lt(self.batch.count));
        Line { exists, batch: self.batch.coordinates(item), digit }
    }

    /// The tile's element at a `place`.
    pub fn load(&self, line: &Line, place: &[Int]) -> Complex {
        self.load_from(&|at| self.source.read(at).complex(), line, place)
    }

    /// The same from another `source`, which gives the element at some coordinates.
    pub fn load_from(&self, source: Reader<'_>, line: &Line, place: &[Int]) -> Complex {
        let read = |slots: &[Int]| match &self.input.weave {
            Some(weave) => weave.gather(self.tables, slots[0], |entry| source(&line.at(entry)).re),
            None => {
                let (exists, at) = self.input.entries(line, slots);
                self.or_zero(exists, || source(&at))
            }
        };
        let (slots, sign) = (self.slots(line, place), self.input.sign);
        match self.input.form {
            Form::Complex | Form::Real => read(&slots),
            Form::Pairs | Form::Unwoven => {
                let [even, odd] = self.pair(&slots).map(|sample| read(&sample).re);
                Complex::new(even, odd)
            }
            Form::HalfSpectrum => {
                let (is_inside, slots) = self.unpadded(&slots);
                self.or_zero(is_inside, || self.symmetry().pack(&read, &slots, sign))
            }
            Form::Packed => self.symmetry().unpack(&read, &slots, sign),
        }
    }

    /// About how much of the source an element of the tile is.
    pub fn source_bytes(&self) -> usize {
        self.source.element_bytes() * if self.input.form == Form::Pairs { 2 } else { 1 }
    }

    /// Asks the cache for the source of a `place`, in a pass with no weave.
    pub fn prefetch(&self, line: &Line, place: &[Int]) {
        let slots = self.slots(line, place);
        let first =
            if self.input.form == Form::Pairs { self.pair(&slots)[0].clone() } else { slots };
        let (exists, at) = self.input.entries(line, &first);
        when(line.exists & exists, || self.source.prefetch(&at));
    }

    /// The slot of a `place` on each axis, before the store reorders.
    pub fn slots(&self, line: &Line, place: &[Int]) -> Coordinates {
        place.iter().map(|&index| index * self.digits + line.digit).collect()
    }

    /// `value` times the entry for `slot` of a `table` of `len` factors, or zero past its end.
    pub fn times(&self, value: Complex, slot: Int, [table, len]: [Int; 2], sign: Real) -> Complex {
        let factor = || self.tables.load(slot.min(len - 1) + table).with_real_sign(sign);
        self.or_zero(slot.lt(len), || value * factor())
    }

    /// Slots past the spectrum get some response, and are cleared or dropped later.
    pub fn respond(&self, line: &Line, slots: &[Int], value: Complex) -> Complex {
        let bins = slots.iter().zip(&self.bins).map(|(slot, &bins)| slot.min(bins - 1));
        let at: Coordinates = line.batch.iter().copied().chain(bins).collect();
        self.response.as_ref().map_or(value, |response| response.apply(&at, value).complex())
    }

    /// The same for the half spectrum of the real data whose packed `transform` the line is.
    pub fn respond_to_half(&self, line: &Line, slots: &[Int], transform: Reader<'_>) -> Complex {
        let (symmetry, (is_inside, slots)) = (self.symmetry(), self.unpadded(slots));
        let spectrum =
            |bin: &[Int]| self.respond(line, bin, symmetry.unpack(transform, bin, self.input.sign));
        self.or_zero(is_inside, || symmetry.pack(&spectrum, &slots, self.output.sign))
    }

    /// Whether [`Self::results`] reads other elements of the line.
    pub fn looks_up_results(&self) -> bool {
        matches!(self.output.form, Form::HalfSpectrum | Form::Unwoven)
    }

    pub fn is_mirrored(&self) -> bool {
        self.mirrored.is_some()
    }

    /// Where the tile has the result with these `slots`, for a thread that holds the `line` with that number.
    pub fn place_of(&self, line: Int, slots: &[Int]) -> Coordinates {
        match self.mirrored {
            Some(tiles) => tiles.place(slots[0]).into_iter().collect(),
            None => [line].iter().chain(slots).copied().collect(),
        }
    }

    /// Runs the store callback.
    pub fn prepare(&self, Output { wanted, at, value }: Output) -> Prepared {
        self.sink.prepare(wanted, &at, value)
    }

    /// What the `value` at a `place` becomes, in a `transform` that is `extent` long on the first axis.
    pub fn results(
        &self,
        line: &Line,
        place: &[Int],
        value: Complex,
        transform: Reader<'_>,
        extent: Int,
    ) -> Vec<Output> {
        let mut results = Vec::new();
        let of_entry = |wanted: Bool, (exists, entry, value): Entry| Output {
            wanted: wanted & exists,
            at: line.at(entry),
            value: value.into(),
        };
        let mut write =
            |wanted: Bool, slots: &[Int], value: &dyn Fn() -> Datum| match &self.output.weave {
                _ if wanted.known() == Some(false) => {}
                Some(weave) => {
                    let entries = weave.spread(self.tables, slots[0], value().complex());
                    results.extend(entries.map(|entry| of_entry(wanted, entry)));
                }
                None => {
                    let (exists, at) = self.output.entries(line, slots);
                    results.push(Output { wanted: wanted & exists, at, value: value() });
                }
            };
        let first = line.digit / self.done * (self.done * extent) + line.digit % self.done;
        let slots: Coordinates = place.iter().map(|&k| k * self.done + first).collect();
        let value = value * self.scale;
        match self.output.form {
            Form::HalfSpectrum => {
                let (symmetry, (is_inside, bin)) = (self.symmetry(), self.unpadded(&slots));
                // The thread with bin 0 also has what the Nyquist bin needs.
                let nyquist = symmetry.with(&bin, symmetry.halved.samples / 2);
                let is_first = is_inside & bin[symmetry.halved.index].eq(0);
                for (wanted, bin) in [(is_inside, &bin), (is_first, &nyquist)] {
                    let value = || symmetry.unpack(transform, bin, self.output.sign) * self.scale;
                    write(wanted, bin, &|| value().into());
                }
            }
            Form::Pairs => {
                for (sample, part) in self.pair(&slots).iter().zip([value.re, value.im]) {
                    write(Bool::TRUE, sample, &|| part.into());
                }
            }
            Form::Unwoven => {
                let (weave, (is_inside, own)) =
                    (self.output.weave.as_ref().expect("it is woven"), self.unpadded(&slots));
                let result = |slot: Int| {
                    let Complex { re, im } = transform(&[slot / 2]);
                    select((slot % 2).eq(0), re, im) * self.scale
                };
                let entries = match self.mirrored {
                    Some(tiles) => tiles.entries(line.digit, place[0]),
                    None => [own[0], own[0] + self.lengths[0]],
                };
                results
                    .extend(entries.map(|entry| of_entry(is_inside, weave.look_up(entry, result))));
            }
            Form::Real => write(Bool::TRUE, &slots, &|| value.re.into()),
            _ => write(Bool::TRUE, &slots, &|| value.into()),
        }
        results.retain(|output| output.wanted.known() != Some(false));
        results
    }

    fn symmetry(&self) -> Symmetry<'_> {
        let halved = self.halved.expect("real forms belong to a halved axis");
        Symmetry { lengths: &self.lengths, halved, tables: self.tables }
    }

    /// `value()` where `condition` holds and zero elsewhere. It does not branch, so that all of a
    /// thread's loads are in flight together.
    fn or_zero(&self, condition: Bool, value: impl FnOnce() -> Complex) -> Complex {
        let zero = Complex::zero(self.precision);
        if condition.known() == Some(false) { zero } else { select(condition, value(), zero) }
    }

    /// Whether `slots` lie outside Bluestein's padding, and the nearest slots that do.
    fn unpadded(&self, slots: &[Int]) -> (Bool, Coordinates) {
        let lengths = || slots.iter().zip(self.lengths.iter().copied());
        let is_inside = lengths().fold(Bool::TRUE, |all, (slot, length)| all & slot.lt(length));
        (is_inside, lengths().map(|(slot, length)| slot.min(length - 1)).collect())
    }

    /// The slots of the two real samples that `slots` packs.
    fn pair(&self, slots: &[Int]) -> [Coordinates; 2] {
        let symmetry = self.symmetry();
        [0, 1].map(|parity| symmetry.with(slots, slots[symmetry.halved.index] * 2 + parity))
    }
}

impl Line {
    /// The coordinates of an `entry` on the pass's only axis.
    fn at(&self, entry: Int) -> Coordinates {
        self.batch.iter().copied().chain([entry]).collect()
    }
}

impl End {
    /// The array's coordinates for `slots`, and whether it has such an element.
    fn entries(&self, line: &Line, slots: &[Int]) -> (Bool, Coordinates) {
        let (mut exists, mut at) = (Bool::TRUE, line.batch.clone());
        for (side, &slot) in self.sides.iter().zip(slots) {
            let (holds_entry, entry) = side.entry(slot);
            exists = exists & holds_entry;
            at.push(entry);
        }
        (exists, at)
    }
}
