//! The ledger: one record per session of what was done, and of each verdict with the tree that it
//! was given on. Features meet here, not in each other.

mod activity;
mod check;
mod tree;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::channel::mpsc;
use futures::lock::Mutex;
use serde::{Deserialize, Serialize};

pub use self::activity::*;
pub use self::check::*;
pub use self::tree::*;
use crate::Result;
use crate::host::{Host, Level};
use crate::model::{Decision, SessionId};
use crate::storage::{self, Loaded, Stored};
use crate::sys::{env, path};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    pub activity: Activity,
    pub plan: Option<Signoff>,
    pub check: CheckRecord,
    /// The last decision on the working tree's diff. A dismissal is none.
    pub review: Option<Signoff>,
    /// How many comments are written but not sent, by the review's title.
    pub unsent: BTreeMap<String, usize>,
}

impl Ledger {
    fn verdicts(&self) -> (&Option<Signoff>, &CheckRecord, &Option<Signoff>, &BTreeMap<String, usize>) {
        (&self.plan, &self.check, &self.review, &self.unsent)
    }
}

impl Stored for Ledger {
    const VERSION: u32 = 1;
}

/// A person's decision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Signoff {
    pub decision: Decision,
    pub at_ms: u64,
    pub comments: usize,
    /// `None` outside a repository.
    pub tree: Option<Tree>,
}

pub fn sessions_directory() -> String {
    path::join(&[&env::state_directory(), "sessions"])
}

/// The directory for a session's ledger and logs.
pub fn session_directory(session: &SessionId) -> String {
    let name: String = session.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    path::join(&[&sessions_directory(), &name])
}

/// Reads a ledger from any process.
pub async fn load(session: &SessionId) -> Result<Loaded<Ledger>> {
    storage::load(&file(session)).await
}

fn file(session: &SessionId) -> String {
    path::join(&[&session_directory(session), "ledger.json"])
}

/// One project's access to ledgers. Nothing is kept in memory, so any number of sessions costs none.
pub struct Ledgers {
    host: Rc<dyn Host>,
    editing: Mutex<()>,
    watchers: RefCell<Vec<mpsc::UnboundedSender<SessionId>>>,
    pub trees: Trees,
}

impl Ledgers {
    pub fn new(host: Rc<dyn Host>) -> Self {
        Self { host, editing: Mutex::new(()), watchers: RefCell::default(), trees: Trees::default() }
    }

    /// The id of each session whose plan, check, review or unsent comments change from now on.
    pub fn changes(&self) -> mpsc::UnboundedReceiver<SessionId> {
        let (sender, receiver) = mpsc::unbounded();
        self.watchers.borrow_mut().push(sender);
        receiver
    }

    /// An empty ledger for a session that has none.
    pub async fn read(&self, session: &SessionId) -> Result<Ledger> {
        self.update(session, |_| ()).await
    }

    /// Edits the ledger, and returns it once it is on disk. Edits are made one at a time.
    pub async fn update(&self, session: &SessionId, edit: impl FnOnce(&mut Ledger)) -> Result<Ledger> {
        let _editing = self.editing.lock().await;
        let before = self.load(session).await?;
        let mut ledger = before.clone();
        edit(&mut ledger);
        if ledger != before {
            storage::save(&file(session), &ledger).await?;
        }
        if ledger.verdicts() != before.verdicts() {
            self.watchers.borrow_mut().retain(|watcher| watcher.unbounded_send(session.clone()).is_ok());
        }
        Ok(ledger)
    }

    async fn load(&self, session: &SessionId) -> Result<Ledger> {
        let mut notices = Vec::new();
        let ledger = load(session).await?.noting(&mut notices);
        for notice in notices {
            self.host.notice(session, Level::Warning, &notice).await;
        }
        Ok(ledger.unwrap_or_default())
    }
}
