//! The flags of `gridwave project`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::arguments::{count, positive, span, spans};

/// SWIFT's particle types, in the order of their numbers.
const PARTICLE_TYPES: [&str; 7] =
    ["gas", "dark-matter", "background", "sinks", "stars", "black-holes", "neutrinos"];

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// A SWIFT snapshot in HDF5, or any one file of a snapshot in several
    pub snapshot: PathBuf,
    /// The image: .npy (f64, indexed [x, y]) or .png (logarithmic, x to the right and y up)
    #[arg(value_name = "OUT")]
    pub output: PathBuf,

    /// Pixels along the longer side, or along x and y
    #[arg(long, value_name = "N|NX,NY", default_value = "1024", value_parser = resolution)]
    pub resolution: Resolution,
    /// The line of sight. The image's x and y are the other two axes, in order
    #[arg(long, value_enum, default_value_t = Axis::Z)]
    pub axis: Axis,
    /// The image's edges, in the snapshot's unit of length [default: the box]
    #[arg(long, value_name = "LEFT,RIGHT,BOTTOM,TOP", value_parser = spans::<2>)]
    #[arg(allow_hyphen_values = true)]
    pub region: Option<[(f64, f64); 2]>,
    /// Draw only the particles in this span of the line of sight [default: all]
    #[arg(long, value_name = "LOW,HIGH", value_parser = span, allow_hyphen_values = true)]
    pub depth: Option<(f64, f64)>,
    /// Whether the box repeats [default: as in the run, or else true]
    #[arg(long, value_name = "BOOL")]
    pub periodic: Option<bool>,
    /// gas, dark-matter, background, sinks, stars, black-holes, neutrinos, or the N of PartTypeN
    #[arg(long, value_name = "TYPE", default_value = "gas", value_parser = particle_type)]
    pub particle_type: usize,
    /// Draw the mass-weighted mean of this dataset, in place of the surface density
    #[arg(long, value_name = "NAME")]
    pub field: Option<String>,
    /// The particles' profile
    #[arg(long, value_enum, default_value_t = Kernel::WendlandC2)]
    pub kernel: Kernel,
    /// One smoothing length for all particles, as dark matter needs
    #[arg(long, value_name = "LENGTH", value_parser = positive)]
    pub smoothing_length: Option<f64>,
    /// The values that are black and white in a PNG [default: the image's, at most 6 decades]
    #[arg(long, value_name = "LOW,HIGH", value_parser = positive_span)]
    pub range: Option<(f64, f64)>,
    /// The type to compute in [default: f64, if the device has it]
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// Give the same bits in every run on the same device
    #[arg(long)]
    pub deterministic: bool,
    /// Particles to read at a time
    #[arg(long, value_name = "N", default_value_t = 1 << 20, value_parser = count)]
    pub chunk_particles: usize,
}

#[derive(Clone, Copy)]
pub enum Resolution {
    /// With pixels as square as can be.
    LongerSide(usize),
    BothSides([usize; 2]),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kernel {
    WendlandC2,
    CubicSpline,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

impl Axis {
    /// The snapshot's axes that are the image's x, its y and the line of sight.
    pub fn order(self) -> [usize; 3] {
        match self {
            Self::X => [1, 2, 0],
            Self::Y => [0, 2, 1],
            Self::Z => [0, 1, 2],
        }
    }
}

fn resolution(text: &str) -> Result<Resolution, String> {
    Ok(match text.split_once(',') {
        Some((x, y)) => Resolution::BothSides([count(x)?, count(y)?]),
        None => Resolution::LongerSide(count(text)?),
    })
}

fn particle_type(text: &str) -> Result<usize, String> {
    let number = PARTICLE_TYPES.iter().position(|name| *name == text).or(text.parse().ok());
    number.ok_or_else(|| format!("give a number, or one of {}", PARTICLE_TYPES.join(", ")))
}

fn positive_span(text: &str) -> Result<(f64, f64), String> {
    let (low, high) = span(text)?;
    if low > 0.0 { Ok((low, high)) } else { Err("a logarithmic scale needs positive ends".into()) }
}
