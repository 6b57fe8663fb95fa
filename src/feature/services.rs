//! What every feature of one project is given.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::host::Host;
use crate::model::SessionId;
use crate::options::Options;
use crate::session::ledger::Ledgers;

pub struct Services {
    pub host: Rc<dyn Host>,
    pub options: Options,
    pub ledgers: Ledgers,
    /// In memory only, as the URLs are secrets.
    pub open_reviews: RefCell<Vec<OpenReview>>,
    /// The sessions of a pull request's review agents. They are nobody's work: not checked, not handed off.
    pub worker_sessions: RefCell<BTreeSet<SessionId>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenReview {
    pub session: SessionId,
    pub title: String,
    pub url: String,
}

impl Services {
    pub fn new(host: Rc<dyn Host>, options: Options) -> Self {
        let ledgers = Ledgers::new(host.clone());
        Self { host, options, ledgers, open_reviews: RefCell::default(), worker_sessions: RefCell::default() }
    }
}
