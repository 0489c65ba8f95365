//! The kernels and fine grids that keep a tolerance. Each backend picks the cheapest for itself.

use std::f64::consts::PI;
use std::mem::{Discriminant, discriminant};
use std::sync::{Arc, LazyLock};

use super::accuracy::{ErrorProfile, Errors};
use super::design::Aim;
use super::{FineGrid, Gain, MAX_WIDTH, NufftSpec, Purpose, SpreadKernel};
use crate::{Cache, Precision, Shape, element_count};

/// A kernel's band, the highest frequency that it serves, is a whole number of these parts of a
/// cycle per cell, so that plans share kernels.
pub(super) const BAND_PARTS: usize = 256;
/// Upsampling by 4. The fit for a narrower band is ill-conditioned, and this kernel serves it too.
const NARROWEST_BAND: usize = 32;
/// Upsampling by 1.14.
const WIDEST_BAND: usize = 112;
/// The tolerance over the rms error. The promise is for each draw of the data, and few modes at the
/// edge of the band, or points in one spot, leave little to average over.
const MARGIN: f64 = 2.0;
/// A level error has no rare peaks for a draw to meet, and needs less.
const LEVEL_MARGIN: f64 = 1.8;
/// The part of the tolerance that one mode may take. Its error is nearly the same in any draw.
const WAVE_SHARE: f64 = 0.9;
/// The tolerances that the worst mode may take at the worst point.
const TERM_SHARE: f64 = 4.0;
/// The upsampling factors that planners choose from.
const UPSAMPLINGS: [f64; 12] = [1.2, 1.25, 1.33, 1.4, 1.5, 1.6, 1.75, 1.875, 2.0, 2.25, 2.5, 3.0];

/// The narrowest kernel that keeps the tolerance of `spec` on a fine grid with these lengths,
/// wherever the points lie, if any does. The caller sees to it that the kernel fits the grid.
pub fn kernel_for(spec: &NufftSpec, cells: &[usize]) -> Option<Arc<SpreadKernel>> {
    narrowest_kernel(spec, cells).map(|(kernel, _)| kernel)
}

/// The kernel for spreading on its own: that of a NUFFT with twofold upsampling, whatever the size
/// or the device, with weights that add up to 1.
pub fn gridding_kernel(rank: usize, tolerance: f64) -> Arc<SpreadKernel> {
    let spec = NufftSpec::new(Precision::Double, &[BAND_PARTS / 2; 3][..rank], tolerance);
    // The data may also be one wave at the edge of the band. That is the worst case itself, so it
    // needs no margin.
    let purpose = Purpose::SecondStage(Gain::NONE);
    let edge = NufftSpec { purpose, tolerance: MARGIN * tolerance, ..spec.clone() };
    let [mean, edge] = [spec, edge].map(|spec| kernel_for(&spec, &[BAND_PARTS; 3][..rank]));
    let kernel = mean.zip(edge).map(|(a, b)| std::cmp::max_by_key(a, b, |kernel| kernel.width()));
    Arc::new(kernel.expect("twofold upsampling reaches the floor").normalised())
}

/// All that decides a search for a kernel, with real numbers as their bits.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Search {
    precision: Precision,
    modes: Shape,
    cells: Shape,
    tolerance: u64,
    purpose: Discriminant<Purpose>,
    other_gain: [u64; 2],
    least_band: usize,
}

/// A kernel, and its gain on the grid that it was found for.
type Found = Option<(Arc<SpreadKernel>, Gain)>;

pub(super) fn narrowest_kernel(spec: &NufftSpec, cells: &[usize]) -> Found {
    narrowest_from(NARROWEST_BAND, spec, cells)
}

/// A plan makes dozens of these searches, which together take longer than a small transform.
fn narrowest_from(least_band: usize, spec: &NufftSpec, cells: &[usize]) -> Found {
    static FOUND: LazyLock<Cache<Search, Found>> = LazyLock::new(|| Cache::new(1 << 20));
    let Gain { mean, peak } = Gain::beside(spec);
    let key = Search {
        precision: spec.precision,
        modes: spec.modes.clone(),
        cells: cells.into(),
        tolerance: spec.tolerance.to_bits(),
        purpose: discriminant(&spec.purpose),
        other_gain: [mean, peak].map(f64::to_bits),
        least_band,
    };
    FOUND
        .get_or_make(&key, || Ok((search(least_band, spec, cells), 2 * size_of::<Search>())))
        .ok()?
}

fn search(least_band: usize, spec: &NufftSpec, cells: &[usize]) -> Found {
    let highest = spec.modes.iter().zip(cells).map(|(&modes, &n)| (modes / 2) as f64 / n as f64);
    let parts = (highest.fold(0.0, f64::max) * BAND_PARTS as f64).ceil() as usize;
    let parts = parts.max(least_band);
    if parts > WIDEST_BAND {
        return None;
    }
    // Aliasing is above 0.3 exp(-decay w), so narrower kernels need not be made.
    let decay = PI * (1.0 - 2.0 * parts as f64 / BAND_PARTS as f64).sqrt();
    let narrowest = ((0.3 * MARGIN / spec.tolerance).ln() / decay).ceil() as usize;
    let limits = |margin: f64| Errors {
        random: spec.tolerance / margin,
        wave: WAVE_SHARE * spec.tolerance,
        constant: WAVE_SHARE * spec.tolerance,
        term: TERM_SHARE * spec.tolerance,
    };
    for width in narrowest.max(2)..=MAX_WIDTH {
        for (aim, margin) in [(Aim::Mean, MARGIN), (Aim::Level, LEVEL_MARGIN)] {
            let Measured { kernel, profile } = measured_kernel(width, parts, aim)?;
            let aliasing = profile.aliasing(spec, cells);
            // A level fit has the larger mean, and only helps where single modes are at fault.
            if aliasing.random > limits(margin).random {
                break;
            }
            let gain = Gain::new(&kernel, spec, cells);
            let rounding = gain.rounding(spec);
            if aliasing.and(rounding).are_within(limits(margin)) {
                return Some((kernel, gain));
            } else if !rounding.are_within(limits(margin)) {
                // Aliasing falls as the kernel widens, but rounding rises.
                return None;
            }
        }
    }
    None
}

#[derive(Clone)]
struct Measured {
    kernel: Arc<SpreadKernel>,
    profile: Arc<ErrorProfile>,
}

fn measured_kernel(width: usize, parts: usize, aim: Aim) -> Option<Measured> {
    static KERNELS: LazyLock<Cache<(usize, usize, Aim), Measured>> =
        LazyLock::new(|| Cache::new(4 << 20));
    let make = || {
        let band = parts as f64 / BAND_PARTS as f64;
        let kernel = SpreadKernel::new(width, band, aim);
        let profile = ErrorProfile::measure(&kernel, band);
        let measured = Measured { kernel: Arc::new(kernel), profile: Arc::new(profile) };
        Ok((measured, ErrorProfile::BYTES))
    };
    KERNELS.get_or_make(&(width, parts, aim), make).ok()
}

/// The grids to choose from, smallest first, with `lengthen` to give the first allowed length from
/// a least one. There is at least one, unless the sizes overflow or the spec is a second stage's.
/// A plan that only spreads and interpolates has just its own, whatever `lengthen` allows.
pub fn fine_grids(spec: &NufftSpec, lengthen: Lengthen) -> Vec<FineGrid> {
    if let Some(grid) = spec.given_grid() {
        return vec![grid];
    }
    let mut grids: Vec<FineGrid> = UPSAMPLINGS
        .iter()
        .filter_map(|&upsampling| fine_grid(spec, upsampling, NARROWEST_BAND, lengthen))
        .collect();
    grids.dedup_by(|a, b| a.cells == b.cells);
    grids
}

/// The grid with twofold upsampling, for a plan that will serve too little work to pay for a choice.
/// Its kernel is one of a few for each tolerance, whatever the modes, and so is seldom new.
pub fn standard_grid(spec: &NufftSpec, lengthen: Lengthen) -> Option<FineGrid> {
    let suits = spec.batch.is_some() && matches!(spec.purpose, Purpose::Transform);
    suits.then(|| fine_grid(spec, 2.0, BAND_PARTS / 4, lengthen))?
}

type Lengthen<'a> = &'a dyn Fn(usize) -> Option<usize>;

/// The smallest grid of at least this upsampling that has a kernel and room for it. An axis with
/// few modes is lengthened until it does.
fn fine_grid(
    spec: &NufftSpec,
    upsampling: f64,
    least_band: usize,
    lengthen: Lengthen,
) -> Option<FineGrid> {
    let mut tried = Shape::new();
    for width in 2..=MAX_WIDTH {
        let least = |&modes: &usize| ((modes as f64 * upsampling).ceil() as usize).max(2 * width);
        let lengths = spec.modes.iter().map(|modes| lengthen(least(modes)));
        let cells: Shape = lengths.collect::<Option<_>>()?;
        element_count(&cells)?;
        if cells != tried {
            let fits = |kernel: &Arc<SpreadKernel>| cells.iter().all(|&n| n >= 2 * kernel.width());
            let found = narrowest_from(least_band, spec, &cells).map(|(kernel, _)| kernel);
            if let Some(kernel) = found.filter(fits) {
                return Some(FineGrid { cells, kernel });
            }
            tried = cells;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision::{Double, Single};
    use crate::fft::{next_smooth, unit_root};
    use crate::nufft::series::horner;
    use crate::nufft::{ModeOrder, rounding_floor};

    fn spec(precision: Precision, modes: &[usize], tolerance: f64) -> NufftSpec {
        NufftSpec::new(precision, modes, tolerance)
    }

    fn fine_grids(spec: &NufftSpec, primes: &[usize]) -> Vec<FineGrid> {
        super::fine_grids(spec, &|least| next_smooth(least, primes))
    }

    /// For a point `sixteenths` of a cell from the origin: each mode of its type 1, by the module's
    /// convention, over the exact value.
    fn ratios(
        kernel: &SpreadKernel,
        modes: usize,
        cells: usize,
        sixteenths: isize,
    ) -> Vec<[f64; 2]> {
        let left = sixteenths - 8 * kernel.width() as isize;
        let (first, t) = (left.div_euclid(16) + 1, 1.0 - left.rem_euclid(16) as f64 / 8.0);
        let ratio = |(entry, factor): (usize, f64)| {
            let terms = kernel.polynomials().iter().zip(first..).map(|(polynomial, cell)| {
                let phase = ModeOrder::Fft.mode(entry, modes) * (16 * cell - sixteenths);
                let (cos, sin) =
                    unit_root(phase.rem_euclid(16 * cells as isize) as usize, 16 * cells);
                [cos, sin].map(|part| part * horner(polynomial, t) * factor)
            });
            terms.fold([0.0; 2], |sum, term| [sum[0] + term[0], sum[1] + term[1]])
        };
        kernel
            .deconvolution(modes, cells, ModeOrder::Fft)
            .into_iter()
            .enumerate()
            .map(ratio)
            .collect()
    }

    /// The rms error over the modes, for a point at the worst of 16 offsets.
    fn worst_error(modes: &[usize], grid: &FineGrid) -> f64 {
        let error = |sixteenths: isize| {
            let mut products = vec![[1.0, 0.0]];
            for (&modes, &cells) in modes.iter().zip(&grid.cells) {
                let axis = ratios(&grid.kernel, modes, cells, sixteenths);
                let times = |[a, b]: [f64; 2]| {
                    axis.iter().map(move |[c, d]| [a * c - b * d, a * d + b * c])
                };
                products = products.into_iter().flat_map(times).collect();
            }
            let squares = products.iter().map(|[re, im]| (re - 1.0).powi(2) + im * im);
            (squares.sum::<f64>() / products.len() as f64).sqrt()
        };
        (0..16).map(error).fold(0.0, f64::max)
    }

    #[test]
    fn every_grid_keeps_its_tolerance_with_the_margin_at_every_offset() {
        let shapes: [&[usize]; 10] = [
            &[1],
            &[2],
            &[3],
            &[17],
            &[300],
            &[1, 1, 1],
            &[3, 2, 1],
            &[2, 45],
            &[24, 31],
            &[16, 16, 16],
        ];
        for modes in shapes {
            for tolerance in [0.5, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 3e-6, 1e-7, 1e-9, 1e-11, 1e-13] {
                let grids = fine_grids(&spec(Double, modes, tolerance), &[2, 3, 5]);
                assert!(!grids.is_empty(), "{modes:?} at {tolerance:e}");
                for grid in grids {
                    let error = worst_error(modes, &grid);
                    let (cells, width) = (&grid.cells, grid.kernel.width());
                    let case = format!("{modes:?} on {cells:?}, width {width}");
                    assert!(cells.iter().all(|&length| length >= 2 * width), "{case}");
                    assert!(error < 0.55 * tolerance, "{case}: {error:e} for {tolerance:e}");
                }
            }
        }
    }

    #[test]
    fn the_worst_mode_keeps_the_tolerance_in_rms_and_four_times_that_at_the_worst_offset() {
        for (modes, rank) in [(4, 1), (90, 1), (50, 2), (7, 3), (64, 3)] {
            for tolerance in [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 3e-6, 1e-7, 1e-9, 1e-11] {
                for grid in fine_grids(&spec(Double, &[modes; 3][..rank], tolerance), &[2, 3, 5]) {
                    let at = |sixteenths| ratios(&grid.kernel, modes, grid.cells[0], sixteenths);
                    let offsets = Vec::from_iter((0..16).map(at));
                    for mode in 0..modes {
                        let errors =
                            offsets.iter().map(|at| (at[mode][0] - 1.0).hypot(at[mode][1]));
                        let square = errors.clone().map(|error| error * error).sum::<f64>() / 16.0;
                        let rms = (rank as f64 * square).sqrt() / tolerance;
                        let largest = rank as f64 * errors.fold(0.0, f64::max) / tolerance;
                        let case = format!("mode {mode} on {:?} at {tolerance:e}", grid.cells);
                        assert!(
                            rms < 1.0 && largest < if mode == 0 { 1.0 } else { 4.2 },
                            "{case}: {rms} and {largest}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn the_floors_are_reached_at_every_size() {
        for precision in [Single, Double] {
            for (modes, rank) in (1..40).chain([1000, 1 << 18]).flat_map(|n| [(n, 1), (n, 3)]) {
                let spec = spec(precision, &[modes; 3][..rank], rounding_floor(precision));
                assert!(!fine_grids(&spec, &[2, 3]).is_empty(), "{spec:?}");
            }
        }
    }

    #[test]
    fn a_gridding_kernel_has_weights_that_add_up_to_one() {
        for (rank, tolerance) in [(1, 0.1), (2, 1e-4), (3, 1e-13)] {
            let kernel = gridding_kernel(rank, tolerance);
            for t in [-1.0, -0.3, 0.0, 0.9] {
                let sum: f64 = kernel.polynomials().iter().map(|cell| horner(cell, t)).sum();
                assert!((sum - 1.0).abs() < tolerance, "{sum} at {t} for {tolerance:e}");
            }
        }
    }

    #[test]
    fn twofold_upsampling_needs_about_one_cell_more_than_the_digits() {
        let cases = [
            (Single, 3, 1e-4, 5),
            (Single, 3, 1e-5, 6),
            (Double, 1, 1e-9, 10),
            (Double, 3, 1e-9, 11),
        ];
        for (precision, rank, tolerance, width) in cases {
            let spec = spec(precision, &[256; 3][..rank], tolerance);
            let found = kernel_for(&spec, &[512; 3][..rank]).map(|kernel| kernel.width());
            assert_eq!(found, Some(width), "{spec:?}");
        }
    }

    #[test]
    fn grids_that_amplify_rounding_or_overflow_are_refused() {
        assert!(kernel_for(&spec(Single, &[100; 3], 1e-5), &[120; 3]).is_none());
        assert!(kernel_for(&spec(Double, &[100; 3], 1e-5), &[120; 3]).is_some());
        assert!(kernel_for(&spec(Double, &[100], 1e-2), &[100]).is_none());
        assert!(fine_grids(&spec(Double, &[1 << 21; 3], 1e-2), &[2, 3, 5]).is_empty());
    }
}
