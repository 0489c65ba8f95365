//! Brings a type 2's results into the caller's order in two steps, where that order is random.
//!
//! A scattered write to device memory costs a read and a write of a whole sector. So results first
//! go, in short runs, to the chunk of a scratch array that their index lies in. A second kernel
//! then shuffles one chunk after the other, within the cache.

use gridwave_hal::{Buffer, DType, Result};

use super::points::{Points, can_spare};
use crate::builder::{Int, Kernel, Memory, Type, global_thread, when};
use crate::sort::take_ticket;
use crate::{Gpu, backlog, clear};

/// The results that one chunk holds. Smaller chunks make shorter runs.
const CHUNK_BYTES: usize = 8 << 20;

/// The two steps, as a place in the scratch array for each point.
pub struct TwoStepPermutation {
    /// Where each sorted point's result waits.
    pub slots: Buffer,
    /// The same for each of the caller's points.
    pub places: Buffer,
}

impl TwoStepPermutation {
    /// Whether these `points` gain from two steps, and their plan has room for the lists and
    /// the scratch.
    pub fn suits(points: &Points) -> bool {
        let real = points.precision.real().size();
        let each = points.grid.cells.len() * (4 + real) + 3 * 4 + points.dtype.size();
        points.is_shuffled && can_spare(points.count, each)
    }

    pub fn new(gpu: &Gpu, points: &Points) -> Result<Self> {
        let (count, chunk_len) = (points.count, CHUNK_BYTES / points.dtype.size());
        let list = || gpu.scratch(DType::I32, &[count]).map(|list| list.buffer);
        let permutation = Self { slots: list()?, places: list()? };
        let taken = clear::zeros(gpu, DType::I32, &[count.div_ceil(chunk_len)])?;
        let mut arguments = gpu.arguments();
        let kernel = Assign {
            count: arguments.index(count),
            chunk_len,
            order: arguments.read(&points.order, Type::I32),
            taken: arguments.write(&taken.buffer, Type::I32),
            slots: arguments.write(&permutation.slots, Type::I32),
            places: arguments.write(&permutation.places, Type::I32),
        };
        gpu.launch_threads(kernel, arguments, count)?;
        // Other threads may use it at once.
        backlog::flush().map(|()| permutation)
    }
}

#[derive(Hash)]
struct Assign {
    count: Int,
    chunk_len: usize,
    order: Memory<Int>,
    /// The slots of each chunk that have been given out.
    taken: Memory<Int>,
    slots: Memory<Int>,
    places: Memory<Int>,
}

impl Kernel for Assign {
    const NAME: &str = "assign_slots";

    fn build(&self) {
        let point = global_thread(self.count);
        let (exists, index) = (point.lt(self.count), self.order.load(point.min(self.count - 1)));
        let chunk = index / self.chunk_len;
        let slot = chunk * self.chunk_len + take_ticket(self.taken, chunk, exists).number;
        when(exists, || {
            self.slots.store(point, slot);
            self.places.store(index, slot);
        });
    }
}
