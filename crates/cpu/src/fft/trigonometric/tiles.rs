//! Transforms a tile of neighbouring lines at a time, whose real entries are staged in the cache.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice_mut};
use gridwave_hal::Result;
use gridwave_hal::fft::Weave;
use num_complex::Complex;

use super::Sweep;
use super::lines::Lines;
use super::weave::{self, Entries};
use crate::eval::Registers;
use crate::fft::call::Call;
use crate::fft::lanes::{self, Results};
use crate::fft::plane::Plane;
use crate::fft::prefetch::{Prefetcher, Runs};
use crate::fft::recipe::Form;
use crate::fft::tile::{Bypass, Tile};
use crate::fft::transform::Transform;
use crate::memory::Scratch;
use crate::simd::{Lanes, Portable, Real, vectorised};
use crate::threads;

/// Short lines fill a stage of this size, and lines that lie side by side rows of this width if they fit the larger.
const STAGE_BYTES: [usize; 2] = [16 << 10, 512 << 10];
const ROW_BYTES: usize = 256;
/// The fewest tasks for each thread that share the work evenly.
const TASKS_PER_THREAD: usize = 4;

struct Pass<'a, T: Real> {
    lines: Lines<'a>,
    transform: &'a Transform<T>,
    weaves: &'a [Weave; 2],
    factors: &'a [Vec<Complex<T>>; 2],
    scale: f64,
    /// The lines of a tile, and the room for the entries of each, which is even.
    width: usize,
    room: usize,
    /// The rows of a group that is turned, in order.
    turned_order: Vec<u32>,
}

struct Workspace<T> {
    stage: Scratch<T>,
    /// One group's entries as vectors, if the stage has them along its lines.
    turned: Scratch<Complex<T>>,
    group: Scratch<Complex<T>>,
    spare: Scratch<Complex<T>>,
    registers: Registers,
}

pub(super) fn run<T: Real>(call: Call, sweep: &Sweep) -> Result<()> {
    let (transform, weaves): (&Transform<T>, _) = (sweep.step.first.get(), &sweep.embedding.weaves);
    let (lanes, room) =
        (transform.lanes, weaves[0].entries.max(weaves[1].entries).next_multiple_of(2));
    let lines = Lines::new(call, sweep.step.along.axis, lanes);
    let (count, row) = (lines.batch.iter().product::<usize>(), lines.batch[lines.batch.len() - 1]);
    let [few, many] = STAGE_BYTES.map(|bytes| bytes / (room * size_of::<T>()));
    let wanted = if lines.are_across.contains(&true) {
        many.min(ROW_BYTES / size_of::<T>()).max(few)
    } else {
        few
    };
    let width = (wanted / lanes).clamp(1, row.div_ceil(lanes)) * lanes;
    let turned_order = if lanes > 1 { (0..room as u32 / 2).collect() } else { Vec::new() };
    let pass = Pass {
        lines,
        transform,
        weaves,
        factors: sweep.factors.get(),
        scale: call.scale,
        width,
        room,
        turned_order,
    };

    let workspace = || {
        let heap = &call.cpu.heap;
        let mut stage = heap.scratch(width * room)?;
        // Lanes that no line fills are computed too, and must not be slow.
        stage.fill(T::zero());
        Ok(Workspace {
            stage,
            turned: heap.scratch(pass.turned_order.len() * lanes)?,
            group: heap.scratch(transform.pitch * lanes)?,
            spare: heap.scratch(transform.spare_len())?,
            registers: pass.lines.registers(call.cpu)?,
        })
    };
    let threads = threads::count_for(
        count * sweep.step.along.length * size_of::<T>() * sweep.step.weight / 4,
    );
    let (in_row, tiles) = (row.div_ceil(width), count / row * row.div_ceil(width));
    let each =
        tiles.div_ceil(TASKS_PER_THREAD * threads).min(STAGE_BYTES[1] / (width * room)).max(1);
    threads::for_each_apart(threads, (0..tiles).step_by(each), workspace, |workspace, task| {
        let lines = |tile: usize| {
            let (first, skipped) = (tile / in_row * row, tile % in_row * width);
            first + skipped..first + row.min(skipped + width)
        };
        for tile in task..tiles.min(task + each) {
            // SAFETY: tasks have disjoint lines.
            unsafe { pass.run(workspace, lines(tile), lines((tile + 1).min(tiles - 1))) };
        }
    })
}

impl<T: Real> Pass<'_, T> {
    /// Fetches the `next` lines meanwhile.
    ///
    /// # Safety
    ///
    /// No other thread touches these `lines` of the sink.
    unsafe fn run(&self, workspace: &mut Workspace<T>, lines: Range<usize>, next: Range<usize>) {
        let Workspace { stage, turned, group, spare, registers } = workspace;
        let (lanes, is_across) = (self.transform.lanes, self.lines.are_across.contains(&true));
        let (pitch, turns) =
            (if is_across { self.width } else { self.room }, lanes > 1 && !is_across);
        let patch =
            |end: usize| self.lines.patch(lines.clone(), 0..self.weaves[end].entries, is_across);
        let next = self.lines.patch(next, 0..self.weaves[0].entries, is_across);
        let ahead = [
            Runs::of_patch(&self.lines.source, &next),
            Runs::of_patch(&self.lines.sink, &patch(1)),
            Runs::default(),
        ];
        let prefetcher =
            &mut Prefetcher(ahead.map(|runs| runs.during(self.transform.work(lines.len()))));
        // Whole lines that are turned need no stage.
        let [source, sink] = [0, 1].map(|end| {
            (turns && self.weaves[end].entries == self.room)
                .then(|| self.lines.pairs::<T>(end, &patch(end)))?
        });
        if source.is_none() {
            self.lines.source.read(registers, &patch(0), stage, pitch);
        }
        for (number, first) in (0..lines.len()).step_by(lanes).enumerate() {
            let (start, stride) = match is_across {
                true => (number, self.width / lanes),
                false if turns => (0, 1),
                false => (first * self.room, 1),
            };
            let entries =
                |end: usize| Entries { range: 0..self.weaves[end].entries, start, stride };
            let (count, pairs) = (lanes.min(lines.len() - first), self.room / 2);
            let plane = |array: Option<Plane<T>>, stage: &mut [T]| {
                let all = array.unwrap_or(Plane {
                    start: stage.as_mut_ptr(),
                    line: self.room as isize,
                    entry: 2,
                });
                Plane { start: all.at(first, 0).cast(), ..all }
            };
            if turns {
                // SAFETY: the source or the stage holds these lines.
                unsafe {
                    lanes::gather(
                        turned,
                        count,
                        pairs,
                        plane(source, stage),
                        &self.turned_order,
                        &[],
                    )
                };
            }
            let reals: &mut [T] = if turns { cast_slice_mut(turned) } else { stage };
            self.weave(0, reals, &entries(0), group);
            let mut tile = Tile { transform: self.transform, values: group, lines: count };
            // SAFETY: nothing bypasses the tile.
            unsafe {
                tile.transform(
                    Bypass { input: None, output: None, scale: T::one() },
                    spare,
                    prefetcher,
                )
            };
            self.weave(1, reals, &entries(1), group);
            if turns {
                let results =
                    Results { slots: 0..pairs, order: &[], factors: &[], scale: T::one() };
                // SAFETY: the sink or the stage has room for these lines.
                unsafe { lanes::scatter(turned, count, pairs, plane(sink, stage), results) };
            }
        }
        if sink.is_none() {
            // SAFETY: the caller's promise.
            unsafe { self.lines.sink.write(registers, &patch(1), stage, pitch) };
        }
    }

    /// Moves the `entries` among the `reals` into a `group` at the `end` 0, and back at the end 1.
    fn weave(&self, end: usize, reals: &mut [T], entries: &Entries, group: &mut [Complex<T>]) {
        let pass = self;
        vectorised!(|simd,
                     pass: &'a Pass<'a, T>,
                     end: usize,
                     reals: &'a mut [T],
                     entries: &'a Entries,
                     group: &'a mut [Complex<T>]| {
            match pass.transform.order() {
                Some(order) => pass.weave_lanes(
                    simd,
                    end,
                    reals,
                    entries,
                    group,
                    Some(order).filter(|_| end == 0),
                ),
                None => pass.weave_lanes(Portable::<1>, end, reals, entries, group, None),
            }
        });
    }

    #[inline(always)]
    fn weave_lanes<L: Lanes<T>>(
        &self,
        simd: L,
        end: usize,
        reals: &mut [T],
        entries: &Entries,
        group: &mut [Complex<T>],
        order: Option<&[u32]>,
    ) {
        let (recipe, weave, factors) =
            (self.transform.recipe, &self.weaves[end], &self.factors[end]);
        let are_pairs = recipe.is_paired() && recipe.form == [Form::FromReal, Form::ToReal][end];
        let (reals, vectors): (&mut [L::Vector], &mut [L::Vector]) =
            (cast_slice_mut(reals), cast_slice_mut(group));
        let unpaired = usize::from(!are_pairs);
        let in_order = |slot: usize, part: usize| (slot << unpaired) + part;
        if end == 1 {
            weave::weigh(simd, cast_slice_mut(vectors), None, factors, are_pairs);
            return weave::each(
                weave,
                entries,
                self.scale,
                #[inline(always)]
                |slot, part, place, factor| {
                    reals[place] = simd.mul(vectors[in_order(slot, part)], simd.splat(factor));
                },
            );
        }
        vectors.fill(Zeroable::zeroed());
        weave::each(
            weave,
            entries,
            1.0,
            #[inline(always)]
            |slot, part, place, factor| {
                let own = in_order(slot, part);
                vectors[order.map_or(own, |order| 2 * order[own / 2] as usize + own % 2)] =
                    simd.mul(reals[place], simd.splat(factor));
            },
        );
        weave::weigh(simd, cast_slice_mut(vectors), order, factors, are_pairs);
    }
}
