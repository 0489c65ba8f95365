//! What each pairwise reduction keeps of its terms, and how two such states become one.

use gridwave_hal::{BinaryOp, DType, Extreme, Precision};

use crate::builder::{Arguments, Bool, Int, Real, Traced, Type, select};
use crate::hooks::Datum;
use crate::order::Order;

/// A way to merge terms in any grouping.
pub trait Rule {
    /// Its lanes have one type.
    type State: Traced;

    /// The state of no terms.
    fn empty(&self) -> Self::State;
    /// The state of the one term at `position`.
    fn single(&self, term: Datum, position: Int) -> Self::State;
    fn merge(&self, a: Self::State, b: Self::State) -> Self::State;
    fn result(&self, state: Self::State) -> Datum;
}

pub struct Sum<T> {
    pub dtype: DType,
    pub typed: fn(Datum) -> T,
}

impl<T: Traced + Into<Datum>> Rule for Sum<T> {
    type State = T;

    fn empty(&self) -> T {
        (self.typed)(Datum::zero(self.dtype))
    }

    fn single(&self, term: Datum, _: Int) -> T {
        (self.typed)(term)
    }

    fn merge(&self, a: T, b: T) -> T {
        (self.typed)(a.into().binary(BinaryOp::Add, b.into()))
    }

    fn result(&self, total: T) -> Datum {
        total.into()
    }
}

/// Sums the squares at three scales, of which at least one stays in range.
#[derive(Clone, Copy, Hash)]
pub struct Norm {
    /// A large power of two and its inverse. As constants, a compiler might square them first.
    scales: [Real; 2],
}

impl Norm {
    pub fn bind(arguments: &mut Arguments<'_>, precision: Precision) -> Self {
        let exponent = if precision == Precision::Single { 86 } else { 600 };
        Self { scales: [exponent, -exponent].map(|e| arguments.real(precision, 2_f64.powi(e))) }
    }
}

impl Rule for Norm {
    /// The sums for small, ordinary and large terms, and a lane that fills the vector.
    type State = [Real; 4];

    fn empty(&self) -> [Real; 4] {
        [self.scales[0].like(0.0); 4]
    }

    fn single(&self, term: Datum, _: Int) -> [Real; 4] {
        let [up, down] = self.scales;
        [up, up.like(1.0), down, up.like(0.0)].map(|scale| {
            let scaled = term.complex() * scale;
            scaled.re * scaled.re + scaled.im * scaled.im
        })
    }

    fn merge(&self, a: [Real; 4], b: [Real; 4]) -> [Real; 4] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }

    fn result(&self, [small, ordinary, large, _]: [Real; 4]) -> Datum {
        let [up, down] = self.scales;
        let range = if up.ty() == Type::F32 { 90 } else { 800 };
        let is_under = |exponent| ordinary.magnitude().lt(up.like(2_f64.powi(exponent)).bits());
        let chosen = select(is_under(range), [ordinary, up.like(1.0)], [large, up]);
        let [squares, scale] = select(is_under(-range), [small, down], chosen);
        (squares.sqrt() * scale).into()
    }
}

/// The value whose key is greatest.
pub struct Best(pub Order);

impl Best {
    pub fn new(dtype: DType, extreme: Extreme) -> Self {
        Self(Order { dtype, is_reversed: extreme == Extreme::Least })
    }
}

impl Rule for Best {
    type State = Int;

    fn empty(&self) -> Int {
        Int::constant(self.0.key_type(), 0)
    }

    fn single(&self, term: Datum, _: Int) -> Int {
        self.0.key(term)
    }

    fn merge(&self, a: Int, b: Int) -> Int {
        a.max(b)
    }

    fn result(&self, key: Int) -> Datum {
        self.0.value(key)
    }
}

/// The first position of that value.
pub struct FirstBest {
    pub best: Best,
    /// The type in which positions are counted, and that of the result.
    pub counting: Type,
    pub index: DType,
}

impl FirstBest {
    fn lane_type(&self) -> Type {
        if self.counting.size() == 8 { Type::U64 } else { self.best.0.key_type() }
    }
}

impl Rule for FirstBest {
    /// A key and its position.
    type State = [Int; 2];

    fn empty(&self) -> [Int; 2] {
        [0, -1].map(|value| Int::constant(self.lane_type(), value))
    }

    fn single(&self, term: Datum, position: Int) -> [Int; 2] {
        let key = match term {
            // Zeros of both signs tie.
            Datum::Real(real) => {
                let zero = self.best.0.key(real.like(0.0).into());
                select(real.is_zero(), zero, self.best.0.key(term))
            }
            _ => self.best.0.key(term),
        };
        [key, position].map(|lane| lane.cast(self.lane_type()))
    }

    fn merge(&self, a: [Int; 2], b: [Int; 2]) -> [Int; 2] {
        let is_better: Bool = a[0].lt(b[0]) | (a[0].eq(b[0]) & b[1].lt(a[1]));
        select(is_better, b, a)
    }

    fn result(&self, [_, position]: [Int; 2]) -> Datum {
        Datum::Int(position).cast(self.index)
    }
}
