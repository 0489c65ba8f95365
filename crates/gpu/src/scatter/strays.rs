//! The flag by which kernels tell the host that an index was out of range.

use gridwave_hal::scatter::OutOfRange;
use gridwave_hal::{Buffer, DType, Result};

use crate::builder::{Arguments, Bool, Int, Memory, Type, when};
use crate::exact::word;
use crate::{Gpu, map};

/// A word that becomes 1 at the first stray, if strays are reported.
pub struct Strays(Option<Buffer>);

impl Strays {
    pub const IGNORED: Self = Self(None);

    pub fn new(gpu: &Gpu, out_of_range: OutOfRange) -> Result<Self> {
        match out_of_range {
            OutOfRange::Report => Ok(Self(Some(map::zeros(gpu, DType::U32, &[1])?.buffer))),
            _ => Ok(Self::IGNORED),
        }
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>) -> StrayFlag {
        StrayFlag(self.0.as_ref().map(|flag| arguments.write(flag, Type::U32)))
    }

    /// Waits for the device, if strays are reported.
    pub fn are_absent(&self, gpu: &Gpu) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), |flag| Ok(gpu.read_words(flag, 1)? == [0]))
    }
}

/// The flag in a kernel.
#[derive(Hash)]
pub struct StrayFlag(Option<Memory<Int>>);

impl StrayFlag {
    pub fn raise_if(&self, is_stray: Bool) {
        if let Some(flag) = self.0 {
            when(is_stray, || flag.raise(0, word(1)));
        }
    }
}
