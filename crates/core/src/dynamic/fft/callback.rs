//! How callbacks join an FFT.

use gridwave_hal::fft::FftKind;
use gridwave_hal::{DType, Formula};

use super::plan::Plan;
use super::spec::{period, transform_size};
use super::symmetry::has_real_result;
use crate::Result;
use crate::dynamic::ends::require_fit;
use crate::dynamic::site::{Numbering, Site};
use crate::dynamic::term::{Callback, Term};
use crate::error::require;
use crate::options::{FftOptions, Norm};

/// When a callback acts.
#[derive(Clone, Copy)]
pub enum Stage {
    /// On the input.
    Load,
    /// In a filter, on the spectrum as this norm scales it.
    Response(Norm),
    /// On the result.
    Store,
}

impl Plan {
    /// Begins a callback at `stage`, which is handed elements of `dtype`.
    pub fn site(&self, stage: Stage, dtype: DType) -> Site {
        let Self { spec, ends, .. } = self;
        let (mut site, is_spectrum) = match stage {
            Stage::Load => (
                Site::new(ends.input_shape(), dtype),
                matches!(spec.kind, FftKind::ComplexToReal(_)),
            ),
            Stage::Response(_) => (Site::new(&spec.spectrum_shape(), dtype), true),
            Stage::Store => (
                Site::new(ends.output_shape(), dtype),
                matches!(spec.kind, FftKind::RealToComplex(_)),
            ),
        };
        for axis in &spec.axes {
            site.axes[axis.axis].1 = period(spec.kind, axis.length);
            if let FftKind::Trigonometric(_) = spec.kind {
                site.axes[axis.axis].0 = Numbering::Halved;
            }
        }
        if let Some(axis) = spec.halved_axis().filter(|_| is_spectrum) {
            site.axes[axis.axis].0 = Numbering::Halved;
        }
        site
    }

    /// The plan with the callback that returned `result`. Its `site` may come from a plan that
    /// differs in precision alone. A response is taken on trust.
    pub fn with_callback(mut self, stage: Stage, site: &Site, result: &Term) -> Result<Self> {
        match stage {
            Stage::Load => self.ends.prepend(site, result)?,
            Stage::Response(norm) => self.respond(norm, &self.closed(site, result)?)?,
            Stage::Store => self.ends.append(site, result)?,
        }
        Ok(self)
    }

    /// The same for a response, which is refused for real data unless its result is real.
    pub(crate) fn with_response(
        mut self,
        options: &FftOptions,
        site: &Site,
        result: &Term,
    ) -> Result<Self> {
        let response = self.closed(site, result)?;
        require!(
            options.is_hermitian || has_real_result(&response, &self.spec, self.device())?,
            "the response is not Hermitian, so the result is not real; cast the data to complex"
        );
        self.respond(options.norm, &response).map(|()| self)
    }

    /// Whether a real filter gives the whole result with the response that returned `result`. If
    /// not, a complex one does; where that too is in doubt, this is an error.
    pub fn has_real_result(&self, site: &Site, result: &Term) -> Result<bool> {
        has_real_result(&self.closed(site, result)?, &self.spec, self.device())
    }

    /// The response that returned `result`.
    fn closed(&self, site: &Site, result: &Term) -> Result<Callback> {
        let is_complex = [site.dtype, result.dtype()] == [self.spec.precision.complex(); 2];
        require_fit(is_complex && site.shape() == &self.spec.spectrum_shape()[..])?;
        site.close(result, self.device())
    }

    fn respond(&mut self, norm: Norm, Callback { formula, .. }: &Callback) -> Result<()> {
        let (factor, _) = norm.factors(transform_size(&self.spec));
        let spectrum = Formula::identity(&formula.shape, self.spec.precision.complex());
        self.set_response(self.ends.admit(spectrum.scaled(factor).then(formula))?);
        Ok(())
    }
}
