//! The adapter for OpenCode 1; `docs/hosts.md` has the facts that it rests on. [`front`] gives the
//! host its hooks and forwards them to [`dispatch`] in the engine, whose features call back
//! through [`OpenCode1`].

mod api;
mod client;
mod config;
pub mod dispatch;
mod executions;
pub mod front;
mod names;
mod read;

pub use client::OpenCode1;
