//! What the public API cannot reach: the vectors of other processors, the fine grid itself, and
//! other numbers of threads.

use gridwave_hal::nufft::{FineGrid, NufftSpec, Purpose, gridding_kernel};
use gridwave_hal::{DType, Formula, Precision, View};

use super::arrays::Input;
use super::interpolate::Interpolate;
use super::spread::Spread;
use super::stencil::Stencil;
use super::tiling::Tiling;
use super::weights::Polynomials;
use crate::device::Cpu;
use crate::memory::Scratch;
use crate::simd::{Lanes, Portable, Real, WithLanes, native_cells};
use crate::threads;

/// Points on a grid, with coordinates in periods.
struct Case {
    cpu: Cpu,
    spec: NufftSpec,
    grid: FineGrid,
    coordinates: Vec<Vec<f64>>,
}

/// Well mixed numbers in [0, 1), with few enough bits that their multiples are exact.
pub(super) fn sequence(seed: u32) -> impl Iterator<Item = f64> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next)
        .skip(2)
        .map(|state| f64::from(state >> 8) / 16_777_216.0)
}

impl Case {
    /// `len` points within `extent` periods of zero, which is where the grid wraps.
    fn new(cells: &[usize], tolerance: f64, len: usize, extent: f64) -> Self {
        let mut spec = NufftSpec::new(Precision::Double, cells, tolerance);
        spec.periods.iter_mut().for_each(|period| period.length = 1.0);
        let kernel = gridding_kernel(cells.len(), tolerance);
        let grid = FineGrid { cells: cells.into(), kernel };
        let axis = |axis| sequence(axis).take(len).map(|x| (2.0 * x - 1.0) * extent).collect();
        let coordinates = (0..cells.len() as u32).map(axis).collect();
        Self { cpu: Cpu::new(), spec, grid, coordinates }
    }

    /// The same on a centred grid with no gaps.
    fn gridding(mut self) -> Self {
        self.spec.purpose = Purpose::Gridding(self.grid.kernel.clone());
        self
    }

    fn stencil<T: Real>(&self, vector_reals: usize) -> Stencil<T> {
        let input = |axis: &Vec<f64>| {
            let mut copy = self.cpu.heap.scratch(axis.len()).unwrap();
            copy.copy_from_slice(axis);
            let view = View::contiguous(copy.into_buffer(), DType::F64, &[axis.len()]);
            Input::new(&self.cpu, &Formula::array(view)).unwrap()
        };
        let inputs: Vec<Input> = self.coordinates.iter().map(input).collect();
        let spec = NufftSpec { precision: T::DTYPE.precision().unwrap(), ..self.spec.clone() };
        let tiling = Tiling::new(&spec, &self.grid, vector_reals);
        let polynomials =
            Polynomials::new(&self.cpu, &self.grid.kernel, tiling.vector_cells, tiling.parts);
        let (polynomials, inputs) = (polynomials.unwrap().into(), Vec::from_iter(&inputs));
        Stencil::new(&self.cpu, &spec, &self.grid, tiling, polynomials, &inputs, 3).unwrap()
    }

    /// The reals of `len` values.
    fn random<T: Real>(&self, len: usize) -> Scratch<T> {
        let mut reals = self.cpu.heap.scratch(len * self.spec.parts()).unwrap();
        reals.iter_mut().zip(sequence(7)).for_each(|(real, x)| *real = T::of(x - 0.5));
        reals
    }

    /// The cells that a point touches, with their weights, straight from the convention.
    fn touches(&self, point: usize, stored: &[usize]) -> Vec<(usize, f64)> {
        let mut touched = vec![(0, 1.0)];
        for (axis, (&cells, stored)) in self.grid.cells.iter().zip(stored).enumerate() {
            let place = self.coordinates[axis][point] * cells as f64;
            let left =
                place + self.spec.origin_cell(axis) as f64 - self.grid.kernel.width() as f64 / 2.0;
            let (first, t) = (left.floor() as isize + 1, 1.0 - 2.0 * (left - left.floor()));
            let extend = |(outer, weight): (usize, f64)| {
                (first..).zip(self.grid.kernel.polynomials()).map(move |(cell, polynomial)| {
                    let value = polynomial.iter().rev().fold(0.0, |sum, term| sum * t + term);
                    (outer * stored + cell.rem_euclid(cells as isize) as usize, weight * value)
                })
            };
            touched = touched.into_iter().flat_map(extend).collect();
        }
        touched
    }

    /// The relative errors of spreading and of interpolating with `lanes`, on two threads.
    fn errors<T: Real + Into<f64>, L: Lanes<T>>(&self, lanes: L) -> [f64; 2] {
        let (cpu, stencil, threads, sets) = (&self.cpu, &self.stencil(L::REALS), 2, &[0]);
        let (values, grid) =
            (self.random::<T>(stencil.points.len), self.random::<T>(stencil.tiling.grid_len()));
        let (mut spread, mut sampled) =
            (self.random(stencil.tiling.grid_len()), self.random(stencil.points.len));
        Spread { cpu, stencil, threads, sets, values: &values, grids: &mut spread }
            .run(lanes)
            .unwrap();
        Interpolate { cpu, stencil, threads, sets, grids: &grid, values: &mut sampled }
            .run(lanes)
            .unwrap();

        let (mut exact, parts) =
            ([grid.len(), values.len()].map(|len| vec![0.0; len]), self.spec.parts());
        for point in 0..stencil.points.len {
            for (cell, weight) in
                self.touches(point, &stencil.tiling.stored[stencil.tiling.first_axis..])
            {
                for (cell, point) in
                    (0..parts).map(|part| (cell * parts + part, point * parts + part))
                {
                    exact[0][cell] += values[point].into() * weight;
                    exact[1][point] += grid[cell].into() * weight;
                }
            }
        }
        [(&exact[0], spread), (&exact[1], sampled)].map(|(exact, found): (_, Scratch<T>)| {
            let errors =
                exact.iter().zip(&*found).map(|(exact, &found)| (exact - found.into()).powi(2));
            (errors.sum::<f64>() / exact.iter().map(|own| own * own).sum::<f64>()).sqrt()
        })
    }
}

#[test]
fn vectors_of_two_and_of_sixteen_reals_follow_the_convention_at_every_width() {
    for cells in [&[32][..], &[4200], &[40, 224], &[40, 32, 72]] {
        for (digits, is_real) in (0..14).flat_map(|digits| [(digits, false), (digits, true)]) {
            let mut case = Case::new(cells, 0.4 * 0.1f64.powi(digits), 150, 1.0);
            case.spec.is_real = is_real;
            let name = format!("{cells:?}, real: {is_real}, width {}", case.grid.kernel.width());
            // The reference itself rounds thousands of terms for each point.
            let errors = case.errors::<f64, _>(Portable::<2>);
            assert!(errors.iter().all(|&error| error < 4e-15), "{name}: {errors:?}");
            let errors = case.errors::<f32, _>(Portable::<16>);
            assert!(errors.iter().all(|&error| error < 3e-7), "{name}: {errors:?}");
        }
    }
}

#[test]
fn given_grids_of_any_length_follow_the_convention_in_vectors_of_eight_cells() {
    let short: [&[usize]; 4] = [&[4], &[5], &[7, 4], &[7, 6, 9]];
    let long: [&[usize]; 3] = [&[2051], &[33, 131], &[17, 35, 67]];
    for (cells, tolerance) in short.map(|c| (c, 0.5)).into_iter().chain(long.map(|c| (c, 1e-6))) {
        let case = Case::new(cells, tolerance, 300, 1.0).gridding();
        assert!(cells.iter().all(|&length| length >= 2 * case.grid.kernel.width()), "{cells:?}");
        let errors = case.errors::<f32, _>(Portable::<16>);
        assert!(errors.iter().all(|&error| error < 3e-7), "{cells:?}: {errors:?}");
    }
}

#[test]
fn an_ordered_spread_has_the_same_bits_on_any_number_of_threads() {
    // Odd and even numbers of tiles, a last one that is shorter than the halo, and crowds.
    let cases: [(&[usize], f64); 5] = [
        (&[6150], 1.0),
        (&[96, 390], 1.0),
        (&[50, 48, 130], 1.0),
        (&[64, 256], 0.01),
        (&[4096], 1e-4),
    ];
    for (cells, extent) in cases {
        let mut case = Case::new(cells, 1e-4, 100_000, extent).gridding();
        case.spec.deterministic = true;
        let spread = |threads: usize| {
            let (cpu, stencil) = (&case.cpu, &case.stencil::<f32>(2 * native_cells::<f32>()));
            let (sets, values) = (&[0, 0], &case.random(2 * stencil.points.len));
            let grids = &mut case.random(2 * stencil.tiling.grid_len());
            f32::with_lanes(Spread { cpu, stencil, threads, sets, values, grids }).unwrap();
            bytemuck::cast_slice::<_, u32>(grids).to_vec()
        };
        let alone = threads::alone(|| spread(1));
        assert!([2, 3, 8].iter().all(|&threads| spread(threads) == alone), "{cells:?}");
    }
}

#[test]
fn a_crowd_leaves_no_more_noise_in_the_grid_than_the_tolerance_allows_for() {
    struct Errors(Case);
    impl WithLanes<f32> for Errors {
        type Output = [f64; 2];

        fn run<L: Lanes<f32>>(self, lanes: L) -> [f64; 2] {
            assert_eq!(L::CELLS, native_cells::<f32>());
            self.0.errors(lanes)
        }
    }
    for (cells, len) in [(&[64][..], 1_500_000), (&[64, 64], 100_000), (&[32, 32, 32], 20_000)] {
        let mut case = Case::new(cells, 1e-4, len, 1.0 / 32.0);
        // The noise of so few cells would otherwise be a new draw in each run.
        case.spec.deterministic = true;
        let [error, _] = f32::with_lanes(Errors(case));
        assert!(error < 3.0 * f64::from(f32::EPSILON), "{cells:?}: {error:e}");
    }
}
