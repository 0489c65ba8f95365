//! Passes in one launch, whose arrays stay in the second-level cache.
//!
//! The batch is cut into chunks. Workgroups take their tiles in turn from a list in which each pass follows a little
//! behind the one before it. A tile waits until that pass has finished its chunk, whose tiles have all been taken.

use gridwave_hal::{Buffer, DType, Result};

use super::ends::Chunk;
use super::geometry::Limits;
use super::joined::Joined;
use super::kernel::{PassKernel, Share};
use super::leg::Leg;
use super::recipe::Reach;
use crate::builder::{Arguments, Int, Kernel, Memory, Type, barrier, thread, when};
use crate::{Capabilities, Gpu, clear};

/// A chunk has about this much, unless one item is more.
const CHUNK_BYTES: usize = 1 << 20;
/// Columns come in chunks of at least so many, as memory delivers narrower rows slowly.
const LEAST_COLUMNS: usize = 64;
/// The counters are a sector apart. The first gives out the tiles.
const COUNTER_PITCH: usize = 8;

/// Passes with a tile that suits them all.
pub struct Chain {
    joined: Joined,
    chunks: usize,
    /// The lines of each pass in a chunk.
    lines: Vec<usize>,
    /// Whether the items lie side by side, so that the strides change with their number.
    has_columns: bool,
}

impl Chain {
    /// The longest that the first of the `legs` make.
    pub fn starting(device: &Capabilities, legs: &[Leg<'_>]) -> Option<Self> {
        (2..=legs.len()).rev().find_map(|count| Self::new(device, &legs[..count]))
    }

    pub fn legs(&self) -> usize {
        self.joined.passes.len()
    }

    fn new(device: &Capabilities, legs: &[Leg<'_>]) -> Option<Self> {
        // A whole convolution of Bluestein's is bound by its arithmetic, and suffers from another's workgroup.
        let suits = |Leg { pass, .. }: &Leg<'_>| {
            pass.reach != Reach::General && !(pass.is_padded() && pass.digits == 1)
        };
        let between = legs[..legs.len() - 1].iter().map(|leg| &leg.sink.target);
        let bytes = between.map(|array| array.layout.len() * array.dtype.size()).max()?;
        if !((1..bytes).contains(&device.coherent_bytes) && legs.iter().all(suits)) {
            return None;
        }
        let mut joined = Joined::new(legs)?;
        let Joined { ref mut passes, items, ref lines, .. } = joined;
        let has_columns = passes
            .iter()
            .zip(lines)
            .any(|(pass, &lines)| !pass.digits_are_adjacent && lines == pass.digits);
        let in_chunk = (CHUNK_BYTES * items / bytes).next_power_of_two().max(if has_columns {
            LEAST_COLUMNS
        } else {
            1
        });
        let is_narrow =
            Arguments::index_type(lines.iter().sum::<usize>() * (items + in_chunk)) == Type::I32;
        let gains = bytes / items * in_chunk <= device.coherent_bytes / 4;
        if !(gains && is_narrow) {
            return None;
        }

        let tile = passes.iter().map(|pass| pass.geometry.tile_len()).max()?;
        for pass in passes.iter_mut() {
            let lines = (tile / pass.line_len()).max(1);
            pass.geometry.extents[0] = if pass.is_across() { 1 << lines.ilog2() } else { lines };
        }
        let limits = Limits::new(device, passes[0].geometry.precision);
        if !limits.can_assemble(tile) {
            return None;
        }
        limits.fit_workgroup(passes, true);
        let lines = lines.iter().map(|own| own * in_chunk).collect();
        Some(Self { joined, chunks: items.div_ceil(in_chunk), lines, has_columns })
    }

    /// Runs the `legs` that it was made of.
    pub fn launch(&self, gpu: &Gpu, tables: &Buffer, legs: &[Leg<'_>]) -> Result<()> {
        let Self { joined: joined @ Joined { passes, .. }, chunks, lines, has_columns } = self;
        let counters = clear::zeros(gpu, DType::I32, &[1 + passes.len() * chunks, COUNTER_PITCH])?;
        let tiles = Vec::from_iter(
            passes.iter().zip(lines).map(|(pass, lines)| lines.div_ceil(pass.geometry.extents[0])),
        );
        let (period, mut arguments) = (tiles.iter().sum::<usize>(), gpu.arguments());
        arguments.fixes_strides =
            !has_columns && passes.iter().all(|pass| pass.reach == Reach::Exact);
        // By then, the tiles that one waits for have usually ended.
        let gap = gpu.capabilities().processors * passes[0].geometry.residents * 2;
        let (tables, mut rounds_behind, mut links) =
            (arguments.read(tables, passes[0].geometry.precision), 0, Vec::new());
        for (number, pass) in passes.iter().enumerate() {
            let delay = match number {
                0 => 0,
                _ => {
                    (rounds_behind + gap / period) * tiles[number]
                        + (gap % period).min(tiles[number])
                }
            };
            rounds_behind = delay.div_ceil(tiles[number]);
            let [items, tiles, delay] = [lines[number] / pass.digits, tiles[number], delay]
                .map(|count| arguments.index(count));
            links.push(Link {
                pass: joined.bind(&mut arguments, tables, legs, number),
                items,
                tiles,
                delay,
                is_passing: joined.is_passing(number),
            });
        }
        let kernel = Chained {
            links,
            ring: arguments.index(rounds_behind + 1 + (gap / 4).div_ceil(period)),
            chunks: arguments.index(*chunks),
            counters: arguments.write(&counters.buffer, Type::I32),
        };
        gpu.launch(kernel, arguments, (chunks + rounds_behind) * period)
    }
}

#[derive(Hash)]
struct Chained {
    links: Vec<Link>,
    /// Chunks that are so many apart take turns in one place of the scratch, which then stays in the cache.
    ring: Int,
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
    /// Whether it writes to the ring.
    is_passing: bool,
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
        let Self { links, ring, chunks, counters } = self;
        let (memory, ticket) =
            (Memory::shared(links[0].pass.ends.precision, 0), Memory::shared(Type::I32, 1));
        // Workgroups may start in any order.
        when(thread().eq(0), || ticket.store(0, counters.fetch_add(0, 1)));
        barrier();
        let ticket = ticket.load(0);
        let period = links.iter().fold(Int::from(0), |sum, link| sum + link.tiles);
        let (round, mut place) = (ticket / period, ticket % period);
        let counter = |link: usize, chunk: Int| (*chunks * link + chunk + 1) * COUNTER_PITCH;
        let (has_ring, last) = (links.iter().any(|link| link.is_passing), links.len() - 1);
        for (number, &Link { ref pass, items, tiles, delay, is_passing }) in
            links.iter().enumerate()
        {
            let tile = round * tiles + place - delay;
            when(place.is_below(tiles) & tile.is_below(*chunks * tiles), || {
                let chunk = tile / tiles;
                if let Some(before) = number.checked_sub(1) {
                    counters.wait_for(counter(before, chunk), links[before].tiles);
                }
                let share = |is_passing: bool| Share {
                    kernel: pass,
                    chunk: Some(Chunk {
                        number: if is_passing { chunk % *ring } else { chunk },
                        items,
                    }),
                    number: tile % tiles,
                };
                let tile = share(number > 0 && links[number - 1].is_passing).load();
                let tile = share(false).transform(tile.exchanging_in(memory, false));
                if number == 0 && has_ring {
                    // The chunk that had its places must have left them.
                    when(!chunk.lt(*ring), || {
                        counters.wait_for(counter(last, chunk - *ring), links[last].tiles)
                    });
                }
                share(is_passing).store(tile);
                if number < last || has_ring {
                    counters.count_done(counter(number, chunk));
                }
            });
            place = place - tiles;
        }
    }
}
