//! Templates and shifts from files, checked against the movie.

use std::path::Path;

use gridwave::{Array, Device};
use gridwave_imaging::motion::MotionOptions;

use crate::error::{Context, Result, require};
use crate::files::movie::Movie;
use crate::files::shifts::{Centres, Shifts};

pub fn template(path: &Path, frame: [usize; 2], device: &Device) -> Result<Array<f32>> {
    let mut image = Movie::open(path, None, Some(1))?;
    let ([count, rows, columns], name) = (image.shape(), path.display());
    require!(
        count == 1 && [rows, columns] == frame,
        "{name}: it holds {count} of {rows} x {columns} pixels; give as the template one image of \
         {} x {}, like the movie's frames",
        frame[0],
        frame[1]
    );
    let mut pixels = vec![0.0; rows * columns];
    image.read_f32(0, &mut pixels)?;
    Array::from_slice(&pixels, &frame, device).in_file(path)
}

/// The shifts in a CSV, and `options` with the patches that they were found for.
pub fn shifts(
    path: &Path,
    [frames, rows, columns]: [usize; 3],
    options: MotionOptions,
    device: &Device,
) -> Result<(Array<f32>, MotionOptions)> {
    let (Shifts { frames: count, centres, values }, name) = (Shifts::read(path)?, path.display());
    require!(
        count == frames,
        "{name}: it has shifts for {count} frames but the movie has {frames}; check --channels, \
         and that both are of one recording"
    );
    // The first patch and the last are flush with the edges.
    let [height, width] = centres.each_ref().map(|axis| axis[0] + axis[axis.len() - 1] + 1.0);
    require!(
        [height, width] == [rows as f64, columns as f64],
        "{name}: its patches cover {height} x {width} pixels but the movie's frames have {rows} x \
         {columns}; give shifts from frames of that size"
    );
    let options = with_patches(options, &centres, [rows, columns]);
    require!(
        options.patch_centres([rows, columns]).is_ok_and(|laid| laid == centres),
        "{name}: no strides and overlaps put patches at {centres:?}; leave the centres as they were"
    );
    let shape = [frames, centres[0].len(), centres[1].len(), 2];
    Ok((Array::from_slice(&values, &shape, device).in_file(path)?, options))
}

/// Undoes [`MotionOptions::patch_centres`].
fn with_patches(options: MotionOptions, centres: &Centres, frame: [usize; 2]) -> MotionOptions {
    let [y, x] = [0, 1].map(|axis| match centres[axis][..] {
        [first, second, ..] => {
            let (size, stride) = (2.0 * first + 1.0, second - first);
            (stride as usize, (size - stride) as usize)
        }
        _ => (frame[axis], 0),
    });
    options.strides([y.0, x.0]).overlaps([y.1, x.1])
}
