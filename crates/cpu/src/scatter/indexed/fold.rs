//! The loops of a scatter that are compiled for each rule.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::rows::{CACHED_BYTES, NARROW, fetch_row, rows_ahead, update_row};
use super::walk::Walk;
use crate::memory::{prefetch, read_once};
use crate::simd::vectorise;

/// States that are not in the cache are fetched this many keys ahead.
const AHEAD: usize = 96;
/// The neighbouring values that are merged first if they have one key.
const GROUP: usize = 8;

/// A combine of one type. Its state holds what is known of any number of values.
pub(super) trait Rule {
    type Value: bytemuck::Pod;
    type State: bytemuck::Pod;
    /// Whether a bin's value is state enough, so that values may reach it one by one.
    const IS_EXACT: bool = false;

    fn empty() -> Self::State {
        bytemuck::Zeroable::zeroed()
    }
    fn single(value: Self::Value) -> Self::State;
    fn merged(earlier: Self::State, later: Self::State) -> Self::State;
    /// The bin's value. A fresh bin has no `old` one.
    fn result(state: Self::State, old: Option<Self::Value>) -> Self::Value;
}

/// The bytes of the values that go with some keys.
#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    /// One for each.
    Single(&'a [u8]),
    /// A run for each, all of one length.
    Rows(&'a [&'a [u8]]),
}

/// Runs of bins in a target.
#[derive(Clone, Copy)]
pub(super) struct Spots<'a> {
    /// Where each starts. A null one is left out.
    pub starts: &'a [*mut u8],
    pub run: usize,
    /// The elements from one bin of a run to the next.
    pub stride: isize,
}

/// The loops over the states of bins, which are passed as their bytes.
pub(super) trait Fold: Sync {
    fn state_bytes(&self) -> usize;
    fn is_exact(&self) -> bool;
    fn clear(&self, states: &mut [u8]);
    /// Adds each key's values to its run of states. Gives false if a key had none.
    fn add(&self, states: &mut [u8], keys: &[u64], values: Values) -> bool;
    fn merge(&self, states: &mut [u8], later: &[u8]);
    /// Stores the results of a run of states in each spot. An empty one leaves an old value as it is.
    ///
    /// # Safety
    ///
    /// The spots hold elements of the values' type, which may be read and written.
    unsafe fn finish(&self, states: &[u8], spots: Spots, is_fresh: bool);
    /// Combines values with the old ones in their spots. The rule is exact.
    ///
    /// # Safety
    ///
    /// As in [`Self::finish`].
    unsafe fn apply(&self, values: Values, spots: Spots);
    /// [`Walk::fold`]
    fn fold_places(&self, walk: &Walk, places: Range<usize>, states: &mut [u8]);
    /// # Safety
    ///
    /// As in [`Walk::finish`].
    unsafe fn finish_segments(
        &self,
        walk: &Walk,
        own: Range<usize>,
        states: &mut [u8],
        target: *mut u8,
        is_fresh: bool,
    );
}

pub(super) struct Loops<R>(pub PhantomData<fn() -> R>);

impl<R: Rule> Fold for Loops<R> {
    fn state_bytes(&self) -> usize {
        size_of::<R::State>()
    }

    fn is_exact(&self) -> bool {
        R::IS_EXACT
    }

    fn clear(&self, states: &mut [u8]) {
        cast_slice_mut(states).fill(R::empty());
    }

    fn add(&self, states: &mut [u8], keys: &[u64], values: Values) -> bool {
        let states = cast_slice_mut(states);
        match values {
            Values::Single(values) => add_repeats::<R>(states, keys, cast_slice(values)),
            Values::Rows(rows) if rows[0].len() < NARROW * size_of::<R::Value>() => {
                add_rows::<true, R>(states, keys, rows)
            }
            Values::Rows(rows) => vectorise(
                #[inline(always)]
                move || add_rows::<false, R>(states, keys, rows),
            ),
        }
    }

    fn merge(&self, states: &mut [u8], later: &[u8]) {
        for (state, &later) in cast_slice_mut(states).iter_mut().zip(cast_slice(later)) {
            *state = R::merged(*state, later);
        }
    }

    unsafe fn finish(&self, states: &[u8], spots: Spots, is_fresh: bool) {
        let states: &[R::State] = cast_slice(states);
        let result = move |old, state| R::result(state, (!is_fresh).then_some(old));
        // SAFETY: the caller's promise.
        unsafe {
            match spots.run {
                1 => spots.update_singles(states, result),
                run => spots.update_runs(states.chunks_exact(run), result),
            }
        }
    }

    fn fold_places(&self, walk: &Walk, places: Range<usize>, states: &mut [u8]) {
        walk.fold::<R>(places, cast_slice_mut(states));
    }

    unsafe fn finish_segments(
        &self,
        walk: &Walk,
        own: Range<usize>,
        states: &mut [u8],
        target: *mut u8,
        is_fresh: bool,
    ) {
        // SAFETY: the caller's promise.
        unsafe { walk.finish::<R>(own, cast_slice_mut(states), target.cast(), is_fresh) }
    }

    unsafe fn apply(&self, values: Values, spots: Spots) {
        // This also keeps the loops of the other rules from being compiled.
        assert!(R::IS_EXACT);
        let result = |old, value| R::result(R::single(value), Some(old));
        // SAFETY: the caller's promise.
        unsafe {
            match values {
                Values::Single(values) => spots.update_singles(cast_slice(values), result),
                Values::Rows(rows) => {
                    spots.update_runs(rows.iter().map(|row| cast_slice(row)), result)
                }
            }
        }
    }
}

/// Each of these replaces a bin by what `update` makes of it and its input.
///
/// # Safety
///
/// The spots hold `T`s, which may be read and written.
impl Spots<'_> {
    unsafe fn update_singles<I: Copy, T: Copy>(self, inputs: &[I], update: impl Fn(T, I) -> T) {
        for (number, (&input, &start)) in inputs.iter().zip(self.starts).enumerate() {
            if let Some(&later) = self.starts.get(number + AHEAD / 4) {
                prefetch(later);
            }
            // SAFETY: the caller's promise.
            if let Some(bin) = unsafe { start.cast::<T>().as_mut() } {
                *bin = update(*bin, input);
            }
        }
    }

    unsafe fn update_runs<'i, I: Copy + 'i, T: Copy>(
        self,
        runs: impl Iterator<Item = &'i [I]>,
        update: impl Fn(T, I) -> T,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.stride != 1 {
                for (inputs, &start) in runs.zip(self.starts).filter(|(_, start)| !start.is_null())
                {
                    for (column, &input) in (0..).zip(&inputs[..self.run]) {
                        let bin = start.cast::<T>().offset(column * self.stride);
                        *bin = update(*bin, input);
                    }
                }
            } else if self.run < NARROW {
                self.update_rows::<true, I, T>(runs, update);
            } else {
                vectorise(
                    #[inline(always)]
                    move || self.update_rows::<false, I, T>(runs, update),
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn update_rows<'i, const IS_NARROW: bool, I: Copy + 'i, T: Copy>(
        self,
        runs: impl Iterator<Item = &'i [I]>,
        update: impl Fn(T, I) -> T,
    ) {
        let ahead = rows_ahead(self.run * size_of::<T>());
        for (number, (inputs, &start)) in runs.zip(self.starts).enumerate() {
            if let Some(&later) = self.starts.get(number + ahead) {
                fetch_row::<IS_NARROW, T>(later.cast(), self.run);
            }
            if !start.is_null() {
                // SAFETY: the caller's promise.
                let row = unsafe { std::slice::from_raw_parts_mut(start.cast(), self.run) };
                update_row::<IS_NARROW, T, I>(row, inputs, &update);
            }
        }
    }
}

/// Values with one key would each wait for the state that the one before stores. So in keys that seem
/// sorted, those of a group that has only one are merged first.
fn add_repeats<R: Rule>(states: &mut [R::State], keys: &[u64], values: &[R::Value]) -> bool {
    let repeats = |first: usize| keys.get(first + 2 * GROUP).is_some_and(|&key| key == keys[first]);
    if !(repeats(0) && repeats(keys.len() / 2)
        || repeats(keys.len() / 4) && repeats(keys.len() * 3 / 4))
    {
        return add_singles::<R>(states, keys, values);
    }
    let ((groups, rest), (own, others)) = (keys.as_chunks::<GROUP>(), values.as_chunks::<GROUP>());
    let mut is_whole = true;
    for (keys, values) in groups.iter().zip(own) {
        let key = read_once(&keys[0]);
        let is_one = keys.iter().fold(0, |any, own| any | own ^ key) == 0;
        match states.get_mut(usize::try_from(key).unwrap_or(usize::MAX)).filter(|_| is_one) {
            Some(state) => {
                let pair = |at: usize| R::merged(R::single(values[at]), R::single(values[at + 1]));
                let four = |at: usize| R::merged(pair(at), pair(at + 2));
                *state = R::merged(*state, R::merged(four(0), four(4)));
            }
            None => is_whole &= add_singles::<R>(states, keys, values),
        }
    }
    add_singles::<R>(states, rest, others) && is_whole
}

fn add_singles<R: Rule>(states: &mut [R::State], keys: &[u64], values: &[R::Value]) -> bool {
    let mut is_whole = true;
    let ahead = if size_of_val(states) > CACHED_BYTES { AHEAD } else { keys.len() };
    let (start, later) = (states.as_ptr(), &keys[ahead.min(keys.len())..]);
    let fetch = |key: u64| prefetch(start.wrapping_add(key as usize));
    let mut add = |key: &u64, value| match states
        .get_mut(usize::try_from(read_once(key)).unwrap_or(usize::MAX))
    {
        Some(state) => *state = R::merged(*state, R::single(value)),
        None => is_whole = false,
    };
    if !later.is_empty() {
        keys[..ahead].iter().for_each(|&key| fetch(key));
    }
    for ((key, &value), &later) in keys.iter().zip(values).zip(later) {
        fetch(later);
        add(key, value);
    }
    for (key, &value) in keys[later.len()..].iter().zip(&values[later.len()..]) {
        add(key, value);
    }
    is_whole
}

#[inline(always)]
fn add_rows<const IS_NARROW: bool, R: Rule>(
    states: &mut [R::State],
    keys: &[u64],
    rows: &[&[u8]],
) -> bool {
    let (run, ahead) = (rows[0].len() / size_of::<R::Value>(), rows_ahead(rows[0].len()));
    let (bins, is_cached) = ((states.len() / run) as u64, size_of_val(states) <= CACHED_BYTES);
    let mut is_whole = true;
    for (number, (key, row)) in keys.iter().map(read_once).zip(rows).enumerate() {
        if let Some(later) = rows.get(number + ahead) {
            fetch_row::<IS_NARROW, R::Value>(later.as_ptr().cast(), run);
            if !is_cached {
                let first = (keys[number + ahead] as usize).wrapping_mul(run);
                fetch_row::<IS_NARROW, _>(states.as_ptr().wrapping_add(first), run);
            }
        }
        if key < bins {
            let add = |state, value| R::merged(state, R::single(value));
            update_row::<IS_NARROW, _, _>(&mut states[key as usize * run..], cast_slice(row), &add);
        } else {
            is_whole = false;
        }
    }
    is_whole
}
