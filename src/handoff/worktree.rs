//! A look at the working tree: all that a handoff says which the ledger does not hold.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::feature::Services;
use crate::session::ledger::{Ledger, Snapshot, Tree};
use crate::sys::{fs, pace, path, time};
use crate::util::concurrent::within;
use crate::{Error, ErrorKind, Result};

pub const MAX_POINTERS: usize = 5;
/// A session that has deleted a thousand files should not cost a thousand looks.
const MAX_POINTER_LOOKS: usize = 100;
const RETRIES_AFTER_SIGNAL: usize = 2;

/// Its paths are relative to the session's directory.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorktreeSummary {
    pub repository: GitState,
    pub since_check: Drift,
    pub since_review: Drift,
    /// Files that exist, the most useful first.
    pub pointers: Vec<String>,
    pub more_pointers: usize,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum GitState {
    #[default]
    None,
    /// Git failed, for this reason.
    Unknown(String),
    Found {
        branch: Option<String>,
        head: Option<String>,
        changes: Vec<Uncommitted>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Uncommitted {
    /// As in `git status --short`.
    pub code: String,
    pub path: String,
    pub renamed_from: Option<String>,
}

/// The files that have changed since some moment, if that can be told.
pub type Drift = Option<Vec<String>>;

/// The tree of one project at one moment.
pub struct View {
    directory: String,
    snapshot: Result<Rc<Snapshot>>,
    /// The way from the top of the repository to `directory`.
    prefix: String,
    /// Tells our own files, which are nobody's work even where they are tracked.
    is_ours: Box<dyn Fn(&str) -> bool>,
}

impl View {
    /// Waits for git until `deadline` ends. Its process is shared with whoever else looks at this moment.
    pub async fn take(
        services: &Services,
        is_ours: impl Fn(&str) -> bool + 'static,
        deadline: impl Future<Output = ()>,
    ) -> Self {
        let directory = services.host.directory().to_owned();
        let trees = &services.ledgers.trees;
        let look = async {
            // `opencode run` signals its whole process group as the turn ends, which is when git runs.
            for _ in 0..RETRIES_AFTER_SIGNAL {
                match trees.current(&directory).await {
                    Err(error) if error.is(ErrorKind::Other) || error.is(ErrorKind::Other) => trees.invalidate(),
                    result => return result,
                }
            }
            trees.current(&directory).await
        };
        let snapshot = within(deadline, look).await;
        let snapshot = snapshot.unwrap_or_else(|| Err(Error::new("git status did not finish in time")));
        let real = fs::real_path(&directory).await.unwrap_or_else(|_| directory.clone());
        let prefix = snapshot.as_ref().ok().and_then(|found| path::inside(&found.root, &real)).unwrap_or_default();
        Self { directory, snapshot, prefix, is_ours: Box::new(is_ours) }
    }

    pub fn tree(&self) -> Option<&Tree> {
        self.snapshot.as_ref().ok().map(|snapshot| &snapshot.tree)
    }

    pub async fn since(&self, earlier: Option<&Tree>) -> Drift {
        const TIMEOUT_MS: u64 = 5000;
        let changed = time::timeout(TIMEOUT_MS, self.snapshot.as_ref().ok()?.changed_since(earlier?)).await?.ok()?;
        let local = changed.iter().map(|path| rebased(&self.prefix, path));
        Some(pace::collect(local.filter(|path| !(self.is_ours)(path))).await)
    }

    pub async fn summary(&self, ledger: &Ledger) -> WorktreeSummary {
        let repository = self.repository().await;
        let (pointers, more_pointers) = self.pointers(ledger, &repository).await;
        WorktreeSummary {
            since_check: self.since(ledger.check.verdict.as_ref().and_then(|verdict| verdict.tree.as_ref())).await,
            since_review: self.since(ledger.review.as_ref().and_then(|review| review.tree.as_ref())).await,
            repository,
            pointers,
            more_pointers,
        }
    }

    async fn repository(&self) -> GitState {
        let status = match &self.snapshot {
            Ok(snapshot) => &snapshot.status,
            Err(error) if error.is(ErrorKind::Unsupported) => return GitState::None,
            Err(error) => return GitState::Unknown(error.to_string()),
        };
        let local = |path: &[u8]| rebased(&self.prefix, &String::from_utf8_lossy(path));
        let mut changes = Vec::new();
        for entry in &status.entries {
            let path = local(&entry.path);
            if !(self.is_ours)(&path) {
                changes.push(Uncommitted {
                    code: entry.code.clone(),
                    path,
                    renamed_from: entry.renamed_from.as_deref().map(local),
                });
            }
            pace::yield_if_due().await;
        }
        GitState::Found { branch: status.branch.clone(), head: status.head.clone(), changes }
    }

    /// What the session edited, then what else is uncommitted, then what it read.
    async fn pointers(&self, ledger: &Ledger, repository: &GitState) -> (Vec<String>, usize) {
        let (edited, read) = (ledger.activity.edited.latest_first(), ledger.activity.read.latest_first());
        let uncommitted = repository.changes().iter().filter(|change| !change.code.contains('D'));
        let mut seen = BTreeSet::new();
        let mut candidates = (edited.into_iter())
            .chain(uncommitted.map(|change| change.path.as_str()))
            .chain(read.into_iter().filter(|file| !path::is_absolute(file)))
            .filter(|file| !(self.is_ours)(file) && seen.insert(*file));
        let mut pointers = Vec::new();
        for file in candidates.by_ref().take(MAX_POINTER_LOOKS) {
            let found = fs::metadata(&path::resolve(&self.directory, file)).await;
            if found.is_ok_and(|found| found.kind == fs::FileKind::File) {
                pointers.push(file.to_owned());
            }
            if pointers.len() == MAX_POINTERS {
                break;
            }
        }
        (pointers, pace::collect::<_, Vec<_>>(candidates).await.len())
    }
}

impl GitState {
    pub fn changes(&self) -> &[Uncommitted] {
        match self {
            Self::Found { changes, .. } => changes,
            Self::None | Self::Unknown(_) => &[],
        }
    }
}

/// A path from the top of the repository, as seen from the directory at `prefix`.
fn rebased(prefix: &str, mut path: &str) -> String {
    let mut folders = prefix.split_terminator('/').peekable();
    while let Some(rest) = folders.peek().and_then(|folder| path.strip_prefix(folder)?.strip_prefix('/')) {
        path = rest;
        folders.next();
    }
    "../".repeat(folders.count()) + path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_seen_from_the_sessions_directory() {
        assert_eq!(rebased("", "src/a.ts"), "src/a.ts");
        assert_eq!(rebased("apps/web", "apps/web/a.ts"), "a.ts");
        assert_eq!(rebased("apps/web", "apps/website/a.ts"), "../website/a.ts");
        assert_eq!(rebased("apps/web", "README.md"), "../../README.md");
    }
}
