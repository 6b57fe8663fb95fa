//! The words that all features share, and their rules. No I/O, and nothing from the rest of the crate.

mod ids;
mod path;
mod usage;
mod verdict;

pub use self::ids::*;
pub use self::path::*;
pub use self::usage::*;
pub use self::verdict::*;
