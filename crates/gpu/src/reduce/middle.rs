//! What a median is, for both ways of finding it.

use crate::builder::{Bool, Int, Real, select};
use crate::order::Order;

/// Where the middle of a sorted series lies, given how many of its values are NaN.
pub struct Middle {
    /// The ranks of the two middle numbers, which are one if the count is odd.
    pub ranks: [Int; 2],
    is_nan: Bool,
}

impl Middle {
    /// Both counts are `U32`.
    pub fn new(terms: Int, numbers: Int, skips_nan: bool) -> Self {
        let is_nan = if skips_nan { numbers.eq(0) } else { numbers.lt(terms) };
        Self { ranks: [(numbers.max(1) - 1) >> 1, numbers >> 1], is_nan }
    }

    /// The median, from the `keys` at the ranks.
    pub fn median(&self, order: Order, keys: [Int; 2]) -> Real {
        let value = |key| order.value(select(self.is_nan, order.nan(), key)).real();
        let [low, high] = keys.map(value);
        let overflows = (low + high).is_infinite() & !low.is_infinite() & !high.is_infinite();
        select(overflows, low + (high - low) * 0.5, (low + high) * 0.5)
    }
}
