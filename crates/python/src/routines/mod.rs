//! The operations that PyTorch and JAX trace, each as a function from arrays to one array.
//!
//! The package's `_traced` says what the inputs are. A routine holds options and plans, and takes all
//! else from its inputs, so it serves any batch.

mod fft;
mod imaging;
mod nufft;
mod run;
mod scatter;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use pyo3::prelude::*;

pub use self::run::{Run, Work};
use crate::edges::Edges;
use crate::error::Result;
use crate::imaging::mri::Trajectory;
use crate::imaging::optics::Model;
use crate::job;
use crate::nufft::NufftPlan;
use crate::scatter::{Indexing, Placing, ScatterPlan};
use crate::values::{Tensor, arrays};

/// The routines that a compiled program may ask for, by name.
fn named() -> MutexGuard<'static, BTreeMap<String, Weak<Work>>> {
    static NAMED: Mutex<BTreeMap<String, Weak<Work>>> = Mutex::new(BTreeMap::new());
    NAMED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The routine that was [given](Routine::named) this `name`, while the package holds it.
pub fn find(name: &str) -> Option<Arc<Work>> {
    named().get(name)?.upgrade()
}

/// A plan, and the arrays that it was made from.
type Held<P> = Option<(P, Vec<Tensor>)>;

#[pyclass(frozen, module = "gridwave._core")]
pub struct Routine(Arc<Work>);

#[pymethods]
impl Routine {
    #[staticmethod]
    fn fft(function: &str, options: crate::fft::Options, stored: Option<&str>) -> Result<Self> {
        let stored = stored.map(crate::error::dtype_named).transpose()?;
        Ok(Self(fft::transform(crate::fft::function_named(function)?, options.build()?.0, stored)))
    }

    #[staticmethod]
    fn filter(axes: Vec<isize>, lengths: Vec<usize>, conjugates: bool) -> Self {
        Self(fft::filter(axes, lengths, conjugates))
    }

    #[staticmethod]
    fn nufft(
        map: nufft::Map,
        options: crate::nufft::Options,
        held: Held<NufftPlan>,
    ) -> Result<Self> {
        let held = held.map(|(plan, sides)| run::Held::new(plan.0, arrays(sides)));
        let planner = options.planner(map.is_gridding);
        Ok(Self(nufft::transform(map, planner, options.build()?, held)))
    }

    #[staticmethod]
    fn indexed(
        name: &str,
        size: usize,
        options: Indexing,
        held: Held<ScatterPlan>,
    ) -> Result<Self> {
        let held = held.map(|(plan, sides)| run::Held::new(plan.0, arrays(sides)));
        Ok(Self(scatter::indexed(
            crate::scatter::action(name)?,
            size,
            options.0,
            crate::scatter::indexing(options)?,
            held,
        )))
    }

    #[staticmethod]
    fn edges(
        contraction: scatter::Contraction,
        options: Indexing,
        held: Held<Edges>,
    ) -> Result<Self> {
        let held = held.map(|(edges, sides)| run::Held::new(edges.0, arrays(sides)));
        Ok(Self(scatter::edges(contraction, options.0, crate::scatter::indexing(options)?, held)))
    }

    #[staticmethod]
    fn window(
        cells: Vec<usize>,
        from_points: bool,
        options: Placing,
        derivatives: [u8; 3],
    ) -> Result<Self> {
        Ok(Self(scatter::window(cells, from_points, options.build()?.derivatives(derivatives))))
    }

    #[staticmethod]
    fn sense(
        scan: imaging::Scan,
        options: crate::nufft::Options,
        held: Held<Trajectory>,
    ) -> Result<Self> {
        let held = held.map(|(plan, sides)| run::Held::new(plan.0, arrays(sides)));
        Ok(Self(imaging::sense(scan, options.build()?, held)))
    }

    #[staticmethod]
    fn convolution(pixels: Vec<usize>, is_symmetric: bool) -> Self {
        Self(imaging::convolution(pixels, is_symmetric))
    }

    #[staticmethod]
    fn transfer(plane: [usize; 2], model: Model, is_double: bool) -> Self {
        Self(imaging::transfer(plane, model.kernel(), crate::types::precision(is_double)))
    }

    fn run(&self, py: Python<'_>, inputs: Vec<Tensor>) -> Result<Tensor> {
        job::run(py, || Ok((self.0)(&Run::new(&arrays(inputs)))?.into()))
    }

    /// The routine that has this `name`, which becomes this one's if it is free.
    fn named(&self, name: String) -> Self {
        let mut named = named();
        let work = named.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| self.0.clone());
        named.retain(|_, work| work.strong_count() > 0);
        named.insert(name, Arc::downgrade(&work));
        Self(work)
    }
}
