//! The sessions that have a review open: what each is doing, and how it is asked.

mod handle;
mod turn;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use async_trait::async_trait;

pub use self::handle::SessionHandle;
use self::turn::AnswerStream;
use super::prompt;
use crate::host::{Event, EventKind, Host, IncomingPrompt, ModelRequest, Plugin};
use crate::model::SessionId;
use crate::review::{Request, Subject};
use crate::util::observable::Observable;

/// What all reviews on one session share.
#[derive(Default)]
struct Activity {
    is_running: bool,
    is_gone: bool,
    /// One for each review that the session waits for in a tool call, with its plan if it has one.
    blockers: Vec<Rc<Option<String>>>,
    /// The question that has the session, from any of its reviews.
    turn: Option<AnswerStream>,
}

pub struct Sessions {
    host: Rc<dyn Host>,
    watched: RefCell<BTreeMap<SessionId, Weak<Observable<Activity>>>>,
}

impl Sessions {
    pub fn new(host: Rc<dyn Host>) -> Self {
        Self { host, watched: RefCell::default() }
    }

    /// A review's place at its session, if it has one. The session is followed for as long as a handle lasts.
    pub fn session_handle(&self, request: &Request) -> Option<SessionHandle> {
        let session = request.session.clone()?;
        let activity = self.activity(&session).unwrap_or_default();
        let mut watched = self.watched.borrow_mut();
        watched.retain(|_, activity| activity.strong_count() > 0);
        watched.insert(session.clone(), Rc::downgrade(&activity));
        let blocker = request.blocks_session.then(|| match &request.subject {
            Subject::Plan { text, .. } => Some(text.clone()),
            _ => None,
        });
        Some(SessionHandle::new(self.host.clone(), session, activity, blocker.map(Rc::new)))
    }

    fn activity(&self, session: &SessionId) -> Option<Rc<Observable<Activity>>> {
        self.watched.borrow().get(session)?.upgrade()
    }
}

#[async_trait(?Send)]
impl Plugin for Sessions {
    fn event(&self, event: &Event) {
        let Some(activity) = self.activity(&event.session) else { return };
        activity.change(|activity| {
            match event.kind {
                EventKind::Started => activity.is_running = true,
                EventKind::Ended(_) | EventKind::Idle => activity.is_running = false,
                EventKind::Deleted => activity.is_gone = true,
                _ => {}
            }
            activity.turn.iter_mut().for_each(|turn| turn.event(&event.kind));
        });
    }

    /// Earlier than the event, and it comes even when events do not.
    async fn prompt(&self, prompt: &mut IncomingPrompt) {
        if let Some(activity) = self.activity(&prompt.session) {
            activity.change(|activity| activity.turn.iter_mut().for_each(|turn| turn.prompted(&prompt.id)));
        }
    }

    /// A model that calls a tool in `generate` gives an empty answer.
    async fn request(&self, request: &mut ModelRequest) {
        if request.is_generate && prompt::is_quick(&request.prompt) {
            request.tools.clear();
        }
    }
}
