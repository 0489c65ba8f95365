//! Brings each bin its items in two passes over memory, both of which move whole sectors.
//!
//! A workgroup takes a block of the items, sorts them by bin in shared memory, and stores them in the
//! block's own place: a shelf. Whoever takes a bin then collects its run from every shelf. Nothing is
//! counted beforehand, and an item that changes meanwhile can reach no other place.
//!
//! A shelf has [`MOST_RUNS`]. More bins form regions of that many, which share the runs, so a collector
//! must pass over the items of other bins. It visits only the shelves that have something of its region.

mod collect;
mod fill;
mod layout;

use gridwave_hal::{Buffer, DType, Result, View};

pub use self::collect::Collector;
pub use self::fill::{Filler, Item};
use self::layout::Shape;
pub use self::layout::{MOST_REGIONS, MOST_RUNS, PEAKS};
use crate::builder::Arguments;
use crate::{Capabilities, Gpu};

pub struct Shelves {
    shape: Shape,
    records: Buffer,
    runs: Buffer,
    /// It must be cleared before the shelves are filled.
    pub ledger: View,
}

impl Shelves {
    /// Whether a workgroup has room for a useful block of records with so many `words`.
    pub fn fit(device: &Capabilities, words: usize) -> bool {
        layout::depth(device, words) >= 2
    }

    /// For `count` records of 2 `words` or a multiple of 4.
    pub fn new(gpu: &Gpu, count: usize, words: usize, bins: usize) -> Result<Self> {
        let shape = Shape::new(gpu.capabilities(), count, words, bins);
        Ok(Self {
            records: gpu.buffer(4 * count * words)?,
            runs: gpu.buffer(4 * shape.shelves * shape.runs())?,
            ledger: gpu.scratch(DType::I32, &[shape.ledger_len()])?,
            shape,
        })
    }

    /// Also gives the workgroups to launch.
    pub fn filler(&self, arguments: &mut Arguments<'_>) -> (Filler, usize) {
        (
            Filler::new(self.shape.bind(
                arguments,
                [&self.records, &self.runs, &self.ledger.buffer],
                true,
            )),
            self.shape.shelves,
        )
    }

    /// The same. A bin with more items than `piece_len` is shared among several workgroups.
    pub fn collector(&self, arguments: &mut Arguments<'_>, piece_len: usize) -> (Collector, usize) {
        let bound =
            self.shape.bind(arguments, [&self.records, &self.runs, &self.ledger.buffer], false);
        let helpers = self.shape.count / piece_len;
        (
            Collector::new(bound, arguments.index(piece_len), arguments.index(helpers)),
            helpers + self.shape.bins,
        )
    }
}
