//! Type 2 on a strip: its rows are transformed, and each thread then takes a point's share of it.

use super::strip::Strip;
use crate::builder::{Complex, Int, Kernel, Memory, Real, Var, for_each, select, thread, when};
use crate::fft::{Parked, Tile};
use crate::nufft::grid::Cells;
use crate::nufft::points::Sorted;

#[derive(Hash)]
pub struct Sample {
    pub strip: Strip,
    pub points: Sorted,
    pub partial: Memory<Complex>,
    /// By item and sorted point: the share of the point's own strip, and that of the next.
    pub parts: [Cells; 2],
}

impl Kernel for Sample {
    const NAME: &str = "sample_strips";

    fn threads(&self) -> usize {
        self.strip.schedule.geometry.threads
    }

    fn residents(&self) -> usize {
        self.strip.schedule.geometry.residents
    }

    fn build(&self) {
        let Strip { ref schedule, tables, starts, .. } = self.strip;
        let mut tile = Tile::load(&schedule.geometry, schedule.loading(), |at| {
            let mode = |slot: &[Int]| {
                let (is_mode, position) = self.strip.partial(&[at[0], slot[0]]);
                select(is_mode, self.partial.load(position), Complex::zero(self.points.precision))
            };
            let packed = self.strip.if_real(|real, sign| real.pack(&mode, &at[1..], sign));
            packed.unwrap_or_else(|| mode(&at[1..]))
        });
        schedule.apply(&mut tile, tables, |_, _| {});
        let cells = tile.park();

        let ends = |bin: Int| [starts.load(bin), starts.load(bin + self.strip.columns())];
        let [[own_start, own_end], [start_before, end_before]] = self.strip.first_bins().map(ends);
        let own_len = own_end - own_start;
        let first_value = self.strip.first_value();
        for_each(thread(), own_len + end_before - start_before, self.threads(), |step| {
            let is_own = step.lt(own_len);
            let point = select(is_own, own_start + step, start_before + step - own_len);
            let row = self.points.cell(point, 0) % self.strip.rows();
            let share = self.share(&cells, point, select(is_own, row, row - self.strip.rows()));
            when(is_own, || self.parts[0].store(first_value + point, share));
            when(!is_own, || self.parts[1].store(first_value + point, share));
        });
    }
}

impl Sample {
    /// The part of `point`'s sum that lies in the strip, where its kernel starts at `first_row`.
    fn share(&self, cells: &Parked, point: Int, first_row: Int) -> Complex {
        let zero = Complex::zero(self.points.precision);
        let (first, packed) = (self.points.cell(point, 1), self.strip.packed());
        let across = self.across(point);
        let column = |step: usize| (first / packed + step).wrap(self.strip.columns() / packed);
        let columns: Vec<_> = (0..across.len()).map(column).collect();
        let total = Var::new(zero);
        for (step, weight) in self.points.weights(point, 0).into_iter().enumerate() {
            let row = first_row + step;
            when(!row.lt(0) & row.lt(self.strip.rows()), || {
                let terms = columns.iter().zip(&across).map(|(&column, &[re, im])| {
                    let cell = cells.at(&[row, column]);
                    Complex::new(cell.re * re, cell.im * im)
                });
                total.add(terms.fold(zero, |sum, term| sum + term) * weight);
            });
        }
        let total = total.get();
        if packed > 1 { (total.re + total.im).into() } else { total }
    }

    /// The weights of both parts of each element that `point` touches in a row of the tile.
    fn across(&self, point: Int) -> Vec<[Real; 2]> {
        let weights = self.points.weights(point, 1);
        if self.strip.halved.is_none() {
            return weights.into_iter().map(|weight| [weight; 2]).collect();
        }
        let is_odd = (self.points.cell(point, 1) % 2).eq(1);
        let padding = [weights[0].like(0.0)];
        let padded = [&padding[..], &weights, &padding, &padding].concat();
        let weight = |cell: usize| select(is_odd, padded[cell], padded[cell + 1]);
        (0..=weights.len() / 2).map(|pair| [weight(2 * pair), weight(2 * pair + 1)]).collect()
    }
}
