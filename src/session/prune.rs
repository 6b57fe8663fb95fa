//! Removes the files of sessions that have been left alone, but never a ledger that counts unsent comments.

use serde_json::Value;

use super::files::sessions_directory;
use super::live;
use crate::model::Ledger;
use crate::storage::Stored;
use crate::storage::prune::{files, is_old, is_past};
use crate::sys::{fs, path};

const LEDGER: &str = "ledger.json";
const MAX_LEDGER_BYTES: usize = 64 << 20;

pub async fn sessions() {
    // What crashes have left.
    files(&live::directory(), |_| true).await;
    files(&crate::storage::Lock::directory(), |_| true).await;

    for session in fs::list(&sessions_directory()).await.unwrap_or_default() {
        prune_session(&path::join(&[&sessions_directory(), &session])).await;
    }
}

/// A session's files go together, once none of them is in use.
async fn prune_session(directory: &str) {
    let ledger = path::join(&[directory, LEDGER]);
    // Most sessions cost only this one look.
    match fs::link_metadata(&ledger).await {
        Ok(found) if !is_past(found) => return,
        Err(_) if !path::file_name(directory).starts_with("ses_") => return,
        _ => {}
    }
    if !fs::link_metadata(directory).await.is_ok_and(|found| found.kind == fs::FileKind::Directory) {
        return;
    }
    let names = fs::list(directory).await.unwrap_or_default();
    let mut subdirectories = Vec::new();
    for entry in names.iter().map(|name| path::join(&[directory, name])) {
        if is_old_directory(&entry).await {
            subdirectories.push(entry);
        } else if !is_old(&entry, fs::FileKind::File).await {
            return;
        }
    }
    for subdirectory in subdirectories {
        files(&subdirectory, |_| true).await;
        let _ = fs::remove_directory(&subdirectory).await;
    }
    let text = fs::read_text(&ledger, MAX_LEDGER_BYTES).await;
    let must_stay = text.map_or(true, |text| text.is_some_and(|text| may_hold_unsent(&text)));
    files(directory, |name| !(must_stay && name == LEDGER)).await;
    // A new, empty one is about to get its first file.
    if !names.is_empty() || is_old(directory, fs::FileKind::Directory).await {
        let _ = fs::remove_directory(directory).await;
    }
}

/// Whether `directory` holds only old files. Rewriting one, as the check does its log, leaves the directory's own time.
async fn is_old_directory(directory: &str) -> bool {
    if !is_old(directory, fs::FileKind::Directory).await {
        return false;
    }
    let Ok(names) = fs::list(directory).await else { return false };
    for name in names {
        if !is_old(&path::join(&[directory, &name]), fs::FileKind::File).await {
            return false;
        }
    }
    true
}

/// A ledger from a newer version might, in a way that we cannot see.
fn may_hold_unsent(ledger: &str) -> bool {
    let ledger: Value = serde_json::from_str(ledger).unwrap_or_default();
    ledger["version"].as_u64().is_some_and(|version| version > u64::from(Ledger::VERSION))
        || counts_any(&ledger["unsent"])
}

/// The counts are nested deeper from version 2 on.
fn counts_any(unsent: &Value) -> bool {
    unsent.as_object().map_or(unsent.as_u64() > Some(0), |parts| parts.values().any(counts_any))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ledger_stays_for_unsent_comments_or_a_newer_version() {
        assert!(may_hold_unsent(r#"{"version":1,"unsent":{"Code review":2}}"#));
        assert!(may_hold_unsent(r#"{"version":2,"unsent":{"0f":{"Code review":2}}}"#));
        assert!(may_hold_unsent(r#"{"version":99}"#));
        assert!(!may_hold_unsent(r#"{"version":1,"unsent":{"Code review":0}}"#));
    }
}
