//! The ever coarser grids on which wide particles are drawn, so that none costs much.
//!
//! A particle goes to the coarsest level on which its radius is still a few cells. On each axis:
//!
//! 1. Its radius is `r` of the level's cells. If that is under [`super::LEAST_SAMPLES`], the cells
//!    are halved until it is not, and `r` counts those parts.
//! 2. `r^2` gains [`LevelAxis::blur`] over the kernel's variance. Samples at the centres then have
//!    the variance that the integrals over the finest cells would have.
//! 3. The kernel is sampled at the centres. The samples are divided by their own sum, those outside
//!    the grid included, and each is added to its cell.
//!
//! From the coarsest level down, each is then refined into the next by [`LevelAxis::taps`]. That
//! keeps the total and the sign. One particle's image comes within 1.7% of the exact integrals.

use smallvec::SmallVec;

use super::GridAxis;

/// The least radius in the cells of a coarse level, by the number of axes. The error falls as its
/// square, and the cost rises as its power of that number.
const LEAST_RADIUS: [f64; 3] = [8.0, 5.0, 6.0];
/// The cells that a coarse level has beyond each end of an axis that is not periodic.
const HALO: usize = 2;
/// A radius past this many times the grid's longest side counts as that. Under a millionth of the
/// weight would be inside the grid, or it would be spread evenly.
const WIDEST: f64 = (1 << 24) as f64;

/// One axis of a level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LevelAxis {
    /// The cells in memory, the halo's included.
    pub cells: usize,
    /// The cells before the grid begins. A particle lies `(x - low) * density + halo` cells along.
    pub halo: usize,
    /// The cells in a unit of length.
    pub density: f64,
    /// The variance, in samples squared, that a kernel must gain. It is 1/12 on the finest cells,
    /// and negative where refining will widen the kernel.
    pub blur: f64,
    /// A larger radius, in cells, counts as this one.
    pub largest_radius: f64,
}

impl LevelAxis {
    /// The cells of this axis that give weight to `cell` of the `finer` one, with their shares. It
    /// is the integral over that cell of the straight lines between this level's centres.
    pub fn taps(&self, finer: &Self, is_periodic: bool, cell: usize) -> [(usize, f64); 3] {
        if self == finer {
            return [(cell, 1.0), (cell, 0.0), (cell, 0.0)];
        }
        let ratio = self.density / finer.density;
        let start = (cell as f64 - finer.halo as f64) * ratio - 0.5;
        let hat = |t: f64| {
            let t = t.clamp(-1.0, 1.0);
            t - t * t.abs() / 2.0
        };
        [0.0, 1.0, 2.0].map(|step| {
            let centre = start.floor() + step;
            let (stored, cells) = (centre as isize + self.halo as isize, self.cells as isize);
            let stored =
                if is_periodic { stored.rem_euclid(cells) } else { stored.clamp(0, cells - 1) };
            (stored as usize, (hat(start + ratio - centre) - hat(start - centre)).max(0.0))
        })
    }

    /// The next level's axis, whose cells are up to `size` long.
    fn coarsened(&self, finest: &GridAxis, size: f64) -> Self {
        let length = finest.cells as f64 / finest.density;
        let covering = (length / size * (1.0 - 1e-12)).ceil().max(1.0);
        let density = if finest.is_periodic { covering / length } else { size.recip() };
        let ratio = density / self.density;
        if ratio > 1.0 - 1e-9 {
            return *self;
        }
        let halo = if finest.is_periodic { 0 } else { HALO };
        // Refining spreads a cell over a hat, and then over the finer cell.
        let blur = (self.blur - 1.0 / 12.0) * ratio * ratio - 1.0 / 6.0;
        Self { cells: covering as usize + 2 * halo, halo, density, blur, ..*self }
    }
}

/// One of the grids.
#[derive(Clone, Debug)]
pub struct Level {
    /// One for each of the grid's.
    pub axes: SmallVec<[LevelAxis; 3]>,
    /// The radii from this one up to the next level's are drawn here.
    pub least_radius: f64,
}

/// The levels from the grid itself up.
#[derive(Clone, Debug)]
pub struct Levels(pub Vec<Level>);

impl Levels {
    /// The levels that particles of up to `largest_radius` need. Each has cells twice as long as the
    /// one before, but an axis whose cells are longer than that to begin with waits for the others.
    pub fn new(grid: &[GridAxis], largest_radius: f64) -> Self {
        let least = LEAST_RADIUS[grid.len() - 1];
        let finest = |axis: &GridAxis| LevelAxis {
            cells: axis.cells,
            halo: 0,
            density: axis.density,
            blur: 1.0 / 12.0,
            largest_radius: 4.0 * least,
        };
        let mut levels = vec![Level { axes: grid.iter().map(finest).collect(), least_radius: 0.0 }];
        let longest = grid.iter().map(|axis| axis.cells as f64 / axis.density).fold(0.0, f64::max);
        let mut size = 2.0 / grid.iter().map(|axis| axis.density).fold(0.0, f64::max);
        while least * size <= largest_radius.min(WIDEST * longest) {
            let before = &levels[levels.len() - 1].axes;
            let axes = before.iter().zip(grid).map(|(axis, finest)| axis.coarsened(finest, size));
            levels.push(Level { axes: axes.collect(), least_radius: least * size });
            size *= 2.0;
        }
        for (axis, finest) in levels.iter_mut().flat_map(|level| level.axes.iter_mut().zip(grid)) {
            // Every sample lands in the one cell, so more of them would change nothing.
            if finest.is_periodic && axis.cells == 1 {
                axis.largest_radius = least;
            }
        }
        Self(levels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(cells: usize, length: f64, is_periodic: bool) -> GridAxis {
        GridAxis { cells, low: 0.0, density: cells as f64 / length, is_periodic, derivative: 0 }
    }

    #[test]
    fn refining_keeps_a_constant_density_and_on_a_periodic_axis_the_total() {
        for (cells, is_periodic) in
            [1, 2, 3, 37, 64].into_iter().flat_map(|n| [(n, false), (n, true)])
        {
            let Levels(levels) =
                Levels::new(&[axis(cells, 1.3, is_periodic), axis(50, 1.0, true)], 90.0);
            for pair in levels.windows(2) {
                let (finer, coarser) = (pair[0].axes[0], pair[1].axes[0]);
                let mut given = vec![0.0; coarser.cells];
                for cell in 0..finer.cells {
                    let taps = coarser.taps(&finer, is_periodic, cell);
                    let share: f64 = taps.iter().map(|tap| tap.1).sum();
                    assert!((share - coarser.density / finer.density).abs() < 1e-12, "{pair:?}");
                    taps.iter().for_each(|&(from, share)| given[from] += share);
                }
                let is_kept =
                    |total: &f64| (total - 1.0).abs() < 1e-12 || !is_periodic && *total < 1.0;
                assert!(given.iter().all(is_kept), "{given:?} from {pair:?}");
            }
        }
    }

    #[test]
    fn halving_blurs_by_a_quarter_of_a_cell_squared_in_the_limit() {
        let Levels(levels) = Levels::new(&[axis(1024, 1.0, true); 2], 0.2);
        assert_eq!(levels.len(), 6);
        for (level, k) in levels.iter().zip(0..) {
            assert!(
                (level.axes[0].blur - (0.25f64.powi(k) / 3.0 - 0.25)).abs() < 1e-15,
                "level {k}"
            );
        }
    }

    #[test]
    fn any_radius_needs_few_levels() {
        assert!(Levels::new(&[axis(4096, 1.0, false); 3], f64::MAX).0.len() < 40);
    }
}
