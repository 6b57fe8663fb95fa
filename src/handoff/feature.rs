//! The handoff as the host sees it: events, hooks and the command all become jobs for the [`HandoffWorker`].

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use futures::channel::{mpsc, oneshot};
use futures::future::Shared;
use futures::{FutureExt, StreamExt, stream};

use super::deadline::Deadline;
use super::header::is_session_id;
use super::observe::{Observed, Observer};
use super::queue::{HandoffJob, HandoffTask};
use super::worker::HandoffWorker;
use crate::feature::Services;
use crate::host::{CommandCall, Event, EventKind, Level, ModelRequest, Plugin};
use crate::model::SessionId;
use crate::options::HandoffOptions;
use crate::session::ledger::{Fact, Stage};
use crate::sys::{task, time};
use crate::util::lru::LruMap;
use crate::{Error, Result};

/// A request to the model goes without its briefing after this.
const BRIEFING_TIMEOUT_MS: u64 = 6000;
const USAGE: &str =
    "Use /signoff-handoff to write the handoff now, or /signoff-handoff resume [SESSION] to bring one in.";

pub struct HandoffFeature {
    services: Rc<Services>,
    jobs: mpsc::UnboundedSender<HandoffJob>,
    observers: RefCell<LruMap<Observer>>,
    /// Only a session's first request waits for the worker, which may be held up by a slow git.
    briefings: RefCell<LruMap<Shared<oneshot::Receiver<Option<String>>>>>,
    until_shutdown: RefCell<Option<oneshot::Sender<()>>>,
    _worker: task::Task,
}

impl HandoffFeature {
    pub fn new(services: Rc<Services>, options: HandoffOptions) -> Self {
        let ((jobs, queue), (deadline, open)) = (mpsc::unbounded(), Deadline::new());
        let refreshes = services.ledgers.changes().map(|session| HandoffJob { session, task: HandoffTask::Refresh });
        let worker = task::Task::spawn(
            HandoffWorker::new(services.clone(), options, deadline).work(stream::select(queue, refreshes)),
        );
        Self {
            services,
            jobs,
            observers: RefCell::default(),
            briefings: RefCell::default(),
            until_shutdown: RefCell::new(Some(open)),
            _worker: worker,
        }
    }

    fn send(&self, session: &SessionId, task: HandoffTask) {
        // The worker lives as long as we do.
        let _ = self.jobs.unbounded_send(HandoffJob { session: session.clone(), task });
    }

    async fn ask<T>(&self, session: &SessionId, task: impl FnOnce(oneshot::Sender<T>) -> HandoffTask) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.send(session, task(answer));
        answered.await.map_err(|_| Error::new("signoff is shutting down."))
    }

    /// Returns once all that has happened so far is on disk.
    pub async fn settle(&self) {
        let _ = self.ask(&SessionId::default(), HandoffTask::Settle).await;
    }

    async fn run(&self, CommandCall { session, arguments, .. }: &CommandCall) -> Result<()> {
        let notice = match parse(arguments)? {
            HandoffCommand::Write => self.ask(session, HandoffTask::WriteNow).await??,
            HandoffCommand::Resume(wanted) => self.ask(session, |answer| HandoffTask::Resume(wanted, answer)).await??,
        };
        self.briefings.borrow_mut().remove(session);
        self.services.host.notice(session, Level::Info, &notice).await;
        Ok(())
    }
}

#[async_trait(?Send)]
impl Plugin for HandoffFeature {
    async fn command(&self, call: &CommandCall) -> Option<Result<()>> {
        if call.name == "signoff-handoff" { Some(self.run(call).await) } else { None }
    }

    fn event(&self, Event { session, kind }: &Event) {
        if matches!(kind, EventKind::TextDelta { .. }) || self.services.worker_sessions.borrow().contains(session) {
            return;
        }
        let mut observers = self.observers.borrow_mut();
        if *kind == EventKind::Deleted {
            observers.remove(session);
            self.briefings.borrow_mut().remove(session);
            return self.send(session, HandoffTask::Archive);
        }
        if *kind == EventKind::Started {
            self.send(session, HandoffTask::Start);
        }
        if observers.get(session).is_none() {
            observers.insert(session, Observer::default());
        }
        let observed = observers.get(session).map(|observer| observer.observe(kind)).unwrap_or_default();
        if observed != Observed::default() {
            self.send(session, HandoffTask::Record(observed));
        }
    }

    async fn request(&self, request: &mut ModelRequest) {
        let known = self.briefings.borrow_mut().get(&request.session).cloned();
        let briefing = match known {
            Some(briefing) => briefing.now_or_never(),
            None => {
                let (answer, answered) = oneshot::channel();
                let briefing = answered.shared();
                self.briefings.borrow_mut().insert(&request.session, briefing.clone());
                self.send(&request.session, HandoffTask::Brief(answer));
                time::timeout(BRIEFING_TIMEOUT_MS, briefing).await
            }
        };
        request.system.extend(briefing.and_then(Result::ok).flatten());
    }

    async fn shutdown(&self) {
        self.until_shutdown.take();
        let observers = self.observers.take();
        // The host will not tell us how these turns end.
        for (session, _) in observers.iter().filter(|(_, observer)| observer.is_working()) {
            let facts = vec![Fact::Ended(Stage::Interrupted)];
            self.send(
                &session.as_str().into(),
                HandoffTask::Record(Observed { facts, needs_recall: false, ends_turn: true }),
            );
        }
        self.settle().await;
    }
}

#[derive(Debug, PartialEq)]
enum HandoffCommand {
    Write,
    Resume(Option<String>),
}

fn parse(arguments: &str) -> Result<HandoffCommand> {
    match arguments.split_whitespace().collect::<Vec<_>>()[..] {
        [] => Ok(HandoffCommand::Write),
        ["resume"] => Ok(HandoffCommand::Resume(None)),
        ["resume", session] if is_session_id(session) => Ok(HandoffCommand::Resume(Some(session.into()))),
        ["resume", ..] => {
            Err(Error::usage("`resume` takes one session id, from a handoff's `session:` line, or none."))
        }
        _ => Err(Error::usage(USAGE)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_takes_nothing_or_resume() {
        assert_eq!(parse(" "), Ok(HandoffCommand::Write));
        assert_eq!(parse("resume\n"), Ok(HandoffCommand::Resume(None)));
        assert_eq!(parse("resume ses_1a"), Ok(HandoffCommand::Resume(Some("ses_1a".into()))));
        for wrong in ["resum", "resume ../x", "resume a b"] {
            assert!(parse(wrong).unwrap_err().is(crate::ErrorKind::Usage), "{wrong}");
        }
    }
}
