//! Probes of the NUFFT. Dense and sparse points take different kernels.

use std::f64::consts::PI;

use gridwave::nufft::{NufftOptions, NufftPlan, RealNufftPlan, Type3Plan};
use gridwave::{Real, Sign};

use super::probe::{
    Check, Data, Draws, Probe, Wide, all_on, by_precision, complexes, contract, of_complex,
    of_real, sum, unravel,
};

/// The modes, and the number of points.
type Sizes = (&'static [usize], usize);

const DENSE_IMAGE: Sizes = (&[48, 50], 40_000);

pub fn checks<T: Real>() -> Vec<Check> {
    let layouts: [(&str, Sizes); 4] = [
        ("1-D", (&[5000], 40_000)),
        ("2-D dense", DENSE_IMAGE),
        ("2-D sparse", (&[320, 320], 12_000)),
        ("3-D", (&[20, 16, 18], 40_000)),
    ];
    let both_types = |(layout, sizes): (&str, Sizes)| {
        [
            Check::new::<T>(&format!("NUFFT 1, {layout}"), move || type1::<T, T>(sizes, false)),
            Check::new::<T>(&format!("NUFFT 2, {layout}"), move || type2::<T>(sizes)),
        ]
    };
    let others = [
        Check::new::<T>("NUFFT 1, deterministic", || type1::<T, T>(DENSE_IMAGE, true)),
        Check::new::<T>("NUFFT 1, real values", || real::<T>(DENSE_IMAGE)),
        Check::new::<T>("NUFFT 3", type3::<T>),
    ];
    layouts.into_iter().flat_map(both_types).chain(others).collect()
}

/// A device needs no `f64` for it.
pub fn with_wide_points() -> Check {
    Check::new::<f32>("NUFFT 1, points in f64", || type1::<f32, f64>(DENSE_IMAGE, false))
}

fn tolerance<T: Real>() -> f64 {
    by_precision::<T, _>(1e-5, 1e-10)
}

fn options<T: Real>() -> NufftOptions {
    NufftOptions::new().tolerance(tolerance::<T>())
}

fn points<P: Real>(draws: &mut Draws, axes: usize, count: usize, reach: f64) -> Vec<Data<P>> {
    (0..axes).map(|_| draws.uniform(&[count], -reach..reach)).collect()
}

fn point<P: Real>(points: &[Data<P>], number: usize) -> impl Iterator<Item = f64> {
    points.iter().map(move |axis| axis.values[number].into())
}

/// The number of the mode at an `index` of an axis.
fn mode(index: usize, count: usize) -> f64 {
    index as f64 - (count / 2) as f64
}

fn frequency(position: usize, modes: &[usize]) -> Vec<f64> {
    unravel(position, modes).into_iter().zip(modes).map(|(at, &count)| mode(at, count)).collect()
}

fn direct_sum<P: Real>(
    points: &[Data<P>],
    values: impl Iterator<Item = Wide>,
    frequency: &[f64],
) -> Wide {
    let phase = |number| point(points, number).zip(frequency).map(|(x, k)| x * k).sum::<f64>();
    sum(values.enumerate().map(|(number, value)| value * Wide::cis(phase(number))))
}

fn type1<T: Real, P: Real>((modes, count): Sizes, is_deterministic: bool) -> Probe {
    let mut draws = Draws::new();
    let (at, input) = (points::<P>(&mut draws, modes.len(), count, PI), draws.complex(&[count]));
    let (own, values) = (at.clone(), input.values.clone());
    let exact = move |position| {
        direct_sum(&own, values.iter().copied().map(of_complex), &frequency(position, modes))
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        let options = options::<T>().deterministic(is_deterministic);
        let plan = NufftPlan::<T>::new(all_on(&at, device)?, modes, &options)?;
        complexes(plan.type1(input.on(device)?, Sign::Plus))
    })
}

fn type2<T: Real>((modes, count): Sizes) -> Probe {
    let mut draws = Draws::new();
    let (at, input) = (points::<T>(&mut draws, modes.len(), count, PI), draws.complex(modes));
    let (own, values) = (at.clone(), input.values.clone());
    let exact = move |number| {
        let line = |(x, &count)| (0..count).map(|k| Wide::cis(mode(k, count) * x)).collect();
        contract(&values, of_complex, &Vec::from_iter(point(&own, number).zip(modes).map(line)))
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        let plan = NufftPlan::<T>::new(all_on(&at, device)?, modes, &options::<T>())?;
        complexes(plan.type2(input.on(device)?, Sign::Plus))
    })
}

fn real<T: Real>((modes, count): Sizes) -> Probe {
    let mut draws = Draws::new();
    let (at, input) = (points::<T>(&mut draws, 2, count, PI), draws.real::<T>(&[count]));
    let (own, values, half) = (at.clone(), input.values.clone(), modes[1] / 2 + 1);
    let exact = move |position: usize| {
        let frequency = [mode(position / half, modes[0]), (position % half) as f64];
        direct_sum(&own, values.iter().copied().map(of_real), &frequency)
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        let plan = RealNufftPlan::<T>::new(all_on(&at, device)?, modes, &options::<T>())?;
        complexes(plan.type1(input.on(device)?, Sign::Plus))
    })
}

fn type3<T: Real>() -> Probe {
    let (mut draws, count) = (Draws::new(), 30_000);
    let [at, to] = [PI, 40.0].map(|reach| points::<T>(&mut draws, 2, count, reach));
    let input = draws.complex(&[count]);
    let (own, targets, values) = (at.clone(), to.clone(), input.values.clone());
    let exact = move |number| {
        let frequency = Vec::from_iter(point(&targets, number));
        direct_sum(&own, values.iter().copied().map(of_complex), &frequency)
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        let plan =
            Type3Plan::<T>::new(all_on(&at, device)?, all_on(&to, device)?, &options::<T>())?;
        complexes(plan.type3(input.on(device)?, Sign::Plus))
    })
}
