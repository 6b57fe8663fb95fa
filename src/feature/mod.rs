//! What a feature is given.

mod services;

pub use self::services::*;
