//! The two trees that each type of diff compares.

use crate::model::{CommitId, StartingPoint};
use crate::review::api::{DiffType, ViewOptions};
use crate::session::approval::DiffStart;
use crate::vcs::snapshot::ExpandedTree;
use crate::vcs::{Git, Snapshot};
use crate::{Error, Result};

const MIXED: &str = "Some of these changes came with a pull or a merge, and could not be told from this session's.";

pub struct Sides {
    pub old: ExpandedTree,
    pub new: ExpandedTree,
    pub start: DiffStart,
    /// The new side is the working tree.
    pub ends_on_disk: bool,
    /// What a submodule's commits changed is listed file by file.
    pub shows_submodule_commits: bool,
    pub notes: Vec<String>,
}

impl Sides {
    /// With the same new side, from what the reader saw last time.
    pub fn since(self, last_look: ExpandedTree) -> Self {
        Self { old: last_look, start: DiffStart::Uncommitted, shows_submodule_commits: true, notes: Vec::new(), ..self }
    }
}

enum DiffEnd {
    /// `None` is before the first commit.
    Commit(Option<CommitId>),
    Index,
    WorkingTree,
}

/// Fills in the defaults of `options`. `start` is the session's.
pub async fn find(
    snapshot: &Snapshot,
    working_tree: &ExpandedTree,
    head: Option<CommitId>,

    options: &mut ViewOptions,
    start: Option<&StartingPoint>,
) -> Result<Sides> {
    use DiffEnd::{Commit, Index, WorkingTree};

    options.base.take_if(|base| base.trim().is_empty());
    let default = if options.base.is_some() { DiffType::SinceBase } else { DiffType::Uncommitted };
    let diff_type = *options.diff_type.get_or_insert(default);
    let git = snapshot.git();
    let committed = || {
        head.clone()
            .ok_or_else(|| Error::new("This repository has no commit yet").with_hint("Review the uncommitted changes."))
    };

    let mut notes = Vec::new();
    let (old, new) = match diff_type {
        DiffType::Session => {
            let base = git.base(start, head.as_ref()).await?;
            notes.extend(base.is_mixed.then(|| MIXED.into()));
            (Commit(base.commit), WorkingTree)
        }
        DiffType::Uncommitted => (Commit(head), WorkingTree),
        DiffType::Staged => (Commit(head), Index),
        DiffType::Unstaged => (Index, WorkingTree),
        DiffType::All => (Commit(None), WorkingTree),
        DiffType::LastCommit => (Commit(git.commit(&format!("{}^", committed()?)).await?), Commit(head)),
        DiffType::Branch => (Commit(Some(named_base(git, options).await?)), Commit(Some(committed()?))),
        DiffType::MergeBase => (Commit(Some(fork_point(git, options, &committed()?).await?)), Commit(head)),
        DiffType::SinceBase => (Commit(Some(fork_point(git, options, &committed()?).await?)), WorkingTree),
        DiffType::LocalVsRemote => {
            let missing =
                || Error::new("This branch has no upstream").with_hint("Push it, or name a base with --base REF.");
            (Commit(Some(git.commit("@{upstream}").await?.ok_or_else(missing)?)), WorkingTree)
        }
    };

    let tree = async |end: &DiffEnd| match end {
        Commit(commit) => snapshot.commit_tree(commit.as_ref()).await,
        Index => snapshot.index_tree().await,
        WorkingTree => Ok(working_tree.clone()),
    };
    Ok(Sides {
        old: tree(&old).await?,
        new: tree(&new).await?,
        start: if let Commit(commit) = old { DiffStart::Commit(commit) } else { DiffStart::Uncommitted },
        ends_on_disk: matches!(new, WorkingTree),
        shows_submodule_commits: diff_type == DiffType::Session,
        notes,
    })
}

async fn named_base(git: &Git, options: &mut ViewOptions) -> Result<CommitId> {
    let name = match options.base.clone() {
        Some(name) => name,
        None => git.default_base().await?,
    };
    let unknown = |error| Error::from(error).context(format!("The base `{name}` is not a branch, tag or commit here"));
    let commit = git.named_commit(&name).await.map_err(unknown)?;
    options.base = Some(name);
    Ok(commit)
}

async fn fork_point(git: &Git, options: &mut ViewOptions, head: &CommitId) -> Result<CommitId> {
    let unrelated =
        || Error::new("The base shares no history with this branch").with_hint("In a shallow clone, fetch more of it.");
    git.merge_base(&named_base(git, options).await?, head).await?.ok_or_else(unrelated)
}
