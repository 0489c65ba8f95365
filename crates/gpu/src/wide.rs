//! Signed 64-bit sums that any thread may add to, on every device. Their order does not matter.

use gridwave_hal::Buffer;

use crate::builder::{Arguments, Bool, Int, Memory, Real, Type, capabilities, select, when};
use crate::exact::{flag, joined, negated, word};

/// One more than a word holds.
pub const WORD: f64 = (1u64 << 32) as f64;

/// An array of sums, each of which is two words, the lower first.
#[derive(Clone, Copy, Hash)]
pub enum Wide {
    Whole(Memory<Int>),
    /// Added a word at a time: whoever overflows the lower one carries.
    Split(Memory<Int>),
    /// The same in shared memory, with the higher words so far on, so that all banks are in use.
    Planes(Memory<Int>, usize),
}

impl Wide {
    pub fn bind(arguments: &mut Arguments<'_>, buffer: &Buffer) -> Self {
        match arguments.capabilities().i64_atomics {
            true => Self::Whole(arguments.write(buffer, Type::U64)),
            false => Self::Split(arguments.write(buffer, Type::U32)),
        }
    }

    /// Sums that the workgroup shares. There a 64-bit addition would be a loop of compare-and-swap.
    pub fn shared(len: usize) -> Self {
        Self::Planes(Memory::shared(Type::U32, 2 * len), len)
    }

    /// The places of the two words of a sum.
    fn places(self, index: Int) -> [Int; 2] {
        match self {
            Self::Planes(_, len) => [index, index + len],
            _ => [index * 2, index * 2 + 1],
        }
    }

    pub fn load(self, index: Int) -> [Int; 2] {
        match self {
            Self::Whole(sums) => {
                let sum = sums.load(index);
                [sum, sum >> 32].map(|part| part.cast(Type::U32))
            }
            Self::Split(words) | Self::Planes(words, _) => {
                self.places(index).map(|at| words.load(at))
            }
        }
    }

    pub fn store(self, index: Int, [low, high]: [Int; 2]) {
        match self {
            Self::Whole(sums) => sums.store(index, joined(&[low, high])),
            Self::Split(words) | Self::Planes(words, _) => {
                self.places(index)
                    .into_iter()
                    .zip([low, high])
                    .for_each(|(at, own)| words.store(at, own));
            }
        }
    }

    pub fn add(self, index: Int, amount: [Int; 2]) {
        self.add_all(&[(index, amount)]);
    }

    /// Adds several amounts, whose lower words are on their way together.
    pub fn add_all(self, amounts: &[(Int, [Int; 2])]) {
        let words = match self {
            Self::Whole(sums) => {
                return amounts
                    .iter()
                    .for_each(|(index, own)| _ = sums.fetch_add(*index, joined(own)));
            }
            Self::Split(words) | Self::Planes(words, _) => words,
        };
        let olds = Vec::from_iter(
            amounts.iter().map(|&(index, [low, _])| words.fetch_add(self.places(index)[0], low)),
        );
        let carried =
            |(&(_, [low, high]), old): (&(Int, [Int; 2]), Int)| high + flag((old + low).lt(low));
        let highs = Vec::from_iter(amounts.iter().zip(olds).map(carried));
        when(!highs.iter().fold(word(0), |any, &high| any | high).eq(0), || {
            for (&(index, _), &high) in amounts.iter().zip(&highs) {
                let is_needed = Bool::from(amounts.len() == 1) | !high.eq(0);
                when(is_needed, || _ = words.fetch_add(self.places(index)[1], high));
            }
        });
    }

    /// Adds the whole number nearest to `amount`, which must fit.
    pub fn add_real(self, index: Int, amount: Real) {
        let (size, is_negative) = (amount.abs(), amount.lt(amount.like(0.0)));
        if let Self::Whole(sums) = self {
            let half = select(is_negative, amount.like(-0.5), amount.like(0.5));
            let is_slow = amount.ty() == Type::F64 && !capabilities().is_ptx();
            sums.fetch_add(
                index,
                if is_slow { nearest(amount) } else { (amount + half).truncate(Type::I64) },
            );
            return;
        }
        let high = ((size + 0.5) * WORD.recip()).floor();
        let words = [size + 0.5 - high * WORD, high].map(|part| part.truncate(Type::U32));
        self.add(index, select(is_negative, negated(words), words));
    }

    /// The sum as the nearest real number of the type `ty`, or nearly.
    pub fn load_real(self, index: Int, ty: Type) -> Real {
        signed_value(self.load(index), ty)
    }

    pub fn clear(self, index: Int) {
        self.store(index, [word(0); 2]);
    }
}

/// The value of a number in two's complement, whose lowest word counts ones.
pub fn signed_value<const N: usize>(words: [Int; N], ty: Type) -> Real {
    let is_negative = !words[N - 1].lt(word(1 << 31));
    let size = select(is_negative, negated(words), words);
    let size = size
        .iter()
        .rev()
        .fold(Real::constant(ty, 0.0), |sum, &next| sum * WORD + Real::from_int(ty, next));
    select(is_negative, -size, size)
}

/// The whole number nearest to an `amount` in `f64`, which must fit. WGSL's own conversion spends a dozen
/// instructions on those that do not.
fn nearest(amount: Real) -> Int {
    // A sum with this has the other term, rounded, in the lowest bits.
    let shifter = amount.like(1.5 * 2f64.powi(52));
    let rounded = |value: Real| ((value + shifter).bits() - shifter.bits()).cast(Type::I64);
    let high = rounded(amount * WORD.recip()).cast(Type::I32);
    (high.cast(Type::I64) << 32) + rounded(amount - Real::from_int(Type::F64, high) * WORD)
}
