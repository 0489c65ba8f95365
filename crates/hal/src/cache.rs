//! A cache bounded in bytes, for kernels, tables and plans.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

use crate::Result;

struct Entry<V> {
    value: V,
    bytes: usize,
    last_use: u64,
}

struct State<K, V> {
    entries: HashMap<K, Entry<V>>,
    bytes: usize,
    clock: u64,
}

impl<K, V> Default for State<K, V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), bytes: 0, clock: 0 }
    }
}

/// Maps keys to cheaply cloned values, and evicts the least recently used when it is full.
pub struct Cache<K, V> {
    state: Mutex<State<K, V>>,
    limit: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// A cache whose entries weigh at most `limit` bytes together.
    pub fn new(limit: usize) -> Self {
        Self { state: Mutex::default(), limit }
    }

    /// The value for `key`. If there is none, `make` gives it and its weight in bytes.
    ///
    /// `make` runs unlocked, so it may use the cache, and two threads may both make one value.
    pub fn get_or_make<Q>(&self, key: &Q, make: impl FnOnce() -> Result<(V, usize)>) -> Result<V>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        {
            let state = &mut *self.state.lock();
            state.clock += 1;
            if let Some(entry) = state.entries.get_mut(key) {
                entry.last_use = state.clock;
                return Ok(entry.value.clone());
            }
        }
        let (value, bytes) = make()?;
        if bytes <= self.limit {
            let state = &mut *self.state.lock();
            state.clock += 1;
            let entry = Entry { value: value.clone(), bytes, last_use: state.clock };
            state.bytes += bytes;
            state.bytes -= state.entries.insert(key.to_owned(), entry).map_or(0, |old| old.bytes);
            while state.bytes > self.limit {
                let oldest = state.entries.values().map(|entry| entry.last_use).min();
                let evicted = state.entries.extract_if(|_, entry| Some(entry.last_use) == oldest);
                state.bytes -= evicted.map(|(_, entry)| entry.bytes).sum::<usize>();
            }
        }
        Ok(value)
    }

    /// Forgets every entry.
    pub fn clear(&self) {
        *self.state.lock() = State::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
