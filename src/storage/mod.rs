//! Files that we keep for the user.

mod file;
pub mod prune;

pub use self::file::*;
