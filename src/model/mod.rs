//! The words that all features share, and their rules. No I/O, and nothing from the rest of the crate.

mod usage;
mod verdict;

pub use self::usage::*;
pub use self::verdict::*;
