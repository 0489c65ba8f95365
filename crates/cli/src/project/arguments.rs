//! The flags of `gridwave project`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::span::Span;
use crate::files::snapshot::{Kernel, Lengths};
use crate::parse::{count, positive};

pub const USUAL_NEIGHBOURS: usize = 32;

/// SWIFT's particle types, in the order of their numbers.
const PARTICLE_TYPES: [&str; 7] =
    ["gas", "dark-matter", "background", "sinks", "stars", "black-holes", "neutrinos"];

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// An HDF5 snapshot of SWIFT, GADGET, GIZMO or AREPO, or any one file of a snapshot in several
    pub snapshot: PathBuf,
    /// The image: .npy (f64, indexed [x, y]) or .png (in colour, x to the right and y up)
    #[arg(value_name = "OUT")]
    pub output: PathBuf,

    /// Pixels along the longer side, or along x and y
    #[arg(long, value_name = "N|NX,NY", default_value = "1024", value_parser = resolution)]
    pub resolution: Resolution,
    /// The line of sight. The image's x and y are the other two axes, in order
    #[arg(long, value_enum, default_value_t = Axis::Z)]
    pub axis: Axis,
    /// The image's edges, in the snapshot's unit of length [default: the box, or all particles]
    #[arg(long, value_name = "LEFT,RIGHT,BOTTOM,TOP", value_parser = Span::parse_several::<2>)]
    #[arg(allow_hyphen_values = true)]
    pub region: Option<[Span; 2]>,
    /// Draw only the particles in this span of the line of sight [default: all]
    #[arg(long, value_name = "LOW,HIGH", value_parser = Span::parse, allow_hyphen_values = true)]
    pub depth: Option<Span>,
    /// Whether the box repeats [default: as in the run]
    #[arg(long, value_name = "BOOL")]
    pub periodic: Option<bool>,
    /// gas, dark-matter, background, sinks, stars, black-holes, neutrinos, or the N of PartTypeN
    /// [default: gas, or else dark matter, or else stars]
    #[arg(long, value_name = "TYPE", value_parser = particle_type)]
    pub particle_type: Option<usize>,
    /// Draw the mass-weighted mean of this dataset, in place of the surface density
    #[arg(long, value_name = "NAME")]
    pub field: Option<String>,
    /// The particles' profile [default: the run's]
    #[arg(long, value_enum)]
    pub kernel: Option<Kernel>,
    /// What gives the particles their sizes [default: what suits the snapshot]
    #[arg(long, value_enum)]
    pub lengths: Option<Lengths>,
    /// Find smoothing lengths that reach so many particles [default: 32, if none are stored]
    #[arg(long, value_name = "N", value_parser = count)]
    pub neighbours: Option<usize>,
    /// One smoothing length for all particles, as SWIFT means it
    #[arg(long, value_name = "LENGTH", value_parser = positive)]
    #[arg(conflicts_with_all = ["lengths", "neighbours"])]
    pub smoothing_length: Option<f64>,
    /// The values at the ends of a PNG's colour bar [default: the image's, at most 6 decades]
    #[arg(long, value_name = "LOW,HIGH", value_parser = Span::parse, allow_hyphen_values = true)]
    pub range: Option<Span>,
    /// The type to compute in [default: f64 where that is fast, else f32]
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// Give the same bits in every run on the same device
    #[arg(long)]
    pub deterministic: bool,
    /// Particles to read at a time
    #[arg(long, value_name = "N", default_value_t = 1 << 20, value_parser = count)]
    pub chunk_particles: usize,
    /// Replace files that gridwave did not write. An input is never replaced
    #[arg(long)]
    pub overwrite: bool,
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

pub fn name_of_type(number: usize) -> String {
    PARTICLE_TYPES.get(number).map_or(format!("PartType{number}"), |name| name.replace('-', " "))
}
