//! The loops over sorted segments, which are compiled for each rule.

use std::ops::Range;

use bytemuck::cast_slice;

use super::fold::Rule;
use super::plan::Segments;
use super::rows::{NARROW, fetch_row, rows_ahead, update_row};
use crate::memory::prefetch;
use crate::simd::vectorise;

/// The states among which single values take turns, so that none waits for the one before.
const LANES: usize = 8;
/// Single values, and their bins, are fetched this many ahead.
const AHEAD: usize = 32;

/// The bytes of a row of `width` values for each entry of some segments.
pub(super) struct Walk<'a> {
    pub segments: &'a Segments,
    pub values: &'a [u8],
    pub width: usize,
    /// Whether only the last entry of a segment counts. Of other rules, the order does not matter.
    pub takes_last: bool,
}

/// The same with its types.
struct Rows<'a, R: Rule> {
    values: &'a [R::Value],
    width: usize,
    order: Option<&'a [u32]>,
    takes_last: bool,
    /// How many places ahead to fetch, and the last place.
    ahead: usize,
    last: usize,
}

impl Walk<'_> {
    fn rows<R: Rule>(&self) -> Rows<'_, R> {
        let Self { segments, values, width, takes_last } = *self;
        let last = segments.starts[segments.bins.len()] as usize - 1;
        let ahead = if width == 1 { AHEAD } else { rows_ahead(width * size_of::<R::Value>()) };
        Rows {
            values: cast_slice(values),
            width,
            order: segments.order.as_deref(),
            takes_last,
            ahead,
            last,
        }
    }

    /// Makes `states` those of some `places`.
    pub fn fold<R: Rule>(&self, places: Range<usize>, states: &mut [R::State]) {
        let rows = self.rows::<R>();
        match rows.width {
            1 => states[0] = rows.single(places),
            ..NARROW => rows.fold::<true>(places, states),
            _ => vectorise(
                #[inline(always)]
                move || rows.fold::<false>(places, states),
            ),
        }
    }

    /// Stores the result of each of the `own` segments.
    ///
    /// # Safety
    ///
    /// The row of each of their bins, counted from `target`, may be read and written.
    pub unsafe fn finish<R: Rule>(
        &self,
        own: Range<usize>,
        states: &mut [R::State],
        target: *mut R::Value,
        is_fresh: bool,
    ) {
        let (segments, rows) = (self.segments, self.rows::<R>());
        // SAFETY: the caller's promise.
        unsafe {
            match rows.width {
                1 => rows.finish_singles(segments, own, target, is_fresh),
                ..NARROW => rows.finish::<true>(segments, own, states, target, is_fresh),
                _ => vectorise(
                    #[inline(always)]
                    move || rows.finish::<false>(segments, own, states, target, is_fresh),
                ),
            }
        }
    }
}

impl<R: Rule> Rows<'_, R> {
    #[inline(always)]
    fn entry(&self, place: usize) -> usize {
        self.order.map_or(place, |order| order[place] as usize)
    }

    #[inline(always)]
    fn counted(&self, places: Range<usize>) -> Range<usize> {
        if self.takes_last { places.end - 1..places.end } else { places }
    }

    #[inline(always)]
    fn single(&self, places: Range<usize>) -> R::State {
        let places = self.counted(places);
        let Some(order) = self.order else {
            return merge_all::<R, _>(&self.values[places], |_, value| value);
        };
        merge_all::<R, _>(&order[places.clone()], |step, entry| {
            let later = order[(places.start + step + AHEAD).min(self.last)];
            prefetch(self.values.as_ptr().wrapping_add(later as usize));
            self.values[entry as usize]
        })
    }

    #[inline(always)]
    fn row<const IS_NARROW: bool>(&self, place: usize) -> &[R::Value] {
        let later = self.entry((place + self.ahead).min(self.last)) * self.width;
        fetch_row::<IS_NARROW, _>(self.values.as_ptr().wrapping_add(later), self.width);
        &self.values[self.entry(place) * self.width..][..self.width]
    }

    #[inline(always)]
    fn fold<const IS_NARROW: bool>(&self, places: Range<usize>, states: &mut [R::State]) {
        let places = self.counted(places);
        update_row::<IS_NARROW, _, _>(states, self.row::<IS_NARROW>(places.start), &|_, value| {
            R::single(value)
        });
        for place in places.skip(1) {
            let add = |state, value| R::merged(state, R::single(value));
            update_row::<IS_NARROW, _, _>(states, self.row::<IS_NARROW>(place), &add);
        }
    }

    /// This and the next are safe where [`Walk::finish`] is.
    unsafe fn finish_singles(
        &self,
        segments: &Segments,
        own: Range<usize>,
        target: *mut R::Value,
        is_fresh: bool,
    ) {
        for segment in own {
            if let Some(&later) = segments.bins.get(segment + AHEAD) {
                prefetch(target.wrapping_add(later as usize));
            }
            // SAFETY: the caller's promise.
            let bin = unsafe { &mut *target.add(segments.bins[segment] as usize) };
            *bin = R::result(self.single(segments.places(segment)), (!is_fresh).then_some(*bin));
        }
    }

    #[inline(always)]
    unsafe fn finish<const IS_NARROW: bool>(
        &self,
        segments: &Segments,
        own: Range<usize>,
        states: &mut [R::State],
        target: *mut R::Value,
        is_fresh: bool,
    ) {
        let start = |bin: u32| target.wrapping_add(bin as usize * self.width);
        for segment in own {
            if let Some(&later) = segments.bins.get(segment + self.ahead) {
                fetch_row::<IS_NARROW, _>(start(later), self.width);
            }
            // SAFETY: the caller's promise.
            let row = unsafe {
                std::slice::from_raw_parts_mut(start(segments.bins[segment]), self.width)
            };
            let (places, result) = (segments.places(segment), |old, state| {
                R::result(state, (!is_fresh).then_some(old))
            });
            if places.len() == 1 {
                let direct = |old, value| result(old, R::single(value));
                update_row::<IS_NARROW, _, _>(row, self.row::<IS_NARROW>(places.start), &direct);
            } else {
                self.fold::<IS_NARROW>(places, states);
                update_row::<IS_NARROW, _, _>(row, states, &result);
            }
        }
    }
}

/// The state of the values that `read` gives for some `items` and their numbers.
#[inline(always)]
fn merge_all<R: Rule, T: Copy>(items: &[T], read: impl Fn(usize, T) -> R::Value) -> R::State {
    let (mut state, (groups, rest)) = (R::empty(), items.as_chunks::<LANES>());
    if !groups.is_empty() {
        let mut lanes = [R::empty(); LANES];
        for (number, group) in groups.iter().enumerate() {
            for step in 0..LANES {
                lanes[step] =
                    R::merged(lanes[step], R::single(read(number * LANES + step, group[step])));
            }
        }
        state = lanes.into_iter().fold(state, R::merged);
    }
    let numbered = (items.len() - rest.len()..).zip(rest);
    numbered.fold(state, |state, (number, &item)| R::merged(state, R::single(read(number, item))))
}
