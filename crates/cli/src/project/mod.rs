//! `gridwave project`: from a snapshot to an image.

mod arguments;
mod batches;
mod canvas;
mod cells;
mod extent;
mod framing;
mod particles;
mod picture;
mod span;
mod ticks;
mod tiles;

use std::path::{Path, PathBuf};

use gridwave::{Device, Real};

use crate::console::Console;
use crate::error::{Context, Result, require};
use crate::files::outputs::{Output, Outputs};
use crate::files::sample::Sample;
use crate::files::snapshot::{Labels, Lengths, Selection, Sizes, Snapshot, Species};
use crate::files::{has_extension, npy, png};
pub use arguments::Arguments;
use arguments::{Precision, USUAL_NEIGHBOURS, name_of_type};
use batches::Batches;
use canvas::Canvas;
use framing::{Frame, Space};
use particles::Particles;
use picture::{Picture, Scale};
use span::Span;

pub fn run(arguments: &Arguments, device: &Device, console: Console) -> Result<()> {
    let snapshot = Snapshot::open(&arguments.snapshot)?;
    let species = snapshot.species(arguments.particle_type)?;
    let selection = selection(arguments, &snapshot, &species)?;
    let mut particles = Particles::open(&snapshot, selection, arguments.chunk_particles, console)?;
    let labels = Labels::of(&snapshot, &species, arguments.field.as_deref())?;
    let mut outputs = Outputs::new(&snapshot.files, arguments.overwrite);
    let mut output = outputs.create(&arguments.output)?;
    let is_picture = is_picture(arguments)?;

    let space = Space::of(snapshot.domain, arguments, &particles)?;
    let mut lengths = particles.selection.sizes.to_string();
    if particles.selection.sizes.need_neighbours() {
        let neighbours = arguments.neighbours.unwrap_or(USUAL_NEIGHBOURS);
        let neighbours = particles.count().min(neighbours as u64) as usize;
        particles.find_neighbours(neighbours, space.periodic_box, &scratch(&arguments.output))?;
        lengths = format!("{neighbours} {lengths}");
    }
    let frame = Frame::new(&space, arguments, &particles)?;
    let usual = if device.has_fast_f64() { Precision::F64 } else { Precision::F32 };
    let (image, precision) = match arguments.precision.unwrap_or(usual) {
        Precision::F32 => (draw::<f32>(arguments, &particles, &frame, device)?, Sample::F32),
        Precision::F64 => (draw::<f64>(arguments, &particles, &frame, device)?, Sample::F64),
    };

    let (Span { low: least, high: most }, [width, height]) = (Span::of(&image), frame.pixels);
    let ends = frame.region.iter().flat_map(|span| [span.low, span.high]);
    let ends = ends.map(|end| format!("{end:?}").trim_end_matches(".0").to_owned());
    let region = with_unit(&Vec::from_iter(ends).join(","), &labels.length);
    let repeats = if space.periodic_box.is_some() { "periodic" } else { "not periodic" };
    let mut summary = vec![
        ("particles", format!("{} of PartType{}", particles.count(), species.particle_type)),
        ("lengths", lengths),
        ("region", format!("{region}; {repeats}")),
        ("image", format!("{width} x {height}, computed in {precision} on {device}")),
        ("values", with_unit(&format!("{least:.4e} to {most:.4e}"), &labels.value)),
    ];
    if is_picture {
        let scale = write_picture(output, arguments, &image, &frame, &species, &labels)?;
        summary.push(("colours", scale.to_string()));
    } else {
        output.write(&npy::header(&frame.pixels, Sample::F64))?;
        output.write(bytemuck::cast_slice(&image))?;
        output.close()?;
    }
    summary.push(("wrote", outputs.commit()?));
    console.summarise(&summary)
}

fn selection<'a>(
    arguments: &'a Arguments,
    snapshot: &Snapshot,
    species: &Species,
) -> Result<Selection<'a>> {
    let implied = arguments.neighbours.map(|_| Lengths::Neighbours);
    require!(
        implied.is_none() || arguments.lengths.is_none_or(|lengths| lengths == Lengths::Neighbours),
        "--neighbours has no use with these --lengths; leave one of them out"
    );
    let sizes = match arguments.smoothing_length {
        Some(length) => Sizes::constant(length, arguments.kernel),
        None => Sizes::of(snapshot, species, arguments.lengths.or(implied), arguments.kernel)?,
    };
    Ok(Selection { particle_type: species.particle_type, sizes, field: arguments.field.as_deref() })
}

fn is_picture(arguments: &Arguments) -> Result<bool> {
    let path = &arguments.output;
    let is_picture = has_extension(path, &["png"]);
    require!(
        is_picture || has_extension(path, &["npy"]),
        "{}: the name does not say which format to write; end it in .npy or .png",
        path.display()
    );
    require!(
        is_picture || arguments.range.is_none(),
        "{}: --range sets a picture's colours; leave it out, or write a .png",
        path.display()
    );
    Ok(is_picture)
}

/// The system's usual folder for temporary files is often small, or is memory.
fn scratch(output: &Path) -> PathBuf {
    let chosen = std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty());
    chosen.map_or_else(|| Path::new(".").join(output).with_file_name(""), PathBuf::from)
}

fn draw<T: Real>(
    arguments: &Arguments,
    particles: &Particles,
    frame: &Frame,
    device: &Device,
) -> Result<Vec<f64>> {
    let mut canvas =
        Canvas::<T>::new(&frame.grid, arguments.axis, arguments.field.is_some(), device)
            .about(format!("an image of {}", arguments.snapshot.display()))?;
    particles.for_each("Projecting", &mut |batch| Ok(canvas.add(batch)?))?;
    Ok(canvas.image()?)
}

fn write_picture(
    output: Output,
    arguments: &Arguments,
    image: &[f64],
    frame: &Frame,
    species: &Species,
    labels: &Labels,
) -> Result<Scale> {
    let has_mass = |value: &f64| !value.is_nan() && (*value != 0.0 || arguments.field.is_some());
    require!(
        arguments.range.is_some() || image.iter().any(has_mass),
        "no mass falls in the image, so a picture would be blank; check --region and --depth, or \
         write npy"
    );
    let scale = Scale::new(image, arguments.range);
    let [x, y, _] =
        arguments.axis.order().map(|axis| with_unit(["x", "y", "z"][axis], &labels.length));
    let value = with_unit(arguments.field.as_deref().unwrap_or("surface density"), &labels.value);
    let file = arguments.snapshot.file_name().unwrap_or_default().display();
    let title = format!("{file}, {}", name_of_type(species.particle_type));
    let &Frame { pixels, region, .. } = frame;
    let picture = Picture { image, pixels, region, scale: &scale, title, labels: [x, y, value] };
    let (width, colours) = picture.draw().in_file(&arguments.output)?;
    png::write_colours(output, width, &colours)?;
    Ok(scale)
}

fn with_unit(text: &str, unit: &str) -> String {
    if unit.is_empty() { text.into() } else { format!("{text} [{unit}]") }
}
