//! `/signoff-review`, `/signoff-annotate` and `/signoff-last`.

use std::rc::Rc;

use async_trait::async_trait;

use super::arguments::{self, Arguments, DIFF_FLAGS, DOCUMENT_FLAGS};
use super::request::{Answer, Request, Subject};
use super::{ReviewRegistry, targets};
use crate::feature::{Feature, Services};
use crate::host::{CommandCall, Level, Role};
use crate::model::{Decision, SessionId};
use crate::session::wording;
use crate::{Error, ErrorKind, Result};

const MAX_ANSWERS: usize = 25;

pub struct Commands {
    pub services: Rc<Services>,
    pub reviews: Rc<ReviewRegistry>,
}

#[async_trait(?Send)]
impl Feature for Commands {
    async fn command(&self, call: &CommandCall) -> Option<Result<()>> {
        let flags = match call.name.as_str() {
            "signoff-review" => DIFF_FLAGS,
            "signoff-annotate" | "signoff-last" => DOCUMENT_FLAGS,
            _ => return None,
        };
        Some(self.review(call, flags).await)
    }
}

impl Commands {
    /// Stays pending while the review is open, which keeps the host from evicting an idle project.
    async fn review(&self, call: &CommandCall, flags: &[&str]) -> Result<()> {
        let (host, session) = (&self.services.host, &call.session);
        let arguments = arguments::parse(arguments::split(&call.arguments), flags)?;
        if arguments.patch_file.as_deref() == Some("-") {
            return Err(Error::usage("A slash command has no standard input. Give --patch-file a file's path."));
        }
        let directory = host.session(session).await?.directory;
        let request = match call.name.as_str() {
            "signoff-review" => targets::diff(&arguments, &directory).await?,
            "signoff-annotate" => targets::documents(&arguments, &directory).await?,
            _ => self.answers(session, &arguments, &directory).await?,
        };
        let request = self.reviews.for_session(session, Request { arguments: call.arguments.clone(), ..request }).await;
        if self.reviews.show_again(&request).await {
            return Ok(());
        }
        let title = request.title();
        let outcome = match self.reviews.show(request, self.reviews.agent(session)).await {
            Err(error) if error.is(ErrorKind::Replaced) => return Ok(()),
            outcome => outcome?,
        };
        match outcome.decision {
            _ if !outcome.feedback.is_empty() => {}
            Decision::Dismissed => host.notice(session, Level::Info, &format!("{title}: dismissed.")).await,
            _ if outcome.warnings.is_empty() => {
                host.notice(session, Level::Success, &format!("{title}: approved.")).await
            }
            _ => {
                let decision = outcome.signoff.as_ref().map_or("approved".into(), wording::decision);
                host.notice(session, Level::Warning, &format!("{title}: {decision}. {}", outcome.warnings.join(" ")))
                    .await;
            }
        }
        Ok(())
    }

    async fn answers(&self, session: &SessionId, arguments: &Arguments, directory: &str) -> Result<Request> {
        let messages = self.services.host.messages(session).await?;
        let with_text = messages
            .into_iter()
            .rev()
            .filter(|message| message.role == Role::Assistant && !message.text.trim().is_empty());
        let answers: Vec<Answer> = with_text
            .take(MAX_ANSWERS)
            .map(|message| Answer { id: message.id, text: message.text, created_ms: message.created_ms })
            .collect();
        if answers.is_empty() {
            return Err(Error::new(
                "The agent has not answered in this session yet, or not since it was compacted. Ask it something first.",
            ));
        }
        let request = targets::request(Subject::Answers { answers }, directory, arguments);
        Ok(Request { notes: targets::ignored_note(&arguments.words), ..request })
    }
}
