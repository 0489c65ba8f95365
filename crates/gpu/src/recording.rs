//! The launches of one operation as its host code makes them, and the scratch that they need.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::Arc;

use gridwave_hal::{Buffer, Error, Result, Slot};

use crate::Device;
use crate::check::{FLAGS, Subject};
use crate::compilation::Compilation;
use crate::device::GRANULE;
use crate::launch::Launch;
use crate::memory::bytes_of;

/// An operation while it is prepared. Its buffers are slots: first the arguments', then scratch.
#[derive(Default)]
pub struct Recording {
    /// The slots that are arguments.
    arguments: usize,
    /// The bytes of each array of scratch.
    scratch: Vec<usize>,
    pub steps: Vec<Step>,
    pub checkpoints: Vec<Checkpoint>,
    pub subject: Option<Subject>,
    /// [`crate::Gpu::is_careful`]
    pub is_careful: bool,
    /// Whether the host code has asked for data, so that its steps cannot be known in advance.
    pub needs_data: bool,
}

/// One launch of a prepared operation.
pub struct Step {
    pub kernel: Arc<Compilation>,
    pub launch: Launch,
}

/// A reading of the flags.
pub struct Checkpoint {
    /// The number of steps that may have raised them.
    pub after: usize,
    /// The number of steps that may be queued before they are known, unless all may.
    pub stop: Option<usize>,
}

/// All that a run does.
pub struct Steps {
    pub steps: Vec<Step>,
    pub checkpoints: Vec<Checkpoint>,
    /// That of the checks, if there are any.
    pub subject: Option<Subject>,
    /// The bytes of each block of scratch. Their slots follow those of the arguments, and that of any
    /// flags follows theirs.
    pub blocks: Vec<usize>,
}

/// Where an array of scratch lies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Place {
    block: usize,
    offset: usize,
}

/// The steps that use an array of scratch, from the first to the last.
type Life = Option<RangeInclusive<usize>>;

impl Recording {
    pub fn new(arguments: usize, is_careful: bool) -> Self {
        Self { arguments, is_careful, ..Self::default() }
    }

    pub fn scratch(&mut self, bytes: usize) -> Result<Buffer> {
        let rounded = bytes.max(1).checked_next_multiple_of(GRANULE);
        let bytes = rounded.ok_or_else(|| Error::out_of_memory(bytes))?;
        self.scratch.push(bytes);
        Ok(Buffer::Slot(Slot { number: self.arguments + self.scratch.len() - 1, bytes }))
    }

    /// Lays out the scratch.
    pub fn finish(self, device: &Device) -> Result<Steps> {
        let Self { arguments, scratch, mut steps, checkpoints, subject, .. } = self;
        let array_of = |buffer: &Buffer| match buffer {
            Buffer::Slot(slot) if *buffer != FLAGS => slot.number.checked_sub(arguments),
            _ => None,
        };
        let mut lives: Vec<Life> = vec![None; scratch.len()];
        for (step, Step { launch, .. }) in steps.iter().enumerate() {
            for array in launch.buffers.iter().filter_map(|bound| array_of(&bound.buffer)) {
                let first = lives[array].as_ref().map_or(step, |life| *life.start());
                lives[array] = Some(first..=step);
            }
        }
        let (mut places, mut blocks) = share_blocks(&scratch, &lives);
        let total = blocks.iter().fold(0_usize, |total, &bytes| total.saturating_add(bytes));
        if total > isize::MAX as usize {
            return Err(Error::out_of_memory(total));
        }
        if device.capabilities().binds_ranges_apart && blocks.len() > 1 {
            join_blocks(&mut places, &blocks);
            blocks = vec![total];
        }
        let slot_of = |Place { block, .. }| {
            Buffer::Slot(Slot { number: arguments + block, bytes: blocks[block] })
        };

        for bound in steps.iter_mut().flat_map(|step| &mut step.launch.buffers) {
            if let Some(place) = array_of(&bound.buffer).map(|array| places[array]) {
                bound.buffer = slot_of(place);
                bound.bytes = bound.bytes.start + place.offset..bound.bytes.end + place.offset;
            } else if bound.buffer == FLAGS {
                let (number, bytes) = (arguments + blocks.len(), bound.bytes.end);
                bound.buffer = Buffer::Slot(Slot { number, bytes });
            }
        }
        Ok(Steps { steps, checkpoints, subject, blocks })
    }
}

impl Steps {
    /// The memory that the steps keep alive: their own, and that of the tables they read.
    pub fn bytes(&self) -> usize {
        let mut tables: Vec<&Buffer> = Vec::new();
        for bound in self.steps.iter().flat_map(|step| &step.launch.buffers) {
            if !matches!(bound.buffer, Buffer::Slot(_)) && !tables.contains(&&bound.buffer) {
                tables.push(&bound.buffer);
            }
        }
        size_of_val(&self.steps[..]) + tables.into_iter().map(bytes_of).sum::<usize>()
    }
}

/// Gives each array a block that no other uses during its life, and the bytes of each block. The
/// largest arrays choose first, so that no block has to grow.
fn share_blocks(sizes: &[usize], lives: &[Life]) -> (Vec<Place>, Vec<usize>) {
    let mut order =
        Vec::from_iter(lives.iter().enumerate().filter_map(|(i, l)| Some((i, l.as_ref()?))));
    order.sort_by_key(|&(array, _)| Reverse(sizes[array]));
    let (mut places, mut blocks) = (vec![Place::default(); sizes.len()], Vec::new());
    let mut tenants: Vec<Vec<&RangeInclusive<usize>>> = Vec::new();
    for (array, life) in order {
        let is_apart = |other: &&RangeInclusive<usize>| {
            other.end() < life.start() || life.end() < other.start()
        };
        let free = tenants.iter().rposition(|lives| lives.iter().all(is_apart));
        let block = free.unwrap_or_else(|| {
            blocks.push(sizes[array]);
            tenants.push(Vec::new());
            blocks.len() - 1
        });
        tenants[block].push(life);
        places[array].block = block;
    }
    (places, blocks)
}

/// Moves the blocks into one, so that a run makes one request for memory.
fn join_blocks(places: &mut [Place], blocks: &[usize]) {
    for place in places {
        *place = Place { block: 0, offset: blocks[..place.block].iter().sum() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_share_a_block_only_if_no_step_needs_both() {
        let sizes = [256, 1024, 512, 1024, 4096];
        let lives = [Some(0..=3), Some(0..=1), Some(1..=2), Some(2..=3), None];
        let (mut places, blocks) = share_blocks(&sizes, &lives);
        assert_eq!(blocks, [1024, 512, 256]);
        join_blocks(&mut places, &blocks);
        assert_eq!(Vec::from_iter(places[..4].iter().map(|at| at.offset)), [1536, 0, 1024, 0]);
    }
}
