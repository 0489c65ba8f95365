//! [Shelves](crate::sort::shelves) `f32` particles by their tiles, which are then [drawn](super::draw).

use gridwave_hal::scatter::Window;
use gridwave_hal::{DType, Result, View, even_piece};

use super::draw::{CELL_BYTES, draw, exponent_of};
use super::packing::Packing;
use super::regions::{Record, by_regions};
use super::tiling::{Tiles, Tiling};
use crate::builder::{Bool, Int, Kernel};
use crate::check::{Finding, Flag, Subject};
use crate::exact::Decoded;
use crate::scatter::particles::{Census, Cloud, CloudReader};
use crate::scatter::rows::MOST_ADDITIONS;
use crate::sort::shelves::{Filler, Item, MOST_REGIONS, MOST_RUNS, PEAKS, Shelves};
use crate::{Capabilities, Gpu, clear};

/// The most pieces that the particles are cut into, beside the cuts between tiles. Each rounds the sums
/// of the grid once in each of its passes.
const MOST_PIECES: usize = MOST_ADDITIONS / 3;
/// A shorter piece would spend its time on its cells.
const SHORTEST_PIECE: usize = 2048;
/// The tiles for each multiprocessor, below which they shrink to keep the device busy, and the cells at
/// which they stop.
const TILES_PER_PROCESSOR: usize = 3;
const FEWEST_CELLS: usize = 2000;
/// The shared memory of a workgroup that draws, beside its cells.
const OTHER_BYTES: usize = 8 << 10;

/// A way to add a cloud by tiles.
pub struct Tiled {
    tiling: Tiling,
}

/// What is done beside the adding.
#[derive(Clone, Copy)]
pub struct Extras {
    pub is_fresh: bool,
    /// Whether the particles are first put in the order of their regions.
    pub sorts: bool,
}

impl Tiled {
    /// There is none if the tiles would be too many or wrap onto themselves, or if the device lacks
    /// the room or the time for one.
    pub fn new(device: &Capabilities, cloud: &Cloud, window: Window) -> Option<Self> {
        let cells: usize = cloud.axes.iter().map(|axis| axis.cells).product();
        let busy = (cells / (TILES_PER_PROCESSOR * device.processors)).max(FEWEST_CELLS);
        // A line of cells has an entry in a table for each of them.
        let room = (device.shared_bytes - OTHER_BYTES)
            / (CELL_BYTES + 4 * usize::from(cloud.axes.len() == 1));
        let tiled = Self { tiling: Tiling::new(cloud, window, busy.min(room)) };
        let is_apart =
            cloud.axes.iter().all(|axis| !axis.is_periodic || window.width() <= axis.cells);
        let has_time = piece_len(cloud) / 16 <= device.max_iterations;
        let packing = Packing::new(window, cloud.axes.len(), cloud.channels().min(PEAKS));
        let fits = tiled.regions() <= MOST_REGIONS && Shelves::fit(device, packing.words());
        (cloud.weight_type() == DType::F32 && is_apart && has_time && fits).then_some(tiled)
    }

    /// Particles in no order are read once for each of these.
    pub fn regions(&self) -> usize {
        self.tiling.len().div_ceil(MOST_RUNS)
    }

    /// Checks `cloud`, and adds it to a `target` that can be bound.
    pub fn add(&self, gpu: &Gpu, cloud: &Cloud, target: &View, extras: Extras) -> Result<()> {
        let (device, count, mut parts) = (gpu.capabilities(), cloud.range.len(), Vec::new());
        for first in (0..cloud.channels()).step_by(PEAKS) {
            let channels = first..cloud.channels().min(first + PEAKS);
            let own = cloud.with_channels(channels.clone());
            let pieces = own.pieces(device, even_piece(count, Record::of(&own).most(device)));
            parts.extend(
                pieces.map(|piece| (piece, target.restricted(std::slice::from_ref(&channels)))),
            );
        }
        // No part may reach a target that is not fresh before all are checked.
        let is_checked_first = !extras.is_fresh && parts.len() > 1;
        if is_checked_first {
            Census::check(gpu, cloud, self.tiling.window)?;
        }
        for (number, (mut piece, part)) in parts.into_iter().enumerate() {
            if extras.sorts {
                (piece, _) = by_regions(gpu, &piece, &self.tiling, MOST_RUNS.ilog2() as usize)?;
            }
            let packing = Packing::new(self.tiling.window, piece.axes.len(), piece.channels());
            let mut arguments = gpu.arguments();
            let shelves = Shelves::new(gpu, piece.range.len(), packing.words(), self.tiling.len())?;
            let fresh = (extras.is_fresh && number == 0).then_some(target);
            clear::clear(gpu, &Vec::from_iter(fresh.into_iter().chain([&shelves.ledger])))?;
            let (filler, groups) = shelves.filler(&mut arguments);
            let kernel = Shelve {
                cloud: piece.bind(&mut arguments),
                packing,
                tiles: self.tiling.bind(&mut arguments, &piece),
                filler,
                fault: Flag::bind(&mut arguments, Finding::Fault, !is_checked_first),
            };
            gpu.launch(kernel, arguments, groups)?;
            if !is_checked_first {
                gpu.check(Subject::Particles);
            }
            if !extras.is_fresh {
                gpu.await_check();
            }
            draw(gpu, &shelves, &piece, &self.tiling, piece_len(cloud), &part)?;
        }
        Ok(())
    }
}

fn piece_len(cloud: &Cloud) -> usize {
    cloud.range.len().div_ceil(MOST_PIECES).max(SHORTEST_PIECE)
}

#[derive(Hash)]
struct Shelve {
    cloud: CloudReader,
    packing: Packing,
    tiles: Tiles,
    filler: Filler,
    fault: Flag,
}

impl Kernel for Shelve {
    const NAME: &str = "shelve_particles";

    fn threads(&self) -> usize {
        self.filler.threads()
    }

    fn residents(&self) -> usize {
        2
    }

    fn build(&self) {
        let (cloud, channels) = (&self.cloud, self.packing.channels);
        let read = |particle: Int| {
            let positions =
                Vec::from_iter((0..cloud.rank).map(|axis| cloud.position(particle, axis)));
            (
                positions,
                Vec::from_iter((0..channels).map(|channel| cloud.weight(particle, channel.into()))),
            )
        };
        let particles = Vec::from_iter(self.filler.numbers().into_iter().map(read));
        let reals =
            particles.iter().flat_map(|(positions, weights)| positions.iter().chain(weights));
        self.fault
            .raise_if(reals.fold(Bool::FALSE, |any, &real| any | !Decoded::of(real).is_finite));
        let peak = |channel: usize| {
            particles.iter().map(|own| exponent_of(own.1[channel])).fold(0.into(), Int::max)
        };
        let items = particles.iter().map(|(positions, weights)| {
            let located = self.tiles.locate(positions);
            Item {
                exists: located.lands,
                bin: located.tile,
                words: self.packing.pack(&located, weights),
            }
        });
        self.filler.fill(&Vec::from_iter(items), &Vec::from_iter((0..channels).map(peak)));
    }
}
