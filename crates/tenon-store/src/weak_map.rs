//! Things that are shared by name for as long as anybody uses them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};

use crate::locked;

pub(crate) struct WeakMap<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K: Eq + Hash, V> WeakMap<K, V> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn get(&self, key: &K) -> Option<Arc<V>> {
        locked(&self.0).get(key).and_then(Weak::upgrade)
    }

    pub(crate) fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut map = locked(&self.0);
        if let Some(value) = map.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        // Unused entries go when the map is full, and the room made then spreads the cost over as many insertions.
        if map.len() == map.capacity() {
            map.retain(|_, value| value.strong_count() > 0);
            let in_use = map.len();
            map.reserve(in_use);
        }
        let value = Arc::new(make());
        map.insert(key, Arc::downgrade(&value));
        value
    }

    pub(crate) fn values(&self) -> Vec<Arc<V>> {
        locked(&self.0).values().filter_map(Weak::upgrade).collect()
    }
}
