//! A cache bounded in bytes, for kernels, tables, plans and prepared operations.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use crate::Result;
use crate::idle::{IdleClock, Store};

/// An idle device keeps this much of a cache, so that a pause costs only the largest tables.
const KEPT_BYTES: usize = 16 << 20;

/// The entries that [`Cache::mostly_within`] spares: a transform along three axes, there and back.
const LATEST: usize = 6;

struct Entry<V> {
    value: V,
    bytes: usize,
    /// Its last use on the idle clock, if the cache has one.
    since: u64,
}

struct State<K, V> {
    entries: LruCache<K, Entry<V>>,
    bytes: usize,
}

impl<K: Hash + Eq, V> State<K, V> {
    fn new() -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0 }
    }
}

/// Maps keys to cheaply cloned values, and evicts the least recently used when it is full. A value
/// is dropped with the cache unlocked, as that may wait for its device.
pub struct Cache<K, V> {
    state: Arc<Mutex<State<K, V>>>,
    limit: usize,
    /// The lower limit on all but the latest few entries.
    older_limit: usize,
    idle_clock: Option<Arc<IdleClock>>,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// A cache whose entries weigh at most `limit` bytes together.
    pub fn new(limit: usize) -> Self {
        Self {
            state: Arc::new(Mutex::new(State::new())),
            limit,
            older_limit: limit,
            idle_clock: None,
        }
    }

    /// The same, but its largest entries also go once they are old by `clock`.
    pub fn ageing(limit: usize, clock: &Arc<IdleClock>) -> Self
    where
        K: Send + 'static,
        V: Send + 'static,
    {
        let cache = Self { idle_clock: Some(Arc::clone(clock)), ..Self::new(limit) };
        clock.add(Arc::<Mutex<State<K, V>>>::downgrade(&cache.state));
        cache
    }

    /// The same cache, in which only the latest few entries may pass so many `bytes`. A stream of new
    /// keys then holds little, and a loop on a few large entries still finds them.
    pub fn mostly_within(self, bytes: usize) -> Self {
        Self { older_limit: bytes.min(self.limit), ..self }
    }

    /// The value for `key`, if there is one.
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let State { entries, bytes } = &mut *self.state.lock();
        let entry = entries.get_mut(key)?;
        entry.since = self.stamp(*bytes);
        Some(entry.value.clone())
    }

    /// Keeps `value`, unless its weight in `bytes` is over the limit.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        if bytes > self.limit {
            return;
        }
        let mut evicted = Vec::new();
        let state = &mut *self.state.lock();
        state.bytes += bytes;
        let mut next =
            state.entries.put(key, Entry { value, bytes, since: self.stamp(state.bytes) });
        loop {
            state.bytes -= next.as_ref().map_or(0, |entry| entry.bytes);
            evicted.extend(next);
            if state.bytes
                <= if state.entries.len() > LATEST { self.older_limit } else { self.limit }
            {
                break;
            }
            next = state.entries.pop_lru().map(|(_, entry)| entry);
        }
    }

    /// The value for `key`. If there is none, `make` gives it and its weight in bytes.
    ///
    /// `make` runs unlocked, so it may use the cache, and two threads may both make one value.
    pub fn get_or_make<Q>(&self, key: &Q, make: impl FnOnce() -> Result<(V, usize)>) -> Result<V>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let (value, bytes) = make()?;
        self.insert(key.to_owned(), value.clone(), bytes);
        Ok(value)
    }

    /// Forgets every entry.
    pub fn clear(&self) {
        let _old = std::mem::replace(&mut *self.state.lock(), State::new());
    }

    /// The time on the idle clock, for a use of the cache while it holds so many `bytes`.
    fn stamp(&self, bytes: usize) -> u64 {
        self.idle_clock.as_ref().map_or(0, |clock| clock.stamp(bytes.saturating_sub(KEPT_BYTES)))
    }
}

impl<K: Hash + Eq + Send, V: Send> Store for Mutex<State<K, V>> {
    fn give_back(&self, cutoff: u64) -> bool {
        let mut freed = Vec::new();
        let state = &mut *self.lock();
        let old = state.entries.iter().map(|(_, entry)| entry).filter(|entry| entry.since < cutoff);
        let mut sizes = Vec::from_iter(old.map(|entry| entry.bytes));
        if state.bytes <= KEPT_BYTES || sizes.is_empty() {
            return false;
        }
        // The size of the smallest entry that must go.
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        let mut left = state.bytes;
        let going = sizes.into_iter().take_while(|size| {
            let is_over = left > KEPT_BYTES;
            left -= size;
            is_over
        });
        let least = going.last().unwrap_or(usize::MAX);
        let mut kept = LruCache::unbounded();
        while let Some((key, entry)) = state.entries.pop_lru() {
            let is_needless =
                entry.bytes > least || entry.bytes == least && state.bytes > KEPT_BYTES;
            if entry.since < cutoff && is_needless {
                state.bytes -= entry.bytes;
                freed.push(entry);
            } else {
                kept.put(key, entry);
            }
        }
        state.entries = kept;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::idle::PATIENCE;

    #[test]
    fn an_idle_device_keeps_the_small_entries_and_those_in_use() {
        let clock = IdleClock::manual(|| true);
        let cache = Cache::ageing(1 << 30, &clock);
        let is_made = |bytes: usize| {
            let mut is_made = false;
            let make = || {
                is_made = true;
                Ok(((), bytes))
            };
            cache.get_or_make(&bytes, make).unwrap();
            is_made
        };
        let [small, busy, large] = [100, KEPT_BYTES / 2, KEPT_BYTES / 2 - 1];
        assert_eq!([small, busy, large].map(is_made), [true; 3]);
        for _ in 0..PATIENCE {
            assert!(!is_made(busy));
            clock.tick();
        }
        assert_eq!([small, busy, large].map(is_made), [false, false, true]);
    }

    #[test]
    fn only_the_latest_entries_pass_the_lower_limit() {
        let kept = |bytes: usize| {
            let cache = Cache::new(10_000).mostly_within(100);
            (0..200).for_each(|key| cache.insert(key, (), bytes));
            Vec::from_iter((0..200).filter(|key| cache.get(key).is_some()))
        };
        assert_eq!(kept(1), Vec::from_iter(100..200));
        assert_eq!(kept(60), Vec::from_iter(200 - LATEST..200));
        assert_eq!(kept(4000), [198, 199]);
    }

    #[test]
    fn the_least_recently_used_entry_goes_first() {
        let cache = Cache::new(25);
        let mut made = Vec::new();
        for key in [1, 2, 1, 3, 1, 2] {
            let make = || {
                made.push(key);
                Ok((key * 10, 10))
            };
            assert_eq!(cache.get_or_make(&key, make).unwrap(), key * 10);
        }
        assert_eq!(made, [1, 2, 3, 2]);
    }
}
