//! An open review: its files, its draft, and the pages that are watching. It knows nothing of HTTP.

mod check;
mod decide;
mod error;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use futures::lock::Mutex;

pub use self::error::ReviewError;
use super::api::{self, CheckSummary, DraftEdit, Kind, PageEvent, ViewOptions};
use super::arguments;
use super::feedback::has_words;
use super::load::{self, Reading};
use super::request::{Caller, Request, Subject};
use super::revision::Revision;
use super::saved::{self, DraftFile, RoundFile, SavedDraft};
use crate::model::Decision;
use crate::sys::{pace, time};
use crate::{Error, Result};

const MAX_COMMENTS: usize = 2000;
const WATCH_MS: u64 = 1500;
/// Polling backs off so that it uses at most 1/N of wall time.
const WATCH_SHARE: u64 = 20;
/// A tab can decide on what it showed while other tabs have moved on by up to one less than this.
const KEPT_REVISIONS: usize = 4;

/// A browser tab that is listening.
pub trait Page {
    fn send(&self, event: &PageEvent);
    fn keep_alive(&self);
    /// Resolves once the tab has all that was sent.
    fn end(&self) -> LocalBoxFuture<'static, ()>;
}

/// `Open` goes to `Decided` once a decision has been delivered, or to `Closed`. A failed delivery leaves it open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ReviewPhase {
    Open,
    Decided(Decision),
    Closed,
}

pub struct ReviewState {
    request: Request,
    caller: Rc<dyn Caller>,
    phase: Cell<ReviewPhase>,
    rounds: RoundFile,
    /// Held through a decision too, so that no edit slips in between composing and clearing.
    draft: Mutex<DraftFile>,
    /// The latest first. There is always one.
    revisions: RefCell<VecDeque<Rc<Revision>>>,
    changing_view: Mutex<()>,
    serial: Cell<u32>,
    is_stale: Cell<bool>,
    notes: Vec<String>,
    pages: RefCell<Vec<Rc<dyn Page>>>,
}

impl ReviewState {
    pub async fn open(request: Request, caller: Rc<dyn Caller>) -> Result<Self> {
        let (saved_in, mut notes) = (saved::directory(&request), request.notes.clone());
        let unusable = |error: Error| {
            error.context(
                "Comments could not be kept, so the review was not opened (SIGNOFF_STATE_DIR sets where they go)",
            )
        };
        let rounds = RoundFile::open(&saved_in, request.session.as_ref(), &mut notes).await.map_err(unusable)?;
        let reading = Rc::new(Reading::take(&request).await?);
        let start = caller.ledger().await.and_then(|ledger| ledger.start);
        let revision =
            Revision::load(1, &request, reading, &load::first_view(&request.subject), &rounds, start.as_ref()).await?;
        if revision.files.is_empty() {
            return Err(no_changes(&revision));
        }
        let mut comments = request.comments.clone();
        comments.iter_mut().filter_map(|comment| comment.anchor.as_mut()).for_each(|anchor| revision.quote(anchor));
        let start = SavedDraft {
            comments,
            viewed: rounds.last.viewed.clone(),
            session: request.session.clone(),
            sending: None,
        };
        let draft = DraftFile::open(&saved_in, start, &*caller, &mut notes).await.map_err(unusable)?;
        caller.unsent(unsent(draft.get())).await;
        Ok(Self {
            request,
            caller,
            phase: Cell::new(ReviewPhase::Open),
            rounds,
            draft: Mutex::new(draft),
            revisions: RefCell::new([Rc::new(revision)].into()),
            changing_view: Mutex::new(()),
            serial: Cell::new(0),
            is_stale: Cell::new(false),
            notes,
            pages: RefCell::default(),
        })
    }

    pub fn revision(&self) -> Rc<Revision> {
        self.revisions.borrow()[0].clone()
    }

    fn ensure_open(&self) -> Result<(), ReviewError> {
        if self.phase.get() == ReviewPhase::Open { Ok(()) } else { Err(ReviewError::AlreadyDecided) }
    }

    pub async fn describe(&self, can_ask: bool) -> api::Review {
        let (request, revision) = (&self.request, self.revision());

        api::Review {
            kind: request.subject.kind(),
            title: request.title(),
            directory: request.directory.clone(),
            revision: revision.number,
            content_id: revision.reading.content_id(),
            files: pace::collect(revision.files.iter().map(|file| file.summary.clone())).await,
            view: revision.loaded.view.clone(),
            diff_types: load::diff_types(&request.subject),
            is_answers: matches!(request.subject, Subject::Answers { .. }),
            can_approve: request.gate || request.subject.kind() != Kind::Document,
            agents: request.agents.clone(),
            post_label: request.post_label.clone(),
            can_ask,
            round: self.rounds.last.number + 1,
            earlier: revision.place_earlier(&self.rounds.last).await,
            draft: self.describe_draft(self.draft.lock().await.get(), &revision).await,
            check: self.check().await,
            notes: [&self.notes[..], &revision.loaded.notes].concat(),
            decided: if let ReviewPhase::Decided(decision) = self.phase.get() { Some(decision) } else { None },
        }
    }

    async fn describe_draft(&self, draft: &SavedDraft, revision: &Revision) -> api::Draft {
        let viewed = revision.files.iter().filter(|file| draft.viewed.get(&file.source.path) == Some(&file.digest));
        api::Draft {
            serial: self.serial.get(),
            comments: revision.place(&draft.comments).await,
            viewed: viewed.map(|file| file.source.path.clone()).collect(),
        }
    }

    /// Shows `view`. The files are read again only to `refresh`.
    pub async fn change_view(&self, view: &ViewOptions, refresh: bool) -> Result<()> {
        let _alone = self.changing_view.lock().await;
        let last = self.revision();
        let reading = if refresh { Rc::new(Reading::take(&self.request).await?) } else { last.reading.clone() };
        let start = self.caller.ledger().await.and_then(|ledger| ledger.start);
        let revision =
            Revision::load(last.number + 1, &self.request, reading, view, &self.rounds, start.as_ref()).await?;

        self.revisions.borrow_mut().push_front(Rc::new(revision));
        self.revisions.borrow_mut().truncate(KEPT_REVISIONS);
        self.broadcast(&PageEvent::Revised { revision: last.number + 1 });
        if refresh {
            self.is_stale.set(false);
        } else if self.is_stale.get() {
            self.broadcast(&PageEvent::Stale);
        }
        Ok(())
    }

    /// Returns once the edit is on disk.
    pub async fn edit(&self, edit: DraftEdit) -> Result<api::Draft> {
        let mut file = self.draft.lock().await;
        self.ensure_open()?;
        let (mut draft, revision) = (file.get().clone(), self.revision());
        match edit {
            DraftEdit::Put { mut comment } => {
                if let Some(anchor) = &mut comment.anchor {
                    // While it is being typed the page may not have the quote yet, and the file may have moved on.
                    let saved = draft
                        .comments
                        .iter()
                        .find(|saved| saved.id == comment.id)
                        .and_then(|saved| saved.anchor.as_ref());
                    let saved = saved.filter(|saved| {
                        (&saved.path, saved.side, saved.lines) == (&anchor.path, anchor.side, anchor.lines)
                    });
                    anchor.quote = anchor.quote.take().or_else(|| saved?.quote.clone());
                    revision.quote(anchor);
                }
                draft.put(*comment);
            }
            DraftEdit::Delete { id } => draft.comments.retain(|comment| comment.id != id),
            DraftEdit::Viewed { path, viewed } => {
                match revision.files.iter().find(|file| viewed && file.source.path == path) {
                    Some(file) => drop(draft.viewed.insert(path, file.digest.clone())),
                    None => drop(draft.viewed.remove(&path)),
                }
            }
        }
        if draft.comments.len() > MAX_COMMENTS.max(file.get().comments.len()) {
            return Err(ReviewError::TooManyComments { limit: MAX_COMMENTS }.into());
        }
        let unsent_before = unsent(file.get());
        file.save(draft).await?;
        self.serial.set(self.serial.get() + 1);
        if unsent(file.get()) != unsent_before {
            self.caller.unsent(unsent(file.get())).await;
        }
        let draft = self.describe_draft(file.get(), &revision).await;
        self.broadcast(&PageEvent::Draft { draft: draft.clone() });
        Ok(draft)
    }

    async fn check(&self) -> Option<CheckSummary> {
        check::summary(self.request.session.as_ref()?, &self.caller.ledger().await?, &self.revision()).await
    }

    /// Sends events to `page`, the present state first, until `gone` resolves.
    pub async fn follow(&self, page: Rc<dyn Page>, gone: impl Future<Output = ()>) {
        self.pages.borrow_mut().push(page.clone());
        let revision = self.revision();
        page.send(&PageEvent::Revised { revision: revision.number });
        page.send(&PageEvent::Draft { draft: self.describe_draft(self.draft.lock().await.get(), &revision).await });
        page.send(&PageEvent::Check { check: self.check().await });
        if self.is_stale.get() {
            page.send(&PageEvent::Stale);
        }
        gone.await;
        self.pages.borrow_mut().retain(|other| !Rc::ptr_eq(other, &page));
    }

    fn broadcast(&self, event: &PageEvent) {
        self.pages.borrow().iter().for_each(|page| page.send(event));
    }

    /// Tells the pages how the review has ended, and ends their streams. Resolves once they have been told.
    pub fn close(&self) -> impl Future + use<> {
        match self.phase.get() {
            ReviewPhase::Open => {
                self.phase.set(ReviewPhase::Closed);
                let reason = match self.request.blocks_session {
                    true => "The agent was interrupted, so it no longer waits for this review.",
                    false => "This review was closed.",
                };
                self.broadcast(&PageEvent::Closed { reason: reason.into() });
            }
            ReviewPhase::Decided(decision) => self.broadcast(&PageEvent::Decided { decision }),
            ReviewPhase::Closed => {}
        }
        futures::future::join_all(self.pages.take().into_iter().map(|page| page.end()))
    }

    /// While a page is open, tells it when the files or the check's verdict change.
    pub async fn watch(self: Rc<Self>) {
        let (mut pause, mut check) = (WATCH_MS, self.check().await);
        loop {
            time::sleep(pause).await;
            if self.pages.borrow().is_empty() {
                continue;
            }
            let (started, revision) = (time::now_ms(), self.revision());
            self.pages.borrow().iter().for_each(|page| page.keep_alive());
            if !self.is_stale.get()
                && let Ok(changes) = revision.reading.changes_on_disk(&self.request).await
                && changes.affect(revision.loaded.view.diff_type)
                && revision.number == self.revision().number
            {
                self.is_stale.set(true);
                self.broadcast(&PageEvent::Stale);
            }
            let latest = self.check().await;
            if latest != check {
                check = latest;
                self.broadcast(&PageEvent::Check { check: check.clone() });
            }
            // Capped, as the machine may have slept in between.
            pause = (time::now_ms().saturating_sub(started) * WATCH_SHARE).clamp(WATCH_MS, 20 * WATCH_MS);
        }
    }
}

fn unsent(draft: &SavedDraft) -> usize {
    draft.comments.iter().filter(|comment| has_words(comment)).count()
}

fn no_changes(revision: &Revision) -> Error {
    let Some(diff_type) = revision.loaded.view.diff_type else { return Error::new("There are no changes to review.") };
    let advice = match diff_type {
        api::DiffType::Uncommitted => {
            "For committed work, add --diff-type session, --diff-type last-commit or --base BRANCH."
        }
        _ => "Try another --diff-type or --base.",
    };
    let sentences = [format!("There are no changes to review ({}).", arguments::name_of(diff_type))];
    Error::new([&sentences[..], &revision.loaded.notes, &[advice.into()]].concat().join(" "))
}
