//! `gridwave project`: from a snapshot to an image.

mod arguments;
mod canvas;
mod picture;

use gridwave::{Device, Real};
use gridwave_imaging::sph::{self, Grid, View};
use indicatif::ProgressBar;

use crate::console::Console;
use crate::error::{Context, Result, require};
use crate::files::outputs::Outputs;
use crate::files::sample::Sample;
use crate::files::snapshot::{Part, Selection, Snapshot};
use crate::files::{has_extension, npy, png};
use crate::interrupt;
pub use arguments::Arguments;
use arguments::{Kernel, Precision, Resolution};
use canvas::Canvas;

pub fn run(arguments: &Arguments, device: &Device, console: Console) -> Result<()> {
    let path = &arguments.output;
    let snapshot = Snapshot::open(&arguments.snapshot)?;
    let particles = count_particles(arguments, &snapshot)?;
    let grid = grid(arguments, &snapshot)?;
    let pixels = [grid.shape()[0], grid.shape()[1]];

    let mut outputs = Outputs::new(&snapshot.files);
    let mut output = outputs.create(path)?;
    let is_picture = has_extension(path, &["png"]);
    require!(
        is_picture || has_extension(path, &["npy"]),
        "{}: the name does not say which format to write; end it in .npy or .png",
        path.display()
    );
    require!(
        is_picture || arguments.range.is_none(),
        "{}: --range sets a picture's greys; leave it out, or write a .png",
        path.display()
    );

    let widest = if device.supports_f64() { Precision::F64 } else { Precision::F32 };
    let bar = console.progress("Projecting", "particles", Some(particles));
    let (image, precision) = match arguments.precision.unwrap_or(widest) {
        Precision::F32 => (draw::<f32>(arguments, &snapshot, &grid, device, bar)?, Sample::F32),
        Precision::F64 => (draw::<f64>(arguments, &snapshot, &grid, device, bar)?, Sample::F64),
    };

    let (least, most) = picture::extremes(image.iter().copied());
    let mut summary = vec![
        ("particles", format!("{particles} of PartType{}", arguments.particle_type)),
        ("image", format!("{} x {}, computed in {precision} on {device}", pixels[0], pixels[1])),
        ("values", format!("{least:.4e} to {most:.4e}")),
    ];
    if is_picture {
        let (black, white) = arguments.range.map_or_else(|| picture::range(&image), Ok)?;
        png::write(output, pixels[0], &picture::greys(&image, pixels, (black, white)))?;
        summary.push(("greys", format!("{black:.4e} to {white:.4e}")));
    } else {
        output.write(&npy::header(&pixels, Sample::F64))?;
        output.write(bytemuck::cast_slice(&image))?;
        output.close()?;
    }
    summary.push(("wrote", outputs.commit()?));
    console.summarise(&summary)
}

fn selection(arguments: &Arguments) -> Selection<'_> {
    let &Arguments { particle_type, smoothing_length, .. } = arguments;
    Selection { particle_type, smoothing_length, field: arguments.field.as_deref() }
}

/// Also checks every file, before any is drawn.
fn count_particles(arguments: &Arguments, snapshot: &Snapshot) -> Result<u64> {
    let mut count = 0;
    for path in &snapshot.files {
        count += Part::open(path, &selection(arguments))?.map_or(0, |part| part.count);
    }
    require!(
        count > 0,
        "{}: it has no particles in PartType{}; choose another --particle-type",
        arguments.snapshot.display(),
        arguments.particle_type
    );
    Ok(count)
}

fn grid(arguments: &Arguments, snapshot: &Snapshot) -> Result<Grid> {
    let sides = arguments.axis.order().map(|axis| snapshot.box_sides[axis]);
    let region = arguments.region.unwrap_or([(0.0, sides[0]), (0.0, sides[1])]);
    let kernel = match arguments.kernel {
        Kernel::WendlandC2 => sph::Kernel::WendlandC2,
        Kernel::CubicSpline => sph::Kernel::CubicSpline,
    };
    let mut view = View::new(region).kernel(kernel).deterministic(arguments.deterministic);
    if let Some(depth) = arguments.depth {
        view = view.depth(depth);
    }
    if arguments.periodic.unwrap_or(snapshot.is_periodic) {
        view = view.periodic_box(sides);
    }
    let lengths = region.map(|(low, high)| high - low);
    let pixels = match arguments.resolution {
        Resolution::BothSides(pixels) => pixels,
        Resolution::LongerSide(pixels) => {
            let pixel = lengths[0].max(lengths[1]) / pixels as f64;
            lengths.map(|length| ((length / pixel).round() as usize).max(1))
        }
    };
    Grid::projection(pixels, &view).in_file(&arguments.snapshot)
}

fn draw<T: Real>(
    arguments: &Arguments,
    snapshot: &Snapshot,
    grid: &Grid,
    device: &Device,
    bar: ProgressBar,
) -> Result<Vec<f64>> {
    let mut canvas = Canvas::<T>::new(grid, arguments.axis, arguments.field.is_some(), device)
        .about(format!("an image of {}", arguments.snapshot.display()))?;
    for path in &snapshot.files {
        let Some(part) = Part::open(path, &selection(arguments))? else { continue };
        for first in (0..part.count).step_by(arguments.chunk_particles) {
            interrupt::check()?;
            let count = (part.count - first).min(arguments.chunk_particles as u64);
            let batch = part.read(first..first + count).in_file(path)?;
            canvas.add(&batch).about(format!("counting from particle {first}")).in_file(path)?;
            bar.inc(count);
        }
    }
    Ok(canvas.image()?)
}
