//! Runs one step over an array, a tile of neighbouring lines at a time.

use std::ops::Range;

use gridwave_hal::fft::Window;
use gridwave_hal::{Formula, Layout, Result, Shape};
use num_complex::Complex;
use smallvec::SmallVec;

use super::plane::Plane;
use super::port::{End, Lines, Port, STAGING_LEN, Staging};
use super::prefetch::{Prefetcher, Runs};
use super::recipe::{Form, has_channels};
use super::step::Step;
use super::tile::{Bypass, Tile};
use super::transform::Transform;
use crate::device::Cpu;
use crate::eval::{RegisterSize, Registers, merge_axes, unravel};
use crate::memory::{self, Scratch};
use crate::simd::Real;

/// Short lines fill a tile of this size, which spreads its overhead and fits the first-level cache.
const SMALL_TILE_BYTES: usize = 16 << 10;
/// Where neighbouring lines lie side by side in memory, a tile takes this many bytes of each entry,
/// which the memory delivers much faster than single cache lines...
const STRIDED_WIDTH_BYTES: usize = 256;
/// ...unless it would then outgrow the second-level cache by much.
const LARGE_TILE_BYTES: usize = 600 << 10;
/// The most lines in a tile. A staging buffer must hold a useful number of entries of each.
const MAX_TILE_LINES: usize = 128;

/// The working memory that some passes need, in complex values unless stated.
#[derive(Default)]
pub(super) struct Needs {
    tiles: usize,
    spare: usize,
    staging: usize,
    registers: RegisterSize,
}

/// One thread's working memory.
pub(super) struct Workspace<T> {
    /// The tiles, then the staging buffer, then the transforms' spare room.
    memory: Scratch<Complex<T>>,
    tiles: usize,
    staging: usize,
    registers: Option<Registers>,
}

impl<T: Real> Workspace<T> {
    pub(super) fn new(cpu: &Cpu, needs: &Needs) -> Result<Self> {
        let Needs { tiles, spare, staging, registers } = *needs;
        let memory = cpu.heap.scratch(tiles + staging + spare)?;
        let registers = (staging > 0).then(|| Registers::new(cpu, registers)).transpose()?;
        Ok(Self { memory, tiles, staging, registers })
    }
}

/// A step, bound to what it reads and writes.
pub(super) struct Pass<'a, T: Real> {
    from: Port<'a>,
    first: &'a Transform<T>,
    /// A filter's response, and the transform that follows it.
    filter: Option<(Port<'a>, &'a Transform<T>)>,
    to: Port<'a>,
    scale: T,
    /// Those of the step for the entries at each end, or none.
    input_factors: &'a [T],
    output_factors: &'a [T],
    /// Inner axes that are too short to fill the lanes. Each line stands for one in every channel.
    channels: Shape,
    /// Counts the lines. A tile's lines are neighbours along the last axis.
    batch: Shape,
    tile_lines: usize,
    /// Whether the memory at each end is worth fetching ahead, as it is not in cache already.
    pub is_input_cold: bool,
    pub is_output_cold: bool,
}

impl<'a, T: Real> Pass<'a, T> {
    pub(super) fn new(
        step: &'a Step,
        from: End<'a>,
        response: Option<&'a Formula>,
        to: End<'a>,
        scale: f64,
    ) -> Self {
        let first: &Transform<T> = step.first.get();
        let second: Option<&Transform<T>> = step.second.as_ref().map(|second| second.get());
        let (input, output) = (first.recipe, second.unwrap_or(first).recipe);
        let axis = step.along.axis;
        let is_paired = |form| input.is_paired() && [input.form, output.form].contains(&form);
        let mut from =
            Port::new(from, axis, step.along.input, input.input_slots(), is_paired(Form::FromReal));
        let mut to =
            Port::new(to, axis, step.along.output, output.output_slots(), is_paired(Form::ToReal));
        let mut filter = second.zip(response).map(|(second, response)| {
            let slots = input.output_slots();
            (Port::new(End::Response(response), axis, Window::leading(slots), slots, false), second)
        });

        let response = filter.as_mut().map(|(response, _)| response);
        let mut ports: SmallVec<[_; 3]> =
            [&mut to, &mut from].into_iter().chain(response).collect();
        let mut layouts: SmallVec<[&mut Layout; 4]> = SmallVec::new();
        ports.iter_mut().for_each(|port| port.collect_layouts(&mut layouts));
        let (channels, batch) = arrange(&mut layouts, axis, first.lanes);
        drop(layouts);
        ports.iter_mut().for_each(|port| port.choose_direction());
        drop(ports);

        let is_strided = from.runs_across_lines() || to.runs_across_lines();
        let line_bytes =
            first.pitch * size_of::<Complex<T>>() * (1 + usize::from(second.is_some()));
        let wide =
            (STRIDED_WIDTH_BYTES / size_of::<Complex<T>>()).min(LARGE_TILE_BYTES / line_bytes);
        let lines = (SMALL_TILE_BYTES / line_bytes).max(if is_strided { wide.max(4) } else { 1 });
        let groups = (lines.min(MAX_TILE_LINES) / first.lanes).max(1);
        let tile_lines = groups.min(batch[batch.len() - 1].div_ceil(first.lanes)) * first.lanes;
        let factors = step.factors.as_ref().map_or(&[][..], memory::elements);
        let pads = step.along.input.len < step.along.length;
        Self {
            from,
            first,
            filter,
            to,
            scale: T::of(scale),
            input_factors: if pads { factors } else { &[] },
            output_factors: if pads { &[] } else { factors },
            channels,
            batch,
            tile_lines,
            is_input_cold: false,
            is_output_cold: false,
        }
    }

    pub(super) fn lines(&self) -> usize {
        self.batch.iter().product()
    }

    pub(super) fn tile_len(&self) -> usize {
        self.tile_lines * self.first.pitch
    }

    /// What this pass and those that have the `others`' needs need together.
    pub(super) fn add_needs(&self, others: Needs) -> Needs {
        let (response, second) = self.filter.as_ref().map(|(port, second)| (port, *second)).unzip();
        let ports = [&self.from, &self.to].into_iter().chain(response);
        let registers = ports.filter_map(Port::register_size).reduce(RegisterSize::max);
        let spare = self.first.spare_len().max(second.map_or(0, Transform::spare_len));
        Needs {
            tiles: others.tiles.max(self.tile_len() * (1 + usize::from(second.is_some()))),
            spare: others.spare.max(spare),
            staging: others.staging.max(registers.map_or(0, |_| 2 * STAGING_LEN)),
            registers: others.registers.max(registers.unwrap_or_default()),
        }
    }

    /// Cuts the lines into runs of whole tiles that hold about `bytes`, or less if that would make
    /// fewer than `count`.
    pub(super) fn tasks(
        &self,
        bytes: usize,
        count: usize,
    ) -> impl Iterator<Item = Range<usize>> + Send + use<T> {
        let (row, tile_lines) = (self.batch[self.batch.len() - 1], self.tile_lines);
        let tiles_in_row = row.div_ceil(tile_lines);
        let tiles = self.lines() / row * tiles_in_row;
        let first_line = move |tile| tile / tiles_in_row * row + tile % tiles_in_row * tile_lines;
        let each = (bytes / (self.tile_len() * size_of::<Complex<T>>())).min(tiles / count).max(1);
        (0..tiles)
            .step_by(each)
            .map(move |tile| first_line(tile)..first_line(tiles.min(tile + each)))
    }

    /// The number of lines in each tile of a pass between slabs, and where they lie at both ends.
    pub(super) fn tiles(&self, slabs: &[*mut T]) -> Vec<(usize, [Plane<T>; 2])> {
        let corner = self.channels.iter().chain(&self.batch).chain(&[0]).map(|_| 0).collect();
        let (mut at, mut first, mut tiles) = (Lines { corner, count: 0, slabs }, 0, Vec::new());
        while first < self.lines() {
            self.find_tile(first..self.lines(), &mut at);
            for channel in 0..self.channels.iter().product() {
                unravel(channel, &self.channels, &mut at.corner);
                let planes = [&self.from, &self.to].map(|port| port.lines(&at));
                tiles.push((at.count, planes.map(|plane| plane.expect("a slab is an array"))));
            }
            first += at.count;
        }
        tiles
    }

    /// Transforms the `lines`, which are numbered in C order.
    ///
    /// # Safety
    ///
    /// No other thread touches these lines at either end. For an end in a slab, `slabs` holds the
    /// address at which position 0 would lie, and the slab holds these lines.
    pub(super) unsafe fn run(
        &self,
        workspace: &mut Workspace<T>,
        slabs: &[*mut T],
        lines: Range<usize>,
    ) {
        let corner = self.channels.iter().chain(&self.batch).chain(&[0]).map(|_| 0).collect();
        let mut at = Lines { corner, count: 0, slabs };
        let mut next = at.clone();
        let mut first = lines.start;
        self.find_tile(first..lines.end, &mut at);
        while first < lines.end {
            first += at.count;
            // The lines after these are likely to be this thread's next.
            let end = if first < lines.end { lines.end } else { self.lines() };
            self.find_tile(first..end, &mut next);
            let prefetcher = &mut self.prefetcher(&at, &next);
            for channel in 0..self.channels.iter().product() {
                unravel(channel, &self.channels, &mut at.corner);
                // SAFETY: the caller's promise.
                unsafe { self.run_tile(workspace, &at, prefetcher) };
            }
            std::mem::swap(&mut at, &mut next);
        }
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn run_tile(
        &self,
        workspace: &mut Workspace<T>,
        at: &Lines<T>,
        prefetcher: &mut Prefetcher,
    ) {
        let (tiles, rest) = workspace.memory.split_at_mut(workspace.tiles);
        let (staging, spare) = rest.split_at_mut(workspace.staging);
        let staging = &mut Staging { values: staging, registers: workspace.registers.as_mut() };
        let (values, other_values) = tiles.split_at_mut(self.tile_len());

        let last = self.filter.as_ref().map_or(self.first, |(_, second)| second);
        let input = self.from.whole_lines(at).filter(|_| self.first.reads_lines());
        let output = self.to.whole_lines(at).filter(|_| last.writes_lines());
        let mut bypass = Bypass { input, output, scale: self.scale };
        let mut tile = Tile { transform: self.first, values, lines: at.count };
        // SAFETY: the caller's promise.
        unsafe {
            if input.is_none() {
                self.from.load(at, staging, &mut tile, self.input_factors);
            }
            if let Some((response, _)) = &self.filter {
                let forward = Bypass { input: bypass.input.take(), output: None, scale: T::one() };
                tile.transform(forward, spare, prefetcher);
                // The rest is as long as other passes need, which may be no whole number of rows.
                let values = &mut other_values[..self.tile_len()];
                let mut filtered = Tile { transform: last, values, lines: at.count };
                response.respond(at, staging, &tile, &mut filtered);
                tile = filtered;
            }
            tile.transform(bypass, spare, prefetcher);
            if output.is_none() {
                self.to.store(at, staging, &tile, self.output_factors, self.scale);
            }
        }
    }

    /// Moves `at` to the first tile of `lines`, which may be empty.
    fn find_tile(&self, lines: Range<usize>, at: &mut Lines<T>) {
        let (index, last) = (&mut at.corner[self.channels.len()..], self.batch.len() - 1);
        unravel(lines.start, &self.batch, index);
        at.count =
            self.tile_lines.min(lines.len()).min(self.batch[last].saturating_sub(index[last]));
    }

    /// What to fetch while the lines `at` are transformed: their response and their place, and the
    /// `next` input.
    fn prefetcher(&self, at: &Lines<T>, next: &Lines<T>) -> Prefetcher {
        let runs = |port: &Port, lines: &Lines<T>, is_cold: bool| {
            if is_cold && lines.count > 0 { port.runs(lines) } else { Runs::default() }
        };
        let response = self.filter.as_ref().map(|(response, _)| response.runs(at));
        let forward = self.first.work(at.count);
        let all = forward * (1 + usize::from(response.is_some()));
        Prefetcher([
            response.unwrap_or_default().during(forward),
            runs(&self.from, next, self.is_input_cold).during(all),
            runs(&self.to, at, self.is_output_cold).during(all),
        ])
    }
}

/// Orders the axes as channels, batch and then `axis`, and returns the shapes of the first two.
pub(super) fn arrange(layouts: &mut [&mut Layout], axis: usize, lanes: usize) -> (Shape, Shape) {
    let rank = layouts[0].rank();
    let [outer, inner] = [0..axis, axis + 1..rank].map(|at| layouts[0].shape[at].iter().product());
    let channels = if has_channels(outer, inner, lanes) { rank - 1 - axis } else { 0 };
    for layout in layouts.iter_mut() {
        let (start, turn) = if channels > 0 { (0, axis + 1) } else { (axis, 1) };
        layout.shape[start..].rotate_left(turn);
        layout.strides[start..].rotate_left(turn);
    }
    (Shape::from_slice(&layouts[0].shape[..channels]), merge_axes(layouts, channels..rank - 1))
}
