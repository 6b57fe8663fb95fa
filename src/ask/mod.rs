//! Asking the session from the review page, and the runtimes that show a review.

use std::rc::Rc;

use async_trait::async_trait;

use crate::Result;
use crate::host::Plugin;
use crate::review::{self, Caller, Outcome, Request, Viewer};
use crate::services::Services;

struct Embedded;

#[async_trait(?Send)]
impl Viewer for Embedded {
    async fn show(&self, request: Request, caller: Rc<dyn Caller>) -> Result<Outcome> {
        review::serve(request, caller, None).await
    }
}

/// The viewer that the options choose, and the part that follows the session.
pub fn start(_services: &Rc<Services>) -> (Rc<dyn Viewer>, Option<Rc<dyn Plugin>>) {
    (Rc::new(Embedded), None)
}

/// The CLI's viewer. Call it before any child is started, as it takes the bridge's token out of the environment.
pub fn cli_viewer() -> Rc<dyn Viewer> {
    Rc::new(Embedded)
}

/// `signoff serve`: the child's side of `review.runtime: "cli"`.
pub async fn serve_for_parent(_viewer: Rc<dyn Viewer>) -> Result<()> {
    Err(crate::Error::usage("This version has no `serve`."))
}
