//! A transform for one shape of batch, with callbacks.

use gridwave_hal::DType;

use super::mapping::Mapping;
use crate::dynamic::destination::Destination;
use crate::dynamic::ends::Ends;
use crate::dynamic::input::Values;
use crate::dynamic::site::Site;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::{Result, Summary};

/// A [`NufftOperator`](crate::nufft::NufftOperator) of any types.
#[derive(Clone)]
pub struct Operator {
    mapping: Mapping,
    pub(crate) ends: Ends,
}

impl Operator {
    pub(super) fn new(mapping: Mapping, batch: &[usize]) -> Result<Self> {
        Ok(Self { ends: mapping.ends(batch)?, mapping })
    }

    /// Begins a load callback that is handed elements of `dtype`.
    pub(crate) fn load_site(&self, dtype: DType) -> Site {
        self.mapping.from.site(self.ends.input_shape(), dtype)
    }

    /// Begins a store callback.
    pub(crate) fn store_site(&self) -> Site {
        self.mapping.to.site(self.ends.output_shape(), self.ends.store.dtype())
    }

    /// The operator with the load callback that returned `result`.
    pub fn with_load(mut self, site: &Site, result: &Term) -> Result<Self> {
        self.ends.prepend(site, result).map(|()| self)
    }

    /// The same for a store callback.
    pub fn with_store(mut self, site: &Site, result: &Term) -> Result<Self> {
        self.ends.append(site, result).map(|()| self)
    }

    /// Transforms `input` into a new array.
    pub fn run(&self, input: Values<'_>) -> Result<Tensor> {
        self.ends.run(input, &|source, sink| self.mapping.execute(&source, &sink))
    }

    /// Transforms `input` into `output`.
    pub fn run_into(&self, input: Values<'_>, output: Destination<'_>) -> Result<()> {
        self.ends.run_into(input, output, &|source, sink| self.mapping.execute(&source, &sink))
    }

    /// The types of the input and of the result.
    pub fn dtypes(&self) -> [DType; 2] {
        [self.ends.input, self.ends.store.dtype()]
    }

    /// The shape of the result.
    pub fn output_shape(&self) -> &[usize] {
        self.ends.output_shape()
    }

    /// How a run goes.
    pub fn summary(&self) -> Result<Summary> {
        self.ends.summary(self.mapping.title, &|source, sink| self.mapping.execute(&source, &sink))
    }
}
