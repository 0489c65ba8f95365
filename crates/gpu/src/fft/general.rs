//! The one kernel that runs any pass along one axis, from a list of steps among its arguments.
//!
//! It is slower than a kernel that has the pass compiled in, but a small transform's time is that of
//! its launch. The tile stays in shared memory, with its lines innermost. Each step reads one half of
//! that memory, and writes the other.

use gridwave_hal::fft::Sign;

use super::butterfly::dft;
use super::ends::{Ends, Line};
use super::geometry::Limits;
use super::numbers::Numbers;
use super::recipe::{Pass, Roots, Step, transforms};
use super::tables::progression;
use crate::builder::{
    Arguments, Bool, Complex, Int, Kernel, Memory, Real, THREADS, Type, Var, barrier, for_each,
    group, pick, repeat_while, select, thread, when,
};

/// The radices that have butterflies, each of which is its own code.
const BUTTERFLIES: [usize; 6] = [8, 4, 2, 3, 5, 7];
/// The radices that are plain sums. Their codes follow.
const SUMS: [usize; 7] = [11, 13, 17, 19, 23, 29, 31];
const FIRST_SUM: usize = 9;
const RADIX_BITS: usize = 4;

/// The codes of the steps. A `Multiply` is by the first table that the pass has, or by its second.
const TRANSFORM: usize = 0;
const MULTIPLY: [usize; 2] = [1, 2];
const RESPOND: usize = 3;
const STEP_BITS: usize = 2;

/// The elements of a thread whose loads are in flight together.
const UNROLL: usize = 4;

/// A gap follows each row of banks, which has 2 to this power elements in `f32`.
const BANK_BITS: usize = 4;

/// Smaller tiles leave most threads without a butterfly.
const LEAST_TILE: usize = 1024;

/// The radices of the stages of a transform.
pub fn radices(mut length: usize) -> Vec<usize> {
    let mut found = Vec::new();
    for radix in BUTTERFLIES.into_iter().chain(SUMS) {
        while length.is_multiple_of(radix) {
            found.push(radix);
            length /= radix;
        }
    }
    found
}

#[derive(Hash)]
pub struct General {
    ends: Ends,
    /// The most elements in a tile.
    capacity: usize,
    length: Int,
    /// The tile has 2 to this power lines.
    line_bits: Int,
    /// Whether neighbouring threads take neighbouring lines, in the load and in the store.
    across: [Int; 2],
    twiddle: Twiddle,
    steps: List,
    /// A bit for each step whose sign is plus.
    signs: Int,
    radices: List,
    /// Where the roots of the order `length` start in the tables.
    roots: Int,
    /// The start and the length of each table to multiply by.
    factors: [[Int; 2]; 2],
    /// Whether there is a response, and if so whether it sees a half spectrum.
    response_is_halved: Option<bool>,
}

/// A [`Step::Twiddle`], which is done in the load. There is none if `done` is 1.
#[derive(Hash)]
struct Twiddle {
    done: Int,
    roots: Roots<Int>,
    sign: Real,
}

/// Small numbers in one word, the first lowest.
#[derive(Hash)]
struct List {
    codes: Int,
    len: Int,
    bits: usize,
}

impl List {
    fn bind(arguments: &mut Arguments<'_>, codes: &[usize], bits: usize) -> Self {
        assert!(codes.len() * bits <= 32, "a tile is too short for more stages or steps");
        let word = codes.iter().rev().fold(0, |word, &code| word << bits | code as i64);
        Self { codes: arguments.integer(Type::U32, word), len: arguments.index(codes.len()), bits }
    }

    /// Calls `body` with the number and the code of each.
    fn for_each(&self, body: impl FnOnce(Int, Int)) {
        for_each(0, self.len, 1, |number| {
            let rest = self.codes >> (number * self.bits).cast(Type::U32);
            body(number, (rest & ((1 << self.bits) - 1)).cast(Type::I32));
        });
    }
}

/// The two halves of shared memory.
struct Halves {
    memory: Memory<Complex>,
    len: usize,
    /// Where the one that holds the tile starts.
    front: Var<Int>,
}

impl Halves {
    fn padded(index: Int) -> Int {
        index + (index >> BANK_BITS)
    }

    fn reader(&self) -> impl Fn(Int) -> Complex {
        let front = self.front.get();
        move |index| self.memory.load(front + Self::padded(index))
    }

    /// Runs a step, which is given the means to read the old tile and to write the new one.
    fn step(&self, body: impl FnOnce(&dyn Fn(Int) -> Complex, &dyn Fn(Int, Complex))) {
        let back = Int::from(self.len) - self.front.get();
        body(&self.reader(), &|index, value| self.memory.store(back + Self::padded(index), value));
        self.front.set(back);
        barrier();
    }
}

/// The part of the tile that a thread takes outside the butterflies.
struct Share {
    line: Line,
    in_tile: Int,
    /// Its first element of that line, and the distance to each next one.
    first: Int,
    spacing: Int,
}

impl General {
    /// The kernel for so many `lines` of `pass`, and its number of workgroups.
    pub fn bind(
        arguments: &mut Arguments<'_>,
        pass: &Pass,
        ends: Ends,
        lines: usize,
    ) -> (Self, usize) {
        let (device, precision) = (arguments.capabilities(), ends.precision);
        let (limits, length) = (Limits::general(device, precision), pass.geometry.extents[1]);
        let across = [pass.input.across, pass.output.across];
        // Enough tiles to keep the device busy, with whole sectors in every access.
        let most =
            (limits.tile() / length).min(THREADS / limits.least_lines(across.contains(&false)));
        let least = limits.least_lines(across.contains(&true)).max(LEAST_TILE / length);
        let wanted = (lines / (2 * device.processors)).max(least).min(lines.next_power_of_two());
        let line_bits = wanted.min(most).ilog2() as usize;

        let mut twiddle = (1, Roots { fine: 0, coarse: Some(0), split_bits: 0 }, Sign::Plus);
        let (mut codes, mut signs, mut factors) = (Vec::new(), 0, Vec::new());
        for step in &pass.steps {
            let (code, sign) = match *step {
                Step::Twiddle { sign, done, roots } => {
                    twiddle = (done, roots, sign);
                    continue;
                }
                Step::Transform { sign, .. } => (TRANSFORM, sign),
                Step::Multiply { sign, table, len, .. } => {
                    factors.extend(Some([table, len]).filter(|new| !factors.contains(new)));
                    (MULTIPLY[usize::from(factors[0] != [table, len])], sign)
                }
                Step::Respond | Step::RespondToHalf => (RESPOND, Sign::Plus),
            };
            signs |= usize::from(sign == Sign::Plus) << codes.len();
            codes.push(code);
        }
        factors.resize(2, [0, 1]);
        let stages = transforms(&pass.steps).next().map_or(&[][..], |(_, stages)| stages);
        let code =
            |radix| SUMS.iter().position(|&sum| sum == radix).map_or(radix, |i| FIRST_SUM + i);
        let radices = Vec::from_iter(stages.iter().map(|stage| code(stage.radix)));
        let is_halved = pass.steps.iter().any(|step| matches!(step, Step::RespondToHalf));
        let kernel = Self {
            ends,
            capacity: limits.tile(),
            length: arguments.index(length),
            line_bits: arguments.index(line_bits),
            across: across.map(|across| arguments.index(across.into())),
            twiddle: Twiddle {
                done: arguments.index(twiddle.0),
                sign: arguments.real(precision, twiddle.2.value()),
                roots: Numbers { arguments, are_constants: false }.roots(twiddle.1),
            },
            steps: List::bind(arguments, &codes, STEP_BITS),
            signs: arguments.index(signs),
            radices: List::bind(arguments, &radices, RADIX_BITS),
            roots: arguments.index(stages.first().map_or(0, |stage| stage.twiddles)),
            factors: [0, 1].map(|table| factors[table].map(|number| arguments.index(number))),
            response_is_halved: pass.responds().then_some(is_halved),
        };
        (kernel, lines.div_ceil(1 << line_bits))
    }

    fn share(&self, across: Int) -> Share {
        let (lines, is_across) = (Int::from(1) << self.line_bits, across.eq(1));
        let (spacing, along_bits) = (
            Int::from(THREADS) >> self.line_bits,
            Int::from(THREADS.ilog2() as usize) - self.line_bits,
        );
        let in_tile = select(is_across, thread() & (lines - 1), thread() >> along_bits);
        let first = select(is_across, thread() >> self.line_bits, thread() & (spacing - 1));
        let line =
            self.ends.line(None, (group().cast(self.ends.lines.ty()) << self.line_bits) + in_tile);
        Share { line, in_tile, first, spacing }
    }

    /// Where element `j` of the thread's line lies in the tile.
    fn index(&self, share: &Share, j: Int) -> Int {
        (j << self.line_bits) + share.in_tile
    }

    /// Calls `body` on each few of the thread's elements. The last of a line may come repeatedly.
    fn in_rounds(&self, share: &Share, unroll: usize, body: impl FnOnce(Vec<(Bool, Int)>)) {
        let next = Var::new(share.first);
        repeat_while(
            || next.get().lt(self.length),
            || {
                let first = next.get();
                let elements = (0..unroll).map(|round| first + share.spacing * round);
                body(elements.map(|j| (j.lt(self.length), j.min(self.length - 1))).collect());
                next.set(first + share.spacing * unroll);
            },
        );
    }

    /// Writes the thread's elements. `values` gives a few of them at once.
    fn fill(
        &self,
        share: &Share,
        unroll: usize,
        write: &dyn Fn(Int, Complex),
        values: impl FnOnce(&[Int]) -> Vec<Complex>,
    ) {
        self.in_rounds(share, unroll, |elements| {
            let values = values(&Vec::from_iter(elements.iter().map(|element| element.1)));
            for ((exists, j), value) in elements.into_iter().zip(values) {
                when(exists, || write(self.index(share, j), value));
            }
        });
    }

    fn load(&self, share: &Share, write: &dyn Fn(Int, Complex)) {
        let Twiddle { done, roots, sign } = self.twiddle;
        let rate = share.line.digit % done;
        self.fill(share, UNROLL, write, |elements| {
            let loaded =
                Vec::from_iter(elements.iter().map(|&j| self.ends.load(&share.line, &[j])));
            let values = Vec::from_iter(loaded.into_iter().map(Var::new));
            when(!done.eq(1), || {
                for (value, &j) in values.iter().zip(elements) {
                    value.set(
                        value.get() * roots.power(self.ends.tables, rate * j).with_real_sign(sign),
                    );
                }
            });
            values.iter().map(Var::get).collect()
        });
    }

    fn transform(&self, halves: &Halves, is_plus: Bool, sign: Real) {
        let size = self.length << self.line_bits;
        // The elements that earlier stages have joined, over all lines, and the factor that is left.
        let (run, left) = (Var::new(Int::from(1) << self.line_bits), Var::new(self.length));
        self.radices.for_each(|_, code| {
            let sums = SUMS.map(Int::from);
            let radix = pick(code - FIRST_SUM, &sums, code);
            left.set(quotient(left.get(), radix));
            let stage =
                Stage { kernel: self, size, run: run.get(), left: left.get(), is_plus, sign };
            halves.step(|read, write| {
                for radix in BUTTERFLIES {
                    when(code.eq(radix), || stage.butterflies(radix, read, write));
                }
                when(!code.lt(FIRST_SUM), || stage.sums(radix, read, write));
            });
            run.set(stage.run * radix);
        });
    }

    fn store(&self, read: &dyn Fn(Int) -> Complex) {
        let (share, ends) = (self.share(self.across[1]), &self.ends);
        let transform = |slots: &[Int]| read(self.index(&share, slots[0]));
        when(share.line.exists, || {
            self.in_rounds(&share, 1, |elements| {
                let j = elements[0].1;
                let value = transform(&[j]);
                let outputs = ends.results(&share.line, &[j], value, &transform, self.length);
                ends.sink
                    .commit(Vec::from_iter(outputs.into_iter().map(|output| ends.prepare(output))));
            });
        });
    }
}

impl Kernel for General {
    const NAME: &str = "general_fft_pass";

    fn residents(&self) -> usize {
        3
    }

    fn build(&self) {
        let (ends, len) = (&self.ends, self.capacity + (self.capacity >> BANK_BITS));
        let memory = Memory::shared(ends.precision, 2 * len);
        let (halves, share) =
            (Halves { memory, len, front: Var::new(0.into()) }, self.share(self.across[0]));
        let slots = |j: Int| ends.slots(&share.line, &[j]);
        halves.step(|_, write| self.load(&share, write));
        self.steps.for_each(|number, code| {
            let is_plus = ((self.signs >> number) & 1).eq(1);
            let [plus, minus] = [1.0, -1.0].map(|sign| Real::constant(ends.precision, sign));
            let sign = select(is_plus, plus, minus);
            when(code.eq(TRANSFORM), || self.transform(&halves, is_plus, sign));
            when(code.eq(MULTIPLY[0]) | code.eq(MULTIPLY[1]), || {
                let table = select(code.eq(MULTIPLY[0]), self.factors[0], self.factors[1]);
                halves.step(|read, write| {
                    let product = |&j: &Int| {
                        ends.times(read(self.index(&share, j)), slots(j)[0], table, sign)
                    };
                    self.fill(&share, UNROLL, write, |all| all.iter().map(product).collect());
                });
            });
            let Some(is_halved) = self.response_is_halved else { return };
            when(code.eq(RESPOND), || {
                halves.step(|read, write| {
                    let transform = |at: &[Int]| read(self.index(&share, at[0]));
                    let respond = |&j: &Int| match is_halved {
                        true => ends.respond_to_half(&share.line, &slots(j), &transform),
                        false => ends.respond(&share.line, &slots(j), transform(&[j])),
                    };
                    self.fill(&share, 1, write, |all| all.iter().map(respond).collect());
                });
            });
        });
        self.store(&halves.reader());
    }
}

/// One Stockham stage.
struct Stage<'a> {
    kernel: &'a General,
    /// The elements of the tile.
    size: Int,
    run: Int,
    left: Int,
    is_plus: Bool,
    sign: Real,
}

impl Stage<'_> {
    fn root(&self, exponent: Int) -> Complex {
        self.kernel.ends.tables.load(self.kernel.roots + exponent).with_real_sign(self.sign)
    }

    fn butterflies(
        &self,
        radix: usize,
        read: &dyn Fn(Int) -> Complex,
        write: &dyn Fn(Int, Complex),
    ) {
        let Self { kernel, run, is_plus, .. } = *self;
        let (count, one) = (self.size / radix, Complex::from(self.sign.like(1.0)));
        // The other sign gives the same results, in the opposite order from the second on.
        let (start, step) =
            (select(is_plus, 0.into(), run * radix), select(is_plus, run, Int::from(0) - run));
        for_each(thread(), count, THREADS, |number| {
            let within = number - quotient(number, run) * run;
            let exponent = (within >> kernel.line_bits) * self.left;
            let factors = progression(one, radix, |q| self.root(exponent * q));
            let inputs = factors.into_iter().enumerate().map(|(q, w)| read(number + count * q) * w);
            let first = (number - within) * radix + within;
            for (k, value) in dft(&Vec::from_iter(inputs), Sign::Plus).into_iter().enumerate() {
                write(if k == 0 { first } else { first + start + step * k }, value);
            }
        });
    }

    /// Each thread adds up one result at a time.
    fn sums(&self, radix: Int, read: &dyn Fn(Int) -> Complex, write: &dyn Fn(Int, Complex)) {
        let Self { kernel, size, run, .. } = *self;
        let count = quotient(size, radix);
        for_each(thread(), size, THREADS, |index| {
            let block = quotient(index, run * radix);
            let within = index - block * run * radix;
            let first = block * run + within - quotient(within, run) * run;
            let rate = (within >> kernel.line_bits) * self.left;
            let (total, exponent) = (Var::new(read(first)), Var::new(rate));
            for_each(1, radix, 1, |q| {
                total.add(read(first + count * q) * self.root(exponent.get()));
                exponent.set((exponent.get() + rate).wrap(kernel.length));
            });
            write(index, total.get());
        });
    }
}

/// `a / b` for numbers no larger than a tile, where a rough reciprocal is exact enough.
fn quotient(a: Int, b: Int) -> Int {
    let root = Real::from_int(Type::F32, b).inverse_sqrt();
    ((Real::from_int(Type::F32, a) + 0.5) * (root * root)).truncate(Type::I32)
}
