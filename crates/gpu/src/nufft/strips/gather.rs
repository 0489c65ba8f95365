//! Type 1 on a strip: each thread adds up one column of it, and the rows are then transformed.

use super::Strip;
use crate::builder::{Complex, Int, Kernel, Memory, Packets, Real, Var, for_each, select, when};
use crate::fft::{Distribution, Tile, apply_transforms};

#[derive(Hash)]
pub struct Gather {
    pub(super) strip: Strip,
    pub width: usize,
    pub count: Int,
    pub across: Memory<Real>,
    pub down: Packets,
    /// By item and sorted point.
    pub values: Memory<Complex>,
    pub partial: Memory<Complex>,
}

/// The points of one strip that touch a column. They are neighbours in the sorted list, but for a
/// wrap at the strip's end.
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

impl Kernel for Gather {
    const NAME: &str = "gather_strips";

    fn threads(&self) -> usize {
        self.strip.pass.geometry.threads
    }

    fn residents(&self) -> usize {
        self.strip.pass.geometry.residents
    }

    fn build(&self) {
        let Strip { ref pass, tables, .. } = self.strip;
        let columns =
            Distribution { dimension: 0, radix: self.strip.rows(), span: 1, across: false };
        let mut tile = Tile::new(&pass.geometry, columns, |group| self.column(group.first[1]));
        apply_transforms(pass, &mut tile, tables, |_, _| {});
        for group in &tile.groups {
            when(group.is_active, || {
                for (at, &value) in tile.distribution.members(group).zip(&group.values) {
                    let (is_mode, position) = self.strip.partial(pass.output.sides[0], &at);
                    when(is_mode, || self.partial.store(position, value));
                }
            });
        }
    }
}

impl Gather {
    fn run(&self, first_bin: Int, column: Int) -> Run {
        let (starts, columns) = (self.strip.starts, self.strip.columns());
        let strip_start = starts.load(first_bin);
        let strip_len = starts.load(first_bin + columns) - strip_start;
        let start = starts.load(first_bin + (column + (columns + 1 - self.width)).wrap(columns));
        let first = select(column.lt(self.width - 1), start - strip_len, start);
        Run { first, len: starts.load(first_bin + column + 1) - first, strip_start, strip_len }
    }

    /// The strip's cells in `column`. One loop takes the points of this strip and then those of the
    /// one before, so that a warp waits only once for its longest list.
    fn column(&self, column: Int) -> Vec<Complex> {
        let (rows, precision) = (self.strip.rows(), self.strip.pass.geometry.precision);
        let [own, before] = self.strip.first_bins().map(|first_bin| self.run(first_bin, column));
        let first_value = self.strip.locate().0 * self.count;
        let sums: Vec<_> = (0..rows).map(|_| Var::new(Complex::zero(precision))).collect();
        for_each(0, own.len + before.len, 1, |step| {
            let is_own = step.lt(own.len);
            let point = select(is_own, own.point(step), before.point(step - own.len));
            let value = self.values.load(first_value + point)
                * self.across.load(point * rows + column % rows);
            let half = point * 2 + select(is_own, Int::from(0), Int::from(1));
            let weights = self.down.load(half * Packets::needed(precision, rows), rows);
            for (sum, weight) in sums.iter().zip(weights) {
                sum.add(value * weight);
            }
        });
        sums.iter().map(Var::get).collect()
    }
}
