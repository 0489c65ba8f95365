//! The tables of a 1-D transform whose lines fit a tile.

use gridwave_hal::{Handle, Precision, Result};
use num_complex::Complex;

use super::lanes::Stages;
use super::line::Line;
use super::real;
use super::recipe::{Engine, Form, Recipe};
use crate::device::Cpu;
use crate::memory::CACHE_LINE;
use crate::simd::{Real, lane_count};

/// The complex transform at the core.
// Each is behind a handle.
#[allow(clippy::large_enum_variant)]
pub(super) enum Core<T: Real> {
    Lanes(Stages<T>),
    Lines(Line<T>),
}

pub(super) struct Transform<T: Real> {
    pub recipe: Recipe,
    pub core: Core<T>,
    /// Those of [`real`], for a transform of pairs.
    pub twiddles: Vec<Complex<T>>,
    /// The lines that are transformed together, as one group.
    pub lanes: usize,
    /// The room for each line in a tile. It includes the Nyquist bin, and keeps groups aligned and
    /// out of each other's cache sets.
    pub pitch: usize,
}

impl<T: Real> Transform<T> {
    fn new(cpu: &Cpu, recipe: Recipe) -> Result<Self> {
        let length = recipe.core_length();
        let (core, lanes) = if recipe.engine == Engine::Lanes {
            (Core::Lanes(Stages::new(length, recipe.sign)), lane_count(recipe.precision))
        } else {
            (Core::Lines(Line::new(cpu, recipe)?), 1)
        };
        let pairs = if recipe.is_paired() { length / 2 + 1 } else { 0 };
        let twiddles = (0..pairs).map(real::twiddles(recipe)).collect();
        let in_cache_line = (CACHE_LINE / (lanes * size_of::<Complex<T>>())).max(1);
        let pitch = ((length + 1).div_ceil(in_cache_line) | 1) * in_cache_line;
        Ok(Self { recipe, core, twiddles, lanes, pitch })
    }

    /// About how much the tables hold, which grows with the length and the spare room.
    fn bytes(&self) -> usize {
        1024 + 2 * (self.pitch + self.spare_len()) * size_of::<Complex<T>>()
    }

    /// The rows of butterfly work for so many `lines`, as [`super::prefetch::Prefetcher`] counts
    /// them.
    pub(super) fn work(&self, lines: usize) -> usize {
        match &self.core {
            Core::Lanes(stages) => stages.work() * lines.div_ceil(self.lanes),
            Core::Lines(line) => line.work() * lines,
        }
    }

    /// The row of each input slot, if the lines lie in lanes.
    pub(super) fn order(&self) -> Option<&[u32]> {
        match &self.core {
            Core::Lanes(stages) => Some(&stages.order),
            Core::Lines(_) => None,
        }
    }

    /// Whether the core takes a contiguous line as it is, so that it need not be in a tile.
    pub(super) fn reads_lines(&self) -> bool {
        matches!(self.core, Core::Lines(_)) && self.recipe.form != Form::ToReal
    }

    /// Whether the core's results are a contiguous line of output slots.
    pub(super) fn writes_lines(&self) -> bool {
        matches!(self.core, Core::Lines(_)) && self.recipe.form != Form::FromReal
    }

    /// The complex values of working memory that the transform needs beside its tile.
    pub(super) fn spare_len(&self) -> usize {
        match &self.core {
            Core::Lanes(_) => 0,
            Core::Lines(line) => line.spare_len(),
        }
    }
}

/// The [`Transform`] of the recipe's precision, which the device keeps for later plans.
pub(super) fn cached(cpu: &Cpu, recipe: Recipe) -> Result<Handle> {
    let key = recipe.key();
    match recipe.precision {
        Precision::Single => {
            cpu.cached(key, || Transform::<f32>::new(cpu, recipe), Transform::bytes)
        }
        Precision::Double => {
            cpu.cached(key, || Transform::<f64>::new(cpu, recipe), Transform::bytes)
        }
    }
}
