//! Which slash commands there are, and keeping their names.

pub mod catalog;
pub mod reclaim;
