//! Loads and stores of each element type.

use gridwave_hal::{DType, View};

use super::datum::register_type;
use super::{Datum, Place};
use crate::Language;
use crate::builder::{Arguments, Complex, Int, Memory, Real, Type};

#[derive(Clone, Copy, Debug, Hash)]
enum Cells {
    Ints(Memory<Int>),
    /// Narrow elements inside 32-bit words, as WGSL has no narrower type.
    Packed(Memory<Int>),
    Reals(Memory<Real>),
    Complexes(Memory<Complex>),
    Words(Memory<[Int; 2]>),
}

/// A strided array in a kernel.
#[derive(Clone, Debug, Hash)]
pub struct Storage {
    cells: Cells,
    dtype: DType,
    place: Place,
}

impl Storage {
    pub fn bind(arguments: &mut Arguments<'_>, view: &View, axes: &[usize], write: bool) -> Self {
        let View { buffer, dtype, layout } = view;
        let (size, span) = (dtype.size(), layout.span());
        let needed = Some(span.start as usize * size..span.end as usize * size);
        let packs = size < 4 && arguments.capabilities().language == Language::Wgsl;
        let ty = stored_type(*dtype);
        let (cells, start) = if dtype.is_complex() {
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
            Cells::Ints(cells) => cells.load(position),
            Cells::Packed(words) => {
                let (word, shift, mask) = self.field(position);
                (words.load(word) & mask) >> shift
            }
        };
        Datum::Int(bits.cast(register_type(self.dtype))).cast(self.dtype)
    }

    pub fn store(&self, position: Int, value: Datum) {
        match self.cells {
            Cells::Reals(cells) => cells.store(position, value.real()),
            Cells::Complexes(cells) => cells.store(position, value.complex()),
            Cells::Words(_) => unreachable!("no formula gives a type that its device lacks"),
            Cells::Ints(cells) => cells.store(position, value.int().cast(stored_type(self.dtype))),
            Cells::Packed(words) => {
                let (word, shift, mask) = self.field(position);
                words.store_bits(word, mask, value.int().cast(Type::U32) << shift);
            }
        }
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
