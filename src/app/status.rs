//! `/signoff`: where a session stands, at a glance.

use super::App;
use crate::host::{CommandCall, Level};
use crate::session::wording::{self, EnabledFeatures};
use crate::util::prose;
use crate::{Error, Result, handoff};

impl App {
    pub(super) async fn show_status(&self, call: &CommandCall) -> Result<()> {
        if !matches!(call.arguments.trim(), "" | "status") {
            let hint = "The other commands are /signoff-review, /signoff-check and /signoff-handoff.";
            return Err(Error::usage("/signoff takes no arguments").with_hint(hint));
        }
        let (session, options) = (&call.session, &self.services.options);
        futures::future::join_all(self.features.iter().map(|feature| feature.before_status(session))).await;

        let enabled = EnabledFeatures {
            plan: options.plan.is_some(),
            check: options.check.is_some(),
            review: options.review.is_some(),
        };
        let mut lines = wording::lines(&self.tracker().status(session).await?, enabled);
        lines.push(format!("Handoff: {}", handoff::describe(&self.services, session).await));
        let open = self.reviews.open_in(session);
        lines.extend(open.iter().map(|(title, url)| format!("Open: {} {url}", prose::excerpt(title, 60))));
        self.services.host.notice(session, Level::Info, &lines.join("\n")).await;
        Ok(())
    }
}
