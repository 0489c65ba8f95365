//! Probes of scatters and deposits.

use std::f64::consts::PI;

use gridwave::Real;
use gridwave::scatter::{
    self, Combine, DepositOptions, Particles, ScatterOptions, ScatterPlan, deposit,
};

use super::probe::{Check, Data, Draws, Probe, all_on, by_precision, of_real, reals, unravel};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Sum,
    Deterministic,
    Planned,
    Largest,
}

pub fn checks<T: Real>() -> Vec<Check> {
    // The rows, their width, and the bins.
    let cases = [
        ("scatter to few bins", [1 << 20, 1, 300], Way::Sum),
        ("scatter to many bins", [1 << 22, 1, 1 << 20], Way::Sum),
        ("scatter of rows", [40_000, 32, 5000], Way::Sum),
        ("scatter, deterministic", [1 << 20, 1, 5000], Way::Deterministic),
        ("scatter by a plan", [40_000, 32, 5000], Way::Planned),
        ("scatter of maxima", [1 << 20, 1, 5000], Way::Largest),
    ];
    let indexed =
        cases.map(|(name, sizes, way)| Check::new::<T>(name, move || indexed::<T>(sizes, way)));
    let deposits = [
        Check::new::<T>("deposit, dense", || cloud_in_cell::<T>(&[96, 100], 1 << 20)),
        Check::new::<T>("deposit, sparse", || cloud_in_cell::<T>(&[40, 50, 60], 50_000)),
        Check::new::<T>("SPH projection", || projection::<T>(256, 20_000)),
    ];
    indexed.into_iter().chain(deposits).collect()
}

fn tolerance<T: Real>() -> f64 {
    by_precision::<T, _>(1e-4, 1e-12)
}

fn indexed<T: Real>([rows, width, bins]: [usize; 3], way: Way) -> Probe {
    let mut draws = Draws::new();
    let index = Data::new(&[rows], draws.integers(rows, bins));
    let (input, mut totals) =
        (draws.uniform::<T>(&[rows, width], 0.0..1.0), vec![0.0_f64; bins * width]);
    for (&bin, row) in index.values.iter().zip(input.values.chunks(width)) {
        for (total, &value) in totals[bin as usize * width..].iter_mut().zip(row) {
            let value: f64 = value.into();
            *total = if way == Way::Largest { total.max(value) } else { *total + value };
        }
    }
    let exact = move |position: usize| totals[position].into();
    Probe::new(tolerance::<T>(), exact, move |device| {
        let options = ScatterOptions::new().axis(0).deterministic(way == Way::Deterministic);
        let combine = if way == Way::Largest { Combine::Max } else { Combine::Add };
        let (index, values) = (index.on(device)?, input.on(device)?);
        reals(match way {
            Way::Planned => ScatterPlan::new(index, bins, &options)?.scatter(combine, values),
            _ => scatter::scatter(combine, index, values, bins, &options),
        })
    })
}

fn positions<T: Real>(draws: &mut Draws, axes: usize, count: usize) -> Vec<Data<T>> {
    (0..axes).map(|_| draws.uniform(&[count], 0.0..1.0)).collect()
}

/// From the centre of a `cell` to a `position`, in cells, on a periodic axis.
fn distance<T: Real>(position: T, cell: usize, cells: usize) -> f64 {
    let direct = (of_real(position).re * cells as f64 - (cell as f64 + 0.5)).abs();
    direct.min(cells as f64 - direct)
}

fn periodic() -> DepositOptions {
    DepositOptions::new().periodic(&[true])
}

fn cloud_in_cell<T: Real>(cells: &'static [usize], count: usize) -> Probe {
    let mut draws = Draws::new();
    let (at, input) =
        (positions::<T>(&mut draws, cells.len(), count), draws.uniform::<T>(&[count], 0.0..1.0));
    let (own, weights) = (at.clone(), input.values.clone());
    let exact = move |position| {
        let cell = unravel(position, cells);
        let share = |(number, &weight): (usize, &T)| {
            (0..cells.len()).try_fold(of_real(weight).re, |share, axis| {
                let away = distance(own[axis].values[number], cell[axis], cells[axis]);
                (away < 1.0).then_some(share * (1.0 - away))
            })
        };
        weights.iter().enumerate().filter_map(share).sum::<f64>().into()
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        reals(deposit(&Particles::new(all_on(&at, device)?), input.on(device)?, cells, &periodic()))
    })
}

/// The kernels are so wide that their values at a cell's centre are near their means over it.
fn projection<T: Real>(cells: usize, count: usize) -> Probe {
    let mut draws = Draws::new();
    let at = positions::<T>(&mut draws, 2, count);
    let [radii, input] = [0.03..0.2, 0.0..1.0].map(|range| draws.uniform::<T>(&[count], range));
    let (own, widths, weights) = (at.clone(), radii.values.clone(), input.values.clone());
    let exact = move |position: usize| {
        let share = |number: usize| {
            let away = |axis: usize, cell| distance(own[axis].values[number], cell, cells);
            let radius = of_real(widths[number]).re * cells as f64;
            let q = (away(0, position / cells).hypot(away(1, position % cells)) / radius).min(1.0);
            let peak = of_real(weights[number]) * 7.0 / (PI * radius * radius);
            peak * (1.0 - q).powi(4) * (1.0 + 4.0 * q)
        };
        (0..count).map(share).sum()
    };
    Probe::new(0.02, exact, move |device| {
        let particles = Particles::new(all_on(&at, device)?).radii(radii.on(device)?);
        reals(deposit(&particles, input.on(device)?, &[cells, cells], &periodic()))
    })
}
