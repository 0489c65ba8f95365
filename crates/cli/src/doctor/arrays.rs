//! Probes of expressions, reductions, products and resampling.

use gridwave::{Border, Expr, Interpolation, Real};

use super::probe::{Check, Data, Draws, Probe, Wide, all_on, by_precision, of_real, reals, sum};

pub fn checks<T: Real>() -> Vec<Check> {
    vec![
        Check::new::<T>("elementary functions", functions::<T>),
        Check::new::<T>("NaN and infinity", special_values::<T>),
        Check::new::<T>("sums", || sums::<T>(20, 100_000)),
        Check::new::<T>("medians", || medians::<T>(500, 101)),
        Check::new::<T>("matrix product", || product::<T>(150)),
        Check::new::<T>("resampling", || resampling::<T>(1000)),
    ]
}

fn tolerance<T: Real>() -> f64 {
    by_precision::<T, _>(2e-6, 6e-15)
}

/// A probe of what `run` makes of one `input`.
fn of_one<T: Real>(
    input: Data<T>,
    exact: impl Fn(&[T], usize) -> Wide + 'static,
    run: impl Fn(Expr<T>) -> gridwave::Result<gridwave::Array<T>> + 'static,
) -> Probe {
    let values = input.values.clone();
    let exact = move |position| exact(&values, position);
    Probe::new(tolerance::<T>(), exact, move |device| reals(run(input.on(device)?.expr())))
}

/// Far from zero, a driver's own sine may have no digits left.
fn functions<T: Real>() -> Probe {
    let exact = |values: &[T], position: usize| {
        let x = of_real(values[position]).re;
        (x.sin().exp() + x.ln().sqrt().atan()).into()
    };
    let input = Draws::new().uniform(&[100_000], 2.0..1e5);
    of_one(input, exact, |x| (x.sin().exp() + x.ln().sqrt().atan()).eval())
}

/// A compiler with fast maths may assume that there are none.
fn special_values<T: Real>() -> Probe {
    let values = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 1.0];
    let exact = |_: &[T], position: usize| [1.0, 2.0, 2.0, 3.0, 3.0][position].into();
    of_one(Data::new(&[values.len()], values.map(T::from_f64).into()), exact, |x| {
        let code = |code: f64| Expr::scalar(T::from_f64(code));
        x.is_nan().select(code(1.0), x.is_infinite().select(code(2.0), code(3.0))).eval()
    })
}

fn sums<T: Real>(rows: usize, length: usize) -> Probe {
    let exact = move |values: &[T], row: usize| {
        sum(values[row * length..][..length].iter().copied().map(of_real))
    };
    of_one(Draws::new().uniform(&[rows, length], 0.0..1.0), exact, |x| x.sum(1))
}

/// The `length` is odd.
fn medians<T: Real>(rows: usize, length: usize) -> Probe {
    let exact = move |values: &[T], row: usize| {
        let mut row = Vec::from_iter(values[row * length..][..length].iter().copied().map(of_real));
        *row.select_nth_unstable_by(length / 2, |a, b| a.re.total_cmp(&b.re)).1
    };
    of_one(Draws::new().real(&[rows, length]), exact, |x| x.median(1))
}

fn product<T: Real>(size: usize) -> Probe {
    let exact = move |values: &[T], position: usize| {
        let entry = |row: usize, column: usize| of_real(values[row * size + column]);
        sum((0..size).map(|k| entry(position / size, k) * entry(k, position % size)))
    };
    of_one(Draws::new().real(&[size, size]), exact, |x| x.matmul(&x))
}

fn resampling<T: Real>(length: usize) -> Probe {
    let mut draws = Draws::new();
    let (input, at) =
        (draws.real::<T>(&[length]), [draws.uniform(&[5000], 0.0..length as f64 - 2.0)]);
    let (values, places) = (input.values.clone(), at[0].values.clone());
    let exact = move |position: usize| {
        let place = of_real::<T>(places[position]).re;
        let [left, right] = [0, 1].map(|step| of_real(values[place as usize + step]));
        left + (right - left) * place.fract()
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        reals(input.on(device)?.resample(all_on(&at, device)?, Interpolation::Linear, Border::Zero))
    })
}
