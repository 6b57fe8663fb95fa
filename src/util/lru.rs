//! Something per session, for a process that sees any number of sessions.

use lru::LruCache;

pub const LIMIT: usize = 256;

/// A map that drops what has not been used for longest.
pub struct LruMap<T>(LruCache<String, T>);

impl<T> Default for LruMap<T> {
    fn default() -> Self {
        // A bounded cache would also evict entries that are in use.
        Self(LruCache::unbounded())
    }
}

impl<T> LruMap<T> {
    pub fn get(&mut self, session: &str) -> Option<&mut T> {
        self.0.get_mut(session)
    }

    pub fn insert(&mut self, session: &str, value: T) {
        self.insert_sparing(session, value, |_| false);
    }

    /// [`LruMap::insert`], which drops nothing that `is_in_use`.
    pub fn insert_sparing(&mut self, session: &str, value: T, is_in_use: impl Fn(&T) -> bool) {
        self.0.put(session.into(), value);
        if self.0.len() > LIMIT
            && let Some((oldest, _)) = self.0.iter().rfind(|(_, value)| !is_in_use(value))
        {
            self.0.pop(&oldest.clone());
        }
    }

    pub fn remove(&mut self, session: &str) -> Option<T> {
        self.0.pop(session)
    }

    /// The most recently used first.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &T)> {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_in_use_outlives_any_number_of_others() {
        let mut recent = LruMap::default();
        recent.insert("busy", 0);
        for number in 0..2 * LIMIT {
            recent.insert(&number.to_string(), number);
            assert!(recent.get("busy").is_some());
        }
        assert_eq!((recent.iter().count(), recent.remove("0")), (LIMIT, None));
    }
}
