//! The description of an FFT, and the arithmetic that every backend's FFT needs.

mod trigonometric;

use std::f64::consts::FRAC_PI_2;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use smallvec::SmallVec;

pub use self::trigonometric::{Embedding, Run, Strand, Trigonometric, Weave};
use crate::{DType, Precision, Shape};

/// The sign of the exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// NumPy's forward transform.
    Minus,
    /// NumPy's inverse transform.
    Plus,
}

impl Sign {
    /// -1 or 1.
    pub fn value(self) -> f64 {
        match self {
            Self::Minus => -1.0,
            Self::Plus => 1.0,
        }
    }

    /// The other sign.
    pub fn opposite(self) -> Self {
        match self {
            Self::Minus => Self::Plus,
            Self::Plus => Self::Minus,
        }
    }
}

/// Places an array's entries among the slots of a longer, periodic axis. On input the other slots
/// are zero, and on output they are dropped; backends skip the lines that this makes needless.
///
/// Entry `i` lies in slot `(start + (i + rotation) % len) % slots`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The number of entries, from 1 to the number of slots.
    pub len: usize,
    /// The first slot that holds an entry.
    pub start: usize,
    /// How far after `start` entry 0 lies. Less than `len`.
    pub rotation: usize,
}

impl Window {
    /// The first `len` slots, in order.
    pub fn leading(len: usize) -> Self {
        Self { len, start: 0, rotation: 0 }
    }

    /// The slot of `entry` on an axis with `slots` slots.
    pub fn slot(self, entry: usize, slots: usize) -> usize {
        (self.start + (entry + self.rotation) % self.len) % slots
    }

    /// The runs of entries that lie in consecutive slots, each as its first entry and its slots. A window wraps
    /// at most twice: at the end of its entries, and at the end of the slots.
    pub fn runs(self, slots: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let run = move |entry: usize| {
            let slot = self.slot(entry, slots);
            let until_rotated = self.len - (entry + self.rotation) % self.len;
            let len = (self.len - entry).min(until_rotated).min(slots - slot);
            (entry < self.len).then_some((entry, slot..slot + len))
        };
        std::iter::successors(run(0), move |(entry, slots)| run(entry + slots.len()))
    }
}

/// One transformed axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FftAxis {
    /// The axis of the source and the sink.
    pub axis: usize,
    /// The transform's length, at least 1. For a real transform, that of the real side.
    pub length: usize,
    /// Where the source's entries go.
    pub input: Window,
    /// Which results the sink gets.
    pub output: Window,
}

/// What is computed. Nothing is normalised but by [`FftSpec::scale`].
///
/// In the real kinds the last listed axis is the halved one: its spectrum has `length / 2 + 1`
/// slots, and a window on that spectrum is [`Window::leading`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FftKind {
    /// Complex to complex.
    Complex(Sign),
    /// Real to the half spectrum.
    RealToComplex(Sign),
    /// The half spectrum to real. The halved axis goes last, and ignores the imaginary parts of its
    /// zero and Nyquist bins.
    ComplexToReal(Sign),
    /// `Complex(Minus)`, the response on the whole spectrum, then `Complex(Plus)`.
    Filter,
    /// `RealToComplex(Minus)`, the response on the half spectrum, then `ComplexToReal(Plus)`.
    RealFilter,
    /// Real to real. Its windows are [`Window::leading`], and none of its axes is halved.
    Trigonometric(Trigonometric),
}

impl FftKind {
    /// Whether the values that it takes, and those that it gives, are real.
    pub fn real_ends(self) -> [bool; 2] {
        match self {
            Self::Complex(_) | Self::Filter => [false, false],
            Self::RealToComplex(_) => [true, false],
            Self::ComplexToReal(_) => [false, true],
            Self::RealFilter | Self::Trigonometric(_) => [true, true],
        }
    }

    /// Whether its spectrum is half of a Hermitian one.
    pub fn is_halved(self) -> bool {
        matches!(self, Self::RealToComplex(_) | Self::ComplexToReal(_) | Self::RealFilter)
    }
}

/// A transform along some axes of a batch.
#[derive(Clone, Debug)]
pub struct FftSpec {
    /// What is computed.
    pub kind: FftKind,
    /// The precision of the values that enter and leave the transform.
    pub precision: Precision,
    /// The source's shape: `input.len` on each transformed axis.
    pub shape: Shape,
    /// At least one axis, all distinct, in any order.
    pub axes: SmallVec<[FftAxis; 3]>,
    /// Multiplies each result before the sink sees it.
    pub scale: f64,
    /// Whether the user has asked for a plan. Only then may a small transform take long to prepare.
    pub is_planned: bool,
}

impl FftSpec {
    /// The type of the source.
    pub fn input_dtype(&self) -> DType {
        if self.kind.real_ends()[0] { self.precision.real() } else { self.precision.complex() }
    }

    /// The type of the values that the sink receives.
    pub fn output_dtype(&self) -> DType {
        if self.kind.real_ends()[1] { self.precision.real() } else { self.precision.complex() }
    }

    /// The sink's shape.
    pub fn output_shape(&self) -> Shape {
        self.shape_with(|axis| axis.output.len)
    }

    /// The shape of the whole spectrum, or of the half spectrum of real data: that of a response.
    pub fn spectrum_shape(&self) -> Shape {
        let mut shape = self.shape_with(|axis| axis.length);
        if let Some(halved) = self.halved_axis() {
            shape[halved.axis] = halved.length / 2 + 1;
        }
        shape
    }

    /// The axis on which one side is real and the other a half spectrum.
    pub fn halved_axis(&self) -> Option<&FftAxis> {
        self.axes.last().filter(|_| self.kind.is_halved())
    }

    /// The forward and the inverse transform that a filter is made of.
    pub fn halves_of_filter(&self) -> [Self; 2] {
        let (there, back) = match self.kind {
            FftKind::RealFilter => {
                (FftKind::RealToComplex(Sign::Minus), FftKind::ComplexToReal(Sign::Plus))
            }
            _ => (FftKind::Complex(Sign::Minus), FftKind::Complex(Sign::Plus)),
        };
        let mut forward = Self { kind: there, scale: 1.0, ..self.clone() };
        let mut inverse = Self { kind: back, shape: self.spectrum_shape(), ..self.clone() };
        for (there, back) in forward.axes.iter_mut().zip(&mut inverse.axes) {
            let spectrum = Window::leading(inverse.shape[there.axis]);
            (there.output, back.input) = (spectrum, spectrum);
        }
        [forward, inverse]
    }

    fn bits(&self) -> (FftKind, Precision, &[usize], &[FftAxis], u64, bool) {
        (self.kind, self.precision, &self.shape, &self.axes, self.scale.to_bits(), self.is_planned)
    }

    fn shape_with(&self, length: impl Fn(&FftAxis) -> usize) -> Shape {
        let mut shape = self.shape.clone();
        for axis in &self.axes {
            shape[axis.axis] = length(axis);
        }
        shape
    }
}

impl PartialEq for FftSpec {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for FftSpec {}

impl Hash for FftSpec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

/// The cosine and sine of `2 pi numerator / denominator`.
///
/// The angle is reduced to within an eighth of a turn in integers, so the error stays under one
/// unit in the last place, and quarter turns are exact.
pub fn unit_root(numerator: usize, denominator: usize) -> (f64, f64) {
    let (numerator, denominator) = ((numerator % denominator) as i128, denominator as i128);
    let quarters = [1, 3, 5, 7].iter().filter(|&&odd| 8 * numerator >= odd * denominator).count();
    let rest =
        (4 * numerator - quarters as i128 * denominator) as i64 as f64 / denominator as u64 as f64;
    let (sin, cos) = (rest * FRAC_PI_2).sin_cos();
    match quarters % 4 {
        0 => (cos, sin),
        1 => (-sin, cos),
        2 => (-cos, -sin),
        _ => (sin, -cos),
    }
}

/// All the roots of unity of one order, each for a product in place of a sine.
pub struct Circle {
    order: usize,
    /// The roots at multiples of `2^bits`, and those below that, less 1. There are none if the order
    /// is so low that [`unit_root`] is quick enough.
    coarse: Vec<(f64, f64)>,
    fine: Vec<(f64, f64)>,
    bits: u32,
}

impl Circle {
    /// The highest order without tables.
    const DIRECT: usize = 256;

    /// The roots of this `order`.
    pub fn new(order: usize) -> Self {
        let (bits, has_tables) = (order.max(1).ilog2() / 2, usize::from(order > Self::DIRECT));
        let coarse =
            (0..order.div_ceil(1 << bits) * has_tables).map(|k| unit_root(k << bits, order));
        let less_one = |k| {
            let (cos, sin) = unit_root(k, 2 * order);
            (-2.0 * sin * sin, 2.0 * sin * cos)
        };
        Self {
            order,
            coarse: coarse.collect(),
            fine: (0..has_tables << bits).map(less_one).collect(),
            bits,
        }
    }

    /// [`unit_root`] of a `numerator` under the order, to within one more unit in the last place.
    #[inline]
    pub fn at(&self, numerator: usize) -> (f64, f64) {
        let Some(&(cos, sin)) = self.coarse.get(numerator >> self.bits) else {
            return unit_root(numerator, self.order);
        };
        let (re, im) = self.fine[numerator & ((1 << self.bits) - 1)];
        (cos + (cos * re - sin * im), sin + (sin * re + cos * im))
    }

    /// The root at `j` squared, which is reduced in integers: Bluestein's chirp, for half the order.
    #[inline]
    pub fn at_square(&self, j: usize) -> (f64, f64) {
        let wide = || ((j as u128).pow(2) % self.order as u128) as usize;
        self.at(j.checked_mul(j).map_or_else(wide, |square| square % self.order))
    }
}

/// The smallest length of at least `least` that is a product of `primes`, unless it overflows.
pub fn next_smooth(least: usize, primes: &[usize]) -> Option<usize> {
    let Some((&prime, smaller)) = primes.split_last() else { return (least <= 1).then_some(1) };
    let mut powers = std::iter::successors(Some(1usize), |&power| {
        if power < least { power.checked_mul(prime) } else { None }
    });
    if smaller.is_empty() {
        return powers.find(|&power| power >= least);
    }
    powers.filter_map(|power| next_smooth(least.div_ceil(power), smaller)?.checked_mul(power)).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_has_the_roots_to_the_last_place() {
        for order in [1, 7, 256, 257, 1000, 65_537, 3 << 20] {
            let circle = Circle::new(order);
            for k in (0..order).step_by(order / 5000 + 1) {
                let ([found, exact], square) = ([circle.at(k), unit_root(k, order)], k * k % order);
                let error = (found.0 - exact.0).hypot(found.1 - exact.1);
                // Both are rounded.
                assert!(error < 2.0 * f64::EPSILON, "root {k} of {order} is {error:e} off");
                assert_eq!(circle.at_square(k), circle.at(square));
            }
        }
    }

    #[test]
    fn quarter_turns_are_exact_and_others_close() {
        assert_eq!(unit_root(3, 12), (0.0, 1.0));
        assert_eq!(unit_root(18, 12), (-1.0, 0.0));
        for numerator in 0..97 {
            let (sin, cos) = (std::f64::consts::TAU * numerator as f64 / 97.0).sin_cos();
            let root = unit_root(numerator, 97);
            assert!((root.0 - cos).hypot(root.1 - sin) < 2e-15, "{numerator}: {root:?}");
        }
    }

    #[test]
    fn smooth_lengths_match_a_search() {
        let is_smooth = |n: usize| (2u128.pow(11) * 3u128.pow(7) * 3125).is_multiple_of(n as u128);
        for least in 0..2000 {
            let expected = (least.max(1)..).find(|&n| is_smooth(n));
            assert_eq!(next_smooth(least, &[2, 3, 5]), expected);
        }
        assert_eq!(next_smooth(usize::MAX, &[2, 3, 5]), None);
    }
}
