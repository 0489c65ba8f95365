//! Brings points that come in a random order near their sorted places.
//!
//! A scattered access to device memory moves a whole sector, for each array. So each point is first
//! copied, as one record and in short runs, to the chunk of a scratch array that its place lies in.
//! What remains is a shuffle of one chunk after the other, within the cache.

use gridwave_hal::{Buffer, DType, Precision, Result, View};

use super::fold::Coordinates;
use super::points::can_spare;
use crate::builder::{
    Arguments, Int, Kernel, Memory, THREADS, Type, global_thread, group, thread, when,
};
use crate::exact::word;
use crate::sort::runs::{self, Item, Runs};
use crate::sort::{PlaceReader, Places};
use crate::{Capabilities, Gpu, clear};

/// The records that one chunk holds, unless there would be more chunks than [`THREADS`]. Smaller
/// chunks make shorter runs.
const CHUNK_BYTES: usize = 8 << 20;
/// The bindings of [`Deal`], but for the coordinates.
const BINDINGS: usize = 5;
/// The words in the widest access that there is.
const PACKET: usize = 4;

/// A record of each point: the caller's index, and then the words of its coordinates.
pub struct Chunks {
    records: Buffer,
    rank: usize,
    /// In each coordinate.
    words: usize,
}

impl Chunks {
    /// Whether a plan of this `precision` has room for records of the coordinates in `axes`.
    pub fn fit(device: &Capabilities, precision: Precision, axes: &[View]) -> bool {
        let (count, rank) = (axes[0].layout.len(), axes.len());
        let record = 4 * PACKET * packets(rank, axes[0].dtype.size() / 4);
        can_spare(count, record + 4 + rank * (4 + precision.real().size()))
            && device.binds_whole((count * record) as f64)
            && BINDINGS + rank <= device.max_bindings
    }

    /// Also gives the number of the record that belongs in each of the `places`.
    pub fn new(gpu: &Gpu, axes: &[View], places: Places) -> Result<(Self, Buffer)> {
        let (count, rank, words) = (axes[0].layout.len(), axes.len(), axes[0].dtype.size() / 4);
        let record = PACKET * packets(rank, words);
        let chunks =
            Self { records: gpu.scratch(DType::U32, &[count, record])?.buffer, rank, words };
        let list = || gpu.scratch(DType::I32, &[count]).map(|list| list.buffer);
        let (goals, taken) = (list()?, clear::zeros(gpu, DType::I32, &[THREADS])?.buffer);
        let chunk_len = (CHUNK_BYTES / (4 * record)).max(count.div_ceil(THREADS));
        let mut arguments = gpu.arguments();
        let kernel = Deal {
            unroll: runs::unroll(gpu.capabilities(), 4 * (record + 1)),
            coordinates: Coordinates::bind(&mut arguments, axes),
            places: places.bind(&mut arguments),
            chunk_bits: arguments.index(chunk_len.next_power_of_two().ilog2() as usize),
            taken: arguments.write(&taken, Type::I32),
            records: chunks.bind(&mut arguments, true),
            goals: arguments.write(&goals, Type::I32),
        };
        let groups = count.div_ceil(kernel.unroll * THREADS);
        gpu.launch(kernel, arguments, groups)?;
        drop(places);

        let order = list()?;
        let mut arguments = gpu.arguments();
        let kernel = Invert {
            count: arguments.index(count),
            goals: arguments.read(&goals, Type::I32),
            order: arguments.write(&order, Type::I32),
        };
        gpu.launch_threads(kernel, arguments, count).map(|()| (chunks, order))
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>, write: bool) -> Records {
        let packets = arguments.bind(&self.records, Type::U32, write, None).0;
        Records { packets, rank: self.rank, words: self.words }
    }
}

fn packets(rank: usize, words: usize) -> usize {
    (1 + rank * words).div_ceil(PACKET)
}

/// [`Chunks`] in a kernel.
#[derive(Hash)]
pub struct Records {
    packets: Memory<[Int; PACKET]>,
    rank: usize,
    words: usize,
}

impl Records {
    /// The caller's index of a point, and its words on each axis.
    pub fn load(&self, slot: Int) -> (Int, Vec<Vec<Int>>) {
        let each = self.each();
        let record = Vec::from_iter((0..each).flat_map(|i| self.packets.load(slot * each + i)));
        let axes = record[1..].chunks(self.words).take(self.rank);
        (record[0].cast(Type::I32), axes.map(<[Int]>::to_vec).collect())
    }

    fn each(&self) -> usize {
        packets(self.rank, self.words)
    }

    /// The same kind, with `len` records in shared memory.
    fn shared(&self, len: usize) -> Self {
        Self { packets: Memory::shared(Type::U32, len * self.each()), ..*self }
    }

    fn store(&self, slot: Int, point: Int, axes: &[Vec<Int>]) {
        let record = [vec![point.cast(Type::U32)], axes.concat()].concat();
        for (i, words) in record.chunks(PACKET).enumerate() {
            let packet = std::array::from_fn(|lane| words.get(lane).copied().unwrap_or(word(0)));
            self.packets.store(slot * self.each() + i, packet);
        }
    }
}

/// A workgroup sorts its tile of the points by chunk, and reserves a run in each to copy it to.
#[derive(Hash)]
struct Deal {
    unroll: usize,
    coordinates: Coordinates,
    places: PlaceReader,
    /// A chunk has `2^this` records.
    chunk_bits: Int,
    /// The slots of each chunk that have been given out.
    taken: Memory<Int>,
    records: Records,
    /// The sorted place of each record.
    goals: Memory<Int>,
}

impl Kernel for Deal {
    const NAME: &str = "deal_points";

    fn build(&self) {
        let (count, len) = (self.coordinates.points.count, self.unroll * THREADS);
        let (tile, goals) = (self.records.shared(len), Memory::<Int>::shared(Type::I32, len));
        let (first, chunk) = (group() * len, |goal: Int| goal >> self.chunk_bits);
        let steps = |number: usize| (0..number).map(|step| thread() + step * THREADS);
        let points = Vec::from_iter(steps(self.unroll).map(|at| first + at).map(|point| {
            let goal = self.places.of(point.min(count - 1));
            (point, goal, Vec::from_iter(self.coordinates.read(point)))
        }));
        let items = points
            .iter()
            .map(|&(point, goal, _)| Item { exists: point.lt(count), bucket: chunk(goal) });
        let runs = Runs::arrange(
            &Vec::from_iter(items),
            |len| (thread() << self.chunk_bits) + self.taken.fetch_add(thread(), len),
            |item, at| {
                let (point, goal, axes) = &points[item];
                tile.store(at, *point, axes);
                goals.store(at, *goal);
            },
        );
        // Neighbouring threads copy neighbouring packets, and the first of a record takes its goal.
        let each = tile.each();
        for packet in steps(self.unroll * each) {
            let (at, within) = (packet / each, packet % each);
            when((first + at).lt(count), || {
                let goal = goals.load(at);
                let slot = runs.destination(chunk(goal), at);
                self.records.packets.store(slot * each + within, tile.packets.load(packet));
                when(within.eq(0), || self.goals.store(slot, goal));
            });
        }
    }
}

#[derive(Hash)]
struct Invert {
    count: Int,
    goals: Memory<Int>,
    order: Memory<Int>,
}

impl Kernel for Invert {
    const NAME: &str = "order_records";

    fn build(&self) {
        let slot = global_thread(self.count);
        when(slot.lt(self.count), || self.order.store(self.goals.load(slot), slot));
    }
}
