//! The arguments of a scatter of rows.

use gridwave_hal::scatter::{Bins, Combine, ScatterSpec};
use gridwave_hal::{Formula, View};

use crate::Gpu;
use crate::hooks::{can_bind, can_bind_all};

/// Every array can be bound whole, and no value is complex.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub gpu: &'a Gpu<'a>,
    pub spec: ScatterSpec,
    pub bins: &'a Bins,
    pub values: &'a Formula,
    pub target: &'a View,
}

impl<'a> Rows<'a> {
    /// The scatter as one of rows, if it is one.
    pub fn new(
        gpu: &'a Gpu<'a>,
        spec: &ScatterSpec,
        bins: &'a Bins,
        values: &'a Formula,
        target: &'a View,
    ) -> Option<Self> {
        let (device, dtype, rows) =
            (gpu.capabilities(), values.dtype(), Self { gpu, spec: *spec, bins, values, target });
        // The exact mean of integers needs a wider sum.
        let is_plain =
            !dtype.is_complex() && (spec.combine != Combine::Mean || dtype.precision().is_some());
        let is_bindable = can_bind_all(device, &[&bins.index, values])
            && can_bind(device, &target.layout, target.dtype);
        let is_countable = rows.len().max(rows.size()) <= crate::sort::MAX_COUNT;
        (bins.picks_rows() && is_plain && is_bindable && is_countable).then_some(rows)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.shape[self.bins.axis]
    }

    /// The number of bins for them.
    pub fn size(&self) -> usize {
        self.target.layout.shape[self.bins.axis]
    }

    /// The values in a row.
    pub fn width(&self) -> usize {
        self.target.layout.len() / self.size()
    }

    /// Those of them that lie together in the target.
    pub fn run(&self) -> usize {
        self.width().min(self.target.layout.strides[self.bins.axis].unsigned_abs().max(1))
    }
}
