//! Handoffs, and the `/signoff` status.
//!
//! `observe` turns events into facts, `recorder` adds them to the ledger, `summary` looks at the working tree,
//! `render` lays both out, and `writer` puts the text in the `folder`. `resume` reads it back. The `worker`
//! takes these steps in order for `watch`, which faces the host.

mod deadline;
mod exclude;
mod feature;
mod folder;
mod header;
mod location;
mod lock;
mod observe;
mod prose;
mod queue;
mod recorder;
mod render;
mod resume;
mod saved;
mod shell;
mod standing;
mod status;
mod worker;
mod worktree;
mod writer;

use std::rc::Rc;

use async_trait::async_trait;

use self::feature::HandoffFeature;
use crate::feature::Services;
use crate::host::{CommandCall, Event, Level, ModelRequest, Plugin};
use crate::storage::prune;
use crate::sys::time;
use crate::{Error, Result};

/// `/signoff` waits this long for a handoff that is being written.
const SETTLE_MS: u64 = 2000;

/// Always a feature: the status does not depend on the `handoff` option.
pub fn start(services: &Rc<Services>) -> Option<Rc<dyn Plugin>> {
    let watch = services.options.handoff.clone().map(|options| HandoffFeature::new(services.clone(), options));
    Some(Rc::new(Handoffs { services: services.clone(), watch }))
}

/// Removes the marks and locks that crashes left long ago.
pub async fn prune() {
    prune::files(&saved::Unfinished::directory(), |_| true).await;
    prune::files(&lock::locks_directory(), |_| true).await;
}

struct Handoffs {
    services: Rc<Services>,
    watch: Option<HandoffFeature>,
}

impl Handoffs {
    async fn show_status(&self, call: &CommandCall) -> Result<()> {
        if !matches!(call.arguments.trim(), "" | "status") {
            let others = "/signoff-review, /signoff-check and /signoff-handoff";
            return Err(Error::usage(format!("/signoff takes no arguments. The other commands are {others}.")));
        }
        if let Some(watch) = &self.watch {
            time::timeout(SETTLE_MS, watch.settle()).await;
        }
        let status = status::describe(&self.services, &call.session).await?;
        self.services.host.notice(&call.session, Level::Info, &status).await;
        Ok(())
    }
}

#[async_trait(?Send)]
impl Plugin for Handoffs {
    async fn command(&self, call: &CommandCall) -> Option<Result<()>> {
        if call.name == "signoff" {
            Some(self.show_status(call).await)
        } else {
            self.watch.as_ref()?.command(call).await
        }
    }

    fn event(&self, event: &Event) {
        self.watch.iter().for_each(|watch| watch.event(event));
    }

    async fn request(&self, request: &mut ModelRequest) {
        if let Some(watch) = &self.watch {
            watch.request(request).await;
        }
    }

    async fn shutdown(&self) {
        if let Some(watch) = &self.watch {
            watch.shutdown().await;
        }
    }
}
