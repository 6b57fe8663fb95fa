//! What a session is doing at this moment, for those that put a question to it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use super::answer::AnswerStream;
use crate::host::{Event, EventKind};
use crate::model::SessionId;
use crate::util::observable::Observable;

/// What all reviews on one session share.
#[derive(Default)]
pub struct Presence {
    pub is_running: bool,
    pub is_gone: bool,
    /// One for each review that the session waits for in a tool call, with its plan if it has one.
    pub blockers: Vec<Rc<Option<String>>>,
    /// The answer to the question that has the session, from any of its reviews.
    pub turn: Option<AnswerStream>,
}

/// A session is followed for as long as someone holds its presence.
#[derive(Default)]
pub(super) struct Presences(RefCell<BTreeMap<SessionId, Weak<Observable<Presence>>>>);

impl Presences {
    pub fn follow(&self, session: &SessionId) -> Rc<Observable<Presence>> {
        let presence = self.get(session).unwrap_or_default();
        let mut followed = self.0.borrow_mut();
        followed.retain(|_, presence| presence.strong_count() > 0);
        followed.insert(session.clone(), Rc::downgrade(&presence));
        presence
    }

    fn get(&self, session: &SessionId) -> Option<Rc<Observable<Presence>>> {
        self.0.borrow().get(session)?.upgrade()
    }

    pub fn event(&self, event: &Event) {
        let Some(presence) = self.get(&event.session) else { return };
        presence.change(|presence| {
            match event.kind {
                EventKind::Started => presence.is_running = true,
                EventKind::Ended(_) | EventKind::Idle => presence.is_running = false,
                EventKind::Deleted => presence.is_gone = true,
                _ => {}
            }
            if let Some(turn) = &mut presence.turn {
                turn.event(&event.kind);
            }
        });
    }

    /// From the prompt hook, which is earlier than the event, and comes even when events do not.
    pub fn prompted(&self, session: &SessionId, id: &str) {
        if let Some(presence) = self.get(session) {
            presence.change(|presence| presence.turn.iter_mut().for_each(|turn| turn.prompted(id)));
        }
    }
}
