//! The pull bridge: a host offers its session to a review's server. `docs/bridge.md` has the protocol.
//!
//! `broker` (the server's half) and `responder` (the host's) decide everything and do no I/O. `offer`
//! runs the host's half over a [`offer::BridgeTransport`], which is `client` between processes and a plain call within one.

pub mod broker;
pub mod client;
#[cfg(test)]
mod fuzz;
pub mod gate;
pub mod offer;
pub mod protocol;
mod responder;
#[cfg(test)]
mod simulation;
