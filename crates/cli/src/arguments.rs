//! The command line.

use clap::{Parser, Subcommand};

use crate::{doctor, motion, project};

/// Motion correction and SPH projections on a CPU, a CUDA device or a wgpu device
#[derive(Parser)]
#[command(name = "gridwave", bin_name = "gridwave", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Where to compute: cpu, cuda, cuda:N, wgpu or wgpu:N [default: cpu]
    #[arg(long, global = true, value_name = "NAME", help_heading = "General")]
    pub device: Option<String>,
    /// Show no progress and no summary
    #[arg(short, long, global = true, help_heading = "General")]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check every device, and say why a backend is unavailable
    ///
    /// Exits 0 if the CPU works. With --device it checks that one alone, and exits 0 if it works.
    /// With --full it exits 0 if every device that it checks works.
    Doctor(doctor::Arguments),
    /// Correct the motion in a movie, patch by patch (NoRMCorre)
    Motion(Box<motion::Arguments>),
    /// Project the particles of a simulation's snapshot onto an image
    Project(Box<project::Arguments>),
}
