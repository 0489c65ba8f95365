//! The cosine and sine transforms, each as an FFT between two rearrangements.
//!
//! Types 2 and 3 are Makhoul's: a real FFT of the even entries and then the odd ones backwards, with
//! a twiddle factor on each bin. Type 4 is a complex FFT between two such factors, of half the length if
//! that is even. Type 1 is the real FFT of the symmetric extension.

use std::f64::consts::SQRT_2;
use std::ops::Range;

use super::{FftAxis, FftKind, Sign, Window, unit_root};

/// One of SciPy's `dct` and `dst`, without a norm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trigonometric {
    /// Or else it is a cosine transform.
    pub is_sine: bool,
    /// The type, from 1 to 4.
    pub number: u8,
    /// The entries on a point of symmetry are multiplied by the root of 2 to this power in the input, and
    /// divided by it in the result. SciPy's `orthogonalize` is 1.
    pub edge_power: u8,
}

/// The FFT that does the work along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Embedding {
    /// A kind that is no filter.
    pub kind: FftKind,
    /// Its axis, with every slot at both ends.
    pub along: FftAxis,
    /// How the entries reach its input, and how its results reach the entries.
    pub weaves: [Weave; 2],
}

/// How real entries and the slots at one end of an FFT correspond. The factors act on the slots.
#[derive(Clone, Copy, Debug)]
pub struct Weave {
    /// That of the cosine or sine transform.
    pub length: usize,
    /// The entries that the array has. Others are read as zero, and not written.
    pub entries: usize,
    /// The FFT's.
    pub slots: usize,
    /// For the real parts and for the imaginary ones.
    pub strands: [Option<Strand>; 2],
    /// Slot `s` is multiplied by the root of unity of this sign and order, to the power `s`.
    pub turn: Option<(Sign, usize)>,
    /// The real and the imaginary part of a factor for all slots.
    pub gain: (f64, f64),
    /// Some slots, and a further factor for them.
    pub edges: ([Option<usize>; 2], f64),
}

/// Slot `s` belongs to the entry `first + step * s`, times the `sign`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Strand {
    pub first: isize,
    pub step: isize,
    pub sign: f64,
    /// From the transform's length on, that entry is taken from this number, and has this sign instead.
    pub mirror: Option<(usize, f64)>,
}

/// Some `slots` of a strand, whose entries are `step` apart.
#[allow(missing_docs)]
pub struct Run {
    pub slots: Range<usize>,
    /// That of the first slot.
    pub entry: usize,
    pub step: isize,
    pub sign: f64,
}

impl Trigonometric {
    /// The transform that undoes it, but for the factor of its [period](Self::period).
    pub fn inverse(self) -> Self {
        Self { number: [1, 3, 2, 4][usize::from(self.number) - 1], ..self }
    }

    /// The length of the symmetric sequence whose DFT it is. It is 0 if there is none.
    pub fn period(self, length: usize) -> usize {
        let half = match (self.number, self.is_sine) {
            (1, false) => length - 1,
            (1, true) => length.saturating_add(1),
            _ => length,
        };
        half.saturating_mul(2)
    }

    /// The way to do it on this axis.
    pub fn embedding(self, along: FftAxis) -> Embedding {
        let (length, last) = (along.length, along.length as isize - 1);
        let parity = if self.is_sine { -1.0 } else { 1.0 };
        let strand = |first, step, sign| Some(Strand { first, step, sign, mirror: None });
        let mirrored = |first, step, sum, sign| {
            Some(Strand { first, step, sign: 1.0, mirror: Some((sum, sign)) })
        };
        let evens_first = |sign| [mirrored(0, 2, 2 * length - 1, sign), None];
        let weave = |slots, strands| Weave {
            length,
            entries: 0,
            slots,
            strands,
            turn: None,
            gain: (1.0, 0.0),
            edges: ([None; 2], 1.0),
        };
        let edge = SQRT_2.powi(self.edge_power.into());
        let bins = |sign, factor| {
            let strands = match self.is_sine {
                false => [strand(0, 1, 1.0), strand(last + 1, -1, -1.0)],
                true => [strand(last, -1, 1.0), strand(-1, 1, -1.0)],
            };
            Weave {
                turn: Some((sign, 4 * length)),
                edges: ([Some(0), None], factor),
                ..weave(length / 2 + 1, strands)
            }
        };
        let turned = |order, weave| Weave { turn: Some((Sign::Minus, order)), ..weave };
        let (cos, sin) = unit_root(1, 8 * length);
        let shifted =
            |order, weave| Weave { gain: (2.0 * cos, -2.0 * sin), ..turned(order, weave) };

        let (forward, complex) =
            (FftKind::RealToComplex(Sign::Minus), FftKind::Complex(Sign::Minus));
        let (period, half) = (self.period(length), length / 2);
        let (kind, [mut input, mut output]) = match self.number {
            1 if self.is_sine => (
                forward,
                [
                    weave(period, [mirrored(-1, 1, 2 * length, -1.0), None]),
                    weave(length + 2, [None, strand(-1, 1, -1.0)]),
                ],
            ),
            1 => {
                let ends =
                    |factor, weave| Weave { edges: ([Some(0), Some(length - 1)], factor), ..weave };
                let input = ends(edge, weave(period, [mirrored(0, 1, period, 1.0), None]));
                (forward, [input, ends(edge.recip(), weave(length, [strand(0, 1, 1.0), None]))])
            }
            2 => (
                forward,
                [
                    weave(length, evens_first(parity)),
                    Weave { gain: (2.0, 0.0), ..bins(Sign::Minus, edge.recip()) },
                ],
            ),
            3 => (
                FftKind::ComplexToReal(Sign::Plus),
                [bins(Sign::Plus, edge), weave(length, evens_first(parity))],
            ),
            _ if length.is_multiple_of(2) => {
                let mut pairs = [strand(0, 2, 1.0), strand(last, -2, 1.0)];
                pairs.rotate_left(self.is_sine.into());
                let results = [strand(0, 2, 1.0), strand(last, -2, -parity)];
                (
                    complex,
                    [
                        turned(2 * length, weave(half, pairs)),
                        shifted(2 * length, weave(half, results)),
                    ],
                )
            }
            _ => {
                let mut results = [strand(0, 1, parity), None];
                results.rotate_left(self.is_sine.into());
                (
                    complex,
                    [
                        turned(2 * length, weave(length, evens_first(-parity))),
                        shifted(4 * length, weave(length, results)),
                    ],
                )
            }
        };
        (input.entries, output.entries) = (along.input.len, along.output.len);
        let along = FftAxis {
            axis: along.axis,
            length: input.slots.max(output.slots),
            input: Window::leading(input.slots),
            output: Window::leading(output.slots),
        };
        Embedding { kind, along, weaves: [input, output] }
    }
}

impl Weave {
    /// The slots whose real (0) or imaginary (1) `part` belongs to one of these `entries`.
    pub fn runs(&self, part: usize, entries: Range<usize>) -> impl Iterator<Item = Run> {
        let run = move |first: isize, step: isize, sign: f64, end: usize| {
            let (least, most) = (entries.start as isize, entries.end.min(end) as isize - 1);
            let [before, up_to] = if step > 0 {
                [least - first, most - first]
            } else {
                [first - most, first - least]
            };
            let start = (before + step.abs() - 1).div_euclid(step.abs()).max(0);
            let end = (up_to.div_euclid(step.abs()) + 1).min(self.slots as isize);
            (start < end).then(|| Run {
                slots: start as usize..end as usize,
                entry: (first + step * start) as usize,
                step,
                sign,
            })
        };
        let both = self.strands[part].map(|Strand { first, step, sign, mirror }| {
            let mirrored = mirror.and_then(|(sum, sign)| {
                run(sum as isize - first, -step, sign, sum + 1 - self.length)
            });
            [run(first, step, sign, self.length), mirrored]
        });
        both.into_iter().flatten().flatten()
    }
}
