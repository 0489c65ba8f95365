//! The buffers and scalars of one launch.

use std::ops::Range;

use gridwave_hal::{Buffer, DType, Error, Layout, Precision, Result, View};
use smallvec::SmallVec;

use super::ir::{Element, Global, Origin, Space, Type, Value};
use super::{Accumulator, Int, Memory, Packets, Real, Traced};
use crate::launch::{Blank, Bound, Launch};
use crate::memory::bytes_of;
use crate::work::USUAL_TURNS;
use crate::{Capabilities, MAX_PARAMETER_BYTES};

/// Indices stay 32 bits wide up to here, which leaves room for a workgroup to run past the end.
const NARROW_LIMIT: usize = i32::MAX as usize - (1 << 20);

/// Collects what a launch passes, and gives a stand-in for each item to put in the kernel's recipe.
/// The recipe holds no values, so new ones never recompile.
pub struct Arguments<'a> {
    capabilities: &'a Capabilities,
    globals: SmallVec<[Global; 8]>,
    buffers: SmallVec<[Bound; 8]>,
    types: SmallVec<[Type; 32]>,
    block: SmallVec<[u8; 256]>,
    blanks: SmallVec<[Blank; 2]>,
    /// Whether every stride is an argument, so that one kernel serves all layouts.
    pub is_general: bool,
    /// Whether none is, which saves a kernel the registers of its addresses.
    pub fixes_strides: bool,
    streams: bool,
    turns: usize,
}

impl<'a> Arguments<'a> {
    pub fn new(capabilities: &'a Capabilities) -> Self {
        let (globals, buffers, types, block, blanks) = Default::default();
        let mut arguments = Self {
            capabilities,
            globals,
            buffers,
            types,
            block,
            blanks,
            is_general: false,
            fixes_strides: false,
            streams: false,
            turns: USUAL_TURNS,
        };
        // The number of workgroups, which `finish` fills in.
        arguments.integer(Type::I32, 0);
        if capabilities.submission_work.is_some() {
            // That of the first, in a launch that is cut.
            arguments.integer(Type::I32, 0);
        }
        arguments
    }

    pub fn capabilities(&self) -> &'a Capabilities {
        self.capabilities
    }

    /// Says that a thread may go round its innermost loops so often in all.
    pub fn expect_turns(&mut self, turns: usize) {
        self.turns = turns;
    }

    /// The type of indices up to `largest`.
    pub fn index_type(largest: usize) -> Type {
        if largest <= NARROW_LIMIT { Type::I32 } else { Type::I64 }
    }

    /// A count or an index, as narrow as it can be.
    pub fn index(&mut self, value: usize) -> Int {
        self.integer(Self::index_type(value), value as i64)
    }

    /// An integer of 32 or 64 bits.
    pub fn integer(&mut self, ty: Type, value: i64) -> Int {
        Int::from_lanes(&[self.parameter(ty, &value.to_le_bytes()[..ty.size()])])
    }

    /// The two words of `bits`, the lower first, which need no 64-bit type on the device.
    pub fn words(&mut self, bits: u64) -> [Int; 2] {
        [0, 32].map(|bit| self.integer(Type::U32, (bits >> bit) as i64))
    }

    pub fn real(&mut self, precision: Precision, value: f64) -> Real {
        Real(match precision {
            Precision::Single => self.parameter(Type::F32, &(value as f32).to_le_bytes()),
            Precision::Double => self.parameter(Type::F64, &value.to_le_bytes()),
        })
    }

    /// Leaves the last parameters, which hold a scalar of `dtype`, to the `slot` of each run.
    pub fn leave_blank(&mut self, slot: usize, dtype: DType) {
        let end = self.block.len();
        self.blanks.push(Blank { bytes: end - dtype.size().max(4)..end, slot, dtype });
    }

    /// What `bind` gives. If it `streams`, caches are asked to drop the elements of its buffers first.
    pub fn streaming<R>(&mut self, streams: bool, bind: impl FnOnce(&mut Self) -> R) -> R {
        self.streams = streams;
        let bound = bind(self);
        self.streams = false;
        bound
    }

    /// A whole buffer, which the kernel only reads.
    pub fn read<T: Traced>(&mut self, buffer: &Buffer, ty: impl Into<Type>) -> Memory<T> {
        self.bind(buffer, ty.into(), false, None).0
    }

    /// A whole buffer, which the kernel may read and write.
    pub fn write<T: Traced>(&mut self, buffer: &Buffer, ty: impl Into<Type>) -> Memory<T> {
        self.bind(buffer, ty.into(), true, None).0
    }

    /// A whole buffer of reals, to read or `write` in packets.
    pub fn packets(&mut self, buffer: &Buffer, precision: Precision, write: bool) -> Packets {
        match precision {
            Precision::Single => Packets::Singles(self.bind(buffer, Type::F32, write, None).0),
            Precision::Double => Packets::Doubles(self.bind(buffer, Type::F64, write, None).0),
        }
    }

    /// The whole buffer of some real or complex `sums`, on a device that adds them atomically.
    pub fn accumulate(&mut self, sums: &View) -> Accumulator {
        let (buffer, precision) = (&sums.buffer, sums.dtype.precision().expect("sums are inexact"));
        match sums.dtype {
            DType::ComplexF32 if self.capabilities.vector_atomics => {
                Accumulator::Vectors(self.write(buffer, precision))
            }
            dtype if dtype.is_complex() => Accumulator::Parts(self.write(buffer, precision)),
            _ => Accumulator::Reals(self.write(buffer, precision)),
        }
    }

    /// The memory of `view`, to be written, as what `wrap` makes of it. Also gives its layout there.
    pub fn array<T: Traced, R>(
        &mut self,
        view: &View,
        ty: Type,
        wrap: fn(Memory<T>) -> R,
    ) -> (R, Layout) {
        let (size, span, mut layout) = (view.dtype.size(), view.layout.span(), view.layout.clone());
        let needed = span.start as usize * size..span.end as usize * size;
        let (memory, start) = self.bind(&view.buffer, ty, true, Some(needed));
        layout.offset -= (start / size) as isize;
        (wrap(memory), layout)
    }

    /// Binds at least the `needed` bytes of `buffer`, or all of it. Also gives the byte at which the
    /// binding starts, which is 0 unless the buffer is too long to bind whole.
    pub fn bind<T: Traced>(
        &mut self,
        buffer: &Buffer,
        ty: Type,
        writable: bool,
        needed: Option<Range<usize>>,
    ) -> (Memory<T>, usize) {
        let size = bytes_of(buffer);
        let bytes = match needed.filter(|_| size > self.capabilities.max_binding_bytes) {
            Some(Range { start, end }) => {
                start - start % self.capabilities.binding_alignment..end.next_multiple_of(16)
            }
            None => 0..size,
        };
        let (element, start) = (Element { ty, lanes: T::LANES }, bytes.start);
        let is_same = |slot: &usize| {
            let Bound { buffer: bound, bytes: range } = &self.buffers[*slot];
            let Global { element: own, is_streamed, .. } = self.globals[*slot];
            bound.is(buffer) && *range == bytes && (own, is_streamed) == (element, self.streams)
        };
        let slot = (0..self.buffers.len()).find(is_same).unwrap_or_else(|| {
            self.globals.push(Global { element, writable, is_streamed: self.streams });
            self.buffers.push(Bound { buffer: buffer.clone(), bytes });
            self.buffers.len() - 1
        });
        // A buffer is writable through all of its bindings or through none.
        let aliases =
            || (0..self.buffers.len()).filter(|&slot| self.buffers[slot].buffer.is(buffer));
        if writable || aliases().any(|slot| self.globals[slot].writable) {
            for slot in aliases() {
                self.globals[slot].writable = true;
            }
        }
        (Memory::at(Space::Binding(slot)), start)
    }

    /// The declarations that a kernel with these arguments needs.
    pub fn signature(&self) -> (&[Global], &[Type]) {
        (&self.globals, &self.types)
    }

    /// The size of the parameter block.
    pub fn parameter_bytes(&self) -> usize {
        self.block.len().next_multiple_of(16)
    }

    /// Checks a launch of `groups` workgroups against the device's limits.
    pub fn check(&self, groups: usize) -> Result<()> {
        let device = self.capabilities;
        let longest = self.buffers.iter().map(|bound| bound.bytes.len()).max().unwrap_or(0);
        let limits = [
            (longest, device.max_binding_bytes, "bytes of one array at once"),
            (self.buffers.len(), device.max_bindings, "arrays in one kernel"),
            (self.parameter_bytes(), MAX_PARAMETER_BYTES, "bytes of strides and scalars"),
            (groups, i32::MAX as usize, "workgroups"),
        ];
        match limits.into_iter().find(|(needed, limit, _)| needed > limit) {
            Some((needed, limit, what)) => Err(Error::unsupported(format!(
                "this needs {needed} {what}, but the device's limit is {limit}; \
                 split the work or use another device"
            ))),
            None => Ok(()),
        }
    }

    /// The launch of `groups` workgroups.
    pub fn finish(mut self, groups: usize) -> Launch {
        self.block[..4].copy_from_slice(&(groups as i32).to_le_bytes());
        self.block.resize(self.parameter_bytes(), 0);
        Launch {
            groups,
            turns: self.turns,
            buffers: self.buffers,
            parameters: self.block,
            blanks: self.blanks,
        }
    }

    /// Appends a field at its natural alignment, as both languages lay out a struct of scalars.
    fn parameter(&mut self, ty: Type, bytes: &[u8]) -> Value {
        self.block.resize(self.block.len().next_multiple_of(ty.size()), 0);
        self.block.extend_from_slice(bytes);
        self.types.push(ty);
        Value { ty, origin: Origin::Parameter(self.types.len() - 1) }
    }
}
