//! Exchanges between the neighbouring threads that a device runs together.
//!
//! A kernel relies on no more of them than [`threads`], which every subgroup of the device has.

use super::ir::{Expression, Type, Warp};
use super::recorder::{capabilities, fresh, module};
use super::{Complex, Int, Real, Traced};

/// The threads that can exchange values: a power of two, which may be 1. They start at a multiple of it.
pub fn threads() -> usize {
    capabilities().subgroup_threads.min(1 << module(|module| module.threads).trailing_zeros())
}

/// The `value` of the thread whose number differs in these `bits`, which are under [`threads`]. The whole
/// workgroup calls this together.
pub fn exchange(value: Int, bits: usize) -> Int {
    module(|module| module.has_exchanges = true);
    let word = |own: Int| {
        let expression = Expression::Warp(Warp::Exchange(bits), own.cast(Type::U32).value);
        Int::from_lanes(&[fresh(Type::U32, expression)])
    };
    let (own, ty) = (value.cast(value.ty().unsigned()), value.ty());
    match ty.size() {
        4 => word(own).cast(ty),
        _ => (word(own).cast(Type::U64) | word(own >> 32).cast(Type::U64) << 32).cast(ty),
    }
}

pub fn exchange_real(value: Real, bits: usize) -> Real {
    Real::from_bits(exchange(value.bits(), bits))
}

/// The sum of `value` over so many neighbouring `threads`, which are a power of two.
pub fn sum(value: Complex, threads: usize) -> Complex {
    let add = |sum: Real, bit: u32| {
        if sum.known().is_some() { sum * 2.0 } else { sum + exchange_real(sum, 1 << bit) }
    };
    let [re, im] = [value.re, value.im].map(|part| (0..threads.ilog2()).fold(part, add));
    Complex::new(re, im)
}
