//! Subspaces and off-resonance, against direct sums.

use std::f64::consts::TAU;

use gridwave::{Array, Complex, Device};
use gridwave_imaging::mri::{OffResonance, Sense, Subspace};
use gridwave_support::{Random, Result, Wide};
use ndarray::{Array2, ArrayD, indices};

use super::scan::{SAMPLES, Scan, bound, of_frame, upload};
use crate::check::{Precision, assert_close, assert_invalid, download, draw};
use crate::harness::{Cases, Need, case};

const COILS: usize = 2;
const FRAMES: usize = 2;
const IMAGES: [&[usize]; 3] = [&[23], &[9, 8], &[5, 6, 4]];

pub fn cases() -> Vec<Cases> {
    vec![
        case!(a_subspace_with_a_real_basis_matches_the_direct_sums<f32, f64>, IMAGES),
        case!(a_subspace_with_a_complex_basis_matches_the_direct_sums<f32, f64>, IMAGES),
        case!(off_resonance_matches_the_direct_sums<f32, f64>, IMAGES),
        case!(a_volume_of_many_slabs_is_convolved_as_by_nuffts).needing(Need::Time),
        case!(a_long_line_is_convolved_within_the_tolerance),
        case!(bad_bases_fields_and_times_are_refused),
    ]
}

/// A scan whose frames have trajectories of their own, and share maps and weights.
struct Setup<T: Precision> {
    scan: Scan<T>,
    sense: Sense<T>,
    maps: Vec<Wide>,
    weights: Vec<f64>,
    random: Random,
}

impl<T: Precision> Setup<T> {
    fn new(image: &[usize], device: &Device) -> Result<Self> {
        let (scan, mut random) = (Scan::<T>::random(&[FRAMES], image, device)?, Random::new(3));
        let (maps, host) = draw::<Complex<T>>(&mut random, &[&[COILS], image].concat(), device)?;
        let weights = Vec::from_iter(random.uniform(SAMPLES, 0.0..1.0).into_iter().map(T::rounded));
        let sense = Sense::new(&scan.trajectory, &maps)?.with_weights(&upload::<T>(
            &weights,
            &[SAMPLES],
            device,
        )?)?;
        Ok(Self { scan, sense, maps: Vec::from_iter(host), weights, random })
    }

    /// A frame's operator on so many `vectors`, with a `factor` for each vector, pixel and sample.
    fn matrix(
        &self,
        frame: usize,
        vectors: usize,
        factor: impl Fn([usize; 3]) -> Wide,
    ) -> Array2<Wide> {
        let image = self.scan.trajectory.image_shape();
        let places = Vec::from_iter(indices(image));
        Array2::from_shape_fn([COILS * SAMPLES, vectors * places.len()], |(row, column)| {
            let (coil, sample, vector, pixel) =
                (row / SAMPLES, row % SAMPLES, column / places.len(), column % places.len());
            let turn = |(axis, k): (usize, &Vec<f64>)| {
                of_frame(k, frame, SAMPLES)[sample]
                    * (places[pixel][axis] as f64 - (image[axis] / 2) as f64)
            };
            let turns: f64 = self.scan.coordinates.iter().enumerate().map(turn).sum();
            self.maps[coil * places.len() + pixel]
                * Wide::cis(-TAU * turns)
                * factor([vector, pixel, sample])
        })
    }

    /// Compares the forward operator, the adjoint, and any normal ones with each frame's matrix. All frames
    /// share the input, of the shape `item`.
    fn check(
        &mut self,
        matrices: &[Array2<Wide>],
        item: &[usize],
        slack: f64,
        operators: &[Operator<'_, T>],
    ) -> Result {
        let device = self.scan.trajectory.device().clone();
        let (images, x) = draw::<Complex<T>>(&mut self.random, item, &device)?;
        let (samples, y) = draw::<Complex<T>>(&mut self.random, &[COILS, SAMPLES], &device)?;
        let [x, y] = [x, y].map(ndarray::Array1::from_iter);
        let adjoint = |matrix: &Array2<Wide>, y: &ndarray::Array1<Wide>| {
            let weighted = y.iter().zip(self.weights.iter().cycle()).map(|(y, weight)| y * weight);
            matrix.t().mapv(|entry| entry.conj()).dot(&ndarray::Array1::from_iter(weighted))
        };
        for (number, operator) in operators.iter().enumerate() {
            let exact = matrices.iter().flat_map(|matrix| match number {
                0 => matrix.dot(&x),
                1 => adjoint(matrix, &y),
                _ => adjoint(matrix, &matrix.dot(&x)),
            });
            let shape =
                [&[FRAMES][..], if number == 0 { &[COILS, SAMPLES] } else { item }].concat();
            let actual = operator(if number == 1 { &samples } else { &images })?;
            let what = format!("operator {number}");
            assert_close(
                &what,
                &actual,
                &ArrayD::from_shape_vec(shape, exact.collect())?,
                bound::<T>() + slack,
            )?;
        }
        Ok(())
    }
}

type Operator<'a, T> = &'a dyn Fn(&Array<Complex<T>>) -> gridwave::Result<Array<Complex<T>>>;

fn check_subspace<T: Precision>(
    device: &Device,
    image: &[usize],
    [vectors, times]: [usize; 2],
    is_real: bool,
) -> Result {
    let mut setup = Setup::<T>::new(image, device)?;
    let (_, basis) = draw::<Complex<T>>(&mut setup.random, &[vectors, times], device)?;
    let basis = basis.mapv(|entry| if is_real { entry.re.into() } else { entry });
    let subspace = Subspace::new(&setup.sense, &upload(basis.clone(), &[vectors, times], device)?)?;
    let factor = |[vector, _, sample]: [usize; 3]| basis[[vector, sample / (SAMPLES / times)]];
    let matrices = Vec::from_iter((0..FRAMES).map(|frame| setup.matrix(frame, vectors, factor)));
    let toeplitz = subspace.toeplitz()?;
    let operators: [Operator<'_, T>; 4] =
        [&|x| subspace.forward(x), &|y| subspace.adjoint(y), &|x| subspace.normal(x), &|x| {
            toeplitz.normal(x)
        }];
    setup.check(&matrices, &[&[vectors], image].concat(), 0.0, &operators)
}

fn a_subspace_with_a_real_basis_matches_the_direct_sums<T: Precision>(
    device: &Device,
    image: &[usize],
) -> Result {
    check_subspace::<T>(device, image, [if image.len() == 1 { 11 } else { 3 }, 25], true)
}

fn a_subspace_with_a_complex_basis_matches_the_direct_sums<T: Precision>(
    device: &Device,
    image: &[usize],
) -> Result {
    check_subspace::<T>(device, image, [2, SAMPLES], false)
}

fn off_resonance_matches_the_direct_sums<T: Precision>(device: &Device, image: &[usize]) -> Result {
    const READOUT: usize = 50;
    let (mut setup, pixels) = (Setup::<T>::new(image, device)?, image.iter().product::<usize>());
    let field = Vec::from_iter(
        setup.random.uniform(FRAMES * pixels, -90.0..210.0).into_iter().map(T::rounded),
    );
    let times = Vec::from_iter((0..READOUT).map(|step| T::rounded(1e-3 + 2e-4 * step as f64)));
    let arrays = [
        upload::<T>(&field, &[&[FRAMES], image].concat(), device)?,
        upload(&times, &[READOUT], device)?,
    ];
    let matrices = Vec::from_iter((0..FRAMES).map(|frame| {
        setup.matrix(frame, 1, |[_, pixel, sample]| {
            Wide::cis(-TAU * field[frame * pixels + pixel] * times[sample % READOUT])
        })
    }));
    let mut segments = Vec::new();
    for tolerance in [1e-3, T::NUFFT_FLOOR] {
        let own = OffResonance::new(&setup.sense, &arrays[0], &arrays[1], tolerance)?;
        setup.check(
            &matrices,
            image,
            tolerance,
            &[&|x| own.forward(x), &|y| own.adjoint(y), &|x| own.normal(x)],
        )?;
        segments.push(own.segments());
    }
    assert!(segments[0] <= 11 && segments[0] < segments[1], "{segments:?}");
    Ok(())
}

/// Its coils take two groups.
fn a_volume_of_many_slabs_is_convolved_as_by_nuffts(device: &Device) -> Result {
    let (image, mut random) = ([120, 128, 100], Random::new(5));
    let scan = Scan::<f32>::random(&[], &image, device)?;
    let mut array = |shape: &[&[usize]]| {
        draw::<Complex<f32>>(&mut random, &shape.concat(), device).map(|both| both.0)
    };
    let maps = array(&[&[30], &[120, 1, 100]])?.broadcast_to(&[30, 120, 128, 100])?;
    let subspace = Subspace::new(&Sense::new(&scan.trajectory, &maps)?, &array(&[&[3, 10]])?)?;
    let coefficients = array(&[&[3], &image])?;
    let [actual, expected] =
        [subspace.toeplitz()?.normal(&coefficients)?, subspace.normal(&coefficients)?];
    assert_close("the convolution", &actual, &download(&expected)?, bound::<f32>())
}

/// The phases that move its blocks have thousands of turns.
fn a_long_line_is_convolved_within_the_tolerance(device: &Device) -> Result {
    let scan = Scan::<f32>::random(&[], &[9000], device)?;
    let sense = Sense::new(&scan.trajectory, &Array::full(&[1, 9000], Complex::ONE, device)?)?;
    let (image, host) = draw::<Complex<f32>>(&mut Random::new(5), &[9000], device)?;
    let exact =
        ArrayD::from_shape_vec(vec![9000], scan.regrid(0, &scan.sample(0, &Vec::from_iter(host))))?;
    assert_close("the convolution", &sense.toeplitz()?.normal(&image)?, &exact, bound::<f32>())
}

fn bad_bases_fields_and_times_are_refused(device: &Device) -> Result {
    let Setup { sense, .. } = Setup::<f32>::new(&[9, 8], device)?;
    for shape in [&[25][..], &[3, 7], &[0, 25], &[3, 0], &[25, 3, 1]] {
        assert_invalid(Subspace::new(&sense, &Array::zeros(shape, device)?), &["[vectors, times]"]);
    }
    let subspace = Subspace::new(&sense, &Array::zeros(&[3, 25], device)?)?;
    let wrong = Array::zeros(&[2, 9, 8], device)?;
    assert_invalid(subspace.forward(&wrong), &["vectors and pixels"]);
    assert_invalid(subspace.toeplitz()?.normal(&wrong), &["vectors and pixels"]);

    let field = Array::linspace(0.0, 200.0, 72, device)?.reshape(&[9, 8])?;
    let times = |last, count| Array::linspace(0.0, last, count, device);
    let refused = [
        (field.clone(), times(20.0, 50)?, 1e-3, "in seconds"),
        (field.clone(), times(0.02, 40)?, 1e-3, "one readout"),
        (field.clone(), times(0.02, 50)?.reshape(&[5, 10])?, 1e-3, "one axis"),
        (field.clone(), times(0.02, 50)?, 0.0, "a positive one"),
        (field.reshape(&[8, 9])?, times(0.02, 50)?, 1e-3, "pixels"),
        (Array::full(&[9, 8], f32::NAN, device)?, times(0.02, 50)?, 1e-3, "finite"),
    ];
    for (field, times, tolerance, words) in refused {
        assert_invalid(OffResonance::new(&sense, &field, &times, tolerance), &[words]);
    }
    Ok(())
}
