//! One pass of a transform, as plain data.
//!
//! A tile's dimension 0 counts its lines, and dimension `d` is `axes[d - 1]`. Where a type takes an
//! `N`, that is a number on the host or its stand-in in a kernel.

use gridwave_hal::fft::{Sign, Weave, Window};
use gridwave_hal::{DType, Precision, Shape, Sink, View};
use smallvec::SmallVec;

/// How much of a pass is compiled into its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Everything, so the kernel serves one length.
    Exact,
    /// The tile and its stages. The kernel serves every length that is padded to its own.
    Padded,
    /// Only the forms of its ports. The kernel serves all lengths, strides and signs.
    General,
}

/// How an array's entries lie along one transformed axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    pub window: Window,
    /// The period of the window.
    pub slots: usize,
}

impl Side {
    /// Every slot, in order.
    pub fn whole(slots: usize) -> Self {
        Self { window: Window::leading(slots), slots }
    }
}

/// How the complex numbers of a tile relate to the elements of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// They are the elements.
    Complex,
    /// Their real parts are the elements.
    Real,
    /// Each is two neighbouring real elements.
    Pairs,
    /// The array is the half spectrum of the real data that the tile packs.
    HalfSpectrum,
    /// As `Pairs`, but each thread looks up neighbours in the array, which a weave has put far apart.
    Unwoven,
    /// The reverse of `HalfSpectrum`: the array is a transform of pairs, and the tile is its half spectrum.
    Packed,
}

/// What a pass reads or writes.
#[derive(Clone, Debug)]
pub struct Port {
    pub form: Form,
    /// One for each axis of the tile.
    pub sides: SmallVec<[Side; 3]>,
    /// Whether neighbouring threads take neighbouring lines, and not neighbours along a line.
    pub across: bool,
    /// At the ends of a cosine or sine transform, what stands between the slots and a real array, with the
    /// roots of its turn.
    pub weave: Option<(Weave, Option<Roots>)>,
}

impl Port {
    /// Complex values in every one of so many `slots`.
    pub fn plain(slots: usize, across: bool) -> Self {
        Self { form: Form::Complex, sides: [Side::whole(slots)][..].into(), across, weave: None }
    }
}

/// A transformed axis of a tile.
#[derive(Clone, Copy, Debug, Hash)]
pub struct TileAxis {
    /// The array's axis.
    pub axis: usize,
    /// The length of the complex transform.
    pub length: usize,
    /// The length of its spectrum, as a response sees it.
    pub bins: usize,
}

/// Where the powers of a root of unity lie in the tables.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Roots<N = usize> {
    pub fine: N,
    pub coarse: Option<N>,
    /// The length of the fine table, and the step of the coarse one, is 2 to this power.
    pub split_bits: N,
}

/// The axis along which the data is real.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Halved<N = usize> {
    /// Its place among the pass's axes.
    pub index: usize,
    /// The number of real samples.
    pub samples: N,
    /// The roots of that order, up to half a turn. Only even lengths are packed and need them.
    pub roots: Option<Roots<N>>,
}

/// One round of butterflies.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Stage<N = usize> {
    pub radix: usize,
    /// The length of the transforms that earlier stages have finished.
    pub done: usize,
    /// Where its twiddle factors start in the tables.
    pub twiddles: N,
}

/// The largest butterfly that one thread holds.
const LARGEST_RADIX: usize = 32;

/// Whether several threads share each butterfly of this `radix`.
pub fn is_shared(radix: usize) -> bool {
    radix > LARGEST_RADIX
}

/// How threads share the butterflies of a larger [prime](super::prime).
#[derive(Clone, Copy)]
pub struct Sharing {
    /// Those of a share, each of which comes with its mirror image.
    pub frequencies: usize,
    /// Those of a butterfly.
    pub shares: usize,
    pub rounds: usize,
}

impl Sharing {
    pub fn new(prime: usize, butterflies: usize, threads: usize) -> Self {
        let all = prime / 2;
        let frequencies = all.div_ceil((threads / butterflies).max(1)).min(LARGEST_RADIX / 2);
        let shares = all.div_ceil(frequencies);
        Self { frequencies, shares, rounds: (butterflies * shares).div_ceil(threads) }
    }
}

/// Something done to a tile between its load and its store.
#[derive(Clone, Debug, Hash)]
pub enum Step<N = usize> {
    /// The DFT of the tile along `dimension`.
    Transform { dimension: usize, sign: Sign, stages: SmallVec<[Stage<N>; 4]> },
    /// The twiddle factors between two passes of a long axis, after transforms of length `done`.
    Twiddle { sign: Sign, done: usize, roots: Roots<N> },
    /// Multiplies the first `len` slots of `dimension` by a table, and clears the others. The
    /// table is conjugated for `Sign::Minus`.
    Multiply { dimension: usize, sign: Sign, table: N, len: N },
    /// A filter's response.
    Respond,
    /// A filter's response on the half spectrum of the real data that the tile packs.
    RespondToHalf,
}

/// The shape of a tile and of the workgroup that holds it.
#[derive(Clone, Debug, Hash)]
pub struct Geometry {
    pub precision: Precision,
    /// The number of lines, then the tile's length on each axis.
    pub extents: SmallVec<[usize; 4]>,
    pub threads: usize,
    /// The workgroups that should share a multiprocessor.
    pub residents: usize,
    /// Whether real and imaginary parts take turns in shared memory, because both do not fit.
    pub exchanges_parts: bool,
}

impl Geometry {
    /// The elements of a tile.
    pub fn tile_len(&self) -> usize {
        self.extents.iter().product()
    }

    pub fn tile_bytes(&self) -> usize {
        self.tile_len() * self.precision.complex().size()
    }
}

/// The signs of the transforms that a `HalfSpectrum` or `Packed` input and output belong to.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Signs {
    pub input: Sign,
    pub output: Sign,
}

/// One kernel launch: a load, some steps and a store.
///
/// A long axis is seen as `digits` interleaved lines: element `j` of line `d` is slot
/// `d + j * digits`. The store puts result `k` in slot `(d / done * n + k) * done + d % done`, where
/// `n` is the tile's length, which is Stockham's order and makes the last pass work in place.
#[derive(Clone, Debug)]
pub struct Pass {
    pub axes: SmallVec<[TileAxis; 3]>,
    pub halved: Option<Halved>,
    pub input: Port,
    pub steps: Vec<Step>,
    pub output: Port,
    pub signs: Signs,
    /// 1 unless the axis is long.
    pub digits: usize,
    pub done: usize,
    /// Whether lines with neighbouring digits are neighbours in memory.
    pub digits_are_adjacent: bool,
    /// A general pass leaves the number of lines to each launch.
    pub geometry: Geometry,
    pub reach: Reach,
}

impl Pass {
    /// Whether every workgroup writes only what it has itself read, given arrays of one shape.
    pub fn works_in_place(&self, output: &Port) -> bool {
        let keeps_slots = self.done == self.digits && self.input.sides == output.sides;
        let is_woven = self.input.weave.or(output.weave).is_some();
        self.digits == 1 || (keeps_slots && self.input.form == output.form && !is_woven)
    }

    /// The real array at `port` as complex pairs, if they are aligned, and the port that takes
    /// them. That halves the number of loads or stores.
    pub fn paired(&self, port: &Port, view: &View) -> Option<(Port, View)> {
        let index = self.halved.filter(|_| port.form == Form::Pairs && port.weave.is_none())?.index;
        let Side { window: Window { len, start, rotation }, slots } = port.sides[index];
        let pairs = view.as_pairs(self.axes[index].axis).filter(|_| (start | rotation) % 2 == 0)?;
        let mut port = Port { form: Form::Complex, ..port.clone() };
        let window = Window { len: len / 2, start: start / 2, rotation: rotation / 2 };
        port.sides[index] = Side { window, slots: slots / 2 };
        Some((port, pairs))
    }

    /// [`Self::paired`] for the output, unless a callback must see each real value.
    pub fn paired_output(&self, sink: &Sink) -> Option<(Port, View)> {
        self.paired(&self.output, sink.as_stored()?)
    }

    /// Whether the array's `axis` is outside the tile.
    pub fn is_batch(&self, axis: usize) -> bool {
        self.axes.iter().all(|in_tile| in_tile.axis != axis)
    }

    pub fn output_shape(&self, input: &Shape) -> Shape {
        let mut shape = input.clone();
        for (axis, side) in self.axes.iter().zip(&self.output.sides) {
            shape[axis.axis] = side.window.len;
        }
        shape
    }

    /// That of the array that it leaves for another pass.
    pub fn output_dtype(&self) -> DType {
        let precision = self.geometry.precision;
        if self.output.weave.is_some() { precision.real() } else { precision.complex() }
    }

    /// Whether the whole tile must be in shared memory at some time.
    pub fn parks(&self) -> bool {
        let responds_to_half = self.steps.iter().any(|step| matches!(step, Step::RespondToHalf));
        responds_to_half || matches!(self.output.form, Form::HalfSpectrum | Form::Unwoven)
    }

    pub fn is_woven(&self) -> bool {
        self.input.weave.or(self.output.weave).is_some()
    }

    /// Whether it takes part in Bluestein's convolution.
    pub fn is_padded(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Multiply { .. }))
    }

    /// Whether neighbouring threads take neighbouring lines at either end.
    pub fn is_across(&self) -> bool {
        self.input.across || self.output.across
    }

    /// The elements of a line of the tile.
    pub fn line_len(&self) -> usize {
        self.geometry.extents[1..].iter().product()
    }

    /// The number of lines in an input of this `shape`.
    pub fn lines(&self, shape: &[usize]) -> usize {
        let batch = (0..shape.len()).filter(|&axis| self.is_batch(axis));
        batch.map(|axis| shape[axis]).product::<usize>() * self.digits
    }

    pub fn responds(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Respond | Step::RespondToHalf))
    }
}

/// The dimension and the stages of each transform among `steps`, in order.
pub fn transforms<N>(steps: &[Step<N>]) -> impl Iterator<Item = (usize, &[Stage<N>])> {
    steps.iter().filter_map(|step| match step {
        Step::Transform { dimension, stages, .. } => Some((*dimension, &stages[..])),
        _ => None,
    })
}
