//! Draws the particles of one band of radii.
//!
//! A workgroup scans a run of the particles and queues those of its band, so that no thread idles on
//! the others. Each thread then samples one and finds its sum. If it spans few cells the thread adds
//! them itself. Otherwise a warp of threads shares the cells, so that their additions coalesce.

use gridwave_hal::Result;
use gridwave_hal::scatter::SphKernel;

use super::band::{Band, Drawing, Members};
use super::sampling::{Line, Sampler, profile, sum, total};
use super::stage::{RECIPROCAL_BITS, Stage, Staged};
use crate::Gpu;
use crate::builder::{
    Bool, Int, Kernel, Memory, Real, Type, barrier, for_each, group, select, thread, when,
};
use crate::scatter::particles::Placement;
use crate::wide::Wide;

const THREADS: usize = 128;
/// The threads that share a wide particle. They need not run in step.
const WARP: usize = 32;
/// The most particles that a workgroup scans. More fill its rounds better, and take shared memory.
const QUEUE: usize = 1024;
/// The workgroups for each multiprocessor, below which they scan less to keep the device busy.
const GROUPS_PER_PROCESSOR: usize = 16;
/// The loop iterations that a scanned particle may cost a thread, by the number of axes.
const ITERATIONS: [usize; 3] = [1, 16, 500];

#[derive(Hash)]
struct Draw {
    kernel: SphKernel,
    divides: bool,
    members: Members,
    scanned: Int,
    axes: Vec<Sampler>,
    sums: Wide,
}

/// A cell of the part, as far as the outer axes have decided it.
#[derive(Clone, Copy)]
struct Cell {
    exists: Bool,
    /// Its number in C order.
    key: Int,
}

impl Cell {
    /// The cell `within` this one on the next `axis`, which exists only if it `is_inside` the part.
    fn descend(self, axis: &Placement, is_inside: Bool, within: Int) -> Self {
        Self { exists: self.exists & is_inside, key: self.key * axis.len + within }
    }
}

impl Kernel for Draw {
    const NAME: &str = "draw_particles";

    fn threads(&self) -> usize {
        THREADS
    }

    fn build(&self) {
        let (queue, queued) = self.scan();
        let stage = (!self.divides && self.axes.len() > 1)
            .then(|| Stage::new(THREADS, self.axes.len(), self.members.channels()));
        // WGSL takes a barrier only in a loop whose count is plainly the same for all threads.
        for_each(0, self.scanned, THREADS, |round| {
            when((round + thread()).lt(queued), || {
                let particle = queue.load(round + thread());
                let lines = self.lines(particle);
                let total = total(self.kernel, &lines);
                let amounts = Vec::from_iter(
                    self.members.amounts(particle).map(|(_, amount)| amount / total),
                );
                match &stage {
                    Some(stage) => stage.store(&lines, &self.axes, &amounts),
                    None => {
                        let whole = Cell { exists: Bool::TRUE, key: 0.into() };
                        self.add_alone(&lines, &mut Vec::new(), whole, &amounts)
                    }
                }
            });
            if let Some(stage) = &stage {
                barrier();
                for_each(thread() / WARP, (queued - round).min(THREADS), THREADS / WARP, |slot| {
                    self.add_as_warp(&stage.load(slot));
                });
                barrier();
            }
        });
    }
}

impl Draw {
    /// The workgroup's particles that have something to draw, and their number.
    fn scan(&self) -> (Memory<Int>, Int) {
        let [queue, len] = [QUEUE, 1].map(|len| Memory::<Int>::shared(Type::I32, len));
        when(thread().eq(0), || len.store(0, 0.into()));
        barrier();
        let start = group() * self.scanned;
        for_each(
            start + thread(),
            (start + self.scanned).min(self.members.cloud.count),
            THREADS,
            |particle| {
                let radius = self.members.cloud.radius(particle);
                when(self.members.is_in_band(radius), || {
                    let has_weight =
                        self.members.amounts(particle).fold(Bool::FALSE, |any, (has, _)| any | has);
                    when(has_weight & self.may_land(particle, radius), || {
                        queue.store(len.fetch_add(0, 1), particle)
                    });
                });
            },
        );
        barrier();
        (queue, len.load(0))
    }

    fn lines(&self, particle: Int) -> Vec<Line> {
        let (positions, radius) = self.members.geometry(particle);
        self.axes.iter().zip(positions).map(|(own, x)| own.line(x, radius, self.divides)).collect()
    }

    fn may_land(&self, particle: Int, radius: Real) -> Bool {
        self.axes.iter().enumerate().fold(Bool::TRUE, |all, (axis, own)| {
            let (cell, reach) = (
                own.placement.locate(self.members.cloud.position(particle, axis)).0,
                own.reach(radius),
            );
            all & own.placement.may_meet(cell - reach, reach * 2 + 1)
        })
    }

    fn add(&self, key: Int, share: Real, amounts: &[Real]) {
        let plane = self.axes.iter().fold(Int::from(1), |cells, axis| cells * axis.placement.len);
        for (channel, &amount) in amounts.iter().enumerate() {
            let units = amount * share;
            when(units.like(0.5).le(units.abs()), || {
                self.sums.add_real(plane * channel + key, units)
            });
        }
    }

    /// Walks the cells of the axes that `ranges` lacks, and adds up the samples in each.
    fn add_alone(&self, lines: &[Line], ranges: &mut Vec<[Int; 2]>, outer: Cell, amounts: &[Real]) {
        let Some(line) = lines.get(ranges.len()) else {
            let share = sum(self.kernel, lines, ranges, amounts[0].like(0.0));
            return when(outer.exists, || self.add(outer.key, share, amounts));
        };
        let (placement, last) = (&self.axes[ranges.len()].placement, line.first + line.count - 1);
        for_each(line.cell_of(line.first), line.cell_of(last) + 1, 1, |cell| {
            let start =
                |cell: Int| (cell - line.cell) * (Int::from(1) << line.halvings) - line.first;
            ranges.push([start(cell).max(0), start(cell + 1).min(line.count)]);
            let (is_inside, within) = placement.within(cell);
            self.add_alone(lines, ranges, outer.descend(placement, is_inside, within), amounts);
        });
    }

    /// Nearly every particle lies inside the part, and then needs no care for its edges.
    fn add_as_warp(&self, particle: &Staged) {
        let axes = self.axes.iter().zip(&particle.lines);
        let (holds, starts): (Vec<_>, Vec<_>) =
            axes.map(|(axis, line)| axis.placement.holds(line.cell, line.count)).unzip();
        let is_inside = holds.into_iter().fold(Bool::TRUE, |all, holds| all & holds);
        when(is_inside, || self.walk(particle, |axis, after| (Bool::TRUE, starts[axis] + after)));
        when(!is_inside, || {
            self.walk(particle, |axis, after| {
                self.axes[axis].placement.within(particle.lines[axis].cell + after)
            });
        });
    }

    /// The warp walks the last two axes in C order, and any first one plane by plane. `place` tells
    /// whether a sample on an axis is in the part, and where.
    fn walk(
        &self,
        Staged { lines, reciprocal, amounts }: &Staged,
        place: impl Fn(usize, Int) -> (Bool, Int),
    ) {
        let (zero, rank) = (amounts[0].like(0.0), lines.len());
        let (rows, columns) = (&lines[rank - 2], &lines[rank - 1]);
        let descend = |axis: usize, after: Int, outer: Cell| {
            let (is_inside, within) = place(axis, after);
            outer.descend(&self.axes[axis].placement, is_inside, within)
        };
        let add_plane = |outer: Real, key: Int| {
            for_each(thread() % WARP, rows.count * columns.count, WARP, |number| {
                let row = (number * *reciprocal) >> RECIPROCAL_BITS;
                let column = number - row * columns.count;
                let share = profile(self.kernel, outer + rows.square(row) + columns.square(column));
                let plane = Cell { exists: Bool::TRUE, key };
                let Cell { exists, key } = descend(rank - 1, column, descend(rank - 2, row, plane));
                self.add(key, select(exists, share, zero), amounts);
            });
        };
        if rank == 2 {
            return add_plane(zero, 0.into());
        }
        for_each(0, lines[0].count, 1, |plane| {
            let (exists, key) = place(0, plane);
            when(exists, || add_plane(lines[0].square(plane), key));
        });
    }
}

pub fn draw(gpu: &Gpu, drawing: &Drawing<'_>, band: &Band) -> Result<()> {
    let (device, count, rank) = (gpu.capabilities(), drawing.cloud.range.len(), drawing.part.len());
    let busy = (count / (device.processors * GROUPS_PER_PROCESSOR)).clamp(WARP, QUEUE);
    let scanned = busy.min(device.max_iterations / ITERATIONS[rank - 1]);
    let mut arguments = gpu.arguments();
    arguments.expect_turns(scanned * ITERATIONS[rank - 1]);
    let kernel = Draw {
        axes: drawing.samplers(&mut arguments),
        kernel: drawing.kernel,
        divides: band.divides,
        members: drawing.members(&mut arguments, band),
        scanned: arguments.index(scanned),
        sums: Wide::bind(&mut arguments, drawing.sums),
    };
    gpu.launch(kernel, arguments, count.div_ceil(scanned))
}
