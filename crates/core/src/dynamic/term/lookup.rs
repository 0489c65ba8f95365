//! The entries of a table, at indices that an expression computes.

use gridwave_hal::{BinaryOp, DType, Operand, Scalar};

use super::graph::Term;
use crate::Result;
use crate::dynamic::types::{INTEGER, require_type};
use crate::error::require;

/// What an index outside a table reads.
#[derive(Clone, Copy)]
pub enum Outside {
    /// A negative one counts from the end, and any other reads NaN.
    Void,
    /// The nearest entry.
    Clip,
    /// The entry a whole number of lengths away.
    Wrap,
}

impl Term {
    /// The entries of `table`, which is an array with one axis, at these integers.
    pub fn look_up(&self, table: &Self, outside: Outside) -> Result<Self> {
        require_type(self.dtype(), INTEGER)?;
        let lengths = 1..=i32::MAX as usize;
        let is_line = |(array, _): &(&Operand, _)| matches!(array.layout.shape[..], [n] if lengths.contains(&n));
        let found = table.as_array().filter(is_line);
        require!(
            found.is_some(),
            "the table must be an array with one axis, of 1 to 2^31 - 1 entries"
        );
        let (array, device) = found.expect("that was the check");
        let (length, zero) = (array.layout.shape[0] as f64, self.like(0.0));
        let entries = |index: &Self| index.cast(DType::U32).entries_of(array.clone(), device);
        if self.reach().is_within(0.0, length - 1.0) {
            return Ok(entries(self));
        }
        let last = self.like(length - 1.0);
        Ok(match outside {
            Outside::Clip => {
                entries(&self.binary(BinaryOp::Max, &zero).binary(BinaryOp::Min, &last))
            }
            Outside::Wrap => entries(&self.remainder(&self.like(length))),
            Outside::Void => {
                let index = self.binary(BinaryOp::Min, &zero) + length;
                let index = self.less(&zero).select(&index, self);
                if self.reach().is_within(-length, length - 1.0) {
                    return Ok(entries(&index));
                }
                require!(
                    table.dtype().precision().is_some(),
                    "the index may lie outside the table's {length} entries, and {} has no NaN to \
                     show that; clip or wrap the index",
                    table.dtype()
                );
                let is_outside = index.less(&zero).binary(BinaryOp::Or, &last.less(&index));
                let void = Self::scalar(Scalar::Real(f64::NAN), table.like(0.0).dtype());
                is_outside.select(&void.cast(table.dtype()), &entries(&index))
            }
        })
    }
}
