//! Complex transforms of one contiguous line.

mod bluestein;
mod folded;
mod transfer;

use std::sync::Arc;

use gridwave_hal::Result;
use gridwave_hal::fft::Sign;
use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftPlanner};

use self::bluestein::Bluestein;
pub(super) use self::bluestein::Chirps;
use self::folded::Folded;
pub(super) use self::folded::folds;
pub(super) use self::transfer::Transfer;
use super::lanes;
use super::prefetch::Prefetcher;
use super::recipe::Recipe;
use crate::device::Cpu;
use crate::simd::{Real, lane_count};

/// rustfft has a single butterfly for every prime up to this length.
const SHORT: usize = 32;

/// And for every power of two up to this one, which is faster than a fold.
const BUTTERFLY: usize = 256;

// Each is behind a handle.
#[allow(clippy::large_enum_variant)]
pub(super) enum Line<T: Real> {
    /// For smooth multiples of the lane count.
    Folded(Folded<T>),
    /// For lengths with a large prime factor.
    Bluestein(Bluestein<T>),
    /// For the rest, and for processors without the vectors that the others need.
    Rustfft(Arc<dyn Fft<T>>),
}

impl<T: Real> Line<T> {
    pub(super) fn new(cpu: &Cpu, recipe: Recipe) -> Result<Self> {
        let (length, lanes) = (recipe.core_length(), lane_count(recipe.precision));
        if folds(length, lanes) && !(length <= BUTTERFLY && length.is_power_of_two()) {
            return Folded::new(cpu, length, lanes, recipe.sign).map(Self::Folded);
        }
        if lanes > 1
            && length > SHORT
            && lanes::largest_radix(length).is_none_or(|radix| radix > 11)
        {
            return Bluestein::new(cpu, length, lanes, recipe.sign).map(Self::Bluestein);
        }
        let direction = match recipe.sign {
            Sign::Minus => FftDirection::Forward,
            Sign::Plus => FftDirection::Inverse,
        };
        Ok(Self::Rustfft(FftPlanner::new().plan_fft(length, direction)))
    }

    /// The complex values of working memory that a run needs.
    pub(super) fn spare_len(&self) -> usize {
        match self {
            Self::Folded(folded) => folded.len(),
            Self::Bluestein(bluestein) => bluestein.spare_len(),
            Self::Rustfft(fft) => {
                fft.get_inplace_scratch_len().max(fft.get_immutable_scratch_len())
            }
        }
    }

    /// The rows of butterfly work in a run, as [`Prefetcher`] counts them.
    pub(super) fn work(&self) -> usize {
        match self {
            Self::Folded(folded) => folded.work(),
            Self::Bluestein(bluestein) => bluestein.work(),
            Self::Rustfft(_) => 0,
        }
    }

    #[inline]
    pub(super) fn run(
        &self,
        transfer: Transfer<T>,
        spare: &mut [Complex<T>],
        prefetcher: &mut Prefetcher,
    ) {
        match self {
            Self::Folded(folded) => folded.run(transfer, spare, prefetcher),
            Self::Bluestein(bluestein) => bluestein.run(transfer, spare, prefetcher),
            Self::Rustfft(fft) => {
                let (scale, (input, line)) = (transfer.scale, transfer.into_ends());
                match input {
                    Some(input) => fft.process_immutable_with_scratch(input, line, spare),
                    None => fft.process_with_scratch(line, spare),
                }
                if scale != T::one() {
                    line.iter_mut().for_each(|value| *value = value.scale(scale));
                }
            }
        }
    }
}
