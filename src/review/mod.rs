//! Reviews in the browser: of diffs, documents and plans.
//!
//! A [`Request`] names a subject. [`serve`] reads it (`load`), shows it, keeps the reader's draft
//! (`saved`), and hands the [`Outcome`] to its [`Caller`]. For a session, the [`Desk`] is that caller.

mod anchor;
mod announce;
pub mod api;
pub mod arguments;
mod commands;
mod desk;
mod diff;
pub mod feedback;
mod file;
mod load;
pub mod markdown;
mod request;
mod revision;
mod saved;
mod server;
pub mod targets;

use std::rc::Rc;

pub use self::announce::{announce, browser};
pub use self::desk::{Desk, REPLACED, Recipient, switch_agent};
pub use self::file::has_generated_name;
pub use self::request::*;
pub use self::saved::{keep_undelivered, prune};
pub use self::server::serve;
use crate::feature::Services;
use crate::host::Plugin;

pub fn start(services: &Rc<Services>, desk: &Rc<Desk>) -> Option<Rc<dyn Plugin>> {
    services.options.review.as_ref()?;
    Some(Rc::new(commands::Commands { services: services.clone(), desk: desk.clone() }))
}
