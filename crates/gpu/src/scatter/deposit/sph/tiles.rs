//! [Shelves](crate::sort::shelves) the many particles of an image by tile and by size, so that the
//! threads that [paint](super::paint) them keep step and add in shared memory.

use gridwave_hal::scatter::{LEAST_SAMPLES, Level};
use gridwave_hal::{DType, Precision::Single, Result};

use super::band::{Band, Drawing, Members};
use super::paint::{FRACTION_BITS, LARGEST_RADIUS, MARGIN, Tiles, paint, sides};
use super::sampling::Sampler;
use crate::builder::{Arguments, Bool, Int, Kernel, Real, Type, Var, select, when};
use crate::exact::word;
use crate::scatter::entries::no_key;
use crate::scatter::particles::Cloud;
use crate::sort::shelves::{Filler, Item, MOST_RUNS, Shelves};
use crate::{Capabilities, Gpu, backlog, clear};

/// The cells of a tile on each axis, as powers of two. The first that has room is taken. The
/// smaller ones that would fit in 48 KiB are slower than no tiles.
const SHAPES: [[usize; 2]; 2] = [[6, 7], [6, 6]];
/// The shared memory of a workgroup that paints, beside its cells.
const OTHER_BYTES: usize = 5 << 10;
/// Fewer particles than these, for each multiprocessor and for each cell, are drawn sooner as they come.
const LEAST_PARTICLES: usize = 1 << 13;
const DENSE: usize = 2;
/// The most sizes that a tile's particles are divided into.
const MOST_SIZES: usize = 8;

pub struct Tiled {
    bits: [usize; 2],
    /// On each axis, the cells before the first in which a particle may lie, and the tiles.
    offsets: [usize; 2],
    counts: [usize; 2],
    sizes: usize,
}

impl Tiled {
    /// There is none unless the whole of a `level` has few enough tiles, and they hold any particle up
    /// to the `largest` radius.
    pub fn new(device: &Capabilities, cloud: &Cloud, level: &Level, largest: f64) -> Option<Self> {
        let [rows, columns] = &level.axes[..] else { return None };
        let has_room = |bits: &[usize; 2]| {
            8 * sides(*bits).iter().product::<usize>() + OTHER_BYTES <= device.shared_bytes
        };
        let bits = SHAPES.into_iter().find(has_room)?;
        let offsets = [0, 1].map(|axis| if cloud.axes[axis].is_periodic { 0 } else { MARGIN });
        let counts = [0, 1]
            .map(|axis| (level.axes[axis].cells + 2 * offsets[axis]).div_ceil(1 << bits[axis]));
        let sizes = (MOST_RUNS / counts[0] / counts[1]).min(MOST_SIZES);
        let holds = largest * rows.density.max(columns.density) <= LARGEST_RADIUS;
        let (count, words) = (cloud.range.len(), words(cloud.channels()));
        let fits = Shelves::fit(device, words)
            && count.min(super::MOST_PARTICLES) * 4 * words <= device.scratch_bytes();
        let least = (LEAST_PARTICLES * device.processors).max(DENSE * rows.cells * columns.cells);
        let pays = count >= least && cloud.weight_type() == DType::F32;
        (sizes > 0 && holds && fits && pays).then_some(Self { bits, offsets, counts, sizes })
    }

    pub fn draw(&self, gpu: &Gpu, drawing: &Drawing<'_>, band: &Band) -> Result<()> {
        let (&Drawing { cloud, level, .. }, mut arguments) = (drawing, gpu.arguments());
        let bins = self.counts[0] * self.counts[1] * self.sizes;
        // Launches that wait for their kernels would keep the shelves of every band.
        backlog::make_room(0, gpu.capabilities().scratch_bytes() / 2)?;
        let shelves = Shelves::new(gpu, cloud.range.len(), words(cloud.channels()), bins)?;
        clear::clear(gpu, &[&shelves.ledger])?;
        let in_cells = |radius: f64| radius * level.axes[1].density;
        let [least, most] = match band.divides {
            true => [LEAST_SAMPLES, 2.0 * LEAST_SAMPLES],
            false => [band.radii.start, band.radii.end].map(in_cells),
        };
        let (filler, groups) = shelves.filler(&mut arguments);
        let kernel = Shelve {
            members: drawing.members(&mut arguments, band),
            axes: drawing.samplers(&mut arguments),
            tiles: self.bind(&mut arguments),
            divides: band.divides,
            least: arguments.real(Single, least),
            sizes_per_cell: arguments
                .real(Single, self.sizes as f64 / (most.min(LARGEST_RADIUS) - least).max(0.1)),
            filler,
        };
        gpu.launch(kernel, arguments, groups)?;
        let mut arguments = gpu.arguments();
        let tiles = self.bind(&mut arguments);
        paint(gpu, arguments, tiles, &shelves, drawing, band.divides)
    }

    fn bind(&self, arguments: &mut Arguments<'_>) -> Tiles {
        Tiles {
            bits: self.bits,
            offsets: self.offsets.map(|offset| arguments.index(offset)),
            counts: self.counts.map(|count| arguments.index(count)),
            sizes: arguments.index(self.sizes),
        }
    }
}

/// Those of a record: the two places, the radius and the amounts.
fn words(channels: usize) -> usize {
    (3 + channels).next_multiple_of(4)
}

#[derive(Hash)]
struct Shelve {
    members: Members,
    axes: Vec<Sampler>,
    tiles: Tiles,
    divides: bool,
    /// The radius of the first size, in samples, and how the sizes follow.
    least: Real,
    sizes_per_cell: Real,
    filler: Filler,
}

impl Kernel for Shelve {
    const NAME: &str = "shelve_blobs";

    fn threads(&self) -> usize {
        self.filler.threads()
    }

    fn residents(&self) -> usize {
        2
    }

    fn build(&self) {
        // Most bands have few particles, and nothing more of the others is read.
        let (members, numbers) = (&self.members, self.filler.numbers());
        let are_in_band = Vec::from_iter(
            numbers.iter().map(|&own| members.is_in_band(members.cloud.radius(own))),
        );
        let read = |(&own, &is_in_band): (&Int, &Bool)| {
            let particle = select(is_in_band, own, 0.into());
            (is_in_band, members.geometry(particle), Vec::from_iter(members.amounts(particle)))
        };
        let particles = Vec::from_iter(numbers.iter().zip(&are_in_band).map(read));
        let items = particles.into_iter().map(|(is_in_band, (positions, radius), amounts)| {
            let (bin, record) = (Var::new(no_key()), [(); 3].map(|()| Var::new(word(0))));
            when(is_in_band & amounts.iter().fold(Bool::FALSE, |any, own| any | own.0), || {
                let (own, words) = self.place(&positions, radius);
                bin.set(own);
                record.iter().zip(words).for_each(|(held, own)| held.set(own));
            });
            let mut record = Vec::from_iter(
                record.iter().map(Var::get).chain(amounts.iter().map(|own| own.1.bits())),
            );
            record.resize(words(amounts.len()), word(0));
            Item { exists: !bin.get().lt(0), bin: bin.get().max(0), words: record }
        });
        self.filler.fill(&Vec::from_iter(items), &[]);
    }
}

impl Shelve {
    /// A particle's bin, if it has one, and the first words of its record.
    fn place(&self, positions: &[Real], radius: Real) -> (Int, Vec<Int>) {
        let (tiles, mut exists, mut tile, mut record) =
            (&self.tiles, Bool::TRUE, Int::from(0), Vec::new());
        for (axis, (own, &x)) in self.axes.iter().zip(positions).enumerate() {
            let ((cell, fraction), bits) = (own.placement.locate(x), tiles.bits[axis]);
            let home = own.placement.wrapped(cell) + tiles.offsets[axis];
            let fraction = (fraction * f64::from(1 << FRACTION_BITS))
                .truncate(Type::I32)
                .min((1 << FRACTION_BITS) - 1);
            exists = exists & (home >> bits).is_below(tiles.counts[axis]);
            tile = tile * tiles.counts[axis] + (home >> bits);
            record.push(((home & ((1 << bits) - 1)) << FRACTION_BITS | fraction).cast(Type::U32));
        }
        let radius = (radius * self.axes[1].placement.density).cast(Type::F32);
        let samples = match self.divides {
            true => {
                radius.like(1.0)
                    / self.axes[1].line_at(0.into(), radius.like(0.0), radius, true).step
            }
            false => radius,
        };
        let size = ((samples - self.least) * self.sizes_per_cell)
            .truncate(Type::I32)
            .max(0)
            .min(tiles.sizes - 1);
        record.push(radius.bits());
        // The largest come first, so that the device ends on short pieces.
        let bin = (tiles.sizes - 1 - size) * (tiles.counts[0] * tiles.counts[1]) + tile;
        (select(exists, bin, no_key()), record)
    }
}
