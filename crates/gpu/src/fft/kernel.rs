//! The kernel of a pass whose tile and stages are compiled in.

use gridwave_hal::fft::Sign;

use super::distribution::{Distribution, Group};
use super::ends::{Chunk, Ends, Line, Output};
use super::geometry::LINE_BYTES;
use super::numbers::Numbers;
use super::recipe::{Geometry, Pass, Reach, Roots, Step, is_shared, transforms};
use super::tables::progression;
use super::tile::{Parked, Tile};
use crate::Capabilities;
use crate::builder::{Arguments, Bool, Complex, Int, Kernel, Memory, Real, group, when};

/// Neighbouring threads must cover this many bytes of a line, or else the tile is loaded or stored
/// in memory's order and takes one more exchange.
const COALESCED_BYTES: usize = 32;

/// Tiles are asked for so far ahead, or by a sixteenth of the cache. From twice as far, some are dropped unread.
const LEAD_BYTES: usize = 3 << 20;

/// A thread stores the results of a mirrored tile after so many of its elements. More would spill.
const MIRRORED_MEMBERS: usize = 4;

/// What a pass does between its load and its store.
#[derive(Hash)]
pub struct Schedule {
    pub geometry: Geometry,
    steps: Vec<Step<Int>>,
    /// Whether neighbouring threads take neighbouring lines, in the load and in the store.
    loads_across: bool,
    stores_across: bool,
}

#[derive(Hash)]
pub struct PassKernel {
    pub schedule: Schedule,
    pub ends: Ends,
    /// A workgroup asks the cache for the tile that is so many after its own.
    pub lead: Option<usize>,
    /// The number of the last tile, if the workgroups start from that.
    pub last: Option<Int>,
}

/// The tile of a pass that has this `number`, in the launch or in a `chunk`.
pub struct Share<'a> {
    pub kernel: &'a PassKernel,
    pub chunk: Option<Chunk>,
    pub number: Int,
}

impl PassKernel {
    /// Prefetching keeps device memory busy while the workgroups compute. It slows plain columns, which compute little.
    pub fn lead(device: &Capabilities, pass: &Pass) -> Option<usize> {
        let gains = !pass.is_woven() && (!pass.input.across || pass.responds() || pass.is_padded());
        Some(Self::tiles_ahead(device, pass)).filter(|&tiles| gains && tiles > 0)
    }

    /// How far ahead the tiles of `pass` are best asked for.
    pub fn tiles_ahead(device: &Capabilities, pass: &Pass) -> usize {
        LEAD_BYTES.min(device.coherent_bytes / 16).div_ceil(pass.geometry.tile_bytes())
    }
}

impl Kernel for PassKernel {
    const NAME: &str = "fft_pass";

    fn threads(&self) -> usize {
        self.schedule.geometry.threads
    }

    fn residents(&self) -> usize {
        self.schedule.geometry.residents
    }

    fn build(&self) {
        let number = |turn: Int| self.last.map_or(turn, |last| (last - turn).max(0));
        let share = Share { kernel: self, chunk: None, number: number(group()) };
        let tile = share.load();
        if let Some(lead) = self.lead {
            Share { number: number(group() + lead), ..share }.prefetch();
        }
        share.store(share.transform(tile));
    }
}

impl Schedule {
    pub fn bind(arguments: &mut Arguments<'_>, pass: &Pass) -> Self {
        let mut numbers = Numbers { arguments, are_constants: pass.reach == Reach::Exact };
        let slots = |step: &Step| match *step {
            Step::Multiply { dimension, .. } => pass.geometry.extents[dimension] * pass.digits,
            _ => 0,
        };
        Self {
            geometry: pass.geometry.clone(),
            steps: pass.steps.iter().map(|step| numbers.step(step, slots(step))).collect(),
            loads_across: pass.input.across,
            stores_across: pass.output.across,
        }
    }

    /// The distribution to load the tile in: that of its first stage, if that suits memory.
    pub fn loading(&self) -> Distribution {
        let across = self.loads_across;
        let first = transforms(&self.steps).find_map(|(dimension, stages)| {
            let radix = stages.iter().find(|stage| !is_shared(stage.radix))?.radix;
            Some(Distribution::inputs(&self.geometry, dimension, radix, across))
        });
        self.coalesced(first.unwrap_or(Distribution::linear(across)), across)
    }

    /// Runs the transforms on `tile`, and hands the other steps to `pointwise`.
    pub fn apply(
        &self,
        tile: &mut Tile<'_>,
        tables: Memory<Complex>,
        pointwise: impl Fn(&mut Tile<'_>, &Step<Int>),
    ) {
        let mut remaining: usize = transforms(&self.steps).map(|(_, stages)| stages.len()).sum();
        for step in &self.steps {
            let Step::Transform { dimension, sign, ref stages } = *step else {
                pointwise(tile, step);
                continue;
            };
            for &stage in stages {
                remaining -= 1;
                // The last exchange also turns the threads the way that the store needs.
                let turns = remaining == 0 && stage.done > 1;
                let across = if turns { self.stores_across } else { self.loads_across };
                tile.butterflies(dimension, across, stage, sign, tables);
            }
        }
    }

    /// `wanted`, unless its neighbouring threads are far apart in memory.
    fn coalesced(&self, wanted: Distribution, across: bool) -> Distribution {
        let inner: usize = self.geometry.extents[wanted.dimension + 1..].iter().product();
        let run = wanted.span * inner * self.geometry.precision.complex().size();
        let suits = wanted.across == across && (across || run >= COALESCED_BYTES);
        if suits { wanted } else { Distribution::linear(across) }
    }
}

impl<'a> Share<'a> {
    pub fn load(&self) -> Tile<'a> {
        self.load_with(|line, at| self.kernel.ends.load(line, &at[1..]))
    }

    /// `read` gives the element of a line at a place in the tile.
    pub fn load_with(&self, read: impl Fn(&Line, &[Int]) -> Complex) -> Tile<'a> {
        let schedule = &self.kernel.schedule;
        Tile::load(&schedule.geometry, schedule.loading(), |at| read(&self.line(at[0]), at))
    }

    /// Its threads each ask for a line of the cache.
    pub fn prefetch(&self) {
        let PassKernel { schedule, ends, .. } = self.kernel;
        let (mut coarse, step) = (schedule.geometry.clone(), LINE_BYTES / ends.source_bytes());
        let inner = if schedule.loads_across { 0 } else { coarse.extents.len() - 1 };
        coarse.extents[inner] = coarse.extents[inner].div_ceil(step);
        for mut group in Distribution::linear(schedule.loads_across).groups(&coarse) {
            group.first[inner] = group.first[inner] * step;
            when(group.is_active, || ends.prefetch(&self.line(group.first[0]), &group.first[1..]));
        }
    }

    /// Leaves the results with the threads that store them.
    pub fn transform(&self, mut tile: Tile<'a>) -> Tile<'a> {
        let PassKernel { schedule, ends, .. } = self.kernel;
        schedule.apply(&mut tile, ends.tables, |tile, step| self.pointwise(tile, step));
        tile.exchange(schedule.coalesced(tile.distribution, schedule.stores_across));
        tile
    }

    pub fn store(&self, mut tile: Tile<'_>) {
        let ends = &self.kernel.ends;
        let commit = |(is_wanted, results)| when(is_wanted, || ends.sink.commit(results));
        let parked = ends.looks_up_results().then(|| tile.park());
        let size = if ends.is_mirrored() { MIRRORED_MEMBERS } else { usize::MAX };
        let results =
            self.results_in(&tile, parked.as_ref(), size, |_, output| ends.prepare(output));
        match ends.is_mirrored() {
            true => results.for_each(commit),
            false => Vec::from_iter(results).into_iter().for_each(commit),
        }
    }

    /// For each of the thread's groups: whether it counts, and what `make` makes of its outputs and their places.
    pub fn results<R>(
        &self,
        mut tile: Tile<'_>,
        make: impl Fn(&[Int], Output) -> R + Copy,
    ) -> Vec<(Bool, Vec<R>)> {
        let parked = self.kernel.ends.looks_up_results().then(|| tile.park());
        self.results_in(&tile, parked.as_ref(), usize::MAX, make).collect()
    }

    /// The same for so many `members` of a group at a time, each when it is asked for.
    fn results_in<R>(
        &self,
        tile: &Tile<'_>,
        parked: Option<&Parked>,
        members: usize,
        make: impl Fn(&[Int], Output) -> R + Copy,
    ) -> impl Iterator<Item = (Bool, Vec<R>)> {
        let PassKernel { schedule, ends, .. } = self.kernel;
        let starts = move |group| {
            (0..tile.distribution.radix).step_by(members).map(move |first| (group, first))
        };
        tile.groups.iter().flat_map(starts).map(move |(group, first): (&Group, usize)| {
            let (line, mut results) = (self.line(group.first[0]), Vec::new());
            let elements = tile.distribution.members(group).zip(&group.values);
            for (at, &value) in elements.skip(first).take(members) {
                let transform = |slots: &[Int]| {
                    parked.map_or(value, |parked| parked.at(&ends.place_of(at[0], slots)))
                };
                let extent = schedule.geometry.extents[1].into();
                let outputs = ends.results(&line, &at[1..], value, &transform, extent);
                results.extend(outputs.into_iter().map(|output| make(&at, output)));
            }
            (group.is_active & line.exists, results)
        })
    }

    /// The number of a line of the tile.
    pub fn line_number(&self, in_tile: Int) -> Int {
        let PassKernel { schedule, ends, .. } = self.kernel;
        self.number.cast(ends.lines.ty()) * schedule.geometry.extents[0] + in_tile
    }

    fn line(&self, in_tile: Int) -> Line {
        self.kernel.ends.line(self.chunk, self.line_number(in_tile))
    }

    fn pointwise(&self, tile: &mut Tile<'_>, step: &Step<Int>) {
        let ends = &self.kernel.ends;
        let locate = |at: &[Int]| {
            let line = self.line(at[0]);
            (ends.slots(&line, &at[1..]), line)
        };
        match *step {
            Step::Transform { .. } => {}
            Step::Twiddle { sign, done, roots } => self.twiddle(tile, sign, done, roots),
            Step::Multiply { dimension, sign, table, len } => tile.map(|at, value| {
                let sign = Real::constant(ends.precision, sign.value());
                ends.times(value, locate(at).0[dimension - 1], [table, len], sign)
            }),
            Step::Respond => tile.map(|at, value| {
                let (slots, line) = locate(at);
                ends.respond(&line, &slots, value)
            }),
            Step::RespondToHalf => {
                let parked = tile.park();
                tile.map(|at, _| {
                    let (slots, line) = locate(at);
                    let transform = |slots: &[Int]| parked.at(&[&at[..1], slots].concat());
                    ends.respond_to_half(&line, &slots, &transform)
                });
            }
        }
    }

    /// Multiplies element `j` of a line by the root to the power `j * (digit % done)`.
    fn twiddle(&self, tile: &mut Tile<'_>, sign: Sign, done: usize, roots: Roots<Int>) {
        let Distribution { radix, span, .. } = tile.distribution;
        for group in &mut tile.groups {
            let rate = self.line(group.first[0]).digit % done;
            let power = |j: Int| roots.power(self.kernel.ends.tables, rate * j).with_sign(sign);
            let factors = progression(power(group.first[1]), radix, |q| power((q * span).into()));
            for (value, factor) in group.values.iter_mut().zip(factors) {
                *value = *value * factor;
            }
        }
    }
}
