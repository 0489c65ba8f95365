//! The flags of `gridwave motion`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use gridwave_imaging::motion::{self, MotionOptions};

use crate::arguments::{count, pair, positive};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The movie: a TIFF stack, or an npy array of (frames, rows, columns)
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The corrected movie: .tif, .tiff or .npy
    #[arg(value_name = "OUT")]
    pub output: PathBuf,

    /// The channel to correct, counted from 0
    #[arg(long, value_name = "INDEX")]
    pub channel: Option<usize>,
    /// How many channels take turns, page by page [default: as the file says, or else 1]
    #[arg(long, value_name = "N", value_parser = count)]
    pub channels: Option<usize>,
    /// The type of the corrected pixels
    #[arg(long, value_name = "TYPE", value_enum, default_value_t = OutputType::F32)]
    pub output_type: OutputType,
    /// What the vacated borders become
    #[arg(long, value_enum, default_value_t = Fill::Nearest)]
    pub fill: Fill,
    /// The PNG of the mean image before and after [default: OUT, ending in .preview.png]
    #[arg(long, value_name = "FILE")]
    pub save_preview: Option<PathBuf>,
    /// Estimate nothing, and apply the shifts that an earlier run saved in this CSV
    #[arg(long, value_name = "FILE", conflicts_with = "Estimation")]
    pub apply_shifts: Option<PathBuf>,
    /// Frames to hold at a time [default: by the frames' size and the device]
    #[arg(long, value_name = "N", value_parser = count)]
    pub chunk_frames: Option<usize>,

    #[command(flatten, next_help_heading = "Estimating shifts (Y,X may be one number for both)")]
    pub estimation: Estimation,
}

#[derive(Args)]
pub struct Estimation {
    /// The largest shift of a whole frame, in pixels [default: 6]
    #[arg(long, value_name = "Y,X", value_parser = pair)]
    max_shift: Option<[usize; 2]>,
    /// Move each frame as a whole, with no patches
    #[arg(long, conflicts_with_all = ["strides", "overlaps", "max_deviation"])]
    rigid: bool,
    /// Pixels from one patch to the next [default: 96]
    #[arg(long, value_name = "Y,X", value_parser = pair)]
    strides: Option<[usize; 2]>,
    /// Pixels that neighbouring patches share [default: 32]
    #[arg(long, value_name = "Y,X", value_parser = pair)]
    overlaps: Option<[usize; 2]>,
    /// How far a patch's shift may be from its frame's, in pixels [default: 3]
    #[arg(long, value_name = "PIXELS")]
    max_deviation: Option<usize>,
    /// Find shifts to 1/N of a pixel [default: 10]
    #[arg(long, value_name = "N", value_parser = count)]
    upsampling: Option<usize>,
    /// Fade patches towards their edges, which is more accurate than CaImAn's hard ones
    #[arg(long)]
    taper: bool,
    /// Estimate from frames that are high-passed at this scale in pixels, as one-photon data need
    #[arg(long, value_name = "SIGMA", value_parser = positive)]
    high_pass: Option<f64>,
    /// Align to this image, a TIFF or npy, in place of one built from the movie
    #[arg(long, value_name = "FILE", conflicts_with_all = ["template_passes", "template_splits"])]
    pub template: Option<PathBuf>,
    /// Rigid passes over the whole movie that refine the template [default: 1]
    #[arg(long, value_name = "N")]
    template_passes: Option<usize>,
    /// Parts of the movie, the median of whose means is the template [default: 14]
    #[arg(long, value_name = "N", value_parser = count)]
    template_splits: Option<usize>,
    /// Save the template, as .tif, .tiff or .npy
    #[arg(long, value_name = "FILE")]
    pub save_template: Option<PathBuf>,
    /// The CSV of shifts and correlations [default: OUT, ending in .shifts.csv]
    #[arg(long, value_name = "FILE")]
    pub save_shifts: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutputType {
    /// 32-bit floating point
    F32,
    /// The input's own type. Integers are rounded and saturated
    Input,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Fill {
    /// The nearest pixel of the frame
    Nearest,
    /// The frame's least value
    Minimum,
    /// Not a number
    Nan,
}

impl Arguments {
    /// The library's defaults, changed by every flag but those that name files.
    pub fn options(&self) -> MotionOptions {
        let fill = match self.fill {
            Fill::Nearest => motion::Fill::Nearest,
            Fill::Minimum => motion::Fill::Minimum,
            Fill::Nan => motion::Fill::Nan,
        };
        let flags = &self.estimation;
        let mut options = MotionOptions::new().fill(fill).rigid(flags.rigid).taper(flags.taper);
        options = self.chunk_frames.into_iter().fold(options, MotionOptions::chunk_frames);
        options = flags.max_shift.into_iter().fold(options, MotionOptions::max_shift);
        options = flags.strides.into_iter().fold(options, MotionOptions::strides);
        options = flags.overlaps.into_iter().fold(options, MotionOptions::overlaps);
        options = flags.max_deviation.into_iter().fold(options, MotionOptions::max_deviation);
        options = flags.upsampling.into_iter().fold(options, MotionOptions::upsampling);
        options = flags.high_pass.into_iter().fold(options, MotionOptions::high_pass);
        options = flags.template_passes.into_iter().fold(options, MotionOptions::template_passes);
        flags.template_splits.into_iter().fold(options, MotionOptions::template_splits)
    }
}
