//! Puts facts into the right ledger: a subagent's into its main session's, another project's into none.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::deadline::Deadline;
use super::observe::{self, Recall};
use crate::feature::Services;
use crate::host::Session;
use crate::model::SessionId;
use crate::session::ledger::{Activity, Fact, Ledger};
use crate::sys::{log, pace, path, time};
use crate::util::concurrent::within;
use crate::util::lru::LruMap;
use crate::{Error, Result};

/// Subagents can start subagents, but not for ever.
const MAX_DEPTH: usize = 16;
const HOST_TIMEOUT_MS: u64 = 5000;

/// Where a session of this project stands.
#[derive(Clone)]
pub struct Place {
    /// The main session, which may be the session itself.
    pub main: Session,
    /// What the session's relative paths start from.
    directory: String,
}

pub struct Recorder {
    services: Rc<Services>,
    deadline: Deadline,
    /// `None` for a session that is not this project's.
    places: LruMap<Option<Place>>,
    /// What the disk would not take. It is tried again with the next fact, and handoffs are written from it.
    unsaved: BTreeMap<SessionId, (Activity, Error)>,
}

impl Recorder {
    const MAX_UNSAVED: usize = 32;

    pub fn new(services: Rc<Services>, deadline: Deadline) -> Self {
        Self { services, deadline, places: LruMap::default(), unsaved: BTreeMap::new() }
    }

    /// `None` for another project's session, or a review agent's.
    pub async fn place(&mut self, session: &SessionId) -> Option<Place> {
        if self.places.get(session).is_none() {
            self.look_up(session).await;
        }
        let place = self.places.get(session)?.clone()?;
        let workers = self.services.worker_sessions.borrow();
        (!workers.contains(session) && !workers.contains(&place.main.id)).then_some(place)
    }

    /// Asks the host again, as sessions can be moved. If it does not answer, what was known stays.
    pub async fn look_up(&mut self, session: &SessionId) {
        let host = &self.services.host;
        let climb = async {
            let mut main = host.session(session).await?;
            let directory = main.directory.clone();
            for _ in 0..MAX_DEPTH {
                let is_worker = self.services.worker_sessions.borrow().contains(&main.id);
                match &main.parent {
                    _ if is_worker => break,
                    Some(parent) => main = host.session(parent).await?,
                    None => return Ok((main.directory == host.directory()).then_some(Place { main, directory })),
                }
            }
            Result::<_>::Ok(None)
        };
        if let Some(Ok(place)) = within(self.deadline.for_ms(HOST_TIMEOUT_MS), climb).await {
            self.places.insert(session, place);
        }
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.places.remove(session);
        self.unsaved.remove(session);
    }

    /// Records what `session` did, and returns its main session's ledger.
    pub async fn record(
        &mut self,
        session: &SessionId,
        place: &Place,
        mut facts: Vec<Fact>,
        needs_recall: bool,
    ) -> Ledger {
        let main = &place.main;
        if *session != main.id {
            facts.retain(|fact| matches!(fact, Fact::Edited(_) | Fact::Ran(_)));
        }
        let known = self.read(&main.id).await;
        let is_first_sight = known.activity.directory.is_empty();
        if facts.is_empty() && !is_first_sight && !needs_recall {
            return known;
        }
        let mut activity = known.activity;
        if is_first_sight || needs_recall && *session == main.id {
            self.recall(main, &mut activity).await;
        }
        if is_first_sight || facts.iter().any(|fact| !matches!(fact, Fact::Titled(_) | Fact::Used(_))) {
            activity.updated_ms = time::now_ms();
        }
        activity.directory.clone_from(&main.directory);
        for fact in facts {
            activity.apply(localised(fact, &place.directory, &main.directory));
            pace::yield_if_due().await;
        }
        self.store(&main.id, activity).await
    }

    /// Fills in what happened while we were not watching, such as before the plugin was installed.
    async fn recall(&self, main: &Session, activity: &mut Activity) {
        activity.usage = main.usage;
        main.title.as_deref().and_then(observe::titled).into_iter().for_each(|fact| activity.apply(fact));
        let messages = match within(self.deadline.for_ms(HOST_TIMEOUT_MS), self.services.host.messages(&main.id)).await
        {
            Some(Ok(messages)) => messages,
            Some(Err(error)) => return log::warn(error.context("A session's earlier work could not be read")),
            None => return,
        };
        let mut recall = Recall::default();
        for message in &messages {
            for fact in recall.read(message) {
                activity.apply(localised(fact, &main.directory, &main.directory));
            }
            pace::yield_if_due().await;
        }
        recall.finish().for_each(|fact| activity.apply(fact));
        // Freeing a long transcript at once would hold the thread too.
        for message in messages {
            drop(message);
            pace::yield_if_due().await;
        }
    }

    pub async fn read(&self, session: &SessionId) -> Ledger {
        let unread = |_| Ledger { activity: Activity { is_partial: true, ..Activity::default() }, ..Ledger::default() };
        let mut ledger = self.services.ledgers.read(session).await.unwrap_or_else(unread);
        if let Some((activity, _)) = self.unsaved.get(session) {
            ledger.activity.advance_to(activity.clone());
        }
        ledger
    }

    /// Only the recorder changes a ledger's activity, so the whole of it can be replaced, if it was read.
    pub async fn store(&mut self, session: &SessionId, activity: Activity) -> Ledger {
        match self.services.ledgers.update(session, |ledger| ledger.activity.advance_to(activity.clone())).await {
            Ok(ledger) => {
                self.unsaved.remove(session);
                ledger
            }
            Err(error) => {
                if self.unsaved.len() >= Self::MAX_UNSAVED {
                    self.unsaved.pop_first();
                }
                self.unsaved.insert(session.clone(), (activity, error));
                self.read(session).await
            }
        }
    }

    /// Why the session's ledger is not on disk.
    pub fn failure(&self, session: &SessionId) -> Option<Error> {
        self.unsaved.get(session).map(|(_, error)| error.clone())
    }
}

/// `fact` with its path relative to `project` if it lies inside, and absolute if not.
fn localised(fact: Fact, base: &str, project: &str) -> Fact {
    let local = |file: String| {
        let absolute = path::resolve(base, &file);
        path::inside(project, &absolute).unwrap_or(absolute)
    };
    match fact {
        Fact::Edited(file) => Fact::Edited(local(file)),
        Fact::Read(file) => Fact::Read(local(file)),
        other => other,
    }
}
