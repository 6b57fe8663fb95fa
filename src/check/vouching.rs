//! Which code a run's result is about: that of both its start and its end, or none.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::model::{JudgedCode, RepoPath};
use crate::session::status::judged_code;
use crate::vcs::{self, Snapshot};

/// More would swell the ledger. A check that rewrites more files than this gets no verdict.
const MAX_WRITTEN: usize = 2000;

pub struct RunCode {
    pub judged: JudgedCode,
    /// The files that were written during the run, even with the bytes that they had.
    pub written: Vec<RepoPath>,
}

/// Call this when the run has ended. `written_before` is [`RunCode::written`] of the run before it.
pub async fn code_of_run(before: &vcs::Result<Rc<Snapshot>>, written_before: &[RepoPath]) -> RunCode {
    let compared = async { compare(&*before.clone()?, written_before).await };
    compared
        .await
        .unwrap_or_else(|error| RunCode { judged: JudgedCode::Unknown(error.to_string()), written: Vec::new() })
}

async fn compare(before: &Snapshot, written_before: &[RepoPath]) -> vcs::Result<RunCode> {
    let after = Snapshot::take(before.root(), before.git().environment()).await?;
    let (changed, rewritten) = futures::try_join!(after.changed_since(&before.id), after.written_since(before))?;

    // A file that ends as it began may have been another in between, as after a stash and its pop. But one that is
    // written in each run is the check's own, such as generated code.
    let has_head_moved = before.has_head_moved().await;
    let written_before: BTreeSet<&RepoPath> = written_before.iter().filter(|_| !has_head_moved).collect();
    let suspect = rewritten.iter().filter(|file| !written_before.contains(file));
    let unsteady: BTreeSet<&RepoPath> = changed.iter().chain(suspect).collect();

    let judged = match unsteady.is_empty() {
        true => judged_code(&Ok(after)).await,
        false => JudgedCode::Changed(unsteady.into_iter().cloned().collect()),
    };
    let written: BTreeSet<RepoPath> = changed.into_iter().chain(rewritten).collect();
    Ok(RunCode { judged, written: written.into_iter().take(MAX_WRITTEN).collect() })
}
