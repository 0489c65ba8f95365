//! Spreads values: the window adds them up, and each plane that leaves it is added to the grid.

use gridwave_hal::{Formula, Result, View};

use super::Pencils;
use super::march::March;
use crate::builder::{Accumulator, Complex, Int, Kernel, Var, for_each, when};
use crate::hooks::{Hook, layouts};
use crate::nufft::points::Points;
use crate::{Gpu, map};

#[derive(Hash)]
struct Spread {
    march: March,
    values: Hook,
    grid: Accumulator,
}

impl Kernel for Spread {
    const NAME: &str = "spread_pencils";

    fn threads(&self) -> usize {
        self.march.pencils.threads()
    }

    fn build(&self) {
        let march = &self.march;
        let (sums, corner) = (march.window(), Var::new([Int::from(0); 3]));
        let retire = |layers: Int| {
            march.each_layer(layers, corner.get(), |layer, cells| {
                for (sum, cell) in sums[layer].iter().zip(cells) {
                    let amount = sum.get();
                    when(!amount.is_zero(), || self.grid.add(cell, amount));
                    sum.set(Complex::zero(march.points.precision));
                }
            });
        };
        let value = |point| {
            let Complex { re, im } = self.values.read(&march.value_at(point)).complex();
            [re, im]
        };
        march.walk(value, |stage, _, count| {
            for_each(0, count, 1, |slot| {
                let point = march.visit(stage, slot, |layers, moved| {
                    retire(layers);
                    corner.set(moved);
                });
                let value = Complex::new(point.extras[0], point.extras[1]) * point.shared;
                for (sums, &down) in sums.iter().zip(&point.layers) {
                    for (sum, &across) in sums.iter().zip(&point.columns) {
                        sum.add(value * across * down);
                    }
                }
            });
        });
        retire(march.all_layers());
    }
}

/// Fills the C-ordered `grid` with `values`, spread.
pub fn spread(
    gpu: &Gpu,
    points: &Points,
    pencils: &Pencils,
    values: &Formula,
    grid: &View,
) -> Result<()> {
    map::clear(gpu, grid)?;
    let mut arguments = gpu.arguments();
    let layouts = layouts([values], None);
    let (march, axes, groups) =
        March::bind(&mut arguments, (points, pencils), grid, (&values.shape, &layouts));
    let kernel = Spread {
        march,
        values: Hook::bind(&mut arguments, values, &axes),
        grid: arguments.accumulate(&grid.buffer, points.precision)?,
    };
    gpu.launch(&kernel, arguments, groups)
}
