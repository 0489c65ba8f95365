//! One strip in a kernel.

use gridwave_hal::nufft::MAX_WIDTH;

use crate::builder::{Bool, Complex, Int, Memory, Real, group};
use crate::fft::{Entries, Halved, Schedule, Symmetry};
use crate::nufft::batch::Items;

/// The period of the table of weights across, and the highest strip. Both lengths of the grid are
/// multiples of this.
pub const RING: usize = MAX_WIDTH;

/// What both kernels know of their strip.
#[derive(Hash)]
pub struct Strip {
    pub schedule: Schedule,
    /// Where the modes lie in a row.
    pub modes: Entries,
    /// If the cells are real, and packed in pairs: their axis, and the sign of its transform.
    pub halved: Option<(Halved<Int>, Real)>,
    pub tables: Memory<Complex>,
    pub items: Items,
    /// The points in each set.
    pub count: Int,
    pub strips: Int,
    pub starts: Memory<Int>,
}

impl Strip {
    pub fn rows(&self) -> usize {
        self.schedule.geometry.extents[0]
    }

    pub fn columns(&self) -> usize {
        self.schedule.geometry.extents[1] * self.packed()
    }

    /// The cells in an element of the tile.
    pub fn packed(&self) -> usize {
        1 + usize::from(self.halved.is_some())
    }

    /// What `convert` makes of a row of real cells, by its symmetry and its sign.
    pub fn if_real(&self, convert: impl FnOnce(Symmetry<'_>, Real) -> Complex) -> Option<Complex> {
        let (lengths, tables) = ([self.schedule.geometry.extents[1].into()], self.tables);
        self.halved
            .map(|(halved, sign)| convert(Symmetry { lengths: &lengths, halved, tables }, sign))
    }

    /// The workgroup's item and strip. Workgroups that run together share a strip, so its points
    /// stay in the cache.
    pub fn locate(&self) -> (Int, Int) {
        (group() % self.items.flat.count, group() / self.items.flat.count)
    }

    /// Added to a sorted point, this gives its value in an array by item and point.
    pub fn first_value(&self) -> Int {
        let item = self.locate().0;
        (item - self.items.set(item)) * self.count
    }

    /// The first bin of the workgroup's strip, and of the strip before it.
    pub fn first_bins(&self) -> [Int; 2] {
        let (item, strip) = self.locate();
        let first_bin = |strip: Int| (self.items.set(item) * self.strips + strip) * self.columns();
        [strip, (strip + self.strips - 1).wrap(self.strips)].map(first_bin)
    }

    /// Whether the partial transform has the tile's element `at`, and its position there.
    pub fn partial(&self, at: &[Int]) -> (Bool, Int) {
        let ((item, strip), (exists, mode)) = (self.locate(), self.modes.entry(at[1]));
        (exists, ((item * self.strips + strip) * self.rows() + at[0]) * self.modes.len + mode)
    }
}
