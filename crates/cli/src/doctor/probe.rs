//! A computation whose every result is also a direct sum on the host.

use std::ops::Range;

use gridwave::{Array, Complex, Device, Real, Result};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub type Wide = Complex<f64>;

/// A probe by its name. Its data is made only when its turn comes.
pub struct Check {
    pub name: String,
    pub needs_f64: bool,
    pub make: Box<dyn Fn() -> Probe>,
}

impl Check {
    /// One that computes in `T`.
    pub fn new<T: Real>(name: &str, make: impl Fn() -> Probe + 'static) -> Self {
        Self {
            name: format!("{name}, {}", by_precision::<T, _>("f32", "f64")),
            needs_f64: by_precision::<T, _>(false, true),
            make: Box::new(make),
        }
    }
}

/// All the results on a device, in C order.
type Run = dyn Fn(&Device) -> Result<Vec<Wide>>;

pub struct Probe {
    /// The relative L2 error that is promised.
    pub tolerance: f64,
    pub run: Box<Run>,
    /// The result at one position.
    pub exact: Box<dyn Fn(usize) -> Wide>,
}

impl Probe {
    pub fn new(
        tolerance: f64,
        exact: impl Fn(usize) -> Wide + 'static,
        run: impl Fn(&Device) -> Result<Vec<Wide>> + 'static,
    ) -> Self {
        Self { tolerance, run: Box::new(run), exact: Box::new(exact) }
    }
}

pub fn by_precision<T: Real, V>(single: V, double: V) -> V {
    if size_of::<T>() == 4 { single } else { double }
}

/// The same numbers on every machine.
pub struct Draws(StdRng);

impl Draws {
    pub fn new() -> Self {
        Self(StdRng::seed_from_u64(1))
    }

    pub fn integers(&mut self, count: usize, end: usize) -> Vec<u32> {
        (0..count).map(|_| self.0.random_range(0..end as u32)).collect()
    }

    pub fn uniform<T: Real>(&mut self, shape: &[usize], range: Range<f64>) -> Data<T> {
        let next = |_| T::from_f64(self.0.random_range(range.clone()));
        Data::new(shape, (0..shape.iter().product()).map(next).collect())
    }

    pub fn real<T: Real>(&mut self, shape: &[usize]) -> Data<T> {
        self.uniform(shape, -1.0..1.0)
    }

    pub fn complex<T: Real>(&mut self, shape: &[usize]) -> Data<Complex<T>> {
        let parts = self.real::<T>(&[2 * shape.iter().product::<usize>()]);
        Data::new(shape, parts.values.chunks(2).map(|z| Complex::new(z[0], z[1])).collect())
    }
}

/// An input, which both sides of a probe share.
#[derive(Clone)]
pub struct Data<E> {
    pub shape: Vec<usize>,
    pub values: std::rc::Rc<[E]>,
}

impl<E: gridwave::Element> Data<E> {
    pub fn new(shape: &[usize], values: Vec<E>) -> Self {
        Self { shape: shape.into(), values: values.into() }
    }

    pub fn on(&self, device: &Device) -> Result<Array<E>> {
        Array::from_slice(&self.values, &self.shape, device)
    }
}

pub fn all_on<T: Real>(data: &[Data<T>], device: &Device) -> Result<Vec<Array<T>>> {
    data.iter().map(|one| one.on(device)).collect()
}

pub fn of_real<T: Real>(value: T) -> Wide {
    Wide::new(value.into(), 0.0)
}

pub fn of_complex<T: Real>(value: Complex<T>) -> Wide {
    Wide::new(value.re.into(), value.im.into())
}

pub fn reals<T: Real>(result: Result<Array<T>>) -> Result<Vec<Wide>> {
    Ok(result?.to_vec()?.into_iter().map(of_real).collect())
}

pub fn complexes<T: Real>(result: Result<Array<Complex<T>>>) -> Result<Vec<Wide>> {
    Ok(result?.to_vec()?.into_iter().map(of_complex).collect())
}

/// The coordinates of a `position` in C order.
pub fn unravel(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut at = vec![0; shape.len()];
    for (index, length) in at.iter_mut().zip(shape).rev() {
        (*index, position) = (position % length, position / length);
    }
    at
}

/// The sum of `values` in C order, each times its entry in the `factors` of every axis.
pub fn contract<E: Copy>(values: &[E], widen: fn(E) -> Wide, factors: &[Vec<Wide>]) -> Wide {
    let [first, others @ ..] = factors else { return widen(values[0]) };
    let parts = values.chunks(values.len() / first.len()).zip(first);
    sum(parts.map(|(part, factor)| factor * contract(part, widen, others)))
}

/// Kahan's sum, as a plain one of many terms is less accurate than an FFT in `f64`.
pub fn sum(terms: impl Iterator<Item = Wide>) -> Wide {
    let add = |(total, lost): (Wide, Wide), term: Wide| {
        let next = total + (term - lost);
        (next, (next - total) - (term - lost))
    };
    terms.fold(Default::default(), add).0
}
