//! Reviews on behalf of a session: shows the address, delivers the decision, and keeps the ledger.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use futures::channel::oneshot;
use futures::future::{Either, FutureExt, Shared, select};

use super::announce::{announce, open_browser};
use super::api::AgentChoice;
use super::request::{Caller, Outcome, Request, Sending, Subject, Viewer};
use super::saved;
use crate::feature::{OpenReview, Services};
use crate::host::{Delivery, Level, Message, Origin, Plugin, Prompt};
use crate::model::{Decision, SessionId};
use crate::session::ledger::{Ledger, Signoff};
use crate::sys::{log, path, time};
use crate::util::text::digest;
use crate::{Error, ErrorKind, Result};

/// How long a person is kept waiting for git, or for an earlier decision.
const TIMEOUT_MS: u64 = 3000;

/// Where a decision goes.
#[async_trait(?Send)]
pub trait Recipient {
    /// As [`Caller::deliver`].
    async fn deliver(&self, outcome: &Outcome) -> Result<Vec<String>>;
}

pub struct ReviewRegistry {
    services: Rc<Services>,
    viewer: Rc<dyn Viewer>,
    open: RefCell<Vec<Rc<SessionReview>>>,
}

impl ReviewRegistry {
    pub fn new(services: Rc<Services>, viewer: Rc<dyn Viewer>) -> Self {
        Self { services, viewer, open: RefCell::default() }
    }

    /// A request for `subject` in the session's directory, with the host's agents and the configured port.
    pub async fn request(&self, session: &SessionId, subject: Subject) -> Result<Request> {
        let directory = self.services.host.session(session).await?.directory;
        Ok(self.for_session(session, Request::new(subject, &directory)).await)
    }

    pub(super) async fn for_session(&self, session: &SessionId, mut request: Request) -> Request {
        match self.services.host.agents().await {
            Ok(agents) => {
                let offered = agents.into_iter().filter(|agent| !agent.hidden && !agent.subagent_only);
                request.agents =
                    offered.map(|agent| AgentChoice { name: agent.name, description: agent.description }).collect();
            }
            Err(error) => request.notes.push(format!("{error}. No other agent can be picked.")),
        }
        request.session = Some(session.clone());
        request.port = self.services.options.review.as_ref().map_or(0, |review| review.port);
        request
    }

    /// Returns once a decision has been delivered. Dropping the future closes the review.
    pub async fn show(&self, request: Request, recipient: Rc<dyn Recipient>) -> Result<Outcome> {
        self.close_replaced(&request).await;
        let (close, closing) = oneshot::channel();
        let (_until_ended, ended) = oneshot::channel();
        let review = Rc::new(SessionReview {
            session: request.session.clone().unwrap_or_default(),
            is_deciding: Cell::new(false),
            ended: ended.shared(),
            close: Cell::new(Some(close)),
            services: self.services.clone(),
            request: request.clone(),
            recipient,
            url: RefCell::default(),
        });
        self.open.borrow_mut().push(review.clone());
        let _listed = Registration { reviews: self, review: &review };
        match select(self.viewer.show(request, review.clone()), closing).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right((_, review)) => {
                drop(review);
                Err(Error::new("A later review has taken this one's place. Its comments are kept.")
                    .with_kind(ErrorKind::Replaced))
            }
        }
    }

    /// Closes the session's earlier review of the same thing, and those of deleted sessions. Left open in a tab
    /// that is long gone, they would keep their comments and their port from the new one.
    async fn close_replaced(&self, request: &Request) {
        let others: Vec<Rc<SessionReview>> =
            self.open.borrow().iter().filter(|open| !open.request.blocks_session).cloned().collect();
        for other in others {
            let is_same = other.request.session == request.session
                && saved::directory(&other.request) == saved::directory(request);
            if is_same
                || self
                    .services
                    .host
                    .session(other.session())
                    .await
                    .is_err_and(|error| error.is(ErrorKind::SessionGone))
            {
                if other.is_deciding.get() {
                    time::timeout(TIMEOUT_MS, other.ended.clone()).await;
                }
                other.close.take();
                let _ = other.ended.clone().await;
            }
        }
    }

    /// If this very review is open already, shows it again and returns true.
    pub(super) async fn show_again(&self, request: &Request) -> bool {
        let is_same = |open: &&Rc<SessionReview>| {
            (&open.request.session, &open.request.subject, open.request.gate)
                == (&request.session, &request.subject, request.gate)
        };
        let Some(review) = self.open.borrow().iter().find(is_same).cloned() else { return false };
        let url = review.url.borrow().clone();
        if let Some(url) = url {
            review.tell(&format!("{} is still open: {url}", request.title())).await;
            open_browser(&url);
        }
        true
    }

    /// Sends feedback to the session's agent, or to the one that the reviewer picked.
    pub fn agent(&self, session: &SessionId) -> Rc<dyn Recipient> {
        Rc::new(AgentRecipient { services: self.services.clone(), session: session.clone() })
    }
}

#[async_trait(?Send)]
impl Plugin for ReviewRegistry {
    /// A decision that is on its way gets to finish.
    async fn shutdown(&self) {
        let deciding = || self.open.borrow().iter().find(|open| open.is_deciding.get()).map(|open| open.ended.clone());
        while let Some(ended) = deciding() {
            let _ = ended.await;
        }
    }
}

/// Takes a review off the lists, however it ends.
struct Registration<'a> {
    reviews: &'a ReviewRegistry,
    review: &'a Rc<SessionReview>,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.reviews.open.borrow_mut().retain(|open| !Rc::ptr_eq(open, self.review));
        self.reviews
            .services
            .open_reviews
            .borrow_mut()
            .retain(|open| Some(&open.url) != self.review.url.borrow().as_ref());
    }
}

struct SessionReview {
    session: SessionId,
    services: Rc<Services>,
    request: Request,
    recipient: Rc<dyn Recipient>,
    url: RefCell<Option<String>>,
    /// Dropping this closes the review.
    close: Cell<Option<oneshot::Sender<()>>>,
    is_deciding: Cell<bool>,
    /// Resolves once the review has let go of its draft and its port.
    ended: Shared<oneshot::Receiver<()>>,
}

impl SessionReview {
    fn session(&self) -> &SessionId {
        &self.session
    }

    async fn tell(&self, text: &str) {
        match self.request.blocks_session {
            true => self.services.host.notice_before_step(self.session(), text).await,
            false => self.services.host.notice(self.session(), Level::Info, text).await,
        }
    }

    /// What the ledger calls this review's unsent comments.
    fn draft_name(&self) -> String {
        match &self.request.subject {
            Subject::Files { paths } => {
                let names: Vec<String> = paths.iter().map(|path| path::file_name(path)).collect();
                format!("{} of {}", self.request.title(), names.join(", "))
            }
            _ => self.request.title(),
        }
    }

    async fn record(&self, session: &SessionId, edit: impl FnOnce(&mut Ledger)) {
        if let Err(error) = self.services.ledgers.update(session, edit).await {
            log::warn(format!("A review could not be entered in the ledger: {error}"));
        }
    }
}

#[async_trait(?Send)]
impl Caller for SessionReview {
    async fn ready(&self, url: &str, port: u16) {
        self.url.replace(Some(url.into()));
        let open = OpenReview { session: self.session().clone(), title: self.request.title(), url: url.into() };
        self.services.open_reviews.borrow_mut().push(open);
        self.tell(&format!("{}: {url}", self.request.title())).await;
        announce(url, port).await;
    }

    async fn deliver(&self, outcome: &Outcome) -> Result<Vec<String>> {
        self.is_deciding.set(true);
        let notes = self.recipient.deliver(outcome).await.inspect_err(|_| self.is_deciding.set(false))?;
        let signoff = |tree| {
            Some(Signoff { decision: outcome.decision, at_ms: time::now_ms(), comments: outcome.comments.len(), tree })
        };
        match &self.request.subject {
            _ if outcome.decision == Decision::Dismissed => {}
            Subject::Changes { .. } if outcome.tree.is_some() => {
                self.record(self.session(), |ledger| ledger.review = signoff(outcome.tree.clone())).await
            }
            Subject::Plan { .. } => {
                let trees = &self.services.ledgers.trees;
                trees.invalidate();
                let snapshot = time::timeout(TIMEOUT_MS, trees.current(&self.request.directory)).await;
                let tree = snapshot.and_then(Result::ok).map(|snapshot| snapshot.tree.clone());
                self.record(self.session(), |ledger| ledger.plan = signoff(tree)).await;
            }
            _ => {}
        }
        Ok(notes)
    }

    async fn take_over(&self, session: &SessionId, sending: Option<&Sending>) -> bool {
        if session != self.session() {
            self.record(session, |ledger| ledger.unsent.retain(|name, _| *name != self.draft_name())).await;
        }
        let Some(sending) = sending else { return false };
        let is_it = |message: &Message| {
            Origin::of(&message.id) == Some(Origin::Feedback)
                && message.created_ms >= sending.at_ms
                && digest(&message.text) == sending.digest
        };
        self.services.host.messages(session).await.is_ok_and(|messages| messages.iter().any(is_it))
    }

    async fn unsent(&self, count: usize) {
        self.record(self.session(), |ledger| {
            ledger.unsent.insert(self.draft_name(), count);
            ledger.unsent.retain(|_, count| *count > 0);
        })
        .await;
    }
}

struct AgentRecipient {
    services: Rc<Services>,
    session: SessionId,
}

#[async_trait(?Send)]
impl Recipient for AgentRecipient {
    async fn deliver(&self, outcome: &Outcome) -> Result<Vec<String>> {
        let (host, session) = (&self.services.host, &self.session);
        let notes = Vec::from_iter(switch_agent(&self.services, session, outcome).await);
        if !outcome.feedback.is_empty() {
            // Never the command's own mode: that was chosen minutes ago, for whatever ran then.
            host.prompt(Prompt::new(session, Origin::Feedback, &outcome.feedback, Delivery::Queue)).await.map_err(
                |error| {
                    if error.is(ErrorKind::SessionGone) {
                        Error::new("The session has been deleted.")
                    } else {
                        error.context("OpenCode did not take the feedback")
                    }
                },
            )?;
        }
        Ok(notes)
    }
}

/// Switches to the agent that the reviewer picked. A failure is only a warning, which is returned.
pub async fn switch_agent(services: &Services, session: &SessionId, outcome: &Outcome) -> Option<String> {
    let name = outcome.agent.as_ref()?;
    let switch = async {
        let agents = services.host.agents().await?;
        let agent = agents.iter().find(|agent| agent.name == *name && !agent.subagent_only);
        services.host.switch_agent(session, agent.ok_or_else(|| Error::new("there is no such primary agent"))?).await
    };
    let warning = format!("Could not switch to the agent `{name}`: {}. The decision stands.", switch.await.err()?);
    services.host.notice(session, Level::Warning, &warning).await;
    Some(warning)
}
