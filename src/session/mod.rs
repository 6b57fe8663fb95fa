//! What is known of each session.

pub mod added_words;
pub mod ledger;
pub mod prune;
