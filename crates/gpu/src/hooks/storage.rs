//! Loads and stores of each element type.

use gridwave_hal::{DType, Layout, View};

use super::datum::register_type;
use super::place::of_lane;
use super::{Datum, Place};
use crate::builder::{Arguments, Complex, Int, Memory, Real, Type};
use crate::exact::word;

#[derive(Clone, Copy, Debug, Hash)]
enum Cells {
    Ints(Memory<Int>),
    /// Narrow elements inside 32-bit words, as WGSL has no narrower type.
    Packed(Memory<Int>),
    Reals(Memory<Real>),
    Complexes(Memory<Complex>),
    Words(Memory<[Int; 2]>),
    /// So many elements at a time.
    Vectors(Vectors, usize),
}

/// An array of 1, 2 or 4 words.
#[derive(Clone, Copy, Debug, Hash)]
enum Vectors {
    One(Memory<Int>),
    Two(Memory<[Int; 2]>),
    Four(Memory<[Int; 4]>),
}

impl Vectors {
    fn load(self, index: Int) -> Vec<Int> {
        match self {
            Self::One(memory) => vec![memory.load(index)],
            Self::Two(memory) => memory.load(index).to_vec(),
            Self::Four(memory) => memory.load(index).to_vec(),
        }
    }

    fn store(self, index: Int, words: &[Int]) {
        match self {
            Self::One(memory) => memory.store(index, words[0]),
            Self::Two(memory) => memory.store(index, std::array::from_fn(|lane| words[lane])),
            Self::Four(memory) => memory.store(index, std::array::from_fn(|lane| words[lane])),
        }
    }
}

/// Whether so many `lanes` along the last of `axes` are always one aligned vector.
pub fn is_in_vectors(layout: &Layout, dtype: DType, axes: &[usize], lanes: usize) -> bool {
    let Some((&last, others)) = axes.split_last() else { return false };
    let mut steps = others.iter().map(|&axis| layout.strides[axis]).chain([layout.offset]);
    let is_plain =
        lanes > 1 && dtype.size() > 1 && !dtype.is_complex() && lanes * dtype.size() <= 16;
    is_plain && layout.strides[last] == 1 && steps.all(|step| step % lanes as isize == 0)
}

/// A strided array in a kernel.
#[derive(Clone, Debug, Hash)]
pub struct Storage {
    cells: Cells,
    dtype: DType,
    place: Place,
}

impl Storage {
    pub fn bind(
        arguments: &mut Arguments<'_>,
        view: &View,
        axes: &[usize],
        lanes: usize,
        write: bool,
    ) -> Self {
        let View { buffer, dtype, layout } = view;
        let (size, span) = (dtype.size(), layout.span());
        let needed = Some(span.start as usize * size..span.end as usize * size);
        let packs = size < 4 && !arguments.capabilities().is_ptx();
        let ty = stored_type(*dtype);
        let is_opaque =
            size == 8 && !(arguments.capabilities().f64 && arguments.capabilities().i64);
        let (cells, start) = if is_in_vectors(layout, *dtype, axes, lanes) && !is_opaque {
            let (vectors, start) = match lanes * size {
                4 => {
                    let (memory, start) = arguments.bind(buffer, Type::U32, write, needed);
                    (Vectors::One(memory), start)
                }
                8 => {
                    let (memory, start) = arguments.bind(buffer, Type::U32, write, needed);
                    (Vectors::Two(memory), start)
                }
                _ => {
                    let (memory, start) = arguments.bind(buffer, Type::U32, write, needed);
                    (Vectors::Four(memory), start)
                }
            };
            (Cells::Vectors(vectors, lanes), start)
        } else if dtype.is_complex() {
            let (memory, start) = arguments.bind(buffer, ty, write, needed);
            (Cells::Complexes(memory), start)
        } else if ty == Type::F64 && !arguments.capabilities().f64 {
            let (memory, start) = arguments.bind(buffer, Type::U32, write, needed);
            (Cells::Words(memory), start)
        } else if ty.is_real() {
            let (memory, start) = arguments.bind(buffer, ty, write, needed);
            (Cells::Reals(memory), start)
        } else if packs {
            let (memory, start) = arguments.bind(buffer, Type::U32, write, needed);
            (Cells::Packed(memory), start)
        } else {
            let (memory, start) = arguments.bind(buffer, ty, write, needed);
            (Cells::Ints(memory), start)
        };
        let mut layout = layout.clone();
        layout.offset -= (start / size) as isize;
        Self { cells, dtype: *dtype, place: Place::bind(arguments, &layout, axes) }
    }

    pub fn position(&self, at: &[Int]) -> Int {
        self.place.position(at)
    }

    pub fn load(&self, at: &[Int]) -> Datum {
        let position = self.position(at);
        let bits = match self.cells {
            Cells::Reals(cells) => return cells.load(position).into(),
            Cells::Complexes(cells) => return cells.load(position).into(),
            Cells::Words(cells) => return Datum::Words(cells.load(position)),
            Cells::Vectors(..) => unreachable!("lanes are read together"),
            Cells::Ints(cells) => cells.load(position),
            Cells::Packed(words) => {
                let (word, shift, mask) = self.field(position);
                (words.load(word) & mask) >> shift
            }
        };
        Datum::Int(bits.cast(register_type(self.dtype))).cast(self.dtype)
    }

    pub fn element_bytes(&self) -> usize {
        self.dtype.size()
    }

    pub fn prefetch(&self, at: &[Int]) {
        match self.cells {
            Cells::Reals(cells) => cells.prefetch(self.position(at)),
            Cells::Complexes(cells) => cells.prefetch(self.position(at)),
            Cells::Ints(cells) => cells.prefetch(self.position(at)),
            Cells::Packed(_) | Cells::Words(_) | Cells::Vectors(..) => {}
        }
    }

    pub fn store(&self, position: Int, value: Datum) {
        match self.cells {
            Cells::Reals(cells) => cells.store(position, value.real()),
            Cells::Complexes(cells) => cells.store(position, value.complex()),
            Cells::Words(_) => unreachable!("no formula gives a type that its device lacks"),
            Cells::Vectors(..) => unreachable!("lanes are written together"),
            Cells::Ints(cells) => cells.store(position, value.int().cast(stored_type(self.dtype))),
            Cells::Packed(words) => {
                let (word, shift, mask) = self.field(position);
                words.store_bits(word, mask, value.int().cast(Type::U32) << shift);
            }
        }
    }

    pub fn load_lanes(&self, at: &[Int], lanes: usize) -> Vec<Datum> {
        let Cells::Vectors(vectors, _) = self.cells else {
            return (0..lanes).map(|lane| self.load(&of_lane(at, lane))).collect();
        };
        let (words, dtype) = (vectors.load(self.position(at) / lanes), self.dtype);
        if dtype.size() > 2 {
            return words
                .chunks(dtype.size() / 4)
                .map(|own| Datum::from_words(own, dtype))
                .collect();
        }
        let halves = words.into_iter().flat_map(|both| [both & word(0xffff), both >> 16]);
        halves.map(|bits| Datum::Int(bits.cast(Type::I32)).cast(dtype)).collect()
    }

    pub fn store_lanes(&self, at: &[Int], values: &[Datum]) {
        let Cells::Vectors(vectors, lanes) = self.cells else {
            let store = |(lane, &value)| self.store(self.position(&of_lane(at, lane)), value);
            return values.iter().enumerate().for_each(store);
        };
        let mut words = Vec::from_iter(values.iter().flat_map(|value| value.words()));
        if self.dtype.size() == 2 {
            words = words.chunks(2).map(|pair| pair[0] & word(0xffff) | pair[1] << 16).collect();
        }
        vectors.store(self.position(at) / lanes, &words);
    }

    /// The word that holds a packed element, its first bit there, and the mask of its bits.
    fn field(&self, position: Int) -> (Int, Int, Int) {
        let bits = 8 * self.dtype.size();
        let shift = (position % (32 / bits) * bits).cast(Type::U32);
        (position / (32 / bits), shift, Int::constant(Type::U32, (1 << bits) - 1) << shift)
    }
}

fn stored_type(dtype: DType) -> Type {
    match dtype.size() {
        1 => Type::U8,
        2 => Type::U16,
        _ => register_type(dtype),
    }
}
