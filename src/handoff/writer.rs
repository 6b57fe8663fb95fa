//! Writes a session's handoff: to the state directory always, and to `LATEST.md` if it is the latest.

use std::rc::Rc;

use super::folder::{self, Folder};
use super::header::{self, Header};
use super::patience::Patience;
use super::render::Handoff;
use super::saved::Saved;
use super::survey::View;
use crate::Result;
use crate::ledger::{Ledger, Stage};
use crate::options::HandoffOptions;
use crate::services::Services;
use crate::sys::time;

const GIT_PATIENCE_MS: u64 = 20_000;
const LOCK_PATIENCE_MS: u64 = 10_000;

/// When a handoff replaces `LATEST.md`.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Always,
    /// For a late title or verdict, which does not make an old session the latest.
    IfOwn,
    /// For a turn that a crash ended some time ago.
    IfNewer,
}

pub struct Writer {
    pub services: Rc<Services>,
    pub options: HandoffOptions,
    pub patience: Patience,
}

impl Writer {
    pub async fn folder(&self) -> Result<Folder> {
        Folder::find(self.services.host.directory(), &self.options).await
    }

    pub async fn write(&self, folder: &Folder, session: &str, ledger: &Ledger, claim: Claim) -> Result<()> {
        let handoff = self.compose(folder, session, ledger).await;
        // Either may be on a full disk, so neither waits on the other's success. This one goes first:
        // whoever finds `LATEST.md` finds its tree.
        let saved = handoff.save(session).await;
        let published = self.publish(folder, session, &handoff.text, claim).await;
        published.map_err(|error| error.context(format!("Could not write {}", folder.latest()))).and(saved)
    }

    async fn publish(&self, folder: &Folder, session: &str, text: &str, claim: Claim) -> Result<()> {
        let writing = folder.lock(self.patience.for_ms(LOCK_PATIENCE_MS)).await?;
        let current = folder::read(&folder.latest()).await.unwrap_or_default();
        let latest = Header::read(&current);
        let is_latest = match claim {
            Claim::Always => true,
            Claim::IfOwn => latest.session == Some(session),
            Claim::IfNewer => latest.session == Some(session) || latest.updated_ms() < Header::read(text).updated_ms(),
        };
        if is_latest && current != text { writing.replace_latest(text).await } else { Ok(()) }
    }

    /// For a deleted session. Its last handoff shows the tree as it left it, so that is used where it is whole.
    pub async fn archive(&self, session: &str, mut ledger: Ledger) -> Result<()> {
        let folder = self.folder().await?;
        let was_running = ledger.activity.stage == Stage::Running;
        if was_running {
            ledger.activity.stage = Stage::Interrupted;
        }
        let mut handoff = match Saved::of(session).await.filter(|_| !was_running) {
            Some(saved) => saved,
            None => self.compose(&folder, session, &ledger).await,
        };
        handoff.text = header::as_archive(&handoff.text, session);
        let writing = folder.lock(self.patience.for_ms(LOCK_PATIENCE_MS)).await?;
        writing.archive(&handoff.text, self.options.keep as usize).await?;
        handoff.save(session).await
    }

    pub async fn keep_copy(&self, folder: &Folder, text: &str) -> Result<String> {
        // The model is waiting, and a copy's name is its own.
        const BRIEF_PATIENCE_MS: u64 = 500;
        folder.lock(self.patience.for_ms(BRIEF_PATIENCE_MS)).await?.keep_copy(text).await
    }

    async fn compose(&self, folder: &Folder, session: &str, ledger: &Ledger) -> Saved {
        let view = View::take(&self.services, folder.owner(), self.patience.for_ms(GIT_PATIENCE_MS)).await;
        let survey = view.survey(ledger).await;
        let signoffs = [&ledger.plan, &ledger.review].into_iter().flatten().map(|signoff| signoff.at_ms);
        let verdicts = signoffs.chain(ledger.check.verdict.as_ref().map(|verdict| verdict.at_ms));
        let updated = time::iso(verdicts.fold(ledger.activity.updated_ms, u64::max));
        let text = Handoff { project: &folder.project, session, updated: &updated, ledger, survey: &survey }.render();
        Saved { directory: ledger.activity.directory.clone(), text, tree: view.tree().cloned() }
    }
}
