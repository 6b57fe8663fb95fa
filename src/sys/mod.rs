//! The operating system behind typed wrappers. Dropping a wrapper releases what it holds.
//!
//! The modules here are written once, above a backend: `node` in the product, and `native` in the library's tests.
//! The two backends have the same modules and signatures.

mod bytes;
pub mod env;
pub mod events;
pub mod fetch;
pub mod fs;
pub mod js;
pub mod log;
pub mod loopback;
#[cfg(test)]
pub mod native;
// Native tests still compile the host adapters, which use a part of it.
#[cfg_attr(test, allow(dead_code))]
mod node;
pub mod pace;
pub mod path;
pub mod process;
pub mod random;
pub mod server;
pub mod shim;
pub mod stdio;
pub mod stream;
pub mod task;
pub mod time;

pub use bytes::Bytes;
#[cfg(test)]
use native as backend;
#[cfg(not(test))]
use node as backend;
