//! Where a session's files are, and reading them from any process.

use crate::model::{Ledger, SessionId};
use crate::sys::{env, fs, path};
use crate::{Result, storage};

pub fn sessions_directory() -> String {
    path::join(&[&env::state_directory(), "sessions"])
}

/// The directory for a session's ledger and logs.
pub fn session_directory(session: &SessionId) -> String {
    path::join(&[&sessions_directory(), &session.file_name()])
}

pub(super) fn ledger_file(session: &SessionId) -> String {
    path::join(&[&session_directory(session), "ledger.json"])
}

/// The sessions of all projects that have a directory.
pub async fn stored_sessions() -> Result<Vec<SessionId>> {
    Ok(fs::list(&sessions_directory()).await?.into_iter().map(SessionId::from).collect())
}

/// The ledger as it is on disk. Whatever is wrong with the file, it is left as it is.
pub async fn stored_ledger(session: &SessionId) -> Result<Option<Ledger>> {
    storage::peek(&ledger_file(session)).await
}
