//! Reviews in the browser: of diffs, documents and plans.
//!
//! A [`Request`] names a subject. [`serve`] reads it (`load`), shows it, keeps the reader's draft
//! (`saved`), and hands the [`Outcome`] to its [`Caller`]. For a session, the [`ReviewRegistry`] is that caller.

mod anchor;
mod announce;
pub mod api;
pub mod arguments;
mod commands;
mod diff;
pub mod feedback;
mod file;
mod load;
pub mod markdown;
mod registry;
mod request;
mod revision;
mod saved;
mod server;
pub mod targets;

use std::rc::Rc;

pub use self::announce::{announce, browser};
pub use self::file::has_generated_name;
pub use self::registry::{Recipient, ReviewRegistry, switch_agent};
pub use self::request::*;
pub use self::saved::{keep_undelivered, prune};
pub use self::server::serve;
use crate::feature::Services;
use crate::host::Plugin;

pub fn start(services: &Rc<Services>, reviews: &Rc<ReviewRegistry>) -> Option<Rc<dyn Plugin>> {
    services.options.review.as_ref()?;
    Some(Rc::new(commands::Commands { services: services.clone(), reviews: reviews.clone() }))
}
