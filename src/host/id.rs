//! Ids for the messages that we write. They say who wrote the message, so that ours can be told
//! from the user's in hooks that get no metadata, and after a restart.

use std::cell::Cell;

use crate::sys::{random, time};

/// Why we wrote a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// For the user's eyes only.
    Notice,
    /// The user's comments from a review.
    Feedback,
    /// A question from the review page.
    Ask,
    /// The task that the user typed after one of our commands.
    Task,
    /// A failed check.
    Check,

    /// Instructions for a pull request's review agent.
    Worker,
}

const ORIGINS: [(Origin, &str, &str); 6] = [
    (Origin::Notice, "SgnfN", "signoff-notice"),
    (Origin::Feedback, "SgnfF", "signoff-feedback"),
    (Origin::Ask, "SgnfA", "signoff-ask"),
    (Origin::Task, "SgnfT", "signoff-task"),
    (Origin::Check, "SgnfC", "signoff-check"),
    (Origin::Worker, "SgnfW", "signoff-pr"),
];
const TAG_START: usize = "msg_".len() + 12;
const RANDOM_LETTERS: u16 = 9;

thread_local! {
    /// The last id's ordinal, which keeps ids within one millisecond ascending. Per wasm instance.
    static LAST: Cell<u64> = const { Cell::new(0) };
}

impl Origin {
    /// `None` for a message that we did not write.
    pub fn of(message_id: &str) -> Option<Self> {
        let tail = message_id.get(TAG_START..)?;
        ORIGINS.iter().find(|(_, tag, _)| tail.starts_with(tag)).map(|(origin, ..)| *origin)
    }

    /// The value of `metadata.source`.
    pub fn source(self) -> &'static str {
        ORIGINS[self as usize].2
    }

    pub fn new_id(self) -> String {
        LAST.set((time::now_ms() * 4096).max(LAST.get()) + 1);
        self.id(LAST.get(), &random::bytes(RANDOM_LETTERS))
    }

    /// OpenCode's ascending format: 12 hex digits of time, then 14 letters and digits.
    pub fn id(self, ordinal: u64, random: &[u8]) -> String {
        const LETTERS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        let letters: String =
            random.iter().map(|&byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()])).collect();
        format!("msg_{:012x}{}{letters}", ordinal % (1 << 48), ORIGINS[self as usize].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_has_the_hosts_format_and_names_its_origin() {
        for (origin, ..) in ORIGINS {
            let id = origin.id((1 << 48) + 0xabc, &[255; RANDOM_LETTERS as usize]);
            assert!(id.starts_with("msg_000000000abc") && id.len() == 30, "{id}");
            assert_eq!(Origin::of(&id), Some(origin));
        }
        assert_eq!(Origin::of("msg_000000000abc0123456789abcd"), None);
    }
}
