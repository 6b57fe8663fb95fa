//! Something per session, for a process that sees any number of sessions.

use std::collections::BTreeMap;

pub const LIMIT: usize = 256;

/// A map that drops what has not been used for longest.
pub struct LruMap<T> {
    entries: BTreeMap<String, (u64, T)>,
    uses: u64,
}

impl<T> Default for LruMap<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), uses: 0 }
    }
}

impl<T> LruMap<T> {
    pub fn get(&mut self, session: &str) -> Option<&mut T> {
        self.uses += 1;
        let (used, value) = self.entries.get_mut(session)?;
        *used = self.uses;
        Some(value)
    }

    pub fn insert(&mut self, session: &str, value: T) {
        self.insert_sparing(session, value, |_| false);
    }

    /// [`LruMap::insert`], which drops nothing that `is_in_use`.
    pub fn insert_sparing(&mut self, session: &str, value: T, is_in_use: impl Fn(&T) -> bool) {
        self.uses += 1;
        self.entries.insert(session.into(), (self.uses, value));
        if self.entries.len() > LIMIT {
            let oldest = self.entries.values().filter(|(_, value)| !is_in_use(value)).map(|(used, _)| *used).min();
            self.entries.retain(|_, (used, _)| Some(*used) != oldest);
        }
    }

    pub fn remove(&mut self, session: &str) -> Option<T> {
        self.entries.remove(session).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &T)> {
        self.entries.iter().map(|(session, (_, value))| (session, value))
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
