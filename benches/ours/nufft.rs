//! The rows of non-uniform transforms.

use std::rc::Rc;

use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::{Array, Complex, Device, Real, Sign};
use gridwave_workspace::measure::norm;
use gridwave_workspace::reference::type2_at;
use gridwave_workspace::{Number, Random};
use rayon::prelude::*;

use crate::cases::Case;
use crate::lattice::Lattice;
use crate::trial::{Expected, Trial, measure, random_values};

/// The rows that [`Case::rows`] names and that are `wanted`, in that order.
pub fn trials<T: Real + Number>(case: &Case, wanted: [bool; 3]) -> [Option<Trial>; 3] {
    let (points, exact_points) = Points::<T>::random(case);
    let [warm, second, cold] = wanted;
    let first = (warm || cold).then(|| Rc::new(Data::type1(case, &exact_points)));
    let second = second.then(|| Rc::new(Data::type2(case, &exact_points)));
    let type1: Call<T> = |plan, values| plan.type1(values, Sign::Plus);
    let type2: Call<T> = |plan, coefficients| plan.type2(coefficients, Sign::Minus);
    let rows = [
        (first.clone().filter(|_| warm), type1, false),
        (second, type2, false),
        (first.filter(|_| cold), type1, true),
    ];
    let points = Rc::new(points);
    rows.map(|(data, call, is_cold)| Some(trial(Rc::clone(&points), data?, call, is_cold)))
}

type Call<T> = fn(&NufftPlan<T>, &Array<Complex<T>>) -> gridwave::Result<Array<Complex<T>>>;

fn trial<T: Real + Number>(
    points: Rc<Points<T>>,
    data: Rc<Data<T>>,
    call: Call<T>,
    is_cold: bool,
) -> Trial {
    Box::new(move |device, runs| {
        let input = Array::from_slice(&data.input, &data.shape, device)?;
        let coordinates = points.upload(device)?;
        let coordinates: Vec<_> = coordinates.iter().collect();
        let plan = || NufftPlan::new(&coordinates, &points.modes, &points.options);
        if is_cold {
            measure(device, runs, &data.expected, || Ok(()), |()| call(&plan()?, &input))
        } else {
            measure(device, runs, &data.expected, plan, |plan| call(plan, &input))
        }
    })
}

/// What a plan is made from.
struct Points<T> {
    coordinates: Vec<Vec<T>>,
    modes: Vec<usize>,
    options: NufftOptions,
}

impl<T: Real + Number> Points<T> {
    /// Also gives the same coordinates in `f64`.
    fn random(case: &Case) -> (Self, Vec<Vec<f64>>) {
        let (dimensions, samples) = (case.size.len(), 2 * case.size[0]);
        let mut exact: Vec<Vec<f64>> = if case.is_radial {
            Random::new(1).radial_points(dimensions, case.points / samples, samples)
        } else {
            // These seeds are apart from those of the values.
            let axis = |axis| Random::new(u64::MAX - axis as u64).points(1, case.points);
            (0..dimensions).into_par_iter().flat_map_iter(axis).collect()
        };
        let round = |x: &mut f64| {
            let rounded = T::narrow((*x).into());
            *x = rounded.into();
            rounded
        };
        let coordinates = exact.iter_mut().map(|axis| axis.par_iter_mut().map(round).collect());
        let options = NufftOptions::new().tolerance(case.tolerance);
        (Self { coordinates: coordinates.collect(), modes: case.size.clone(), options }, exact)
    }

    fn upload(&self, device: &Device) -> gridwave::Result<Vec<Array<T>>> {
        self.coordinates.iter().map(|axis| Array::from_slice(axis, &[axis.len()], device)).collect()
    }
}

/// One type's input and reference.
struct Data<T> {
    input: Vec<Complex<T>>,
    shape: Vec<usize>,
    expected: Expected,
}

impl<T: Real + Number> Data<T> {
    fn type1(case: &Case, points: &[Vec<f64>]) -> Self {
        let mut data = Self::random(vec![case.batch, case.points]);
        let lattice = Lattice::new(&case.size, 256);
        for item in case.checked_items() {
            let values = lattice.type1(points, data.item(item));
            data.expected.add(item * case.volume(), &lattice.positions, values);
        }
        data
    }

    fn type2(case: &Case, points: &[Vec<f64>]) -> Self {
        let (mut data, mut random) = (Self::random(case.shape()), Random::new(2));
        for item in case.checked_items() {
            let indices = random.sample(case.points, 128);
            let values = type2_at(points, data.item(item), &case.size, -1, &indices).concat();
            data.expected.add(item * case.points, &indices, values);
        }
        data
    }

    fn random(shape: Vec<usize>) -> Self {
        let input = random_values(shape.iter().product());
        let mut data = Self { input, shape, expected: Expected::default() };
        data.expected.input_norm = norm(data.item(0));
        data
    }

    fn item(&self, item: usize) -> &[Complex<T>] {
        let length = self.input.len() / self.shape[0];
        &self.input[item * length..][..length]
    }
}
