//! Writes grey pictures.

use png::{ColorType, Compression, Encoder};

use super::outputs::Output;
use crate::error::{Context, Result, failure};

/// The grey of a value, from black at `low` to white at `high`. NaN is black.
pub fn grey(value: f64, (low, high): (f64, f64)) -> u8 {
    if value >= high { u8::MAX } else { (255.0 * (value - low) / (high - low)).round() as u8 }
}

/// Writes `greys`, in rows from the top.
pub fn write(mut output: Output, width: usize, greys: &[u8]) -> Result<()> {
    // The encoder refuses a side of zero.
    let [width, height] = [width, greys.len() / width].map(|side| side.try_into().unwrap_or(0));
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, width, height);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_compression(Compression::Fast);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(greys)?;
        writer.finish()
    });
    written.map_err(|error| failure!("{error}")).in_file(&output.path)?;
    output.write(&bytes)?;
    output.close()
}
