//! The state of a CPU device, which every operation borrows.

use gridwave_hal::{Cache, Handle, Properties, Result};
use smallvec::SmallVec;

use crate::memory::Heap;

/// The time that one thread takes for each term and axis of a direct sum.
const TERM_NANOSECONDS: f64 = 5.0;
/// In bytes. No vector needs to be aligned in a caller's array.
const LARGEST_ELEMENT: usize = 16;
/// Bounds the tables that no plan holds.
const MAX_TABLE_BYTES: usize = 128 << 20;

/// The numbers that determine some tables.
pub(crate) type TableKey = SmallVec<[u64; 5]>;

/// The host's processors and memory, as a device.
pub struct Cpu {
    pub(crate) properties: Properties,
    pub(crate) heap: Heap,
    /// The tables of recent 1-D FFTs and small NUFFTs.
    pub(crate) tables: Cache<TableKey, Handle>,
}

impl Cpu {
    /// A device with a memory pool and caches of its own. All such devices share their threads.
    pub fn new() -> Self {
        let product = format!("{} CPU", std::env::consts::ARCH);
        let properties = Properties {
            product,
            max_arrays: usize::MAX,
            alignment: LARGEST_ELEMENT,
            f64: true,
            fast_f64: true,
            matrix_units: false,
            i64: true,
            term_nanoseconds: TERM_NANOSECONDS,
        };
        let heap = Heap::new();
        Self {
            properties,
            tables: Cache::ageing(MAX_TABLE_BYTES, heap.pool().clock())
                .mostly_within(MAX_TABLE_BYTES / 4),
            heap,
        }
    }

    /// The tables for `key`. If there are none, `make` gives them, and `bytes` their size.
    pub(crate) fn cached<T: Send + Sync + 'static>(
        &self,
        key: TableKey,
        make: impl FnOnce() -> Result<T>,
        bytes: impl FnOnce(&T) -> usize,
    ) -> Result<Handle> {
        self.tables.get_or_make(&key, || {
            let tables = make()?;
            let bytes = bytes(&tables);
            Ok((Handle::new(tables), bytes))
        })
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}
