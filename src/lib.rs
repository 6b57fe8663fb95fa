//! opencode-signoff. `docs/architecture.md` is the map; `src/bin` has the wasm exports.

mod added_words;
pub mod app;
pub mod ask;
pub mod check;
pub mod cli;
pub mod commands;
mod concurrent;
mod error;
#[cfg(test)]
mod generated;
pub mod git;
pub mod handoff;
pub mod host;
pub mod install;
pub mod ledger;
pub mod options;
pub mod plan;
pub mod pr;
mod program;
mod prune;
mod recent;
pub mod review;
pub mod secrets;
pub mod services;
mod shell;
pub mod store;
pub mod sys;
#[cfg(test)]
mod testing;
pub mod text;

pub use error::{Error, Result, USAGE};
