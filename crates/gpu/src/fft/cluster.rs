//! Passes whose arrays stay in the shared memory of a cluster.
//!
//! A cluster holds an image, or a long line as a matrix. Each workgroup transforms some of its rows, and sends
//! the results to those that transform their columns.

use std::borrow::Cow;

use gridwave_hal::{Buffer, Result, Shape};

use super::ends::{Arrays, Chunk, Ends, Output};
use super::geometry::Limits;
use super::kernel::{PassKernel, Schedule, Share};
use super::leg::{self, Bound, Leg};
use super::recipe::{Form, Pass, Port, Reach};
use super::tile::Tile;
use crate::builder::{Int, Kernel, Memory, cluster, when};
use crate::{Capabilities, Gpu};

const TILE_BYTES: usize = 64 << 10;

/// The `passes` on an input of `shape`, with those that suit a cluster together.
pub fn legs<'a>(device: &Capabilities, mut passes: &'a [Pass], shape: &Shape) -> Vec<Leg<'a>> {
    let (mut legs, shapes) = (Vec::new(), leg::shapes(passes, shape));
    while !passes.is_empty() {
        let shapes = &shapes[shapes.len() - 1 - passes.len()..];
        let joined =
            (2..=passes.len()).rev().find_map(|count| joined(device, &passes[..count], shapes));
        let leg = joined.map_or(Cow::Borrowed(&passes[..1]), Cow::Owned);
        passes = &passes[leg.len()..];
        legs.push(leg);
    }
    legs
}

/// The `passes` with the tiles of one cluster, if they suit one.
fn joined(device: &Capabilities, passes: &[Pass], shapes: &[Shape]) -> Option<Vec<Pass>> {
    let is_plain = |pass: &Pass| pass.reach == Reach::Exact && pass.axes.len() == 1;
    if device.max_cluster == 1 || !passes.iter().all(is_plain) {
        return None;
    }
    let (items, lines) = leg::items(passes, shapes)?;
    let is_complex = |port: &Port| {
        matches!(port.form, Form::Complex | Form::HalfSpectrum) && port.weave.is_none()
    };
    let transposes = |(pair, lines): (&[Pass], &[usize])| {
        let [one, next] = pair else { unreachable!("it is a pair") };
        let swaps = match one.axes[0].axis == next.axes[0].axis {
            true => {
                one.done == 1
                    && one.digits_are_adjacent
                    && [one.digits, next.digits] == [next.line_len(), one.line_len()]
            }
            false => one.digits == 1 && next.digits == 1,
        };
        swaps
            && is_complex(&one.output)
            && is_complex(&next.input)
            && lines == [entries(next, &next.input), entries(one, &one.output)]
    };
    if !passes.windows(2).zip(lines.windows(2)).all(transposes) {
        return None;
    }
    let precision = passes[0].geometry.precision;
    let limits = Limits::new(device, precision);
    let tile = |size: usize| {
        let tiles =
            passes.iter().zip(&lines).map(|(pass, lines)| lines.div_ceil(size) * pass.line_len());
        tiles.max().unwrap_or(0)
    };
    let fits = |&size: &usize| tile(size) * precision.complex().size() <= TILE_BYTES;
    let size = (1..=device.max_cluster.ilog2()).map(|power| 1 << power).find(fits);
    let size = size.unwrap_or(device.max_cluster);
    let is_held = tile(size) * precision.complex().size() <= 2 * TILE_BYTES
        && limits.can_assemble(tile(size));
    if !is_held || items * size < device.processors {
        return None;
    }
    let mut passes = passes.to_vec();
    passes
        .iter_mut()
        .zip(lines)
        .for_each(|(pass, lines)| pass.geometry.extents[0] = lines.div_ceil(size));
    limits.fit_workgroup(&mut passes, true);
    Some(passes)
}

/// The values of a line of `pass` at one of its ports.
fn entries(pass: &Pass, port: &Port) -> usize {
    if pass.digits > 1 { pass.line_len() } else { port.sides[0].window.len }
}

#[derive(Hash)]
struct Cluster {
    size: usize,
    turns: Vec<Turn>,
}

/// One of the passes.
#[derive(Hash)]
struct Turn {
    pass: PassKernel,
    /// Those of its batch in a cluster.
    items: usize,
    /// Whether its lines are the digits of a long one.
    is_long: bool,
    /// The values of each line that it is sent, and whether neighbouring threads read neighbouring lines.
    entries: usize,
    across: bool,
}

impl Turn {
    fn lines(&self) -> usize {
        self.pass.schedule.geometry.extents[0]
    }

    /// Where an `entry` of a `line` of its tile waits in shared memory.
    fn position(&self, line: Int, entry: Int) -> Int {
        if self.across { entry * self.lines() + line } else { line * self.entries + entry }
    }
}

impl Kernel for Cluster {
    const NAME: &str = "fft_cluster";

    fn threads(&self) -> usize {
        self.turns[0].pass.threads()
    }

    fn residents(&self) -> usize {
        self.turns[0].pass.residents()
    }

    fn cluster(&self) -> usize {
        self.size
    }

    fn build(&self) {
        let ((number, rank), memory) =
            (cluster::place(), Memory::shared(self.turns[0].pass.ends.precision, 0));
        let share = |turn: usize| {
            let Turn { pass, items, .. } = &self.turns[turn];
            Share {
                kernel: pass,
                chunk: Some(Chunk { number, items: (*items).into() }),
                number: rank,
            }
        };
        let mut tile: Tile<'_> = share(0).transform(share(0).load().exchanging_in(memory, false));
        for (done, next) in self.turns[1..].iter().enumerate() {
            let letter = |place: &[Int], Output { wanted, at, value }| {
                let line = if next.is_long { place[1] } else { at[at.len() - 1] };
                let position =
                    next.position(line % next.lines(), share(done).line_number(place[0]));
                (wanted, line / next.lines(), position, value.complex())
            };
            let results = share(done).results(tile, letter);
            memory.reserve(next.lines() * next.entries);
            cluster::barrier();
            for (is_wanted, letters) in results {
                when(is_wanted, || {
                    for (wanted, rank, position, value) in letters {
                        when(wanted, || cluster::send(memory, rank, position, value));
                    }
                });
            }
            cluster::barrier();
            let loaded = share(done + 1).load_with(|line, place| {
                let read = |at: &[Int]| memory.load(next.position(place[0], at[at.len() - 1]));
                if next.is_long {
                    read(place)
                } else {
                    next.pass.ends.load_from(&read, line, &place[1..])
                }
            });
            tile = share(done + 1).transform(loaded.exchanging_in(memory, true));
        }
        share(self.turns.len() - 1).store(tile);
    }
}

/// Runs a `leg` of several passes.
pub fn launch(gpu: &Gpu, tables: &Buffer, leg: &Bound<'_>) -> Result<()> {
    let ((passes, source, sink), mut arguments) = (leg.paired(), gpu.arguments());
    let (tables, shapes) =
        (arguments.read(tables, passes[0].geometry.precision), leg::shapes(&passes, &source.shape));
    let (items, lines) = leg::items(&passes, &shapes).expect("the leg was made of them");
    let tiles =
        passes.iter().zip(&lines).map(|(pass, lines)| lines.div_ceil(pass.geometry.extents[0]));
    let size = tiles.max().unwrap_or(1);
    let turn = |(number, pass): (usize, &Pass)| {
        let is_last = number + 1 == passes.len();
        let arrays = Arrays {
            ports: [&pass.input, &pass.output],
            shape: &shapes[number],
            source: (number == 0).then_some(&source),
            response: leg.response.filter(|_| pass.responds()),
            scale: if is_last { leg.scale } else { 1.0 },
            sink: is_last.then_some(&sink),
            streams: [false; 2],
        };
        let (ends, _) = Ends::bind(&mut arguments, pass, tables, arrays);
        Turn {
            pass: PassKernel { schedule: Schedule::bind(&mut arguments, pass), ends },
            items: lines[number] / pass.digits,
            is_long: pass.digits > 1,
            entries: entries(pass, &pass.input),
            across: pass.input.across,
        }
    };
    let turns = passes.iter().enumerate().map(turn).collect();
    gpu.launch(Cluster { size, turns }, arguments, items * size)
}
