//! From a press of Send, Approve or Dismiss to a delivered outcome.

use super::state::ReviewState;
use crate::model::Decision;
use crate::review::api::{Comment, DecisionRequest, Delivered, Failure, Kind, PageEvent, Placed, Preview, Undelivered};
use crate::review::feedback;
use crate::review::request::{Outcome, Sending};
use crate::review::saved::{self, DraftFile, SavedDraft};
use crate::sys::{pace, server, time};
use crate::util::text::digest;
use crate::{Error, Result};

/// How long the last answers get to leave before the connections are cut.
const FLUSH_MS: u64 = 2000;

impl ReviewState {
    /// The outcome, and its comments as they were made.
    async fn compose(&self, draft: &SavedDraft, verdict: &DecisionRequest) -> (Outcome, Vec<Comment>) {
        let revision = self.revision();
        let note = Comment {
            id: format!("note-{}", time::now_ms()),
            body: verdict.feedback.clone().unwrap_or_default(),
            ..Comment::default()
        };
        let said = draft
            .comments
            .iter()
            .chain([&note])
            .filter(|comment| feedback::has_words(comment) && verdict.decision != Decision::Dismissed);
        let mut placed = revision.place(said).await;
        // In reading order, with general comments last.
        let order = |placed: &Placed| {
            (placed.comment.anchor.is_none(), placed.file.unwrap_or(u32::MAX), placed.lines.map(|lines| lines.start))
        };
        placed.sort_by_key(order);

        let loaded = &revision.loaded;
        let snapshot = loaded.snapshot.as_ref().filter(|_| self.is_agents_repository(&revision));
        let moved = |placed: &Placed| {
            let mut comment = placed.comment.clone();
            comment.anchor.iter_mut().for_each(|anchor| anchor.lines = placed.lines.or(anchor.lines));
            comment
        };
        let outcome = Outcome {
            decision: verdict.decision,
            feedback: feedback::compose(
                &self.request.subject,
                verdict.decision,
                &placed,
                loaded.foreign_root.as_deref(),
            ),
            comments: placed.iter().map(moved).collect(),
            agent: verdict
                .agent
                .clone()
                .filter(|agent| !agent.is_empty() && agent != "disabled" && verdict.decision != Decision::Dismissed),
            post: verdict.post && self.request.post_label.is_some(),
            tree: snapshot.filter(|_| loaded.covers_tree).map(|snapshot| snapshot.tree.clone()),
        };
        (outcome, placed.into_iter().map(|placed| Comment { typing: false, ..placed.comment }).collect())
    }

    pub async fn preview(&self, verdict: &DecisionRequest) -> Preview {
        let (outcome, _) = self.compose(self.draft.lock().await.get(), verdict).await;
        let is_bare_plan = outcome.feedback.is_empty()
            && self.request.subject.kind() == Kind::Plan
            && verdict.decision != Decision::Annotated;
        Preview {
            text: if is_bare_plan { feedback::bare_plan_result(verdict.decision).into() } else { outcome.feedback },
        }
    }

    /// Answers `request` itself, since the review must not end before that answer has left.
    pub async fn decide(&self, verdict: &DecisionRequest, request: &server::HttpRequest) -> Result<()> {
        let mut draft = self.draft.lock().await;
        self.ensure_undecided()?;
        let (outcome, sent) = self.compose(draft.get(), verdict).await;
        if outcome.decision == Decision::Annotated && outcome.feedback.is_empty() && !outcome.post {
            return Err(Error::usage("There is nothing to send. Add a comment first, or approve or dismiss."));
        }
        if !outcome.feedback.is_empty() {
            draft.mark(Some(Sending { at_ms: time::now_ms(), digest: digest(&outcome.feedback) })).await;
        }
        let mut notes = match self.caller.deliver(&outcome).await {
            Ok(notes) => notes,
            Err(error) => {
                draft.mark(None).await;
                request.respond_json(502, &undelivered(&error, outcome.feedback).await);
                return Ok(());
            }
        };
        self.decided.set(Some(outcome.decision));
        if let Err(error) = self.end_round(&mut draft, outcome.decision, sent).await {
            notes.push(format!("This round could not be remembered: {error}"));
        }
        drop(draft);

        request.respond_json(200, &Delivered { notes });
        self.broadcast(&PageEvent::Decided { decision: outcome.decision });
        time::timeout(FLUSH_MS, futures::future::join(request.closed(), self.end_streams())).await;
        if let Some(finish) = self.finish.take() {
            let _ = finish.send(outcome);
        }
        Ok(())
    }

    async fn end_round(&self, draft: &mut DraftFile, decision: Decision, sent: Vec<Comment>) -> Result<()> {
        let SavedDraft { mut comments, viewed, session, .. } = draft.get().clone();
        comments.retain(|comment| decision == Decision::Dismissed && feedback::has_words(comment));
        let unsent = comments.len();
        // First, so that what has been delivered is not offered for sending again.
        draft.save(SavedDraft { comments, session, ..SavedDraft::default() }).await?;
        self.caller.unsent(unsent).await;
        if decision == Decision::Approved && self.request.subject.kind() == Kind::Plan {
            return self.rounds.forget().await;
        }
        let revision = self.revision();
        let sent = pace::collect(sent.into_iter().map(|comment| (revision.opposite(&comment), comment))).await;
        self.rounds.finish(&revision.all, sent, viewed).await
    }
}

async fn undelivered(error: &Error, text: String) -> Failure {
    let mut failure = Failure { error: format!("Not delivered. {error}"), undelivered: None };
    if !text.is_empty() {
        failure.undelivered = Some(Undelivered { file: saved::keep_undelivered(&text).await.ok(), text });
    }
    failure
}
