//! Copies particles into the order of a few regions of the grid, each of many tiles.

use gridwave_hal::{DType, Formula, Layout, Result, View};

use super::tiling::{Tiles, Tiling};
use crate::builder::{Int, Kernel, Memory, Type, global_thread, group, when};
use crate::exact::word;
use crate::hooks::Datum;
use crate::scatter::particles::{Cloud, CloudReader};
use crate::sort::{Counter, PlaceReader, Sorter};
use crate::{Capabilities, Gpu};

/// Fewer counters than this share so few lines of the cache that their atomic operations queue.
const LEAST_COUNTERS: usize = 1 << 13;

/// The particles by regions of `2^bits` tiles, and the number that each had if they have no weights.
pub fn by_regions(
    gpu: &Gpu,
    cloud: &Cloud,
    tiling: &Tiling,
    bits: usize,
) -> Result<(Cloud, Option<Formula>)> {
    let (count, regions, record) =
        (cloud.range.len(), tiling.len().div_ceil(1 << bits), Record::of(cloud));
    let copy_bits = (LEAST_COUNTERS / regions).max(1).ilog2() as usize;
    let (sorter, mut arguments) =
        (Sorter::new(gpu, count, regions << copy_bits, false)?, gpu.arguments());
    let kernel = Enter {
        cloud: Cloud { weights: None, ..cloud.clone() }.bind(&mut arguments),
        tiles: tiling.bind(&mut arguments, cloud),
        bits,
        copy_bits: arguments.index(copy_bits),
        counter: sorter.counter(&mut arguments),
    };
    gpu.launch_threads(kernel, arguments, count)?;

    let (places, bytes) = (sorter.places(gpu)?, 4 * record.words());
    let (records, mut arguments) = (gpu.buffer(count * bytes)?, gpu.arguments());
    let kernel = Move {
        cloud: cloud.bind(&mut arguments),
        record,
        places: places.bind(&mut arguments),
        records: arguments.write(&records, Type::U32),
    };
    gpu.launch_threads(kernel, arguments, count)?;

    let field = |dtype: DType, byte: usize, shape: &[usize]| {
        let mut layout =
            Layout { offset: (byte / dtype.size()) as isize, ..Layout::contiguous(shape) };
        layout.strides.fill(1);
        layout.strides[shape.len() - 1] = (bytes / dtype.size()) as isize;
        Formula::array(View { buffer: records.clone(), dtype, layout })
    };
    let (real, rest) = (record.position, 4 * record.middle());
    let sorted = Cloud {
        formulas: (0..record.rank).map(|axis| field(real, axis * real.size(), &[count])).collect(),
        weights: cloud.weights.as_ref().map(|weights| field(record.weight, rest, &weights.shape)),
        ..cloud.clone()
    };
    Ok((sorted, cloud.weights.is_none().then(|| field(DType::I32, rest, &[count]))))
}

#[derive(Hash)]
struct Enter {
    cloud: CloudReader,
    tiles: Tiles,
    bits: usize,
    copy_bits: Int,
    counter: Counter,
}

impl Kernel for Enter {
    const NAME: &str = "enter_particles";

    fn build(&self) {
        let (cloud, particle) = (&self.cloud, global_thread(self.cloud.count));
        let positions =
            (0..cloud.rank).map(|axis| cloud.position(particle.min(cloud.count - 1), axis));
        let region = self.tiles.locate(&Vec::from_iter(positions)).tile >> self.bits;
        let copy = group() & ((Int::from(1) << self.copy_bits) - 1);
        self.counter.enter(particle.lt(cloud.count), particle, region << self.copy_bits | copy);
    }
}

#[derive(Hash)]
struct Move {
    cloud: CloudReader,
    record: Record,
    places: PlaceReader,
    records: Memory<[Int; 4]>,
}

impl Kernel for Move {
    const NAME: &str = "move_particles";

    fn build(&self) {
        let particle = global_thread(self.cloud.count);
        when(particle.lt(self.cloud.count), || {
            let words = self.record.read(&self.cloud, particle);
            let first = self.places.of(particle) * (words.len() / 4);
            for (number, &packet) in words.as_chunks().0.iter().enumerate() {
                self.records.store(first + number, packet);
            }
        });
    }
}

/// The words of a particle: its positions, and then its weights or else its number.
#[derive(Clone, Copy, Hash)]
pub struct Record {
    rank: usize,
    position: DType,
    channels: usize,
    weight: DType,
}

impl Record {
    pub fn of(cloud: &Cloud) -> Self {
        Self {
            rank: cloud.axes.len(),
            position: cloud.position_type(),
            channels: cloud.channels(),
            weight: cloud.weight_type(),
        }
    }

    /// The word at which the positions end, so that a weight may start.
    fn middle(self) -> usize {
        (self.rank * self.position.size()).next_multiple_of(self.weight.size()) / 4
    }

    fn words(self) -> usize {
        (self.middle() + (self.channels * self.weight.size() / 4).max(1)).next_multiple_of(4)
    }

    /// The most particles that are sorted at once.
    pub fn most(self, device: &Capabilities) -> usize {
        device.scratch_bytes() / (4 * self.words())
    }

    fn read(self, cloud: &CloudReader, particle: Int) -> Vec<Int> {
        let positions = Vec::from_iter((0..self.rank).map(|axis| cloud.position(particle, axis)));
        let mut words = Vec::from_iter(positions.iter().flat_map(|&x| Datum::Real(x).words()));
        words.resize(self.middle(), word(0));
        let weights = (0..self.channels).map(|channel| cloud.weight(particle, channel.into()));
        words.extend(weights.flat_map(|weight| Datum::Real(weight).words()));
        words.extend((self.channels == 0).then(|| particle.cast(Type::U32)));
        words.resize(self.words(), word(0));
        words
    }
}
