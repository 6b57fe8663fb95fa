//! What is kept in memory about this project's sessions. All that must outlive a restart is in the ledger.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::channel::oneshot;
use futures::lock::Mutex;

use super::machine::Machine;
use super::source::Check;
use crate::model::SessionId;
use crate::util::lru::LruMap;

pub struct SessionCheck {
    pub session: SessionId,
    pub machine: RefCell<Machine>,
    /// The check that the agent is being sent back for. Editing the project's files cannot swap it.
    pub failing: RefCell<Option<Check>>,
    /// What the system prompt says about the check, once that has been looked up.
    pub requirement: RefCell<Option<Option<String>>>,
    /// Dropping this cancels the run.
    pub cancel: RefCell<Option<oneshot::Sender<()>>>,
    /// Resolves when the latest run has said all that it has to say.
    pub ended: RefCell<Option<oneshot::Receiver<()>>>,
    /// Held by a run until its processes are gone.
    pub exclusive: Mutex<()>,
    /// A prompt has asked for a run, so its turn waits for that.
    pub awaits_run: Cell<bool>,
    /// The last problem that the user was told of, so that it is not repeated each turn.
    pub reported: RefCell<String>,
}

impl SessionCheck {
    pub fn new(session: &SessionId, machine: Machine) -> Self {
        Self {
            session: session.clone(),
            machine: RefCell::new(machine),
            failing: RefCell::default(),
            requirement: RefCell::default(),
            cancel: RefCell::default(),
            ended: RefCell::default(),
            exclusive: Mutex::new(()),
            awaits_run: Cell::default(),
            reported: RefCell::default(),
        }
    }

    /// Whether the agent is being told of a check.
    pub fn has_check(&self) -> bool {
        matches!(*self.requirement.borrow(), Some(Some(_)))
    }

    pub fn is_checking(&self) -> bool {
        self.has_check() && self.machine.borrow().running().is_some()
    }

    pub async fn run_ended(&self) {
        if let Some(ended) = self.ended.take() {
            let _ = ended.await;
        }
    }
}

#[derive(Default)]
pub struct SessionChecks(RefCell<LruMap<Rc<SessionCheck>>>);

impl SessionChecks {
    pub fn get(&self, session: &SessionId) -> Option<Rc<SessionCheck>> {
        self.0.borrow_mut().get(session).cloned()
    }

    /// Returns the session's earlier state if it has one.
    pub fn add(&self, state: SessionCheck) -> Rc<SessionCheck> {
        self.get(&state.session).unwrap_or_else(|| {
            let state = Rc::new(state);
            self.0.borrow_mut().insert_sparing(&state.session, state.clone(), |other| Rc::strong_count(other) > 1);
            state
        })
    }

    pub fn remove(&self, session: &SessionId) -> Option<Rc<SessionCheck>> {
        self.0.borrow_mut().remove(session)
    }

    pub fn remove_all(&self) -> Vec<Rc<SessionCheck>> {
        self.0.take().iter().map(|(_, state)| state.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::machine::Limits;
    use crate::util::lru::LIMIT;

    #[test]
    fn quiet_sessions_are_forgotten_and_those_in_use_are_not() {
        let states = SessionChecks::default();
        let limits = Limits { max_retries: 0, stall_limit: 0 };
        let add = |session: &str| states.add(SessionCheck::new(&session.into(), Machine::new(limits)));
        let _held = add("running");
        add("quiet");
        add("active");
        for number in 0..2 * LIMIT {
            assert!(states.get(&"active".into()).is_some());
            add(&number.to_string());
        }
        assert!(states.get(&"running".into()).is_some() && states.get(&"quiet".into()).is_none());
        assert_eq!(states.remove_all().len(), LIMIT);
    }
}
