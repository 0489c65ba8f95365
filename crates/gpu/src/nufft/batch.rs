//! The items of a batch in a kernel: their coordinates, their sets of points, and sub-batches.
//!
//! A sub-batch is a few neighbouring items with one set of points, which share the work of
//! weighing them.

use gridwave_hal::{Layout, Shape};

use crate::builder::{Arguments, Bool, Int};
use crate::hooks::{Coordinates, Flat, Place};

/// A batch on the host.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Has the batch's shape, and gives each item's set.
    pub sets: &'a Layout,
    /// Whether the plan has more than one.
    pub has_sets: bool,
    /// If the only item's grid cannot be bound: the first of the cells that the launch has, and the number of all.
    pub section: Option<[usize; 2]>,
}

impl Batch<'_> {
    pub fn len(&self) -> usize {
        self.sets.len()
    }

    /// How many neighbouring items always have one set.
    pub fn run(&self) -> usize {
        let axes = self.sets.shape.iter().zip(&self.sets.strides).rev();
        axes.take_while(|&(&length, &stride)| length == 1 || stride == 0).map(|(n, _)| n).product()
    }

    /// The number of sub-batches of `size` items.
    pub fn sub_batches(&self, size: usize) -> usize {
        self.len() / self.run() * self.run().div_ceil(size)
    }
}

#[derive(Hash)]
pub struct Items {
    pub flat: Flat,
    sets: Option<Place>,
}

impl Items {
    /// Also gives the axes to bind `layouts` along, whose last is that of the points.
    pub fn bind(
        arguments: &mut Arguments<'_>,
        batch: Batch<'_>,
        layouts: &[&Layout],
    ) -> (Self, Shape) {
        let (rank, layouts) = (batch.sets.rank(), [layouts, &[batch.sets]].concat());
        let (flat, _, mut axes) = Flat::bind(arguments, &batch.sets.shape, 0..rank, &layouts);
        let sets = batch.has_sets.then(|| Place::bind(arguments, batch.sets, &axes));
        axes.push(rank);
        (Self { flat, sets }, axes)
    }

    pub fn set(&self, item: Int) -> Int {
        self.sets.as_ref().map_or(0.into(), |sets| sets.position(&self.flat.coordinates(item)))
    }

    /// The coordinates of an item's value at `point`.
    pub fn at(&self, item: Int, point: Int) -> Coordinates {
        self.flat.coordinates(item).into_iter().chain([point]).collect()
    }
}

#[derive(Hash)]
pub struct SubBatches {
    size: Int,
    /// [`Batch::run`], and the sub-batches that cover it, unless each item is on its own.
    runs: Option<[Int; 2]>,
}

impl SubBatches {
    pub fn bind(arguments: &mut Arguments<'_>, batch: Batch<'_>, size: usize) -> Self {
        let counts = [batch.run(), batch.run().div_ceil(size)];
        let runs = (size > 1).then(|| counts.map(|count| arguments.index(count)));
        Self { size: if size > 1 { arguments.index(size) } else { 1.into() }, runs }
    }

    /// The first item of `sub_batch`, and its number of items.
    pub fn locate(&self, sub_batch: Int) -> (Int, Int) {
        let Some([run, sub_batches]) = self.runs else { return (sub_batch, self.size) };
        let within = sub_batch % sub_batches * self.size;
        (sub_batch / sub_batches * run + within, (run - within).min(self.size))
    }

    /// The item of a sub-batch's `member`, or else its last, and whether there is such a member.
    pub fn member(&self, sub_batch: Int, member: usize) -> (Int, Bool) {
        let (first, len) = self.locate(sub_batch);
        match member {
            0 => (first, Bool::TRUE),
            _ => (first + (len - 1).min(member), Int::from(member).lt(len)),
        }
    }
}
