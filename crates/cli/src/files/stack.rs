//! Writes images, one after another, to a TIFF or npy file.

use super::outputs::Output;
use super::sample::Sample;
use super::{has_extension, npy, tiff};
use crate::error::{Context, Result, require};

/// Values are converted this many at a time, so that they are still in the cache when written.
const PIECE: usize = 1 << 17;

pub struct StackWriter {
    output: Output,
    sample: Sample,
    /// Absent for npy.
    tiff: Option<tiff::Layout>,
    scratch: Vec<u64>,
}

impl StackWriter {
    /// Starts a file, in the format that its extension names, for a movie or an image of `shape`.
    pub fn new(mut output: Output, shape: &[usize], sample: Sample) -> Result<Self> {
        let is_tiff = has_extension(&output.path, &["tif", "tiff"]);
        require!(
            is_tiff || has_extension(&output.path, &["npy"]),
            "{}: the name does not say which format to write; end it in .tif, .tiff or .npy",
            output.path.display()
        );
        let tiff =
            is_tiff.then(|| tiff::Layout::new(shape, sample)).transpose().in_file(&output.path)?;
        output.write(
            &tiff.as_ref().map_or_else(|| npy::header(shape, sample), tiff::Layout::header),
        )?;
        Ok(Self { output, sample, tiff, scratch: Vec::new() })
    }

    pub fn write(&mut self, pixels: &[f32]) -> Result<()> {
        let mut pieces = pixels.chunks(PIECE);
        pieces.try_for_each(|piece| self.output.write(self.sample.encode(piece, &mut self.scratch)))
    }

    /// Ends the file, once all its pixels have been written.
    pub fn close(mut self) -> Result<()> {
        if let Some(layout) = &self.tiff {
            layout.trailer().try_for_each(|bytes| self.output.write(&bytes))?;
        }
        self.output.close()
    }
}
