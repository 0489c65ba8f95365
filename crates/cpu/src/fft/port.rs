//! Moves lines between tiles and the arrays or formulas at the ends of a pass.
//!
//! Arrays are reached directly. Formulas are evaluated a piece at a time in a small staging buffer.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use gridwave_hal::fft::Window;
use gridwave_hal::{Formula, Layout, Shape, Sink, View};
use num_complex::Complex;
use smallvec::SmallVec;

use super::plane::Plane;
use super::prefetch::{Runs, Spacing};
use super::tile::Tile;
use super::window::{self, Segment, Segments};
use crate::eval::{Evaluator, Extent, Patch, RegisterSize, Registers};
use crate::memory::Shared;
use crate::simd::Real;

/// The complex values in a piece of a formula: a few blocks, within the first-level cache.
pub(super) const STAGING_LEN: usize = 1024;

/// What a pass reads or writes.
pub(super) enum End<'a> {
    Source(&'a Formula),
    Response(&'a Formula),
    Sink(&'a Sink),
    /// Complex values in the buffer with this start.
    Array(Shared<u8>, Layout),
    /// Complex values in the running thread's slab with this number.
    Slab(usize, Layout),
}

/// The lines of one tile.
#[derive(Clone)]
pub(super) struct Lines<'a, T> {
    /// The index of the first line's first entry.
    pub corner: Shape,
    pub count: usize,
    pub slabs: &'a [*mut T],
}

/// One thread's room to evaluate formulas, which is empty if no port has one.
pub(super) struct Staging<'a, T> {
    /// Two pieces, for a response's values and results.
    pub values: &'a mut [Complex<T>],
    pub registers: Option<&'a mut Registers>,
}

#[derive(Clone, Copy)]
enum Origin {
    Buffer(Shared<u8>),
    Slab(usize),
}

// A pass has few ports, and boxing would allocate in every call.
#[allow(clippy::large_enum_variant)]
enum Route<'a> {
    Direct(Origin, Layout),
    Staged(Evaluator<'a>),
}

/// One end of a pass. The last axis of its layouts runs along the lines, and the one before it
/// from each line of a tile to the next.
pub(super) struct Port<'a> {
    route: Route<'a>,
    segments: Segments,
    slots: usize,
    /// Whether the values are real, and each two slots make one of the tile's.
    is_paired: bool,
    /// Whether memory runs from line to line, and not along them.
    is_across: bool,
}

impl<'a> Port<'a> {
    /// The port for lines along `axis` of `end`, whose entries lie in `slots` slots by `window`.
    pub(super) fn new(
        end: End<'a>,
        axis: usize,
        window: Window,
        slots: usize,
        is_paired: bool,
    ) -> Self {
        let direct = |view: &View| {
            let pairs_are_adjacent =
                window::is_whole(window, slots) && view.layout.strides[axis] == 1;
            let route = Route::Direct(Origin::Buffer(Shared::bytes_of(view)), view.layout.clone());
            (!is_paired || pairs_are_adjacent).then_some(route)
        };
        let route = match end {
            End::Source(formula) => {
                let route = formula.as_array().and_then(|view| direct(&view));
                route.unwrap_or_else(|| Route::Staged(Evaluator::new(formula)))
            }
            End::Response(formula) => Route::Staged(Evaluator::new(formula)),
            End::Sink(sink) => {
                let route = sink.callback.is_identity().then(|| direct(&sink.target)).flatten();
                route.unwrap_or_else(|| Route::Staged(Evaluator::sink(sink)))
            }
            End::Array(start, layout) => Route::Direct(Origin::Buffer(start), layout),
            End::Slab(number, layout) => Route::Direct(Origin::Slab(number), layout),
        };
        let segments = window::segments(window, slots);
        Self { route, segments, slots, is_paired, is_across: false }
    }

    pub(super) fn collect_layouts<'p>(&'p mut self, layouts: &mut SmallVec<[&'p mut Layout; 4]>) {
        match &mut self.route {
            Route::Direct(_, layout) => layouts.push(layout),
            Route::Staged(evaluator) => layouts.extend(evaluator.layouts()),
        }
    }

    /// Finds which way memory runs, once the layouts are in their final order.
    pub(super) fn choose_direction(&mut self) {
        let mut layouts = SmallVec::new();
        self.collect_layouts(&mut layouts);
        let is_across = runs_across(&layouts);
        drop(layouts);
        self.is_across = is_across;
    }

    pub(super) fn runs_across_lines(&self) -> bool {
        self.is_across
    }

    /// The registers that the port's formula needs, if it has one.
    pub(super) fn register_size(&self) -> Option<RegisterSize> {
        match &self.route {
            Route::Direct(..) => None,
            Route::Staged(evaluator) => Some(evaluator.register_size()),
        }
    }

    /// The lines, if they lie in an array with an entry for every slot in order.
    pub(super) fn lines<T>(&self, at: &Lines<T>) -> Option<Plane<T>> {
        let Route::Direct(origin, layout) = &self.route else { return None };
        (self.segments[0].slots.len() == self.slots).then(|| self.plane(*origin, layout, at, 0))
    }

    /// The same, if each line is contiguous too.
    pub(super) fn whole_lines<T>(&self, at: &Lines<T>) -> Option<Plane<T>> {
        self.lines(at).filter(|plane| plane.entry == 2)
    }

    /// The memory of the lines, in the port's largest array.
    pub(super) fn runs<T>(&self, at: &Lines<T>) -> Runs {
        let (axis, entries) =
            (at.corner.len() - 1, self.segments.iter().map(|s| s.slots.len()).sum());
        match &self.route {
            Route::Direct(origin, layout) => {
                let Plane { start, line, entry } = self.plane(*origin, layout, at, 0);
                let reals = if self.is_paired { 1 } else { 2 };
                let size = reals * size_of::<T>();
                let spacing =
                    |count, stride: isize| Spacing { count, bytes: stride * size as isize };
                Runs::over(
                    start.cast(),
                    size,
                    [spacing(at.count, line / reals as isize), spacing(entries, entry / 2)],
                )
            }
            Route::Staged(evaluator) => {
                let (rows, columns) =
                    (Extent { axis: axis - 1, count: at.count }, Extent { axis, count: entries });
                Runs::of_patch(evaluator, &Patch { corner: at.corner.clone(), rows, columns })
            }
        }
    }

    /// Fills the tile's input slots, times the entries' `factors` if there are any.
    ///
    /// # Safety
    ///
    /// Nothing writes the lines meanwhile, and a slab that the port refers to holds them.
    pub(super) unsafe fn load<T: Real>(
        &self,
        at: &Lines<T>,
        staging: &mut Staging<T>,
        tile: &mut Tile<T>,
        factors: &[T],
    ) {
        // A pair that is half empty is cleared here and loaded again below.
        window::gaps(&self.segments, self.slots).for_each(|gap| tile.clear(self.tile_slots(&gap)));
        match &self.route {
            Route::Direct(origin, layout) => {
                for Segment { entry, slots } in &self.segments {
                    let plane = self.plane(*origin, layout, at, *entry);
                    // SAFETY: the segment's entries of these lines lie in the array.
                    unsafe { tile.gather(plane, self.tile_slots(slots), from(factors, *entry)) };
                }
            }
            Route::Staged(evaluator) => {
                let (values, _, registers) = staging.parts();
                for piece in self.pieces(at) {
                    if self.is_paired && !self.fills_every_pair() {
                        values.fill(Complex::zeroed());
                    }
                    for (patch, start) in self.patches(at, &piece) {
                        if self.is_paired {
                            let values = &mut cast_slice_mut::<_, T>(values)[start..];
                            evaluator.read(registers, &patch, values, 2 * piece.pitch);
                        } else {
                            evaluator.read(registers, &patch, &mut values[start..], piece.pitch);
                        }
                    }
                    // SAFETY: the staging buffer holds the piece.
                    unsafe {
                        tile.gather(piece.plane(values), piece.slots, from(factors, piece.entry))
                    };
                }
            }
        }
    }

    /// Stores the tile's results, times the entries' `factors`, or else times `scale`.
    ///
    /// # Safety
    ///
    /// Nothing else touches the lines meanwhile, and a slab that the port refers to holds them.
    pub(super) unsafe fn store<T: Real>(
        &self,
        at: &Lines<T>,
        staging: &mut Staging<T>,
        tile: &Tile<T>,
        factors: &[T],
        scale: T,
    ) {
        match &self.route {
            Route::Direct(origin, layout) => {
                for Segment { entry, slots } in &self.segments {
                    let plane = self.plane(*origin, layout, at, *entry);
                    // SAFETY: the segment's entries of these lines lie in the array.
                    unsafe {
                        tile.scatter(plane, self.tile_slots(slots), from(factors, *entry), scale)
                    };
                }
            }
            Route::Staged(evaluator) => {
                let (values, _, registers) = staging.parts();
                for piece in self.pieces(at) {
                    // SAFETY: the staging buffer has room for the piece, and the caller lends us
                    // the lines.
                    unsafe {
                        tile.scatter(
                            piece.plane(values),
                            piece.slots.clone(),
                            from(factors, piece.entry),
                            scale,
                        );
                        for (patch, start) in self.patches(at, &piece) {
                            if self.is_paired {
                                let values = &cast_slice::<_, T>(values)[start..];
                                evaluator.write(registers, &patch, values, 2 * piece.pitch);
                            } else {
                                evaluator.write(registers, &patch, &values[start..], piece.pitch);
                            }
                        }
                    }
                }
            }
        }
    }

    /// Passes the results in `spectrum` through the response, into the input slots of `next`.
    pub(super) fn respond<T: Real>(
        &self,
        at: &Lines<T>,
        staging: &mut Staging<T>,
        spectrum: &Tile<T>,
        next: &mut Tile<T>,
    ) {
        let Route::Staged(evaluator) = &self.route else { unreachable!("a response is staged") };
        let (values, results, registers) = staging.parts();
        for piece in self.pieces(at) {
            // SAFETY: the staging buffer has room for the piece.
            unsafe { spectrum.scatter(piece.plane(values), piece.slots.clone(), &[], T::one()) };
            for (patch, _) in self.patches(at, &piece) {
                evaluator.apply(registers, &patch, values, results, piece.pitch);
            }
            // SAFETY: the staging buffer holds the piece.
            unsafe { next.gather(piece.plane(results), piece.slots, &[]) };
        }
    }

    /// Whether no pair of real slots is half empty.
    fn fills_every_pair(&self) -> bool {
        self.segments.iter().all(|s| (s.slots.start | s.slots.end).is_multiple_of(2))
    }

    /// The slots of a tile that hold any of `slots`.
    fn tile_slots(&self, slots: &Range<usize>) -> Range<usize> {
        if self.is_paired { slots.start / 2..slots.end.div_ceil(2) } else { slots.clone() }
    }

    /// Where the lines lie in an array, from `entry` on.
    fn plane<T>(&self, origin: Origin, layout: &Layout, at: &Lines<T>, entry: usize) -> Plane<T> {
        let start = match origin {
            Origin::Buffer(start) => start.0.cast(),
            Origin::Slab(number) => at.slabs[number],
        };
        let (strides, last) = (&layout.strides[..], layout.rank() - 1);
        let position = layout.position(&at.corner) + entry as isize * strides[last];
        let reals = if self.is_paired { 1 } else { 2 };
        let start = start.wrapping_offset(position * reals);
        Plane { start, line: strides[last - 1] * reals, entry: strides[last] * 2 }
    }

    /// Cuts the slots that hold entries into pieces that fit the staging buffer.
    fn pieces<T>(&self, at: &Lines<T>) -> impl Iterator<Item = Piece> {
        let (lines, is_across) = (at.count, self.is_across && !self.is_paired);
        let len = STAGING_LEN / lines.next_power_of_two();
        self.segments.iter().flat_map(move |segment| {
            let slots = self.tile_slots(&segment.slots);
            slots.clone().step_by(len).map(move |start| {
                let entry = segment.entry + start - slots.start;
                let slots = start..slots.end.min(start + len);
                Piece {
                    pitch: if is_across { lines } else { slots.len() },
                    slots,
                    entry,
                    is_across,
                }
            })
        })
    }

    /// The patches of the formula that lie in `piece`, and the value at which each starts there.
    /// Only pairs ever span two segments.
    fn patches<T>(&self, at: &Lines<T>, piece: &Piece) -> impl Iterator<Item = (Patch, usize)> {
        let each = if self.is_paired { 2 } else { 1 };
        let slots = piece.slots.start * each..piece.slots.end * each;
        self.segments.iter().filter_map(move |segment| {
            let part = segment.clipped(&slots)?;
            let (mut corner, axis) = (at.corner.clone(), at.corner.len() - 1);
            corner[axis] = part.entry;
            let lines = Extent { axis: axis - 1, count: at.count };
            let entries = Extent { axis, count: part.slots.len() };
            let (rows, columns) = if piece.is_across { (entries, lines) } else { (lines, entries) };
            Some((Patch { corner, rows, columns }, part.slots.start - slots.start))
        })
    }
}

/// Whether memory runs from line to line in `layouts`, whose last axis runs along the lines.
pub(super) fn runs_across(layouts: &[&mut Layout]) -> bool {
    let distance = |from_end: usize| -> usize {
        layouts.iter().map(|l| l.strides[l.rank() - from_end].unsigned_abs()).sum()
    };
    layouts.first().is_some_and(|l| l.shape[l.rank() - 2] > 1) && distance(2) < distance(1)
}

/// The `factors` from that of `entry` on, if there are any.
fn from<T>(factors: &[T], entry: usize) -> &[T] {
    factors.get(entry..).unwrap_or_default()
}

/// Some slots of a tile's lines, as they lie in a staging buffer.
struct Piece {
    slots: Range<usize>,
    /// That of the first slot, unless the values are paired.
    entry: usize,
    /// Whether a row holds one slot of every line, and not one line.
    is_across: bool,
    /// From row to row, in complex values.
    pitch: usize,
}

impl Piece {
    fn plane<T>(&self, staging: &mut [Complex<T>]) -> Plane<T> {
        let (start, pitch) = (staging.as_mut_ptr().cast(), 2 * self.pitch as isize);
        let (line, entry) = if self.is_across { (2, pitch) } else { (pitch, 2) };
        Plane { start, line, entry }
    }
}

impl<T: Pod> Staging<'_, T> {
    fn parts(&mut self) -> (&mut [Complex<T>], &mut [Complex<T>], &mut Registers) {
        let (values, results) = self.values.split_at_mut(STAGING_LEN);
        (values, results, self.registers.as_mut().expect("a staged port has registers"))
    }
}
