//! How kernels read formulas and write sinks.
//!
//! The host binds a formula along a list of its axes, and the kernel then reads it at one
//! coordinate for each of them. A [`Flat`] space supplies the axes that a kernel merely runs over.
//!
//! A hook may have several lanes: neighbours along the last of its axes, from a multiple of their
//! number on. Each array that allows it then moves them as one vector.

mod datum;
mod half;
mod narrowing;
mod pieces;
mod place;
mod storage;

use gridwave_hal::{BinaryOp, DType, Formula, Op, Operand, Program, Scalar, Sink, View};
use smallvec::SmallVec;

pub use datum::Datum;
use narrowing::Narrowed;
pub use pieces::{Cuts, arrays, can_bind, can_bind_all, in_pieces, is_too_wide, item_of};
use place::of_lane;
pub use place::{Coordinates, Flat, Place, layouts};
use storage::Storage;
pub use storage::is_in_vectors;

use crate::builder::{Arguments, Bool, Complex, Int, when};

#[derive(Clone, Debug, Hash)]
enum Input {
    Array(Storage),
    Narrowed(Narrowed),
    Index(Place),
}

/// A formula in a kernel.
#[derive(Clone, Debug, Hash)]
pub struct Hook {
    program: Program,
    operands: SmallVec<[Input; 2]>,
    scalars: SmallVec<[Datum; 2]>,
    /// Each with its last index.
    tables: Vec<(Storage, Int)>,
    lanes: usize,
}

impl Hook {
    /// Binds `formula`, to be read at coordinates along `axes`. Any other axis is held at 0.
    pub fn bind(arguments: &mut Arguments<'_>, formula: &Formula, axes: &[usize]) -> Self {
        Self::bind_lanes(arguments, formula, axes, 1)
    }

    pub fn bind_lanes(
        arguments: &mut Arguments<'_>,
        formula: &Formula,
        axes: &[usize],
        lanes: usize,
    ) -> Self {
        let bind = |(slot, operand): (usize, &Operand)| {
            let Some(view) = operand.view() else {
                return Input::Index(Place::bind(arguments, &operand.layout, axes));
            };
            let narrowed =
                is_only_narrowed(formula, slot).then(|| Narrowed::bind(arguments, &view, axes));
            narrowed.flatten().map_or_else(
                || Input::Array(Storage::bind(arguments, &view, axes, lanes, false)),
                Input::Narrowed,
            )
        };
        let operands = formula.operands.iter().enumerate().map(bind).collect();
        let mut program = formula.program.clone();
        let mut scalars = SmallVec::new();
        for node in &mut program {
            if let Op::Scalar(slot) = node.op {
                node.op = Op::Scalar(scalars.len());
                scalars.push(scalar(arguments, formula.scalars[slot], node.dtype));
            }
        }
        let table = |view: View| {
            (
                Storage::bind(arguments, &view, &[0], 1, false),
                arguments.index(view.layout.shape[0] - 1),
            )
        };
        let tables = formula.tables.iter().filter_map(Operand::view).map(table).collect();
        Self { program, operands, scalars, tables, lanes }
    }

    /// The value of a formula that is no callback.
    pub fn read(&self, at: &[Int]) -> Datum {
        self.evaluate(at, None, |_, storage| storage.load(at))
    }

    /// The same for each lane.
    pub fn read_lanes(&self, at: &[Int]) -> Vec<Datum> {
        self.evaluate_lanes(at, |_| None)
    }

    /// The result of a callback that is handed `value`.
    pub fn apply(&self, at: &[Int], value: impl Into<Datum>) -> Datum {
        self.evaluate(at, Some(value.into()), |_, storage| storage.load(at))
    }

    /// Asks the cache for what [`Self::read`] would load.
    pub fn prefetch(&self, at: &[Int]) {
        self.arrays().for_each(|array| array.prefetch(at));
    }

    /// Those of the widest array that it reads.
    pub fn element_bytes(&self) -> usize {
        self.arrays().map(Storage::element_bytes).max().unwrap_or(1)
    }

    fn arrays(&self) -> impl Iterator<Item = &Storage> {
        self.operands.iter().filter_map(|input| match input {
            Input::Array(storage) => Some(storage),
            _ => None,
        })
    }

    /// The number of nodes, as a measure of the code that each use adds.
    pub fn size(&self) -> usize {
        self.program.len()
    }

    fn evaluate_lanes(&self, at: &[Int], value: impl Fn(usize) -> Option<Datum>) -> Vec<Datum> {
        let loaded = Vec::from_iter(self.operands.iter().map(|input| match input {
            Input::Array(storage) => storage.load_lanes(at, self.lanes),
            _ => Vec::new(),
        }));
        let result =
            |lane| self.evaluate(&of_lane(at, lane), value(lane), |slot, _| loaded[slot][lane]);
        (0..self.lanes).map(result).collect()
    }

    /// `load` gives the element of an operand.
    fn evaluate(
        &self,
        at: &[Int],
        value: Option<Datum>,
        load: impl Fn(usize, &Storage) -> Datum,
    ) -> Datum {
        let mut results: Vec<Datum> = Vec::with_capacity(self.program.len());
        for node in &self.program {
            results.push(match node.op {
                Op::Operand(slot) => match &self.operands[slot] {
                    Input::Array(storage) => load(slot, storage),
                    Input::Narrowed(array) => array.load(at),
                    Input::Index(place) => Datum::Int(place.position(at)).cast(node.dtype),
                },
                Op::Scalar(slot) => self.scalars[slot].cast(node.dtype),
                Op::Value => value.expect("only a callback reads a value"),
                Op::Lookup(table, index) => {
                    let ((entries, last), index) = (&self.tables[table], results[index].int());
                    entries.load(&[index.min(last.cast(index.ty())).cast(last.ty())])
                }
                Op::Unary(op, a) => results[a].unary(op),
                Op::Binary(BinaryOp::Phase, a, b) => results[a].phase(results[b], node.dtype),
                Op::Binary(op, a, b) => results[a].binary(op, results[b]),
                Op::Select(condition, a, b) => results[condition].select(results[a], results[b]),
                Op::Cast(a) => match (self.program[a].dtype, node.dtype) {
                    (_, to) if to.is_half() => half::narrowed(results[a], to).into(),
                    (from, _) if from.is_half() => half::widened(results[a].int(), from),
                    (_, to) => results[a].cast(to),
                },
            });
        }
        results[results.len() - 1]
    }
}

/// Whether `formula` reads the operand in `slot` only to [narrow](Formula::narrows) it.
fn is_only_narrowed(formula: &Formula, slot: usize) -> bool {
    let is_own = |id: usize| formula.program[id].op == Op::Operand(slot);
    let mut users = formula.program.iter().filter(|node| node.op.arguments().any(is_own));
    formula.operands[slot].dtype.narrower().is_some()
        && !is_own(formula.result())
        && users.all(|&node| formula.narrows(node))
}

/// A launch argument of the type `dtype`, as it is held in registers.
pub fn scalar(arguments: &mut Arguments<'_>, scalar: Scalar, dtype: DType) -> Datum {
    let (integer, re, im) = scalar.parts();
    let datum = match dtype.precision() {
        _ if dtype == DType::F64 && !arguments.capabilities().f64 => {
            Datum::Words(arguments.words(re.to_bits()))
        }
        Some(precision) if dtype.is_complex() => {
            let [re, im] = [re, im].map(|part| arguments.real(precision, part));
            Complex::new(re, im).into()
        }
        Some(precision) => arguments.real(precision, re).into(),
        None => arguments.integer(datum::register_type(dtype), integer).into(),
    };
    if let Scalar::Slot(slot) = scalar {
        arguments.leave_blank(slot, dtype);
    }
    datum
}

/// A sink in a kernel: its callback, and the array that takes the results.
#[derive(Clone, Debug, Hash)]
pub struct StoreHook {
    callback: Hook,
    target: Storage,
}

/// A result that has passed through its callback, and where it goes if `wanted`.
///
/// Kernels prepare all of a thread's results before they commit any, so that the callback's loads
/// are in flight together and never wait behind a branch.
pub struct Prepared {
    wanted: Bool,
    position: Int,
    value: Datum,
}

impl StoreHook {
    /// Binds `sink`, to be written at coordinates along `axes`.
    pub fn bind(arguments: &mut Arguments<'_>, sink: &Sink, axes: &[usize]) -> Self {
        Self::bind_lanes(arguments, sink, axes, 1)
    }

    pub fn bind_lanes(
        arguments: &mut Arguments<'_>,
        sink: &Sink,
        axes: &[usize],
        lanes: usize,
    ) -> Self {
        let callback = Hook::bind_lanes(arguments, &sink.callback, axes, lanes);
        Self { callback, target: Storage::bind(arguments, &sink.target, axes, lanes, true) }
    }

    /// Runs the callback on the result of each lane, and stores them.
    pub fn write_lanes(&self, at: &[Int], values: &[Datum]) {
        self.target.store_lanes(at, &self.callback.evaluate_lanes(at, |lane| Some(values[lane])));
    }

    /// Runs the callback. The coordinates must be in range even where the result is not `wanted`.
    pub fn prepare(&self, wanted: Bool, at: &[Int], value: impl Into<Datum>) -> Prepared {
        let value = self.callback.apply(at, value);
        Prepared { wanted, position: self.target.position(at), value }
    }

    pub fn commit(&self, results: impl IntoIterator<Item = Prepared>) {
        for Prepared { wanted, position, value } in results {
            when(wanted, || self.target.store(position, value));
        }
    }

    /// Runs the callback on one result and stores it.
    pub fn write(&self, at: &[Int], value: impl Into<Datum>) {
        self.commit([self.prepare(Bool::TRUE, at, value)]);
    }
}
