//! Products of small matrices, which the threads of a [`warp`] hold between them.
//!
//! The left factor has 16 rows and the right one 8 columns. The threads form 8 quads. Quad `q` holds
//! the rows `q` and `q + 8` of the left factor and of the product, and the column `q` of the right factor.
//! Each of its 4 members holds a packet of the terms of those, and 2 columns of the product.
//!
//! Matrix units take no `f32`. Each is therefore split into two `f16`, and three products of those
//! recover all but about one bit. The caller keeps the magnitudes under 2^16, and each is rounded to a
//! multiple of 2^-24.

use smallvec::SmallVec;

use super::ir::{Lanes, Origin, Statement, Type, Value};
use super::recorder::{capabilities, emit, lanes_of, register};
use super::{Int, Real, Traced, Var, for_each, warp};

pub const QUADS: usize = 8;
pub const MEMBERS: usize = 4;

/// The number of the thread's quad in its warp.
pub fn quad() -> Int {
    warp::lane() / MEMBERS
}

/// The thread's number in its quad.
pub fn member() -> Int {
    warp::lane() % MEMBERS
}

/// A thread's terms of one row or column, in the form that a matrix unit takes. It has as many reals as
/// they, but those in `f32` are only bits.
#[derive(Clone)]
pub struct Terms(pub SmallVec<[Real; 4]>);

impl Terms {
    pub fn new(packet: impl IntoIterator<Item = Real>) -> Self {
        let packet: SmallVec<[Real; 4]> = packet.into_iter().collect();
        if packet[0].ty() == Type::F64 || !capabilities().is_ptx() {
            return Self(packet);
        }
        let split = |pair: &[Real]| {
            let high = pair[0].halves_with(pair[1]);
            let low = (pair[0] - Real::from_half(high))
                .halves_with(pair[1] - Real::from_half(high >> 16));
            [high, low].map(Real::from_bits)
        };
        Self(packet.chunks(2).flat_map(split).collect())
    }
}

/// The `sums` plus the product, by row and then column. In `f32` each call also rounds its sums towards
/// zero three times, so a long sum is better kept apart.
pub fn multiply(rows: &[Terms; 2], column: &Terms, sums: [Real; 4]) -> [Real; 4] {
    let ty = sums[0].ty();
    if !capabilities().is_ptx() {
        return in_shared_memory(rows, column, sums);
    }
    let factors = |left: &[usize], right: &[usize]| -> [Lanes; 2] {
        let left = left.iter().flat_map(|&term| rows.each_ref().map(|row| row.0[term].0));
        [left.collect(), right.iter().map(|&term| column.0[term].0).collect()]
    };
    let (high, low) = (&[0, 2], &[1, 3]);
    let steps = match ty {
        // The small ones come first, and so lose nothing beside the large one.
        Type::F32 => vec![factors(low, high), factors(high, low), factors(high, high)],
        _ => vec![factors(&[0], &[0]), factors(&[1], &[1])],
    };
    steps.into_iter().fold(sums, |sums, [left, right]| {
        let register = register();
        emit(Statement::Multiply(register, [left, right, sums.lanes()]));
        lanes_of(Value { ty, origin: Origin::Register(register) })
    })
}

fn in_shared_memory(rows: &[Terms; 2], column: &Terms, sums: [Real; 4]) -> [Real; 4] {
    let (len, sums) = (column.0.len(), Var::new(sums));
    let shown = warp::show(&[&rows[0].0[..], &rows[1].0, &column.0].concat());
    for_each(0, MEMBERS, 1, |other| {
        let before = sums.get();
        sums.set(std::array::from_fn(|sum| {
            let (left, right) =
                (quad() * MEMBERS + other, (member() * 2 + sum % 2) * MEMBERS + other);
            let product = |term| shown(left, sum / 2 * len + term) * shown(right, 2 * len + term);
            (0..len).map(product).fold(before[sum], |total, term| total + term)
        }));
    });
    sums.get()
}
