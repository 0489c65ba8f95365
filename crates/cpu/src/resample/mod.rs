//! Reading an array between its entries.
//!
//! A task evaluates the coordinates of a block of results, and hands its rows to [`points`].

mod cells;
mod points;

use std::slice;

use gridwave_hal::resample::{MAX_RESAMPLED_AXES, Resampling};
use gridwave_hal::{Formula, Layout, Precision, Result, Shape, View};
use smallvec::SmallVec;

use self::cells::Cells;
use self::points::{PADDING, Points};
use crate::eval::{BLOCK, Evaluator, Extent, Patch, RegisterSize, Registers, merge_axes, unravel};
use crate::lanes::Real;
use crate::memory::{self, Scratch};
use crate::{Cpu, threads};

/// The results in a task: enough to hide its start, and few enough to share the work evenly.
const TASK: usize = 1 << 14;

pub(crate) fn resample(
    cpu: &Cpu,
    spec: &Resampling,
    source: &View,
    coordinates: &[Formula],
    target: &View,
) -> Result<()> {
    let job = Job::new(source, coordinates, target);
    match source.dtype.precision() {
        Some(Precision::Single) => {
            job.run(cpu, &Cells::<f32>::new(spec, source, coordinates.len()))
        }
        _ => job.run(cpu, &Cells::<f64>::new(spec, source, coordinates.len())),
    }
}

struct Job<'a> {
    coordinates: SmallVec<[Evaluator<'a>; MAX_RESAMPLED_AXES]>,
    /// Where each result's cells start in the source. It has the merged shape, of two axes or more.
    origins: Layout,
    target: &'a View,
    /// The rows and columns of a whole block, whose results follow each other.
    block: [usize; 2],
    /// The blocks along each axis.
    grid: Shape,
}

impl<'a> Job<'a> {
    fn new(source: &View, coordinates: &'a [Formula], target: &'a View) -> Self {
        let rank = target.layout.rank();
        let mut origins = source.layout.select(&Shape::from_iter(0..rank));
        let mut coordinates: SmallVec<_> = coordinates.iter().map(Evaluator::new).collect();
        let operands = coordinates.iter_mut().flat_map(Evaluator::layouts);
        let mut layouts: SmallVec<[_; 8]> = operands.chain([&mut origins]).collect();
        layouts.iter_mut().for_each(|layout| layout.insert_axis(0, 1, 0));
        let last = merge_axes(&mut layouts, 1..rank + 1).len();
        drop(layouts);

        let mut grid = origins.shape.clone();
        let columns = grid[last].min(BLOCK);
        let rows = grid[last - 1].min(BLOCK / columns);
        (grid[last - 1], grid[last]) =
            (grid[last - 1].div_ceil(rows), grid[last].div_ceil(columns));
        Self { coordinates, origins, target, block: [rows, columns], grid }
    }

    fn run<T: Real>(&self, cpu: &Cpu, cells: &Cells<T>) -> Result<()> {
        let blocks: usize = self.grid.iter().product();
        let per_task = TASK / (self.block[0] * self.block[1]);
        let sizes = self.coordinates.iter().map(Evaluator::register_size);
        let size = sizes.fold(RegisterSize::default(), RegisterSize::max);
        let new_workspace = || {
            let mut values = cpu.heap.scratch(MAX_RESAMPLED_AXES * (2 * BLOCK + PADDING))?;
            values.fill(T::zero());
            Ok((Registers::new(cpu, size)?, values))
        };
        let threads = threads::count_for(self.target.layout.len().saturating_mul(cells.rank()));
        threads::for_each(threads, (0..blocks).step_by(per_task), new_workspace, |own, first| {
            let numbers = first..blocks.min(first + per_task);
            numbers.for_each(|number| self.fill(cells, own, number));
        })
    }

    /// Computes the block that has this `number`, which no other thread is given.
    fn fill<T: Real>(
        &self,
        cells: &Cells<T>,
        (registers, values): &mut (Registers, Scratch<T>),
        number: usize,
    ) {
        let (Layout { shape, strides, offset }, parts) = (&self.origins, cells.parts);
        let mut corner = self.grid.clone();
        unravel(number, &self.grid, &mut corner);
        let [rows, columns] = [0, 1].map(|side| {
            let axis = shape.len() - 2 + side;
            corner[axis] *= self.block[side];
            Extent { axis, count: self.block[side].min(shape[axis] - corner[axis]) }
        });
        let block = Patch { corner, rows, columns };
        let mut lists = values.chunks_exact_mut(2 * BLOCK + PADDING);
        let coordinates = std::array::from_fn(|axis| {
            let list = lists.next().expect("there is a list for each axis");
            if let Some(evaluator) = self.coordinates.get(axis) {
                evaluator.read(registers, &block, list, columns.count);
                if parts == 2 {
                    (0..2 * block.len()).rev().for_each(|real| list[real] = list[real / 2]);
                }
            }
            &*list
        });

        let indices = || block.corner.iter().copied();
        let origin = offset + indices().zip(strides).map(|(i, s)| i as isize * s).sum::<isize>();
        let first = indices().zip(shape).fold(0, |position, (i, length)| position * length + i);
        let start =
            memory::start(&self.target.buffer, self.target.layout.span(), parts * size_of::<T>());
        // SAFETY: the block's results follow each other in the target, and are this thread's alone.
        let results = unsafe {
            let start = start.cast::<T>().add((self.target.layout.offset as usize + first) * parts);
            slice::from_raw_parts_mut(start, block.len() * parts)
        };
        let [origin, down, across] =
            [origin, strides[rows.axis], strides[columns.axis]].map(|step| step * parts as isize);
        let width = columns.count * parts;
        // SAFETY: the origins are those of the source's layout.
        unsafe { Points { cells, coordinates, width, origin, down, across }.read(results) };
    }
}
