//! Node's facilities behind typed wrappers. Dropping a wrapper releases what it holds.

mod bytes;
pub mod env;
pub mod events;
pub mod fetch;
pub mod fs;
pub mod js;
pub mod log;
pub mod loopback;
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
