//! The mean image of frames that come in chunks.

use gridwave::{Array, Expr, Result};

/// The additions after which a partial sum joins the whole, so that no `f32` sum has many terms.
const PARTIAL_TERMS: usize = 256;

/// The mean of each pixel over the frames that have it.
#[derive(Default)]
pub(super) struct Mean {
    sums: Total,
    /// How often each pixel was missing.
    gaps: Total,
    frames: usize,
}

impl Mean {
    pub fn add(&mut self, frames: &Array<f32>, may_have_gaps: bool) -> Result<()> {
        self.frames += frames.shape()[0];
        if !may_have_gaps {
            return self.sums.add(frames.expr().sum(0)?);
        }
        let exists = frames.expr().is_finite();
        self.sums.add(exists.select(frames, 0.0).sum(0)?)?;
        self.gaps.add((!exists).cast::<f32>().sum(0)?)
    }

    /// NaN where no frame had the pixel.
    pub fn image(&self) -> Expr<f32> {
        let count = self.frames as f32 - self.gaps.value();
        count.greater(0.0).select(self.sums.value() / &count, f32::NAN)
    }
}

#[derive(Default)]
struct Total {
    /// The sum of the latest `terms` images, and that of all before them.
    parts: [Option<Array<f32>>; 2],
    terms: usize,
}

impl Total {
    fn add(&mut self, image: Array<f32>) -> Result<()> {
        let [latest, earlier] = &mut self.parts;
        if let Some(full) = latest.take_if(|_| self.terms == PARTIAL_TERMS) {
            accumulate(earlier, full)?;
            self.terms = 0;
        }
        self.terms += 1;
        accumulate(latest, image)
    }

    fn value(&self) -> Expr<f32> {
        self.parts.iter().flatten().fold(Expr::scalar(0.0), |sum, part| sum + part)
    }
}

fn accumulate(sum: &mut Option<Array<f32>>, term: Array<f32>) -> Result<()> {
    match sum {
        Some(sum) => sum.update(|sum| sum + term)?,
        None => *sum = Some(term),
    }
    Ok(())
}
