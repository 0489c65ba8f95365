//! The tables of a 1-D transform whose lines fit a tile.

use std::sync::Arc;

use gridwave_hal::fft::Sign;
use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftPlanner};

use super::lanes::{self, Stages};
use super::pack::Real;
use super::real;
use super::step::{Engine, Recipe};
use crate::memory::CACHE_LINE;

/// The complex transform at the core.
pub(super) enum Core<T: Real> {
    Lanes(Stages<T>),
    Lines(Arc<dyn Fft<T>>),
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
    /// About how many bytes the transform holds, and the transform.
    pub(super) fn weighed(recipe: Recipe) -> (usize, Self) {
        let length = recipe.core_length();
        let (core, lanes) = if recipe.engine == Engine::Lanes {
            (Core::Lanes(Stages::new(length, recipe.sign)), lanes::count(recipe.precision))
        } else {
            let direction = match recipe.sign {
                Sign::Minus => FftDirection::Forward,
                Sign::Plus => FftDirection::Inverse,
            };
            (Core::Lines(FftPlanner::new().plan_fft(length, direction)), 1)
        };
        let pairs = if recipe.is_paired() { length / 2 + 1 } else { 0 };
        let twiddles = (0..pairs).map(|k| real::twiddle(recipe, k)).collect();
        let in_cache_line = (CACHE_LINE / (lanes * size_of::<Complex<T>>())).max(1);
        let pitch = ((length + 1).div_ceil(in_cache_line) | 1) * in_cache_line;
        let transform = Self { recipe, core, twiddles, lanes, pitch };
        // rustfft does not tell the size of its tables, which grow with its spare room.
        let values = 2 * (length + transform.spare_len()) + pairs;
        (1024 + values * size_of::<Complex<T>>(), transform)
    }

    /// The complex values of working memory that the transform needs beside its tile.
    pub(super) fn spare_len(&self) -> usize {
        match &self.core {
            Core::Lanes(_) => 0,
            Core::Lines(fft) => fft.get_inplace_scratch_len(),
        }
    }
}
