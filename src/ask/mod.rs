//! Asking the session from the review page.
//!
//! A question goes from `routes` through `hub` and the `bridge` to a `session`. Every runtime uses
//! that one path; they differ only in whether the bridge crosses a process boundary.

mod api;
pub mod bridge;
mod conversation;
pub mod hub;
mod prompt;
pub mod routes;
pub mod session;
