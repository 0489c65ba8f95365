//! Shared memory through which a workgroup's points pass to their sorted places, one list after the other.

use gridwave_hal::Precision;

use super::sizes::Workgroup;
use crate::builder::{Int, Memory, Type, barrier, thread};

/// What the points have.
#[derive(Clone, Copy)]
pub enum List {
    Keys,
    Order,
    Offsets(usize),
}

pub struct Board {
    /// A plane for each word of an entry.
    pub words: Memory<Int>,
    len: usize,
    /// Those of the thread's points, before and after the sort.
    pub places: Vec<Int>,
}

impl Board {
    pub fn new(workgroup: Workgroup, precision: Precision) -> Self {
        let words = Memory::shared(Type::U32, workgroup.len() * precision.real().size() / 4);
        let places = (0..workgroup.depth).map(|step| thread() + step * workgroup.threads).collect();
        Self { words, len: workgroup.len(), places }
    }

    /// Moves the thread's points, which have these `keys` and so many axes, to their `slots`. `load` gives the
    /// words of one of them by its number, and `store` takes those of the one that then has its place. The whole
    /// workgroup calls this together.
    pub fn pass(
        &self,
        (keys, rank): (&[Int], usize),
        slots: &[Int],
        load: impl Fn(List, usize) -> Vec<Int>,
        mut store: impl FnMut(List, usize, &[Int]),
    ) {
        let lists = Vec::from_iter(
            [List::Keys, List::Order].into_iter().chain((0..rank).map(List::Offsets)),
        );
        let mut entries = Vec::from_iter(keys.iter().map(|&key| vec![key]));
        for (number, &list) in lists.iter().enumerate() {
            let words = entries[0].len();
            for (&slot, entry) in slots.iter().zip(&entries) {
                entry
                    .iter()
                    .enumerate()
                    .for_each(|(word, &own)| self.words.store(slot + word * self.len, own));
            }
            let next = lists.get(number + 1);
            entries = next
                .map_or(Vec::new(), |&next| (0..slots.len()).map(|own| load(next, own)).collect());
            barrier();
            for (own, &at) in self.places.iter().enumerate() {
                store(
                    list,
                    own,
                    &Vec::from_iter((0..words).map(|word| self.words.load(at + word * self.len))),
                );
            }
            next.into_iter().for_each(|_| barrier());
        }
    }
}
