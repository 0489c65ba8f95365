//! Type 1 on a strip: each thread adds up a few columns of it, and the rows are then transformed.

use smallvec::smallvec;

use super::strip::{RING, Strip};
use crate::builder::{
    Bool, Complex, Int, Kernel, Memory, Packets, Var, for_each, select, thread, when,
};
use crate::fft::{Distribution, Group, Tile};
use crate::nufft::grid::Cells;

#[derive(Hash)]
pub struct Spread {
    pub strip: Strip,
    pub width: usize,
    /// The neighbouring columns that a thread adds up together, sharing each point's loads.
    pub columns: usize,
    pub across: Packets,
    pub down: Packets,
    /// By item and sorted point.
    pub values: Cells,
    pub partial: Memory<Complex>,
}

/// The points of one strip that touch some columns. They are neighbours in the sorted list, but for
/// a wrap at the strip's end.
struct Run {
    /// The first of them, counted backwards from the strip's start if they wrap.
    first: Int,
    len: Int,
    strip_start: Int,
    strip_len: Int,
}

impl Run {
    fn point(&self, step: Int) -> Int {
        let point = self.first + step;
        select(point.lt(self.strip_start), point + self.strip_len, point)
    }
}

impl Kernel for Spread {
    const NAME: &str = "spread_strips";

    fn threads(&self) -> usize {
        self.strip.schedule.geometry.threads
    }

    fn residents(&self) -> usize {
        self.strip.schedule.geometry.residents
    }

    fn build(&self) {
        let Strip { ref schedule, tables, .. } = self.strip;
        let mut tile =
            if schedule.geometry.exchanges_parts { self.held() } else { self.assembled() };
        schedule.apply(&mut tile, tables, |_, _| {});
        let packed = self.strip.halved.map(|_| tile.park());
        for group in &tile.groups {
            when(group.is_active, || {
                for (at, &value) in tile.distribution.members(group).zip(&group.values) {
                    let (is_mode, position) = self.strip.partial(&at);
                    let row = |slot: &[Int]| {
                        packed.as_ref().map_or(value, |tile| tile.at(&[at[0], slot[0]]))
                    };
                    when(is_mode, || {
                        let mode =
                            self.strip.if_real(|real, sign| real.unpack(&row, &at[1..], sign));
                        self.partial.store(position, mode.unwrap_or(value));
                    });
                }
            });
        }
    }
}

impl Spread {
    fn assembled(&self) -> Tile<'_> {
        let (schedule, packed) = (&self.strip.schedule, self.strip.packed());
        Tile::assemble(&schedule.geometry, schedule.loading(), |cells| {
            for_each(thread(), self.strip.columns() / self.columns, self.threads(), |number| {
                let column = number * self.columns;
                for (step, sums) in self.sums(column, Bool::TRUE).into_iter().enumerate() {
                    for (row, sum) in sums.into_iter().enumerate() {
                        cells.put(&[row.into(), column / packed + step], sum);
                    }
                }
            });
        })
    }

    /// The same where there are threads enough to hold the strip, so that shared memory need not.
    fn held(&self) -> Tile<'_> {
        let count = self.strip.columns() / self.columns;
        let (is_active, column) = (thread().lt(count), thread().min(count - 1) * self.columns);
        let sums = self.sums(column, is_active);
        let row = |row: usize| Group {
            is_active,
            first: smallvec![row.into(), column],
            values: sums.iter().map(|column| column[row]).collect(),
        };
        let runs = Distribution { dimension: 1, radix: self.columns, span: 1, across: false };
        Tile::holding(
            &self.strip.schedule.geometry,
            runs,
            (0..self.strip.rows()).map(row).collect(),
        )
    }

    fn run(&self, first_bin: Int, column: Int) -> Run {
        let (starts, bins) = (self.strip.starts, self.strip.columns());
        let strip_start = starts.load(first_bin);
        let strip_len = starts.load(first_bin + bins) - strip_start;
        let start = starts.load(first_bin + (column + (bins + 1 - self.width)).wrap(bins));
        let first = select(column.lt(self.width - 1), start - strip_len, start);
        let len = starts.load(first_bin + column + self.columns) - first;
        Run { first, len, strip_start, strip_len }
    }

    /// The rows of each of the tile's columns from the strip's `column` on, if they are `wanted`. One loop takes the
    /// points of this strip and then those of the one before, so that a warp waits only once for its longest list.
    fn sums(&self, column: Int, wanted: Bool) -> Vec<Vec<Complex>> {
        let (rows, precision) = (self.strip.rows(), self.strip.schedule.geometry.precision);
        let [own, before] = self.strip.first_bins().map(|first_bin| self.run(first_bin, column));
        let (first_value, packed) = (self.strip.first_value(), self.strip.packed());
        let zeros = |_| (0..rows).map(|_| Var::new(Complex::zero(precision))).collect();
        let sums: Vec<Vec<_>> = (0..self.columns / packed).map(zeros).collect();
        for_each(0, select(wanted, own.len + before.len, 0.into()), 1, |step| {
            let is_own = step.lt(own.len);
            let point = select(is_own, own.point(step), before.point(step - own.len));
            let value = self.values.load(first_value + point);
            let across = self.across.load(point * RING + column % RING, self.columns);
            let half = point * 2 + select(is_own, Int::from(0), Int::from(1));
            let down = self.down.load(half * rows, rows);
            for (sums, weights) in sums.iter().zip(across.chunks(packed)) {
                let value = match *weights {
                    [even, odd] => Complex::new(even, odd) * value.re,
                    _ => value * weights[0],
                };
                for (sum, &weight) in sums.iter().zip(&down) {
                    sum.add(value * weight);
                }
            }
        });
        sums.iter().map(|column| column.iter().map(Var::get).collect()).collect()
    }
}
