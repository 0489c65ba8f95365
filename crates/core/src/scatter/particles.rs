//! Where particles are, and how wide.

use std::fmt;
use std::marker::PhantomData;

use gridwave_hal::Formula;
use gridwave_hal::scatter::{self as hal, Footprint, SphKernel};
use smallvec::SmallVec;

use super::{DepositOptions, Window};
use crate::error::{invalid, require};
use crate::expr::{Source, Term};
use crate::shape::stretched_formula;
use crate::{Device, IntoExpr, Real, Result};

/// The positions of some particles, and perhaps their radii, as expressions in the type `P`.
///
/// Nothing is computed or checked until they are used, so a shift or a rotation costs no pass.
///
/// ```
/// use gridwave::scatter::Particles;
/// use gridwave::{Array, Device};
///
/// let x = Array::from_slice(&[0.2_f32, 0.4], &[2], &Device::cpu())?;
/// let smoothing = Array::from_slice(&[0.01_f32, 0.05], &[2], &Device::cpu())?;
/// let points = Particles::new([&x, &x]);
/// let clouds = Particles::new([&x + 0.5, x.expr()]).radii(&smoothing * 1.897367);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Particles<P> {
    pub(super) terms: Terms,
    precision: PhantomData<P>,
}

impl<P: Real> Particles<P> {
    /// Particles with these coordinates on each of 1 to 3 axes, all of the shape `[particles]`.
    pub fn new(positions: impl IntoIterator<Item: IntoExpr<Element = P>>) -> Self {
        let positions = positions.into_iter().map(|axis| axis.into_expr().term).collect();
        Self { terms: Terms { positions, radii: None }, precision: PhantomData }
    }

    /// The same particles with the support radius of an SPH kernel for each, or one for all, in the
    /// unit of the positions. The kernel is zero from there on.
    pub fn radii(mut self, radii: impl IntoExpr<Element = P>) -> Self {
        self.terms.radii = Some(radii.into_expr().term);
        self
    }
}

impl<P: Real> fmt::Debug for Particles<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let radii = if self.terms.radii.is_some() { ", with radii" } else { "" };
        write!(f, "Particles<{}>({} axes{radii})", P::DTYPE, self.terms.positions.len())
    }
}

#[derive(Clone)]
pub(super) struct Terms {
    pub positions: SmallVec<[Term; 3]>,
    radii: Option<Term>,
}

impl Terms {
    /// The particles on a grid of the shape `[.., cells..]`, and their device.
    pub fn place(
        &self,
        shape: &[usize],
        options: &DepositOptions,
    ) -> Result<(Device, hal::Particles)> {
        let rank = self.positions.len();
        require!(
            (1..=3).contains(&rank) && rank <= shape.len(),
            "there are {rank} coordinate arrays for a grid of shape {shape:?}; give one for each \
             axis, in 1 to 3 dimensions"
        );
        let Source { device, formula } = self.positions[0].to_source()?;
        let position =
            |axis: &Term| axis.to_formula_on(&device, "one coordinate array is", "another is");
        let positions: SmallVec<[Formula; 3]> =
            self.positions.iter().map(position).collect::<Result<_>>()?;
        require!(
            formula.shape.len() == 1 && positions.iter().all(|axis| axis.shape == formula.shape),
            "the coordinate arrays have shapes {:?}; make them 1-D and equally long",
            positions.iter().map(|axis| &axis.shape).collect::<Vec<_>>()
        );
        let particles = hal::Particles {
            axes: options.axes(&shape[shape.len() - rank..], formula.dtype())?,
            footprint: self.footprint(options.window, &device, formula.shape[0])?,
            positions,
        };
        particles.formulas().try_for_each(|formula| device.require_types_of(formula))?;
        Ok((device, particles))
    }

    fn footprint(
        &self,
        window: Option<Window>,
        device: &Device,
        count: usize,
    ) -> Result<Footprint> {
        let window =
            window.unwrap_or(if self.radii.is_some() { Window::WendlandC2 } else { Window::Cic });
        let fixed = |fixed| {
            require!(
                self.radii.is_none(),
                "the window {window:?} takes no radii; leave them out, or use an SPH kernel"
            );
            Ok(Footprint::Window(fixed))
        };
        let sph = |kernel| {
            let missing = || {
                invalid!(
                    "the window {window:?} needs radii; give the particles some, or use another"
                )
            };
            let radii = self.radii.as_ref().ok_or_else(missing)?;
            let radii = radii.to_formula_on(device, "the radii are", "the positions are")?;
            require!(
                matches!(radii.shape[..], [] | [1]) || radii.shape[..] == [count],
                "the radii have shape {:?} for {count} particles; give one, or one for each",
                radii.shape
            );
            Ok(Footprint::Sph(kernel, stretched_formula(radii, &[count])?))
        };
        match window {
            Window::Nearest => fixed(hal::Window::Nearest),
            Window::Cic => fixed(hal::Window::Cic),
            Window::Tsc => fixed(hal::Window::Tsc),
            Window::Pcs => fixed(hal::Window::Pcs),
            Window::WendlandC2 => sph(SphKernel::WendlandC2),
            Window::CubicSpline => sph(SphKernel::CubicSpline),
        }
    }
}
