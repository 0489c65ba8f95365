//! Passes in one launch, whose arrays stay in the second-level cache.
//!
//! The batch is cut into chunks. Workgroups take their tiles in turn from a list in which each pass follows a little
//! behind the one before it. A tile waits until that pass has finished its chunk, whose tiles have all been taken.

use gridwave_hal::{Buffer, DType, Formula, Result, View};

use super::ends::{Arrays, Chunk, Ends};
use super::geometry::Limits;
use super::kernel::{PassKernel, Schedule, Share};
use super::leg::{self, Bound};
use super::recipe::{Pass, Reach};
use crate::builder::{Arguments, Int, Kernel, Memory, Type, barrier, thread, when};
use crate::{Capabilities, Gpu, clear};

/// A chunk has about this much, unless one item is more.
const CHUNK_BYTES: usize = 1 << 20;
/// Columns come in chunks of at least so many, as memory delivers narrower rows slowly.
const LEAST_COLUMNS: usize = 64;
/// The counters are a sector apart. The first gives out the tiles.
const COUNTER_PITCH: usize = 8;

/// Legs of one pass each, with a tile that suits them all.
pub struct Chain {
    passes: Vec<Pass>,
    arrays: Vec<(Formula, gridwave_hal::Sink)>,
    chunks: usize,
    /// The lines of each pass in a chunk.
    lines: Vec<usize>,
}

impl Chain {
    /// The longest that the first of the `legs` make.
    pub fn starting(device: &Capabilities, legs: &[Bound<'_>]) -> Option<Self> {
        (2..=legs.len()).rev().find_map(|count| Self::new(device, &legs[..count]))
    }

    pub fn legs(&self) -> usize {
        self.passes.len()
    }

    fn new(device: &Capabilities, legs: &[Bound<'_>]) -> Option<Self> {
        let suits = |leg: &Bound<'_>| matches!(leg.passes, [pass] if pass.reach != Reach::General);
        if device.coherent_bytes == 0 || !legs.iter().all(suits) {
            return None;
        }
        let paired = legs.iter().map(Bound::paired);
        let (mut passes, arrays): (Vec<_>, Vec<_>) =
            paired.map(|(mut passes, source, sink)| (passes.remove(0), (source, sink))).unzip();
        let shapes = Vec::from_iter(arrays.iter().map(|(source, _)| source.shape.clone()));
        let (items, lines) = leg::items(&passes, &shapes)?;
        let between = arrays[..legs.len() - 1]
            .iter()
            .map(|(_, sink)| sink.target.layout.len() * sink.target.dtype.size());
        let bytes = between.max()?;
        let has_columns = passes
            .iter()
            .zip(&lines)
            .any(|(pass, &lines)| !pass.digits_are_adjacent && lines == pass.digits);
        let in_chunk = (CHUNK_BYTES * items / bytes).next_power_of_two().max(if has_columns {
            LEAST_COLUMNS
        } else {
            1
        });
        let is_narrow =
            Arguments::index_type(lines.iter().sum::<usize>() * (items + in_chunk)) == Type::I32;
        let gains =
            bytes > device.coherent_bytes && bytes / items * in_chunk <= device.coherent_bytes / 4;
        if !(gains && is_narrow && keep_their_places(&arrays, legs[0].response)) {
            return None;
        }

        let size = |pass: &Pass| pass.geometry.extents.iter().product::<usize>();
        let tile = passes.iter().map(size).max()?;
        for pass in &mut passes {
            let lines = (tile / pass.line_len()).max(1);
            pass.geometry.extents[0] = if pass.is_across() { 1 << lines.ilog2() } else { lines };
        }
        let limits = Limits::new(device, passes[0].geometry.precision);
        limits.can_assemble(tile).then(|| {
            limits.fit_workgroup(&mut passes, true);
            Self {
                passes,
                arrays,
                chunks: items.div_ceil(in_chunk),
                lines: lines.iter().map(|own| own * in_chunk).collect(),
            }
        })
    }

    /// Runs the `legs` that it was made of.
    pub fn launch(&self, gpu: &Gpu, tables: &Buffer, legs: &[Bound<'_>]) -> Result<()> {
        let Self { passes, arrays, chunks, lines } = self;
        let counters =
            clear::zeros(gpu, DType::I32, &[1 + (passes.len() - 1) * chunks, COUNTER_PITCH])?;
        let tiles = Vec::from_iter(
            passes.iter().zip(lines).map(|(pass, lines)| lines.div_ceil(pass.geometry.extents[0])),
        );
        let (period, mut arguments) = (tiles.iter().sum::<usize>(), gpu.arguments());
        // By then, the tiles that one waits for have usually ended.
        let gap = gpu.capabilities().processors * passes[0].geometry.residents * 3 / 2;
        let (tables, mut rounds_behind, mut links) =
            (arguments.read(tables, passes[0].geometry.precision), 0, Vec::new());
        for (number, (pass, (source, sink))) in passes.iter().zip(arrays).enumerate() {
            let delay = match number {
                0 => 0,
                _ => {
                    (rounds_behind + gap / period) * tiles[number]
                        + (gap % period).min(tiles[number])
                }
            };
            rounds_behind = delay.div_ceil(tiles[number]);
            let arrays = Arrays {
                ports: [&pass.input, &pass.output],
                shape: &source.shape,
                source: Some(source),
                response: legs[number].response.filter(|_| pass.responds()),
                scale: legs[number].scale,
                sink: Some(sink),
                streams: [
                    number == 0 && source.operands.len() == 1,
                    number + 1 == passes.len() && sink.callback.operands.is_empty(),
                ],
            };
            let (ends, _) = Ends::bind(&mut arguments, pass, tables, arrays);
            let [items, tiles, delay] = [lines[number] / pass.digits, tiles[number], delay]
                .map(|count| arguments.index(count));
            links.push(Link {
                pass: PassKernel { schedule: Schedule::bind(&mut arguments, pass), ends },
                items,
                tiles,
                delay,
            });
        }
        let kernel = Chained {
            links,
            chunks: arguments.index(*chunks),
            counters: arguments.write(&counters.buffer, Type::I32),
        };
        gpu.launch(kernel, arguments, (chunks + rounds_behind) * period)
    }
}

/// Whether every item has its own places in each buffer that is written, however that is reached.
fn keep_their_places(arrays: &[(Formula, gridwave_hal::Sink)], response: Option<&Formula>) -> bool {
    let formulas =
        arrays.iter().flat_map(|(source, sink)| [source, &sink.callback]).chain(response);
    let targets = || arrays.iter().map(|(_, sink)| sink.target.clone());
    let read = formulas.flat_map(Formula::inputs).filter_map(|operand| operand.view());
    let agree = |one: &View, other: &View| {
        !one.buffer.is(&other.buffer) || (one.dtype, &one.layout) == (other.dtype, &other.layout)
    };
    read.chain(targets()).all(|view| targets().all(|target| agree(&view, &target)))
}

#[derive(Hash)]
struct Chained {
    links: Vec<Link>,
    chunks: Int,
    counters: Memory<Int>,
}

/// One of the passes. Each round of the list has as many of its `tiles` as a chunk has.
#[derive(Hash)]
struct Link {
    pass: PassKernel,
    /// Those of its batch in a chunk.
    items: Int,
    tiles: Int,
    /// Its places in the list before its first tile.
    delay: Int,
}

impl Kernel for Chained {
    const NAME: &str = "fft_chain";

    fn threads(&self) -> usize {
        self.links[0].pass.threads()
    }

    fn residents(&self) -> usize {
        self.links[0].pass.residents()
    }

    fn build(&self) {
        let Self { links, chunks, counters } = self;
        let (memory, ticket) =
            (Memory::shared(links[0].pass.ends.precision, 0), Memory::shared(Type::I32, 1));
        // Workgroups may start in any order.
        when(thread().eq(0), || ticket.store(0, counters.fetch_add(0, 1)));
        barrier();
        let ticket = ticket.load(0);
        let period = links.iter().fold(Int::from(0), |sum, link| sum + link.tiles);
        let (round, mut place) = (ticket / period, ticket % period);
        let counter = |link: usize, chunk: Int| (*chunks * link + chunk + 1) * COUNTER_PITCH;
        for (number, &Link { ref pass, items, tiles, delay }) in links.iter().enumerate() {
            let tile = round * tiles + place - delay;
            when(place.is_below(tiles) & tile.is_below(*chunks * tiles), || {
                let chunk = tile / tiles;
                if let Some(before) = number.checked_sub(1) {
                    counters.wait_for(counter(before, chunk), links[before].tiles);
                }
                let share = Share {
                    kernel: pass,
                    chunk: Some(Chunk { number: chunk, items }),
                    number: tile % tiles,
                };
                share.store(share.transform(share.load().exchanging_in(memory, false)));
                if number + 1 < links.len() {
                    counters.count_done(counter(number, chunk));
                }
            });
            place = place - tiles;
        }
    }
}
