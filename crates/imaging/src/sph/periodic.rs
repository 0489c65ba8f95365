//! Which periodic images of the particles a grid sees.
//!
//! Where the grid spans exactly one period along one of the box's axes, the deposit wraps by itself.
//! On the box's other axes, each particle is folded into a run of whole periods that is centred on
//! the view and covers all that can reach it. Each cell of that run is one pass over the particles.

use gridwave::Result;

use super::view::{Matrix, View};
use crate::checks::invalid;

/// The most passes over the particles that one call may take.
const MOST_PASSES: f64 = 1000.0;
/// A span within this fraction of a period counts as one.
const SAME_LENGTH: f64 = 1e-9;
/// The periods by which a run is widened, so that the rounding of a position cannot leave it.
const MARGIN: f64 = 1e-4;

/// One of the box's axes, on which positions are folded.
#[derive(Clone, Copy, Debug)]
struct Fold {
    period: f64,
    /// The middle of what is seen.
    middle: f64,
    /// The width of what is seen.
    width: f64,
    /// The width of a kernel along this axis, over its diameter.
    kernel_share: f64,
}

/// How a grid lies in its box.
#[derive(Clone, Debug, Default)]
pub(super) struct Periods {
    /// For each of the view's axes, whether it takes in exactly one period.
    pub is_whole: [bool; 3],
    /// For each of the box's axes.
    folds: [Option<Fold>; 3],
}

/// On one of the box's axes, positions go into the period that begins at `start`, and from there
/// `step` periods on. All passes fold alike, so rounding neither loses nor repeats an image.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub period: f64,
    pub start: f64,
    pub step: usize,
}

impl Periods {
    /// For a grid of `rank` axes that spans the view's region and depth.
    pub fn new(view: &View, rank: usize) -> Result<Self> {
        let mut periods = Self::default();
        let Some(sides) = view.periodic_box else { return Ok(periods) };
        let View { matrix, centre, .. } = view;
        let depth = match (view.depth, parallel_axis(matrix, 2)) {
            (Some(depth), _) => depth,
            (None, Some(axis)) => (0.0, sides[axis]),
            (None, None) => {
                return Err(invalid(format!(
                    "the line of sight {:?} is along no axis of the periodic box, so it never \
                     ends; give the view a depth",
                    matrix[2]
                )));
            }
        };
        let spans = [view.region[0], view.region[1], depth];
        let widths = spans.map(|(low, high)| high - low);
        for (axis, period) in sides.into_iter().enumerate() {
            let is_whole = |&row: &usize| {
                parallel_axis(matrix, row) == Some(axis)
                    && (widths[row] / period - 1.0).abs() <= SAME_LENGTH
            };
            if let Some(row) = (0..3).find(is_whole) {
                periods.is_whole[row] = true;
                continue;
            }
            let column = matrix.map(|row| row[axis]);
            let offset =
                |row: usize| column[row] * (spans[row].0 + widths[row] / 2.0 - centre[row]);
            periods.folds[axis] = Some(Fold {
                period,
                middle: centre[axis] + (0..3).map(offset).sum::<f64>(),
                width: (0..3).map(|row| column[row].abs() * widths[row]).sum(),
                kernel_share: column[..rank].iter().map(|entry| entry * entry).sum::<f64>().sqrt(),
            });
        }
        Ok(periods)
    }

    /// Whether the [`passes`](Self::passes) depend on the largest radius.
    pub fn needs_radius(&self) -> bool {
        self.folds.iter().flatten().any(|fold| fold.kernel_share > 0.0)
    }

    /// The shifts of each pass, for particles of up to this support `radius`.
    pub fn passes(&self, radius: f64) -> Result<Vec<[Option<Shift>; 3]>> {
        let run = |fold: Fold| {
            ((fold.width + 2.0 * fold.kernel_share * radius) / fold.period + MARGIN).ceil()
        };
        let counts = self.folds.map(|fold| fold.map_or(1.0, run));
        if counts.iter().product::<f64>() > MOST_PASSES {
            return Err(invalid(format!(
                "with support radii of up to {radius:?}, the view takes in {counts:?} periods of \
                 the box, which is over {MOST_PASSES} images of each particle; make the view or \
                 the radii smaller, or view exactly the whole box"
            )));
        }
        let mut passes = vec![[None; 3]];
        for (axis, fold) in self.folds.iter().enumerate() {
            let Some(Fold { period, middle, .. }) = *fold else { continue };
            let start = middle - counts[axis] * period / 2.0;
            let stepped = |pass: [Option<Shift>; 3]| {
                (0..counts[axis] as usize).map(move |step| {
                    let mut pass = pass;
                    pass[axis] = Some(Shift { period, start, step });
                    pass
                })
            };
            passes = passes.into_iter().flat_map(stepped).collect();
        }
        Ok(passes)
    }
}

/// The axis of the box, if any, that one of the view's axes lies along.
fn parallel_axis(matrix: &Matrix, row: usize) -> Option<usize> {
    let mut parts = (0..3).filter(|&axis| matrix[row][axis] != 0.0);
    parts.next().filter(|_| parts.next().is_none())
}
