//! What both ways of sorting start from, and what they leave.

use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Buffer, Result, View};

use super::bins::{Binning, Bins};
use crate::Gpu;
use crate::builder::{Arguments, Int, Kernel, Memory, Real, THREADS, Type, thread, when};
use crate::exact::{Decoded, flag};
use crate::nufft::fold::{Coordinates, Fold};
use crate::nufft::summary::{Report, Summary};
use crate::sort::sampled_neighbours;
use crate::sort::scan::sum_before;

/// The words of the summary.
pub const LARGEST_MAGNITUDE: usize = 0;
pub const FULLEST_BIN: usize = 1;
pub const HAS_MOVED: usize = 2;

/// Up to this size of their values, the cache hides the order of the points.
const CACHED_BYTES: usize = 24 << 20;

pub struct Job<'a> {
    pub gpu: &'a Gpu<'a>,
    pub spec: &'a NufftSpec,
    pub axes: &'a [View],
    pub bins: &'a Bins,
    pub grid: &'a FineGrid,
    /// The points in each set.
    pub count: usize,
    pub sets: usize,
    pub summary: Summary,
}

/// The lists of [`Points`](crate::nufft::points::Points).
pub struct Lists {
    pub order: Buffer,
    pub cells: Buffer,
    pub offsets: Buffer,
}

impl Job<'_> {
    pub fn binning(&self, arguments: &mut Arguments<'_>) -> Binning {
        Binning::bind(arguments, self.bins, self.grid)
    }

    pub fn folds(&self, arguments: &mut Arguments<'_>) -> Vec<Fold> {
        (0..self.axes.len()).map(|axis| Fold::bind(arguments, self.spec, self.grid, axis)).collect()
    }

    pub fn reader(&self, arguments: &mut Arguments<'_>) -> Reader {
        Reader {
            coordinates: Coordinates::bind(arguments, self.axes),
            folds: self.folds(arguments),
            report: self.summary.bind(arguments),
        }
    }

    /// Whether the points are too many for the cache to hide their order, and by a sample most are followed by
    /// one whose bin is far away. It may wait for the device.
    pub fn is_shuffled(&self) -> Result<bool> {
        if self.sets > 1 || self.count * self.spec.precision.complex().size() <= CACHED_BYTES {
            return Ok(false);
        }
        let (jumps, mut arguments) = (self.gpu.buffer(size_of::<u32>())?, self.gpu.arguments());
        let kernel = SampleJumps {
            coordinates: Coordinates::bind(&mut arguments, self.axes),
            folds: self.folds(&mut arguments),
            binning: self.binning(&mut arguments),
            far: arguments.index(self.bins.count(self.grid) / 32),
            jumps: arguments.write(&jumps, Type::I32),
        };
        self.gpu.launch(kernel, arguments, 1)?;
        Ok(self.gpu.read_words(&jumps, 1)?[0] as usize > THREADS / 2)
    }
}

/// Reads the caller's points for the first time.
#[derive(Hash)]
pub struct Reader {
    pub coordinates: Coordinates,
    folds: Vec<Fold>,
    pub report: Report,
}

pub struct Folded {
    pub cells: Vec<Int>,
    pub offsets: Vec<Real>,
    /// The greatest [`Decoded::magnitude`].
    pub magnitude: Int,
}

impl Reader {
    /// Checks the `point`, whose coordinates have these `words`.
    pub fn fold(&self, point: Int, words: impl IntoIterator<Item = Vec<Int>>) -> Folded {
        let coordinates = Vec::from_iter(words.into_iter().map(|words| Decoded::new(&words)));
        coordinates
            .iter()
            .for_each(|&own| self.report.check(own, point, self.coordinates.points.count));
        let (cells, offsets) =
            self.folds.iter().zip(&coordinates).map(|(fold, &own)| fold.fold(own)).unzip();
        let magnitude = coordinates.iter().fold(Int::from(0), |most, own| most.max(own.magnitude));
        Folded { cells, offsets, magnitude }
    }
}

#[derive(Hash)]
struct SampleJumps {
    coordinates: Coordinates,
    folds: Vec<Fold>,
    binning: Binning,
    far: Int,
    jumps: Memory<Int>,
}

impl Kernel for SampleJumps {
    const NAME: &str = "sample_jumps";

    fn build(&self) {
        let [bin, next] = sampled_neighbours(self.coordinates.points.count).map(|point| {
            let axes = self.folds.iter().zip(self.coordinates.read(point));
            self.binning
                .bin(&Vec::from_iter(axes.map(|(fold, words)| fold.fold(Decoded::new(&words)).0)))
        });
        let jump = flag(self.far.lt((bin - next).max(next - bin))).cast(Type::I32);
        let jumps = sum_before(jump, THREADS) + jump;
        when(thread().eq(THREADS - 1), || self.jumps.store(0, jumps));
    }
}
