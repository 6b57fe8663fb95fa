//! Asking the session from the review page, and the runtimes that show a review.
//!
//! A question goes from `routes` through `hub` and the `bridge` to a `session`. Every runtime uses
//! that one path; they differ only in whether the bridge crosses a process boundary.

mod api;
mod bridge;
mod conversation;
mod hub;
mod prompt;
mod routes;
mod runtime;
mod session;
mod watch;

use std::rc::Rc;

pub use self::runtime::serve_for_parent;
use self::runtime::{InPlugin, Standalone};
use self::session::Sessions;
use crate::host::Plugin;
use crate::review::Viewer;
use crate::services::Services;

/// The viewer that the options choose, and the part that follows the session.
pub fn start(services: &Rc<Services>) -> (Rc<dyn Viewer>, Option<Rc<dyn Plugin>>) {
    let sessions = Rc::new(Sessions::new(services.host.clone()));
    (Rc::new(InPlugin::new(services.clone(), sessions.clone())), Some(sessions))
}

/// The CLI's viewer. Call it before any child is started, as it takes the bridge's token out of the environment.
pub fn cli_viewer() -> Rc<dyn Viewer> {
    Rc::new(Standalone::from_environment())
}
