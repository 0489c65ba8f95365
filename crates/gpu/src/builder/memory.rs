//! Arrays in device memory and in shared memory.

use std::marker::PhantomData;

use gridwave_hal::Precision;

use super::ir::{Atomic, Element, Expression, Shared, Space, Statement, Type, Value};
use super::recorder::{capabilities, emit, fresh, lanes_of, module, pure};
use super::{Complex, Int, Real, Traced, Var, barrier, pick, repeat_while, select, thread, when};

const PACKET_BYTES: usize = 16;

/// An array of `T`, each of which is one aligned vector. Indices are not checked.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Memory<T> {
    pub(super) space: Space,
    holds: PhantomData<T>,
}

impl<T: Traced> Memory<T> {
    pub(super) fn at(space: Space) -> Self {
        Self { space, holds: PhantomData }
    }

    /// Declares an array that the workgroup shares. Its contents start arbitrary.
    pub fn shared(ty: impl Into<Type>, len: usize) -> Self {
        let element = Element { ty: ty.into(), lanes: T::LANES };
        module(|module| {
            module.shared.push(Shared { element, len });
            Self::at(Space::Shared(module.shared.len() - 1))
        })
    }

    /// Grows a shared array to at least `len` elements.
    pub fn reserve(self, len: usize) {
        if let Space::Shared(slot) = self.space {
            module(|module| module.shared[slot].len = module.shared[slot].len.max(len));
        }
    }

    pub fn load(self, index: impl Into<Int>) -> T {
        let is_constant = match self.space {
            Space::Binding(slot) => !module(|module| module.globals[slot].writable),
            Space::Shared(_) => false,
        };
        let (ty, load) = (self.ty(), Expression::Load(self.space, index.into().value));
        lanes_of(if is_constant { pure(ty, load) } else { fresh(ty, load) })
    }

    /// Asks for the line of an element of device memory, on a device with a
    /// [coherent cache](crate::Capabilities::coherent_bytes).
    pub fn prefetch(self, index: Int) {
        emit(Statement::Prefetch(self.space, index.value));
    }

    pub fn store(self, index: impl Into<Int>, value: T) {
        let (lanes, ty) = (value.lanes(), self.ty());
        assert!(lanes.iter().all(|lane| lane.ty == ty), "a store keeps the array's type");
        emit(Statement::Store(self.space, index.into().value, lanes));
    }

    fn ty(self) -> Type {
        module(|module| module.element(self.space).ty)
    }

    fn atomic(self, ty: Type, expression: Expression) -> Value {
        module(|module| module.atomic.insert(self.space));
        fresh(ty, expression)
    }
}

impl Memory<Int> {
    /// Adds `value` atomically, and gives the old element.
    pub fn fetch_add(self, index: impl Into<Int>, value: impl Into<Int>) -> Int {
        self.fetch(Atomic::Add, index.into(), value.into())
    }

    pub fn fetch_max(self, index: impl Into<Int>, value: Int) -> Int {
        self.fetch(Atomic::Max, index.into(), value)
    }

    pub fn fetch_or(self, index: Int, bits: Int) -> Int {
        self.fetch(Atomic::Or, index, bits)
    }

    /// Stores `value` in one piece, while other threads store others there.
    pub fn overwrite(self, index: Int, value: Int) {
        module(|module| module.atomic.insert(self.space));
        self.store(index, value);
    }

    /// Replaces the element by `new` if it is the `expected` one, and gives the old element.
    pub fn swap_if(self, index: Int, expected: Int, new: Int) -> Int {
        let values = [expected, new].map(|value| value.cast(self.ty()).value);
        Int::from_lanes(
            &[self.atomic(self.ty(), Expression::Swap(self.space, index.value, values))],
        )
    }

    /// Replaces the element atomically by what `change` makes of it. It was last `seen` to be this.
    pub fn update(self, index: Int, seen: Int, change: impl Fn(Int) -> Int) {
        let state = Var::new([seen, change(seen)]);
        repeat_while(
            || {
                let [old, new] = state.get();
                !old.eq(new)
            },
            || {
                let [old, new] = state.get();
                let found = self.swap_if(index, old, new);
                state.set([found, select(found.eq(old), found, change(found))]);
            },
        );
    }

    /// Counts the workgroup as done, on a device with a [coherent cache](crate::Capabilities::coherent_bytes).
    pub fn count_done(self, index: Int) {
        barrier();
        when(thread().eq(0), || emit(Statement::Release(self.space, index.value)));
    }

    /// Waits until so many workgroups are done, and sees what they wrote. They must all have started.
    pub fn wait_for(self, index: Int, count: Int) {
        let done =
            || Int::from_lanes(&[fresh(self.ty(), Expression::Acquire(self.space, index.value))]);
        when(thread().eq(0), || repeat_while(|| done().lt(count), || ()));
        barrier();
    }

    /// Makes the element at least `value`. Looking first spares nearly every atomic operation.
    pub fn raise(self, index: impl Into<Int>, value: Int) {
        let (index, value) = (index.into(), value.cast(self.ty()));
        when(self.load(index).lt(value), || _ = self.fetch_max(index, value));
    }

    /// Replaces the bits of `mask` by those of `bits`, while other threads replace other bits.
    pub fn store_bits(self, index: Int, mask: Int, bits: Int) {
        self.fetch(Atomic::And, index, Int::constant(mask.ty(), -1) - mask);
        self.fetch_or(index, bits & mask);
    }

    fn fetch(self, op: Atomic, index: Int, value: Int) -> Int {
        let value = value.cast(self.ty()).value;
        let old = self.atomic(value.ty, Expression::Atomic(op, self.space, index.value, value));
        Int::from_lanes(&[old])
    }
}

impl Memory<Real> {
    /// The packet that starts at `first`.
    pub fn load_packet(self, first: Int) -> Vec<Real> {
        let (ty, len) = (self.ty(), PACKET_BYTES / self.ty().size());
        if !capabilities().is_ptx() {
            return (0..len).map(|step| self.load(first + step)).collect();
        }
        let packet = fresh(ty, Expression::LoadRun(self.space, first.value, len));
        (0..len).map(|lane| Real(pure(ty, Expression::Lane(packet, lane)))).collect()
    }

    pub fn clear_packet(self, first: Int) {
        let zeros = vec![Real::constant(self.ty(), 0.0); PACKET_BYTES / self.ty().size()];
        match capabilities().is_ptx() {
            true => emit(Statement::Store(
                self.space,
                first.value,
                zeros.iter().map(|zero| zero.0).collect(),
            )),
            false => {
                (0..).zip(zeros).for_each(|(step, zero): (usize, _)| self.store(first + step, zero))
            }
        }
    }

    /// Adds `amount` atomically, on a device that can.
    pub fn accumulate(self, index: Int, amount: Real) {
        self.atomic(
            amount.ty(),
            Expression::Atomic(Atomic::Add, self.space, index.value, amount.0),
        );
    }
}

impl<const N: usize> Memory<[Real; N]> {
    /// Adds `amounts` atomically, on a device with [such an operation](crate::Capabilities::vector_atomics).
    pub fn accumulate(self, index: Int, amounts: [Real; N]) {
        emit(Statement::AtomicAddVector(self.space, index.value, amounts.lanes()));
    }
}

/// An array of reals that is moved 16 bytes at a time, the widest access that there is.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Packets {
    Singles(Memory<[Real; 4]>),
    Doubles(Memory<[Real; 2]>),
}

impl Packets {
    /// The reals in a packet.
    pub fn lanes(precision: Precision) -> usize {
        PACKET_BYTES / precision.real().size()
    }

    /// A shared array of `len` reals, which is a whole number of packets.
    pub fn shared(precision: Precision, len: usize) -> Self {
        match precision {
            Precision::Single => Self::Singles(Memory::shared(precision, len / 4)),
            Precision::Double => Self::Doubles(Memory::shared(precision, len / 2)),
        }
    }

    /// `count` reals from `first` on. They start a packet, or else lie within one.
    pub fn load(self, first: Int, count: usize) -> Vec<Real> {
        fn load<const N: usize>(memory: Memory<[Real; N]>, first: Int, count: usize) -> Vec<Real> {
            let packets = (0..count.div_ceil(N)).map(|i| memory.load(first / N + i));
            let reals: Vec<_> = packets.flatten().collect();
            let skipped = if count < N { first % N } else { 0.into() };
            (0..count).map(|i| pick(skipped + i, &reals, reals[0])).collect()
        }
        match self {
            Self::Singles(memory) => load(memory, first, count),
            Self::Doubles(memory) => load(memory, first, count),
        }
    }

    /// Stores `values` from `first` on, which starts a packet, and fills the last with zeros.
    pub fn store(self, first: Int, values: &[Real]) {
        fn store<const N: usize>(memory: Memory<[Real; N]>, first: Int, values: &[Real]) {
            for (i, packet) in values.chunks(N).enumerate() {
                let lane = |lane| packet.get(lane).copied().unwrap_or(packet[0].like(0.0));
                memory.store(first / N + i, std::array::from_fn(lane));
            }
        }
        match self {
            Self::Singles(memory) => store(memory, first, values),
            Self::Doubles(memory) => store(memory, first, values),
        }
    }
}

/// An array of sums that any thread may add to, in the best way that the device has.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Accumulator {
    Vectors(Memory<Complex>),
    Parts(Memory<Real>),
    /// It takes only real parts.
    Reals(Memory<Real>),
}

impl Accumulator {
    /// Adds to the real `part` of a sum if that is 0, and else to its imaginary part.
    pub fn add_part(self, index: Int, part: Int, amount: Real) {
        let zero = amount.like(0.0);
        match self {
            Self::Vectors(_) => {
                let [re, im] = select(part.eq(0), [amount, zero], [zero, amount]);
                self.add(index, Complex::new(re, im));
            }
            Self::Parts(sums) => sums.accumulate(index * 2 + part, amount),
            Self::Reals(sums) => sums.accumulate(index, amount),
        }
    }

    pub fn add(self, index: Int, amount: Complex) {
        match self {
            Self::Vectors(sums) => {
                emit(Statement::AtomicAddVector(sums.space, index.value, amount.lanes()));
            }
            Self::Reals(sums) => sums.accumulate(index, amount.re),
            Self::Parts(sums) => {
                for (index, part) in [(index * 2, amount.re), (index * 2 + 1, amount.im)] {
                    sums.accumulate(index, part);
                }
            }
        }
    }
}
