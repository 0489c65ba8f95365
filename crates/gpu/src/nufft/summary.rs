//! A few words that a kernel reports about the points. All start at zero, and only rise.

use std::ops::Range;

use gridwave_hal::nufft::non_finite_point;
use gridwave_hal::{Buffer, DType, Result};

use crate::builder::{Arguments, Int, Memory, Type, when};
use crate::exact::Decoded;
use crate::{Gpu, clear};

/// The words of the caller's own. The one after them counts back to the first bad point.
const WORDS: usize = 12;

pub struct Summary(pub Buffer);

impl Summary {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self(clear::zeros(gpu, DType::U32, &[WORDS + 1])?.buffer))
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>) -> Report {
        Report(arguments.write(&self.0, Type::U32))
    }

    /// Waits for the words, and fails if a coordinate was not finite. They were this `range` of each set in a `shape`.
    pub fn read(&self, gpu: &Gpu, shape: &[usize], range: Range<usize>) -> Result<Vec<u32>> {
        let (words, count) = (gpu.read_words(&self.0, WORDS + 1)?, shape[shape.len() - 1]);
        match words[WORDS] as usize {
            0 => Ok(words),
            from_end => {
                let own = shape.iter().product::<usize>() / count * range.len() - from_end;
                Err(non_finite_point(
                    own / range.len() * count + range.start + own % range.len(),
                    shape,
                ))
            }
        }
    }
}

/// A summary in a kernel.
#[derive(Hash)]
pub struct Report(pub Memory<Int>);

impl Report {
    /// Notes `point`, one of `count`, if its `coordinate` is not finite.
    pub fn check(&self, coordinate: Decoded, point: Int, count: Int) {
        when(!coordinate.is_finite & point.lt(count), || self.0.raise(WORDS, count - point));
    }
}
