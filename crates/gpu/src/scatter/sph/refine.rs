//! Shares the cells of a level among those of the next finer one.

use gridwave_hal::scatter::{GridAxis, Level};
use gridwave_hal::{Backend, Formula, Region, Result, Sink, View};

use crate::Gpu;
use crate::builder::{Int, Kernel, Memory, Real, Type, global_thread, sum_of, when};
use crate::hooks::{Hook, Outlet};

/// The coarse cells that give to a fine one, on each axis.
const TAPS: usize = 3;

#[derive(Hash)]
struct Refine {
    ty: Type,
    count: Int,
    /// Of the part of the finer level, without the channels.
    lengths: Vec<Int>,
    /// By axis, fine cell and tap: the coarse cell and its share.
    cells: Memory<Int>,
    shares: Memory<Real>,
    coarse: Hook,
    /// The finer level's own values, unless it is fresh.
    old: Option<Hook>,
    fine: Outlet,
}

impl Kernel for Refine {
    const NAME: &str = "refine_level";

    fn build(&self) {
        let position = global_thread(self.count);
        when(position.lt(self.count), || {
            let mut at = vec![position];
            for &length in self.lengths.iter().rev() {
                at.splice(..1, [at[0] / length, at[0] % length]);
            }
            let value = self.sum(&at, &at[..1], 0.into());
            self.fine
                .write(&at, self.old.as_ref().map_or(value, |old| old.read(&at).real() + value));
        });
    }
}

impl Refine {
    /// The sum for the fine cell `at` over the axes that `from` lacks, whose taps start at `first`.
    fn sum(&self, at: &[Int], from: &[Int], first: Int) -> Real {
        let Some(&cell) = at.get(from.len()) else { return self.coarse.read(from).real() };
        let term = |tap: Int| {
            let (entry, next) = ((first + cell) * TAPS + tap, first + self.lengths[from.len() - 1]);
            self.sum(at, &[from, &[self.cells.load(entry)]].concat(), next)
                * self.shares.load(entry)
        };
        sum_of(TAPS, at.len() - from.len() < 3, Real::constant(self.ty, 0.0), term)
    }
}

/// Adds the `values` of the `coarser` level to `target`, which is a `part` of the `finer` one.
pub fn refine(
    gpu: &Gpu,
    grid: &[GridAxis],
    (coarser, values): (&Level, &View),
    (finer, part, target): (&Level, &Region, &View),
    is_fresh: bool,
) -> Result<()> {
    let taps = (0..grid.len()).flat_map(|axis| {
        let (coarser, finer, is_periodic) =
            (coarser.axes[axis], finer.axes[axis], grid[axis].is_periodic);
        part[axis].clone().flat_map(move |cell| coarser.taps(&finer, is_periodic, cell))
    });
    let (cells, shares): (Vec<u32>, Vec<f64>) =
        taps.map(|(cell, share)| (cell as u32, share)).unzip();
    let precision = target.dtype.precision().expect("a grid is real");
    let table = gpu.buffer(size_of_val(&cells[..]))?;
    gpu.upload(&table, 0, bytemuck::cast_slice(&cells))?;

    let (count, axes) = (target.layout.len(), Vec::from_iter(0..target.layout.rank()));
    let mut arguments = gpu.arguments();
    let kernel = Refine {
        ty: precision.into(),
        count: arguments.index(count),
        lengths: part.iter().map(|range| arguments.index(range.len())).collect(),
        cells: arguments.read(&table, Type::I32),
        shares: arguments.read(&gpu.table(precision, &shares)?, precision),
        coarse: Hook::bind(&mut arguments, &Formula::array(values.clone()), &axes),
        old: (!is_fresh)
            .then(|| Hook::bind(&mut arguments, &Formula::array(target.clone()), &axes)),
        fine: Outlet::bind(&mut arguments, &Sink::array(target.clone()), &axes),
    };
    gpu.launch_threads(&kernel, arguments, count)
}
