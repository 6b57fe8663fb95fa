//! A look at the working tree: all that a handoff says which the ledger does not hold.

use std::collections::BTreeSet;

use crate::model::{CommitId, Ledger, RepoPath};
use crate::sys::{env, fs, pace, path};
use crate::util::concurrent::within;
use crate::vcs::{self, Git, VcsError};

pub const MAX_POINTERS: usize = 5;
/// A session that has deleted a thousand files should not cost a thousand looks.
const MAX_POINTER_LOOKS: usize = 100;

/// Its paths are relative to the session's directory.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorktreeSummary {
    pub repository: GitState,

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
        head: Option<CommitId>,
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

/// One project's files.
pub struct Worktree<'a> {
    pub git: Git,
    /// Tells our own files, which are nobody's work even where they are tracked.
    pub is_ours: &'a dyn Fn(&str) -> bool,
}

impl Worktree<'_> {
    /// Waits for git until `deadline` ends.
    pub async fn summary(&self, ledger: &Ledger, deadline: impl Future<Output = ()>) -> WorktreeSummary {
        let late = || GitState::Unknown("git status did not finish in time".into());
        let repository = within(deadline, self.repository()).await.unwrap_or_else(late);
        let (pointers, more_pointers) = self.pointers(ledger, &repository).await;
        WorktreeSummary { repository, pointers, more_pointers }
    }

    async fn repository(&self) -> GitState {
        let status = match self.git.status().await {
            Ok(status) => status,
            Err(VcsError::NotARepository { .. }) => return GitState::None,
            Err(error) => return GitState::Unknown(error.to_string()),
        };
        let root = vcs::find_root(&self.git.directory).await.unwrap_or_default();
        let from_root =
            async |directory: &str| path::inside(&root, &fs::real_path(directory).await.ok()?).map(RepoPath::from);
        let prefix = from_root(&self.git.directory).await.unwrap_or_default();
        let state = from_root(&env::state_directory()).await.filter(|state| !state.is_root());

        let mut changes = Vec::new();
        for entry in status.entries {
            let path = entry.path.relative_to(&prefix);
            if !(self.is_ours)(&path) && !state.as_ref().is_some_and(|state| state.contains(&entry.path)) {
                let renamed_from = entry.renamed_from.map(|from| from.relative_to(&prefix));
                changes.push(Uncommitted { code: entry.code, path, renamed_from });
            }
            pace::yield_if_due().await;
        }
        GitState::Found { branch: status.branch, head: status.head, changes }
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
            let found = fs::metadata(&path::resolve(&self.git.directory, file)).await;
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
