//! An open review: its files, its draft, and the pages that are watching.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::channel::oneshot;
use futures::lock::Mutex;

use crate::model::Decision;
use crate::review::api::{self, CheckSummary, DraftEdit, Kind, PageEvent, ViewOptions};
use crate::review::feedback::has_words;
use crate::review::request::{Caller, Extension, Outcome, Request, Subject};
use crate::review::revision::Revision;
use crate::review::saved::{self, DraftFile, RoundFile, SavedDraft};
use crate::review::{arguments, load};
use crate::session::ledger;
use crate::storage::Loaded;
use crate::sys::{pace, path, server, time};
use crate::{Error, ErrorKind, Result};

const MAX_COMMENTS: usize = 2000;
const WATCH_MS: u64 = 1500;
/// In a large repository, looking for changes takes at most one part in this many of the time.
const WATCH_SHARE: u64 = 20;

pub struct ReviewState {
    pub request: Request,
    pub caller: Rc<dyn Caller>,
    pub extension: Option<Rc<dyn Extension>>,

    pub rounds: RoundFile,
    /// Held through a decision too, so that no edit slips in between composing and clearing.
    pub draft: Mutex<DraftFile>,
    pub decided: Cell<Option<Decision>>,
    pub finish: Cell<Option<oneshot::Sender<Outcome>>>,
    revision: RefCell<Rc<Revision>>,
    rereading: Mutex<()>,
    serial: Cell<u32>,
    is_stale: Cell<bool>,
    notes: Vec<String>,
    pages: RefCell<Vec<Rc<server::HttpRequest>>>,
}

impl ReviewState {
    pub async fn new(
        request: Request,
        caller: Rc<dyn Caller>,
        extension: Option<Rc<dyn Extension>>,
        finish: oneshot::Sender<Outcome>,
    ) -> Result<Self> {
        let (saved_in, mut notes) = (saved::directory(&request), request.notes.clone());
        let unusable = |error: Error| {
            error.context(
                "Comments could not be kept, so the review was not opened (SIGNOFF_STATE_DIR sets where they go)",
            )
        };
        let rounds = RoundFile::open(&saved_in, request.session.as_ref(), &mut notes).await.map_err(unusable)?;
        let revision = Revision::read(1, &request, &load::first_view(&request.subject), &rounds).await?;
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
            extension,
            rounds,
            draft: Mutex::new(draft),
            decided: Cell::new(None),
            finish: Cell::new(Some(finish)),
            revision: RefCell::new(Rc::new(revision)),
            rereading: Mutex::new(()),
            serial: Cell::new(0),
            is_stale: Cell::new(false),
            notes,
            pages: RefCell::default(),
        })
    }

    pub fn revision(&self) -> Rc<Revision> {
        self.revision.borrow().clone()
    }

    pub fn ensure_undecided(&self) -> Result<()> {
        self.decided
            .get()
            .map_or(Ok(()), |_| Err(Error::new("This review has already been decided.").with_kind(ErrorKind::Conflict)))
    }

    pub async fn describe(&self) -> api::Review {
        let (request, revision) = (&self.request, self.revision());

        api::Review {
            kind: request.subject.kind(),
            title: request.title(),
            directory: request.directory.clone(),
            revision: revision.number,
            files: pace::collect(revision.files.iter().map(|file| file.summary.clone())).await,
            view: revision.loaded.view.clone(),
            diff_types: load::diff_types(&request.subject),
            is_answers: matches!(request.subject, Subject::Answers { .. }),
            can_approve: request.gate || request.subject.kind() != Kind::Document,
            agents: request.agents.clone(),
            post_label: request.post_label.clone(),
            can_ask: self.extension.as_ref().is_some_and(|extension| extension.can_ask()),
            round: self.rounds.last.number + 1,
            earlier: revision.place_earlier(&self.rounds.last).await,
            draft: self.describe_draft(self.draft.lock().await.get(), &revision).await,
            check: self.check().await,
            notes: [&self.notes[..], &revision.loaded.notes].concat(),
            decided: self.decided.get(),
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

    pub async fn reread(&self, view: &ViewOptions) -> Result<()> {
        let _alone = self.rereading.lock().await;
        let revision = Revision::read(self.revision().number + 1, &self.request, view, &self.rounds).await?;
        let event = PageEvent::Revised { revision: revision.number };
        self.revision.replace(Rc::new(revision));
        self.is_stale.set(false);
        self.broadcast(&event);
        Ok(())
    }

    /// Returns once the edit is on disk.
    pub async fn edit(&self, edit: DraftEdit) -> Result<api::Draft> {
        let mut file = self.draft.lock().await;
        self.ensure_undecided()?;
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
            return Err(Error::usage(format!("A review holds up to {MAX_COMMENTS} comments. Send these first.")));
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

    /// The session's check verdict, set against the code that is shown.
    async fn check(&self) -> Option<CheckSummary> {
        let revision = self.revision();
        let snapshot = revision.loaded.snapshot.as_ref().filter(|_| self.is_agents_repository(&revision))?;
        let Loaded::Found(ledger) = ledger::load(self.request.session.as_ref()?).await.ok()? else { return None };
        let verdict = ledger.check.verdict?;
        let stale = match &verdict.tree {
            Some(tree) => !snapshot.changed_since(tree).await.is_ok_and(|changed| changed.is_empty()),
            None => true,
        };
        Some(CheckSummary {
            command: verdict.command,
            passed: verdict.passed,
            stale,
            output: verdict.output,
            warnings: verdict.warnings,
        })
    }

    pub fn is_agents_repository(&self, revision: &Revision) -> bool {
        revision.loaded.foreign_root.as_ref().is_none_or(|root| path::inside(root, &self.request.directory).is_some())
    }

    /// Sends events to a page until it goes.
    pub async fn follow(&self, page: server::HttpRequest) {
        let page = Rc::new(page);
        page.start_events();
        self.pages.borrow_mut().push(page.clone());
        // The present state first: the page may have missed events while it was connecting.
        let revision = self.revision();
        page.send_event(&PageEvent::Revised { revision: revision.number });
        page.send_event(&PageEvent::Draft {
            draft: self.describe_draft(self.draft.lock().await.get(), &revision).await,
        });
        page.send_event(&PageEvent::Check { check: self.check().await });
        if self.is_stale.get() {
            page.send_event(&PageEvent::Stale);
        }
        page.closed().await;
        self.pages.borrow_mut().retain(|other| !Rc::ptr_eq(other, &page));
    }

    pub fn broadcast(&self, event: &PageEvent) {
        self.pages.borrow().iter().for_each(|page| page.send_event(event));
    }

    /// Ends every page's stream, and returns when they have been told.
    pub fn end_streams(&self) -> impl Future + use<> {
        futures::future::join_all(self.pages.take().into_iter().map(|page| {
            page.end();
            page.closed()
        }))
    }

    pub fn tell_pages_it_closed(&self) {
        if self.decided.get().is_none() {
            let reason = if self.request.blocks_session {
                "The agent was interrupted, so it no longer waits for this review."
            } else {
                "This review was closed."
            };
            self.broadcast(&PageEvent::Closed { reason: reason.into() });
        }
        drop(self.end_streams());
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
                && load::stamp(&self.request.subject, &revision.loaded.view)
                    .await
                    .is_ok_and(|stamp| stamp != revision.loaded.stamp)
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
        api::DiffType::Uncommitted => "For committed work, add --diff-type last-commit or --base BRANCH.",
        _ => "Try another --diff-type or --base.",
    };
    let sentences = [format!("There are no changes to review ({}).", arguments::name_of(diff_type))];
    Error::new([&sentences[..], &revision.loaded.notes, &[advice.into()]].concat().join(" "))
}
