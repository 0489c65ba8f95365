//! The grids and kernels of a type 3.
//!
//! With the sources `x` centred on `C` and the frequencies `t` on `D`, on each axis
//!
//! ```text
//! t x = (t - D)(x - C) + D x + t C - D C
//! ```
//!
//! The last three terms are phases of one side alone. For the first, the sources are spread onto
//! cells of a size `h` around `C`. A type 2 with those cells as its modes is evaluated at the angles
//! `(t - D) h`, and the result is divided by the kernel's spectrum there.

use std::f64::consts::TAU;
use std::sync::Arc;

use smallvec::SmallVec;

use super::choice::{BAND_PARTS, narrowest_kernel};
use super::series::Chebyshev;
use super::{Gain, ModeOrder, NufftSpec, Period, Purpose, SpreadKernel};
use crate::{Shape, element_count};

/// The bands of the first kernel to choose from, in its parts: upsampling by 1.25 to 4.
const BANDS: [usize; 7] = [102, 92, 80, 64, 52, 42, 32];
/// Each stage's tolerance over the whole's. Both keep a margin of 2 at their worst offset and
/// frequency, which leaves room for the two errors together.
const STAGE_SHARE: f64 = 1.2;
/// The cells on an axis are a multiple of this, which every backend spreads onto directly.
const CELL_MULTIPLE: usize = 8;
/// A cell is no longer or shorter than this factor allows, so that both periods are normal numbers.
const CELL_RANGE: f64 = 1e280;

/// The interval that the coordinates of one axis lie in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// Zero if that widens the interval by little, as it saves a phase for each point.
    pub centre: f64,
    /// No coordinate is farther from the centre.
    pub reach: f64,
}

impl Span {
    /// The span of coordinates within these bounds.
    pub fn new([least, greatest]: [f64; 2]) -> Self {
        let middle = least.midpoint(greatest);
        let centre = if middle.abs() <= 0.1 * (greatest - middle) { 0.0 } else { middle };
        Self { centre, reach: (greatest - centre).max(centre - least) }
    }
}

/// One way to compute the term `(t - D)(x - C)` of a type 3.
#[derive(Clone, Debug)]
pub struct Stages {
    /// The axes that the grid has, each with the size of its cells. On any other, one side lies so
    /// close to its centre that the term is lost in the tolerance.
    pub axes: SmallVec<[(usize, f64); 3]>,
    /// For the sources.
    pub gridding: NufftSpec,
    /// For the frequencies.
    pub transform: NufftSpec,
    /// No angle `(t - D) h` is larger.
    pub highest_angle: f64,
    kernel: Arc<SpreadKernel>,
}

/// The spans on one of the caller's axes.
#[derive(Clone, Copy)]
struct AxisSpans {
    axis: usize,
    sources: Span,
    frequencies: Span,
}

impl Stages {
    /// The ways to keep the tolerance of `whole`, whose modes and periods mean nothing. There are
    /// none if the sizes overflow.
    pub fn all(whole: &NufftSpec, sources: &[Span], frequencies: &[Span]) -> Vec<Self> {
        let matters =
            |&axis: &usize| sources[axis].reach * frequencies[axis].reach > whole.tolerance / 32.0;
        let mut axes: Shape = (0..sources.len()).filter(matters).collect();
        if axes.is_empty() {
            axes.push(0);
        }
        let of_axis = |&axis: &usize| AxisSpans {
            axis,
            sources: sources[axis],
            frequencies: frequencies[axis],
        };
        let spans: Vec<_> = axes.iter().map(of_axis).collect();
        BANDS.iter().filter_map(|&parts| Self::new(whole, &spans, parts)).collect()
    }

    fn new(whole: &NufftSpec, spans: &[AxisSpans], parts: usize) -> Option<Self> {
        let (rank, band) = (spans.len(), parts as f64 / BAND_PARTS as f64);
        let blank = NufftSpec {
            modes: [2 * parts; 3][..rank].into(),
            orders: [ModeOrder::Fft; 3][..rank].into(),
            tolerance: STAGE_SHARE * whole.tolerance,
            periods: SmallVec::new(),
            purpose: Purpose::SecondStage(Gain::NONE),
            ..whole.clone()
        };
        let (kernel, gain) = narrowest_kernel(&blank, &[BAND_PARTS; 3][..rank])?;
        let mut stages = Self {
            axes: SmallVec::new(),
            gridding: NufftSpec {
                purpose: Purpose::Gridding(Arc::clone(&kernel)),
                ..blank.clone()
            },
            transform: NufftSpec { purpose: Purpose::SecondStage(gain), ..blank },
            highest_angle: TAU * band,
            kernel,
        };
        let cells = spans.iter().map(|&span| stages.add_axis(span)).collect::<Option<Shape>>()?;
        element_count(&cells)?;

        // The second stage's error varies from mode to mode, and so mixes nearby frequencies. On a
        // short axis that reaches from the edge of the band to where the spectrum is far larger.
        let blur = stages.kernel.width() as f64 / *cells.iter().min()? as f64;
        let [edge, inside] = stages.kernel.spectrum([band, (band - blur).max(0.0)]);
        stages.transform.tolerance *= edge / inside;
        (stages.gridding.modes, stages.transform.modes) = (cells.clone(), cells);
        Some(stages)
    }

    /// Gives the number of cells on the new axis.
    fn add_axis(&mut self, spans: AxisSpans) -> Option<usize> {
        let AxisSpans { axis, sources, frequencies } = spans;
        // Cells much longer than the sources' span would gain nothing.
        let longest = if sources.reach > 0.0 { 4.0 * sources.reach } else { 1.0 };
        let longest = longest.clamp(1.0 / CELL_RANGE, CELL_RANGE);
        let size = (self.highest_angle / frequencies.reach).min(longest);
        let (width, covered) = (self.kernel.width(), (2.0 * (sources.reach / size)).ceil());
        if size < 1.0 / CELL_RANGE || covered > f64::from(u32::MAX) {
            return None;
        }
        let cells = (covered as usize + width + 2).max(2 * width).next_multiple_of(CELL_MULTIPLE);
        let length = size * cells as f64;
        self.axes.push((axis, length / cells as f64));
        self.gridding.periods.push(Period { length, origin: sources.centre });
        let length = turn_over(length, cells as f64);
        self.transform.periods.push(Period { length, origin: frequencies.centre });
        Some(cells)
    }

    /// The logarithm of one axis's deconvolution factor, as a polynomial in
    /// `2 (angle / highest_angle)^2 - 1`, lowest power first. Unlike the factor, it has few terms,
    /// and they do not cancel.
    pub fn log_factor(&self) -> Vec<f64> {
        let mut series = Chebyshev::through(24, |argument| {
            let frequency = ((argument + 1.0) / 2.0).sqrt() * self.highest_angle / TAU;
            -self.kernel.spectrum([frequency])[0].ln()
        });
        let matters = |term: &f64| term.abs() > self.gridding.tolerance / 64.0;
        series.0.truncate(series.0.iter().rposition(matters).unwrap_or(0).max(1) + 1);
        series.powers()
    }
}

/// `2 pi cells / length`, rounded once.
fn turn_over(length: f64, cells: f64) -> f64 {
    let product = TAU * cells;
    let tail = libm::fma(TAU, cells, -product) + crate::TAU_TAIL * cells;
    let quotient = product / length;
    quotient + (libm::fma(-quotient, length, product) + tail) / length
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision::{Double, Single};
    use crate::fft::next_smooth;
    use crate::nufft::series::horner;
    use crate::nufft::{fine_grids, rounding_floor};

    fn stages(spec: &NufftSpec, sources: &[[f64; 2]], frequencies: &[[f64; 2]]) -> Vec<Stages> {
        let spans = |bounds: &[[f64; 2]]| Vec::from_iter(bounds.iter().copied().map(Span::new));
        Stages::all(spec, &spans(sources), &spans(frequencies))
    }

    #[test]
    fn the_floors_are_reached_on_short_and_long_axes() {
        for precision in [Single, Double] {
            for (rank, reach) in (1..=3).flat_map(|rank| [0.0, 0.5, 9.0, 300.0].map(|r| (rank, r)))
            {
                let spec = NufftSpec::new(precision, &[], rounding_floor(precision));
                let all = stages(&spec, &[[-3.0, 3.0]; 3][..rank], &[[-reach, reach]; 3][..rank]);
                let lengthen = |least| next_smooth(least, &[2, 3, 5]);
                let works = |way: &Stages| !fine_grids(&way.transform, &lengthen).is_empty();
                assert!(all.iter().any(works), "{precision:?}, {rank} axes of reach {reach}");
            }
        }
    }

    #[test]
    fn a_flat_axis_gets_no_cells_and_huge_spans_get_no_grid() {
        let spec = NufftSpec::new(Double, &[], 1e-6);
        let flat = stages(&spec, &[[7.0, 7.0], [1.0, 2.0]], &[[-50.0, 50.0]; 2]);
        assert_eq!(Vec::from_iter(flat[0].axes.iter().map(|axis| axis.0)), [1]);
        assert!(stages(&spec, &[[-1e8, 1e8]], &[[-1e8, 1e8]]).is_empty());
        assert!(stages(&spec, &[[f64::MIN, f64::MAX]], &[[f64::MIN, f64::MAX]]).is_empty());
    }

    #[test]
    fn the_factor_inverts_the_spectrum_across_the_band() {
        for tolerance in [1e-2, 1e-6, 1e-12] {
            let spec = NufftSpec::new(Double, &[], tolerance);
            for way in stages(&spec, &[[-3.0, 3.0]], &[[-500.0, 500.0]]) {
                for part in [0.0, 0.3, 0.8, 1.0] {
                    let [spectrum] = way.kernel.spectrum([part * way.highest_angle / TAU]);
                    let product =
                        spectrum * horner(&way.log_factor(), 2.0 * part * part - 1.0).exp();
                    assert!((product - 1.0).abs() < tolerance / 8.0, "{product} for {tolerance:e}");
                }
            }
        }
    }
}
