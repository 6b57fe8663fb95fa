//! Files that we keep for the user, and what lets several processes share them.

mod file;
mod lock;
pub mod marker;
pub mod prune;

pub use self::file::*;
pub use self::lock::Lock;
